//! Compiles `if`, `match`, `and` and `or` by if-conversion: both arms of a branch that depends on the row are run, and
//! their two states are merged.

use super::machine::{Machine, State};
use super::slot::{Run, Slot, Stop, refuse};
use crate::table::Expr;
use nu_protocol::ast::{Boolean, Comparison, Operator, Pattern};
use nu_protocol::engine::Matcher;
use nu_protocol::{LabeledError, RegId, Span, Value};

/// The outcome of running one arm of a branch.
struct Arm {
    state: State,
    /// Whether the shell would fail in this arm. The state's only statement is then that failure.
    has_failed: bool,
}

impl Machine<'_> {
    /// Runs an arm that only some rows take.
    fn arm(&self, before: &State, start: usize, end: usize) -> Run<Arm> {
        let fresh = || State { statements: Vec::new(), ..before.clone() };
        let mut state = fresh();
        let outer = self.compiler.is_in_branch.replace(true);
        let outcome = self.run(&mut state, start, end);
        self.compiler.is_in_branch.set(outer);
        match outcome {
            Ok(()) => Ok(Arm { state, has_failed: false }),
            Err(Stop::Raised(error)) => {
                let failure = Expr::failure(true.into(), LabeledError::from(*error).msg);
                Ok(Arm { state: State { statements: vec![failure], ..fresh() }, has_failed: true })
            }
            Err(refused) => Err(refused),
        }
    }

    /// Branches to `targets[0]` where a condition is true, and otherwise to `targets[1]`. Returns the index of the next
    /// instruction to run, which is where the arms meet if the condition depends on the row.
    fn choose(&self, state: &mut State, place: usize, condition: &Slot, targets: [usize; 2]) -> Run<usize> {
        let (span, end) = (self.block.0.spans[place], self.post_dominators[place]);
        if let Some(known) = condition.as_value().filter(|_| !condition.is_handle()) {
            return Ok(targets[usize::from(!known.as_bool()?)]);
        }
        let condition = self.compiler.cell(condition, span)?;
        let arms = [self.arm(state, targets[0], end)?, self.arm(state, targets[1], end)?];
        let merge = Merge { machine: self, condition: &condition, arms: &arms, span };
        for (register, slot) in state.registers.iter_mut().enumerate() {
            *slot = merge.slot(slot, |state| &state.registers[register]);
        }
        for (id, slot) in &mut state.scope.variables {
            *slot = merge.slot(slot, |state| &state.scope.variables[id]);
        }
        state.result = merge.slot(&state.result, |state| &state.result);
        // A merged cell carries the statements of its arms. If no register has one, they need a choice of their own.
        let has_statements = arms.iter().any(|arm| !arm.state.statements.is_empty());
        let is_chosen = |slot: &Slot| matches!(slot, Slot::Cell(expr) if expr.is_choice_by(&condition));
        if has_statements && !self.compiler.aggregates && !state.registers.iter().chain([&state.result]).any(is_chosen)
        {
            let [then, otherwise] = arms.map(|arm| Expr::missing().after(arm.state.statements));
            state.statements.push(Expr::when(condition, then, otherwise));
        }
        Ok(end)
    }

    pub fn branch_if(&self, state: &mut State, place: usize, register: RegId, target: usize) -> Run<usize> {
        let condition = state.take(register);
        self.choose(state, place, &condition, [target, place + 1])
    }

    /// Runs the right side of `and` or `or`, or a guard, and returns its value from `register`. Only the rows that an
    /// earlier test has left undecided reach these instructions.
    fn run_conditional_test(&self, state: &mut State, [start, end]: [usize; 2], register: RegId) -> Run<Slot> {
        let Arm { state: mut after, has_failed } = self.arm(state, start, end)?;
        for (id, slot) in &mut state.scope.variables {
            *slot = if slot.is(&after.scope.variables[id]) { slot.clone() } else { Slot::Undecided };
        }
        let test = if has_failed { Slot::Empty } else { after.take(register) };
        if after.statements.is_empty() {
            return Ok(test);
        }
        Ok(self.compiler.cell_or_missing(&test, self.block.0.spans[end])?.after(after.statements).into())
    }

    pub fn match_arm(
        &self,
        state: &mut State,
        place: usize,
        pattern: &Pattern,
        register: RegId,
        target: usize,
    ) -> Run<usize> {
        let (compiler, subject, span) = (self.compiler, state.get(register), self.block.0.spans[place]);
        let is_plain = subject.known().is_some() && !subject.is_handle();
        if let Some((operator, right)) = self.block.short_circuit(register, target).filter(|_| !is_plain) {
            let right = self.run_conditional_test(state, [place + 1, target - 1], right)?;
            state.put(
                register,
                compiler.operate(&subject, Operator::Boolean(operator), &right, self.block.0.spans[target - 1])?,
            );
            return Ok(target);
        }
        let matches = self.matches(state, pattern, &subject, span)?;
        let Some(guard) = self.block.guard(place, target).filter(|_| matches.as_bool() != Some(false)) else {
            return self.choose(state, place, &matches, [target, place + 1]);
        };
        let passes = if matches.as_bool().is_some() {
            self.run(state, target, guard.end).map(|()| state.take(guard.register))?
        } else {
            let holds = self.run_conditional_test(state, [target, guard.end], guard.register)?;
            compiler.operate(&matches, Operator::Boolean(Boolean::And), &holds, span)?
        };
        self.choose(state, place, &passes, [guard.arm, place + 1])
    }

    /// Returns a slot that tells whether a pattern matches, and stores the pattern's variables.
    fn matches(&self, state: &mut State, pattern: &Pattern, subject: &Slot, span: Span) -> Run<Slot> {
        let (compiler, known) = (self.compiler, |holds: bool| Ok(Value::bool(holds, span).into()));
        if let Some(value) = subject.known().filter(|_| !subject.is_handle()) {
            let mut variables = Vec::new();
            let holds = pattern.match_value(&value, &mut variables);
            state.scope.variables.extend(variables.into_iter().map(|(id, value)| (id, value.into())));
            return known(holds);
        }
        let mut joined = |operator: Boolean, parts: &mut dyn Iterator<Item = (&Pattern, Slot)>| {
            let tests = parts
                .map(|(pattern, subject)| self.matches(state, pattern, &subject, span))
                .collect::<Run<Vec<_>>>()?;
            compiler.join(tests, operator, span)
        };
        let is_fixed = |pattern: &Pattern| !matches!(pattern, Pattern::Rest(_) | Pattern::IgnoreRest);
        match (pattern, subject) {
            (Pattern::IgnoreValue, _) => known(true),
            (Pattern::Value(value), _) => {
                let test = if matches!(value, Value::Range { .. }) { Comparison::In } else { Comparison::Equal };
                compiler.operate(subject, Operator::Comparison(test), &value.clone().into(), span)
            }
            (Pattern::Or(patterns), _) if pattern.variables().is_empty() => {
                joined(Boolean::Or, &mut patterns.iter().map(|own| (&own.pattern, subject.clone())))
            }
            (Pattern::List(patterns), Slot::List(items))
                if patterns.len() == items.len() && patterns.iter().all(|own| is_fixed(&own.pattern)) =>
            {
                joined(Boolean::And, &mut patterns.iter().map(|own| &own.pattern).zip(items.iter().cloned()))
            }
            (&Pattern::Variable(id), _) => {
                state.scope.variables.insert(id, subject.clone());
                known(true)
            }
            _ => refuse(
                span,
                "a pattern for what depends on the row can be a value, a range, `_`, a variable, or a written list of those",
            ),
        }
    }
}

