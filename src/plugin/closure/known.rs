//! Runs a command that does not depend on the row, once.
//!
//! The shell runs its own commands. A `gpu` command runs here, because a handle that went back to the shell would have
//! a second owner.

use super::arguments::Arguments;
use super::compiler::Compiler;
use super::slot::{Closure, Run, Slot, Stop, refuse};
use crate::plugin::shell::call_command;
use nu_plugin::EvaluatedCall;
use nu_protocol::engine::Closure as ShellClosure;
use nu_protocol::ir::{Instruction, Literal};
use nu_protocol::{BlockId, DeclId, IntoSpanned, PipelineData, ShellError, Span, Value};
use std::collections::HashSet;

/// The commands that would give each row a different value in the shell, and so cannot be run just once.
const RANDOM: &[&str] = &[
    "random binary",
    "random bool",
    "random chars",
    "random float",
    "random int",
    "random pass",
    "random uuid",
    "shuffle",
];

/// The commands that have side effects, and so must not be run for a branch that perhaps no row takes.
const WITH_EFFECTS: &[&str] = &[
    "run-external",
    "exec",
    "exit",
    "kill",
    "start",
    "print",
    "input",
    "sleep",
    "rm",
    "mv",
    "cp",
    "mkdir",
    "mktemp",
    "touch",
    "save",
    "into sqlite",
    "http post",
    "http put",
    "http patch",
    "http delete",
    "stor insert",
    "stor update",
    "stor delete",
    "job spawn",
    "job send",
    "job kill",
    "gpu save",
    "gpu free",
];

const NO_HANDLES: &str =
    "inside a closure, a gpu_array takes only operators and gpu commands; work this out beforehand, with `let`";

fn any_part(value: &Value, test: &mut dyn FnMut(&Value) -> bool) -> bool {
    test(value)
        || match value {
            Value::List { vals, .. } => vals.iter().any(|item| any_part(item, test)),
            Value::Record { val, .. } => val.values().any(|field| any_part(field, test)),
            Value::Closure { val, .. } => val.captures.iter().any(|(_, capture)| any_part(capture, test)),
            _ => false,
        }
}

pub fn has_handle(value: &Value) -> bool {
    any_part(value, &mut |part| matches!(part, Value::Custom { .. }))
}

