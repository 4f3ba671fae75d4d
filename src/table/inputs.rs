//! The arrays that a question about a table comes down to.

use super::arithmetic::matching_columns;
use super::cells::{Chunk, Form};
use super::column::{Column, Typed, blame};
use super::data::Data;
use super::frame::{Frame, Neighbours};
use super::matrix::Stacking;
use super::quantity::Quantity;
use super::question::{Direction, Question, Scope, with_unit};
use crate::error::{Error, Result};
use crate::exact::Decimals;
use crate::gpu::{Array, Gpu};
use crate::reduction::{self, Groups, Options, Order, Reduction, Statistic};
use crate::shape::Unit;

/// What one reduction takes.
pub struct Input {
    pub place: Place,
    /// One, or two: the factors of a dot product, or values and their weights.
    pub arrays: Vec<Array>,
    pub options: Options,
}

/// What the results of an input are about.
#[derive(Clone, PartialEq)]
pub struct Place {
    /// The indices and names of its columns, unless it is of whole rows or of an array.
    pub columns: Vec<(usize, String)>,
    /// Whether the last axis of its results runs over those columns. Otherwise there is at most one.
    pub has_column_axis: bool,
    pub unit: Option<Unit>,
}

/// Whether neighbouring columns are one input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Together,
    OneByOne,
    /// One by one, as a partial state has them. A summary of no columns then has a stand-in, whose place names none.
    ForExport,
}

/// Takes the columns together. If they overflow, it takes them one by one, which fails too and names the column.
pub fn naming_overflow<T>(attempt: impl Fn(Sharing) -> Result<T>) -> Result<T> {
    match attempt(Sharing::Together) {
        Err(Error::Overflow { .. }) => attempt(Sharing::OneByOne),
        outcome => outcome,
    }
}

/// Whoever takes a table in portions matches their inputs by position. This fails unless those are of the same columns
/// as in the portions before, if there were any.
pub fn check_same_places<'a>(
    before: impl ExactSizeIterator<Item = &'a Place>,
    now: impl Iterator<Item = &'a Place>,
) -> Result<()> {
    if before.len() == 0 || before.eq(now) {
        return Ok(());
    }
    Err(Error::Value("the table changed while it was being read".into()))
}

impl Place {
    /// Says which column an error is about. An overflow among several does not tell.
    pub fn blame(&self, error: Error) -> Error {
        match (&self.columns[..], &error) {
            ([], _) | ([_, _, ..], Error::Overflow { .. }) => error,
            ([(_, first), ..], _) => blame(first, error),
        }
    }
}

impl Input {
    /// Of a whole array.
    pub fn new(
        gpu: &Gpu,
        statistic: Statistic,
        numbers: &Quantity,
        other: Option<&Quantity>,
        options: &Options,
    ) -> Result<Self> {
        let options = with_unit(statistic, numbers.unit, options)?;
        let arrays = match other {
            // The unit of weights cancels.
            Some(weights) if statistic == Statistic::WeightedMean => {
                reduction::weighed(gpu, &numbers.array, &weights.array, &options)?.into()
            }
            Some(other) => reduction::factors(gpu, &numbers.array, other.without_unit(statistic.name())?)?.into(),
            None => vec![numbers.array.clone()],
        };
        Ok(Self { place: Place { columns: Vec::new(), has_column_axis: false, unit: numbers.unit }, arrays, options })
    }

    /// The same input, whose elements stand for decimals.
    fn of_decimals(mut self, decimals: Decimals) -> Self {
        self.options.decimals = Some(decimals);
        self.options.chunks = self.options.chunks.map(|len| len.saturating_mul(decimals.terms));
        self
    }

    pub fn arrays(&self) -> Vec<&Array> {
        self.arrays.iter().collect()
    }

    /// The group of each of its elements, given that of each row.
    pub fn groups(&self, of_rows: &Groups) -> Result<Groups> {
        match self.options.decimals {
            Some(Decimals { terms: terms @ 2.., .. }) => {
                let repeated = of_rows.of_rows().iter().flat_map(|&group| std::iter::repeat_n(group, terms));
                Groups::new(repeated.collect(), of_rows.count())
            }
            _ => Ok(of_rows.clone()),
        }
    }
}

/// Whether a statistic takes decimals as they are, rather than the nearest floats. Extremes and counts need not, since
/// rounding keeps order.
fn is_exact_for(statistic: Statistic, decimals: Decimals) -> bool {
    use Reduction::*;
    match statistic {
        Statistic::One(Sum | Mean) => true,
        Statistic::WeightedMean => decimals.terms == 1,
        Statistic::One(Variance { .. } | Stddev { .. } | Norm(Order::One | Order::Two) | ArgMin | ArgMax)
        | Statistic::Summary => decimals.terms == 1,
        Statistic::One(Min | Max | Norm(Order::Infinity) | Product | Count | Any | All) | Statistic::Dot => false,
    }
}

