//! What a file of any format gives: a schema, and batches of the columns that are wanted.

use super::cells::{BOOL_EXTENSION, Chunk, EXTENSION_KEY, PERIOD_EXTENSION};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::host::Parts;
use crate::shape::DType;
use arrow_schema::{DataType, Schema};

pub trait Batches: Send + Sync {
    fn fields(&self) -> &[Field];

    /// The number of rows, if it is known without reading them.
    fn rows(&self) -> Option<usize>;

    /// Its Arrow schema, if the format has one.
    fn schema(&self) -> Option<&Schema> {
        None
    }

    /// The bytes of its files.
    fn size(&self) -> usize;

    /// Each batch has a chunk for each of `wanted`, in that order.
    fn parts<'a>(&'a self, gpu: &'a Gpu, wanted: Vec<Wanted>) -> Result<Parts<'a, Batch>>;
}

pub struct Batch {
    pub rows: usize,
    pub chunks: Vec<Chunk>,
    /// Its place in its file, if the format says how many rows each part has.
    pub first_row: Option<usize>,
    /// How far through the bytes of the files it ends.
    pub progress: usize,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// Whether it labels the rows, as pandas' index does, and so takes no part in arithmetic.
    pub is_index: bool,
    pub declared: Declared,
}

/// What is known of a column's type without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Nothing,
    Label,
    Numbers(DType),
}

#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub field: usize,
    pub purpose: Purpose,
}

/// It matters to a CSV, whose numbers have lost their spelling once they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Numbers,
    Key,
    Both,
}

impl Purpose {
    /// That of an operation's input.
    pub fn of_input(reads_text: bool) -> Self {
        if reads_text { Self::Both } else { Self::Numbers }
    }
}

fn declared(data_type: &DataType) -> Declared {
    use DataType::*;
    match data_type {
        Boolean => Declared::Numbers(DType::Bool),
        Float16 | Float32 | Float64 => Declared::Numbers(DType::Float64),
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => Declared::Numbers(DType::Int64),
        Decimal32(_, 1..) | Decimal64(_, 1..) | Decimal128(_, 1..) | Decimal256(_, 1..) => {
            Declared::Numbers(DType::Float64)
        }
        Dictionary(_, values) => declared(values),
        RunEndEncoded(_, values) => declared(values.data_type()),
        // Their values decide whether they fit an `int64`.
        other if other.is_numeric() => Declared::Nothing,
        Null | Duration(_) | Interval(_) => Declared::Nothing,
        _ => Declared::Label,
    }
}

/// What pandas says of each level of its index: the name of a column, or a record of a range that is not stored.
pub fn pandas_index(schema: &Schema) -> Vec<serde_json::Value> {
    let pandas: serde_json::Value =
        schema.metadata().get("pandas").and_then(|json| json.parse().ok()).unwrap_or_default();
    pandas["index_columns"].as_array().cloned().unwrap_or_default()
}

impl Field {
    /// One whose rows decide its type.
    pub fn untyped(name: String) -> Self {
        Self { name, is_index: false, declared: Declared::Nothing }
    }

    pub fn all_of(schema: &Schema) -> Vec<Self> {
        let index = pandas_index(schema);
        let field = |field: &arrow_schema::FieldRef| {
            let declared = match field.metadata().get(EXTENSION_KEY).map(String::as_str) {
                Some(PERIOD_EXTENSION) => Declared::Label,
                Some(BOOL_EXTENSION) => Declared::Numbers(DType::Bool),
                _ => declared(field.data_type()),
            };
            Self { name: field.name().clone(), is_index: index.iter().any(|name| name == field.name()), declared }
        };
        schema.fields().iter().map(field).collect()
    }
}
