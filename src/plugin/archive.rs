//! Named arrays, as the shell holds them: the listing of an archive, or a record.

use super::call::{Call, items};
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use super::input::Reading;
use crate::gpu::Gpu;
use crate::remedy::Message;
use crate::table::Dataset;
use nu_protocol::{ListStream, PipelineData, Record, Value};

pub struct Archive {
    pub gpu: Gpu,
    /// Each array with its name, or else why it cannot be read.
    pub arrays: Vec<(String, Result<Dataset, Message>)>,
}

pub enum Piped {
    Archive(Box<Archive>),
    Other(PipelineData),
}

/// The name and the handle in a row of a listing. Its other columns may have been left out.
fn entry(row: &Value) -> Option<(&str, &Value)> {
    let row = row.as_record().ok()?;
    Some((row.get("name")?.as_str().ok()?, row.get("array").filter(|array| is_handle(array))?))
}

fn is_handle(value: &Value) -> bool {
    value.as_custom_value().is_ok_and(|custom| custom.as_any().is::<Handle>())
}

impl Call<'_> {
    /// Takes the input if it is named arrays, and otherwise leaves all of it.
    pub fn piped(&self, input: PipelineData) -> Outcome<Piped> {
        let input = match input {
            PipelineData::ListStream(stream, metadata) => {
                let (span, mut rows) = (stream.span(), stream.into_iter().peekable());
                if rows.peek().and_then(entry).is_none() {
                    let stream = ListStream::new(rows, span, self.engine.signals().clone());
                    return Ok(Piped::Other(PipelineData::list_stream(stream, metadata)));
                }
                let listing = Value::list(rows.collect(), span);
                // An interrupted stream just ends.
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

    /// Nothing unless the value is some rows of a listing, or one of them, or a record that holds a handle.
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

    /// A record as named arrays, as `gpu save` takes it.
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
                Some(held) => held.data.map_err(|unusable| unusable.problem),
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
