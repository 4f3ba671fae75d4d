//! A scan is where a table's rows come from. It gives its fields, and morsels of the columns that are wanted.

use super::chunk::Chunk;
use super::from_arrow::{BOOL_EXTENSION, EXTENSION_KEY, PERIOD_EXTENSION, UNIT_KEY};
use super::outline::{Declared, Outline};
use crate::error::Result;
use crate::host::Parts;
use crate::plan::Tuning;
use crate::shape::DType;
use arrow_schema::{DataType, Schema};
use std::sync::Arc;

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
    fn parts<'a>(&'a self, reading: Reading<'a>) -> Result<Parts<'a, Morsel>>;
}

/// What one pass asks of a scan.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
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

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// Whether the field labels the rows, as pandas' index does, and so takes no part in arithmetic.
    pub is_index: bool,
    pub declared: Declared,
    /// The members of the field's records, if it has any.
    pub outline: Arc<Outline>,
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

fn declared(data_type: &DataType) -> Declared {
    use DataType::*;
    match data_type {
        Boolean => Declared::Numbers(DType::Bool),
        Float16 => Declared::Numbers(DType::Float16),
        Float32 => Declared::Numbers(DType::Float32),
        Float64 => Declared::Numbers(DType::Float64),
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => Declared::Numbers(DType::Int64),
        Decimal32(_, 1..) | Decimal64(_, 1..) | Decimal128(_, 1..) | Decimal256(_, 1..) => {
            Declared::Numbers(DType::Float64)
        }
        Dictionary(_, values) => declared(values),
        RunEndEncoded(_, values) => declared(values.data_type()),
        // The values of the other numeric types decide whether they fit an `int64`.
        other if other.is_numeric() => Declared::Nothing,
        Null | Duration(_) | Interval(_) => Declared::Nothing,
        _ => Declared::NonNumeric,
    }
}

/// Returns what pandas says of each level of its index: the name of a column, or a record of a range that is not
/// stored.
pub fn pandas_index(schema: &Schema) -> Vec<serde_json::Value> {
    let pandas: serde_json::Value =
        schema.metadata().get("pandas").and_then(|json| json.parse().ok()).unwrap_or_default();
    pandas["index_columns"].as_array().cloned().unwrap_or_default()
}

fn declared_by(field: &arrow_schema::Field) -> Declared {
    match field.metadata().get(EXTENSION_KEY).map(String::as_str) {
        Some(PERIOD_EXTENSION) => Declared::NonNumeric,
        Some(BOOL_EXTENSION) => Declared::Numbers(DType::Bool),
        // Another file's column may have no unit.
        _ if field.metadata().contains_key(UNIT_KEY) => Declared::Nothing,
        _ => declared(field.data_type()),
    }
}

fn outline_of(data_type: &DataType) -> Outline {
    let mut outline = Outline::default();
    if let DataType::Struct(members) = data_type {
        for member in members {
            outline.entry(member.name(), declared_by(member)).outline = outline_of(member.data_type());
        }
    }
    outline
}

impl Field {
    /// Makes a field whose rows decide its type.
    pub fn untyped(name: String) -> Self {
        Self { name, is_index: false, declared: Declared::Nothing, outline: Arc::default() }
    }

    pub fn all_of(schema: &Schema) -> Vec<Self> {
        let index = pandas_index(schema);
        let field = |field: &arrow_schema::FieldRef| Self {
            name: field.name().clone(),
            is_index: index.iter().any(|name| name == field.name()),
            declared: declared_by(field),
            outline: outline_of(field.data_type()).into(),
        };
        schema.fields().iter().map(field).collect()
    }

    /// Returns what is declared of the member at a path. An empty path stands for the field itself.
    pub fn declared_at(&self, path: &[String]) -> Declared {
        self.outline.at(path).map_or(self.declared, |member| member.declared)
    }

    /// Returns the outline of the member at a path, or of the field itself.
    pub fn outline_at(&self, path: &[String]) -> &Outline {
        self.outline.at(path).map_or(&self.outline, |member| &member.outline)
    }

    /// Forgets what is declared of the member at a path, or of the field itself.
    pub fn undeclare(&mut self, path: &[String]) {
        let whole = (&mut self.declared, Arc::make_mut(&mut self.outline));
        let (declared, _) = path.iter().fold(whole, |(_, outline), name| {
            let member = outline.entry(name, Declared::Nothing);
            (&mut member.declared, &mut member.outline)
        });
        *declared = Declared::Nothing;
    }

    /// Returns the dotted name of the member at a path, or the name of the field itself.
    pub fn name_at(&self, path: &[String]) -> String {
        path.iter().fold(self.name.clone(), |above, name| above + "." + name)
    }
}
