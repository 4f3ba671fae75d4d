//! Lists the commands, which are defined in a file for each family.

mod agg;
mod arithmetic;
mod cells;
mod compare;
mod devices;
pub mod files;
mod flags;
mod handles;
mod lanes;
mod merge;
mod open;
mod reducing;
mod reductions;
mod rows;
mod seeing;
mod series;
mod statistics;
mod summary;
mod verdicts;
mod views;

use super::call::{Call, Command};
use super::failure::{Failure, Outcome};
use super::synonyms;
use nu_protocol::{PipelineData, SyntaxShape, Value};

const GPU: Command = Command {
    name: "gpu",
    help: "Exact reductions of lists, tables and arrays on any Vulkan, Metal or DirectX 12 device.\n\
           Pipe in a number, a list, nested lists, a range, a table or a gpu_array. A plain value in gives a plain value \
           out. A gpu_array, from `gpu upload` or `gpu open`, stays on its device, and takes \
           + - * / // mod ** == != < <= > >= and or xor. The shell's own commands, such as `where`, `first` and \
           `math sum`, do not take one: use `gpu where`, `gpu first` and `gpu sum`, or `gpu download` it first.",
    // The shell gives this command the words of any that does not exist.
    flags: |signature| signature.rest("command", SyntaxShape::Any, "One of the commands below").allows_unknown_args(),
    examples: &[],
    run: help_or_advice,
};

/// Runs `gpu` by itself, which gives the help, or with words that are no command.
fn help_or_advice(call: &Call, _: PipelineData) -> Outcome<Value> {
    let Some(unknown) = call.arguments.positional.first() else {
        return Ok(Value::string(call.engine.get_help()?, call.span));
    };
    let words =
        Vec::from_iter(call.arguments.positional.iter().map(|word| word.to_abbreviated_string(&Default::default())));
    let is_in_shell = |name: &str| call.engine.find_decl(name).is_ok_and(|found| found.is_some());
    let advice = synonyms::advice(&words, &Vec::from_iter(call.command_names()), is_in_shell);
    Err(Failure::at(unknown.span(), format!("there is no command `gpu {}`; {advice}", words[0])))
}

pub fn all() -> impl Iterator<Item = Command> {
    let families = [
        &[GPU][..],
        &reductions::commands(),
        statistics::COMMANDS,
        series::COMMANDS,
        &[agg::COMMAND, merge::COMMAND, compare::COMMAND],
        seeing::COMMANDS,
        handles::COMMANDS,
        rows::COMMANDS,
        views::COMMANDS,
        cells::COMMANDS,
        arithmetic::COMMANDS,
        &[open::COMMAND],
        files::COMMANDS,
        devices::COMMANDS,
    ];
    families.concat().into_iter()
}
