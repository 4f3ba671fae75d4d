//! Converts named arrays to and from the forms in which the shell holds them: the listing of an archive, or a record.

use super::call::{Call, items};
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use super::input::Reading;
use super::output::shape_value;
use super::store::{Held, Unusable};
use crate::error::Error;
use crate::formats::{Entry, Listing};
use crate::gpu::{Array, Gpu};
use crate::table::Dataset;
use nu_protocol::{ListStream, PipelineData, Record, Value, record};
use std::path::{Path, PathBuf};

/// The name of each array, with the array or else the reason why it cannot be read.
pub type Named = Vec<(String, Result<Dataset, Unusable>)>;

pub struct Archive {
    pub gpu: Gpu,
    pub arrays: Named,
}

/// A command's input, once it has been checked for named arrays.
pub enum Piped {
    Archive(Box<Archive>),
    Other(PipelineData),
}

/// Returns the name and the handle in a row of a listing. The row's other columns may have been left out.
fn entry(row: &Value) -> Option<(&str, &Value)> {
    let row = row.as_record().ok()?;
    Some((row.get("name")?.as_str().ok()?, row.get("array").filter(|array| is_handle(array))?))
}

fn is_handle(value: &Value) -> bool {
    Handle::within(value).is_some()
}

fn data_of(gpu: &Gpu, path: &Path, Entry { dtype, shape, bytes, unread, .. }: Entry) -> Result<Dataset, Unusable> {
    let unusable = |problem| Unusable { dtype, shape, bytes, problem: Error::file(path, problem).into() };
    unread.map(|unread| Array::lazy(gpu, unread).into()).map_err(unusable)
}

pub fn arrays_of(gpu: &Gpu, listing: Listing) -> Named {
    listing.into_iter().map(|(path, entry)| (entry.name.clone(), data_of(gpu, &path, entry))).collect()
}

