//! Makes results from the keys that have been found: their values, their positions, or the points between two of them.

use super::keys::{Keys, POSITION_WORDS};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::memory::{self, Output};
use crate::kernels::number::complex;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::real::{self, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::sheet::Packed;
use crate::kernels::state::extreme;
use crate::kernels::status;
use crate::shape::DType;
use cubecl::prelude::*;

/// The number of words of digits in an interpolation. They hold a value times a weight, and a rounding boundary times
/// the divisor, with bits to spare.
const DIGITS: usize = 6;
/// The first of the three kinds of place, which match the variants of [`Found`]. A place in a list is its kind and two
/// more words.
const MISSING: u32 = 0;
const KEY: u32 = 1;
const SORTED: u32 = 2;
const PLACE_WORDS: usize = 3;

/// How a quantile is chosen where it lies between two ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// The exact linear interpolation between the values of the two ranks. It is rounded once, and has the type that a
    /// mean would have.
    #[default]
    Linear,
    /// The value of the lower rank.
    Lower,
    /// The value of the higher rank.
    Higher,
    /// The value of the nearer rank. Halfway between two ranks, the even rank is taken.
    Nearest,
}

/// What is made from the keys of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Picking {
    Value,
    Position,
    /// The interpolation `(a × (whole - weight) + b × weight) / (whole × power)` between the values of two keys.
    Between,
}

/// Where the key of a result is to be found.
#[derive(Clone, Copy)]
pub enum Found {
    Nowhere,
    /// The host knows the key, which has no position.
    Known(u64),
    /// The key lies at this index among the sorted keys.
    Sorted(usize),
}

/// A run of results, and the list of the keys that each is made from.
pub struct Picks {
    pub picking: Picking,
    pub keys: Keys,
    pub out: DType,
    /// The power of ten that an interpolation of decimals is divided by, or 1.
    pub power: u64,
    pub list: Vec<u32>,
}

impl Picking {
    fn words(self) -> usize {
        if self == Self::Between { 2 * PLACE_WORDS + 4 } else { PLACE_WORDS }
    }
}

impl Picks {
    /// Adds a result to the list. Only [`Picking::Between`] uses the second key, and the weight and the whole in
    /// `weighing`.
    pub fn add(&mut self, found: [Found; 2], weighing: [u64; 2]) {
        let place = |found| match found {
            Found::Nowhere => [MISSING, 0, 0],
            Found::Known(key) => [KEY, key as u32, (key >> 32) as u32],
            Found::Sorted(index) => [SORTED, index as u32, 0],
        };
        let words = found.into_iter().flat_map(place).chain(bytemuck::cast::<_, [u32; 4]>(weighing));
        self.list.extend(words.take(self.picking.words()));
    }
}

#[cube]
fn key_at(place: &Wide, sorted: &[u32], #[comptime] keys: Keys) -> Wide {
    let words = comptime!(keys.words());
    let is_sorted = place[0] == SORTED;
    let loaded = wide::load(sorted, select(is_sorted, place[1], 0u32) as usize * words, words);
    wide::choose(is_sorted, &loaded, &wide::slice(&wide::slice(place, 1usize, 2usize), 0usize, words))
}

#[cube]
pub fn value_of(key: &Wide, #[comptime] keys: Keys) -> Real {
    let of_value = wide::slice(key, comptime!(keys.position_words()), comptime!(keys.dtype.words()));
    let number = extreme::read(&of_value, keys.last, comptime!(keys.elements()));
    real::copied(number.index(0usize))
}

/// Interpolates between `a` and `b`, as [`Picking::Between`] says, and rounds once.
#[cube]
pub fn between(a: &Real, b: &Real, weight: &Wide, whole: &Wide, power: &Wide, #[comptime] out: DType) -> Encoded {
    let rest = wide::subtract(whole, weight);
    let of_a = real::multiply(&real::resized(a, DIGITS), &real::from_count(&rest, DIGITS));
    let of_b = real::multiply(&real::resized(b, DIGITS), &real::from_count(weight, DIGITS));
    // An infinity without weight must not give NaN.
    let total = real::add(&of_a, &real::choose(wide::is_zero(weight), &real::zero(DIGITS), &of_b));
    let signed = real::with_sign(&total, select(real::is_zero(&total), false, total.negative));
    let divisor = real::from_count(&wide::multiply(whole, power), DIGITS);
    element::encode(&complex::from_real(real::divide(&signed, &divisor, comptime!(out.precision()))), out, true)
}

/// Makes one result in each thread. The list ends with the power.
#[cube(launch_unchecked)]
fn pick(
    list: &[u32],
    sorted: &[u32],
    output: &mut Output,
    start: u32,
    count: u32,
    #[comptime] picking: Picking,
    #[comptime] keys: Keys,
    #[comptime] out: DType,
) {
    let words = comptime!(picking.words());
    let index = thread_index();
    if index < count {
        let own = wide::load(list, index as usize * words, words);
        let key = key_at(&own, sorted, keys);
        let result = match picking {
            Picking::Value => element::encode(&complex::from_real(value_of(&key, keys)), out, false),
            Picking::Position => element::accepted(wide::slice(&key, 0usize, POSITION_WORDS)),
            Picking::Between => between(
                &value_of(&key, keys),
                &value_of(&key_at(&wide::slice(&own, PLACE_WORDS, PLACE_WORDS), sorted, keys), keys),
                &wide::slice(&own, comptime!(2 * PLACE_WORDS), 2usize),
                &wide::slice(&own, comptime!(2 * PLACE_WORDS + 2), 2usize),
                &wide::load(list, count as usize * words, 2usize),
                out,
            ),
        };
        let is_missing = own[0] == MISSING;
        let checked = memory::checked(output, start + index, &result, is_missing);
        memory::write(output, start + index, &checked, out);
        memory::write_missing(output, start + index, wide::bit(is_missing));
    }
    status::report_end(&output.status);
}

impl Launch<'_> {
    /// Writes the results of some picks. The output must have room to mark missing cells.
    pub fn pick(&self, picks: Picks, sorted: &Buffer, output: &Packed) -> Result<()> {
        let Picks { picking, keys, out, power, mut list } = picks;
        let count = list.len() / picking.words();
        list.extend([power as u32, (power >> 32) as u32]);
        // SAFETY: the output has a place for each result, and the list names only keys that were sorted.
        unsafe {
            pick::launch_unchecked(
                self.client,
                grid_for(count),
                workgroup(),
                self.table(list)?,
                bind(sorted),
                self.output(&output.piece, false),
                output.start as u32,
                count as u32,
                picking,
                keys,
                out,
            )
        }
        Ok(())
    }
}
