//! Guesses the type of a column from its first rows, or from their statistics.

use crate::columnar::{Bounds, ColumnType, Declared, Inference, Meaning, ScanRequest, SpelledDates, Wanted};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::DType;
use crate::table::source::Source;

/// The type that a column is taken to have until all its rows have been read.
pub struct Guess {
    pub column_type: ColumnType,
    /// The inference from the first rows, on which the guess rests.
    first: Inference,
    declared: Declared,
    /// Whether the guess must also be right about the dates that the text spells. If the program does not read those
    /// dates, a change in them would cost a pass for nothing.
    pub covers_dates: bool,
}

/// Guesses the type of each wanted field. Where a schema declares numbers, their bounds tell as much as their cells, so
/// those cells need not be decoded twice.
pub fn guesses(gpu: &Gpu, source: &Source, wanted: &[Wanted]) -> Result<Vec<Guess>> {
    let declared = |wanted: &Wanted| source.scan.fields()[wanted.location.field].declared_at(&wanted.location.path);
    let of_bounds = |wanted: &Wanted| match declared(wanted) {
        Declared::Numbers(_) if let Bounds::Range(ends) = source.scan.first_bounds(&wanted.location) => {
            Some(Inference::of(&ends))
        }
        _ => None,
    };
    let of_bounds = Vec::from_iter(wanted.iter().map(of_bounds));
    let others = wanted.iter().zip(&of_bounds).filter(|(_, found)| found.is_none()).map(|(wanted, _)| wanted.clone());
    let mut of_cells = of_first_morsel(gpu, source, &Vec::from_iter(others))?.into_iter();
    let guess = |(found, wanted): (Option<Inference>, &Wanted)| {
        let first = found.or_else(|| of_cells.next()).expect("every other field has been read");
        Guess { column_type: first.column_type(), first, declared: declared(wanted), covers_dates: true }
    };
    Ok(of_bounds.into_iter().zip(wanted).map(guess).collect())
}

/// Infers the types of the wanted fields from the first morsel that has rows.
fn of_first_morsel(gpu: &Gpu, source: &Source, wanted: &[Wanted]) -> Result<Vec<Inference>> {
    let (mut firsts, mut has_rows) = (vec![Inference::default(); wanted.len()], false);
    let request =
        ScanRequest { wanted, tuning: gpu.tuning(), skips: None, check_wanted: &|| gpu.report_progress(0, 0) };
    let mut parts = if wanted.is_empty() { Box::new(std::iter::empty()) } else { source.scan.parts(request)? };
    while !has_rows && let Some(part) = parts.next() {
        let outcome = part?(&mut |morsel| {
            morsel.chunks.iter().for_each(|(place, chunk)| firsts[*place].merge(&Inference::of(chunk)));
            has_rows = morsel.rows > 0;
            if has_rows { Err(Error::Interrupted) } else { Ok(()) }
        });
        outcome.or_else(|error| if has_rows { Ok(()) } else { Err(error) })?;
    }
    Ok(firsts)
}

impl Guess {
    /// Returns whether no later row can change the type. That is so for a schema's plain numbers once one number has
    /// been seen, and for a schema's text once one word has been seen.
    pub fn is_final(&self) -> bool {
        match (self.declared, &self.column_type.numbers) {
            (Declared::Numbers(_), Ok(numbers)) => numbers.decimals.is_none() && !self.column_type.is_blank,
            (declared, numbers) => {
                let may_change_dates =
                    self.covers_dates && matches!(self.column_type.spelled_dates, SpelledDates::All(..));
                declared == Declared::NonNumeric
                    && numbers.is_err()
                    && self.column_type.is_non_numeric
                    && !may_change_dates
            }
        }
    }

    /// Returns whether the guess was right about a column whose type has been `found`.
    pub fn agrees_with(&self, found: &ColumnType) -> bool {
        let spelled_dates = if self.covers_dates { found } else { &self.column_type }.spelled_dates;
        ColumnType { spelled_dates, ..found.clone() } == self.column_type
    }

    /// Returns whether the guess still holds after some `more` rows, though rows in between may be unread.
    pub fn holds_with(&self, more: &Inference) -> bool {
        let mut both = self.first.clone();
        both.merge(more);
        // Numbers among words are counted, to tell a column of text from a mixed one.
        let needs_counts = self.column_type.numbers.is_err() && both.has_numbers() && !self.is_final();
        !needs_counts && self.agrees_with(&both.column_type())
    }

    /// Returns whether rows with these `bounds`, which a filter would drop, can be left unread. They can if the rows
    /// that pass would get the same type in any case.
    pub fn allows_skipping(&self, bounds: &Bounds) -> bool {
        let ColumnType { numbers, is_blank, is_non_numeric, .. } = &self.column_type;
        match bounds {
            _ if self.is_final() => true,
            Bounds::Constant(cell) => self.holds_with(&Inference::of(cell)),
            Bounds::Range(ends) if !matches!(ends.meaning, Meaning::Text) => self.holds_with(&Inference::of(ends)),
            // The unread rows could at worst make the column mixed, and a mixed column is typed again by the rows that
            // pass.
            _ => !is_blank && numbers.as_ref().map_or(*is_non_numeric, |&numbers| numbers == DType::Float64.into()),
        }
    }
}
