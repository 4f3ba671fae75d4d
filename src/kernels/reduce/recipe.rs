//! What a reduction accumulates, and where that lies in registers and in a lane's slot. Known at compile time.

use crate::plan::{Load, MAX_THREAD_ELEMENTS};
use crate::shape::{DType, MAX_ELEMENTS};

/// The exponents that a window spans beyond its lowest.
pub const WINDOW_SPAN: u32 = 27;
/// A sum's tally starts with 64-bit counts of NaN, infinity and minus infinity.
const SPECIAL_WORDS: usize = 6;

/// A sum with a part for each part of its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linear {
    Values,
    Magnitudes,
    /// Of the two inputs.
    Products,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// The elements that take part.
    Kept,
    Nonzero,
    Missing,
    Nan,
    Infinite,
}

/// State that is not a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Record {
    None,
    Lowest,
    Highest,
    /// The lowest, then the highest.
    Range,
    LargestMagnitude,
    LowestAt,
    HighestAt,
    Product,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NanPolicy {
    Propagate,
    Skip,
    /// NaN counts as kept, but is never an extreme.
    Lose,
    /// Skips infinities too.
    FiniteOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// The type of every input, as stored.
    pub stored: DType,
    pub masked: bool,
    pub nan: NanPolicy,
    pub linear: Option<Linear>,
    /// The sum of squared magnitudes.
    pub squares: bool,
    pub record: Record,
    counters: u8,
}

/// One or two channels multiplied. An element's channels are the parts of each input in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub left: usize,
    pub right: usize,
    pub negated: bool,
}

/// One exact sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    terms: [Term; 2],
    pub term_count: usize,
    /// Factors in a term: 1 or 2.
    pub degree: usize,
    /// Whether it can be negative, and so has a second magnitude in its tally.
    pub signed: bool,
    /// The power of two of its least term.
    pub least_exponent: i32,
    pub window_at: usize,
    pub window_words: usize,
    pub tally_at: usize,
    /// Words of one magnitude in the tally.
    pub side_words: usize,
}

impl Sum {
    pub fn term(self, index: usize) -> Term {
        self.terms[index]
    }

    pub fn positive_at(self) -> usize {
        self.tally_at + SPECIAL_WORDS
    }

    pub fn negative_at(self) -> usize {
        self.positive_at() + if self.signed { self.side_words } else { 0 }
    }
}

impl Recipe {
    pub fn new(stored: DType, masked: bool, nan: NanPolicy) -> Self {
        let nan = if stored.is_integer() { NanPolicy::Propagate } else { nan };
        Self { stored, masked, nan, linear: None, squares: false, record: Record::None, counters: 0 }
    }

    pub fn adding(self, linear: Linear) -> Self {
        Self { linear: Some(linear), ..self }
    }

    pub fn squaring(self) -> Self {
        Self { squares: true, ..self }
    }

    pub fn recording(self, record: Record) -> Self {
        Self { record, ..self }
    }

    pub fn counting(self, counter: Counter) -> Self {
        Self { counters: self.counters | 1 << counter as u8, ..self }
    }

    /// The type of the elements in registers.
    pub fn dtype(self) -> DType {
        self.stored.loaded()
    }

    pub fn inputs(self) -> usize {
        1 + usize::from(self.linear == Some(Linear::Products))
    }

    /// The words of one element of every input.
    pub fn element_words(self) -> usize {
        self.inputs() * self.dtype().words()
    }

    /// Whether fewer elements than a lane holds may be kept.
    pub fn may_skip(self) -> bool {
        self.masked || matches!(self.nan, NanPolicy::Skip | NanPolicy::FiniteOnly)
    }

    pub fn has_position(self) -> bool {
        matches!(self.record, Record::LowestAt | Record::HighestAt)
    }

    pub fn counts(self, counter: Counter) -> bool {
        self.counters >> counter as u8 & 1 == 1
    }

    pub fn counter_count(self) -> usize {
        self.counters.count_ones() as usize
    }

    pub fn counter_index(self, counter: Counter) -> usize {
        (self.counters & ((1 << counter as u8) - 1)).count_ones() as usize
    }

