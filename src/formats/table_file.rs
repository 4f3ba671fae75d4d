//! The trait that the table files of every format implement: they give fields, and parts that threads decode side by
//! side.

use crate::columnar::{Bounds, Chunk, Field, Location, ScanRequest, Wanted};
use crate::error::Result;
use crate::host::Parts;
use arrow_schema::Schema;

pub trait TableFile: Send + Sync {
    fn fields(&self) -> &[Field];

    /// Returns the number of rows, if it is known without reading them.
    fn rows(&self) -> Option<usize>;

    /// Returns the file's Arrow schema, if the format has one.
    fn schema(&self) -> Option<&Schema> {
        None
    }

    /// Returns the size of the file in bytes.
    fn size(&self) -> usize;

    /// Returns the parts of the file. `wanted` refers to the file's own fields, and takes the place of
    /// `request.wanted`.
    fn parts<'a>(&'a self, wanted: Vec<Wanted>, request: ScanRequest<'a>) -> Result<Parts<'a, Decoded>>;

    /// Returns the file's share of [`Scan::revision`](crate::columnar::Scan::revision).
    fn revision(&self) -> usize {
        0
    }

    /// Returns the bounds of a field or a member in one part, if the format has statistics.
    fn bounds(&self, _part: usize, _location: &Location) -> Bounds {
        Bounds::Unknown
    }

    /// Whether the file's parts have bounds, and cost nothing until they are decoded.
    fn has_statistics(&self) -> bool {
        false
    }
}

/// Some neighbouring rows of one file, once they are decoded.
pub struct Decoded {
    pub rows: usize,
    /// A chunk for each wanted field, in the order in which they were asked for.
    pub chunks: Vec<Chunk>,
    /// The index of the first row within its file, if the format says how many rows each part has.
    pub first_row: Option<usize>,
    /// How far through the bytes of the file the rows end.
    pub progress: usize,
}
