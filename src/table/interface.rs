//! Tables as a Rust caller has them.

use super::aggregate::{self, Aggregate, Direction, Quantiles, Reduced, Run, Scope};
use super::batch::Batch;
use super::comparison::compare_tables;
use super::dataset::Dataset;
use super::description::Table;
use super::expr::Expr;
use crate::columnar::{Cells, Chunk, Column, Field, record_batch};
use crate::comparison::{Comparison, Tolerance};
use crate::error::{Error, Result};
use crate::exact::stored::{Document, damaged};
use crate::gpu::{Array, Gpu};
use crate::order::{Bins, Giving, Method, Ranking};
use crate::reduction::{Reduction, Relation, Statistic};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader, new_empty_array};
use arrow_schema::{ArrowError, Schema};
use std::collections::HashSet;
use std::fmt;

impl Table {
    /// The rows of some batches that have this schema. Their numbers are not copied if they are of 64 bits.
    pub fn from_batches(gpu: &Gpu, schema: &Schema, batches: impl IntoIterator<Item = RecordBatch>) -> Result<Self> {
        Self::from_reader(gpu, RecordBatchIterator::new(batches.into_iter().map(Ok), schema.clone().into()))
    }

    /// A table of all the rows that a reader gives, which are read into memory now.
    pub fn from_reader(gpu: &Gpu, reader: impl RecordBatchReader) -> Result<Self> {
        let (schema, mut names) = (reader.schema(), HashSet::new());
        if let Some(field) = schema.fields().iter().find(|field| !names.insert(field.name())) {
            return Err(Error::Value(message!("the column name `{}` is repeated", field.name())));
        }
        // With no rows, these still have the schema's types.
        let empty =
            schema.fields().iter().map(|field| Chunk::of_arrow(&new_empty_array(field.data_type()), field).into());
        let (mut rows, mut columns) = (0, empty.collect::<Vec<Cells>>());
        for batch in reader {
            let batch = gpu.report_progress(0, 0).and(batch.map_err(from_arrow_error))?;
            if batch.schema().fields() != schema.fields() {
                return Err(Error::Value(message!("the batch after row {rows} has other fields than the schema")));
            }
            rows += batch.num_rows();
            let chunks =
                batch.columns().iter().zip(schema.fields()).map(|(array, field)| Chunk::of_arrow(array, field));
            columns.iter_mut().zip(chunks).for_each(|(cells, chunk)| cells.push(chunk));
        }
        let column = |(field, cells): (Field, Cells)| Column {
            is_index: field.is_index,
            ..Column::inferred(&field.name, cells)
        };
        Ok(Batch::new(rows, Field::all_of(&schema).into_iter().zip(columns).map(column).collect()).into())
    }

    /// All of it as one batch. The ints and floats of a file have been widened to 64 bits, and dates are in UTC.
    pub fn to_batch(&self, gpu: &Gpu) -> Result<RecordBatch> {
        self.collect(gpu).and_then(|batch| record_batch(&batch.columns, batch.rows))
    }

