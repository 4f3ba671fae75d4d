//! Reads a Parquet file's footer, whose schema may be nested to any depth.

use super::pages::SharedFile;
use crate::columnar::MOST_DEPTH;
use crate::error::Result;
use crate::formats::faults::undecodable;
use crate::host::OpenFile;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::schema::types::Type;
use std::io::Read;

/// The bytes of stack that are reserved for each byte of the footer. The `parquet` crate takes a stack frame for each
/// level of a schema, and has no limit. A level is at least five bytes of the footer. Only the part of a stack that is
/// used takes memory.
const STACK_FOR_A_BYTE: usize = 512;
const LEAST_STACK: usize = 1 << 20;
const MOST_STACK: usize = 1 << 30;

/// Whether a schema is nested more than `levels_left` deep. The row counts as one level, and a list as two.
fn is_too_deep(column: &Type, levels_left: usize) -> bool {
    column.is_group() && (levels_left == 0 || column.get_fields().iter().any(|own| is_too_deep(own, levels_left - 1)))
}

pub fn read_footer(file: &OpenFile) -> Result<ParquetMetaData> {
    let read = || {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&SharedFile(file.clone()));
        let metadata = metadata.map_err(|error| undecodable(file, "Parquet", error))?;
        if is_too_deep(metadata.file_metadata().schema(), MOST_DEPTH) {
            return Err(file.error(format!("it is nested more than {MOST_DEPTH} deep")));
        }
        Ok(metadata)
    };
    // The footer's length comes before the file's last four bytes. If it cannot be read, the `parquet` crate says why.
    let mut length = [0; 4];
    _ = file.at(file.size().saturating_sub(8)).read_exact(&mut length);
    let footer_bytes = u64::from(u32::from_le_bytes(length)).min(file.size()) as usize;
    let stack = footer_bytes.saturating_mul(STACK_FOR_A_BYTE).clamp(LEAST_STACK, MOST_STACK);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, read);
        thread.map_err(|error| file.error(error))?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
