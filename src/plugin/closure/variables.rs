//! Gives a closure its arguments, and finds what its variables hold.
//!
//! The instructions load a parameter by an id that nothing declares. So the names of the parameters are read from the
//! closure's source, and a variable that nothing has stored or captured is looked for among them by its own name.

use super::compiler::Compiler;
use super::parameters::parameter_names;
use super::slot::{Closure, Run, Scope, Slot, refuse};
use nu_plugin::EvaluatedCall;
use nu_protocol::engine::Closure as ShellClosure;
use nu_protocol::ir::Instruction;
use nu_protocol::{ENV_VARIABLE_ID, LabeledError, NU_VARIABLE_ID, ShellError, Span, Value, VarId};
use std::collections::BTreeSet;
use std::rc::Rc;

/// The parameter of a row condition.
const IT: &str = "it";

impl Compiler<'_> {
    /// Runs the outermost closure, which a command was given, and returns its result.
    pub fn apply_outermost(&self, value: &Value, argument: Slot, input: Slot) -> Run<Slot> {
        let closure = Closure { is_condition: true, ..Self::captured(value.as_closure()?, value.span()) };
        self.apply_condition(&closure, argument, input)
    }

    /// Runs a closure of one argument. A row condition that is just a variable returns what the variable holds, so a
    /// closure that is returned is run in its turn.
    pub fn apply_condition(&self, closure: &Closure, argument: Slot, input: Slot) -> Run<Slot> {
        let result = self.apply(closure, std::slice::from_ref(&argument), input.clone())?;
        Self::as_closure(&result).map_or(Ok(result), |inner| self.apply(&inner, &[argument], input))
    }

    fn captured(closure: &ShellClosure, span: Span) -> Closure {
        let variables = closure.captures.iter().map(|(id, value)| (*id, value.clone().into())).collect();
        Closure {
            block: closure.block_id,
            is_condition: false,
            scope: Scope { variables, parameters: Vec::new() },
            span,
        }
    }

    pub fn as_closure(slot: &Slot) -> Option<Rc<Closure>> {
        match slot {
            Slot::Closure(closure) => Some(closure.clone()),
            Slot::Known(value) => Some(Self::captured(value.as_closure().ok()?, value.span()).into()),
            _ => None,
        }
    }

    /// Runs the body of a user's command on slots. The shell does not always show its source, so its parameters are
    /// taken to be the variables that it loads but that nothing has stored or captured. Their ids are in the order of
    /// the parameters.
    pub fn apply_body(&self, body: &Closure, arguments: &[Slot], input: Slot) -> Run<Slot> {
        let (mut scope, mut loaded, mut stored) =
            (body.scope.clone(), BTreeSet::new(), BTreeSet::from([ENV_VARIABLE_ID, NU_VARIABLE_ID]));
        for instruction in &self.block(body.block)?.0.instructions {
            match *instruction {
                Instruction::LoadVariable { var_id, .. } if !scope.variables.contains_key(&var_id) => {
                    _ = loaded.insert(var_id)
                }
                Instruction::StoreVariable { var_id, .. } => _ = stored.insert(var_id),
                Instruction::Match { ref pattern, .. } => stored.extend(pattern.variables()),
                _ => {}
            }
        }
        if loaded.difference(&stored).count() != arguments.len() {
            let advice = "make it a closure, and call that with `do`";
            return refuse(
                body.span,
                format!("this command can be compiled only if it is given, and uses, each of its parameters; {advice}"),
            );
        }
        scope.variables.extend(loaded.difference(&stored).copied().zip(arguments.iter().cloned()));
        self.run_block(body.block, scope, input)
    }

    pub fn parameters_of(&self, closure: &Closure) -> Run<Vec<String>> {
        if let Some(known) = self.cache.borrow().parameters.get(&closure.block) {
            return Ok(known.clone());
        }
        let bare = Value::closure(ShellClosure { block_id: closure.block, captures: Vec::new() }, closure.span);
        let source = self.ask("view source", EvaluatedCall::new(closure.span).with_positional(bare))?;
        let names = source.as_ref().and_then(|source| parameter_names(source.as_str().ok()?));
        let names = names.unwrap_or_else(|| Vec::from_iter(closure.is_condition.then(|| IT.into())));
        Ok(self.cache.borrow_mut().parameters.entry(closure.block).or_insert(names).clone())
    }

    pub fn apply(&self, closure: &Closure, arguments: &[Slot], input: Slot) -> Run<Slot> {
        let (names, mut scope) = (self.parameters_of(closure)?, closure.scope.clone());
        if names.len() > arguments.len() || names.iter().any(|name| name.starts_with("...")) {
            return refuse(
                closure.span,
                format!("each parameter of this closure needs an argument, and it is given only {}", arguments.len()),
            );
        }
        scope.parameters.extend(names.into_iter().zip(arguments.iter().cloned()));
        self.run_block(closure.block, scope, input)
    }

    /// Returns the name of the variable that is loaded at `span`. Where a row condition names a column without any
    /// variable, the variable is `$it`.
    pub fn variable_name(&self, id: VarId, span: Span) -> Run<String> {
        if let Some(known) = self.cache.borrow().variable_names.get(&id) {
            return Ok(known.clone());
        }
        let source = self.source(span)?;
        let name = source.strip_prefix('$').and_then(|rest| rest.split(['.', '?', '!']).next()).unwrap_or(IT);
        Ok(self.cache.borrow_mut().variable_names.entry(id).or_insert(name.into()).clone())
    }

    /// Returns what a variable holds, if the scope has it.
    pub fn find(&self, scope: &Scope, id: VarId, span: Span) -> Run<Option<Slot>> {
        if let Some(slot) = scope.variables.get(&id) {
            return Ok(Some(slot.clone()));
        }
        let name = self.variable_name(id, span)?;
        Ok(scope.parameters.iter().rfind(|(own, _)| *own == name).map(|(_, slot)| slot.clone()))
    }

    pub fn load(&self, scope: &Scope, id: VarId, span: Span) -> Run<Slot> {
        if id == ENV_VARIABLE_ID {
            return Ok(Value::record(self.call.engine.get_env_vars()?.into_iter().collect(), span).into());
        }
        if let Some(slot) = self.find(scope, id, span)? {
            return Ok(slot);
        }
        // A closure does not capture a variable that only the guard of a `match` uses, so the shell is asked for its
        // value. The shell withholds `$nu`.
        let all = self.ask("scope variables", EvaluatedCall::new(span))?;
        let is_it =
            |row: &&Value| row.get_data_by_key("var_id").and_then(|own| own.as_int().ok()) == Some(id.get() as i64);
        let value = all.as_ref().and_then(|all| all.as_list().ok()?.iter().find(is_it)?.get_data_by_key("value"));
        let unknown = "the shell does not give this variable to a plugin; copy it with `let` before the closure";
        value
            .map(Slot::from)
            .ok_or_else(|| ShellError::from(LabeledError::new(unknown).with_label("here", span)).into())
    }
}
