//! The library's remedies, in the shell's terms.

use crate::formats::Format;
use crate::remedy::Remedy;

/// A message of the library, with any remedy at its end said in flags and commands.
pub fn for_the_shell(message: &str) -> String {
    Remedy::split(message).map_or_else(|| message.into(), |(cause, remedy)| format!("{cause}; {}", advice(remedy)))
}

fn advice(remedy: Remedy) -> String {
    let separator = |mark: &str| format!("give --separator {mark}, or the separator that it has");
    let words = match remedy {
        Remedy::TakeMagnitudes => "take `gpu abs` first",
        Remedy::CastToComplex64 => "use `gpu cast complex64`",
        Remedy::DropUnit => "`gpu cast float64` drops the unit",
        Remedy::AllowRounding => "use `into float` if it may be rounded",
        Remedy::RoundToFloat => "--out-dtype must be a float or complex type",
        Remedy::RoundToComplex => "--out-dtype must be a complex type",
        Remedy::KeepResultType => "--out-dtype does not apply",
        Remedy::ChunkOneAxis => "give --chunks a single --axis",
        Remedy::LengthenChunks => "--chunks must be at least 1",
        Remedy::LeaveOutColumns => "--numeric-only (-n) leaves such columns out",
        Remedy::GroupTable => "--by needs a table",
        Remedy::GroupRowsOnly => "--by takes no other --axis, --all or --chunks",
        Remedy::NameKeysOnce => "--by needs at least one column, and each only once",
        Remedy::ExportWholeLanes => "--partial takes no --chunks",
        Remedy::ExportState => "make one with --partial, as in `gpu sum --partial`",
        Remedy::Overwrite => "use --force to replace it",
        Remedy::WidenForNpy => "use `gpu cast float32`, or save a record as .safetensors",
        Remedy::NameFormat => return format!("give --format ({}), or --dtype for raw bytes", Format::names()),
        Remedy::NameElementType => "give --dtype",
        Remedy::RenameColumn => "rename one, or pick others with --columns",
        Remedy::ReadFewerColumns => "pick fewer with --columns",
        Remedy::CorrectCell => "correct it or make it null",
        Remedy::CorrectColumn => {
            "correct it, make it null, or leave its column out with `gpu open --columns` or `reject`"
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
        Remedy::RemoveThousands => "remove any thousands separators, or give another --decimal",
        Remedy::NameDecimalMark => "give --decimal ',' for the first, or --decimal '.' to keep it as text",
        Remedy::CheckDialect => "check the line, and --separator, --decimal, --skip and --footer",
        Remedy::SettleFooter => "give --footer 1 to leave it out, or --footer 0 to keep it",
    };
    words.into()
}