impl Compiler<'_> {
    /// Runs one of the shell's commands of introspection, such as `view ir`. Returns `None` if the command is absent or
    /// fails.
    pub fn ask(&self, command: &str, call: EvaluatedCall) -> Run<Option<Value>> {
        let (span, engine) = (call.head, self.call.engine);
        Ok(self
            .id_of(command)?
            .and_then(|id| call_command(engine, id, call, PipelineData::empty()).ok()?.into_value(span).ok()))
    }

    /// Returns the block of a command that is written in Nushell. A built-in has none.
    pub fn body_of(&self, command: DeclId, span: Span) -> Run<Option<BlockId>> {
        if let Some(&known) = self.cache.borrow().bodies.get(&command) {
            return Ok(known);
        }
        let call = ["json", "decl-id"]
            .into_iter()
            .fold(EvaluatedCall::new(span), |call, flag| call.with_flag(flag.into_spanned(span)));
        let json = self.ask("view ir", call.with_positional(Value::int(command.get() as i64, span)))?;
        let id = json.and_then(|json| json.as_str().ok()?.parse::<serde_json::Value>().ok()?["block_id"].as_u64());
        Ok(*self.cache.borrow_mut().bodies.entry(command).or_insert(id.map(|id| BlockId::new(id as usize))))
    }

    /// Calls `take` on each instruction of some blocks, of the closures inside them, and of any further blocks that
    /// `take` returns.
    fn visit(
        &self,
        mut blocks: Vec<BlockId>,
        mut take: impl FnMut(&Instruction, Span) -> Run<Option<BlockId>>,
    ) -> Run<()> {
        let mut seen = HashSet::new();
        while let Some(id) = blocks.pop() {
            let Some(block) = seen.insert(id).then(|| self.block(id)).transpose()? else { continue };
            for (instruction, &span) in block.0.instructions.iter().zip(&block.0.spans) {
                blocks.extend(match *instruction {
                    Instruction::LoadLiteral {
                        lit: Literal::Block(inner) | Literal::Closure(inner) | Literal::RowCondition(inner),
                        ..
                    } => Some(inner),
                    _ => take(instruction, span)?,
                });
            }
        }
        Ok(())
    }

    /// Builds the value that the shell would make of an inner closure, with its captures. Returns `None` if the closure
    /// uses the row.
    fn closure_value(&self, closure: &Closure) -> Run<Option<Value>> {
        let (own_names, mut captures, mut is_known) = (self.parameters_of(closure)?, Vec::new(), true);
        self.visit(vec![closure.block], |instruction, span| {
            if let &Instruction::LoadVariable { var_id, .. } = instruction
                && (closure.scope.variables.contains_key(&var_id)
                    || !own_names.contains(&self.variable_name(var_id, span)?))
                && let Some(slot) = self.find(&closure.scope, var_id, span)?
            {
                let value = self.value_of(&slot)?;
                is_known &= value.is_some();
                captures.extend(value.map(|value| (var_id, value)));
            }
            // A command of the user's own takes its variables from whoever calls it.
            if let &Instruction::Call { decl_id, .. } = instruction { self.body_of(decl_id, span) } else { Ok(None) }
        })?;
        Ok(is_known.then(|| Value::closure(ShellClosure { block_id: closure.block, captures }, closure.span)))
    }

    fn value_of(&self, slot: &Slot) -> Run<Option<Value>> {
        let mut outcome = Ok(());
        let value =
            slot.known_with(&mut |closure| self.closure_value(closure).map_err(|stop| outcome = Err(stop)).ok()?);
        outcome.map(|()| value)
    }

    /// Returns a call's input and arguments as plain values, or `None` if any of them depends on the row.
    pub fn known_call(&self, input: &Slot, arguments: &Arguments) -> Run<Option<(Value, EvaluatedCall)>> {
        let (span, mut call) = (arguments.span, EvaluatedCall::new(arguments.span));
        let value_of = |slot: &Slot| {
            let value = self.value_of(slot)?;
            Ok::<_, Stop>(
                value.map(|value| if value.span() == Span::unknown() { value.with_span(span) } else { value }),
            )
        };
        let Some(input) = value_of(input)? else { return Ok(None) };
        for slot in &arguments.positional {
            let Some(value) = value_of(slot)? else { return Ok(None) };
            call.add_positional(value);
        }
        for (name, slot) in &arguments.named {
            match slot.as_ref().map(value_of).transpose()? {
                None => call.add_flag(name.into_spanned(span)),
                Some(Some(value)) => call.add_named(name.into_spanned(span), value),
                Some(None) => return Ok(None),
            };
        }
        Ok(Some((input, call)))
    }

    /// Fails unless running a command once is the same as running it for each row that gets to it.
    fn check_is_repeatable(&self, command: DeclId, span: Span, values: &[&Value]) -> Run<()> {
        let check = |command: DeclId, at: Span| {
            let is_among = |names: &[&'static str]| {
                names
                    .iter()
                    .map(|name| Ok((self.id_of(name)? == Some(command)).then_some(*name)))
                    .find_map(Run::transpose)
            };
            if let Some(name) = is_among(RANDOM).transpose()? {
                let advice = "make a list with a value for each row first, and give that to `gpu insert`";
                return refuse(at, format!("`{name}` would be run once, and not for each row; {advice}"));
            }
            if let Some(name) = is_among(if self.is_in_branch.get() { WITH_EFFECTS } else { &[] }).transpose()? {
                return refuse(
                    at,
                    format!(
                        "`{name}` would be run whether or not any row takes this branch; move it out of the closure"
                    ),
                );
            }
            self.body_of(command, at)
        };
        let mut blocks = Vec::from_iter(check(command, span)?);
        for value in values {
            any_part(value, &mut |part| {
                blocks.extend(part.as_closure().ok().map(|closure| closure.block_id));
                false
            });
        }
        self.visit(blocks, |instruction, at| {
            if let &Instruction::Call { decl_id, .. } = instruction { check(decl_id, at) } else { Ok(None) }
        })
    }

    /// Runs a user's command once. The shell will run such a command for a plugin only as a closure.
    pub fn run_body_once(&self, command: DeclId, body: &Closure, input: Value, arguments: Vec<Value>) -> Run<Slot> {
        let span = body.span;
        let Some(closure) = self.closure_value(body)? else { return refuse(span, "this command uses the row") };
        let values = Vec::from_iter([&closure, &input].into_iter().chain(&arguments));
        self.check_is_repeatable(command, span, &values)?;
        if values.into_iter().any(has_handle) {
            return refuse(span, NO_HANDLES);
        }
        self.slot_of_result(
            self.call.engine.eval_closure(&closure.into_closure()?.into_spanned(span), arguments, Some(input)),
            span,
        )
    }

    /// Runs a built-in or a plugin's command once. `own_name` is the command's name if it belongs to this plugin.
    pub fn run_once(
        &self,
        command: DeclId,
        own_name: Option<&str>,
        input: Option<Value>,
        call: EvaluatedCall,
    ) -> Run<Slot> {
        let span = call.head;
        let values =
            Vec::from_iter(input.iter().chain(&call.positional).chain(call.named.iter().flat_map(|(_, value)| value)));
        self.check_is_repeatable(command, span, &values)?;
        let has_handles = values.into_iter().any(has_handle);
        let input = input.map_or(PipelineData::empty(), |input| PipelineData::value(input, None));
        if let Some(name) = own_name {
            return Ok(self.adopt(self.call.run_command(name, &call, input)?));
        }
        if has_handles {
            return refuse(span, NO_HANDLES);
        }
        self.slot_of_result(
            call_command(self.call.engine, command, call, input).map_err(|error| *error)?.into_value(span),
            span,
        )
    }

    fn slot_of_result(&self, result: Result<Value, ShellError>, span: Span) -> Run<Slot> {
        self.call.check_interrupt()?;
        match result? {
            Value::Error { error, .. } => Err((*error).into()),
            // The shell has dropped its own copy, and the array with it.
            value if has_handle(&value) => {
                refuse(span, "this gives a gpu_array or another custom value; work it out beforehand, with `let`")
            }
            value => Ok(value.into()),
        }
    }
}
