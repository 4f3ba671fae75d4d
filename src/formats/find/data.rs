//! Decides which of the files in a folder are its data. Notes, settings and checksums often lie beside the data, and so
//! do backups, rotated logs and converted copies.

use super::checkpoints;
use crate::error::{Error, Result};
use crate::formats::format::Format;
use crate::formats::text::{TextFile, next_line};
use crate::host::OpenFile;
use crate::remedy::Remedy;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// The extensions of files that are about another file, and so are not data even if their names hold that file's name.
const CHECKSUMS: [&str; 11] =
    ["crc", "md5", "md5sum", "sha1", "sha256", "sha256sum", "sha512", "checksum", "sig", "asc", "dvc"];
const NOTES: [&str; 9] = ["json", "yaml", "yml", "xml", "manifest", "meta", "metadata", "schema", "lock"];
/// The extensions of the scripts that make data, and of reports on it.
const SCRIPTS_AND_REPORTS: [&str; 10] = ["py", "ipynb", "r", "sql", "sh", "nu", "md", "html", "pdf", "png"];
/// The extensions that say how a file is compressed, and nothing of what it holds.
const COMPRESSIONS: [&str; 8] = ["gz", "zst", "bz2", "xz", "deflate", "snappy", "lz4", "lzo"];
/// The folders in which tools keep copies and unfinished parts. A shell's glob goes into them.
const SCRATCH_FOLDERS: [&str; 4] = [".ipynb_checkpoints", "_temporary", ".hive-staging", ".spark-staging"];
/// The extensions of tables that cannot be read.
const FOREIGN: [&str; 11] = ["orc", "avro", "xls", "xlsx", "ods", "psv", "tab", "dta", "sav", "sas7bdat", "json"];
/// The magic bytes of ORC and Avro, which are needed because Hive gives its files no extension.
const FOREIGN_MAGIC: [&[u8]; 2] = [b"ORC", b"Obj\x01"];
/// The number of bytes that are read of a `.json` file, which may be one long line.
const SAMPLED_BYTES: u64 = 1 << 20;

/// What a file in a folder appears to be.
#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    /// The file's name ends in the extension of a format.
    Data(Format),
    /// Only the file's first bytes show its format.
    Unnamed(Format),
    /// The file's name holds the extension of a format and goes on, as `a.csv.1` does.
    Renamed(Format),
    /// The file is named as a part of a larger table, in no known format.
    Part,
    Foreign,
    Checksum,
    Other,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Returns the format of the first extension that starts with a format's name, as in `a.csv~` and `a.csv-20250131`.
fn format_within(name: &str) -> Option<Format> {
    let words =
        name.split('.').skip(1).filter_map(|extension| extension.split(|letter: char| !letter.is_alphabetic()).next());
    words.filter_map(Format::of_extension).find(|&format| format != Format::Raw)
}

/// Whether a file is named as Spark, Redshift or Hive name the parts of a table: `part-00000`, `0000_part_00`,
/// `000000_0`.
fn is_part(name: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let numbers = name.split('.').next().and_then(|stem| stem.split_once('_'));
    name.starts_with("part-")
        || name.rsplit_once("_part_").is_some_and(|(_, number)| is_number(number))
        || numbers.is_some_and(|(task, attempt)| task.len() >= 6 && is_number(task) && is_number(attempt))
}

fn has_foreign_magic(path: &Path) -> bool {
    let mut first = [0; 4];
    let is_read = OpenFile::open(path).is_ok_and(|mut file| file.read_exact(&mut first).is_ok());
    is_read && FOREIGN_MAGIC.iter().any(|magic| first.starts_with(magic))
}

/// Whether a `.json` file starts with a whole object on each of two lines, as NDJSON does and no single value can.
fn has_lines_of_json(path: &Path) -> bool {
    let Ok(file) = OpenFile::open(path) else { return false };
    let mut lines = BufReader::new(file.take(SAMPLED_BYTES)).lines().map_while(Result::ok);
    let is_object = |line: String| line.starts_with('{') && line.trim_end().ends_with('}');
    lines.next().is_some_and(is_object) && lines.next().is_some_and(|line| line.starts_with('{'))
}

/// Whether a `.json` file is anything but an object that is spread over several lines, as settings and notes are. A
/// vocabulary that lies `beside_a_model` may be an object on one line.
fn may_be_a_table(path: &Path, beside_a_model: bool) -> bool {
    let first_line = || {
        let mut text = TextFile { stored: OpenFile::open(path).ok()?, encoding: None }.read().ok()?;
        let first = text.next_block(SAMPLED_BYTES as usize, |bytes| Some(bytes.len())).ok()??.bytes;
        let first = first.trim_ascii_start();
        Some(first[..next_line(first, 0)].to_vec())
    };
    let is_settings = |line: Vec<u8>| {
        line.trim_ascii() == b"{" || beside_a_model && line.starts_with(b"{") && !has_lines_of_json(path)
    };
    !first_line().is_some_and(is_settings)
}

