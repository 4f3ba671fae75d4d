//! Recognises the row names that R writes as a first column, and leaves out of the header.
//!
//! A row with a field too many is far more often a fault, such as a decimal comma without quotes. So the column must be
//! as R writes it all the way down: in quotes, or counting the rows.

use super::head::{Head, Sample};
use super::records::Field;
use crate::formats::text::Fault;
use crate::remedy::Remedy;

/// Tracks whether the first fields of the rows so far have all been quoted, or have all counted the rows.
#[derive(Default)]
pub struct RowNames {
    rows: usize,
    has_unquoted: bool,
    has_miscount: bool,
}

impl RowNames {
    /// Notes the first field of the next row, and returns whether the fields so far can still be row names.
    fn note(&mut self, name: &str, is_quoted: bool) -> bool {
        self.rows += 1;
        self.has_unquoted |= !is_quoted;
        self.has_miscount |= name.parse() != Ok(self.rows);
        !self.has_unquoted || !self.has_miscount
    }

    pub fn check(&mut self, field: Field, text: &str) -> Result<(), Fault> {
        if self.note(&field.clean(text), field.is_quoted(text)) {
            return Ok(());
        }
        let problem =
            "the rows have more fields than the header, and this one does not start with a name as R writes it";
        Err(Fault { at: field.start as usize, problem: Remedy::CheckDialect.after(problem) })
    }
}

fn has_row_names(sample @ Sample { separator, header, rows }: &Sample) -> bool {
    let (width, mut names) = (header.width + 1, RowNames::default());
    let is_one_wider = rows.iter().any(|row| row.width == width)
        && rows.iter().all(|row| (row.width..=row.fields.len()).contains(&width));
    // A header that ends in a separator may have left its last column without a name.
    if !is_one_wider
        || header.fields.len() > header.width
        || !sample.has_names()
        || !rows.iter().all(|row| names.note(&row.fields[0], row.is_quoted))
    {
        return false;
    }
    // The first fields also count the rows in `1,5` over `2,5`, and where a number of items comes before a price.
    let are_cents = |field: &str| field.len() == 2 && field.bytes().all(|byte| byte.is_ascii_digit());
    let may_have_decimal_commas =
        *separator == b',' && (header.width == 1 || rows.iter().all(|row| are_cents(&row.fields[width - 1])));
    // R puts quotes round all the names or none.
    header.is_quoted || !names.has_miscount && !may_have_decimal_commas
}

/// Returns the table from the position `start` on, if its header lacks only the name of a column of row names. That
/// column gets an empty name.
pub fn with_row_names(head: &Head, start: usize, separators: &[u8]) -> Option<Sample> {
    let mut samples = separators.iter().filter_map(|&separator| head.sample(start, separator).ok()?);
    let mut sample = samples.find(has_row_names)?;
    sample.header.fields.insert(0, String::new());
    sample.header.width += 1;
    Some(sample)
}
