//! Answers what the shell asks of a handle: its fields, its columns, and the text that it prints as.

use super::call::Context;
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use super::input::Reading;
use super::output::{downloaded, shape_value};
use super::show::{self, Screen, escaped};
use super::store::Held;
use crate::columnar::{Cell, no_such_column};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::shape::DType;
use crate::table::Dataset;
use nu_protocol::casing::Casing;
use nu_protocol::{Record, Span, Value, record};
use std::collections::HashMap;

/// A step of a cell path.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub casing: Casing,
    pub optional: bool,
}

impl Name<'_> {
    /// Returns the name that this step picks among some.
    pub fn among<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        // Of several that differ only in case, the shell takes the last.
        let is_it = |name: &&&str| match self.casing {
            Casing::Sensitive => **name == self.text,
            Casing::Insensitive => name.to_lowercase() == self.text.to_lowercase(),
        };
        names.iter().rfind(is_it).copied()
    }
}

/// The number of cells in the field `preview`.
const PREVIEWED: usize = 8;

/// Finds a handle's own fields. A field of a streamed table may take a pass over its files, so each is found only when it is
/// asked for.
struct Facts<'a> {
    held: &'a Held,
    gpu: Gpu,
    span: Span,
}

/// The fields that `gpu arrays` lists.
const LISTED: [&str; 4] = ["shape", "dtype", "size", "device"];
const FIELDS: [&str; 6] = ["shape", "dtype", "size", "device", "columns", "preview"];

impl<'a> Facts<'a> {
    fn new(context: &Context, held: &'a Held) -> Self {
        Self { held, gpu: context.watched(held.gpu.clone()), span: context.span }
    }

    fn shape(&self) -> Result<Vec<usize>> {
        self.held.data.as_ref().map_or_else(|unusable| Ok(unusable.shape.clone()), |dataset| dataset.shape(&self.gpu))
    }

    /// Returns the name of the element type, and the size. A table's type is the common type of its columns.
    fn dtype_and_bytes(&self) -> Result<(String, usize)> {
        let dataset = match &self.held.data {
            Err(unusable) => return Ok((unusable.dtype.clone(), unusable.bytes)),
            Ok(dataset) => dataset,
        };
        let (dtypes, shape) = (dataset.dtypes(&self.gpu)?, self.shape()?);
        let len = if matches!(dataset, Dataset::Array(_)) { shape.iter().product() } else { shape[0] };
        let bytes = dtypes.iter().map(|dtype| len.saturating_mul(dtype.bytes())).fold(0, usize::saturating_add);
        Ok((DType::common_of(dtypes).unwrap_or(DType::Float64).to_string(), bytes))
    }

    fn preview(&self) -> String {
        let shown = |dataset| preview(&self.gpu, dataset).unwrap_or_else(|error| error.to_string());
        self.held.data.as_ref().map_or_else(|unusable| unusable.problem.to_string(), shown)
    }

    /// Returns a field, or `None` if there is no field of that name.
    fn get(&self, name: &str) -> Option<Result<Value>> {
        let span = self.span;
        Some(match name {
            "shape" => self.shape().map(|shape| shape_value(&shape, span)),
            "dtype" => self.dtype_and_bytes().map(|(dtype, _)| Value::string(dtype, span)),
            "size" => self.dtype_and_bytes().map(|(_, bytes)| Value::filesize(bytes as i64, span)),
            "device" => Ok(Value::string(&self.gpu.info().id, span)),
            "preview" => Ok(Value::string(self.preview(), span)),
            "columns" => {
                let names = self.held.data.iter().flat_map(Dataset::names);
                Ok(Value::list(names.map(|name| Value::string(name, span)).collect(), span))
            }
            _ => return None,
        })
    }

    /// Returns the fields that are listed. A field is null if a faulty or changed file keeps it from being found.
    fn listed(&self) -> Record {
        // The pass that finds the types counts the rows too.
        let is_readable = self.dtype_and_bytes().is_ok();
        let found = |name| if is_readable || name == "device" { self.get(name)?.ok() } else { None };
        LISTED.into_iter().map(|name| (name.into(), found(name).unwrap_or(Value::nothing(self.span)))).collect()
    }
}

