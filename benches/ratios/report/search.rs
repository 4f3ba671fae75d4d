//! Looks for a quicker tuning, one setting at a time. It starts from that of cards, whatever the device.

use super::inputs::{Sum, normal, odd_volume, over_200_exponents, repeated, small_matrix, three_ways};
use super::step::{Step, median, seconds_of};
use crate::Outcome;
use crate::timing::heading;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use std::collections::BTreeMap;
use std::time::Instant;

/// A challenger takes over if its median time is below this share of the holder's, and it wins three rounds in four.
const WINNING_RATIO: f64 = 0.95;
const LEAST_ROUNDS: usize = 7;
const MOST_ROUNDS: usize = 61;

const ALL: &[&str] = &["whole", "rows", "columns", "small"];
const ROWS: &[&str] = &["whole", "rows"];
const COLUMNS: &[&str] = &["columns", "small", "odd"];
const EXPONENTS: &[&str] = &["whole", "exponents"];

/// One value for one field of [`Tuning`].
struct Challenge {
    field: &'static str,
    value: fn() -> String,
    apply: fn(Tuning) -> Tuning,
    /// The names of the sums that it is judged by.
    sums: &'static [&'static str],
}

macro_rules! challenges {
    ($($field:ident: $($value:expr),+ => $sums:expr;)*) => {
        [$($(Challenge {
            field: stringify!($field),
            value: || format!("{}", $value),
            apply: |holder| Tuning { $field: $value, ..holder },
            sums: $sums,
        },)+)*]
    };
}

/// A thread's share comes first, because too small a share hides what the other settings do.
const CHALLENGES: &[Challenge] = &challenges! {
    threads: 128 * 256, 512 * 256, 2048 * 256, 8192 * 256 => ALL;
    least_per_thread: 32, 64, 128, 512 => ALL;
    // The team of a short row is too small to show it. What it is worth depends on the next two, so it has two chances.
    interleave: !Tuning::HARDWARE.interleave => &["whole"];
    has_64_bits: !Tuning::HARDWARE.has_64_bits => ALL;
    adds_in_float64: !Tuning::HARDWARE.adds_in_float64 => ALL;
    interleave: !Tuning::HARDWARE.interleave => &["whole"];
    column_tile: 8, 16, 32, 256 => COLUMNS;
    stages: !Tuning::HARDWARE.stages => ALL;
    pools: !Tuning::HARDWARE.pools => ROWS;
    ladders: !Tuning::HARDWARE.ladders => EXPONENTS;
    least_team: 4, 8, 32 => &["rows"];
    finished_rows: 64, 1 << 30 => &["rows"];
};

struct Search<'a> {
    step: &'a Step,
    /// Each with the bits that every tuning must give.
    sums: BTreeMap<&'static str, (Sum, Vec<u32>)>,
}

/// The challenger's time over the holder's.
struct Race {
    /// For each sum.
    ratios: Vec<f64>,
    /// The geometric mean of those, for each round.
    rounds: Vec<f64>,
}

impl Race {
    fn is_won(&self) -> bool {
        let wins = self.rounds.iter().filter(|&&ratio| ratio < 1.0).count();
        median(self.rounds.clone()) < WINNING_RATIO && 4 * wins >= 3 * self.rounds.len()
    }
}

impl<'a> Search<'a> {
    fn new(step: &'a Step) -> Outcome<Self> {
        let (gpu, len) = (&step.gpu, step.long_bytes() / size_of::<f32>());
        let mut cases = Vec::from(three_ways(step.long_bytes()));
        cases.extend([("small", small_matrix()), ("odd", odd_volume(step.long_bytes() < 1 << 30))]);
        let elements = repeated(gpu, cases.iter().fold(0, |longest, (_, case)| case.len().max(longest)), normal)?;
        let sum = |(name, case): &(_, _)| Ok((*name, Sum::within(gpu, &elements, case)?));
        let mut sums = cases.iter().map(sum).collect::<Outcome<Vec<_>>>()?;
        // These may take many times as long.
        let (spread, [(_, whole), ..]) =
            (repeated(gpu, len / 8, over_200_exponents)?, three_ways(step.long_bytes() / 8));
        sums.push(("exponents", Sum::within(gpu, &spread, &whole)?));
        let with_bits = |(name, sum): (_, Sum)| sum.bits(gpu).map(|bits| (name, (sum, bits)));
        Ok(Self { step, sums: sums.into_iter().map(with_bits).collect::<Outcome<_>>()? })
    }

