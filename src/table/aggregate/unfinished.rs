//! A reduction that has had all its rows, and is left to be finished or exported.

use super::operands::Operands;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::reduction::{Accumulator, FoldedColumn, Options, State, Statistic};
use crate::shape::Unit;

pub struct Unfinished {
    /// The places of its columns, unless it is of whole rows or of an array.
    pub columns: Vec<usize>,
    pub unit: Option<Unit>,
    pub lanes: Lanes,
}

pub enum Lanes {
    /// The rows are all at hand, so one sweep needs no state for each lane.
    AtHand(Vec<Array>, Options),
    Accumulated(Box<Accumulator>),
    Folded {
        column: Box<FoldedColumn>,
        shape: Vec<usize>,
        rows: usize,
        is_stated: bool,
    },
}

impl From<Operands> for Unfinished {
    fn from(Operands { columns, arrays, options, unit }: Operands) -> Self {
        Self { columns, unit, lanes: Lanes::AtHand(arrays, options) }
    }
}

impl Unfinished {
    pub fn results(&self, gpu: &Gpu, statistic: Statistic) -> Result<Vec<Array>> {
        match &self.lanes {
            Lanes::AtHand(arrays, options) => statistic.of(gpu, &Vec::from_iter(arrays), options),
            Lanes::Accumulated(accumulator) => accumulator.finish_all(),
            Lanes::Folded { column, shape, rows, .. } => column.results(gpu, shape, *rows),
        }
    }

    pub fn state(&self, gpu: &Gpu, statistic: Statistic) -> Result<State> {
        match &self.lanes {
            Lanes::AtHand(arrays, options) => State::of_arrays(gpu, &Vec::from_iter(arrays), statistic, options),
            Lanes::Accumulated(accumulator) => accumulator.export(),
            Lanes::Folded { column, shape, rows, is_stated } => column.state(gpu, shape, *rows, *is_stated),
        }
    }
}
