//! What a caller can do about an error.
//!
//! A message may end in a remedy, worded for a Rust caller. A front end takes it off with [`Remedy::split`], and says
//! the same in its own terms. It travels in the text because the variants of `Error` are a released interface.

use std::fmt::Display;

macro_rules! remedies {
    ($($remedy:ident => $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Remedy {
            $($remedy,)*
        }

        impl Remedy {
            const ALL: &[Self] = &[$(Self::$remedy,)*];

            fn words(self) -> &'static str {
                match self {
                    $(Self::$remedy => $words,)*
                }
            }
        }
    };
}

remedies! {
    TakeMagnitudes => "take the magnitudes first",
    CastToComplex64 => "cast to complex64 first",
    DropUnit => "a cast to float64 drops the unit",
    AllowRounding => "make it a float if it may be rounded",
    RoundToFloat => "ask for a float or complex result",
    RoundToComplex => "ask for a complex result",
    KeepResultType => "ask for no result type",
    ChunkOneAxis => "name one axis for the chunks",
    LengthenChunks => "ask for chunks of at least 1",
    LeaveOutColumns => "leave out the columns that hold no numbers",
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
    RemoveThousands => "remove any thousands separators, or name another decimal mark",
    NameDecimalMark => "name a comma as the decimal mark for the first, or a point to keep it as text",
    NamePoint => "name a point as the decimal mark for the first, or else remove the separators",
    CheckDialect => "check the line, the separator, the decimal mark, and the lines to leave out",
    SettleFooter => "leave out a footer of 1 row, or one of 0 rows to keep it",
}

impl Remedy {
    /// A whole message.
    pub fn after(self, cause: impl Display) -> String {
        format!("{cause}; {}", self.words())
    }

    /// The cause in a message, and the remedy that it ends in.
    pub fn split(message: &str) -> Option<(&str, Self)> {
        Self::ALL.iter().find_map(|&remedy| Some((message.strip_suffix(remedy.words())?.strip_suffix("; ")?, remedy)))
    }
}

#[cfg(test)]
mod tests {
    use super::Remedy;

    #[test]
    fn only_the_end_of_a_message_is_a_remedy() {
        let cause = format!("column `{}` is odd", Remedy::Overwrite.after("a"));
        assert_eq!(Remedy::split(&cause), None);
        for &remedy in Remedy::ALL {
            assert_eq!(Remedy::split(&remedy.after(&cause)), Some((cause.as_str(), remedy)));
        }
    }
}
