//! `get`: a cell path, or a look-up of each row's key in a record or a list.

use super::arguments::Arguments;
use super::compiler::Compiler;
use super::slot::{Run, Slot, refuse};
use crate::columnar::{Cell, Chunk, Column, Meaning, Mixed};
use crate::error::Error;
use crate::plugin::input::push_cell;
use crate::table::{Answer, CellFunction, Expr, Function, Gives, Literal, Takes};
use arrow_array::{Array, StringViewArray};
use nu_protocol::ast::{CellPath, PathMember};
use nu_protocol::{FromValue, Value};
use std::collections::HashMap;

pub fn get(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (span, key) = (arguments.span, arguments.next()?);
    let is_optional = arguments.switch("optional")? | arguments.switch("ignore-errors")?;
    if let Some(path) = key.known() {
        let mut members = CellPath::from_value(path)?.members;
        members.iter_mut().filter(|_| is_optional).for_each(PathMember::make_optional);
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
    let (mut cells, len) = (Mixed::default(), values.len());
    cells.keeps_text = true;
    values.iter().try_for_each(|value| push_cell(&mut cells, value))?;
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
    // Text is text, whatever it spells.
    let texts = values.iter().map(|value| if value.is_nothing() { Some(None) } else { value.as_str().ok().map(Some) });
    let texts = texts.collect::<Option<StringViewArray>>().filter(|texts| texts.null_count() < len);
    let cells = texts.map_or_else(|| Chunk::of_mixed(cells), |texts| Chunk::new(texts, Meaning::Text));
    let column = Literal::of_column(&Column::inferred("", cells.into()), vec![len], false);
    Ok(Expr::of_cells(place.into(), [compiler.cell(&key, span)?]).function(Function::Pick(column.into())).into())
}
