//! The arrays that a statistic of an array, a column or a table comes down to.

use crate::error::{Error, Result};
use crate::exact::Decimals;
use crate::gpu::{self, Array, Gpu};
use crate::reduction::{Reduction, Statistic};
use crate::remedy::Remedy;
use crate::shape::Unit;
use crate::table::answer::Reduced;
use crate::table::cells::Picked;
use crate::table::column::Column;
use crate::table::contents::Contents;
use crate::table::data::Data;
use crate::table::frame::Frame;
use crate::table::inputs::{Input, Place, Sharing};
use crate::table::lone::{no_names, of_one_column, scope_of_column, scoped_column};
use crate::table::quantity::Quantity;
use crate::table::question::{Direction, Question, Scope};
use crate::table::reader::{Portion, Sink};
use crate::table::reduce::feed;

/// A power of ten up to this fits the two words that kernels have for it.
const MOST_DECIMALS: u32 = 18;

/// The question whose inputs a statistic takes.
pub fn asked_as(reduction: Reduction, scope: &Scope) -> Question<'_> {
    Question { statistic: Statistic::One(reduction), other: None, scope }
}

/// The inputs of a table that has been scoped. Decimals of more than 18 digits are the nearest floats.
pub fn inputs(
    gpu: &Gpu,
    question: Question,
    table: &Frame,
    direction: Direction,
    sharing: Sharing,
) -> Result<Vec<Input>> {
    let is_long = |decimals: Option<Decimals>| decimals.is_some_and(|own| own.terms > 1 || own.scale > MOST_DECIMALS);
    let all_are_long = !direction.keeps_columns() && is_long(table.common_decimals());
    let shortened = |column: &Column| {
        let mut column = column.clone();
        if let Ok(numbers) = &mut column.kind.numbers {
            numbers.decimals.take_if(|decimals| all_are_long || is_long(Some(*decimals)));
        }
        column
    };
    question.inputs(gpu, &table.with(table.rows, table.columns.iter().map(shortened).collect()), direction, sharing)
}

/// What a statistic is taken of.
pub enum Subject<'a> {
    /// An array, or a column that is in memory. Its options are the caller's.
    Array(Input),
    Table(&'a Contents),
}

/// Takes a statistic of anything. If it `streams`, a column that is streamed goes as a table, and its result is
/// unwrapped.
pub fn of_any(
    gpu: &Gpu,
    contents: &Contents,
    question: Question,
    streams: bool,
    take: impl FnOnce(Subject, Question) -> Result<Reduced>,
) -> Result<Reduced> {
    let (options, is_labelled) = (&question.scope.options, question.scope.options.groups.is_some());
    match contents {
        _ if contents.is_table() => take(Subject::Table(contents), question),
        _ if question.scope.by.is_some() => Err(no_names()),
        Contents::Column(table) if streams && !is_labelled && matches!(**table, Contents::Streamed(_)) => {
            let scope = &scope_of_column(gpu, table, question.scope)?;
            let reduced = of_one_column(take(Subject::Table(table), Question { scope, ..question }))?;
            Ok(reduced.into_array().expect("it has its one column"))
        }
        Contents::AtHand(Data::Array(numbers)) => {
            take(Subject::Array(Input::new(gpu, question.statistic, numbers, None, options)?), question)
        }
        _ => {
            let scope = &Scope::new().options(options.clone());
            let of_column = Question { scope, ..question };
            let table = scoped_column(gpu, contents, of_column)?;
            let mut input = inputs(gpu, of_column, &table, Direction::Down, Sharing::OneByOne)?.remove(0);
            input.options.axes.clone_from(&options.axes);
            take(Subject::Array(input), question)
        }
    }
}

/// The results of one input as columns, each with its index.
pub fn columns_of(place: &Place, unit: Option<Unit>, results: Array) -> impl Iterator<Item = (usize, Column)> {
    let results = Quantity { array: results, unit };
    place.columns.iter().enumerate().map(move |(at, (index, name))| {
        (*index, Column::computed(name, if place.has_column_axis { results.of_column(at) } else { results.clone() }))
    })
}

/// A table of some leading columns, and then of others in order of index.
pub fn table_of(rows: usize, mut leading: Vec<Column>, mut others: Vec<(usize, Column)>) -> Result<Frame> {
    others.sort_by_key(|(index, _)| *index);
    let is_taken = |leading: &[Column], name: &str| leading.iter().any(|column| column.name == name);
    let repeated = (0..leading.len()).find(|&at| is_taken(&leading[..at], &leading[at].name)).map(|at| &leading[at]);
    if let Some(column) =
        repeated.or(others.iter().map(|(_, other)| other).find(|other| is_taken(&leading, &other.name)))
    {
        return Err(Error::Value(
            Remedy::RenameColumn.after(format!("the result has a column `{}` of its own", column.name)),
        ));
    }
    leading.extend(others.into_iter().map(|(_, column)| column));
    Ok(Frame::new(rows, leading))
}

/// Key columns with each group's row repeated.
pub fn repeated(gpu: &Gpu, keys: &[Column], times: impl ExactSizeIterator<Item = usize>) -> Result<Vec<Column>> {
    let of_groups = Frame::new(times.len(), keys.into());
    let rows = times.enumerate().flat_map(|(group, times)| std::iter::repeat_n(group, times));
    Ok(of_groups.take(gpu, &Picked::At(rows.collect()))?.columns)
}

/// Gathers results that have a row for each row of a table.
struct Rows<'a> {
    question: Question<'a>,
    of_matrix: &'a dyn Fn(&Gpu, &Input) -> Result<Quantity>,
    parts: Vec<Quantity>,
}

impl Rows<'_> {
    fn add(&mut self, gpu: &Gpu, frame: &Frame) -> Result<()> {
        let table = self.question.scoped(gpu, frame)?;
        let input = inputs(gpu, self.question, &table, Direction::Across, Sharing::Together)?.remove(0);
        self.parts.push((self.of_matrix)(gpu, &input)?);
        Ok(())
    }
}

impl Sink for Rows<'_> {
    fn take(&mut self, gpu: &Gpu, portion: Portion) -> Result<()> {
        self.add(gpu, &portion.frame)
    }
}

/// A statistic across the rows of a table, a portion at a time. Axis 0 of what `of_matrix` gives must be those rows.
pub fn across(
    gpu: &Gpu,
    table: &Contents,
    question: Question,
    of_matrix: &dyn Fn(&Gpu, &Input) -> Result<Quantity>,
) -> Result<Quantity> {
    let fresh = || Rows { question, of_matrix, parts: Vec::new() };
    let parts = match table {
        Contents::Streamed(stream) => feed(gpu, stream, question, fresh)?.parts,
        _ => {
            let mut rows = fresh();
            rows.add(gpu, &*table.frame(gpu)?).map(|()| rows.parts)?
        }
    };
    Ok(parts[0].with(gpu::joined(gpu, parts.iter().map(|part| part.array.clone()).collect())?))
}
