//! The results of a table's inputs, and what they make together.

use super::column::Column;
use super::frame::Frame;
use super::inputs::{Input, Place};
use super::quantity::Quantity;
use super::question::with_units;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::reduction::{Groups, Options, Statistic};

/// The results of a summary, in order.
pub const SUMMARY: [&str; 9] = ["count", "missing", "nan", "inf", "min", "max", "mean", "stddev", "norm"];

pub enum Reduced {
    Array(Quantity),
    /// A scalar for each column.
    Record(Vec<(String, Quantity)>),
    /// Any keys are its index.
    Table(Frame),
}

impl Reduced {
    /// The result of a table of one column, as that of an array of rank 1.
    pub(super) fn into_array(self) -> Option<Self> {
        match self {
            Self::Record(mut fields) => Some(Self::Array(fields.pop()?.1)),
            Self::Table(mut table) => table.columns.pop()?.numbers.map(Self::Array),
            array @ Self::Array(_) => Some(array),
        }
    }
}

/// What a result is going to be.
pub enum Planned {
    Array(Vec<usize>),
    Table { rows: usize, columns: usize, keys: usize },
}

/// The results of one input.
pub struct Answer {
    pub place: Place,
    pub results: Vec<Array>,
}

impl Answer {
    /// Of an input that is all there is.
    pub fn of(gpu: &Gpu, statistic: Statistic, input: Input, groups: Option<&Groups>) -> Result<Self> {
        let options = match groups {
            Some(groups) => Options { groups: Some(input.groups(groups)?), ..input.options.clone() },
            None => input.options.clone(),
        };
        let results = statistic.of(gpu, &input.arrays(), &options).map_err(|error| input.place.blame(error))?;
        Ok(Self { place: input.place, results })
    }
}

/// What the answers make.
pub enum Outline {
    Array,
    Record,
    Table { rows: usize, keys: Vec<Column> },
}

impl Outline {
    /// One for each result that the statistic has. In a table's, a column that a result does not apply to is left out.
    pub fn fill(self, statistic: Statistic, answers: Vec<Answer>) -> Result<Vec<Option<Reduced>>> {
        let mut by_result = vec![Vec::new(); if statistic == Statistic::Summary { SUMMARY.len() } else { 1 }];
        for Answer { place, results } in answers {
            let results = with_units(statistic, place.unit, results)?;
            if let Self::Array = self {
                return Ok(results.into_iter().map(|result| result.map(Reduced::Array)).collect());
            }
            for (columns, result) in by_result.iter_mut().zip(results) {
                let Some(result) = result else { continue };
                let own = |at: usize| if place.has_column_axis { result.of_column(at) } else { result.clone() };
                columns.extend(place.columns.iter().enumerate().map(|(at, column)| (column.clone(), own(at))));
            }
        }
        let reduced = |mut columns: Vec<((usize, String), Quantity)>| {
            columns.sort_by_key(|((index, _), _)| *index);
            let named = columns.into_iter().map(|((_, name), numbers)| (name, numbers));
            let Self::Table { rows, keys } = &self else { return Some(Reduced::Record(named.collect())) };
            let computed = named.map(|(name, numbers)| Column::computed(&name, numbers));
            Some(Reduced::Table(Frame::new(*rows, keys.iter().cloned().chain(computed).collect())))
        };
        Ok(by_result.into_iter().map(reduced).collect())
    }
}
