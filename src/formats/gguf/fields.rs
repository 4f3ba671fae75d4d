//! Reads the numbers and strings of a header in turn. No length is believed until the file is known to have the bytes.

use crate::host::OpenFile;
use std::io::{BufReader, Read};

/// The numbers that stand for some types of metadata.
pub const UINT32: u32 = 4;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

const MOST_DEPTH: usize = 8;
const CUT_SHORT: &str = "the file is truncated or damaged: its header reaches past its end";

pub struct Fields {
    reader: BufReader<OpenFile>,
    pub position: u64,
}

impl Fields {
    pub fn new(file: &OpenFile) -> Self {
        Self { reader: BufReader::new(file.clone()), position: 0 }
    }

    fn advance(&mut self, len: u64) -> Result<(), String> {
        self.position =
            self.position.checked_add(len).filter(|&end| end <= self.reader.get_ref().size()).ok_or(CUT_SHORT)?;
        Ok(())
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), String> {
        self.advance(bytes.len() as u64)?;
        self.reader.read_exact(bytes).map_err(|error| error.to_string())
    }

    fn skip(&mut self, len: u64) -> Result<(), String> {
        self.advance(len)?;
        self.reader.seek_relative(len as i64).map_err(|error| error.to_string())
    }

    pub fn bytes<const LEN: usize>(&mut self) -> Result<[u8; LEN], String> {
        let mut bytes = [0; LEN];
        self.fill(&mut bytes).map(|()| bytes)
    }

    pub fn u32(&mut self) -> Result<u32, String> {
        self.bytes().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64, String> {
        self.bytes().map(u64::from_le_bytes)
    }

    pub fn text(&mut self, most: u64) -> Result<Vec<u8>, String> {
        let len = self.u64()?;
        if len > most {
            return Err(format!("its header has a name of {len} bytes, and the limit is {most}"));
        }
        let mut bytes = vec![0; len as usize];
        self.fill(&mut bytes).map(|()| bytes)
    }

    /// Passes over `count` values of one type, which lie within `depth` arrays.
    pub fn skip_values(&mut self, value_type: u32, count: u64, depth: usize) -> Result<(), String> {
        let size = match value_type {
            0 | 1 | 7 => 1,
            2 | 3 => 2,
            4..=6 => 4,
            10..=12 => 8,
            STRING => return (0..count).try_for_each(|_| self.u64().and_then(|len| self.skip(len))),
            ARRAY if depth == MOST_DEPTH => {
                return Err(format!("its metadata has arrays nested more than {MOST_DEPTH} deep"));
            }
            ARRAY => {
                return (0..count).try_for_each(|_| {
                    let (item_type, items) = (self.u32()?, self.u64()?);
                    self.skip_values(item_type, items, depth + 1)
                });
            }
            _ => return Err(format!("its metadata has a value of the unknown type {value_type}")),
        };
        self.skip(count.saturating_mul(size))
    }
}
