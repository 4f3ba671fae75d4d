//! Radix selection: finds the keys that have some ranks in each lane, without a sorted copy.
//!
//! A lane starts with one bracket, of every key. Each pass counts the keys in the brackets by their leading bits, and
//! the parts that hold a wanted rank become the next brackets. Once few keys are left in them, a last pass collects
//! those keys, and they are sorted. A bracket whose keys are all equal is neither collected nor sorted.
//!
//! A pass also notes bounds on each bracket's keys. They let the next pass skip the bits that all those keys share, and
//! show when all are equal. Short lanes and small groups are collected after one count.
//!
//! For top-k, a key ends in its position, so that none tie, and a long resident lane first takes a bound from a sample.

use super::bracket::Bracket;
use super::passes::Extent;
use super::selected::{Run, Selected};
use super::spilling_counters::SpillingCounters;
use crate::error::{Error, Result};
use crate::gpu::{Gpu, Job};
use crate::kernels::launch::Buffer;
use crate::kernels::order::brackets::{Entry, Table};
use crate::kernels::order::keys::Keys;
use crate::kernels::order::pick::Found;
use crate::kernels::order::{Collected, count};
use crate::plan::tuning::{BRACKET_COUNTERS, SEARCH_TURNS, SORTED_RUN};
use crate::reduction::{Sheets, sheet_type};
use crate::shape::DType;
use std::ops::Range;

/// The keys that a statistic wants of each lane.
pub trait Wanted {
    /// Returns the kind of key for elements of a type that kernels read. If the keys have positions, every rank up to
    /// the last is wanted.
    fn keys(&self, dtype: DType) -> Keys;

    /// Returns the most keys that are wanted of one lane.
    fn most(&self) -> usize;

    /// Replaces `ranks` by the wanted ranks, in rising order, of a lane that has `values` values. The lane has at least
    /// one.
    fn ranks(&self, values: u64, ranks: &mut Vec<u64>);
}

enum Stage {
    Counting { table: Table, spilling_counters: SpillingCounters, bounds: Buffer },
    Collecting { table: Table, runs: Collected },
    Sorted(Buffer),
}

/// A radix selection under way, for one slab of lanes.
pub struct Selection<'a> {
    wanted: &'a dyn Wanted,
    keys: Keys,
    lanes: Range<usize>,
    /// The number of elements that a pass reads.
    elements: u64,
    /// The number of values in each lane. It is empty until the first pass has counted them.
    values: Vec<u64>,
    with_nan: Vec<u32>,
    brackets: Vec<Bracket>,
    stage: Stage,
}

/// Returns the most keys that one slab may sort.
pub fn most_sorted(gpu: &Gpu) -> u64 {
    (gpu.tuning().scratch_bytes / 8) as u64
}

fn data_changed() -> Error {
    Error::Value("the data changed while they were being read".into())
}

fn table(gpu: &Gpu, lanes: usize, keys: Keys, entries: impl Iterator<Item = Entry>) -> Result<Table> {
    let (words, most) = Table::words(lanes, keys, entries);
    Ok(Table { buffer: gpu.scratch_filled(words)?, lanes, most })
}

/// Prepares a pass that counts the keys in each bracket that has counters.
fn counting(gpu: &Gpu, lanes: usize, keys: Keys, brackets: &[Bracket]) -> Result<Stage> {
    let (counted, mut len) = (brackets.iter().filter(|bracket| bracket.counters > 0), 0);
    let bounds = gpu.scratch_zeroed(4 * count::noted_words(keys) * counted.clone().count())?;
    let entries = counted.map(|bracket @ &Bracket { low, high, lane, counters, .. }| {
        len += counters as usize;
        Entry { lane: lane as usize, low, high, at: len - counters as usize, detail: bracket.shift() as usize }
    });
    let table = table(gpu, lanes, keys, entries)?;
    Ok(Stage::Counting { table, spilling_counters: SpillingCounters::new(len), bounds })
}

