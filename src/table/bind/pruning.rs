//! Turns a filter into a test of statistics, for min/max pruning of the parts of a scan. The test is bound by the same
//! rules as the filter, so both agree on every type.
//!
//! A part is left unread only if no earlier step could have failed in it, and if its schema or its bounds show that it
//! could not change a type.

use super::binary::Coercion;
use super::binder::Binder;
use super::term::Term;
use crate::columnar::Cell;
use crate::elementwise::Operator;
use crate::error::Result;
use crate::shape::DType;
use crate::table::description::Resolved;
use crate::table::expr::{Expr, Form};
use crate::table::literal::Literal;
use crate::table::operation::{Binary, Function};
use crate::table::program::{Output, Program, Test, TextOp, Typed};
use std::collections::HashMap;
use std::sync::Arc;

/// A test has at most this many parts. A part that is used twice would otherwise double them at each level.
const MOST_PARTS: usize = 64;

pub struct Pruning<'a> {
    pub resolved: &'a Resolved,
    /// The term of each column, which must be an input of the table's program.
    pub columns: HashMap<&'a str, Term>,
    /// The number of the condition's parts that have been visited.
    pub parts: usize,
}

/// Builds a program whose one output is some bools. Returns `None` if binding fails, or needs a pass over the cells.
fn program(inputs: usize, bools: impl FnOnce(&mut Binder) -> Result<Typed>) -> Option<Box<Program>> {
    let mut binder = Binder::new(inputs);
    let Typed { value, number_type } = bools(&mut binder).ok().filter(|_| binder.probe.is_none())?;
    let outputs = vec![Output::new(value, number_type.into())];
    Some(Program { steps: binder.steps, outputs, ..Program::default() }.without_dead_steps().into())
}

impl Pruning<'_> {
    /// Returns a test of a condition, or `None` if statistics can never rule the condition out.
    pub fn test(&mut self, condition: &Expr) -> Option<Test> {
        self.parts = Some(self.parts + 1).filter(|&parts| parts <= MOST_PARTS)?;
        match &condition.0.form {
            Form::Binary(left, Binary::Operator(Operator::And), right) => match (self.test(left), self.test(right)) {
                (Some(left), Some(right)) => Some(Test::Both([left, right].into())),
                (left, right) => left.or(right),
            },
            Form::Binary(left, Binary::Operator(Operator::Or), right) => {
                Some(Test::Either(vec![self.test(left)?, self.test(right)?]))
            }
            Form::Function(input, Function::IsTrue) => self.test(input),
            Form::Function(input, Function::IsIn(members) | Function::IsAmong(members))
                if members.len() < MOST_PARTS / 2 =>
            {
                // For constants the whole condition is evaluated, which is exact however the list reads them. The
                // equalities serve only for ranges.
                let equals = |cell| input.binary(Operator::Equal.into(), &Expr::literal(Literal::plain(cell)));
                let ranges = members.cells().map(|cell| self.one(condition, &equals(cell)));
                ranges.collect::<Option<_>>().map(Test::Either)
            }
            _ => self.one(condition, condition),
        }
    }

    /// Returns a test that takes a condition as a whole. Ranges are tested against `comparison` instead.
    pub fn one(&self, condition: &Expr, comparison: &Expr) -> Option<Test> {
        let names = Vec::from_iter(condition.columns().map(|(name, _)| name));
        let inputs = names.iter().map(|name| Some(self.columns.get(name)?.value)).collect::<Option<_>>()?;
        let column =
            |name: &str| Term { value: names.partition_point(|own| *own < name), ..self.columns[name].clone() };
        let of_constants = program(names.len(), |binder| {
            let condition = binder.expression(condition, self.resolved, &column)?;
            binder.bools(&condition, "a condition")
        })?;
        Some(Test::One { inputs, of_constants, of_range: self.of_range(comparison) })
    }

    /// Returns the test of a range, if `comparison` compares a column with a value. NaN passes `!=`, so that operator
    /// has no such test.
    fn of_range(&self, comparison: &Expr) -> Option<(Box<Program>, bool)> {
        use Operator::*;
        let Form::Binary(left, Binary::Operator(operator) | Binary::Shell(operator), right) = &comparison.0.form else {
            return None;
        };
        let (Form::Column(name), Form::Literal(value)) = (&left.0.form, &right.0.form) else { return None };
        let [least, greatest] = [0, 1].map(|value| Term { value, ..self.columns[name.as_str()].clone() });
        // Each row's own wall clock need not lie between those of the bounds.
        if least.column_type.has_own_offsets() {
            return None;
        }
        let ends: &[(&Term, Operator)] = match operator {
            Less | LessOrEqual => &[(&least, *operator)],
            Greater | GreaterOrEqual => &[(&greatest, *operator)],
            Equal => &[(&least, LessOrEqual), (&greatest, GreaterOrEqual)],
            _ => return None,
        };
        let mut is_text = false;
        let program = program(2, |binder| {
            let value = binder.literal(value, None);
            is_text = Coercion::of(&least, (*operator).into(), &value) == Coercion::Text;
            let mut test = |end: &Term, operator: Operator| match value.single() {
                // Bounds are in the order of their bytes, even if they spell dates.
                Some(Cell::Text(text)) if is_text => {
                    let text = text.to_owned();
                    let holds = move |end: &str| Ok(Binary::from(operator).holds_for(end.cmp(&text)));
                    Ok(binder.emit_text(TextOp::Test(Arc::new(holds), None), &[end], DType::Bool).into())
                }
                _ => binder.binary(end, operator.into(), &value),
            };
            let mut answers = ends.iter().map(|&(end, operator)| test(end, operator)).collect::<Result<Vec<Term>>>()?;
            let mut holds = answers.remove(0);
            for other in answers {
                holds = binder.binary(&holds, And.into(), &other)?;
            }
            Ok(holds.cells())
        });
        Some((program?, is_text))
    }
}
