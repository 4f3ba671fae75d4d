//! Binds an expression, from its leaves up.

use super::binder::Binder;
use super::term::Term;
use crate::columnar::Cell;
use crate::elementwise::Operator;
use crate::error::{Error, Result};
use crate::shape::DType;
use crate::table::description::{Resolved, Subject};
use crate::table::expr::{Expr, Form};
use crate::table::operation::{Binary, Compound};
use crate::table::program::{Op, Typed};
use foldhash::HashMap;
use std::sync::Arc;

/// The greatest number of nodes that are bound for one expression. A part that both branches of a choice use is bound
/// for each branch, so nested choices can double the steps at each level.
const MOST_VISITS: usize = 1 << 16;

/// The state of a depth-first walk over one expression.
pub struct Walk<'a> {
    pub binder: &'a mut Binder,
    /// The resolved expression that is being bound, or of which a part is.
    pub resolved: &'a Resolved,
    /// A function that gives the term of each column, by name.
    pub column: &'a dyn Fn(&str) -> Term,
    /// The terms of the parts that have been bound, by their addresses.
    pub bound: HashMap<usize, Term>,
    pub visits: usize,
}

impl Walk<'_> {
    pub fn term(&mut self, expr: &Expr) -> Result<Term> {
        let address = Arc::as_ptr(&expr.0) as usize;
        if let Some(known) = self.bound.get(&address) {
            return Ok(known.clone());
        }
        self.visits += 1;
        if self.visits > MOST_VISITS {
            return Err(Error::TooLarge(message!(
                "an expression has more than {MOST_VISITS} operations; work it out in parts"
            )));
        }
        let term = match &expr.0.form {
            Form::Column(name) => (self.column)(name),
            Form::Literal(literal) => self.binder.literal(literal, self.resolved.part_starts.clone()),
            Form::Function(input, function) => {
                let input = self.term(input)?;
                if !function.tests_text() {
                    input.check_settled()?;
                }
                self.binder.function(&input, function, self.resolved.inferred(Subject::Node(address)))?
            }
            Form::Binary(left, operation, right) => self.of_binary(left, *operation, right)?,
            Form::Compound(compound, parts) => self.of_compound(compound, parts)?,
            Form::Aggregate(..) => return Err(not_in_an_aggregation()),
            Form::TooDeep => unreachable!("it is refused before it is resolved"),
        };
        self.bound.insert(address, term.clone());
        Ok(term)
    }

    fn of_binary(&mut self, left: &Expr, operation: Binary, right: &Expr) -> Result<Term> {
        let left = self.term(left)?;
        let right = match operation {
            Binary::Operator(Operator::And | Operator::Or) if left.dtype() == Some(DType::Bool) => {
                // The right side matters unless the left has decided.
                let mut decides = self.binder.numbers(&left)?;
                if operation == Operator::And.into() {
                    decides = self.binder.not(decides);
                }
                let decides = self.binder.is_true(decides);
                let undecided = self.binder.not(decides);
                self.only_where(undecided, right)?
            }
            _ => self.term(right)?,
        };
        if !matches!(right.single(), Some(Cell::Text(_) | Cell::Null)) {
            left.check_settled().and(right.check_settled())?;
        }
        self.binder.binary(&left, operation, &right)
    }

    /// Binds a part so that it raises errors only for the rows in which `matters` is true.
    fn only_where(&mut self, matters: Typed, part: &Expr) -> Result<Term> {
        let guard = self.binder.guard.map_or(matters, |outer| self.binder.and(outer, matters));
        let (outer, bound_outside) = (self.binder.guard.replace(guard), self.bound.clone());
        let term = self.term(part);
        // A part that was bound under the guard holds for only some of the rows, so it cannot be reused outside.
        (self.binder.guard, self.bound) = (outer, bound_outside);
        term
    }

    fn of_compound(&mut self, compound: &Compound, parts: &[Expr]) -> Result<Term> {
        if let (Compound::Choice, [condition, then, otherwise]) = (compound, parts) {
            let condition = self.term(condition)?;
            let holds = self.binder.bools(&condition, "a condition")?;
            let fails = self.binder.not(holds);
            let sides = [(holds, self.only_where(holds, then)?), (fails, self.only_where(fails, otherwise)?)];
            return self.binder.choose(sides);
        }
        let mut terms = parts.iter().map(|part| self.term(part)).collect::<Result<Vec<_>>>()?;
        match compound {
            Compound::Sequence => {
                let last = terms.pop().expect("it has a last part");
                for term in terms.iter().filter(|_| self.binder.may_fail).collect::<Vec<_>>() {
                    self.binder.emit(Op::Keep, &[term.cells()], term.cells().number_type);
                }
                Ok(last)
            }
            Compound::Failure(message) => {
                let fails = self.binder.bools(&terms[0], "a condition")?;
                self.binder.refuse(fails, message.clone());
                Ok(self.binder.missing())
            }
            &Compound::Total { is_mean } => self.binder.total(&terms, is_mean),
            Compound::OfCells(function) => self.binder.of_cells(function, &terms),
            Compound::Narrowed | Compound::Choice => Err(not_in_an_aggregation()),
        }
    }
}

fn not_in_an_aggregation() -> Error {
    Error::Type("a statistic of many rows, or a column that is narrowed for one, has no value for a single row".into())
}

impl Binder {
    /// Binds an expression, and returns its term. `column` gives the term of each column.
    pub fn expression(&mut self, expr: &Expr, resolved: &Resolved, column: &dyn Fn(&str) -> Term) -> Result<Term> {
        Walk { binder: self, resolved, column, bound: HashMap::default(), visits: 0 }.term(expr)
    }
}
