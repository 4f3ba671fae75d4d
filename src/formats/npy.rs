//! Reads NumPy's `.npy` format in versions 1 to 3, and makes its headers.

use crate::error::{Error, Result};
use crate::host::{OpenFile, Source, UnreadArray};
use crate::remedy::Remedy;
use crate::shape::{DType, Kind, Layout, element_count};
use npyz::{Endianness, NpyHeader, Order};
use std::io::Read;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The limit that NumPy itself sets on a header.
const MAX_HEADER_BYTES: usize = 10_000;
/// The deepest nesting of brackets in a header. The parser's time doubles with each level, and an array of numbers has
/// two.
const MAX_NESTING: usize = 6;
const KINDS: [(Kind, &str); 5] =
    [(Kind::Bool, "b"), (Kind::Unsigned, "u"), (Kind::Signed, "i"), (Kind::Float, "f"), (Kind::Complex, "c")];

pub struct Header {
    /// The length of the header in bytes, which is where the elements start.
    pub len: usize,
    pub layout: Layout,
    pub descr: String,
    /// The element type, or `None` for a type that cannot be reduced.
    pub dtype: Option<DType>,
    big_endian: bool,
}

impl Header {
    pub fn read(mut reader: impl Read) -> Result<Self, String> {
        let mut bytes = Vec::new();
        let mut read_up_to = |len: usize| {
            (&mut reader)
                .take(len.saturating_sub(bytes.len()) as u64)
                .read_to_end(&mut bytes)
                .map_err(|error| error.to_string())?;
            match bytes.starts_with(MAGIC) {
                false => Err("not a .npy file: it does not start with NumPy's signature".to_owned()),
                true if bytes.len() < len => Err("the header is truncated".into()),
                true => Ok(bytes.clone()),
            }
        };
        let len = match read_up_to(12)?[6..] {
            [1, _, low, high, ..] => 10 + usize::from(u16::from_le_bytes([low, high])),
            [2 | 3, _, a, b, c, d] => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
            _ => return Err("only versions 1 to 3 of .npy are known".into()),
        };
        if len > MAX_HEADER_BYTES {
            return Err(format!("the header claims {len} bytes, and the limit is {MAX_HEADER_BYTES}"));
        }
        let bytes = read_up_to(len)?;
        let step = |depth: &mut usize, byte: &u8| {
            *depth = (*depth + usize::from(b"([{".contains(byte))).saturating_sub(b")]}".contains(byte).into());
            Some(*depth)
        };
        if bytes.iter().skip(10).scan(0, step).any(|depth| depth > MAX_NESTING) {
            return Err("the header is nested too deeply for an array of numbers".into());
        }
        Self::interpret(
            &NpyHeader::from_reader(&bytes[..])
                .map_err(|error| format!("the header is damaged: {:.200}", error.to_string()))?,
            len,
        )
    }

    fn interpret(header: &NpyHeader, len: usize) -> Result<Self, String> {
        let shape: Vec<usize> = header.shape().iter().map(|&len| len as usize).collect();
        element_count(&shape).map_err(|error| error.to_string())?;
        let layout =
            if header.order() == Order::Fortran { Layout::column_major(&shape) } else { Layout::packed(&shape) };
        let npyz::DType::Plain(plain) = header.dtype() else {
            return Ok(Self { len, layout, descr: "structured".into(), dtype: None, big_endian: false });
        };
        let kind = KINDS.iter().find(|row| row.1 == plain.type_char().to_str());
        let dtype = kind.and_then(|row| DType::of(row.0, plain.size_field() as usize));
        let descr = if plain.uses_pickled_array() {
            "object".into()
        } else {
            dtype.map_or(plain.to_string(), |dtype| dtype.to_string())
        };
        Ok(Self { len, layout, descr, dtype, big_endian: plain.endianness() == Endianness::Big })
    }

    /// Returns the array whose elements `source` gives, in a file of `size` bytes.
    pub fn array(&self, source: impl Source + 'static, size: u64) -> Result<UnreadArray, String> {
        let dtype = self
            .dtype
            .ok_or_else(|| format!("an array of type {} cannot be reduced; save it as numbers", self.descr))?;
        let (needed, found) = (self.layout.len() * dtype.bytes(), size.saturating_sub(self.len as u64));
        if found != needed as u64 {
            let fault = if found < needed as u64 { "the file is truncated" } else { "there are bytes to spare" };
            return Err(format!(
                "{fault}: shape {:?} of {dtype} needs {needed} bytes, and there are {found}",
                self.layout.shape
            ));
        }
        let unread = UnreadArray::new(dtype, self.layout.clone(), source);
        Ok(if self.big_endian { unread.byte_swapped() } else { unread })
    }
}

pub fn open(file: &OpenFile) -> Result<UnreadArray> {
    Header::read(file.clone())
        .and_then(|header| header.array(file.at(header.len as u64), file.size()))
        .map(UnreadArray::in_file)
        .map_err(|problem| file.error(problem))
}

#[cfg(feature = "plugin")]
pub fn from_bytes(bytes: Vec<u8>) -> Result<UnreadArray> {
    let size = bytes.len() as u64;
    let header = Header::read(&bytes[..]).map_err(|problem| Error::Value(problem.into()))?;
    header.array((bytes, header.len), size).map_err(|problem| Error::Value(problem.into()))
}

/// Returns the header that goes before the elements of a row-major array.
pub fn header(dtype: DType, shape: &[usize]) -> Result<Vec<u8>> {
    if !dtype.is_standard() {
        return Err(Error::Type(Remedy::WidenForNpy.after(format!(".npy has no {dtype}"))));
    }
    let kind = KINDS.iter().find(|row| row.0 == dtype.kind()).map_or("", |row| row.1);
    let order = if dtype.bytes() == 1 { '|' } else { '<' };
    let lengths: String = shape.iter().map(|len| format!("{len}, ")).collect();
    let text = format!("{{'descr': '{order}{kind}{}', 'fortran_order': False, 'shape': ({lengths}), }}", dtype.bytes());
    let len = (text.len() + 11).next_multiple_of(64) - 10;
    Ok([MAGIC, &[1, 0], &(len as u16).to_le_bytes(), format!("{text:<0$}\n", len - 1).as_bytes()].concat())
}