/// The two arms of a branch, whose slots are to be merged by its condition.
struct Merge<'a> {
    machine: &'a Machine<'a>,
    condition: &'a Expr,
    arms: &'a [Arm; 2],
    span: Span,
}

impl Merge<'_> {
    /// Returns what a register or a variable holds after the branch. `place` finds it in the state of an arm.
    fn slot<'s>(&'s self, before: &Slot, place: impl Fn(&'s State) -> &'s Slot) -> Slot {
        let sides = self.arms.each_ref().map(|arm| place(&arm.state));
        let is_untouched = sides.iter().all(|side| side.is(before));
        let has_failure = self.arms.iter().any(|arm| arm.has_failed);
        if is_untouched || sides[0].is(sides[1]) && !has_failure && !matches!(sides[0], Slot::Cell(_) | Slot::Known(_))
        {
            return sides[0].clone();
        }
        self.either([0, 1].map(|side| (!self.arms[side].has_failed).then_some(sides[side])))
    }

    /// Returns the choice between two slots, field by field for records with the same names. A side is `None` if its
    /// arm has failed.
    fn either(&self, sides: [Option<&Slot>; 2]) -> Slot {
        if let [Some(Some(then)), Some(Some(otherwise))] = sides.map(|side| side.map(Slot::fields))
            && then.iter().map(|field| &field.0).eq(otherwise.iter().map(|field| &field.0))
        {
            let field = |((name, a), (_, b)): (&(String, Slot), &(String, Slot))| {
                (name.clone(), self.either([Some(a), Some(b)]))
            };
            return Slot::Record(Vec::from_iter(then.iter().zip(&otherwise).map(field)).into());
        }
        let cell = |side: usize| {
            let cell = self.machine.compiler.cell_or_missing(sides[side].unwrap_or(&Slot::Empty), self.span).ok()?;
            Some(cell.after(self.arms[side].state.statements.clone()))
        };
        cell(0)
            .zip(cell(1))
            .map_or(Slot::Undecided, |(then, otherwise)| Expr::when(self.condition.clone(), then, otherwise).into())
    }
}
