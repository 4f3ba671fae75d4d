//! The public functions that open and save table files, and their options.

use super::find::{Paths, find};
use super::format::{Format, Holds};
use super::open::{OpenOptions, Opened, open, open_piped};
use super::overrides::{Stated, Types};
use super::parquet;
use super::text::encoding_named;
use crate::columnar::Nulls;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::table::Table;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The options for reading a table. Whatever they leave unsaid about a CSV is inferred from the file, and it is an
/// error if the file can be read in two ways.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    format: Option<String>,
    encoding: Option<String>,
    types: Option<ColumnTypes>,
    open: OpenOptions,
}

/// The types that are stated for a table's columns. Each is `text`, `decimal`, `float64`, `int64`, `bool`, `date`, or a
/// format for dates such as `%d/%m/%Y`.
#[derive(Clone, Debug)]
pub enum ColumnTypes {
    /// The types of some columns, each after the column's name.
    Named(Vec<(String, String)>),
    /// One type for every column of numbers.
    OfNumbers(String),
}

impl From<&str> for ColumnTypes {
    fn from(stated: &str) -> Self {
        Self::OfNumbers(stated.into())
    }
}

impl<const N: usize> From<[(&str, &str); N]> for ColumnTypes {
    fn from(named: [(&str, &str); N]) -> Self {
        Self::Named(named.map(|(column, stated)| (column.into(), stated.into())).into())
    }
}

impl TableOptions {
    /// Returns the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads every file as if it had this extension: `csv`, `tsv`, `ndjson`, `json`, `parquet` or `arrow`.
    pub fn format(self, extension: &str) -> Self {
        Self { format: Some(extension.into()), ..self }
    }

    /// Reads only these columns, in this order. An index that is named is an ordinary column.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.open.columns = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Sets the ASCII character between the fields of a CSV.
    pub fn separator(mut self, separator: u8) -> Self {
        self.open.csv.separator = Some(separator);
        self
    }

    /// Sets whether the decimal mark of a CSV is a comma. If it is not, `1,5` is text.
    pub fn decimal_comma(mut self, is_comma: bool) -> Self {
        self.open.csv.decimal_comma = Some(is_comma);
        self
    }

    /// Sets the character between the thousands of a CSV's numbers: a comma, a point, an apostrophe or a space.
    pub fn thousands(mut self, separator: char) -> Self {
        self.open.csv.thousands = Some(separator);
        self
    }

    /// Sets more spellings of a missing cell, beside the usual ones. A spelling that is a number stands for that
    /// number, however a cell writes it.
    pub fn nulls(mut self, spellings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.open.stated.nulls = Nulls::new(spellings);
        self
    }

    /// States the types of some columns, as in `[("zip", "text")]`, or one type for every column of numbers, as in
    /// `"decimal"`.
    pub fn types(self, types: impl Into<ColumnTypes>) -> Self {
        Self { types: Some(types.into()), ..self }
    }

    /// Sets the encoding of text files, such as `windows-1252`. The default is UTF-8, and a byte-order mark overrides
    /// either.
    pub fn encoding(self, name: &str) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// Sets the number of lines above the header of a CSV.
    pub fn skip(mut self, lines: usize) -> Self {
        self.open.csv.skip = Some(lines);
        self
    }

    /// Sets the number of rows at the end of a CSV to leave out, such as totals.
    pub fn footer(mut self, rows: usize) -> Self {
        self.open.csv.footer = Some(rows);
        self
    }

    /// Sets whether a CSV has no header. Its columns are then `column0`, `column1` and so on.
    pub fn no_header(mut self, no_header: bool) -> Self {
        self.open.csv.no_header = no_header;
        self
    }

