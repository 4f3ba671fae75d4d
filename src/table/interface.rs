//! Tables as a Rust caller has them.

use super::aggregate::{self, Aggregate, Direction, Extent, Move, Quantiles, Reduced, Run, Scope, Times};
use super::batch::Batch;
use super::comparison::{compare_by_keys, compare_tables};
use super::dataset::Dataset;
use super::description::Table;
use super::expr::Expr;
use crate::columnar::{Cells, Chunk, Column, Field, record_batch};
use crate::comparison::{Comparison, Tolerance};
use crate::error::{Error, Result};
use crate::exact::stored::{Document, damaged};
use crate::gpu::{Array, Gpu};
use crate::order::{Bins, Giving, Method, Ranking};
use crate::reduction::{Nan, Reduction, Relation, Statistic};
use crate::running::{Rolling, Window};
use crate::shape::Unit;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader, new_empty_array};
use arrow_schema::{ArrowError, Schema};
use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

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
            outline: field.outline,
            ..Column::inferred(&field.name, cells)
        };
        Ok(Batch::new(rows, Field::all_of(&schema).into_iter().zip(columns).map(column).collect()).into())
    }

    /// All of it as one batch. The ints and floats of a file have been widened to 64 bits. Dates keep their kind and zone, and
    /// count microseconds unless that would lose digits.
    pub fn to_batch(&self, gpu: &Gpu) -> Result<RecordBatch> {
        let (table, nestings) = self.for_arrow(gpu)?;
        table.collect(gpu).and_then(|batch| record_batch(&batch.columns, &nestings, batch.rows))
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

    /// The table with a column replaced, in its place. The expression sees the old one.
    pub fn update(&self, name: &str, value: Expr) -> Result<Self> {
        self.updated(name, value, None)
    }

    /// Several statistics of each group of rows that agree in some key columns. The result has the keys and then the fields, with a
    /// row for each group, or one row if there are no keys.
    ///
    /// Each field is a [statistic](Expr::rows) of an expression over the columns, or an expression over such statistics. The table is
    /// read once for all that needs only one pass, and each statistic has the bits that it has by itself.
    ///
    /// ```
    /// use nu_plugin_gpu::table::arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
    /// use nu_plugin_gpu::table::{Expr, Table};
    /// use nu_plugin_gpu::gpu;
    /// use std::sync::Arc;
    ///
    /// let gpu = gpu::open_named(None)?;
    /// let carrier: ArrayRef = Arc::new(StringArray::from(vec!["UA", "AA", "UA"]));
    /// let delay: ArrayRef = Arc::new(Int64Array::from(vec![75, 80, 5]));
    /// let batch = RecordBatch::try_from_iter([("carrier", carrier), ("delay", delay)])?;
    /// let flights = Table::from_batches(&gpu, &batch.schema(), [batch])?;
    ///
    /// let delay = || Expr::column("delay");
    /// let fields = [("flights", Expr::rows()), ("late", delay().gt(15).mean()), ("range", delay().max() - delay().min())];
    /// let report = flights.aggregate(&gpu, &["carrier"], fields)?;
    /// assert_eq!(gpu::download_array::<f64>(&gpu, &report.column(&gpu, "late")?)?, ndarray::array![0.5, 1.0].into_dyn());
    /// assert_eq!(gpu::download_array::<i64>(&gpu, &report.column(&gpu, "range")?)?, ndarray::array![70, 0].into_dyn());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn aggregate(
        &self,
        gpu: &Gpu,
        keys: &[&str],
        fields: impl IntoIterator<Item = (impl Into<String>, Expr)>,
    ) -> Result<Self> {
        aggregate::aggregate(gpu, self, key_names(keys).as_deref(), &named(fields)).map(Self::from)
    }

    /// The unrounded state of [`Self::aggregate`], for [`Self::merge`]. Each statistic must be a number of rows, or a reduction
    /// that has a partial state.
    pub fn aggregate_partial(
        &self,
        gpu: &Gpu,
        keys: &[&str],
        fields: impl IntoIterator<Item = (impl Into<String>, Expr)>,
    ) -> Result<String> {
        aggregate::partial_fields(gpu, self, key_names(keys).as_deref(), &named(fields)).map(Document::into_json)
    }

    /// The [number of different values](Expr::count_distinct) in each column, laid out as a reduction is.
    pub fn count_distinct(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::count_distinct(gpu, &self.dataset(), scope)?)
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
        let scope = self.down(scope)?.clone().columns([column]);
        aggregate::histogram(gpu, &self.dataset(), &scope, bins, None).map(Self::from)
    }

    /// The [cumulative sum](crate::running::cumsum) of each column. The rows stay in order, with any keys first.
    pub fn cumsum(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, Run::Cumsum, scope)
    }

    /// The [least so far](crate::running::cummin) of each column, laid out as a cumulative sum is.
    pub fn cummin(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, Run::Cummin, scope)
    }

    /// The same for the greatest.
    pub fn cummax(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, Run::Cummax, scope)
    }

    /// Each column [moved down](crate::running::shift) by so many rows, laid out as a cumulative sum is. It may hold anything.
    pub fn shift(&self, gpu: &Gpu, by: i64, scope: &Scope) -> Result<Self> {
        self.running(gpu, Run::Move(Move::Shift(by)), scope)
    }

    /// Each cell [less the one above it](crate::running::diff), laid out as a cumulative sum is. Dates give durations.
    pub fn diff(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, Run::Diff, scope)
    }

    /// The whole table, with the gaps of the scope's columns [filled from above](crate::running::fill_forward).
    pub fn fill_forward(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, Run::Move(Move::FillForward { nan_too: scope.options.nan == Some(Nan::Skip) }), scope)
    }

    /// A statistic of each [window](crate::running::window), with any keys first. Windows of a plain length come group after
    /// group. For any other, the rows stay in order.
    pub fn window(
        &self,
        gpu: &Gpu,
        statistic: impl Into<Rolling>,
        window: impl Into<Window>,
        scope: &Scope,
    ) -> Result<Self> {
        self.running(gpu, Run::Window(statistic.into(), Extent::Known(window.into())), scope)
    }

    /// For each row, a statistic of [those up to it](Window::of_time) whose time is less than `span` back. The times are a column
    /// of dates or of durations, which comes after any keys.
    pub fn window_on(
        &self,
        gpu: &Gpu,
        statistic: impl Into<Rolling>,
        span: Duration,
        times: &str,
        scope: &Scope,
    ) -> Result<Self> {
        let span =
            span.as_nanos().try_into().map_err(|_| Error::Options("a window reaches back 292 years at most".into()))?;
        let extent = Extent::Back { span, unit: Some(Unit::Duration), times: Times::Column(times.into()) };
        self.running(gpu, Run::Window(statistic.into(), extent), scope)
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

    /// As [`Self::compare`], with the rows matched by some key columns, in any order. Both tables are read into memory.
    ///
    /// A repeated key is an error, and each row that only one side has is a mismatch of every key column. Beside each result is the
    /// row of keys at which it is furthest off, if it has a mismatch.
    pub fn compare_by(
        &self,
        gpu: &Gpu,
        expected: &Self,
        keys: &[&str],
        tolerance: Tolerance,
    ) -> Result<Vec<(String, Comparison, Option<Self>)>> {
        let compared = compare_by_keys(gpu, [self, expected], &key_names(keys).unwrap_or_default(), tolerance)?;
        Ok(compared
            .into_iter()
            .map(|(name, compared)| (name, compared.comparison, compared.keys.map(Self::from)))
            .collect())
    }

    /// The unrounded state of [`Self::reduce`], as the JSON that the Nushell plugin reads and writes too.
    pub fn partial(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<String> {
        aggregate::partial(gpu, &self.dataset(), aggregate_of(reduction, scope)?).map(Document::into_json)
    }

    /// The result that one reduction of all the rows behind some [partial states](Self::partial) would give.
    pub fn merge(gpu: &Gpu, states: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let read = |text: &str| Document::from_json(serde_json::from_str(text).map_err(damaged)?);
        let documents = states.into_iter().map(|state| read(state.as_ref())).collect::<Result<Vec<_>>>()?;
        if documents.iter().any(Document::has_fields) {
            return Self::of_result(aggregate::merge_fields(gpu, documents)?);
        }
        Self::of_results(aggregate::merge(gpu, documents)?.1)
    }

    fn running(&self, gpu: &Gpu, run: Run, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::run(gpu, &self.dataset(), self.down(scope)?, &run)?)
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

fn key_names(keys: &[&str]) -> Option<Vec<String>> {
    (!keys.is_empty()).then(|| keys.iter().map(|&key| key.into()).collect())
}

fn named(fields: impl IntoIterator<Item = (impl Into<String>, Expr)>) -> Vec<(String, Expr)> {
    fields.into_iter().map(|(name, field)| (name.into(), field)).collect()
}

fn aggregate_of(reduction: Reduction, scope: &Scope) -> Result<Aggregate<'_>> {
    if scope.options.groups.is_some() {
        return Err(Error::Options("a table is grouped by its key columns; use `Scope::by`".into()));
    }
    if scope.against.is_some() && !Statistic::One(reduction).takes_pairs() {
        return Err(Error::Options("only a slope is taken against a column".into()));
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
