//! What a file of any format gives: its fields, and parts that threads decode side by side.

use crate::columnar::{Bounds, Chunk, Field, Location, Reading, Wanted};
use crate::error::Result;
use crate::host::Parts;
use arrow_schema::Schema;

pub trait TableFile: Send + Sync {
    fn fields(&self) -> &[Field];

    /// The number of rows, if it is known without reading them.
    fn rows(&self) -> Option<usize>;

    /// Its Arrow schema, if the format has one.
    fn schema(&self) -> Option<&Schema> {
        None
    }

    /// Its bytes.
    fn size(&self) -> usize;

    /// `wanted` are among its own fields, and take the place of those of the reading.
    fn parts<'a>(&'a self, wanted: Vec<Wanted>, reading: Reading<'a>) -> Result<Parts<'a, Decoded>>;

    /// As [`Scan::revision`](crate::columnar::Scan::revision).
    fn revision(&self) -> usize {
        0
    }

    /// Those of a field or a member in one part, if the format has any.
    fn bounds(&self, _part: usize, _location: &Location) -> Bounds {
        Bounds::Unknown
    }

    /// Whether its parts have bounds, and cost nothing until they are decoded.
    fn has_statistics(&self) -> bool {
        false
    }
}

/// Some neighbouring rows.
pub struct Decoded {
    pub rows: usize,
    /// One for each field that is wanted, in that order.
    pub chunks: Vec<Chunk>,
    /// Its place in its file, if the format says how many rows each part has.
    pub first_row: Option<usize>,
    /// How far through the bytes of the file it ends.
    pub progress: usize,
}