    /// The linear sum's parts, then the squares.
    pub fn sums(self) -> Vec<Sum> {
        let dtype = self.dtype();
        let parts = dtype.parts();
        let term = |left, right, negated| Term { left, right, negated };
        let mut shapes = match self.linear {
            None => Vec::new(),
            Some(Linear::Products) if parts == 2 => {
                vec![([term(0, 2, false), term(1, 3, true)], 2, 2), ([term(0, 3, false), term(1, 2, false)], 2, 2)]
            }
            Some(Linear::Products) => vec![([term(0, 1, false); 2], 1, 2)],
            Some(_) => (0..parts).map(|part| ([term(part, part, false); 2], 1, 1)).collect(),
        };
        let signed_sums = if self.linear == Some(Linear::Magnitudes) { 0 } else { shapes.len() };
        if self.squares {
            shapes.push(([term(0, 0, false), term(1, 1, false)], parts, 2));
        }
        let (window_bits, range_bits) = match dtype.float_format() {
            Some(format) => (dtype.precision() + WINDOW_SPAN, dtype.precision() + format.special() - 2),
            None => (8 * dtype.bytes() as u32, 8 * dtype.bytes() as u32),
        };
        let words =
            |bits: u32, degree: usize, terms: usize| (bits as usize * degree + terms.ilog2() as usize).div_ceil(32);
        let (mut window_at, mut tally_at) = (0, 2 * self.counter_count());
        let mut sums = Vec::new();
        for (index, (terms, term_count, degree)) in shapes.into_iter().enumerate() {
            let signed = index < signed_sums;
            // One more doubling is the window's sign.
            let window_words = words(window_bits, degree, 2 * term_count * MAX_THREAD_ELEMENTS);
            let side_words = words(range_bits, degree, term_count * MAX_ELEMENTS);
            let least_exponent = degree as i32 * dtype.least_exponent();
            let sum = Sum {
                terms,
                term_count,
                degree,
                signed,
                least_exponent,
                window_at,
                window_words,
                tally_at,
                side_words,
            };
            (window_at, tally_at) = (window_at + window_words, sum.negative_at() + side_words);
            sums.push(sum);
        }
        sums
    }

    pub fn sum_count(self) -> usize {
        self.sums().len()
    }

    pub fn sum(self, index: usize) -> Sum {
        self.sums()[index]
    }

    /// Whether an element can lie outside a window.
    pub fn may_miss(self) -> bool {
        self.sum_count() > 0 && !self.stored.is_integer()
    }

    pub fn window_words(self) -> usize {
        self.sums().iter().map(|sum| sum.window_words).sum()
    }

    pub fn tally_words(self) -> usize {
        self.sums().last().map_or(2 * self.counter_count(), |sum| sum.negative_at() + sum.side_words)
    }

    /// Words of digits in a product. A word to spare keeps 2^30 truncations under an ulp, and any int exact.
    pub fn product_words(self) -> usize {
        1 + if self.stored.is_integer() { 2 } else { self.dtype().part_words() }
    }

    pub fn record_words(self) -> usize {
        let key = self.dtype().words();
        match self.record {
            Record::None => 0,
            Record::Lowest | Record::Highest | Record::LargestMagnitude => key,
            Record::Range => 2 * key,
            Record::LowestAt | Record::HighestAt => 2 + key,
            Record::Product => 3 + self.dtype().parts() * (2 + self.product_words()),
        }
    }

    /// A slot is a tally and then a record. All zeros is the state of no elements.
    pub fn slot_words(self) -> usize {
        self.tally_words() + self.record_words()
    }

    pub fn load(self) -> Load {
        let multiplies = self.squares || self.inputs() == 2;
        let words = self.dtype().words();
        // Wide products are long code, and a batch is unrolled.
        let batch = if multiplies && words > 1 { 8 / words } else { 16 / words };
        Load {
            element_bytes: self.stored.bytes(),
            inputs: self.inputs(),
            batch: if self.record == Record::Product { 1 } else { batch },
            light: !multiplies && self.record != Record::Product,
            tally_words: self.tally_words(),
        }
    }
}
