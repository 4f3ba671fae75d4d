//! The Nushell plugin: commands, handles, and values to and from arrays.

mod advice;
mod allocator;
mod archive;
mod call;
mod cellwise;
mod choices;
mod closure;
mod command;
mod commands;
mod completion;
mod complex;
mod environment;
mod facts;
mod failure;
mod handle;
mod input;
mod json;
mod operands;
mod operators;
mod output;
mod progress;
mod shell;
mod show;
mod store;
mod synonyms;

pub use allocator::Allocator;

use call::{Command, Context};
use facts::Name;
use failure::{Failure, Outcome, guarded};
use handle::Handle;
use nu_plugin::{EngineInterface, MsgPackSerializer, Plugin, PluginCommand};
use nu_protocol::ast::Operator;
use nu_protocol::casing::Casing;
use nu_protocol::{CustomValue, LabeledError, Span, Spanned, Value};
use shell::Work;
use std::path::Path;
use store::Store;

/// Runs the plugin until the shell ends it.
pub fn serve() {
    // A panic reaches the user as an error of the command, so printing it too would only garble the terminal.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    allocator::keep_freed_memory();
    name_no_display();
    nu_plugin::serve_plugin(&GpuPlugin { store: Store::new(), commands: commands::all().collect() }, MsgPackSerializer);
}

/// Mesa looks for a Wayland display when it lists devices. Without a runtime folder, as in a container or a cron job, that
/// prints errors which mean nothing here, unless the display is a whole path. Naming a folder instead would not do: some
/// builds of Mesa keep their memory in it.
fn name_no_display() {
    #[cfg(target_os = "linux")]
    if std::env::var_os("XDG_RUNTIME_DIR").is_none_or(|folder| folder.is_empty()) {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("WAYLAND_DISPLAY", "/dev/null") };
    }
}

pub struct GpuPlugin {
    store: Store,
    commands: Vec<Command>,
}

type Custom = Spanned<Box<dyn CustomValue>>;

impl GpuPlugin {
    /// Answers an operation on a handle. It runs on the thread that hands out all other calls, so those wait for it.
    fn answer<T>(
        &self,
        engine: &EngineInterface,
        span: Span,
        work: impl FnOnce(&Context) -> Outcome<T>,
    ) -> Result<T, LabeledError> {
        guarded(span, None, || work(&Context::new(&self.store, engine, span, Work::OnHandle)))
    }
}

fn handle(value: &Custom) -> Outcome<&Handle> {
    Handle::of(value.item.as_ref(), value.span)
}

impl Plugin for GpuPlugin {
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").into()
    }

    fn commands(&self) -> Vec<Box<dyn PluginCommand<Plugin = Self>>> {
        self.commands.iter().map(|&command| Box::new(command) as _).collect()
    }

    fn custom_value_to_base_value(&self, engine: &EngineInterface, value: Custom) -> Result<Value, LabeledError> {
        self.answer(engine, value.span, |context| facts::printed(context, handle(&value)?))
    }

    fn custom_value_follow_path_int(
        &self,
        _: &EngineInterface,
        _: Custom,
        row: Spanned<usize>,
        _: bool,
    ) -> Result<Value, LabeledError> {
        let advice =
            format!("`gpu first` gives its first rows, `gpu slice {}` this one, and `gpu download` all", row.item);
        guarded(row.span, None, || Err(Failure::at(row.span, format!("the shell cannot index a gpu_array; {advice}"))))
    }

    fn custom_value_follow_path_string(
        &self,
        engine: &EngineInterface,
        value: Custom,
        field: Spanned<String>,
        optional: bool,
        casing: Casing,
    ) -> Result<Value, LabeledError> {
        let name = Name { text: &field.item, casing, optional };
        self.answer(engine, field.span, |context| facts::field(context, handle(&value)?, name))
    }

    fn custom_value_operation(
        &self,
        engine: &EngineInterface,
        left: Custom,
        operator: Spanned<Operator>,
        right: Value,
    ) -> Result<Value, LabeledError> {
        self.answer(engine, operator.span, |context| {
            context.operate(Value::custom(left.item, left.span), operator.item, right)
        })
    }

    fn custom_value_save(
        &self,
        engine: &EngineInterface,
        value: Custom,
        path: Spanned<&Path>,
        span: Span,
    ) -> Result<(), LabeledError> {
        self.answer(engine, span, |context| commands::files::save_handle(context, handle(&value)?, path.item))
    }

    fn custom_value_dropped(&self, engine: &EngineInterface, value: Box<dyn CustomValue>) -> Result<(), LabeledError> {
        let span = Span::unknown();
        guarded(span, None, || self.store.remove(engine, Handle::of(value.as_ref(), span)?))
    }
}
