//! Cuts elements into signed digits, the least significant first.
//!
//! Lanes lie in panels. A panel holds the first position of all its lanes, then the second, and so on. Threads that
//! multiply them therefore read one run of memory.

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

/// What an element gives to a lane of digits. An element that is absent or not finite gives zero for its value and its
/// square.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    One,
    /// The term is 1 if the element is absent: missing, or a NaN that is skipped.
    Absence,
    /// The term is 1 if the element is neither absent nor finite.
    Special,
    Value,
    Square,
}

/// Lanes of digits on the device.
pub struct Digits {
    pub buffer: Buffer,
    pub positions: usize,
    /// The number of digits in an element.
    pub count: usize,
}

impl Digits {
    /// Returns the number of words that an element of `count` digits takes: whole vectors, or a power of two.
    pub fn words(count: usize) -> usize {
        count.next_power_of_two().min(count.next_multiple_of(4))
    }
}

/// Returns the index of an element among lanes of digits that have `positions` positions each.
#[cube]
pub fn element_at(lane: u32, position: u32, positions: u32) -> u32 {
    let panel = comptime!(PANEL_LANES as u32);
    (lane / panel * positions + position) * panel + lane % panel
}

/// Where a slice, which is one lane of digits, comes from and where it goes.
pub struct SliceOrigin {
    /// The lane of the sheet that the slice is made from.
    pub from: usize,
    /// The slice's own number among the lanes of digits.
    pub to: usize,
    /// The bit of the term at which the digits start. The bits below and above the digits are dropped.
    pub lowest_bit: usize,
}

/// What the kernel knows when it is compiled.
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
    /// The number of elements that a thread takes.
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
    /// Returns the power to which the term raises its element.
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
    /// The number of elements that a thread takes.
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
