//! Writes a table of any size as Parquet.

use crate::error::{Error, Result};
use crate::formats::replace::write_whole;
use crate::gpu::Gpu;
use crate::shape::Span;
use crate::table::Contents;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use std::path::Path;

/// A row group is ended once it takes this much memory.
const GROUP_BYTES: usize = 64 << 20;

pub fn write(gpu: &Gpu, table: &Contents, path: &Path, overwrite: bool) -> Result<()> {
    let failed = |error: parquet::errors::ParquetError| Error::file(path, error);
    if table.names().is_empty() {
        return Err(Error::file(path, "Parquet needs a table with at least one column"));
    }
    // Its size is not known until it has been compressed.
    write_whole(path, overwrite, 0, |sink| {
        let (mut writer, mut position) = (None, 0);
        let mut drain = |writer: &mut ArrowWriter<Vec<u8>>| {
            let bytes = std::mem::take(writer.inner_mut());
            position += bytes.len();
            sink(position - bytes.len(), &bytes)
        };
        table.for_each_frame(gpu, &mut |gpu, frame| {
            let step = gpu.tuning().portion_cells.div_ceil(frame.columns.len());
            for first in (0..frame.rows.max(1)).step_by(step) {
                gpu.report_progress(first, frame.rows)?;
                let batch = frame.rows_of(Span::run(first, step.min(frame.rows - first))).to_arrow(&gpu.for_steps())?;
                if writer.is_none() {
                    // Readers that know nothing of Arrow's schema find pandas' index here.
                    let facts = batch
                        .schema_ref()
                        .metadata()
                        .iter()
                        .map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
                    let properties = WriterProperties::builder()
                        .set_compression(Compression::SNAPPY)
                        .set_key_value_metadata(Some(facts.collect()));
                    writer = Some(
                        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).map_err(failed)?,
                    );
                }
                let writer = writer.as_mut().expect("it has just been made");
                writer.write(&batch).map_err(failed)?;
                if writer.memory_size() > GROUP_BYTES {
                    writer.flush().map_err(failed)?;
                }
                drain(writer)?;
            }
            Ok(())
        })?;
        let mut writer = writer.expect("a table has at least one frame");
        writer.finish().map_err(failed)?;
        drain(&mut writer)
    })
}