impl Call<'_> {
    /// Returns the listing of the arrays in some files, with each array's type and size as they are stored.
    pub fn listing_of_files(&self, gpu: &Gpu, listing: Listing) -> Outcome<Value> {
        let row = |(path, entry): (PathBuf, Entry)| {
            let (name, facts) = (entry.name.clone(), (entry.dtype.clone(), entry.shape.clone(), entry.bytes));
            self.row(gpu, name, facts, data_of(gpu, &path, entry))
        };
        Ok(Value::list(listing.into_iter().map(row).collect::<Outcome<_>>()?, self.span))
    }

    /// Returns the listing of some named arrays, with a new handle for each.
    pub fn listing_of(&self, Archive { gpu, arrays }: Archive) -> Outcome<Value> {
        let row = |(name, data): (String, Result<Dataset, Unusable>)| {
            let facts = match &data {
                Ok(data) => {
                    let (dtype, shape) = (data.matrix(&gpu)?.number_type().dtype, data.shape(&gpu)?);
                    let bytes = shape.iter().product::<usize>() * dtype.bytes();
                    (dtype.to_string(), shape, bytes)
                }
                Err(Unusable { dtype, shape, bytes, .. }) => (dtype.clone(), shape.clone(), *bytes),
            };
            self.row(&gpu, name, facts, data)
        };
        Ok(Value::list(arrays.into_iter().map(row).collect::<Outcome<_>>()?, self.span))
    }

    fn row(
        &self,
        gpu: &Gpu,
        name: String,
        (dtype, shape, bytes): (String, Vec<usize>, usize),
        data: Result<Dataset, Unusable>,
    ) -> Outcome<Value> {
        let row = record! {
            "name" => Value::string(name, self.span),
            "dtype" => Value::string(dtype, self.span),
            "shape" => shape_value(&shape, self.span),
            "size" => Value::filesize(bytes as i64, self.span),
            "array" => self.store.insert(self.engine, Held { gpu: gpu.clone(), data, is_listed: true }, self.span)?,
        };
        Ok(Value::record(row, self.span))
    }

    /// Reads the input as [`Self::piped`] does, except that a record of equally long handles of rank 1 is left to be
    /// read as a table.
    pub fn piped_unless_table(&self, input: PipelineData) -> Outcome<Piped> {
        if let PipelineData::Value(record @ Value::Record { val, .. }, _) = &input
            && entry(record).is_none()
            && val.values().any(is_handle)
        {
            let Archive { gpu, arrays } = self.named_arrays(val)?;
            let length = |data: &Result<Dataset, _>| {
                data.as_ref().ok().filter(|data| data.rank() == 1).map(|data| data.shape(&gpu)).transpose()
            };
            let lengths = arrays.iter().map(|(_, data)| length(data)).collect::<Result<Vec<_>, _>>()?;
            if lengths.iter().all(|length| length.is_some() && *length == lengths[0]) {
                return Ok(Piped::Other(input));
            }
        }
        self.piped(input)
    }

    /// Reads the input as an archive if it holds named arrays, and otherwise gives all of it back.
    pub fn piped(&self, input: PipelineData) -> Outcome<Piped> {
        let input = match input {
            PipelineData::ListStream(stream, metadata) => {
                let (span, mut rows) = (stream.span(), stream.into_iter().peekable());
                if rows.peek().and_then(entry).is_none() {
                    let stream = ListStream::new(rows, span, self.engine.signals().clone());
                    return Ok(Piped::Other(PipelineData::list_stream(stream, metadata)));
                }
                let listing = Value::list(rows.collect(), span);
                // An interrupted stream ends without an error, so the rows may be incomplete.
                self.check_interrupt()?;
                PipelineData::value(listing, None)
            }
            input => input,
        };
        Ok(match &input {
            PipelineData::Value(value, _) if let Some(archive) = self.listing(value)? => Piped::Archive(archive.into()),
            _ => Piped::Other(input),
        })
    }

    /// Reads the named arrays in some rows of a listing, in one such row, or in a record that holds a handle. Returns
    /// `None` for any other value.
    pub fn listing(&self, value: &Value) -> Outcome<Option<Archive>> {
        let rows = items(value);
        if rows.first().and_then(entry).is_none() {
            let record = value.as_record().ok().filter(|record| record.values().any(is_handle));
            return record.map(|record| self.named_arrays(record)).transpose();
        }
        let mut entries = Vec::new();
        for row in rows {
            if let Value::Error { error, .. } = row {
                return Err((**error).clone().into());
            }
            entries.push(
                entry(row)
                    .ok_or_else(|| Failure::at(row.span(), "each row of a listing needs a `name` and an `array`"))?,
            );
        }
        self.archive(entries).map(Some)
    }

    /// Reads the fields of a record as named arrays, as `gpu save` takes them.
    pub fn named_arrays(&self, record: &Record) -> Outcome<Archive> {
        self.archive(record.iter().map(|(name, value)| (name.as_str(), value)).collect())
    }

    fn archive(&self, named: Vec<(&str, &Value)>) -> Outcome<Archive> {
        let held = |value: &Value| match value {
            Value::Custom { val, .. } => {
                self.store.get(Handle::of(val.as_ref(), value.span())?, value.span()).map(Some)
            }
            _ => Ok(None),
        };
        let handles = named.iter().map(|(_, value)| held(value)).collect::<Outcome<Vec<_>>>()?;
        let gpu = self.gpu(handles.iter().flatten().next().map(|first| first.gpu.clone()))?;
        let mut arrays = Vec::new();
        for ((name, value), handle) in named.into_iter().zip(handles) {
            let dataset = match handle {
                Some(held) => held.data,
                None => Ok(self.dataset_of(&gpu, value, Reading::default())?),
            };
            if dataset.as_ref().is_ok_and(Dataset::is_table) {
                return Err(Failure::at(value.span(), format!("`{name}` must be an array, not a table")));
            }
            arrays.push((name.to_owned(), dataset));
        }
        Ok(Archive { gpu, arrays })
    }
}
