//! The fields of a scan, and what an Arrow schema declares of them before any row is read.

use super::from_arrow::{BOOL_EXTENSION, EXTENSION_KEY, PERIOD_EXTENSION, UNIT_KEY};
use super::outline::{Declared, Outline};
use crate::shape::DType;
use arrow_schema::{DataType, Schema};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// Whether the field labels the rows, as pandas' index does, and so takes no part in arithmetic.
    pub is_index: bool,
    pub declared: Declared,
    /// The members of the field's records, if it has any.
    pub outline: Arc<Outline>,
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
