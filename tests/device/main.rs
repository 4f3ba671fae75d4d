//! The library on every device present, compared bit for bit with a big-integer oracle.
//!
//! Tests named `quick_*` are the subset that runs under each driver setting. Ignored tests are slow.

mod accumulator;
mod aggregation;
mod amounts;
mod arrays;
mod calendars;
mod cases;
mod checkpoints;
mod column_types;
mod comparison;
mod data;
mod decimals;
mod deferred;
mod elementwise;
mod exact;
mod exit;
mod expressions;
mod filtered;
mod float8;
mod fold;
mod folded_groups;
mod fourier;
#[path = "../../fuzz/targets.rs"]
mod fuzz_targets;
mod gaps;
mod histograms;
mod large;
mod layouts;
mod library;
mod logsumexp;
mod memory;
mod moments;
mod nan_lanes;
mod nested;
mod oracle;
mod order;
mod pairs;
mod pipelines;
mod products;
mod pruning;
mod released;
mod rows;
mod running;
mod statistics;
mod streams;
mod summaries;
mod sums;
mod table_files;
mod table_statistics;
mod tables;
mod taking;
mod transcendental;
mod twins;
mod whole_numbers;
