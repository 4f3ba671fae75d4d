//! Each target reads some bytes as a user's file, and uses what it finds. An error is fine. A panic, a hang or much memory is not.
//!
//! The tests run these too, on the files in `inputs`: seeds, and all that has been found to break one.

use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{self, Accumulator, Options, Reduction, State};
use nu_plugin_gpu::table::{Scope, Table};
use nu_plugin_gpu::{Error, Result};
use std::io::{Cursor, Write};
use std::sync::LazyLock;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub type Target = fn(&[u8]) -> Result<()>;

pub const ALL: [(&str, Target); 5] = [
    ("csv", |bytes| table(bytes, "csv")),
    ("ndjson", |bytes| table(bytes, "ndjson")),
    ("state", state),
    ("pytorch", |pickle| archive(&zipped(pickle), ".pt")),
    ("gguf", |bytes| archive(bytes, ".gguf")),
];

/// A view may repeat one element for ever, and that is no fault.
const MOST_ELEMENTS: usize = 1 << 16;

static PROCESSOR: LazyLock<Gpu> = LazyLock::new(internals::without_device);

/// The last byte chooses how it is read, so that a file's first bytes keep their meaning.
fn table(bytes: &[u8], format: &str) -> Result<()> {
    let (&choices, text) = bytes.split_last().unwrap_or((&0, &[]));
    let chooses = |bit: u8| choices >> bit & 1 == 1;
    let mut options = TableOptions::new().format(format);
    if format == "csv" && chooses(7) {
        options = options.no_header(chooses(0)).decimal_comma(chooses(1)).footer(chooses(2).into());
    }
    if chooses(6) {
        options = options.types(if chooses(3) { "decimal" } else { "float64" });
    }
    let own = internals::tuning(&PROCESSOR);
    let streamed = Tuning { held_table_bytes: 0, text_bytes: 64, batch_cells: 8, morsel_rows: 3, ..own };
    let gpu = &internals::with_tuning(&PROCESSOR, if chooses(5) { streamed } else { own });
    let table = formats::read_table(gpu, text, &options)?;
    let sums = table.reduce(gpu, Reduction::Sum, &Scope::new().numeric_only(true));
    table.to_batch(gpu).and(sums).map(drop)
}

fn state(bytes: &[u8]) -> Result<()> {
    let text = str::from_utf8(bytes).map_err(|error| Error::Value(error.to_string().into()))?;
    let of_table = Table::merge(&PROCESSOR, [text; 2]).and_then(|merged| merged.to_batch(&PROCESSOR));
    let of_array = State::from_json(text).and_then(|state| {
        let mut accumulator = Accumulator::new(&PROCESSOR, state.reduction(), &Options::new())?;
        accumulator.merge(&State::from_json(&state.to_json()).expect("it reads what it writes"))?;
        accumulator.finish()
    });
    of_table.map(drop).or(of_array.map(drop))
}

/// A PyTorch file of a pickle, with ten small storages. Reading the zip archive is another crate's work.
pub fn zipped(pickle: &[u8]) -> Vec<u8> {
    let storages = (0..10).map(|key| (format!("data/{key}"), &[1; 256][..]));
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in storages.chain([("data.pkl".into(), pickle)]) {
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        writer.start_file(format!("archive/{name}"), stored).expect("memory takes it");
        writer.write_all(bytes).expect("memory takes it");
    }
    writer.finish().expect("memory takes it").into_inner()
}

fn archive(bytes: &[u8], extension: &str) -> Result<()> {
    let mut file = tempfile::NamedTempFile::with_suffix(extension).expect("there is a temporary folder");
    file.write_all(bytes).expect("it has room");
    for array in
        formats::open_archive(&PROCESSOR, file.path())?.into_iter().filter_map(|(_, array)| array.ok()).take(50)
    {
        if array.shape().iter().product::<usize>() <= MOST_ELEMENTS {
            // What has been listed as an array lies within its file.
            let summary = reduction::summary(&PROCESSOR, &array, &Options::new());
            assert!(!matches!(summary, Err(Error::File { .. })), "{summary:?}");
        }
    }
    Ok(())
}
