//! The steps of the report on a card. `scripts/pack-run` gives each a process and a time limit.
//!
//! A step prints its part of the summary a line at a time, and appends each sample to `samples.tsv` as it is taken, so
//! that one that hangs loses nothing that it has measured.

mod cliffs;
mod file;
mod inputs;
mod machine;
mod peers;
mod search;
mod sizes;
mod step;
mod stopwatch;

use crate::Outcome;
use step::Step;

const USAGE: &str = "usage: ratios report STEP SECONDS full|short [CORES]";

pub fn run(arguments: &[String]) -> Outcome {
    let [name, seconds, form, rest @ ..] = arguments else { return Err(USAGE.into()) };
    if let [cores] = rest {
        file::keep_to_cores(cores.parse()?)?;
    }
    let step = &Step::begin(name, seconds.parse()?, form == "short")?;
    match name.as_str() {
        "machine" => machine::run(step),
        "sizes" => sizes::run(step),
        "search" => search::run(step),
        "peers" => peers::run(step),
        "file" => file::run(step),
        "cliffs" => cliffs::run(step),
        _ => Err(USAGE.into()),
    }
}
