//! Pipelines that need no files made for them.

use crate::shell::{NO_DRIVER, ONLY_LAVAPIPE, Shell, project};

#[test]
fn values_and_tables() {
    Shell::new().check(include_str!("cases/values.txt"));
}

#[test]
fn statistics_and_groups() {
    Shell::new().check(include_str!("cases/statistics.txt"));
}

#[test]
fn order_running_and_paired_statistics() {
    Shell::new().check(include_str!("cases/order.txt"));
}

#[test]
fn calendars_and_zones() {
    // The rules of zones are built in, and the machine's own zone plays no part.
    Shell::new().check_after("export TZDIR=/absent TZ=Pacific/Chatham LC_ALL=C", include_str!("cases/dates.txt"));
}

#[test]
fn buckets_windows_and_moves() {
    Shell::new().check(include_str!("cases/series.txt"));
}

#[test]
fn views_and_arithmetic() {
    Shell::new().check(include_str!("cases/arrays.txt"));
}

#[test]
fn table_types_and_files() {
    Shell::new().check(include_str!("cases/tables.txt"));
}

#[test]
fn doubtful_lines_and_fields_of_a_csv() {
    Shell::new().check_after(NO_DRIVER, include_str!("cases/csv.txt"));
}

#[test]
fn amounts_and_stated_types() {
    Shell::new().check(include_str!("cases/amounts.txt"));
}

#[test]
fn records_json_and_the_pipe() {
    Shell::new().check(include_str!("cases/nested.txt"));
}

#[test]
fn folders_globs_and_lists() {
    Shell::new().check(include_str!("cases/folders.txt"));
}

#[test]
fn files_that_release_0_1_1_saved() {
    let shell = Shell::new();
    for name in ["saved.parquet", "saved-decimals.parquet", "saved.npy", "saved.safetensors"] {
        std::fs::copy(project(&format!("tests/plugin/samples/{name}")), shell.path(name)).unwrap();
    }
    shell.check(
        "gpu open saved.parquet | gpu download
         => [[k zip took size when ok raw x]; [a '007' 1sec 1kb 9999-12-31 true 0x[00ff] 1.5] [null '' null null null null null NaN]]
         gpu open saved-decimals.parquet | gpu sum
         => {price: 19.99, long: 1.2345678901234568e35}
         gpu open saved.npy | [$in.dtype ($in | gpu download)]
         => [float16 [[1.0 4.0] [2.0 5.0] [3.0 6.0]]]
         gpu open saved.safetensors | select name dtype array | gpu download
         => [[name dtype array]; [flags bool [true false]] [w bfloat16 [[0.5 -2.0]]] [n int64 [9007199254740993]]]",
    );
}

#[test]
fn rows_and_columns() {
    Shell::new().check(include_str!("cases/rows.txt"));
}

#[test]
fn closures() {
    Shell::new().check(include_str!("cases/closures.txt"));
}

#[test]
fn several_statistics_at_once() {
    Shell::new().check(include_str!("cases/aggregates.txt"));
}

#[test]
fn decimals() {
    Shell::new().check(include_str!("cases/decimals.txt"));
}

#[test]
fn comparisons_and_checkpoints() {
    Shell::new().check(include_str!("cases/compare.txt"));
}

#[test]
fn moments_slopes_and_logsumexp() {
    Shell::new().check(include_str!("cases/moments.txt"));
}

#[test]
fn pytorch_gguf_and_listings() {
    let shell = Shell::new();
    shell.copy_all("tests/plugin/samples/checkpoints", "");
    shell.check(include_str!("cases/checkpoints.txt"));
}

#[test]
fn arrays_move_between_devices() {
    // The loader takes a copy of a manifest for another driver.
    let twice =
        format!("{ONLY_LAVAPIPE}\ncp $VK_ICD_FILENAMES again.json; VK_ICD_FILENAMES=$VK_ICD_FILENAMES:$PWD/again.json");
    Shell::new().check_after(&twice, include_str!("cases/two-devices.txt"));
}

#[test]
fn completions_and_suggestions() {
    Shell::new().check(include_str!("cases/newcomers.txt"));
}

#[test]
fn partial_states() {
    let shell = Shell::new();
    for name in ["v1", "v2", "v2-gaps", "v3", "v3-fields", "v3-amounts", "v3-dates", "v3-moments", "v3-summary"] {
        let name = format!("{name}.json");
        std::fs::copy(project(&format!("tests/plugin/samples/partial-{name}")), shell.path(&name)).unwrap();
    }
    shell.check(include_str!("cases/partial.txt"));
}

#[test]
fn shards_spread_by_gnu_parallel() {
    let shell = Shell::new();
    shell.write(
        "shard.nu",
        format!("{}\ndef main [file] {{ gpu open $file | gpu stddev --partial | to json --raw }}", shell.preamble()),
    );
    shell.check(
        "let all = 0..<3000 | each {|i| 1e9 + $i / 7 }
         $all | chunks 1100 | enumerate | each {|shard| $shard.item | gpu save $'shard-($shard.index).npy' }
         let states = ^parallel --will-cite $nu.current-exe --no-config-file shard.nu ::: ...(glob shard-*.npy) | from json --objects
         [($states | length) (($states | gpu merge | to nuon) == ($all | gpu stddev | to nuon))]
         => [3 true]",
    );
}