    /// Races the holder and a challenger, and says whether the challenger wins.
    fn decide(&self, label: &str, sides: [&Gpu; 2], names: &[&str], end: Instant) -> Outcome<bool> {
        for (name, gpu) in names.iter().flat_map(|name| sides.map(|gpu| (name, gpu))) {
            let (sum, bits) = &self.sums[name];
            if sum.bits(gpu)? != *bits {
                return Err(format!("the bits of the sum `{name}` differ with {:?}", internals::tuning(gpu)).into());
            }
        }
        let race = self.race(label, sides, names, end)?;
        // A busy machine can lend a challenger one race, but hardly two.
        let wins = race.is_won() && self.race(label, sides, names, Instant::now())?.is_won();
        let each = Vec::from_iter(names.iter().zip(&race.ratios).map(|(name, ratio)| format!("{name} {ratio:.2}")));
        println!("| {label} | {:.2}{} | {} |", median(race.rounds), if wins { ", wins" } else { "" }, each.join(", "));
        Ok(wins)
    }

    /// They take turns, and take turns to go first.
    fn race(&self, label: &str, sides: [&Gpu; 2], names: &[&str], end: Instant) -> Outcome<Race> {
        let (mut of_sums, mut rounds) = (vec![Vec::new(); names.len()], Vec::new());
        while rounds.len() < LEAST_ROUNDS || rounds.len() < MOST_ROUNDS && !self.step.is_short && Instant::now() < end {
            let mut product = 1.0;
            for (name, ratios) in names.iter().zip(&mut of_sums) {
                let mut times = [0.0; 2];
                for side in [rounds.len() % 2, 1 - rounds.len() % 2] {
                    let what = format!("{label}, {name}, {}", ["holder", "challenger"][side]);
                    times[side] = self.step.record(&what, seconds_of(|| self.sums[name].0.run(sides[side]))?)?;
                }
                ratios.push(times[1] / times[0]);
                product *= times[1] / times[0];
            }
            rounds.push(product.powf(1.0 / names.len() as f64));
        }
        Ok(Race { ratios: of_sums.into_iter().map(median).collect(), rounds })
    }
}

pub fn run(step: &Step) -> Outcome {
    heading("The search", &["challenger", "its time over the holder's", "for each sum"]);
    let (search, own) = (Search::new(step)?, internals::tuning(&step.gpu));
    // What the device's size and kind have settled stays.
    let Tuning { scratch_bytes, portion_bytes, dispatch_work, polls_for, .. } = own;
    let start = Tuning { scratch_bytes, portion_bytes, dispatch_work, polls_for, ..Tuning::HARDWARE };
    let mut holder = internals::with_tuning(&step.gpu, start);
    // This one shows the noise.
    search.decide("the holder itself", [&holder; 2], ALL, step.end_of_part(CHALLENGES.len()))?;

    let (mut found, mut failure, mut last_field) = (BTreeMap::new(), None, "");
    for (index, challenge) in CHALLENGES.iter().enumerate() {
        let challenger = internals::with_tuning(&holder, (challenge.apply)(internals::tuning(&holder)));
        // The holder may have that value, or the device may lack what it needs.
        let is_the_same = internals::tuning(&challenger) == internals::tuning(&holder);
        let is_rehearsed = step.is_short && challenge.field == last_field;
        if is_the_same || is_rehearsed {
            continue;
        }
        if step.is_out_of_time() {
            println!("\nThe time ran out before `{}`.", challenge.field);
            break;
        }
        let (label, end) =
            (format!("{}: {}", challenge.field, (challenge.value)()), step.end_of_part(CHALLENGES.len() - index));
        match search.decide(&label, [&holder, &challenger], challenge.sums, end) {
            Ok(true) => {
                found.insert(challenge.field, label);
                holder = challenger;
            }
            Ok(false) => {}
            // The others are still worth their races.
            Err(error) => {
                println!("| {label} | **failed** | {:.80} |", error.to_string());
                failure = Some(error);
            }
        }
        last_field = challenge.field;
    }

    println!("\n```rust\n// The fields of `Tuning::HARDWARE` to change, in src/plan/classes.rs: {}.", found.len());
    found.values().for_each(|setting| println!("{setting},"));
    println!("```");
    failure.map_or(Ok(()), Err)
}
