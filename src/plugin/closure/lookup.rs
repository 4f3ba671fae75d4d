//! Compiles `get`, which follows a cell path or looks each row's key up in a record or a list.

use super::arguments::Arguments;
use super::compiler::Compiler;
use super::slot::{Run, Slot, refuse};
use crate::columnar::Cell;
use crate::error::Error;
use crate::table::{Answer, CellFunction, Expr, Gives, Takes};
use nu_protocol::ast::{CellPath, PathMember};
use nu_protocol::{FromValue, Value};
use std::collections::HashMap;

pub fn get(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (span, key) = (arguments.span, arguments.next()?);
    let is_optional = arguments.switch("optional")? | arguments.switch("ignore-errors")?;
    if let Some(path) = key.known() {
        let ignores_case = arguments.switch("ignore-case")?;
        let mut members = CellPath::from_value(path)?.members;
        members.iter_mut().filter(|_| is_optional).for_each(PathMember::make_optional);
        members.iter_mut().filter(|_| ignores_case).for_each(PathMember::make_insensitive);
        return compiler.follow_members(input.clone(), &members);
    }
    let (names, values): (Option<HashMap<String, i64>>, Vec<Value>) = match input.known() {
        Some(Value::Record { val, .. }) => {
            (Some(val.columns().cloned().zip(0..).collect()), val.values().cloned().collect())
        }
        Some(Value::List { vals, .. }) => (None, vals.to_vec()),
        _ => {
            return refuse(
                span,
                "a key that depends on the row can be looked up only in a record or a list that does not",
            );
        }
    };
    let len = values.len();
    let place = move |cells: &[Cell]| {
        let found = match (cells[0], &names) {
            (Cell::Null, _) => return Ok(Answer::Missing),
            (Cell::Text(name), Some(names)) => names.get(name).copied(),
            (Cell::Int(index @ 0..), None) => Some(index).filter(|&index| (index as usize) < len),
            (other, Some(_)) => {
                return Err(Error::Type(message!("a record is looked up by text, not by {other}; use `into string`")));
            }
            (other, None) => {
                return Err(Error::Type(message!("a list is looked up by an index from 0, not by {other}")));
            }
        };
        let absent =
            || Error::Value(message!("there is nothing at {}; `get --optional` gives null for that", cells[0]));
        found.map(Answer::Int).or(is_optional.then_some(Answer::Missing)).ok_or_else(absent)
    };
    let place = CellFunction { takes: &[Takes::Shown], gives: Gives::Int, may_fail: true, apply: Box::new(place) };
    compiler.pick(values, Expr::of_cells(place.into(), [compiler.cell(&key, span)?]))
}
