//! Where a table's rows come from: its fields, and morsels of the columns that are wanted.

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

    /// The number of rows, if it is known without reading them.
    fn rows(&self) -> Option<usize>;

    /// What the progress of its morsels counts up to.
    fn size(&self) -> usize;

    /// The bounds of a field in its first part, if they are known without reading it.
    fn first_bounds(&self, _location: &Location) -> Bounds {
        Bounds::Unknown
    }

    /// It grows when a late row shows that some cells which have been given should have been read in another way. Whatever was
    /// made of those is then void.
    fn revision(&self) -> usize {
        0
    }

    /// Threads decode these side by side. They have the same rows whichever columns are wanted.
    fn parts<'a>(&'a self, reading: Reading<'a>) -> Result<Parts<'a, Morsel>>;
}

/// What one pass asks of a scan.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub wanted: &'a [Wanted],
    pub tuning: &'a Tuning,
    /// Says whether some rows can be left unread, if that is worth asking.
    pub skips: Option<&'a (dyn Fn(&Statistics) -> bool + Sync)>,
    /// Fails once the rows are no longer wanted. Long work between morsels asks it.
    pub check_wanted: &'a (dyn Fn() -> Result<()> + Sync),
}

/// Some neighbouring rows, which one thread takes from decoding to its aggregates.
pub struct Morsel {
    pub rows: usize,
    /// The chunks, each with its place among the wanted columns. Any other column is missing here, and costs nothing.
    pub chunks: Vec<(usize, Chunk)>,
    /// How far through the scan it ends.
    pub progress: usize,
}

/// What is known of some rows without reading them, for each place that a morsel of them would have a chunk for.
pub type Statistics = [(usize, Bounds)];

#[derive(Clone)]
pub enum Bounds {
    Unknown,
    /// The cell that every row has.
    Constant(Chunk),
    /// Two cells. No row lies below the first or above the second, though any may be missing or NaN. Text may have been
    /// cut short, so neither need be a row's.
    Range(Chunk),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// Whether it labels the rows, as pandas' index does, and so takes no part in arithmetic.
    pub is_index: bool,
    pub declared: Declared,
    /// The members of its records, if it has any.
    pub outline: Arc<Outline>,
}

/// Where a scan has some cells.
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
    /// As an amount, `-0.00` would lose its sign.
    Floats,
    /// It may be typed again by the rows that a filter leaves, so no cell may take a type from its neighbours.
    Mixed,
}

/// It matters to a CSV, whose numbers have lost their spelling once they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Numbers,
    Key,
    Both,
    /// Its type has been stated, so even the numbers of JSON are wanted as they are written.
    Written,
}

impl Purpose {
    /// The purpose of a column that an operation reads.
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
        // Their values decide whether they fit an `int64`.
        other if other.is_numeric() => Declared::Nothing,
        Null | Duration(_) | Interval(_) => Declared::Nothing,
        _ => Declared::NonNumeric,
    }
}

/// What pandas says of each level of its index: the name of a column, or a record of a range that is not stored.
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
    /// A field whose rows decide its type.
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

    /// What is declared of the member that some names lead to, or without any of the field itself.
    pub fn declared_at(&self, path: &[String]) -> Declared {
        self.outline.at(path).map_or(self.declared, |member| member.declared)
    }

    /// The members of its records.
    pub fn outline_at(&self, path: &[String]) -> &Outline {
        self.outline.at(path).map_or(&self.outline, |member| &member.outline)
    }

    /// Forgets what is declared of it.
    pub fn undeclare(&mut self, path: &[String]) {
        let whole = (&mut self.declared, Arc::make_mut(&mut self.outline));
        let (declared, _) = path.iter().fold(whole, |(_, outline), name| {
            let member = outline.entry(name, Declared::Nothing);
            (&mut member.declared, &mut member.outline)
        });
        *declared = Declared::Nothing;
    }

    /// What it is called.
    pub fn name_at(&self, path: &[String]) -> String {
        path.iter().fold(self.name.clone(), |above, name| above + "." + name)
    }
}
