//! Saves the WGSL of every kernel that the tests compile, if `KERNEL_FOLDER` names a folder for it.
//! `tests/translate.rs` reads that.

use log::{LevelFilter, Log, Metadata, Record};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What CubeCL logs before a kernel's name and source.
const ANNOUNCEMENT: &str = "[cubecl-wgpu] compiling WGSL module `";

struct Saver {
    folder: PathBuf,
    saved: AtomicUsize,
}

impl Log for Saver {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("cubecl_wgpu")
    }

    fn log(&self, record: &Record) {
        let message = if self.enabled(record.metadata()) { record.args().to_string() } else { return };
        if let Some((name, source)) = message.strip_prefix(ANNOUNCEMENT).and_then(|rest| rest.split_once("`\n")) {
            let number = self.saved.fetch_add(1, Ordering::Relaxed);
            std::fs::write(self.folder.join(format!("{name:.60}-{number}.wgsl")), source).unwrap();
        }
    }

    fn flush(&self) {}
}

/// Call it once, before any kernel is compiled.
pub fn save_if_asked() {
    if let Some(folder) = std::env::var_os("KERNEL_FOLDER") {
        log::set_logger(Box::leak(Box::new(Saver { folder: folder.into(), saved: AtomicUsize::new(0) }))).unwrap();
        log::set_max_level(LevelFilter::Trace);
    }
}
