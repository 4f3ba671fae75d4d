//! Opens files of any format.

use super::archive::{Entry, Listing, check_distinct, pick};
use super::arrow::Arrow;
use super::csv::{Csv, CsvOptions, Siblings};
use super::faults::without_panic;
use super::find::{Found, Hint};
use super::format::{Format, Holds};
use super::join::join;
use super::ndjson::Ndjson;
use super::overrides::{Stated, Types, locator};
use super::parquet::Parquet;
use super::pipe::spooled;
use super::stack::{Member, Stack};
use super::table_file::TableFile;
use super::text::{self, TextFile};
use super::{gguf, npy, npz, pytorch, raw, safetensors};
use crate::columnar::StatedType;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::host::{OpenFile, UnreadArray};
use crate::remedy::Remedy;
use crate::shape::DType;
use crate::table::Table;
use encoding_rs::Encoding;
use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

/// If there are more files than this, each is reopened for every read. A process may be allowed as few as 256 open
/// files.
const MOST_OPEN_FILES: usize = 32;
/// Compressed text is taken to be this many times as large as its file.
const USUAL_INFLATION: usize = 5;
/// Reading a table that seemed small is given up once it takes this many times the bytes of a small one.
const MOST_GROWTH: usize = 8;

/// The options for opening files. Those that do not apply to the format are ignored.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    pub format: Option<Format>,
    /// The name of the one array to take from an archive.
    pub name: Option<String>,
    pub columns: Option<Vec<String>>,
    pub dtype: Option<DType>,
    pub shape: Option<Vec<i64>>,
    pub csv: CsvOptions,
    pub encoding: Option<&'static Encoding>,
    pub stated: Stated,
}

pub enum Opened {
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin reads it"))]
    Array(Array),
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin reads it"))]
    Archive(Listing),
    Table(Table),
}

impl OpenOptions {
    pub fn hint(&self) -> Hint {
        Hint { format: self.format, has_dtype: self.dtype.is_some() }
    }
}

/// Opens some files as one array, archive or table. The files must all hold the same kind of data.
pub fn open(gpu: &Gpu, found: Vec<Found>, options: &OpenOptions) -> Result<Opened> {
    let open_one = |Found { path, .. }: &Found| {
        gpu.report_progress(0, 0)?;
        OpenFile::open(path).map(|file| if found.len() > MOST_OPEN_FILES { file.closed() } else { file })
    };
    let files = found.iter().map(open_one).collect::<Result<Vec<_>>>()?;
    of_files(gpu, files, found, options)
}

/// Copies all that a reader gives to a temporary file in `folder`, and opens that file.
pub fn open_piped(
    gpu: &Gpu,
    input: &mut dyn Read,
    format: Format,
    folder: &Path,
    options: &OpenOptions,
) -> Result<Opened> {
    let file = spooled(gpu, input, folder)?;
    let found = Found { path: file.path().into(), format, partitions: Vec::new() };
    of_files(gpu, vec![file], vec![found], options)
}

fn of_files(gpu: &Gpu, files: Vec<OpenFile>, found: Vec<Found>, options: &OpenOptions) -> Result<Opened> {
    let each = files.iter().zip(&found);
    match found[0].format.holds() {
        Holds::Array => {
            let arrays = each.map(|(file, found)| Ok((found.path.clone(), array(file, found.format, options)?)));
            join(gpu, arrays.collect::<Result<_>>()?).map(Opened::Array)
        }
        Holds::Archive => {
            let mut listing = Listing::new();
            for (file, Found { path, format, .. }) in each {
                listing.extend(entries(file, *format)?.into_iter().map(|entry| (path.clone(), entry)));
            }
            // A lone tensor has no name.
            let are_lone = !listing.is_empty() && listing.iter().all(|(_, entry)| entry.name.is_empty());
            match options.name.as_deref().or((are_lone && found[0].format == Format::PyTorch).then_some("")) {
                Some(name) => join(gpu, pick(listing, name, found[0].path.clone())?).map(Opened::Array),
                None => check_distinct(&listing).map(|()| Opened::Archive(listing)),
            }
        }
        Holds::Table => table(gpu, files, found, options).map(Opened::Table),
    }
}

/// Returns the names of an archive's arrays or of a table's columns, without their values.
#[cfg(feature = "plugin")]
pub fn names_in(gpu: &Gpu, Found { path, format, .. }: &Found) -> Result<Vec<String>> {
    let file = OpenFile::open(path)?;
    Ok(match format.holds() {
        Holds::Array => Vec::new(),
        Holds::Archive => entries(&file, *format)?.into_iter().map(|entry| entry.name).collect(),
        Holds::Table => {
            let table =
                without_panic(&file, || table_file(gpu, &file, *format, &OpenOptions::default(), &Arc::default()))?;
            table.fields().iter().map(|field| field.name.clone()).collect()
        }
    })
}

pub(super) fn entries(file: &OpenFile, format: Format) -> Result<Vec<Entry>> {
    match format {
        Format::PyTorch => pytorch::list(file),
        Format::Gguf => gguf::list(file),
        Format::Npz => without_panic(file, || npz::list(file)),
        _ => without_panic(file, || safetensors::list(file)),
    }
}

pub(super) fn array(file: &OpenFile, format: Format, options: &OpenOptions) -> Result<UnreadArray> {
    if format == Format::Npy {
        return without_panic(file, || npy::open(file));
    }
    let dtype =
        options.dtype.ok_or_else(|| file.error(Remedy::NameElementType.after("raw bytes do not say what they are")))?;
    raw::open(file, dtype, options.shape.as_deref())
}

