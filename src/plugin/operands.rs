//! Converts the shell's values to the other operands of an operation, beside its input.

use super::call::Context;
use super::failure::{Failure, Outcome};
use super::input::{Reading, column, push_cell, with_cell};
use crate::columnar::{Chunk, Mixed};
use crate::gpu::Gpu;
use crate::table::{Dataset, Expr, Literal, Operand};
use nu_protocol::{Span, Value};

pub fn as_expression(operand: Operand, span: Span) -> Outcome<Expr> {
    match operand {
        Operand::Value(literal) => Ok(Expr::literal(literal)),
        Operand::Table { .. } => {
            Err(Failure::at(span, "expected a value, or an array with one for each row, not a table or a record"))
        }
    }
}

impl Context<'_> {
    /// Reads the right side of an operation. Beside complex numbers, `{re, im}` is a complex number too.
    pub fn operand(&self, gpu: &Gpu, value: &Value, is_beside_complex: bool) -> Outcome<Operand> {
        let is_single =
            |value: &Value| !matches!(value, Value::Custom { .. } | Value::List { .. } | Value::Range { .. });
        match value {
            Value::Record { val, .. } => {
                let record =
                    self.dataset_of(gpu, value, Reading { complex: is_beside_complex, ..Reading::ANYTHING })?;
                Ok(Operand::new(gpu, &record, val.values().all(is_single))?)
            }
            _ if is_single(value) => with_cell(value, |cell| Operand::Value(Literal::plain(cell).into())),
            _ => {
                let reading = if is_beside_complex { Reading::complex(true) } else { Reading::ANYTHING };
                Ok(Operand::new(gpu, &self.dataset_of(gpu, value, reading)?, false)?)
            }
        }
    }

    /// Converts a value to an expression that reads no columns.
    pub fn constant(&self, gpu: &Gpu, value: &Value) -> Outcome<Expr> {
        as_expression(self.operand(gpu, value, false)?, value.span())
    }

    /// Reads a list of any values as a column, and leaves its cells as they came. A table stays a table.
    pub fn labels(&self, gpu: &Gpu, value: &Value) -> Outcome<Dataset> {
        let labels = match value {
            Value::List { vals, .. } if !vals.iter().any(|item| item.as_record().is_ok()) => {
                let mut cells = Mixed::default();
                vals.iter().try_for_each(|item| push_cell(&mut cells, item))?;
                column(Chunk::of_mixed(cells))
            }
            _ => self.dataset_of(gpu, value, Reading::ANYTHING)?,
        };
        labels.check_has_rows().map(|()| labels).map_err(|error| Failure::at(value.span(), error))
    }
}
