//! Lists what a caller can do about an error. A front end matches on the [`Remedy`], and says the same in its own
//! terms.

use std::fmt::{self, Display};
use std::ops::Deref;

macro_rules! remedies {
    ($($remedy:ident => $words:literal,)*) => {
        /// A remedy is what a caller can do about an error. It is displayed in words that hold for a Rust caller.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Remedy {
            $(#[doc = $words] $remedy,)*
        }

        impl Display for Remedy {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$remedy => $words,)*
                })
            }
        }
    };
}

remedies! {
    TakeMagnitudes => "take the magnitudes first",
    TakeRoot => "take a square root, or go through the logarithm",
    CastToComplex64 => "cast to complex64 first",
    DropUnit => "a cast to float64 drops the unit",
    DropDigits => "cast to float64 first, which rounds",
    AllowRounding => "make it a float if it may be rounded",
    RoundToFloat => "ask for a float or complex result",
    RoundToComplex => "ask for a complex result",
    KeepResultType => "ask for no result type",
    ChunkOneAxis => "name one axis for the chunks",
    LengthenChunks => "ask for chunks of at least 1",
    LeaveOutColumns => "leave out the columns that hold no numbers",
    MeasureTime => "subtract a date from them, and divide by the unit of time that is meant",
    GroupTable => "group a table by key columns, or an array by a label for each place along axis 0",
    ReadAsNumbers => "cast it if it spells numbers, or compare it with text",
    NameColumn => "name a column if one was meant",
    MaskInstead => "mask them instead",
    WidenForShell => "cast it to float64",
    LeaveOutColumn => "leave its column out",
    CompareAsArrays => "leave its column out, or compare a column of lists as a matrix",
    PickColumn => "pick one",
    TakeColumn => "take the column as an array",
    TestMembers => "test for the categories that are meant, or cast it if it spells numbers",
    NameRankedColumn => "name it",
    GroupRowsOnly => "ask for no other axis, and for no chunks",
    NameKeysOnce => "name at least one key column, and each only once",
    ExportWholeLanes => "ask for no chunks, and give any groups with each push",
    ExportState => "export one from an accumulator",
    FillMissing => "replace it first",
    SaveInstead => "write them to a file",
    Overwrite => "allow it to be replaced",
    WidenForNpy => "cast to float32, or write a .safetensors file",
    NameFormat => "name the format, or the element type of raw bytes",
    ListFiles => "list the files that are meant, and name their format",
    NameElementType => "name their element type",
    RenameColumn => "rename one, or read other columns",
    ReadFewerColumns => "read fewer columns",
    CorrectCell => "correct it or make it null",
    CorrectColumn => "correct it, make it null, or leave its column out",
    PickHeader => "skip all the header lines and say that there is no header, or skip 0 lines if the second is data",
    SeparateBySemicolon => "name a semicolon as the separator, or the separator that it has",
    SeparateByTab => "name a tab as the separator, or the separator that it has",
    SeparateByComma => "name a comma as the separator, or the separator that it has",
    SeparateByBar => "name a bar as the separator, or the separator that it has",
    SkipTitle => "skip such lines, or name the separator if commas are decimal marks",
    SettleHeader => "say that there is no header if they are data, or skip 0 lines if they are names",
    NameComma => "name a comma as the decimal mark for the first, or as the thousands separator for the second",
    NamePoint => "name a point as the decimal mark for the first, or as the thousands separator for the second",
    NameCommaOrText => "name a comma as the decimal mark for the first, or a point to keep it as text",
    CheckNotation => "correct it, check the decimal mark and the thousands separator, or state that the column is text",
    KeepOneSymbol => "filter the rows that have one of them, or state that the column is text",
    CorrectOrNull => "correct it, name it as a spelling of null, or state another type",
    CheckTypes => "check how the numbers are written, or state their type",
    StateTypes => "state the column's type where each shard is opened",
    NameEncoding => "name its encoding, such as windows-1252",
    SettleComments => "name the number of lines above the header or the data",
    SelectMembers => "select the fields that are wanted, which makes them columns",
    NameDateFormat => "state the format of its column's dates",
    WriteDate => "write it with the year first",
    NameZone => "name the zone",
    GiveDatesZone => "put them all in one zone first",
    LengthenStep => "take a longer step, or leave out the rows that lie far off",
    CheckDialect => "check the line, the separator, the decimal mark, and the lines to leave out",
    SettleFooter => "leave out a footer of 1 row, or one of 0 rows to keep it",
}

impl Remedy {
    /// Returns a message that gives a cause, and then this remedy.
    pub(crate) fn after(self, cause: impl Display) -> Message {
        Message { cause: cause.to_string(), remedy: Some(self) }
    }
}

/// A message holds the cause of an error, and any remedy. It is displayed with both, and dereferences to the text of
/// the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    cause: String,
    pub(crate) remedy: Option<Remedy>,
}

#[cfg(feature = "files")]
impl Message {
    /// Returns the same message after some words, such as those that say where it arose.
    pub(crate) fn prefixed(self, words: impl Display) -> Self {
        Self { cause: format!("{words}{}", self.cause), ..self }
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.cause
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.remedy.map_or(Ok(()), |remedy| write!(f, "; {remedy}"))
    }
}

impl From<String> for Message {
    fn from(cause: String) -> Self {
        Self { cause, remedy: None }
    }
}

impl From<&str> for Message {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}

impl From<std::io::Error> for Message {
    fn from(error: std::io::Error) -> Self {
        error.to_string().into()
    }
}

/// Formats its arguments as `format!` does, into a [`Message`] without a remedy.
macro_rules! message {
    ($($arguments:tt)*) => { $crate::remedy::Message::from(format!($($arguments)*)) };
}
