//! Follows cell paths, such as `$row.http.status`, into slots.

use super::compiler::{Compiler, Picked};
use super::known::has_handle;
use super::slot::{Run, Slot, refuse};
use crate::columnar::{Chunk, Column, Meaning, Mixed, no_such_column};
use crate::plugin::facts::{self, Name};
use crate::plugin::failure::Failure;
use crate::plugin::handle::Handle;
use crate::plugin::input::push_cell;
use crate::table::{Expr, Function, Literal};
use arrow_array::{Array, StringViewArray};
use nu_protocol::ast::PathMember;
use nu_protocol::{Span, Value};
use std::rc::Rc;

/// Converts values to cells. Text stays text, even if it spells a number or a missing cell.
fn cells_of(values: &[Value]) -> Run<Chunk> {
    let texts = values.iter().map(|value| if value.is_nothing() { Some(None) } else { value.as_str().ok().map(Some) });
    if let Some(texts) = texts.collect::<Option<StringViewArray>>().filter(|texts| texts.null_count() < values.len()) {
        return Ok(Chunk::new(texts, Meaning::Text));
    }
    let mut cells = Mixed::default();
    cells.keeps_text = true;
    values.iter().try_for_each(|value| push_cell(&mut cells, value))?;
    Ok(Chunk::of_mixed(cells))
}

fn name_of(member: &PathMember) -> Option<Name<'_>> {
    let &PathMember::String { ref val, casing, optional, .. } = member else { return None };
    Some(Name { text: val, casing, optional })
}

impl Compiler<'_> {
    /// Returns a cell that holds, for each row, the one of `values` at that row's index.
    pub fn pick(&self, values: Vec<Value>, index: Expr) -> Run<Slot> {
        let column = Literal::of_column(&Column::inferred("", cells_of(&values)?.into()), vec![values.len()], false);
        let cell = index.function(Function::Pick(column.into()));
        self.picked.borrow_mut().push(Picked { cell: cell.clone(), values, index }.into());
        Ok(cell.into())
    }

    /// Follows a path into a cell that was looked up in some values. It follows the path in each of the values, and
    /// looks the same index up in the results.
    fn follow_picked(&self, Picked { values, index, .. }: &Picked, members: &[PathMember]) -> Run<Slot> {
        let follow = |value: &Value| match value.follow_cell_path(members) {
            Ok(inner) => Ok(inner.into_owned()),
            Err(error) => Err(Failure::from(error)),
        };
        self.pick(values.iter().map(follow).collect::<Result<_, _>>()?, index.clone())
    }

    /// Returns the column that the first names of a path lead to, and the rest of the path. The path starts at the row,
    /// or at the records of the column `above`.
    fn column_at<'p>(&self, above: Option<&str>, path: &'p [PathMember]) -> Run<(Expr, &'p [PathMember])> {
        let names = Vec::from_iter(path.iter().map_while(name_of));
        let joined = |count: usize| {
            Vec::from_iter(above.into_iter().chain(names[..count].iter().map(|name| name.text))).join(".")
        };
        let Some(table) = self.table else { return Ok((Expr::column(&joined(names.len())), &path[names.len()..])) };
        // A column's own name may have dots in it.
        if let Some(count) =
            (1..=names.len()).rfind(|&count| table.select([joined(count)]).is_ok()).filter(|&count| count > 1)
        {
            return Ok((Expr::column(&joined(count)), &path[count..]));
        }
        let members = above.map(|column| table.members_of(column)).transpose()?;
        let known =
            members.as_ref().map_or_else(|| table.names(), |members| members.iter().map(String::as_str).collect());
        match (names[0].among(&known), above) {
            (Some(found), None) => Ok((Expr::column(found), &path[1..])),
            (Some(found), Some(column)) => Ok((Expr::column(&format!("{column}.{found}")), &path[1..])),
            (None, _) if names[0].optional && (above.is_none() || !known.is_empty()) => Ok((Expr::missing(), &[])),
            (None, _) => {
                let error =
                    table.select([joined(1)]).err().unwrap_or_else(|| no_such_column(&joined(1), known.into_iter()));
                Err(Failure::at(path[0].span(), error).into())
            }
        }
    }

    pub fn follow(&self, slot: Slot, path: &Slot, span: Span) -> Run<Slot> {
        match path.as_value() {
            Some(Value::CellPath { val, .. }) => self.follow_members(slot, &val.members),
            _ => refuse(span, "a cell path cannot depend on the row"),
        }
    }

    pub fn follow_members(&self, slot: Slot, members: &[PathMember]) -> Run<Slot> {
        let Some((member, rest)) = members.split_first() else { return Ok(slot) };
        if let Some(value) = slot.known().filter(|value| !has_handle(value)) {
            return Ok(value.follow_cell_path(members)?.into_owned().into());
        }
        let is_it = |picked: &&Rc<Picked>| matches!(&slot, Slot::Cell(cell) if cell.is(&picked.cell));
        let picked = self.picked.borrow().iter().find(is_it).cloned();
        if let Some(picked) = picked {
            return self.follow_picked(&picked, members);
        }
        let (PathMember::String { span, optional, .. } | PathMember::Int { span, optional, .. }) = *member;
        let found = match (&slot, name_of(member), member) {
            (Slot::Row | Slot::Group(_), Some(_), _) => {
                let (cells, rest) = self.column_at(None, members)?;
                let cells = match &slot {
                    Slot::Group(Some(condition)) => cells.filter(condition.clone()),
                    _ => cells,
                };
                return self.follow_members(cells.into(), rest);
            }
            (Slot::Cell(cell), Some(_), _) if let (Some(column), Some(_)) = (cell.as_column(), self.table) => {
                let (cells, rest) = self.column_at(Some(column), members)?;
                return self.follow_members(cells.into(), rest);
            }
            (Slot::Known(value), Some(name), _) if let Value::Custom { val, .. } = &**value => {
                Some(self.adopt(facts::field(self.call, Handle::of(val.as_ref(), span)?, name)?))
            }
            (_, Some(name), _) if let Some(fields) = slot.fields() => {
                let found = name.among(&Vec::from_iter(fields.iter().map(|(own, _)| own.as_str())));
                fields.iter().find(|(own, _)| Some(own.as_str()) == found).map(|(_, field)| field.clone())
            }
            (_, _, &PathMember::Int { val, .. }) if let Some(items) = slot.items() => items.get(val).cloned(),
            (Slot::Cell(_), Some(name), _) => {
                return refuse(
                    span,
                    format!("this is a cell, and has no column `{}`; the item of a list is `$it`", name.text),
                );
            }
            _ => {
                return refuse(
                    span,
                    "this part of a cell path cannot be compiled; `first` and `last` give the cells of a group",
                );
            }
        };
        match found {
            Some(inner) => self.follow_members(inner, rest),
            None if optional => Ok(Value::nothing(span).into()),
            None => refuse(span, "the list or the record has no such part"),
        }
    }
}