    /// Its rows as batches that are read as they are asked for, so any table takes little memory. An error on the
    /// way is an [`ArrowError::ExternalError`] that holds this crate's [`Error`].
    pub fn to_reader(&self, gpu: &Gpu) -> Result<impl RecordBatchReader + Send + use<>> {
        let batches = self.record_batches(gpu)?;
        let schema = batches.schema.clone();
        Ok(RecordBatchIterator::new(
            batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into()))),
            schema,
        ))
    }

    /// Its rows for which a condition is true. One for which that is missing is dropped, and no row that is dropped raises an
    /// error later.
    pub fn filter(&self, condition: Expr) -> Result<Self> {
        self.filtered(&condition, None)
    }

    /// The table with one more column, at the end. It is an error if the name is taken.
    pub fn insert(&self, name: &str, value: Expr) -> Result<Self> {
        self.inserted(name, value, None)
    }

    /// The numbers of one column. Decimals are the nearest `float64`, filesizes bytes, and durations nanoseconds. For dates
    /// and text, use [`Self::to_batch`].
    pub fn column(&self, gpu: &Gpu, name: &str) -> Result<Array> {
        let numbers = self.select([name])?.collect(gpu)?.quantity(gpu, 0)?;
        if numbers.number_type().is_date() {
            return Err(Error::Type(message!("column `{name}` holds dates, not numbers")));
        }
        numbers.values(gpu)
    }

    /// Reduces each column. The result has one row, or one for each group or chunk, with any keys first.
    pub fn reduce(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<Self> {
        let aggregate = aggregate_of(reduction, scope)?;
        if !scope.direction(self)?.keeps_columns() {
            return Err(Error::Axis("reducing axis 1 leaves no columns; use `reduce_across`".into()));
        }
        Self::of_results(aggregate::reduce(gpu, &self.dataset(), aggregate, &|_| Ok(()))?)
    }

    /// Reduces each row, in the common type of the columns, or whichever axes the scope names, which must include axis 1.
    pub fn reduce_across(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<Array> {
        let mut scope = scope.clone();
        scope.options.axes.get_or_insert_with(|| vec![1]);
        let aggregate = aggregate_of(reduction, &scope)?;
        if scope.direction(self)?.keeps_columns() {
            return Err(Error::Axis("without axis 1 the result has columns; use `reduce`".into()));
        }
        let Some(Some(Reduced::Array(numbers))) =
            aggregate::reduce(gpu, &self.dataset(), aggregate, &|_| Ok(()))?.pop()
        else {
            unreachable!("a reduction across columns gives an array")
        };
        Ok(numbers.array)
    }

    /// [Quantiles](crate::order::quantiles) of each column. The result has a row for each quantile of each group, with
    /// any keys first and then the column `quantile`.
    pub fn quantiles(&self, gpu: &Gpu, quantiles: &[f64], method: Method, scope: &Scope) -> Result<Self> {
        let asked = Quantiles { fractions: quantiles, is_list: true, method };
        Self::of_result(aggregate::quantiles(gpu, &self.dataset(), self.down(scope)?, asked)?)
    }

    /// The rows that [rank](crate::order::top) first by a column, group after group.
    pub fn top(&self, gpu: &Gpu, column: &str, ranking: Ranking, scope: &Scope) -> Result<Self> {
        aggregate::top_rows(gpu, self, self.down(scope)?, column, ranking, Giving::Values)?.as_table().cloned()
    }

    /// The [histogram](crate::order::histogram) of one column, as the columns `from`, `to` and `count` after any keys.
    /// Bins that are not just counted need a column without a unit.
    pub fn histogram(&self, gpu: &Gpu, column: &str, bins: &Bins, scope: &Scope) -> Result<Self> {
        let scope = Scope { only: Some(column.into()), ..self.down(scope)?.clone() };
        aggregate::histogram(gpu, &self.dataset(), &scope, bins, None).map(Self::from)
    }

    /// The [cumulative sum](crate::running::cumsum) of each column. The rows stay in order, with any keys first.
    pub fn cumsum(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::run(gpu, &self.dataset(), self.down(scope)?, Run::Cumsum)?)
    }

    /// A reduction of each [window](crate::running::window) of `len` rows, group after group, with any keys first.
    pub fn window(&self, gpu: &Gpu, reduction: Reduction, len: usize, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::run(gpu, &self.dataset(), self.down(scope)?, Run::Window(reduction, len))?)
    }

    /// The [covariance](crate::reduction::covariance) of each pair of columns. The result has a row for each column of
    /// each group, with any keys first and then its name in `column`.
    pub fn covariance(&self, gpu: &Gpu, sample: bool, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::relate(gpu, &self.dataset(), self.down(scope)?, Relation::Covariance { sample })?)
    }

    /// The [correlation](crate::reduction::correlation) of each pair of columns, laid out as a covariance is.
    pub fn correlation(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::relate(gpu, &self.dataset(), self.down(scope)?, Relation::Correlation)?)
    }

    /// [Compares](crate::comparison) it with another, column by column. There is a result for each name that either has,
    /// with its own first. Text and dates are compared by equality.
    pub fn compare(&self, gpu: &Gpu, expected: &Self, tolerance: Tolerance) -> Result<Vec<(String, Comparison)>> {
        let compared = compare_tables(gpu, [self, expected], tolerance)?;
        Ok(compared.into_iter().map(|(name, compared)| (name, compared.comparison)).collect())
    }

    /// The unrounded state of [`Self::reduce`], as the JSON that the Nushell plugin reads and writes too.
    pub fn partial(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<String> {
        aggregate::partial(gpu, &self.dataset(), aggregate_of(reduction, scope)?).map(Document::into_json)
    }

    /// The result that one reduction of all the rows behind some [partial states](Self::partial) would give.
    pub fn merge(gpu: &Gpu, states: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let read = |text: &str| Document::from_json(serde_json::from_str(text).map_err(damaged)?);
        let documents = states.into_iter().map(|state| read(state.as_ref())).collect::<Result<_>>()?;
        Self::of_results(aggregate::merge(gpu, documents)?.1)
    }

    fn dataset(&self) -> Dataset {
        Dataset::Table(self.clone())
    }

    fn of_result(result: Reduced) -> Result<Self> {
        Self::of_results(vec![Some(result)])
    }

    fn of_results(results: Vec<Option<Reduced>>) -> Result<Self> {
        match <[_; 1]>::try_from(results) {
            Ok([Some(Reduced::Table(batch) | Reduced::Record(batch))]) => Ok(batch.into()),
            _ => Err(Error::Value("the states are of an array or of a summary, and so make no table".into())),
        }
    }

    /// The scope of a statistic that runs down the columns.
    fn down<'a>(&self, scope: &'a Scope) -> Result<&'a Scope> {
        match aggregate_of(Reduction::Sum, scope)?.scope.direction(self)? {
            Direction::Down => Ok(scope),
            _ => Err(Error::Axis(
                "this statistic of a table runs along axis 0; take its columns as arrays for another".into(),
            )),
        }
    }
}

fn aggregate_of(reduction: Reduction, scope: &Scope) -> Result<Aggregate<'_>> {
    if scope.options.groups.is_some() {
        return Err(Error::Options("a table is grouped by its key columns; use `Scope::by`".into()));
    }
    let statistic = match (&scope.weights, reduction) {
        (None, _) => Statistic::One(reduction),
        (Some(_), Reduction::Mean) => Statistic::WeightedMean,
        (Some(_), _) => return Err(Error::Options("only a mean takes weights".into())),
    };
    Ok(Aggregate { statistic, other: None, scope })
}

/// An error that came from another table's reader keeps its kind.
fn from_arrow_error(error: ArrowError) -> Error {
    match error {
        ArrowError::ExternalError(inner) => {
            inner.downcast().map_or_else(|other| Error::Value(message!("{other}")), |own| *own)
        }
        other => Error::Value(message!("{other}")),
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Table").field(&self.names()).finish()
    }
}
