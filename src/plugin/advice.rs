//! Says the library's remedies in the shell's terms.

use crate::formats::Format;
use crate::remedy::{Message, Remedy};
use nu_protocol::Signature;

/// Writes a message of the library. Its remedy names commands, and only flags that the failed `command` has.
pub fn for_the_shell(message: &Message, command: Option<&Signature>) -> String {
    let cause: &str = message;
    let Some(remedy) = message.remedy else { return cause.into() };
    let has_flag =
        |word: &str| command.is_some_and(|command| command.get_long_flag(word.trim_end_matches([',', ')'])).is_some());
    let usual = advice(remedy);
    // A flag between backticks belongs to another command, which is named with it.
    let mut flags =
        usual.split('`').step_by(2).flat_map(str::split_whitespace).filter_map(|word| word.strip_prefix("--"));
    if flags.all(has_flag) {
        return format!("{cause}; {usual}");
    }
    let advice = match remedy {
        Remedy::LeaveOutColumns => "`gpu reject` leaves such columns out".into(),
        Remedy::WidenForShell => "use `gpu cast float64`".into(),
        Remedy::Overwrite => "`gpu save --force` replaces it".into(),
        Remedy::ReadFewerColumns => "pick fewer with `gpu select`".into(),
        // A streamed file shows its faults to whichever command reads it, and `gpu compare` opens a path without flags.
        Remedy::CheckDialect
        | Remedy::CheckNotation
        | Remedy::CorrectOrNull
        | Remedy::NameComma
        | Remedy::NameCommaOrText
        | Remedy::NameEncoding
        | Remedy::SettleComments
        | Remedy::NamePoint
        | Remedy::ListFiles
        | Remedy::SettleFooter
        | Remedy::NameFormat
        | Remedy::NameElementType
        | Remedy::PickHeader
        | Remedy::SettleHeader
        | Remedy::SkipTitle
        | Remedy::SeparateByBar
        | Remedy::SeparateByComma
        | Remedy::SeparateBySemicolon
        | Remedy::SeparateByTab => {
            format!("in `gpu open`, {usual}")
        }
        _ => return cause.into(),
    };
    format!("{cause}; {advice}")
}

