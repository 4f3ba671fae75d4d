//! Cuts elements into signed digits, the least significant first.
//!
//! Lanes lie in panels. A panel has one position of all its lanes after another, so that threads which multiply them
//! read one run of memory.

use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::memory::{self, Input};
use crate::kernels::number::element;
use crate::kernels::number::real::{FINITE, NAN};
use crate::kernels::number::wide;
use crate::kernels::sheet::Sheet;
use crate::kernels::status;
use crate::plan::Radix;
use crate::plan::tuning::PANEL_LANES;
use crate::shape::DType;
use cubecl::prelude::*;

/// What an element gives to a lane of digits. One that is absent or not finite has no value and no square.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    One,
    /// 1 if it is missing, or a NaN that is skipped.
    Absence,
    /// 1 if it is not absent, and not finite.
    Special,
    Value,
    Square,
}

pub struct Digits {
    pub buffer: Buffer,
    pub positions: usize,
    /// The digits of an element.
    pub count: usize,
}

impl Digits {
    /// The words of an element with so many digits: whole vectors, or a power of two.
    pub fn words(count: usize) -> usize {
        count.next_power_of_two().min(count.next_multiple_of(4))
    }
}

/// The number of an element among those of digits that have so many positions.
#[cube]
pub fn element_at(lane: u32, position: u32, positions: u32) -> u32 {
    let panel = comptime!(PANEL_LANES as u32);
    (lane / panel * positions + position) * panel + lane % panel
}

/// A lane of digits.
pub struct SliceOrigin {
    /// The lane of the sheet that it is made from, and its own number.
    pub from: usize,
    pub to: usize,
    /// The bit of its term that its digits start at. Bits below them, and above, are dropped.
    pub lowest_bit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key {
    dtype: DType,
    masked: bool,
    skips_nan: bool,
    term: Term,
    bits: usize,
    count: usize,
}

#[derive(CubeLaunch, CubeType)]
struct Places {
    /// The three fields of each [`SliceOrigin`].
    sources: Box<[u32]>,
    start: u32,
    pitch: u32,
    len: u32,
    /// The elements that a thread takes.
    run: u32,
    first_position: u32,
    positions: u32,
}

#[cube(launch_unchecked)]
fn split(
    inputs: &Sequence<Input>,
    places: &Places,
    digits: &mut [u32],
    status: &mut [Atomic<u32>],
    threads: u32,
    sources: u32,
    #[comptime] key: Key,
) {
    let input = inputs.index(0usize);
    let thread = thread_index();
    if thread < threads {
        let source = wide::load(&places.sources, (thread % sources * 3) as usize, 3usize);
        let first = thread / sources * places.run;
        for position in first..min(first + places.run, places.len) {
            let index = places.start + source[0] * places.pitch + position;
            let x = element::unpack(&memory::read(input, index, 1usize, key.dtype), key.dtype);
            let is_missing =
                if comptime!(key.masked) { memory::missing(input, index, 1usize) != 0 } else { false.runtime() };
            let is_absent = select(is_missing, true, select(key.skips_nan, x.kind == NAN, false));
            let is_finite = select(is_missing, false, x.kind == FINITE);
            let magnitude = wide::choose(is_finite, &x.magnitude, &wide::zero(comptime!(x.magnitude.len())));
            let term = match key.term {
                Term::One => wide::filled(1u32, 1usize),
                Term::Absence => wide::filled(wide::bit(is_absent), 1usize),
                Term::Special => wide::filled(wide::bit(is_absent == is_finite), 1usize),
                Term::Value => magnitude.clone(),
                Term::Square => wide::multiply(&magnitude, &magnitude),
            };
            let last_bit = (x.exponent - 1) * comptime!(key.term.degree() as u32);
            let sign = select(select(comptime!(key.term == Term::Value), x.negative, false), 0xffff_ffffu32, 0u32);
            // With a word of zeros below the term, a digit may start below its last bit.
            let padded = wide::joined(&wide::zero(1usize), &term);
            let at = element_at(source[1], places.first_position + position, places.positions) as usize
                * comptime!(Digits::words(key.count));
            #[unroll]
            for place in 0..key.count {
                let bit = source[2] + comptime!((place * key.bits) as u32 + 32) - last_bit;
                let digit = wide::word_at(&padded, bit) & comptime!((1u32 << key.bits) - 1);
                digits[at + place] = (digit ^ sign) - sign;
            }
        }
    }
    status::report_end(&*status);
}

impl Term {
    /// The power of the element that it is.
    pub fn degree(self) -> usize {
        match self {
            Self::One | Self::Absence | Self::Special => 0,
            Self::Value => 1,
            Self::Square => 2,
        }
    }
}

/// What to make of the elements of a sheet.
pub struct Splitting<'a> {
    pub term: Term,
    pub skips_nan: bool,
    pub radix: Radix,
    pub sources: &'a [SliceOrigin],
    /// The elements that a thread takes.
    pub run: usize,
}

impl Launch<'_> {
    pub fn split(&self, sheet: &Sheet, splitting: Splitting, digits: &Digits) -> Result<()> {
        let (Splitting { term, skips_nan, radix, sources, run }, input) = (splitting, &sheet.inputs[0]);
        let (positions, masked) = (&sheet.rectangle.positions, input.piece.mask != 0);
        let key = Key { dtype: sheet.dtype, masked, skips_nan, term, bits: radix.bits, count: digits.count };
        let listed = sources.iter().flat_map(|source| [source.from, source.to, source.lowest_bit]);
        let places = PlacesLaunch::new(
            self.table(listed.map(|word| word as u32).collect())?,
            input.start as u32,
            sheet.rectangle.pitch() as u32,
            positions.len() as u32,
            run as u32,
            positions.start as u32,
            digits.positions as u32,
        );
        let threads = sources.len() * positions.len().div_ceil(run);
        // SAFETY: the sources are lanes of the sheet, and the digits have room for them at each of its positions.
        unsafe {
            split::launch_unchecked(
                self.client,
                grid_for(threads),
                workgroup(),
                self.inputs(std::slice::from_ref(&input.piece)),
                places,
                bind(&digits.buffer),
                bind(self.status),
                threads as u32,
                sources.len() as u32,
                key,
            )
        }
        Ok(())
    }
}
