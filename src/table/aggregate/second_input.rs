//! Fits the second input of a reduction to a table.

use super::operands::Aggregate;
use super::scope::Direction;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::reduction::{self, Beside, Statistic};
use crate::table::dataset::Dataset;
use crate::table::description::Table;

impl Aggregate<'_> {
    /// Returns the second input in memory, or `None` if there is none or it is a column of the table itself. It fails
    /// if such a column does not lie along a reduced axis.
    pub(super) fn other_in_memory(&self, gpu: &Gpu, direction: Direction) -> Result<Option<Dataset>> {
        if let (Some(name), Direction::Across) = (self.scope.second_column(), direction) {
            let what = if self.scope.weights.is_some() { "weight" } else { "x value" };
            let problem = format!("has one {what} for each row, so within a row it would do nothing");
            return Err(Error::Axis(message!("column `{name}` {problem}; give {what}s for the columns as a list")));
        }
        self.other.map(|other| if other.is_streamed() { other.contiguous(gpu) } else { Ok(other.clone()) }).transpose()
    }

    /// Shapes the second input so that it broadcasts to the table's rows, and to the `width` columns that take part.
    pub(super) fn beside_table(&self, gpu: &Gpu, table: &Table, width: usize, other: &Dataset) -> Result<Dataset> {
        let role = match self.statistic {
            Statistic::Dot => return Ok(other.clone()),
            Statistic::WeightedMean => Beside::Weights,
            _ => Beside::X,
        };
        let mut options = self.scope.options.clone();
        options.axes.get_or_insert(vec![0]);
        // Counting the rows of a text file takes a pass, which is not needed if the input has one value for each
        // column.
        let needs_rows = self.scope.direction(table)? != Direction::Across || other.rank() > 1;
        let shape = [if needs_rows { table.rows(gpu)? } else { table.known_shape()[0] }, width];
        if other.is_table() {
            // The columns of a second table are matched by name, so only its number of rows is checked.
            return reduction::axes_of_weights(&[other.known_shape()[0], width], role, &shape, &options)
                .map(|_| other.clone());
        }
        let other = other.matrix(gpu)?;
        Ok(other.with(reduction::aligned(&other.array, role, &shape, &options)?).into())
    }
}