fn advice(remedy: Remedy) -> String {
    let separator = |mark: &str| format!("give --separator {mark}, or the separator that it has");
    let words = match remedy {
        Remedy::TakeMagnitudes => "take `gpu abs` first",
        Remedy::TakeRoot => "use `gpu sqrt`, or `gpu ln` and `gpu exp`",
        Remedy::CastToComplex64 => "use `gpu cast complex64`",
        Remedy::DropUnit => "`gpu cast float64` drops the unit",
        Remedy::DropDigits => "use `gpu cast float64` first, which rounds",
        Remedy::AllowRounding => "use `into float` if it may be rounded",
        Remedy::RoundToFloat => "--out-dtype must be a float or complex type",
        Remedy::RoundToComplex => "--out-dtype must be a complex type",
        Remedy::KeepResultType => "--out-dtype does not apply",
        Remedy::ChunkOneAxis => "give --chunks a single --axis",
        Remedy::LengthenChunks => "--chunks must be at least 1",
        Remedy::LeaveOutColumns => "--numeric-only (-n) leaves such columns out",
        Remedy::MeasureTime => "for days, `gpu insert` a column such as `{|row| ($row.at - 2025-01-01) / 1day }`",
        Remedy::GroupTable => {
            "--by takes the names of a table's columns, or for an array a list with a label for each place along axis 0"
        }
        Remedy::ReadAsNumbers => "`gpu cast` reads text that spells numbers, and quotes make a value text",
        Remedy::NameColumn => "on the right of an operator, a column is `$it.name`",
        Remedy::MaskInstead => "`gpu mask` makes them missing instead",
        Remedy::WidenForShell => "use `gpu cast float64` or --out-dtype float64",
        Remedy::LeaveOutColumn => "leave its column out with `gpu reject`",
        Remedy::CompareAsArrays => "`gpu reject` leaves its column out, and `gpu get` makes lists of numbers a matrix",
        Remedy::PickColumn => "pick one with `gpu select` or `gpu get`",
        Remedy::TakeColumn => "`gpu get` takes the column as an array",
        Remedy::TestMembers => "name the categories in `gpu is-in`, or use `gpu cast` if they are numbers",
        Remedy::NameRankedColumn => "name it after the number of rows",
        Remedy::GroupRowsOnly => "--by takes no other --axis, --all or --chunks",
        Remedy::NameKeysOnce => "--by needs at least one column, and each only once",
        Remedy::ExportWholeLanes => "--partial takes no --chunks",
        Remedy::ExportState => "a reduction makes one, as in `gpu sum --partial`",
        Remedy::FillMissing => "`gpu fill` replaces it",
        Remedy::SaveInstead => "use `gpu save`",
        Remedy::Overwrite => "use --force to replace it",
        Remedy::WidenForNpy => "use `gpu cast float32`, or save a record as .safetensors",
        Remedy::NameFormat => return format!("give --format ({}), or --dtype for raw bytes", Format::names()),
        Remedy::ListFiles => "give a list of the files that are meant, with --format",
        Remedy::NameElementType => "give --dtype",
        Remedy::RenameColumn => "rename one, or pick others with --columns",
        Remedy::ReadFewerColumns => "pick fewer with --columns",
        Remedy::CorrectCell => "correct it or make it null",
        Remedy::CorrectColumn => {
            "correct it, make it null as `gpu open --null` does, or leave its column out with `gpu reject` or `gpu open --columns`"
        }
        Remedy::PickHeader => {
            "give --no-header and --skip with the number of header lines, or --skip 0 if the second is data"
        }
        Remedy::SeparateBySemicolon => return separator("';'"),
        Remedy::SeparateByTab => return separator("(char tab)"),
        Remedy::SeparateByComma => return separator("','"),
        Remedy::SeparateByBar => return separator("'|'"),
        Remedy::SkipTitle => "give --skip with the number of such lines, or --separator if commas are decimal marks",
        Remedy::SettleHeader => "give --no-header if they are data, or --skip 0 if they are names",
        Remedy::NameComma => "give --decimal ',' for the first, or --thousands ',' for the second",
        Remedy::NamePoint => "give --decimal '.' for the first, or --thousands '.' for the second",
        Remedy::NameCommaOrText => "give --decimal ',' for the first, or --decimal '.' to keep it as text",
        Remedy::CheckNotation => "correct it, check --decimal and --thousands, or make the column text with --types",
        Remedy::KeepOneSymbol => "pick the rows of one with `gpu where`, or make it text with `gpu open --types`",
        Remedy::CorrectOrNull => "correct it, name it in --null, or give other --types",
        Remedy::CheckTypes => "if one should, `gpu open --types` shows which of its cells is not a number",
        Remedy::StateTypes => "open every shard with `gpu open --types`, naming decimal or float64",
        Remedy::NameEncoding => "give --encoding, such as windows-1252",
        Remedy::SettleComments => "give --skip with the number of lines above the header, or above the data",
        Remedy::SelectMembers => "`gpu select` makes such fields columns",
        Remedy::NameDateFormat => {
            "give its format, as in `gpu open --types {day: '%d/%m/%Y'}`, or in a closure with `into datetime --format`"
        }
        Remedy::WriteDate => "write it with the year first",
        Remedy::NameZone => "name a zone, with --timezone or `date to-timezone`",
        Remedy::GiveDatesZone => {
            "put them all in one zone first, with `into datetime --timezone` or `date to-timezone`"
        }
        Remedy::LengthenStep => "take a longer step, or leave out the rows that lie far off with `gpu where`",
        Remedy::CheckDialect => "check the line, and --separator, --decimal, --skip and --footer",
        Remedy::SettleFooter => "give --footer 1 to leave it out, or --footer 0 to keep it",
    };
    words.into()
}
