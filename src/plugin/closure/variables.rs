//! Gives a closure its arguments, and finds what its variables hold.
//!
//! The instructions load a parameter by an id that nothing declares. So the names of the parameters are read from the closure's
//! source, and a variable that nothing has stored or captured is looked for among them by its own name.

use super::compiler::Compiler;
use super::slot::{Closure, Run, Scope, Slot, refuse};
use nu_plugin::EvaluatedCall;
use nu_protocol::engine::Closure as ShellClosure;
use nu_protocol::{ENV_VARIABLE_ID, Span, Value, VarId};
use std::rc::Rc;

/// The parameter of a row condition.
const IT: &str = "it";

/// The names between the bars at the start of a closure, if it has any.
fn parameter_names(source: &str) -> Option<Vec<String>> {
    let list = source.strip_prefix('{')?.trim_start().strip_prefix('|')?.split('|').next()?;
    // A type or a default value may have names of its own between brackets.
    let mut depth = 0usize;
    let outside = String::from_iter(
        list.lines().flat_map(|line| line.split('#').next().unwrap_or(line).chars().chain([' '])).filter(|letter| {
            depth =
                (depth + usize::from("<[({".contains(*letter))).saturating_sub(usize::from(">])}".contains(*letter)));
            depth == 0 && !">])}".contains(*letter)
        }),
    );
    let spaced = outside.replace([':', '='], " : ").replace(',', " ");
    let words = Vec::from_iter([""].into_iter().chain(spaced.split_whitespace()));
    let names = words.windows(2).filter(|pair| !pair.contains(&":"));
    Some(names.map(|pair| pair[1].trim_start_matches('$').trim_end_matches('?').into()).collect())
}

impl Compiler<'_> {
    /// The result of the closure that a command was given.
    pub fn top_level(&self, value: &Value, argument: Slot, input: Slot) -> Run<Slot> {
        let closure = Closure { is_condition: true, ..Self::captured(value.as_closure()?, value.span()) };
        self.test(&closure, argument, input)
    }

    /// Runs a closure of one argument. A row condition that is just a variable gives what that holds, which may be a closure.
    pub fn test(&self, closure: &Closure, argument: Slot, input: Slot) -> Run<Slot> {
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

    pub fn parameters_of(&self, closure: &Closure) -> Run<Vec<String>> {
        let bare = Value::closure(ShellClosure { block_id: closure.block, captures: Vec::new() }, closure.span);
        let source = self.ask("view source", EvaluatedCall::new(closure.span).with_positional(bare))?;
        let names = source.as_ref().and_then(|source| parameter_names(source.as_str().ok()?));
        Ok(names.unwrap_or_else(|| Vec::from_iter(closure.is_condition.then(|| IT.into()))))
    }

    pub fn apply(&self, closure: &Closure, arguments: &[Slot], input: Slot) -> Run<Slot> {
        let (names, mut scope) = (self.parameters_of(closure)?, closure.scope.clone());
        if names.len() > arguments.len() || names.iter().any(|name| name.starts_with("...")) {
            return refuse(
                closure.span,
                format!("this closure is given {} arguments, and each parameter needs one", arguments.len()),
            );
        }
        scope.parameters.extend(names.into_iter().zip(arguments.iter().cloned()));
        self.run_block(closure.block, scope, input)
    }

    /// A row condition names a column without any variable, and then loads `$it`.
    pub fn variable_name(&self, id: VarId, span: Span) -> Run<String> {
        if let Some(known) = self.answers.borrow().variable_names.get(&id) {
            return Ok(known.clone());
        }
        let source = self.source(span)?;
        let name = source.strip_prefix('$').and_then(|rest| rest.split(['.', '?', '!']).next()).unwrap_or(IT);
        Ok(self.answers.borrow_mut().variable_names.entry(id).or_insert(name.into()).clone())
    }

    /// What a variable holds, if the scope has it.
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
        let unknown = "the shell does not give this variable to a plugin; put its value in one of your own, with `let`";
        self.find(scope, id, span)?.map_or_else(|| refuse(span, unknown), Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::parameter_names;

    #[test]
    fn parameters_are_read_without_their_types_and_defaults() {
        let names = |source| parameter_names(source).map(|names| names.join(" "));
        assert_eq!(names("{|a, b| $a | $b }").unwrap(), "a b");
        assert_eq!(names("{ |$row: record<x: int, y: list<int>> n = [1 2], last?: int| 1 }").unwrap(), "row n last");
        assert_eq!(names("{|a # the first\n b| 1 }").unwrap(), "a b");
        assert_eq!(names("{|| 1 }").unwrap(), "");
        assert_eq!(names("{ $in | length }"), None);
        assert_eq!(names("a > 1"), None);
    }
}
