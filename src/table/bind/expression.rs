//! Binds an expression, from its leaves up.

use super::binder::Binder;
use super::term::Term;
use crate::columnar::Cell;
use crate::elementwise::Operator;
use crate::error::Result;
use crate::shape::DType;
use crate::table::description::{Resolved, Subject};
use crate::table::expr::{Expr, Form};
use crate::table::operation::{Binary, Function};
use crate::table::program::{Op, Typed};
use foldhash::HashMap;
use std::sync::Arc;

pub struct Walk<'a> {
    pub binder: &'a mut Binder,
    /// It has the expression, or one that this is a part of.
    pub resolved: &'a Resolved,
    /// The term of each column.
    pub column: &'a dyn Fn(&str) -> Term,
    /// The terms of the parts that have been bound, by their addresses.
    pub bound: HashMap<usize, Term>,
}

impl Walk<'_> {
    pub fn term(&mut self, expr: &Expr) -> Result<Term> {
        let address = Arc::as_ptr(&expr.0) as usize;
        if let Some(known) = self.bound.get(&address) {
            return Ok(known.clone());
        }
        let term = match &expr.0.form {
            Form::Column(name) => (self.column)(name),
            Form::Literal(literal) => self.binder.literal(literal, self.resolved.part_starts.clone()),
            Form::Function(input, function) => {
                let input = self.term(input)?;
                self.binder.function(&input, function, self.resolved.inferred(Subject::Node(address)))?
            }
            Form::Binary(left, operation, right) => self.of_binary(left, *operation, right)?,
            Form::TooDeep => unreachable!("it is refused before it is resolved"),
        };
        self.bound.insert(address, term.clone());
        Ok(term)
    }

    fn of_binary(&mut self, left: &Expr, operation: Binary, right: &Expr) -> Result<Term> {
        let left = self.term(left)?;
        let right = match operation {
            Binary::Operator(Operator::And | Operator::Or) if left.dtype() == Some(DType::Bool) => {
                let undecided = self.undecided(&left, operation)?;
                let (outer, bound_outside) = (self.binder.guard.replace(undecided), self.bound.clone());
                let right = self.term(right);
                // What was worked out for some of the rows is of no use to the others.
                (self.binder.guard, self.bound) = (outer, bound_outside);
                right?
            }
            _ => self.term(right)?,
        };
        self.binder.binary(&left, operation, &right)
    }

    /// The rows for which the right of `and` or `or` matters.
    fn undecided(&mut self, left: &Term, operation: Binary) -> Result<Typed> {
        let binder = &mut *self.binder;
        let mut goes_on = binder.numbers(left)?;
        if operation == Operator::Or.into() {
            goes_on = binder.emit(Op::Function(Function::Not), &[goes_on], DType::Bool);
        }
        let truth = binder.constant(Cell::Bool(true), DType::Bool);
        let undecided = binder.emit(Op::Binary(Binary::Fill { nan_too: false }), &[goes_on, truth], DType::Bool);
        Ok(binder
            .guard
            .map_or(undecided, |outer| binder.emit(Op::Binary(Operator::And.into()), &[outer, undecided], DType::Bool)))
    }
}

impl Binder {
    /// `column` gives the term of each column.
    pub fn expression(&mut self, expr: &Expr, resolved: &Resolved, column: &dyn Fn(&str) -> Term) -> Result<Term> {
        Walk { binder: self, resolved, column, bound: HashMap::default() }.term(expr)
    }
}
