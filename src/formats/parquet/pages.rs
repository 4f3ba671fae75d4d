//! Gives the `parquet` crate the pages that it needs to decode some leaves of one row group, and no others.

use crate::host::OpenFile;
use bytes::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use std::io::{BufReader, Read};
use std::sync::Arc;

/// The size of the buffer for the header of a page, which is small unless it has long statistics.
const HEADER_BYTES: usize = 1024;

/// A file that threads read side by side. The crate's own reader of files shares one cursor among them.
pub struct SharedFile(pub OpenFile);

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<OpenFile>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, self.0.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("a part claims more bytes than the file has".into()));
        }
        let mut bytes = vec![0; length];
        self.0.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

#[derive(Clone, Copy)]
pub struct RowGroup<'a> {
    pub file: &'a OpenFile,
    pub metadata: &'a ParquetMetaData,
    pub own: &'a RowGroupMetaData,
}

/// A stand-in for a file that has only one row group, and only the leaves from `first` on.
pub struct SomeLeaves<'a> {
    pub group: RowGroup<'a>,
    pub first: usize,
}

impl RowGroups for SomeLeaves<'_> {
    fn num_rows(&self) -> usize {
        self.group.own.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let (file, chunk) = (SharedFile(self.group.file.clone()), self.group.own.column(self.first + leaf));
        let pages = SerializedPageReader::new(Arc::new(file), chunk, self.num_rows(), None)?;
        Ok(Box::new(Once(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group.own))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.group.metadata
    }
}

struct Once(Option<Box<dyn PageReader>>);

impl Iterator for Once {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for Once {}
