//! Asks the shell what it tells no plugin by itself: whether it still wants this plugin's work, and whether it uses colour.
//!
//! Nushell sends nothing when it, or a job, is killed. Nor does `plugin stop` while a call is running: it only forgets the process.

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{DeclId, IntoSpanned, PipelineData, ShellError, Span, Value};
use std::path::Path;

/// What the shell is waiting for.
#[derive(Clone, Copy)]
pub enum Work {
    Command,
    /// An operator or a field of a handle, during which the shell answers no questions.
    OnHandle,
}

/// Returns whether the shell has ended, or has given the work up.
pub fn has_left(engine: &EngineInterface, work: Work) -> bool {
    match work {
        // Any message fails once the shell is gone. This one changes nothing while a handle lives.
        Work::OnHandle => engine.set_gc_disabled(true).is_err(),
        Work::Command => {
            let span = Span::unknown();
            // Every stream of a job that has been killed is empty.
            let word = Value::list(vec![Value::string("a", span)], span);
            let lengths = run(engine, "str length", EvaluatedCall::new(span), PipelineData::value(word, None));
            if matches!(&lengths, Answer::Values(lengths) if lengths.is_empty()) || matches!(lengths, Answer::Silence) {
                return true;
            }
            let list = EvaluatedCall::new(span).with_flag("engine".into_spanned(span));
            matches!(run(engine, "plugin list", list, PipelineData::empty()), Answer::Values(all) if is_forgotten(&all))
        }
    }
}

/// Returns what the shell's `use_ansi_coloring` comes to, which may depend on its terminal and its environment.
pub fn uses_colour(engine: &EngineInterface, span: Span) -> bool {
    let answer = run(engine, "config use-colors", EvaluatedCall::new(span), PipelineData::empty());
    matches!(answer, Answer::Values(values) if values.first().is_some_and(Value::is_true))
}

enum Answer {
    Values(Vec<Value>),
    /// The command is absent, or failed.
    Unknown,
    /// The shell is gone.
    Silence,
}

/// Runs one of the shell's commands.
///
/// After a call without arguments, Nushell drops those of every call that is under way, and in a file that `source` runs it
/// then panics. So such a call gets a flag that no command reads.
pub fn call_command(
    engine: &EngineInterface,
    command: DeclId,
    mut call: EvaluatedCall,
    input: PipelineData,
) -> Result<PipelineData, Box<ShellError>> {
    if call.positional.is_empty() && call.named.is_empty() {
        call.add_flag("from-gpu-plugin".into_spanned(call.head));
    }
    Ok(engine.call_decl(command, call, input, true, false)?)
}

/// Runs the shell's command of some name, if it has one.
fn run(engine: &EngineInterface, name: &str, call: EvaluatedCall, input: PipelineData) -> Answer {
    let Ok(command) = engine.find_decl(name) else { return Answer::Silence };
    let output = command.and_then(|command| call_command(engine, command, call, input).ok());
    output.map_or(Answer::Unknown, |output| Answer::Values(output.into_iter().collect()))
}

/// Returns whether the shell lists this program, and not as this process. One that a script starts is never listed as itself.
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
