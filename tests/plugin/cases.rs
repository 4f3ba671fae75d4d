//! Pipelines that need no files made for them.

use crate::shell::{Shell, project};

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
fn views_and_arithmetic() {
    Shell::new().check(include_str!("cases/arrays.txt"));
}

#[test]
fn table_types_and_files() {
    Shell::new().check(include_str!("cases/tables.txt"));
}

#[test]
fn rows_and_columns() {
    Shell::new().check(include_str!("cases/rows.txt"));
}

#[test]
fn comparisons_and_checkpoints() {
    Shell::new().check(include_str!("cases/compare.txt"));
}

#[test]
fn completions_and_suggestions() {
    Shell::new().check(include_str!("cases/newcomers.txt"));
}

#[test]
fn partial_states() {
    let shell = Shell::new();
    for name in ["v1.json", "v2.json"] {
        std::fs::copy(project(&format!("tests/plugin/samples/partial-{name}")), shell.path(name)).unwrap();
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
