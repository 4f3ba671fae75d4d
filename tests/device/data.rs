//! Seeded data of the kinds that break sums.

use crate::exact::{Exact, Format, parts};
use nu_plugin_gpu::DType::{self, *};

/// The bits of an element's parts, or nothing if it is missing.
pub type Cell = Option<[u64; 2]>;

pub const REAL_TYPES: [DType; 13] =
    [Bool, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64, Float16, Bfloat16, Float32, Float64];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Magnitudes within a few powers of two of 1, or ints that cannot overflow a sum.
    Ordinary,
    /// Any finite bits.
    WholeRange,
    /// Pairs that cancel, and a little left over.
    Cancelling,
    Subnormal,
    Largest,
    /// Few bits each, spread so that totals often lie halfway between two floats.
    Ties,
    /// Exponents that spread about as wide as a band, and drift.
    BandEdges,
    /// Few distinct values, zeros of both signs among them.
    Repeating,
    /// Long runs of one sign and of all zeros or all ones, which take each limb of a sum to its bounds.
    OneSided,
    /// Ordinary, with some NaN and infinities.
    Special,
}

pub const KINDS: [Kind; 10] = {
    use Kind::*;
    [Ordinary, WholeRange, Cancelling, Subnormal, Largest, Ties, BandEdges, Repeating, OneSided, Special]
};

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    /// Between -1 and 1.
    pub fn unit(&mut self) -> f64 {
        self.next() as i64 as f64 / 2f64.powi(63)
    }

    fn part(&mut self, format: Format, kind: Kind, index: u64) -> u64 {
        let Format::Float { exponent, fraction } = format else {
            let Format::Int { bits, signed } = format else { unreachable!() };
            let spare = match kind {
                Kind::WholeRange | Kind::Largest => 0,
                Kind::Repeating => 62,
                _ => 24,
            };
            let value = if signed { (self.next() as i64 >> spare) as u64 } else { self.next() >> spare };
            return value & u64::MAX >> (64 - bits);
        };
        let (top, bias) = ((1 << exponent) - 2, (1 << (exponent - 1)) - 1);
        let (sign, digits) = (self.next() & format.sign_bit(), self.next() >> (64 - fraction));
        let (biased, digits) = match kind {
            Kind::Special if self.below(40) == 0 => (top + 1, digits * self.below(2)),
            Kind::Ordinary | Kind::Special => (bias + 3 - self.below(8), digits),
            Kind::WholeRange | Kind::Cancelling => (self.below(top + 1), digits),
            Kind::Subnormal => (self.below(4) / 3, digits >> self.below(fraction.into())),
            Kind::Largest => (top - self.below(2), digits),
            Kind::Ties => (bias + 12 - [0, 1, u64::from(fraction), u64::from(fraction) + 1][self.below(4) as usize], 0),
            Kind::BandEdges => (
                (index / 64 * 7 % top + self.below(20 + index / 256 % 12)).min(top),
                digits | !0 >> (64 - fraction) & (index & 1).wrapping_neg(),
            ),
            Kind::OneSided => {
                let run = index / 96;
                let sign = if run % 3 == 2 { 0 } else { format.sign_bit() };
                let digits = if run.is_multiple_of(2) { 0 } else { (1 << fraction) - 1 };
                return sign | (bias + run % 7) << fraction | digits;
            }
            Kind::Repeating => ([0, 0, bias, bias + 1][self.below(4) as usize], 0),
        };
        sign | biased << fraction | digits
    }

    pub fn cells(&mut self, dtype: DType, kind: Kind, len: usize) -> Vec<Cell> {
        let format = Format::of(dtype);
        let mut cell = |index| {
            Some([0, 1].map(|part| if part < parts(dtype) { self.part(format, kind, index as u64) } else { 0 }))
        };
        let mut cells: Vec<Cell> = (0..len).map(&mut cell).collect();
        for index in (0..len.saturating_sub(1) / 2).filter(|_| kind == Kind::Cancelling) {
            let negate = |bits: u64| if bits == 0 { 0 } else { bits ^ format.sign_bit() };
            cells[len - 1 - index] = cells[index].map(|parts| parts.map(negate));
        }
        cells
    }

    /// Leaves about one cell in `rarity` missing.
    pub fn punch(&mut self, cells: &mut [Cell], rarity: u64) {
        cells.iter_mut().filter(|_| self.below(rarity) == 0).for_each(|cell| *cell = None);
    }
}

pub fn is_finite(dtype: DType, cell: Cell) -> bool {
    cell.is_some_and(|bits| bits.iter().all(|&bits| matches!(Format::of(dtype).decode(bits), Exact::Finite(_))))
}
