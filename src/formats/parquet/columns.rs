//! Decides how each column of a Parquet file is decoded.
//!
//! A column's Parquet type decides. The Arrow schema that some writers add only says what plain ints stand for, and the
//! zone of instants: followed further, it would refuse sound files, such as one whose row groups together have more
//! categories than its codes can number.

use crate::columnar::{EXTENSION_KEY, ORDERED_KEY, UUID_EXTENSION, item_of};
use crate::formats::arrow::{CONTINUATION, field_of};
use arrow_schema::{DataType, Field};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

const NOT_SUPPORTED: &str = "a value of a type that is not supported";

/// A column, or a member of its records.
pub struct Column {
    /// The column's field, with the type that it is read as.
    pub field: Field,
    pub decoding: Decoding,
}

pub enum Decoding {
    /// The column cannot be read, and the text says what it holds.
    Impossible(&'static str),
    Leaves(Leaves),
    /// The column holds records with these members. At least one member can be read, which shows where the records are
    /// missing.
    Records(Vec<Column>),
}

/// What Parquet stores for one column or member: a leaf of its schema, or for lists of records several.
pub struct Leaves {
    pub places: Range<usize>,
    /// A schema that has only these leaves, and the records that they lie within.
    pub schema: SchemaDescriptor,
    /// The number of records that the leaves lie within.
    pub depth: usize,
    pub representation: Representation,
}

/// How a column's values are stored, as far as that changes how they are read.
#[derive(Clone, Copy)]
pub enum Representation {
    Ordinary,
    Lists,
    /// Spark's timestamps, which have both nanoseconds and a range that an `int64` of them lacks.
    Int96,
    /// Months, days and milliseconds. The `parquet` crate would drop the months.
    Interval,
}

/// Returns the fields of the Arrow schema that a writer may have added, by name. A field is `None` if Arrow for Rust
/// lacks its type.
fn added_fields(metadata: &FileMetaData) -> Option<HashMap<String, Option<Field>>> {
    let pair = metadata.key_value_metadata()?.iter().find(|pair| pair.key == parquet::arrow::ARROW_SCHEMA_META_KEY)?;
    let bytes = BASE64_STANDARD.decode(pair.value.as_ref()?).ok()?;
    let message = bytes.strip_prefix(&CONTINUATION).and_then(|rest| rest.get(4..)).unwrap_or(&bytes);
    let fields = arrow_ipc::root_as_message(message).ok()?.header_as_schema()?.fields()?;
    let is_wide_int = |field: &arrow_ipc::Field| field.type_as_int().is_some_and(|int| int.bitWidth() > 64);
    Some(
        fields
            .iter()
            .map(|field| {
                (
                    field.name().unwrap_or_default().into(),
                    Some(field).filter(|field| !is_wide_int(field)).and_then(field_of),
                )
            })
            .collect(),
    )
}

fn values_of(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// Returns a schema that has only one column, or only one member within the records `above` it, which are given from
/// the outermost on.
fn alone(column: TypePtr, above: &[&TypePtr]) -> Result<SchemaDescriptor> {
    let within = |member: TypePtr, record: &&TypePtr| {
        let group = Type::group_type_builder(record.name()).with_repetition(record.get_basic_info().repetition());
        group.with_fields(vec![member]).build().map(Arc::new)
    };
    let root = above.iter().rev().try_fold(column, within)?;
    Ok(SchemaDescriptor::new(Arc::new(Type::group_type_builder("schema").with_fields(vec![root]).build()?)))
}

fn count_leaves(column: &Type) -> usize {
    if column.is_group() { column.get_fields().iter().map(|own| count_leaves(own)).sum() } else { 1 }
}

/// Returns the field of one member in the Arrow schema that a writer has added.
fn added_member<'a>(record: Option<&'a Field>, name: &str) -> Option<&'a Field> {
    let DataType::Struct(members) = record?.data_type() else { return None };
    members.find(name).map(|(_, member)| &**member)
}

impl Column {
    pub fn all_of(metadata: &FileMetaData) -> Vec<Self> {
        let (added, mut next_leaf) = (added_fields(metadata).unwrap_or_default(), 0);
        let column = |column: &TypePtr| match added.get(column.name()) {
            Some(None) => {
                next_leaf += count_leaves(column);
                Self::impossible(column, NOT_SUPPORTED)
            }
            added => Self::of(column, &[], &mut next_leaf, added.and_then(Option::as_ref)),
        };
        metadata.schema_descr().root_schema().get_fields().iter().map(column).collect()
    }