/// The elements that stand for a column's decimals.
fn digits_of(gpu: &Gpu, table: &Frame, column: &Column, decimals: Decimals) -> Quantity {
    let block = table.with(table.rows, vec![column.clone()]).block(Form::Exact(decimals));
    Quantity::plain(block.array(gpu, &[column.cells.as_ref().expect("decimals are never computed")]).whole_storage())
}

impl Question<'_> {
    /// The inputs for a table that has been scoped. Tables whose columns have the same kinds give the same places.
    pub(super) fn inputs(
        &self,
        gpu: &Gpu,
        table: &Frame,
        direction: Direction,
        sharing: Sharing,
    ) -> Result<Vec<Input>> {
        if let Some(name) = &self.scope.weights {
            let column = table.column(name)?;
            if direction == Direction::Across {
                let problem = "has one weight for each row, so within a row it would do nothing";
                return Err(Error::Axis(format!("column `{name}` {problem}; give weights for the columns as a list")));
            }
            // The scale of decimals cancels.
            let decimals = column.kind.numbers.as_ref().ok().and_then(|numbers| numbers.decimals);
            let weights = match decimals.filter(|decimals| decimals.terms == 1) {
                Some(decimals) => digits_of(gpu, table, column, decimals),
                None => column.quantity()?.clone(),
            };
            let (other, scope) = (&Data::Array(weights.as_column()), &Scope { weights: None, ..self.scope.clone() });
            let rest = table.filtered(|column| column.name != *name);
            return Question { other: Some(other), scope, ..*self }.inputs(gpu, &rest, direction, sharing);
        }
        let others = self.other.map(|other| matching_columns(gpu, table, other)).transpose()?;
        if !direction.keeps_columns() {
            let other = others.map(|others| others.matrix(gpu, Stacking::Exactly)).transpose()?;
            return Ok(vec![self.of_rows(gpu, table, other.as_ref())?]);
        }
        let axes = if direction == Direction::Down { vec![0] } else { Vec::new() };
        let options = Options { axes: Some(axes), ..self.scope.options.clone() };
        if sharing == Sharing::ForExport && self.statistic == Statistic::Summary && table.columns.is_empty() {
            let all_missing = Typed::new(String::new(), Chunk::missing(table.rows).into());
            let stand_in = Frame::of_typed(gpu, table.rows, vec![all_missing], table.origin);
            return Ok(vec![Input::new(gpu, self.statistic, stand_in.columns[0].quantity()?, None, &options)?]);
        }
        let decimals_of = |column: &Column| {
            let decimals = column.kind.numbers.as_ref().ok()?.decimals?;
            (direction == Direction::Down && is_exact_for(self.statistic, decimals)).then_some(decimals)
        };
        let may_share =
            sharing == Sharing::Together && others.is_none() && self.scope.by.is_none() && !table.origin.has_steps;
        let (shared, alone): (Vec<usize>, Vec<usize>) =
            (0..table.columns.len()).partition(|&index| may_share && decimals_of(&table.columns[index]).is_none());

        let placed = |input: Result<Input>, indices: &[usize], has_column_axis| {
            let mut input = input.map_err(|error| table.columns[indices[0]].blame(error))?;
            input.place.columns = indices.iter().map(|&index| (index, table.columns[index].name.clone())).collect();
            input.place.has_column_axis = has_column_axis;
            Ok(input)
        };
        let together = |Neighbours { columns, matrix }| {
            placed(Input::new(gpu, self.statistic, &matrix, None, &options), &columns, true)
        };
        let by_itself = |index: usize| {
            let (column, other) =
                (&table.columns[index], others.as_ref().map(|others| others.columns[index].quantity()));
            let input = match decimals_of(column) {
                Some(decimals) => {
                    let exact = digits_of(gpu, table, column, decimals);
                    Input::new(gpu, self.statistic, &exact, other.transpose()?, &options)
                        .map(|input| input.of_decimals(decimals))
                }
                None => Input::new(gpu, self.statistic, column.quantity()?, other.transpose()?, &options),
            };
            placed(input, &[index], false)
        };
        table
            .neighbours(shared.into_iter())?
            .into_iter()
            .map(together)
            .chain(alone.into_iter().map(by_itself))
            .collect()
    }

    fn of_rows(&self, gpu: &Gpu, table: &Frame, other: Option<&Quantity>) -> Result<Input> {
        let (statistic, options) = (self.statistic, &self.scope.options);
        if let Some(decimals) = table.common_decimals().filter(|&decimals| is_exact_for(statistic, decimals)) {
            let exact = Quantity::plain(table.exact_matrix(gpu, decimals)?);
            return Ok(Input::new(gpu, statistic, &exact, other, options)?.of_decimals(decimals));
        }
        let ignores_values = matches!(statistic, Statistic::One(Reduction::Count | Reduction::Any | Reduction::All));
        let matrix = table.matrix(gpu, if ignores_values { Stacking::Roughly } else { Stacking::Exactly })?;
        Input::new(gpu, statistic, &matrix, other, options)
    }
}
