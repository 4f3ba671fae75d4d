//! Decides whether two sides meet as numbers, text or dates.

use super::operation::Binary;
use super::term::Term;
use super::written::filled_as_written;
use super::{dates, numbers, text};
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::remedy::Remedy;
use crate::shape::DType;
use crate::table::quantity::Quantity;

pub fn binary(gpu: &Gpu, left: &Term, operation: Binary, right: &Term) -> Result<Term> {
    if let Some(ordered) = [left, right].into_iter().find(|side| side.column.kind.has_own_order && operation.orders()) {
        let problem = "are categories with an order of their own, which is not read";
        return Err(Error::Type(
            Remedy::TestMembers.after(format!("the values of column `{}` {problem}", ordered.column.name)),
        ));
    }
    let is_with_missing = right.is_null() || operation.compares() && right.spells_missing() && !left.is_words();
    match operation {
        Binary::Operator(operator) if is_with_missing && operation.tests_equality() => {
            let cells = if left.dtype().is_none() { &text::presence(gpu, left)? } else { left };
            Ok(elementwise::is_missing(gpu, &cells.numbers()?.array, operator == Operator::Equal)?.into())
        }
        Binary::Operator(_) if is_with_missing => {
            Err(Error::Type(format!("{} takes only == and !=, which test for a missing cell", right.describe())))
        }
        Binary::StartsWith | Binary::EndsWith => text::compare(gpu, left, operation, right),
        Binary::Mask if left.has_text() && left.column.kind.is_label => text::mask(gpu, left, right),
        Binary::Mask => numbers::apply(gpu, left.numbers()?, operation, right.numbers()?, false),
        _ if dates::are_dates(left, operation, right) => dates::apply(gpu, left, operation, right),
        _ if operation.compares() && text::are_text(left, right) => text::compare(gpu, left, operation, right),
        Binary::Fill { .. } if text::are_text(left, right) => text::fill(gpu, left, right),
        Binary::Fill { nan_too } if let Some(filled) = filled_as_written(gpu, left, nan_too, right) => Ok(filled),
        _ if operation.compares() && right.adapts && right.dtype().is_none() => Err(Error::Type(
            Remedy::NameColumn.after(format!("cannot compare {} with {}", left.describe(), right.describe())),
        )),
        _ => numbers::apply(
            gpu,
            &beside(gpu, left, operation, right)?,
            operation,
            &beside(gpu, right, operation, left)?,
            right.adapts,
        ),
    }
}

/// The numbers of one side. If it has none to go by, it takes any unit of the other, and where one is chosen, its type.
fn beside(gpu: &Gpu, term: &Term, operation: Binary, other: &Term) -> Result<Quantity> {
    let (own, others) = (term.numbers()?, other.numbers()?);
    if !term.is_untyped() || others.unit.is_none() && !operation.chooses() {
        return Ok(own.clone());
    }
    let dtype = if others.unit.is_some() { DType::Int64 } else { others.array.dtype() };
    let unit = others.unit.filter(|_| operation != Operator::Multiply.into());
    Ok(Quantity { unit, ..own.cast(gpu, dtype)? })
}