    fn checked(&self) -> Result<OpenOptions> {
        self.open.csv.check()?;
        let stated = |(column, stated): &(String, String)| Ok((column.clone(), stated.parse()?));
        let types = match &self.types {
            None => Types::default(),
            Some(ColumnTypes::Named(named)) => Types::Named(named.iter().map(stated).collect::<Result<_>>()?),
            Some(ColumnTypes::OfNumbers(stated)) => Types::OfNumbers(stated.parse()?),
        };
        let format = self.format.as_deref().map(Format::named).transpose()?;
        let encoding = self.encoding.as_deref().map_or(Ok(None), encoding_named)?;
        Ok(OpenOptions { format, encoding, stated: Stated { types, ..self.open.stated.clone() }, ..self.open.clone() })
    }
}

/// Opens the table of a file, or of all the files that a glob or a folder stands for, in natural order of name.
///
/// ```
/// use nu_plugin_gpu::formats::{self, TableOptions};
/// use nu_plugin_gpu::reduction::Reduction;
/// use nu_plugin_gpu::{gpu, table::Scope};
///
/// let gpu = gpu::open_named(None)?;
/// let readings = formats::open_table(&gpu, "examples/readings.csv", &TableOptions::new())?;
/// let totals = readings.reduce_across(&gpu, Reduction::Sum, &Scope::new().numeric_only(true))?;
/// assert_eq!(gpu::download_array::<f64>(&gpu, &totals)?, ndarray::array![0.6, 26.75, -1.75, 62.1].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn open_table(gpu: &Gpu, path: impl AsRef<Path>, options: &TableOptions) -> Result<Table> {
    table(gpu, &[path.as_ref().into()], false, options)
}

/// Opens the tables of several paths, one under another. Columns match by name, and are missing where a file lacks
/// them.
pub fn open_tables(
    gpu: &Gpu,
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
    options: &TableOptions,
) -> Result<Table> {
    table(gpu, &Vec::from_iter(paths.into_iter().map(|path| path.as_ref().into())), true, options)
}

/// Reads a table from all that a reader gives, in the [format](TableOptions::format) that the options must name. The
/// bytes are kept in a file without a name, in the system's temporary folder, for as long as they are needed.
///
/// ```
/// use nu_plugin_gpu::formats::{self, TableOptions};
/// use nu_plugin_gpu::reduction::Reduction;
/// use nu_plugin_gpu::{gpu, table::Scope};
///
/// let gpu = gpu::open_named(None)?;
/// let ledger = "item;amount\ntea;1.019,99 €\ncake;5,01 €\nrefund;-1.025,00 €\n";
/// let table = formats::read_table(&gpu, ledger.as_bytes(), &TableOptions::new().format("csv"))?;
/// let totals = table.reduce(&gpu, Reduction::Sum, &Scope::new().numeric_only(true))?;
/// assert_eq!(gpu::download_array::<f64>(&gpu, &totals.column(&gpu, "amount")?)?, ndarray::array![0.0].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn read_table(gpu: &Gpu, mut reader: impl Read, options: &TableOptions) -> Result<Table> {
    let options = options.checked()?;
    let format = options.format.filter(|format| format.holds() == Holds::Table);
    let format =
        format.ok_or_else(|| Error::Options("a reader has no extension, so name the format of its table".into()))?;
    let Opened::Table(table) = open_piped(gpu, &mut reader, format, &std::env::temp_dir(), &options)? else {
        unreachable!("the format holds a table")
    };
    Ok(table)
}

fn table(gpu: &Gpu, paths: &[PathBuf], is_list: bool, options: &TableOptions) -> Result<Table> {
    let options = options.checked()?;
    // The current folder matters only to absolute paths, so it is no error if it cannot be found.
    let current = &std::env::current_dir().unwrap_or_default();
    let found = find(Paths { given: paths, is_list, current }, options.hint())?;
    if found[0].format.holds() != Holds::Table {
        return Err(Error::file(&found[0].path, "it holds arrays, not a table"));
    }
    let Opened::Table(table) = open(gpu, found, &options)? else { unreachable!("the files hold tables") };
    Ok(table)
}

/// Writes a table as Parquet, with its missing cells, units and text. A failure leaves any old file whole.
pub fn save_table(gpu: &Gpu, table: &Table, path: impl AsRef<Path>, overwrite: bool) -> Result<()> {
    parquet::write(gpu, table, path.as_ref(), overwrite)
}
