//! Values that stand beside the input of an operation.

use super::call::Context;
use super::failure::{Failure, Outcome};
use super::input::{Reading, column, push_cell, with_cell};
use super::symbol::{NO_CELLS, Symbol, TYPE_NAME};
use crate::gpu::Gpu;
use crate::table::cells::{Chunk, Mixed};
use crate::table::expression::{Expression, Term};
use crate::table::{Frame, Operand};
use nu_protocol::Value;
use std::sync::Arc;

impl Context<'_> {
    /// The right side of an operation. Beside complex numbers, `{re, im}` is one of them.
    pub fn operand(&self, gpu: &Gpu, value: &Value, is_beside_complex: bool) -> Outcome<Operand> {
        let is_single =
            |value: &Value| !matches!(value, Value::Custom { .. } | Value::List { .. } | Value::Range { .. });
        match value {
            Value::Record { val, .. } => {
                let record =
                    self.contents_of(gpu, value, Reading { complex: is_beside_complex, ..Reading::ANYTHING })?;
                Ok(Operand::new(gpu, &record, val.values().all(is_single))?)
            }
            _ if is_single(value) => with_cell(value, |cell| Operand::Term(Term::plain(gpu, cell))),
            _ => {
                let reading = if is_beside_complex { Reading::complex(true) } else { Reading::ANYTHING };
                Ok(Operand::new(gpu, &self.contents_of(gpu, value, reading)?, false)?)
            }
        }
    }

    /// A value as a part of the expressions that a symbol belongs with.
    pub fn expression(&self, beside: Symbol, value: &Value) -> Outcome<Expression> {
        let symbols = &self.store.symbols;
        match Symbol::of(value) {
            Some(symbol) => symbols.get(symbol, beside, value.span()),
            None => self.constant(&self.watched(symbols.gpu(beside, value.span())?), value),
        }
    }

    /// An expression without columns.
    pub fn constant(&self, gpu: &Gpu, value: &Value) -> Outcome<Expression> {
        if value.as_str().is_ok_and(|text| text.contains(&format!("<{TYPE_NAME}>"))) {
            return Err(Failure::at(value.span(), format!("a column cannot be put into text: {NO_CELLS}")));
        }
        match self.operand(gpu, value, false)? {
            Operand::Term(term) => Ok(term.into()),
            Operand::Table { .. } => Err(Failure::at(
                value.span(),
                "expected a value, or an array with one for each row, not a table or a record",
            )),
        }
    }

    /// A list of any values as a column, with its cells as they came. A table stays one, and the bool says so.
    pub fn labels(&self, gpu: &Gpu, value: &Value) -> Outcome<(Arc<Frame>, bool)> {
        let contents = match value {
            Value::List { vals, .. } if !vals.iter().any(|item| item.as_record().is_ok()) => {
                let mut cells = Mixed::default();
                vals.iter().try_for_each(|item| push_cell(&mut cells, item))?;
                column(gpu, Chunk::of_mixed(cells))
            }
            _ => self.contents_of(gpu, value, Reading::ANYTHING)?,
        };
        let frame = contents.frame(gpu).map_err(|error| Failure::at(value.span(), error))?;
        Ok((frame, contents.is_table()))
    }
}
