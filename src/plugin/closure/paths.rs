//! Follows cell paths.

use super::compiler::Compiler;
use super::known::has_handle;
use super::slot::{Run, Slot, refuse};
use crate::columnar::no_such_column;
use crate::plugin::facts::{self, Name};
use crate::plugin::failure::Failure;
use crate::plugin::handle::Handle;
use crate::table::Expr;
use nu_protocol::ast::PathMember;
use nu_protocol::{Span, Value};

impl Compiler<'_> {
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
        let (PathMember::String { span, optional, .. } | PathMember::Int { span, optional, .. }) = *member;
        let name = match member {
            PathMember::String { val, casing, .. } => Some(Name { text: val, casing: *casing, optional }),
            PathMember::Int { .. } => None,
        };
        let found = match (&slot, name, member) {
            (Slot::Row | Slot::Group(_), Some(name), _) => {
                let column = match self.columns.map(|columns| (name.among(columns), columns)) {
                    None => Expr::column(name.text),
                    Some((Some(found), _)) => Expr::column(found),
                    Some((None, _)) if optional => return Ok(Expr::missing().into()),
                    Some((None, columns)) => {
                        return Err(Failure::at(span, no_such_column(name.text, columns.iter().copied())).into());
                    }
                };
                Some(
                    if let Slot::Group(Some(condition)) = &slot { column.filter(condition.clone()) } else { column }
                        .into(),
                )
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
