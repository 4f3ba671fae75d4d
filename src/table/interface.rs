//! Tables as a Rust caller has them.

use super::answer::Reduced;
use super::batches::Field;
use super::cells::{Cells, Chunk};
use super::column::{Column, Typed};
use super::comparison::compare_tables;
use super::contents::Contents;
use super::frame::{Frame, Origin};
use super::question::{Direction, Question, Scope};
use super::statistics::{self, Quantiles, Run};
use super::{merge, partial, reduce};
use crate::comparison::{Comparison, Tolerance};
use crate::error::{Error, Result};
use crate::exact::stored::{Document, damaged};
use crate::gpu::{Array, Gpu};
use crate::order::{Bins, Giving, Method, Ranking};
use crate::reduction::{Reduction, Relation, Statistic};
use arrow_array::{RecordBatch, new_empty_array};
use arrow_schema::Schema;
use std::collections::HashSet;
use std::fmt;

/// Named columns, each of one type. It never changes, and clones are cheap.
///
/// A large file is streamed: it is read at each use, for the columns that are used.
#[derive(Clone)]
pub struct Table(pub(crate) Contents);

impl Table {
    /// The rows of some batches that have this schema. Their numbers are not copied if they are of 64 bits.
    pub fn from_batches(gpu: &Gpu, schema: &Schema, batches: impl IntoIterator<Item = RecordBatch>) -> Result<Self> {
        let mut names = HashSet::new();
        if let Some(field) = schema.fields().iter().find(|field| !names.insert(field.name())) {
            return Err(Error::Value(format!("the column name `{}` is repeated", field.name())));
        }
        // With no rows, these still have the schema's types.
        let empty =
            schema.fields().iter().map(|field| Chunk::of_arrow(&new_empty_array(field.data_type()), field).into());
        let (mut rows, mut columns) = (0, empty.collect::<Vec<Cells>>());
        for batch in batches {
            if batch.schema().fields() != schema.fields() {
                return Err(Error::Value(format!("the batch after row {rows} has other fields than the schema")));
            }
            rows += batch.num_rows();
            let chunks =
                batch.columns().iter().zip(schema.fields()).map(|(array, field)| Chunk::of_arrow(array, field));
            columns.iter_mut().zip(chunks).for_each(|(cells, chunk)| cells.push(chunk));
        }
        let typed =
            |(field, cells): (Field, Cells)| Typed { is_index: field.is_index, ..Typed::new(field.name, cells) };
        let typed = Field::all_of(schema).into_iter().zip(columns).map(typed).collect();
        Ok(Self(Frame::of_typed(gpu, rows, typed, Origin::default()).into()))
    }

    /// All of it as one batch. Ints and floats have been widened to 64 bits, and dates are in UTC.
    pub fn to_batch(&self, gpu: &Gpu) -> Result<RecordBatch> {
        self.0.frame(gpu)?.to_arrow(gpu)
    }

    /// The names of its columns.
    pub fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    /// The number of its rows. A streamed text file is read to count them, once.
    pub fn rows(&self, gpu: &Gpu) -> Result<usize> {
        Ok(self.0.shape(gpu)?[0])
    }

    /// The numbers of one column. Decimals are the nearest `float64`, filesizes bytes, and durations nanoseconds. For dates
    /// and text, use [`Self::to_batch`].
    pub fn column(&self, gpu: &Gpu, name: &str) -> Result<Array> {
        let frame = self.0.select(&[name.into()])?.frame(gpu)?;
        let column = &frame.columns[0];
        if column.holds_dates() {
            return Err(Error::Type(format!("column `{name}` holds dates, not numbers")));
        }
        Ok(column.quantity()?.array.clone())
    }

