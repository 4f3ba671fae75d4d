//! Suggests completions for the arguments of commands. Where a command has no answer, the shell offers file names.

use super::choices::{self, words};
use super::environment;
use crate::columnar::StatedType;
use crate::error::Result;
use crate::formats::{self, Format, Holds, OpenOptions};
use crate::gpu::Gpu;
use crate::shape::{DType, Zone};
use nu_plugin::EngineInterface;
use nu_protocol::ast::{Call, Expr, ListItem};
use nu_protocol::engine::ArgType;
use nu_protocol::{DynamicSuggestion, Signature};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The longest that a completion may spend on reading files. Finding the columns of an NDJSON file takes a pass over
/// it, and the shell ignores the keyboard meanwhile.
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// Returns the suggestions for an argument, or `None` if it may be a path, which the shell completes itself.
pub fn suggestions(
    engine: &EngineInterface,
    command: &Signature,
    call: &Call,
    argument: &ArgType,
) -> Option<Vec<DynamicSuggestion>> {
    let parameter = match argument {
        ArgType::Flag(name) => name,
        ArgType::Positional(place) => command.get_positional(*place)?.name.as_str(),
    };
    let dtypes = || DType::ALL.iter().copied();
    let offered =
        |words: &mut dyn Iterator<Item = &str>| words.map(|word| suggestion(as_argument(word), None)).collect();
    Some(match parameter {
        "path" | "expected" => return None,
        "nan" => offered(&mut words(choices::NAN)),
        "method" => offered(&mut words(choices::METHODS)),
        "ord" => offered(&mut words(choices::ORDERS)),
        "step" | "every" => offered(&mut words(choices::STEPS)),
        "timezone" => Zone::all_names().map(|name| suggestion(name.into(), None)).collect(),
        "decimal" => offered(&mut words(choices::DECIMAL_MARKS)),
        "types" => offered(&mut StatedType::names()),
        "format" => offered(&mut Format::all_names()),
        "dtype" if command.name == "gpu cast" => offered(&mut dtypes().map(DType::name).chain(["decimal"])),
        "dtype" => offered(&mut dtypes().map(DType::name)),
        "out-dtype" => offered(&mut dtypes().filter(|dtype| !dtype.is_integer()).map(DType::name)),
        "device" => {
            let devices = environment::listing(engine).map_or_else(|_| Vec::new(), |listing| listing.devices());
            devices.into_iter().map(|info| suggestion(info.id, Some(info.name))).collect()
        }
        "columns" | "name" if command.name == "gpu open" => {
            // A path that is wrong, or not there yet, has no names to offer.
            let names = path_in(engine, call).and_then(|path| names_in(engine, &path).ok()).unwrap_or_default();
            let before = list_so_far(call, parameter).unwrap_or_default();
            let after_list = |name: &String| format!("{before}{}", as_argument(name));
            names.iter().map(|name| suggestion(after_list(name), None)).collect()
        }
        _ => Vec::new(),
    })
}

fn suggestion(value: String, description: Option<String>) -> DynamicSuggestion {
    DynamicSuggestion { value, description, ..DynamicSuggestion::default() }
}

/// Quotes a name where that is needed for it to stay text on the command line.
fn as_argument(text: &str) -> String {
    let is_word = text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|letter| letter.is_alphanumeric() || "_-.:".contains(letter))
        && !["true", "false", "null", "nan", "inf", "infinity"].contains(&text.to_lowercase().as_str());
    let is_small_count = text.len() == 1 && text.starts_with(|digit: char| digit.is_ascii_digit());
    if is_word || is_small_count {
        text.into()
    } else {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
    }
}

/// Returns the start of a flag's list, up to the item that is being typed. Each suggestion must repeat it, because the
/// shell completes the whole list as one word.
fn list_so_far(call: &Call, flag: &str) -> Option<String> {
    let typed = call.get_flag_expr(flag)?;
    let Expr::FullCellPath(path) = &typed.expr else { return None };
    let Expr::List(items) = &path.head.expr else { return None };
    let finished = items.iter().map(ListItem::expr).filter(|item| item.span.end < typed.span.end);
    let words = finished.map(|item| Some(as_argument(&item.as_string()?) + " "));
    Some(format!("[{}", words.collect::<Option<String>>()?))
}

/// Returns the path in the first positional, if it is written out as a literal.
fn path_in(engine: &EngineInterface, call: &Call) -> Option<PathBuf> {
    let (Expr::Filepath(path, _) | Expr::GlobPattern(path, _) | Expr::String(path)) =
        &call.positional_iter().next()?.expr
    else {
        return None;
    };
    let home = || Some(std::env::home_dir()?.join(Path::new(path).strip_prefix("~").ok()?));
    home().or_else(|| Some(Path::new(&engine.get_current_dir().ok()?).join(path)))
}

/// Returns the column names of the first file that a path stands for, or the array names of every shard of an archive.
fn names_in(engine: &EngineInterface, path: &Path) -> Result<Vec<String>> {
    let deadline = Instant::now() + TIME_LIMIT;
    let watcher = move |_| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let gpu = Gpu::among(environment::listing(engine), None)?.with_watcher(watcher);
    let paths = formats::Paths { given: &[path.into()], is_list: false, current: Path::new("") };
    let mut found = formats::find(paths, OpenOptions::default().hint())?;
    if found[0].format.holds() != Holds::Archive {
        found.truncate(1);
    }
    Ok(found.iter().map(|file| formats::names_in(&gpu, file)).collect::<Result<Vec<_>>>()?.concat())
}