/// Returns a handle's row in `gpu arrays`.
pub fn listed(context: &Context, id: u64, held: &Held) -> Value {
    let arrays = held.data.iter().flat_map(Dataset::arrays);
    let storages: HashMap<_, _> = arrays.map(|array| (array.storage_id(), array.resident_bytes())).collect();
    let mut row = record! { "id" => Value::int(id as i64, context.span) };
    row.extend(Facts::new(context, held).listed());
    row.push("memory", Value::filesize(storages.values().sum::<usize>() as i64, context.span));
    Value::record(row, context.span)
}

fn preview(gpu: &Gpu, dataset: &Dataset) -> Result<String> {
    let total = dataset.shape(gpu)?.into_iter().fold(1, usize::saturating_mul);
    Ok(escaped(&dataset.first_cells(gpu, PREVIEWED)?.join(", ")) + if total > PREVIEWED { ", ..." } else { "" })
}

/// Returns the text that a handle prints as. In an archive's listing, which has its other fields, that is its shape.
pub fn printed(context: &Context, handle: &Handle) -> Outcome<Value> {
    let (held, span) = (context.store.get(handle, context.span)?, context.span);
    if held.is_listed {
        let lengths = Vec::from_iter(Facts::new(context, &held).shape()?.iter().map(usize::to_string));
        return Ok(Value::string(format!("<{}>", lengths.join("x")), span));
    }
    let (gpu, dataset) = context.dataset(handle, span)?;
    Ok(Value::string(show::printed(&gpu, &dataset, Screen::of_terminal())?, span))
}

/// Returns all of a handle's own fields.
pub fn info(context: &Context, held: &Held) -> Outcome<Value> {
    let facts = Facts::new(context, held);
    // The pass that finds the types counts the rows too.
    facts.dtype_and_bytes()?;
    let field = |name: &str| Some(facts.get(name)?.map(|value| (name.to_owned(), value)));
    Ok(Value::record(FIELDS.into_iter().filter_map(field).collect::<Result<_>>()?, context.span))
}

/// Returns the column of a name, or else the handle's own field of that name.
pub fn field(context: &Context, handle: &Handle, name: Name) -> Outcome<Value> {
    let (held, span) = (context.store.get(handle, context.span)?, context.span);
    let facts = Facts::new(context, &held);
    let table = held.data.as_ref().ok().filter(|dataset| dataset.is_table() || !dataset.members().is_empty());
    match table.map(|table| (table, name.among(&table.members()))) {
        Some((table, Some(column))) => context.hold(&held.gpu, column_of(context, &facts.gpu, table, column)?),
        _ if let Some(own) = name.among(&FIELDS).and_then(|name| facts.get(name)) => Ok(own?),
        _ if name.optional => Ok(Value::nothing(span)),
        Some((table, None)) => Err(Failure::at(span, no_such_column(name.text, table.members().into_iter()))),
        None => {
            let fields = "shape, dtype, size, device and columns";
            Err(Failure::at(
                span,
                format!("a gpu_array has {fields}, but no `{}`; use `gpu download` for its values", name.text),
            ))
        }
    }
}

/// Works as [`Dataset::get`] does, and also makes a matrix of a column of the shell's or of JSON's lists.
pub fn column_of(context: &Context, gpu: &Gpu, table: &Dataset, name: &str) -> Outcome<Dataset> {
    let column = table.get(gpu, name)?;
    let (Dataset::Column(inner), false) = (&column, column.is_streamed()) else { return Ok(column) };
    let batch = inner.collect(gpu)?;
    let first = batch.columns[0].cells.iter().find_map(Cell::present);
    if !matches!(first, Some(Cell::Foreign(value)) if value.value.is_some() && value.record().is_none()) {
        return Ok(column);
    }
    let mut rows = downloaded(gpu, &column, true, context.span)?.into_list()?.to_vec();
    let Some(width) = rows.iter().find_map(|row| row.as_list().ok()).map(<[Value]>::len) else { return Ok(column) };
    let missing = Value::list(vec![Value::nothing(context.span); width], context.span);
    rows.iter_mut().filter(|row| row.is_nothing()).for_each(|row| *row = missing.clone());
    context.dataset_of(gpu, &Value::list(rows, context.span), Reading::default())
}