    /// Follows a path of names down through records. Returns the column that it reaches, and the names that are left
    /// where the records end. Returns `None` if a record lacks one of the names.
    pub fn at<'a>(&self, path: &'a [String]) -> Option<(&Self, &'a [String])> {
        let (Decoding::Records(members), Some((name, rest))) = (&self.decoding, path.split_first()) else {
            return Some((self, path));
        };
        members.iter().find(|member| member.field.name() == name)?.at(rest)
    }

    fn impossible(column: &Type, what: &'static str) -> Self {
        Self { field: Field::new(column.name(), DataType::Binary, true), decoding: Decoding::Impossible(what) }
    }

    /// Decides how a column is decoded. `above` has the records that the column lies within. Its leaves start at
    /// `next_leaf`, which is moved past them.
    fn of(column: &TypePtr, above: &[&TypePtr], next_leaf: &mut usize, added: Option<&Field>) -> Self {
        let info = column.get_basic_info();
        let is_repeated = info.repetition() == Repetition::REPEATED;
        let is_annotated = info.converted_type() != ConvertedType::NONE || info.logical_type_ref().is_some();
        if column.is_group() && !is_repeated && !is_annotated {
            return Self::of_records(column, above, next_leaf, added);
        }
        let places = *next_leaf..*next_leaf + count_leaves(column);
        *next_leaf = places.end;
        if column.is_group() || is_repeated {
            Self::of_lists(column, above, places).unwrap_or_else(|| Self::impossible(column, "a map or a variant"))
        } else {
            Self::flat(column, above, places, added).unwrap_or_else(|_| Self::impossible(column, NOT_SUPPORTED))
        }
    }

    fn of_records(column: &TypePtr, above: &[&TypePtr], next_leaf: &mut usize, added: Option<&Field>) -> Self {
        let above = [above, &[column]].concat();
        let member = |own: &TypePtr| Self::of(own, &above, next_leaf, added_member(added, own.name()));
        let members = Vec::from_iter(column.get_fields().iter().map(member));
        if members.iter().all(|member| matches!(member.decoding, Decoding::Impossible(_))) {
            return Self::impossible(column, "a record without a field that can be read");
        }
        let data_type = DataType::Struct(members.iter().map(|member| member.field.clone()).collect());
        Self { field: Field::new(column.name(), data_type, true), decoding: Decoding::Records(members) }
    }

    fn of_lists(column: &TypePtr, above: &[&TypePtr], places: Range<usize>) -> Option<Self> {
        let natural = parquet_to_arrow_schema(&alone(column.clone(), &[]).ok()?, None).ok()?;
        let field = natural.fields().first().filter(|field| item_of(field.data_type()).is_some())?.as_ref().clone();
        let (schema, depth) = (alone(column.clone(), above).ok()?, above.len());
        Some(Self {
            field,
            decoding: Decoding::Leaves(Leaves { places, schema, depth, representation: Representation::Lists }),
        })
    }

    fn flat(column: &TypePtr, above: &[&TypePtr], places: Range<usize>, added: Option<&Field>) -> Result<Self> {
        let info = column.get_basic_info();
        let representation = match column.get_physical_type() {
            Physical::INT96 => Representation::Int96,
            _ if info.converted_type() == ConvertedType::INTERVAL => Representation::Interval,
            _ => Representation::Ordinary,
        };
        let natural = parquet_to_arrow_schema(&alone(column.clone(), &[])?, None)?.field(0).clone();
        let data_type = match (natural.data_type(), added.map(|added| values_of(added.data_type()))) {
            (DataType::Int32 | DataType::Int64, Some(meant)) if meant.is_temporal() => meant.clone(),
            // Parquet says only whether a time is an instant, and for INT96 not even that, though Spark's are.
            (&DataType::Timestamp(unit, ref own), Some(DataType::Timestamp(_, zone)))
                if own.is_some() == zone.is_some() || matches!(representation, Representation::Int96) =>
            {
                DataType::Timestamp(unit, zone.clone())
            }
            (&DataType::Timestamp(unit, _), _) if matches!(representation, Representation::Int96) => {
                DataType::Timestamp(unit, Some("UTC".into()))
            }
            (DataType::Binary, Some(meant)) if meant.is_string() => DataType::Utf8View,
            (DataType::Utf8, _) => DataType::Utf8View,
            // These decimals are stored in at most 64 bits, and widening them would take as long as decoding them.
            (&DataType::Decimal128(precision @ ..=18, scale), _)
                if matches!(column.get_physical_type(), Physical::INT32 | Physical::INT64) =>
            {
                DataType::Decimal64(precision, scale)
            }
            (natural, _) => natural.clone(),
        };
        let mut field = natural
            .with_data_type(data_type)
            .with_metadata(added.map(|added| added.metadata().clone()).unwrap_or_default());
        if info.logical_type_ref() == Some(&LogicalType::Uuid) {
            field.metadata_mut().insert(EXTENSION_KEY.to_owned(), UUID_EXTENSION.to_owned());
        }
        if added.is_some_and(|added| added.dict_is_ordered() == Some(true)) {
            field.metadata_mut().insert(ORDERED_KEY.to_owned(), true.to_string());
        }
        let bare_bytes = || {
            Type::primitive_type_builder(column.name(), Physical::FIXED_LEN_BYTE_ARRAY)
                .with_length(12)
                .with_repetition(info.repetition())
                .build()
        };
        let schema = alone(
            if matches!(representation, Representation::Interval) { Arc::new(bare_bytes()?) } else { column.clone() },
            above,
        )?;
        Ok(Self { field, decoding: Decoding::Leaves(Leaves { places, schema, depth: above.len(), representation }) })
    }
}
