//! A scan is where a table's rows come from. It gives its fields, and morsels of the columns that are wanted.

use super::chunk::Chunk;
use super::field::Field;
use crate::error::Result;
use crate::host::Parts;
use crate::plan::Tuning;

pub trait Scan: Send + Sync {
    fn fields(&self) -> &[Field];

    /// Returns the number of rows, if it is known without reading them.
    fn rows(&self) -> Option<usize>;

    /// Returns the total that [`Morsel::progress`] counts up to.
    fn size(&self) -> usize;

    /// Returns the bounds of a field in the scan's first part, if they are known without reading that part.
    fn first_bounds(&self, _location: &Location) -> Bounds {
        Bounds::Unknown
    }

    /// Returns a number that grows when a late row shows that cells which were given earlier should have been read in
    /// another way. Whatever was made of those cells is then void.
    fn revision(&self) -> usize {
        0
    }

    /// Returns the parts that threads decode side by side. The parts have the same rows whichever columns are wanted.
    fn parts<'a>(&'a self, request: ScanRequest<'a>) -> Result<Parts<'a, Morsel>>;
}

/// What one pass asks of a scan.
#[derive(Clone, Copy)]
pub struct ScanRequest<'a> {
    pub wanted: &'a [Wanted],
    pub tuning: &'a Tuning,
    /// A test of whether some rows can be left unread, given their statistics. It is `None` if that is not worth
    /// asking.
    pub skips: Option<&'a (dyn Fn(&Statistics) -> bool + Sync)>,
    /// A check that fails once the rows are no longer wanted. Long work between morsels calls it.
    pub check_wanted: &'a (dyn Fn() -> Result<()> + Sync),
}

/// Some neighbouring rows, which one thread takes from decoding to its aggregates.
pub struct Morsel {
    pub rows: usize,
    /// The chunks, each with its place among the wanted columns. Any other column is missing here, and costs nothing.
    pub chunks: Vec<(usize, Chunk)>,
    /// How far through the scan the morsel ends.
    pub progress: usize,
}

/// What is known of some rows without reading them. It has bounds for each column that a morsel of those rows would
/// have a chunk for, with the column's place among the wanted ones.
pub type Statistics = [(usize, Bounds)];

#[derive(Clone)]
pub enum Bounds {
    Unknown,
    /// The cell that every row has.
    Constant(Chunk),
    /// A chunk of two cells. No row lies below the first or above the second, though any row may be missing or NaN.
    /// Text may have been cut short, so neither bound need be a row's value.
    Range(Chunk),
}

/// The address of a column in a scan: a field, or a member of a field's records.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub field: usize,
    /// The names that lead to a member of the field's records, one for each level. It is empty for the field itself.
    pub path: Vec<String>,
}

impl From<usize> for Location {
    fn from(field: usize) -> Self {
        Self { field, path: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Wanted {
    pub location: Location,
    pub purpose: Purpose,
    pub expected: Expected,
}

/// What a column's type is taken to be, as far as that changes how a CSV is best read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Anything,
    /// The column holds floats. They must not be read as amounts, or `-0.00` would lose its sign.
    Floats,
    /// The column is mixed. It may be typed again by the rows that a filter leaves, so no cell may take a type from its
    /// neighbours.
    Mixed,
}

/// What a column is read for. This matters to a CSV, whose numbers have lost their spelling once they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Numbers,
    Key,
    Both,
    /// The column's type has been stated, so even the numbers of JSON are wanted as they are written.
    Written,
}

impl Purpose {
    /// Returns the purpose of a column that an operation reads.
    pub fn of_input(reads_text: bool) -> Self {
        if reads_text { Self::Both } else { Self::Numbers }
    }

    pub fn and(self, other: Self) -> Self {
        if self == other { self } else { Self::Both }
    }
}