impl<'a> Selection<'a> {
    /// Starts a selection. `ceiling` may give a key for each lane that no wanted key lies above.
    pub fn new(
        gpu: &Gpu,
        wanted: &'a dyn Wanted,
        extent: &Extent,
        lanes: Range<usize>,
        ceiling: impl Fn(usize) -> Option<u128>,
    ) -> Result<Self> {
        let (keys, share) = (wanted.keys(sheet_type(extent.dtype)), (SpillingCounters::most(gpu) / lanes.len()).max(1));
        let whole = |(lane, of_input): (usize, usize)| {
            let (high, count) = (ceiling(lane).unwrap_or(keys.largest()), extent.length(of_input));
            let mut bracket = Bracket { low: 0, high, below: 0, count, lane: lane as u32, counters: 0 };
            bracket.count_with(if count < BRACKET_COUNTERS as u64 { 1 } else { BRACKET_COUNTERS.min(share) });
            bracket
        };
        let brackets: Vec<Bracket> = lanes.clone().enumerate().map(whole).collect();
        let (elements, stage) =
            (brackets.iter().map(|bracket| bracket.count).sum(), counting(gpu, lanes.len(), keys, &brackets)?);
        Ok(Self { wanted, keys, lanes, elements, values: Vec::new(), with_nan: Vec::new(), brackets, stage })
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Sorted(_))
    }

    pub fn is_counting(&self) -> bool {
        matches!(self.stage, Stage::Counting { .. })
    }

    /// Returns a key that no wanted key lies above, for each lane that has as many values as are wanted.
    pub fn ceilings(&self) -> impl Iterator<Item = (usize, u128)> {
        let highest = self.brackets.iter().map(|bracket| (bracket.lane as usize, bracket.high));
        highest.filter(|&(lane, _)| self.values[lane] >= self.wanted.most() as u64)
    }

    /// Adds some positions of the slab's lanes to the current pass.
    pub fn push(&mut self, gpu: &Gpu, sheets: &Sheets) -> Result<()> {
        let (keys, lanes) = (self.keys, self.lanes.clone());
        let cutting = |table: &Table| sheets.cutting(gpu, if table.held() == 0 { SEARCH_TURNS } else { 1 });
        let mut job = Job::new(gpu, self.elements as usize)?;
        match &mut self.stage {
            Stage::Counting { table, spilling_counters, bounds } => {
                sheets.for_each(&mut job, lanes, cutting(table), |job, sheet| {
                    let counters = spilling_counters.with_room(job, sheet)?;
                    job.run(|launch| launch.count_keys(sheet, keys, table, counters, bounds))
                })
            }
            Stage::Collecting { table, runs } => sheets.for_each(&mut job, lanes, cutting(table), |job, sheet| {
                job.run(|launch| launch.collect_keys(sheet, keys, table, runs))
            }),
            Stage::Sorted(_) => Ok(()),
        }?;
        job.finish().map(drop)
    }

    pub fn end_pass(&mut self, gpu: &Gpu) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        let mut job = Job::new(gpu, 0)?;
        // The selection is done, with no keys to sort, unless an arm below sets another stage.
        match std::mem::replace(&mut self.stage, Stage::Sorted(gpu.scratch_zeroed(4 * self.keys.words())?)) {
            Stage::Counting { spilling_counters, bounds, .. } => {
                self.narrow(&spilling_counters.totals(&mut job)?, &job.read_words(bounds)?)?;
                self.plan_pass(gpu)?;
            }
            Stage::Collecting { runs, .. } => self.stage = Stage::Sorted(self.sort(&mut job, runs)?),
            Stage::Sorted(_) => unreachable!("it is not done"),
        }
        job.finish().map(drop)
    }

    /// Replaces each bracket that was counted by its parts that hold wanted ranks.
    fn narrow(&mut self, mut counts: &[u64], bounds: &[u32]) -> Result<()> {
        let (is_first_pass, keys) = (self.values.is_empty(), self.keys);
        let (mut bounds, mut ranks) = (bounds.chunks_exact(count::noted_words(keys)), Vec::new());
        let mut ranks_of = None;
        for bracket in std::mem::take(&mut self.brackets) {
            if bracket.counters == 0 {
                self.brackets.push(bracket);
                continue;
            }
            let counts = counts.split_off(..bracket.counters as usize).expect("each counter was read");
            let count::Noted { lowest, highest, has_skipped_nan } =
                count::Noted::read(bounds.next().expect("each bracket has bounds"));
            let total = counts.iter().sum();
            if is_first_pass {
                self.values.push(total);
            } else if total != bracket.count {
                return Err(data_changed());
            }
            // Only a NaN has all the bits of a float's key set.
            let nan_propagates = !keys.dtype.is_integer() && !keys.skips_nan && highest == keys.largest();
            if nan_propagates || total == 0 && has_skipped_nan {
                self.with_nan.push(bracket.lane);
                continue;
            }
            let values = self.values[bracket.lane as usize];
            if total > 0 && ranks_of.replace(values) != Some(values) {
                self.wanted.ranks(values, &mut ranks);
            }
            let (mut below, mut ranks) = (bracket.below, &ranks[ranks.partition_point(|&rank| rank < bracket.below)..]);
            for (counter, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
                let inside = ranks.iter().take_while(|&&rank| rank < below + count).count();
                if inside > 0 {
                    let (low, high) = bracket.part(counter);
                    let (low, high) = (low.max(lowest), high.min(highest));
                    self.brackets.push(Bracket { low, high, below, count, lane: bracket.lane, counters: 0 });
                }
                (below, ranks) = (below + count, &ranks[inside..]);
            }
        }
        Ok(())
    }

    /// Returns the lowest key and the ranks that must be collected for a bracket, or `None` if its keys are all equal.
    fn collected(&self, bracket: &Bracket) -> Option<(u128, Range<u64>)> {
        let end = bracket.below + bracket.count;
        match self.keys.has_position {
            true => Some((0, 0..end)),
            false => (bracket.low < bracket.high).then_some((bracket.low, bracket.below..end)),
        }
    }

    fn run_lengths(&self) -> impl Iterator<Item = u64> {
        self.brackets.iter().filter_map(|bracket| self.collected(bracket)).map(|(_, ranks)| ranks.end - ranks.start)
    }

    /// Prepares the next pass. It counts again, unless collecting and sorting the remaining keys is quicker and they
    /// fit.
    fn plan_pass(&mut self, gpu: &Gpu) -> Result<()> {
        let total: u64 = self.run_lengths().sum();
        let fits = total <= most_sorted(gpu).max(self.wanted.most() as u64 + SORTED_RUN);
        let short = if fits { SORTED_RUN } else { 1 };
        let is_long = |bracket: &Bracket| bracket.low < bracket.high && bracket.count > short;
        let long: Vec<u64> = self.brackets.iter().filter(|own| is_long(own)).map(|bracket| bracket.count).collect();
        // A step of the sort takes half as many comparisons for a key as there are steps.
        let comparisons: u64 = long.iter().map(|count| count * u64::from(count.ilog2().pow(2)) / 2).sum();
        let sorting_pays = fits && comparisons <= self.elements.max(gpu.tuning().trifling_sort);
        if !sorting_pays && !long.is_empty() {
            let share = (SpillingCounters::most(gpu) / long.len()).clamp(2, BRACKET_COUNTERS);
            for bracket in self.brackets.iter_mut().filter(|bracket| is_long(bracket)) {
                bracket.count_with(share.min(bracket.count as usize));
            }
            self.stage = counting(gpu, self.lanes.len(), self.keys, &self.brackets)?;
        } else if total > 0 {
            self.stage = self.collecting(gpu)?;
        }
        Ok(())
    }

    fn collecting(&self, gpu: &Gpu) -> Result<Stage> {
        let mut end = 0;
        let entries = self.brackets.iter().filter_map(|bracket| {
            let (low, ranks) = self.collected(bracket)?;
            let (at, len) = (end, (ranks.end - ranks.start) as usize);
            end += len;
            Some(Entry { lane: bracket.lane as usize, low, high: bracket.high, at, detail: len })
        });
        let table = table(gpu, self.lanes.len(), self.keys, entries)?;
        let runs = Collected {
            keys: gpu.scratch(4 * self.keys.words() * end)?,
            owners: gpu.scratch(4 * end)?,
            offered: gpu.scratch_zeroed(4 * self.run_lengths().count())?,
        };
        Ok(Stage::Collecting { table, runs })
    }

    fn sort(&self, job: &mut Job, mut runs: Collected) -> Result<Buffer> {
        let offered = job.read_words(runs.offered.clone())?;
        if self.run_lengths().zip(offered).any(|(len, offered)| len != u64::from(offered)) {
            return Err(data_changed());
        }
        let mut starts = vec![0];
        self.run_lengths().for_each(|len| starts.push(starts[starts.len() - 1] + len as u32));
        let (count, longest) = (starts[starts.len() - 1] as usize, self.run_lengths().max().unwrap_or(0));
        let (starts, mut other) = (job.gpu.scratch_filled(starts)?, job.gpu.scratch(runs.keys.bytes())?);
        for step in 0..longest.next_power_of_two().ilog2() {
            job.run(|launch| launch.merge_halves(&runs, &starts, &other, count, 1 << step, self.keys.words()))?;
            std::mem::swap(&mut runs.keys, &mut other);
            job.advance(count)?;
        }
        Ok(runs.keys)
    }

    pub fn finish(self) -> Selected {
        let mut end = 0;
        let run = |bracket: &Bracket| {
            let lane = bracket.lane as usize;
            let Some((_, ranks)) = self.collected(bracket) else {
                let ranks = bracket.below..bracket.below + bracket.count;
                return Run { lane, ranks, first: Found::Known(bracket.low as u64) };
            };
            let first = Found::Sorted(end);
            end += (ranks.end - ranks.start) as usize;
            Run { lane, ranks, first }
        };
        let nan = Found::Known(self.keys.largest() as u64);
        let mut runs: Vec<Run> = self.brackets.iter().map(run).collect();
        runs.extend(self.with_nan.iter().map(|&lane| Run { lane: lane as usize, ranks: 0..u64::MAX, first: nan }));
        runs.sort_by_key(|run| run.lane);
        let Stage::Sorted(sorted) = self.stage else { unreachable!("it is done") };
        Selected { keys: self.keys, lanes: self.lanes, values: self.values, runs, sorted }
    }
}
