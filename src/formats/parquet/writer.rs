//! Writes a table of any size as Parquet.

use crate::error::{Error, Result};
use crate::formats::replace::write_whole;
use crate::gpu::Gpu;
use crate::table::Table;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use std::path::Path;

/// A row group is ended once it takes this much memory.
const GROUP_BYTES: usize = 64 << 20;

pub fn write(gpu: &Gpu, table: &Table, path: &Path, overwrite: bool) -> Result<()> {
    let failed = |error: parquet::errors::ParquetError| Error::file(path, error.to_string());
    if table.names().is_empty() {
        return Err(Error::file(path, "Parquet needs a table with at least one column"));
    }
    // The file's size is not known until it has been compressed, so no disk space is asked for.
    write_whole(path, overwrite, 0, |sink| {
        let mut position = 0;
        let mut drain = |writer: &mut ArrowWriter<Vec<u8>>| {
            let bytes = std::mem::take(writer.inner_mut());
            position += bytes.len();
            sink(position - bytes.len(), &bytes)
        };
        let batches = table.record_batches(gpu)?;
        // Readers that know nothing of Arrow's schema find pandas' index here.
        let key_values = batches.schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(key_values.collect()));
        let mut writer =
            ArrowWriter::try_new(Vec::new(), batches.schema.clone(), Some(properties.build())).map_err(failed)?;
        for batch in batches {
            writer.write(&batch?).map_err(failed)?;
            if writer.memory_size() > GROUP_BYTES {
                writer.flush().map_err(failed)?;
            }
            drain(&mut writer)?;
        }
        writer.finish().map_err(failed)?;
        drain(&mut writer)
    })
}
