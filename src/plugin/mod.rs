//! The Nushell plugin: commands, handles, and values to and from arrays.

mod advice;
mod call;
mod command;
mod commands;
mod environment;
mod failure;
mod handle;
mod input;
mod json;
mod output;
mod progress;
mod shell;
mod store;

use call::Context;
use failure::{Outcome, guarded};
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
    keep_freed_memory();
    nu_plugin::serve_plugin(&GpuPlugin { store: Store::new() }, MsgPackSerializer);
}

/// A streamed table frees each portion just before it decodes the next. glibc would give those pages back to the system each
/// time, and taking them again costs a sixth of the time. These are the values that it works up to by itself, in the end.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 64 << 20)] {
        // SAFETY: it takes no pointer, and no other thread has started.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

pub struct GpuPlugin {
    store: Store,
}

type Custom = Spanned<Box<dyn CustomValue>>;

impl GpuPlugin {
    fn with_handle<T>(
        &self,
        engine: &EngineInterface,
        value: &Custom,
        span: Span,
        work: impl FnOnce(&Context, &Handle) -> Outcome<T>,
    ) -> Result<T, LabeledError> {
        guarded(span, || {
            work(&Context::new(&self.store, engine, span, Work::OnHandle), Handle::of(value.item.as_ref(), value.span)?)
        })
    }
}

impl Plugin for GpuPlugin {
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").into()
    }

    fn commands(&self) -> Vec<Box<dyn PluginCommand<Plugin = Self>>> {
        commands::all().map(|command| Box::new(command) as _).collect()
    }

    fn custom_value_to_base_value(&self, engine: &EngineInterface, value: Custom) -> Result<Value, LabeledError> {
        self.with_handle(engine, &value, value.span, commands::facts::describe)
    }

    fn custom_value_follow_path_string(
        &self,
        engine: &EngineInterface,
        value: Custom,
        field: Spanned<String>,
        optional: bool,
        casing: Casing,
    ) -> Result<Value, LabeledError> {
        let name = if casing == Casing::Insensitive { field.item.to_lowercase() } else { field.item };
        self.with_handle(engine, &value, field.span, |context, handle| {
            commands::facts::field(context, handle, &name, optional)
        })
    }

    fn custom_value_operation(
        &self,
        engine: &EngineInterface,
        left: Custom,
        operator: Spanned<Operator>,
        right: Value,
    ) -> Result<Value, LabeledError> {
        self.with_handle(engine, &left, operator.span, |context, handle| {
            commands::arithmetic::operate(context, handle, operator.item, right)
        })
    }

    fn custom_value_save(
        &self,
        engine: &EngineInterface,
        value: Custom,
        path: Spanned<&Path>,
        span: Span,
    ) -> Result<(), LabeledError> {
        self.with_handle(engine, &value, span, |context, handle| {
            commands::files::save_handle(context, handle, path.item)
        })
    }

    fn custom_value_dropped(&self, engine: &EngineInterface, value: Box<dyn CustomValue>) -> Result<(), LabeledError> {
        let span = Span::unknown();
        guarded(span, || self.store.remove(engine, Handle::of(value.as_ref(), span)?))
    }
}