fn table_file(
    gpu: &Gpu,
    file: &OpenFile,
    format: Format,
    options: &OpenOptions,
    siblings: &Arc<Siblings>,
) -> Result<Box<dyn TableFile>> {
    let text = TextFile { stored: file.clone(), encoding: options.encoding };
    Ok(match format {
        _ if file.size() == 0 => return Err(file.error("the file is empty")),
        Format::Csv => Box::new(Csv::open(gpu, text, b',', &options.csv, &options.stated, siblings)?),
        Format::Tsv => Box::new(Csv::open(gpu, text, b'\t', &options.csv, &options.stated, siblings)?),
        Format::Ndjson => Box::new(Ndjson::open(gpu, text)?),
        Format::Parquet => Box::new(Parquet::open(file)?),
        Format::Arrow => Box::new(Arrow::open(file)?),
        Format::Npy | Format::Npz | Format::Safetensors | Format::PyTorch | Format::Gguf | Format::Raw => {
            unreachable!("they hold no table")
        }
    })
}

/// Returns the top-level columns that must be read for `names`. The name of a member is replaced by that of its column.
fn columns_above(members: &[Member], names: &[String]) -> Vec<String> {
    let locators = Vec::from_iter(members.iter().map(|member| (member.file.fields(), locator(member.file.fields()))));
    let (mut columns, mut taken) = (Vec::new(), HashSet::<&String>::from_iter(names));
    for name in names {
        let located = locators.iter().filter_map(|(fields, locate)| Some((fields, locate(name)?)));
        match located.min_by_key(|(_, location)| location.path.len()) {
            Some((fields, location)) if !location.path.is_empty() => {
                let above = &fields[location.field].name;
                columns.extend(taken.insert(above).then(|| above.clone()));
            }
            _ => columns.push(name.clone()),
        }
    }
    columns
}

/// Returns a table that reads its files at each use.
fn streamed(gpu: &Gpu, files: &[OpenFile], found: &[Found], options: &OpenOptions) -> Result<Table> {
    let with_types = |types: &[(String, StatedType)]| {
        let siblings = Arc::default();
        let member = |(file, Found { path, format, partitions }): (&OpenFile, &Found)| {
            let file = without_panic(file, || table_file(gpu, file, *format, options, &siblings))?;
            Ok(Member { path: path.clone(), file, partitions: partitions.clone() })
        };
        // Some writers leave an empty file for a part without rows.
        let all_empty = files.iter().all(|file| file.size() == 0);
        let members = files.iter().zip(found).filter(|(file, _)| all_empty || file.size() > 0);
        let members = members.map(member).collect::<Result<Vec<_>>>()?;
        let columns = options.columns.as_ref().map(|names| columns_above(&members, names));
        let stack = Stack::new(members, columns.as_deref())?.with_overrides(types, &options.stated.nulls)?;
        let table = Table::of_files(Arc::new(stack));
        options.columns.as_ref().map_or(Ok(table.clone()), |names| table.select(names))
    };
    match &options.stated.types {
        Types::Named(types) if types.iter().any(|(_, stated)| matches!(stated, StatedType::Date(_))) => {
            with_types(&with_date_orders(gpu, &with_types(&[])?, types)?)
        }
        Types::Named(types) => with_types(types),
        // Only a pass over all the rows can tell whether a column holds numbers.
        Types::OfNumbers(stated) => {
            let names = with_types(&[])?.names_with_numbers(gpu)?;
            with_types(&Vec::from_iter(names.into_iter().map(|name| (name, stated.clone()))))
        }
    }
}

/// Gives each column that is stated to have dates the order of day and month that its text shows.
fn with_date_orders(
    gpu: &Gpu,
    as_written: &Table,
    types: &[(String, StatedType)],
) -> Result<Vec<(String, StatedType)>> {
    let settled = |(name, stated): &(String, StatedType)| match (stated, as_written.select([name])) {
        (StatedType::Date(_), Ok(column)) => Ok((name.clone(), StatedType::Date(column.date_order(gpu)?))),
        _ => Ok((name.clone(), stated.clone())),
    };
    types.iter().map(settled).collect()
}

/// Opens files as one table. A small table is read at once, and any other is streamed at each use.
fn table(gpu: &Gpu, files: Vec<OpenFile>, found: Vec<Found>, options: &OpenOptions) -> Result<Table> {
    let small = gpu.tuning().held_table_bytes;
    if files.iter().map(OpenFile::size).sum::<u64>() > small as u64 {
        return streamed(gpu, &files, &found, options);
    }
    // Small files may still hold a large table. Such a table is streamed from copies, so that every small file is free
    // to change once it has been opened.
    let copies = files.iter().map(OpenFile::copied).collect::<Result<Vec<_>>>()?;
    let stream = streamed(gpu, &copies, &found, options)?;
    // Holding the table would take its records apart, to apply what is stated of their members. That is slow, and fails
    // if other values lie among the records.
    if !options.stated.is_empty() && stream.has_members() {
        return Ok(stream);
    }
    let text_bytes =
        |file: &OpenFile| file.size() as usize * if text::is_compressed(file) { USUAL_INFLATION } else { 1 };
    let likely_bytes = match stream.rows_if_known() {
        Some(rows) => rows.saturating_mul(stream.width()).saturating_mul(size_of::<f64>()),
        None => copies.iter().map(text_bytes).sum(),
    };
    let held = if likely_bytes <= small { stream.held_within(gpu, MOST_GROWTH * small)? } else { None };
    Ok(held.unwrap_or(stream))
}
