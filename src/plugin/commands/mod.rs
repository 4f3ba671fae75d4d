//! The commands, by family.

mod arithmetic;
mod cells;
mod devices;
pub mod facts;
pub mod files;
mod handles;
mod lanes;
mod merge;
mod reductions;
mod rows;
mod statistics;
mod summary;
mod views;

use super::command::Command;
use nu_protocol::Value;

const GPU: Command = Command {
    name: "gpu",
    help: "Exact reductions of lists, tables and arrays on any Vulkan device.\n\
           Pipe in a number, a list, nested lists, a range, a table or a gpu_array. A plain value in gives a plain value \
           out. A gpu_array, from `gpu upload` or `gpu open`, stays on its device, and takes \
           + - * / // mod == != < <= > >= and or xor.",
    flags: |signature| signature,
    examples: &[],
    run: |call, _| Ok(Value::string(call.engine.get_help()?, call.span)),
};

pub fn all() -> impl Iterator<Item = Command> {
    let families = [
        &[GPU][..],
        &reductions::commands(),
        statistics::COMMANDS,
        &[merge::COMMAND],
        handles::COMMANDS,
        rows::COMMANDS,
        views::COMMANDS,
        cells::COMMANDS,
        arithmetic::COMMANDS,
        files::COMMANDS,
        devices::COMMANDS,
    ];
    families.concat().into_iter()
}
