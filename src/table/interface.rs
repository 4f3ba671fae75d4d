//! The public methods with which a Rust caller builds tables, takes their statistics and reads the results.

use super::aggregate::{
    self, Aggregate, Direction, Move, Quantiles, Reduced, RunningStatistic, Scope, Times, WindowExtent,
};
use super::batch::Batch;
use super::comparison::{compare_by_keys, compare_tables};
use super::dataset::Dataset;
use super::description::Table;
use super::expr::Expr;
use super::first_and_last::End;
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
    /// Builds a table from batches that have this schema. Numbers of 64 bits are not copied.
    pub fn from_batches(gpu: &Gpu, schema: &Schema, batches: impl IntoIterator<Item = RecordBatch>) -> Result<Self> {
        Self::from_reader(gpu, RecordBatchIterator::new(batches.into_iter().map(Ok), schema.clone().into()))
    }

    /// Builds a table from all the rows that a reader gives. They are read into memory at once.
    pub fn from_reader(gpu: &Gpu, reader: impl RecordBatchReader) -> Result<Self> {
        let (schema, mut names) = (reader.schema(), HashSet::new());
        if let Some(field) = schema.fields().iter().find(|field| !names.insert(field.name())) {
            return Err(Error::Value(message!("the column name `{}` is repeated", field.name())));
        }
        // Each column starts with an empty chunk, so that it has the schema's type even if there are no rows.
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

    /// Returns the whole table as one batch. The ints and floats of a file are widened to 64 bits. Dates keep their
    /// kind and zone, and count microseconds unless that would lose digits.
    pub fn to_batch(&self, gpu: &Gpu) -> Result<RecordBatch> {
        let (table, nestings) = self.for_arrow(gpu)?;
        table.collect(gpu).and_then(|batch| record_batch(&batch.columns, &nestings, batch.rows))
    }

    /// Returns the rows as batches that are read on demand, so a table of any size takes little memory. An error on the
    /// way is an [`ArrowError::ExternalError`] that holds this crate's [`Error`].
    pub fn to_reader(&self, gpu: &Gpu) -> Result<impl RecordBatchReader + Send + use<>> {
        let batches = self.record_batches(gpu)?;
        let schema = batches.schema.clone();
        Ok(RecordBatchIterator::new(
            batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into()))),
            schema,
        ))
    }

    /// Returns a table of the rows for which a condition is true. A row for which the condition is missing is dropped,
    /// and a dropped row raises no error later.
    pub fn filter(&self, condition: Expr) -> Result<Self> {
        self.filtered(&condition, None)
    }

    /// Returns the table with one more column, at the end. It is an error if the name is taken.
    pub fn insert(&self, name: &str, value: Expr) -> Result<Self> {
        self.inserted(name, value, None)
    }

    /// Returns the table with a column replaced, in its place. The expression sees the old column.
    pub fn update(&self, name: &str, value: Expr) -> Result<Self> {
        self.updated(name, value, None)
    }

    /// Computes several statistics of each group of rows that agree in some key columns. The result has the keys and
    /// then the fields, with a row for each group, or one row if there are no keys.
    ///
    /// Each field is a [statistic](Expr::rows) of an expression over the columns, or an expression over such
    /// statistics. The table is read once for all the statistics that need only one pass. Each has the same bits as if
    /// it were computed alone.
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
    /// let fields =
    ///     [("flights", Expr::rows()), ("late", delay().gt(15).mean()), ("range", delay().max() - delay().min())];
    /// let report = flights.aggregate(&gpu, &["carrier"], fields)?;
    /// let late = gpu::download_array::<f64>(&gpu, &report.column(&gpu, "late")?)?;
    /// assert_eq!(late, ndarray::array![0.5, 1.0].into_dyn());
    /// let range = gpu::download_array::<i64>(&gpu, &report.column(&gpu, "range")?)?;
    /// assert_eq!(range, ndarray::array![70, 0].into_dyn());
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

    /// Returns the unrounded state of [`Self::aggregate`], for [`Self::merge`]. Each statistic must be a number of
    /// rows, or a reduction that has a partial state.
    pub fn aggregate_partial(
        &self,
        gpu: &Gpu,
        keys: &[&str],
        fields: impl IntoIterator<Item = (impl Into<String>, Expr)>,
    ) -> Result<String> {
        aggregate::partial_fields(gpu, self, key_names(keys).as_deref(), &named(fields)).map(Document::into_json)
    }

    /// Counts the [different values](Expr::count_distinct) in each column. The result is laid out like that of
    /// [`Self::reduce`].
    pub fn count_distinct(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::count_distinct(gpu, &self.dataset(), scope)?)
    }

    /// Returns the numbers of one column. Decimals become the nearest `float64`, filesizes become bytes, and durations
    /// become nanoseconds. For dates and text, use [`Self::to_batch`].
    pub fn column(&self, gpu: &Gpu, name: &str) -> Result<Array> {
        let numbers = self.select([name])?.collect(gpu)?.quantity(gpu, 0)?;
        if numbers.number_type().is_date() {
            return Err(Error::Type(message!("column `{name}` holds dates, not numbers")));
        }
        numbers.values(gpu)
    }

    /// Reduces each column. The result has one row, or one for each group or chunk, with any keys first.
    pub fn reduce(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<Self> {
        self.reduce_columns(gpu, aggregate_of(reduction, scope))
    }

    /// Returns the [mean](crate::reduction::weighted_mean) of each column, with its rows weighed by the column `weights`. It
    /// is laid out as a reduction is, without that column.
    pub fn weighted_mean(&self, gpu: &Gpu, weights: &str, scope: &Scope) -> Result<Self> {
        let scope = &Scope { weights: Some(weights.into()), ..scope.clone() };
        self.reduce_columns(gpu, Aggregate { statistic: Statistic::WeightedMean, other: None, scope })
    }

    /// Returns the [slope](crate::reduction::slope) of each column against the column `x`. It is laid out as a reduction is,
    /// without that column. [`Reduction::Slope`] gives those against the positions of the rows.
    pub fn slope(&self, gpu: &Gpu, x: &str, scope: &Scope) -> Result<Self> {
        self.reduce(gpu, Reduction::Slope, &Scope { against: Some(x.into()), ..scope.clone() })
    }

    /// Returns at most `rows` of the first rows, in memory.
    pub fn first(&self, gpu: &Gpu, rows: usize) -> Result<Self> {
        self.rows_at_end(gpu, End::First, rows).map(Self::from)
    }

    /// Returns at most `rows` of the last rows. Only those are kept in memory.
    pub fn last(&self, gpu: &Gpu, rows: usize) -> Result<Self> {
        self.rows_at_end(gpu, End::Last, rows).map(Self::from)
    }

    /// Reduces each row, in the common type of the columns. If the scope names axes, those are reduced instead, and
    /// must include axis 1.
    pub fn reduce_across(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<Array> {
        let mut scope = scope.clone();
        scope.options.axes.get_or_insert_with(|| vec![1]);
        let aggregate = aggregate_of(reduction, &scope);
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

    /// Computes [quantiles](crate::order::quantiles) of each column. The result has a row for each quantile of each
    /// group, with any keys first and then the column `quantile`.
    pub fn quantiles(&self, gpu: &Gpu, quantiles: &[f64], method: Method, scope: &Scope) -> Result<Self> {
        let asked = Quantiles { fractions: quantiles, is_list: true, method };
        Self::of_result(aggregate::quantiles(gpu, &self.dataset(), self.along_axis_0(scope)?, asked)?)
    }

    /// Returns the rows that [rank](crate::order::top) first by a column, group after group.
    pub fn top(&self, gpu: &Gpu, column: &str, ranking: Ranking, scope: &Scope) -> Result<Self> {
        aggregate::top_rows(gpu, self, self.along_axis_0(scope)?, column, ranking, Giving::Values)?
            .require_table()
            .cloned()
    }

    /// Returns the [histogram](crate::order::histogram) of one column, as the columns `from`, `to` and `count` after
    /// any keys. Bins that are given by more than their number need a column without a unit.
    pub fn histogram(&self, gpu: &Gpu, column: &str, bins: &Bins, scope: &Scope) -> Result<Self> {
        let scope = self.along_axis_0(scope)?.clone().columns([column]);
        aggregate::histogram(gpu, &self.dataset(), &scope, bins, None).map(Self::from)
    }

    /// Returns the [cumulative sum](crate::running::cumsum) of each column. The rows stay in order, with any keys
    /// first.
    pub fn cumsum(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, RunningStatistic::Cumsum, scope)
    }

    /// Returns the [cumulative minimum](crate::running::cummin) of each column, laid out as by [`Self::cumsum`].
    pub fn cummin(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, RunningStatistic::Cummin, scope)
    }

    /// Returns the [cumulative maximum](crate::running::cummax) of each column, laid out as by [`Self::cumsum`].
    pub fn cummax(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, RunningStatistic::Cummax, scope)
    }

    /// Returns each column [moved down](crate::running::shift) by `by` rows, laid out as by [`Self::cumsum`]. The
    /// columns may be of any type.
    pub fn shift(&self, gpu: &Gpu, by: i64, scope: &Scope) -> Result<Self> {
        self.running(gpu, RunningStatistic::Move(Move::Shift(by)), scope)
    }

    /// Returns the [difference](crate::running::diff) between each cell and the cell above it, laid out as by
    /// [`Self::cumsum`]. Dates give durations.
    pub fn diff(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(gpu, RunningStatistic::Diff, scope)
    }

    /// Returns the whole table, with the gaps of the scope's columns [filled from above](crate::running::fill_forward).
    pub fn fill_forward(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        self.running(
            gpu,
            RunningStatistic::Move(Move::FillForward { nan_too: scope.options.nan == Some(Nan::Skip) }),
            scope,
        )
    }

    /// Computes a statistic of each [window](crate::running::window), with any keys first. Windows of a plain length
    /// come group after group. For any other kind of window, the rows stay in order.
    pub fn window(
        &self,
        gpu: &Gpu,
        statistic: impl Into<Rolling>,
        window: impl Into<Window>,
        scope: &Scope,
    ) -> Result<Self> {
        self.running(gpu, RunningStatistic::Window(statistic.into(), WindowExtent::Known(window.into())), scope)
    }

    /// Computes for each row a statistic of [the rows up to it](Window::of_time) whose time is less than `span` back.
    /// `times` names a column of dates or of durations, which comes after any keys in the result.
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
        let extent = WindowExtent::Back { span, unit: Some(Unit::Duration), times: Times::Column(times.into()) };
        self.running(gpu, RunningStatistic::Window(statistic.into(), extent), scope)
    }

    /// Returns the [covariance](crate::reduction::covariance) of each pair of columns. The result has a row for each
    /// column of each group, with any keys first and then that column's name in `column`.
    pub fn covariance(&self, gpu: &Gpu, sample: bool, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::relate(
            gpu,
            &self.dataset(),
            self.along_axis_0(scope)?,
            Relation::Covariance { sample },
        )?)
    }

    /// Returns the [correlation](crate::reduction::correlation) of each pair of columns, laid out as by
    /// [`Self::covariance`].
    pub fn correlation(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::relate(gpu, &self.dataset(), self.along_axis_0(scope)?, Relation::Correlation)?)
    }

    /// [Compares](crate::comparison) this table with another, column by column. There is a result for each name that
    /// either table has, with this table's names first. Text and dates are compared by equality.
    pub fn compare(&self, gpu: &Gpu, expected: &Self, tolerance: Tolerance) -> Result<Vec<(String, Comparison)>> {
        let compared = compare_tables(gpu, [self, expected], tolerance)?;
        Ok(compared.into_iter().map(|(name, compared)| (name, compared.comparison)).collect())
    }

    /// Compares as [`Self::compare`] does, but matches the rows by some key columns, so they may be in any order. Both
    /// tables are read into memory.
    ///
    /// A repeated key is an error, and each row that only one side has is a mismatch of every key column. The result of
    /// a column that has a mismatch comes with the keys of the row in which it is furthest off.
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

    /// Returns the unrounded state of [`Self::reduce`], as the JSON that the Nushell plugin reads and writes too.
    pub fn partial(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<String> {
        aggregate::partial(gpu, &self.dataset(), aggregate_of(reduction, scope)).map(Document::into_json)
    }

    /// Returns the unrounded state of [`Self::slope`], as [`Self::partial`] does that of a reduction.
    pub fn partial_slope(&self, gpu: &Gpu, x: &str, scope: &Scope) -> Result<String> {
        self.partial(gpu, Reduction::Slope, &Scope { against: Some(x.into()), ..scope.clone() })
    }

    /// Merges [partial states](Self::partial) into the result that one reduction of all their rows would give.
    pub fn merge(gpu: &Gpu, states: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let read = |text: &str| Document::from_json(serde_json::from_str(text).map_err(damaged)?);
        let documents = states.into_iter().map(|state| read(state.as_ref())).collect::<Result<Vec<_>>>()?;
        if documents.iter().any(Document::has_fields) {
            return Self::of_result(aggregate::merge_fields(gpu, documents)?);
        }
        Self::of_results(aggregate::merge(gpu, documents)?.1)
    }

    fn reduce_columns(&self, gpu: &Gpu, aggregate: Aggregate) -> Result<Self> {
        if !aggregate.scope.direction(self)?.keeps_columns() {
            return Err(Error::Axis("reducing axis 1 leaves no columns; use `reduce_across`".into()));
        }
        Self::of_results(aggregate::reduce(gpu, &self.dataset(), aggregate, &|_| Ok(()))?)
    }

    fn running(&self, gpu: &Gpu, running: RunningStatistic, scope: &Scope) -> Result<Self> {
        Self::of_result(aggregate::run_along(gpu, &self.dataset(), self.along_axis_0(scope)?, &running)?)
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

    /// Returns the scope, or fails unless it runs down the columns, along axis 0.
    fn along_axis_0<'a>(&self, scope: &'a Scope) -> Result<&'a Scope> {
        match scope.direction(self)? {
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

fn aggregate_of(reduction: Reduction, scope: &Scope) -> Aggregate<'_> {
    Aggregate { statistic: Statistic::One(reduction), other: None, scope }
}

/// Converts an error of Arrow. An error that came from another table's reader keeps its kind.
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
