//! Type inference. What the rows of each morsel show can be merged, so all the rows decide a column's type, however
//! they are cut into morsels.

mod noting;
mod seen;
mod spelled_dates;
mod verdict;

use super::column_type::{Cause, Problem};
use super::symbol::Symbols;
use crate::shape::{DateKind, Unit};
use num_bigint::BigUint;
use seen::Seen;
use spelled_dates::DateInference;

/// What some neighbouring rows show of their column's type.
#[derive(Clone, Debug, Default)]
pub struct Inference {
    rows: usize,
    seen: Seen,
    /// The number of cells that are numbers or spell them.
    numbers: usize,
    /// How many of `numbers` came as text, other than as a CSV's fields.
    numbers_in_text: usize,
    /// The number of cells that are neither missing nor numbers.
    others: usize,
    /// How many of `others` are dates.
    dates: usize,
    /// How many of `others` are a CSV's bools.
    spelled_bools: usize,
    date_kind: Option<DateKind>,
    spelled_dates: DateInference,
    /// The first cell that is neither missing nor a number.
    not_a_number: Option<Problem>,
    /// The first int that `float64` does not hold.
    not_a_float64: Option<Problem>,
    /// The first field that has two readings in its column's notations, or none.
    unsettled: Option<Problem>,
    symbols: Symbols,
    /// The unit of the first number, and the problem to report if the rows above turn out to have another unit.
    unit: Option<(Option<Unit>, Problem)>,
    /// The first number whose unit differs from that of the first number of all.
    other_unit: Option<Problem>,
    /// The largest magnitude of a decimal or an int, times `10^scale`.
    largest: BigUint,
    scale: u32,
    /// The size in bytes of the widest float that has come. Any other cell counts as a `float64`.
    float_bytes: usize,
}

impl Inference {
    /// Returns what so many copies of the same rows would show.
    pub fn repeated(mut self, times: usize) -> Self {
        let counts = [&mut self.rows, &mut self.numbers, &mut self.numbers_in_text, &mut self.others];
        counts.into_iter().chain([&mut self.dates, &mut self.spelled_bools]).for_each(|count| *count *= times);
        self
    }

    fn note_magnitude(&mut self, magnitude: &BigUint, scale: u32) {
        if scale == self.scale {
            return if *magnitude > self.largest {
                self.largest.clone_from(magnitude)
            };
        }
        let common = self.scale.max(scale);
        let rescaled = |magnitude: &BigUint, scale: u32| magnitude * BigUint::from(10u8).pow(common - scale);
        (self.largest, self.scale) = (rescaled(&self.largest, self.scale).max(rescaled(magnitude, scale)), common);
    }

    fn note_date_kind(&mut self, kind: DateKind) {
        self.date_kind = Some(self.date_kind.map_or(kind, |above| above.merged(kind)));
    }

    /// Adds what the rows from `first_row` on show. Any rows between those and the earlier ones are missing.
    pub fn merge_at(&mut self, first_row: usize, later: &Self) {
        self.rows = self.rows.max(first_row);
        self.merge(later);
    }

    /// Adds what the rows that follow show.
    pub fn merge(&mut self, later: &Self) {
        let rows_above = self.rows;
        // The type of cells that are all missing counts only if nothing else has one.
        if later.is_blank() && (!self.is_blank() || !self.seen.is_empty() || self.date_kind.is_some()) {
            self.rows += later.rows;
            return;
        }
        if self.is_blank() {
            *self = Self { rows: rows_above, ..Self::default() };
        }
        self.float_bytes = self.float_bytes.max(later.float_bytes);
        let moved = |problem: &Problem| Problem { row: rows_above + problem.row, ..problem.clone() };
        match (&self.unit, &later.unit) {
            (None, Some((unit, first))) => self.unit = Some((*unit, moved(first))),
            (Some((above, _)), Some((here, first))) if above != here => {
                self.other_unit.get_or_insert_with(|| Problem { cause: Cause::Units(*above, *here), ..moved(first) });
            }
            _ => {}
        }
        for (first, first_later) in [
            (&mut self.not_a_number, &later.not_a_number),
            (&mut self.not_a_float64, &later.not_a_float64),
            (&mut self.other_unit, &later.other_unit),
            (&mut self.unsettled, &later.unsettled),
        ] {
            *first = first.take().or_else(|| first_later.as_ref().map(moved));
        }
        self.note_magnitude(&later.largest, later.scale);
        self.seen |= later.seen;
        later.date_kind.into_iter().for_each(|kind| self.note_date_kind(kind));
        self.spelled_dates = self.spelled_dates.then(later.spelled_dates);
        self.symbols.merge(later.symbols);
        self.rows += later.rows;
        self.numbers += later.numbers;
        self.numbers_in_text += later.numbers_in_text;
        self.others += later.others;
        self.dates += later.dates;
        self.spelled_bools += later.spelled_bools;
    }

    fn is_blank(&self) -> bool {
        self.numbers + self.others == 0
    }

    /// Returns whether any cell is missing. The answer is only sure to be right if the column's type has numbers.
    pub fn has_missing(&self) -> bool {
        self.numbers + self.others < self.rows
    }

    /// Returns the first cell that is neither missing nor a number.
    #[cfg(feature = "plugin")]
    pub fn not_a_number(&self) -> Option<&Problem> {
        self.not_a_number.as_ref()
    }

    /// Returns whether some cell is a number, or spells one.
    pub fn has_numbers(&self) -> bool {
        self.numbers > 0
    }

    /// Returns the first int that `float64` does not hold.
    pub fn not_a_float64(&self) -> Option<&Problem> {
        self.not_a_float64.as_ref()
    }
}
