//! Runs a condition or a closure once, to learn its expression.

use super::call::Context;
use super::captures;
use super::failure::{Failure, Outcome};
use super::symbol::{NO_CELLS, Symbol, TYPE_NAME};
use crate::columnar::no_such_column;
use crate::gpu::Gpu;
use crate::table::Expr;
use nu_protocol::casing::Casing;
use nu_protocol::{CustomValue, IntoSpanned, LabeledError, Span, Value};

const PLAIN_BOOL: &str = "this is a plain bool, and does not depend on the row";

/// The shell answers `in` and `not-in` itself, for the symbol rather than for its cells.
const IS_IN: &str =
    "Nushell answers `in` and `not-in` itself, for all the rows at once, so write `($it.name | gpu is-in [a b])`";

pub fn plain_bool(span: Span) -> Failure {
    Failure::at(span, format!("{PLAIN_BOOL}. {IS_IN}; and for `is-empty`, `== null`"))
}

/// A step of a cell path.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub casing: Casing,
    pub optional: bool,
}

impl Name<'_> {
    pub fn among<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        let is_alike =
            |name: &&&str| self.casing == Casing::Insensitive && name.to_lowercase() == self.text.to_lowercase();
        names.iter().find(|&&name| name == self.text).or_else(|| names.iter().find(is_alike)).copied()
    }
}

/// What a closure is given.
pub enum Subject<'a> {
    Row(Vec<&'a str>),
    /// The items of an array, as a column of this name.
    Item(&'a str),
}

pub enum Learnt {
    Expression(Expr),
    /// It did not depend on its argument.
    Value(Value),
}

/// `==` with a stand-in on its left gives a plain bool too.
fn plain_bool_beside_arrays(span: Span) -> Failure {
    Failure::at(span, format!("{PLAIN_BOOL}: {}. Also, {IS_IN}", captures::USES))
}

/// Says why a closure failed, where the shell's own words would mislead.
fn explained(error: LabeledError, has_captured_arrays: bool) -> Failure {
    let Some(span) = error.labels.first().map(|label| label.span) else { return Failure::Labeled(error.into()) };
    let text = format!("{} {:?}", error.msg, error.labels);
    // The shell refuses `and`, `or` and `xor` with a plain bool on their left, which is what `in` leaves there.
    let is_beside_bool =
        ["'and'", "'or'", "'xor'"].iter().any(|operator| text.contains(operator)) && text.contains(TYPE_NAME);
    // Only the shell's own errors have a code.
    let is_about_stand_in = error.code.is_some() && text.contains(captures::STAND_IN_TYPE);
    match has_captured_arrays {
        true if is_about_stand_in => Failure::at(span, captures::USES),
        true if is_beside_bool || text.contains(PLAIN_BOOL) => plain_bool_beside_arrays(span),
        false if is_beside_bool => plain_bool(span),
        _ => Failure::Labeled(error.into()),
    }
}

impl Context<'_> {
    /// Anything but a closure is its own result.
    pub fn learn(&self, gpu: &Gpu, mut value: Value, subject: Subject) -> Outcome<Learnt> {
        let (symbols, span) = (&self.store.symbols, value.span());
        let columns = if let Subject::Row(names) = &subject {
            names.iter().map(|&name| name.into()).collect()
        } else {
            Vec::new()
        };
        let running = symbols.start(gpu.detached()?, columns);
        let argument = match subject {
            Subject::Row(_) => running.row.clone_value(span),
            Subject::Item(name) => symbols.add(running.row, Expr::column(name), span)?,
        };
        // A row condition that is just a variable gives what that holds, which may be a closure.
        for _ in 0..2 {
            if value.as_closure().is_err() {
                break;
            }
            let has_captured_arrays = captures::hide(&mut value)?;
            let closure = value.into_closure()?.into_spanned(span);
            value = match self.engine.eval_closure(&closure, vec![argument.clone()], Some(argument.clone())) {
                Ok(Value::Bool { .. }) if has_captured_arrays => return Err(plain_bool_beside_arrays(span)),
                Ok(Value::Bool { .. }) => return Err(plain_bool(span)),
                result => result.map_err(|error| explained(error.into(), has_captured_arrays))?,
            };
            captures::restore(&mut value);
        }
        match Symbol::of(&value) {
            Some(symbol) => symbols.get(symbol, running.row, span).map(Learnt::Expression),
            // A command of the shell has answered for the symbol itself.
            None if symbols.has_read_a_column(running.row, span)? => Err(Failure::at(
                span,
                format!("this reads a column, and gives a plain {}: {NO_CELLS}", value.get_type()),
            )),
            None => Ok(Learnt::Value(value)),
        }
    }

    /// The same as an expression in either case.
    pub fn learn_expression(&self, gpu: &Gpu, value: Value, subject: Subject) -> Outcome<Expr> {
        match self.learn(gpu, value, subject)? {
            Learnt::Expression(expression) => Ok(expression),
            Learnt::Value(value) => self.constant(gpu, &value),
        }
    }

    /// A column of the row that a closure was given.
    pub fn column_of(&self, row: Symbol, name: Name) -> Outcome<Value> {
        let (symbols, span) = (&self.store.symbols, self.span);
        if !row.is_row() {
            return Err(Failure::at(
                span,
                format!("this is a cell, and has no column `{}`; the item of a list is `$it`", name.text),
            ));
        }
        let columns = symbols.columns(row, span)?;
        let names: Vec<&str> = columns.iter().map(String::as_str).collect();
        let expression = match name.among(&names) {
            Some(name) => Expr::column(name),
            None if name.optional => self.expression(row, &Value::nothing(span))?,
            None => return Err(Failure::at(span, no_such_column(name.text, names.into_iter()))),
        };
        symbols.add(row, expression, span)
    }
}
