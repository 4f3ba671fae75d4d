//! Whether the shell still wants this plugin's work.
//!
//! Nushell sends nothing when it is killed. Nor does `plugin stop` while a call is running: it only forgets the process.

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{DeclId, IntoSpanned, PipelineData, Span, Value};
use std::path::Path;

/// What the shell is waiting for.
#[derive(Clone, Copy)]
pub enum Work {
    Command,
    /// An operator or a field of a handle, during which the shell answers no questions.
    OnHandle,
}

pub fn has_left(engine: &EngineInterface, work: Work) -> bool {
    match work {
        // Any message fails once the shell is gone. This one changes nothing while a handle lives.
        Work::OnHandle => engine.set_gc_disabled(true).is_err(),
        Work::Command => match engine.find_decl("plugin list") {
            Err(_) => true,
            Ok(command) => command.and_then(|command| plugins(engine, command)).is_some_and(|all| is_forgotten(&all)),
        },
    }
}

/// The rows of `plugin list --engine`.
fn plugins(engine: &EngineInterface, command: DeclId) -> Option<Vec<Value>> {
    let call = EvaluatedCall::new(Span::unknown()).with_flag("engine".into_spanned(Span::unknown()));
    Some(engine.call_decl(command, call, PipelineData::empty(), true, false).ok()?.into_iter().collect())
}

/// Whether the shell lists this program, and not as this process. One that a script starts is never listed as itself.
fn is_forgotten(plugins: &[Value]) -> bool {
    let program = std::env::current_exe().and_then(|path| path.canonicalize()).ok();
    let is_this_program = |plugin: &Value| {
        let file =
            plugin.get_data_by_key("filename").and_then(|name| Path::new(name.as_str().ok()?).canonicalize().ok());
        file.is_some() && file == program
    };
    let is_this_process = |plugin: &Value| {
        plugin.get_data_by_key("pid").and_then(|pid| pid.as_int().ok()) == Some(std::process::id().into())
    };
    plugins.iter().any(is_this_program) && !plugins.iter().any(is_this_process)
}