    /// Reduces each column. The result has one row, or one for each group or chunk, with any keys first.
    pub fn reduce(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<Self> {
        let question = question(reduction, scope)?;
        if !question.direction(&[0, 0])?.keeps_columns() {
            return Err(Error::Axis("reducing axis 1 leaves no columns; use `reduce_across`".into()));
        }
        Self::of(reduce::reduce(gpu, &self.0, question, &|_| Ok(()))?)
    }

    /// Reduces each row, in the common type of the columns, or whichever axes the scope names, which must include axis 1.
    pub fn reduce_across(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<Array> {
        let mut scope = scope.clone();
        scope.options.axes.get_or_insert_with(|| vec![1]);
        let question = question(reduction, &scope)?;
        if question.direction(&[0, 0])?.keeps_columns() {
            return Err(Error::Axis("without axis 1 the result has columns; use `reduce`".into()));
        }
        let Some(Some(Reduced::Array(numbers))) = reduce::reduce(gpu, &self.0, question, &|_| Ok(()))?.pop() else {
            unreachable!("a reduction across columns gives an array")
        };
        Ok(numbers.array)
    }

    /// [Quantiles](crate::order::quantiles) of each column. The result has a row for each quantile of each group, with
    /// any keys first and then the column `quantile`.
    pub fn quantiles(&self, gpu: &Gpu, quantiles: &[f64], method: Method, scope: &Scope) -> Result<Self> {
        let asked = Quantiles { fractions: quantiles, is_list: true, method };
        Self::of(vec![Some(statistics::quantiles(gpu, &self.0, down(scope)?, asked)?)])
    }

    /// The rows that [rank](crate::order::top) first by a column, group after group.
    pub fn top(&self, gpu: &Gpu, column: &str, ranking: Ranking, scope: &Scope) -> Result<Self> {
        statistics::top_rows(gpu, &self.0, down(scope)?, column, ranking, Giving::Values).map(Self)
    }

    /// The [histogram](crate::order::histogram) of one column, as the columns `from`, `to` and `count` after any keys.
    /// Bins that are not just counted need a column without a unit.
    pub fn histogram(&self, gpu: &Gpu, column: &str, bins: &Bins, scope: &Scope) -> Result<Self> {
        self.0.select(&[column.into()])?;
        let scope = Scope { only: Some(column.into()), ..down(scope)?.clone() };
        statistics::histogram(gpu, &self.0, &scope, bins, None).map(|table| Self(table.into()))
    }

    /// The [cumulative sum](crate::running::cumsum) of each column. The rows stay in order, with any keys first.
    pub fn cumsum(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        Self::of(vec![Some(statistics::run(gpu, &self.0, down(scope)?, Run::Cumsum)?)])
    }

    /// A reduction of each [window](crate::running::window) of `len` rows, group after group, with any keys first.
    pub fn window(&self, gpu: &Gpu, reduction: Reduction, len: usize, scope: &Scope) -> Result<Self> {
        Self::of(vec![Some(statistics::run(gpu, &self.0, down(scope)?, Run::Window(reduction, len))?)])
    }

    /// The [covariance](crate::reduction::covariance) of each pair of columns. The result has a row for each column of
    /// each group, with any keys first and then its name in `column`.
    pub fn covariance(&self, gpu: &Gpu, sample: bool, scope: &Scope) -> Result<Self> {
        Self::of(vec![Some(statistics::relate(gpu, &self.0, down(scope)?, Relation::Covariance { sample })?)])
    }

    /// The same for their [correlation](crate::reduction::correlation).
    pub fn correlation(&self, gpu: &Gpu, scope: &Scope) -> Result<Self> {
        Self::of(vec![Some(statistics::relate(gpu, &self.0, down(scope)?, Relation::Correlation)?)])
    }

    /// [Compares](crate::comparison) it with another, column by column. There is a result for each name that either has,
    /// with its own first. Text and dates are compared by equality.
    pub fn compare(&self, gpu: &Gpu, expected: &Self, tolerance: Tolerance) -> Result<Vec<(String, Comparison)>> {
        let compared = compare_tables(gpu, [&self.0, &expected.0], tolerance)?;
        Ok(compared.into_iter().map(|(name, compared)| (name, compared.comparison)).collect())
    }

    /// The unrounded state of [`Self::reduce`], as the JSON that the Nushell plugin reads and writes too.
    pub fn partial(&self, gpu: &Gpu, reduction: Reduction, scope: &Scope) -> Result<String> {
        partial::partial(gpu, &self.0, question(reduction, scope)?).map(Document::into_json)
    }

    /// The result that one reduction of all the rows behind some [partial states](Self::partial) would give.
    pub fn merge(gpu: &Gpu, states: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let read = |text: &str| Document::from_json(serde_json::from_str(text).map_err(damaged)?);
        let documents = states.into_iter().map(|state| read(state.as_ref())).collect::<Result<_>>()?;
        Self::of(merge::merge(gpu, documents)?.1)
    }

    fn of(results: Vec<Option<Reduced>>) -> Result<Self> {
        let frame = match <[_; 1]>::try_from(results) {
            Ok([Some(Reduced::Table(frame))]) => frame,
            Ok([Some(Reduced::Record(fields))]) => Frame::new(
                1,
                fields.iter().map(|(name, numbers)| Column::computed(name, numbers.as_column())).collect(),
            ),
            _ => return Err(Error::Value("the states are of an array or of a summary, and so make no table".into())),
        };
        Ok(Self(frame.into()))
    }
}

fn question(reduction: Reduction, scope: &Scope) -> Result<Question<'_>> {
    if scope.options.groups.is_some() {
        return Err(Error::Options("a table is grouped by its key columns; use `Scope::by`".into()));
    }
    let statistic = match (&scope.weights, reduction) {
        (None, _) => Statistic::One(reduction),
        (Some(_), Reduction::Mean) => Statistic::WeightedMean,
        (Some(_), _) => return Err(Error::Options("only a mean takes weights".into())),
    };
    Ok(Question { statistic, other: None, scope })
}

/// The scope of a statistic that runs down the columns.
fn down(scope: &Scope) -> Result<&Scope> {
    match question(Reduction::Sum, scope)?.direction(&[0, 0])? {
        Direction::Down => Ok(scope),
        _ => Err(Error::Axis(
            "this statistic of a table runs along axis 0; take its columns as arrays for another".into(),
        )),
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Table").field(&self.names()).finish()
    }
}
