//! Expressions over the columns of a frame.

use super::column::Column;
use super::expression::{Expression, Leaf, Term};
use super::frame::Frame;
use crate::elementwise;
use crate::error::Result;
use crate::gpu::{self, Array, Gpu};
use crate::layout;
use crate::shape::Span;
use arrow_buffer::BooleanBuffer;

/// The bools of a condition.
pub fn bools(gpu: &Gpu, condition: &Term, shape: &[usize]) -> Result<Array> {
    layout::broadcast(&elementwise::bools(gpu, &condition.numbers()?.array, "a condition")?, shape)
}

impl Frame {
    /// Any array in the expression has a value for each row of the whole table.
    fn evaluate(&self, gpu: &Gpu, expression: &Expression) -> Result<Term> {
        expression.evaluate(gpu, &|leaf| match leaf {
            Leaf::Column(name) => Ok(Term::of_column(self.column(name)?, self.rows)),
            Leaf::Value(value) if value.shape.is_empty() => Ok((**value).clone()),
            Leaf::Value(array) => {
                let whole = Self::new(array.shape[0], vec![array.column.clone()]);
                Ok(Term::of_column(&whole.rows_of(Span::run(self.origin.first_row, self.rows)).columns[0], self.rows))
            }
        })
    }

    pub(super) fn derive(&self, gpu: &Gpu, name: &str, expression: &Expression) -> Result<Column> {
        self.evaluate(gpu, expression)?.into_column(gpu, name, self.rows, self.origin)
    }

    /// The rows for which a condition is true, unless that is all of them.
    pub(super) fn passing(&self, gpu: &Gpu, condition: &Expression) -> Result<Option<BooleanBuffer>> {
        let passes = bools(gpu, &self.evaluate(gpu, condition)?, &[self.rows])?;
        let keeps = BooleanBuffer::new(gpu::download_true_bits(gpu, &passes)?.into(), 0, self.rows);
        Ok(Some(keeps).filter(|keeps| keeps.count_set_bits() < self.rows))
    }
}