fn kind_of(path: &Path) -> FileKind {
    if let Some(format) = Format::of_path(path) {
        return FileKind::Data(format);
    }
    let name = name_of(path);
    let extensions: Vec<&str> = name.split('.').skip(1).collect();
    match extensions[..] {
        [.., last] if CHECKSUMS.contains(&last) => FileKind::Checksum,
        // Spark writes its parts as `.json` too.
        ["json"] if is_part(&name) => FileKind::Part,
        [.., "json"] if has_lines_of_json(path) => FileKind::Foreign,
        [.., last] if NOTES.contains(&last) || SCRIPTS_AND_REPORTS.contains(&last) => FileKind::Other,
        // Nothing is lost by leaving out an empty file.
        _ if path.metadata().is_ok_and(|metadata| metadata.len() == 0) => FileKind::Other,
        _ if let Some(format) = format_within(&name) => FileKind::Renamed(format),
        _ if let Some(format) = Format::of_first_bytes(path) => FileKind::Unnamed(format),
        _ if is_part(&name) => FileKind::Part,
        [only] if COMPRESSIONS.contains(&only) => FileKind::Foreign,
        [.., "json", compression] if !COMPRESSIONS.contains(&compression) => FileKind::Other,
        _ if extensions.iter().any(|extension| FOREIGN.contains(extension)) => FileKind::Foreign,
        [] if has_foreign_magic(path) => FileKind::Foreign,
        _ => FileKind::Other,
    }
}

/// Returns the last extension of a name without its digits, which is the same for `part.1` and `part.2`, but not for
/// `part.1.bak`.
fn ending(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    extension.chars().filter(|letter| !letter.is_ascii_digit()).collect()
}

/// Fails if two files differ only in their format or their compression, as a file and its converted copy do.
fn check_no_copies(files: &[PathBuf]) -> Result<()> {
    let mut stems = HashMap::new();
    for file in files {
        let Some(stem) = Format::without_extension(file) else { continue };
        if let Some(other) = stems.insert(stem, file) {
            let problem = format!("it may be a copy of {}, whose name differs only in its format", other.display());
            return Err(Error::file(file, format!("{problem}; give a glob or a list of the files that are meant")));
        }
    }
    Ok(())
}

/// Fails if a list has a backup or a tool's copy beside other files, as one from a shell's glob may.
pub fn check_list(files: &[&Path]) -> Result<()> {
    let is_scratch = |name: &OsStr| SCRATCH_FOLDERS.iter().any(|start| name.to_string_lossy().starts_with(start));
    let is_stray = |file: &&&Path| file.iter().any(is_scratch) || matches!(kind_of(file), FileKind::Renamed(_));
    match files.iter().find(is_stray) {
        Some(stray) if !files.iter().all(|file| is_stray(&file)) => {
            Err(Error::file(stray, Remedy::ListFiles.after("it may be a backup or a working copy of the others")))
        }
        _ => Ok(()),
    }
}

/// Returns the data among the files of a folder or a glob. A format that is `named` picks the files that have it, or
/// all files if none does. `may_be_raw` says that an element type has been named, so that any file may be raw data.
pub fn among(files: Vec<PathBuf>, named: Option<Format>, may_be_raw: bool) -> Result<Vec<PathBuf>> {
    let mut kinds: Vec<FileKind> = files.iter().map(|file| kind_of(file)).collect();
    let is_asked_for = |format: Format| named.is_none_or(|named| named == format);
    let is_data =
        |kind: FileKind| matches!(kind, FileKind::Data(format) | FileKind::Unnamed(format) if is_asked_for(format));
    if !kinds.iter().copied().any(is_data) {
        let models = if may_be_raw { Ok(Vec::new()) } else { checkpoints::among(&files, named) };
        let has_models = !models.as_ref().is_ok_and(Vec::is_empty);
        let is_table =
            |file: &Path| is_asked_for(Format::Ndjson) && Format::is_json(file) && may_be_a_table(file, has_models);
        files
            .iter()
            .zip(&mut kinds)
            .filter(|(file, _)| is_table(file))
            .for_each(|(_, kind)| *kind = FileKind::Data(Format::Ndjson));
        if has_models && !kinds.iter().copied().any(is_data) {
            return models;
        }
    }
    let files_where = |is_wanted: &dyn Fn(FileKind) -> bool| {
        Vec::from_iter(files.iter().zip(&kinds).filter(|(_, kind)| is_wanted(**kind)).map(|(file, _)| file.clone()))
    };
    let data = files_where(&is_data);
    if data.is_empty() && (named.is_some() || !kinds.iter().any(|kind| matches!(kind, FileKind::Renamed(_)))) {
        let others = files_where(&|kind| kind != FileKind::Checksum);
        return Ok(if others.is_empty() { files } else { others });
    }
    // An odd ending marks a backup, unless all the data have it.
    let have_one_ending = data.windows(2).all(|pair| ending(&pair[0]) == ending(&pair[1]));
    let is_doubtful = |(file, kind): &(&PathBuf, &FileKind)| match **kind {
        FileKind::Unnamed(format) => is_asked_for(format) && !have_one_ending && file.extension().is_some(),
        FileKind::Renamed(format) => is_asked_for(format),
        FileKind::Foreign => named.is_none(),
        FileKind::Part => true,
        FileKind::Data(_) | FileKind::Checksum | FileKind::Other => false,
    };
    if let Some((file, _)) = files.iter().zip(&kinds).find(is_doubtful) {
        let problem = "it looks like data, but its name, its format or its compression is not one that is read";
        return Err(Error::file(file, Remedy::ListFiles.after(problem)));
    }
    check_no_copies(&data).map(|()| data)
}
