//! libFuzzer's entry to the parsers that this crate has of its own. `FUZZ_TARGET` picks one, and `scripts/fuzz` runs them.

#![no_main]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<targets::Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    targets::ALL.into_iter().find(|(own, _)| *own == name).expect("FUZZ_TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(TARGET(bytes)));
