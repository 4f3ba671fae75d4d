//! Reductions of arrays and tables, with their units.

use super::accumulated::Accumulated;
use super::answer::{Answer, Outline, Planned, Reduced};
use super::appended::Appended;
use super::arithmetic::check_gains_no_columns;
use super::contents::Contents;
use super::data::Data;
use super::frame::Frame;
use super::groups::check_key_names;
use super::inputs::{Input, Sharing, naming_overflow};
use super::lone::{no_names, of_one_column, scope_of_column};
use super::question::{Direction, Question};
use super::reader::Sink;
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::reduction::{self, Statistic};

/// Is shown the shape that each result will have, as soon as that is known, and may refuse it.
type Admit<'a> = &'a dyn Fn(Planned) -> Result<()>;

/// One result for each that the statistic has.
pub fn reduce(gpu: &Gpu, contents: &Contents, question: Question, admit: Admit) -> Result<Vec<Option<Reduced>>> {
    if question.scope.weights.is_some() {
        contents.check_table()?;
    }
    if let (Statistic::Dot, Some(other)) = (question.statistic, question.other) {
        check_gains_no_columns([contents, &other.clone().into()])?;
    }
    if let Contents::Column(table) = contents {
        return of_column(gpu, table, question, admit);
    }
    let weights = match (question.statistic, question.other) {
        (Statistic::WeightedMean, Some(weights)) if contents.is_table() => {
            Some(beside_table(gpu, contents, question, weights)?)
        }
        _ => None,
    };
    let question = Question { other: weights.as_ref().or(question.other), ..question };
    let attempt = |sharing| match contents {
        Contents::AtHand(Data::Array(_)) if question.scope.by.is_some() => Err(no_names()),
        Contents::AtHand(Data::Array(numbers)) => {
            let other = question.other.map(|other| other.matrix(gpu)).transpose()?;
            let input = Input::new(gpu, question.statistic, numbers, other.as_ref(), &question.scope.options)?;
            admit(Planned::Array(reduction::result_shape(input.arrays[0].shape(), &input.options)?))?;
            Ok((Outline::Array, vec![Answer::of(gpu, question.statistic, input, None)?]))
        }
        Contents::Column(_) => unreachable!("it has been dealt with"),
        Contents::AtHand(Data::Table(table)) => of_frame(gpu, table, question, sharing, admit),
        // The other factor is then as large as the table.
        Contents::Streamed(stream) if question.other.is_some_and(has_rows) => {
            of_frame(gpu, &stream.load(gpu)?, question, sharing, admit)
        }
        Contents::Streamed(stream) => of_stream(gpu, stream, question, sharing, admit),
    };
    let has_columns = !contents.names().is_empty() && question.direction(&[0, 0]).is_ok_and(Direction::keeps_columns);
    let (outline, answers) = if has_columns { naming_overflow(attempt) } else { attempt(Sharing::Together) }?;
    outline.fill(question.statistic, answers)
}

/// Weights that broadcast to a table's rows and to the columns that take part.
fn beside_table(gpu: &Gpu, table: &Contents, question: Question, weights: &Data) -> Result<Data> {
    let width = match table {
        Contents::Streamed(stream) => width_in(gpu, stream, question)?,
        _ => question.scoped(gpu, &*table.frame(gpu)?)?.columns.len(),
    };
    let mut options = question.scope.options.clone();
    options.axes.get_or_insert(vec![0]);
    // Counting the rows of a text file takes a pass, which weights for its columns can do without.
    let needs_rows = question.direction(&[0, 0])? != Direction::Across || weights.shape().len() > 1;
    let shape = [if needs_rows { table.shape(gpu)? } else { table.known_shape() }[0], width];
    Ok(match weights {
        Data::Array(weights) => Data::Array(weights.with(reduction::aligned(&weights.array, &shape, &options)?)),
        // Its columns are matched by name.
        Data::Table(named) => {
            reduction::axes_of_weights(&[named.rows, width], &shape, &options).map(|_| weights.clone())?
        }
    })
}

fn of_column(gpu: &Gpu, table: &Contents, question: Question, admit: Admit) -> Result<Vec<Option<Reduced>>> {
    // The other factor may give the result any shape.
    if question.statistic == Statistic::Dot {
        return reduce(gpu, &Contents::Column(table.clone().into()).load(gpu)?.into(), question, admit);
    }
    let scope = &scope_of_column(gpu, table, question.scope)?;
    let as_column = |weights: &Data| {
        let weights = weights.matrix(gpu)?;
        let aligned = reduction::aligned(&weights.array, &table.shape(gpu)?[..1], &scope.options)?;
        Ok::<_, Error>(Data::Array(weights.with(aligned).as_column()))
    };
    let other = question.other.map(as_column).transpose()?;
    let results = of_one_column(reduce(gpu, table, Question { scope, other: other.as_ref(), ..question }, admit))?;
    Ok(results.into_iter().map(|reduced| reduced?.into_array()).collect())
}

/// Whether it differs from row to row when it is broadcast to a table.
fn has_rows(other: &Data) -> bool {
    matches!(other.shape()[..], [rows, _] if rows != 1)
}

/// The outline of a result without groups, from the shape of the columns that take part.
fn outline(question: Question, direction: Direction, [rows, columns]: [usize; 2], admit: Admit) -> Result<Outline> {
    let options = &question.scope.options;
    if !direction.keeps_columns() {
        return admit(Planned::Array(reduction::result_shape(&[rows, columns], options)?)).map(|()| Outline::Array);
    }
    let rows = match options.chunks {
        Some(len) => Some(rows.div_ceil(len.max(1))),
        None if direction == Direction::Neither => Some(rows),
        None => options.keep_dims.then_some(1),
    };
    admit(Planned::Table { rows: rows.unwrap_or(1), columns, keys: 0 })?;
    Ok(rows.map_or(Outline::Record, |rows| Outline::Table { rows, keys: Vec::new() }))
}

fn of_frame(
    gpu: &Gpu,
    whole: &Frame,
    question: Question,
    sharing: Sharing,
    admit: Admit,
) -> Result<(Outline, Vec<Answer>)> {
    let held = question.held(gpu, whole)?;
    let table = &held.table;
    let shape = [table.rows, table.columns.len()];
    let direction = question.direction(&shape)?;
    let outline = match &held.grouping {
        Some(grouping) => {
            let rows = grouping.groups.count();
            admit(Planned::Table { rows, columns: shape[1], keys: grouping.keys.len() })?;
            Outline::Table { rows, keys: grouping.keys.clone() }
        }
        None => outline(question, direction, shape, admit)?,
    };
    let (inputs, groups) = (question.inputs(gpu, table, direction, sharing)?, held.groups());
    Ok((
        outline,
        inputs.into_iter().map(|input| Answer::of(gpu, question.statistic, input, groups)).collect::<Result<_>>()?,
    ))
}

/// The columns that may take part, as far as is known without reading them.
fn in_scope(stream: &Stream, question: Question) -> Stream {
    stream.filtered(|field| question.scope.may_take(field))
}

/// The number of columns that do take part.
fn width_in(gpu: &Gpu, stream: &Stream, question: Question) -> Result<usize> {
    let columns = in_scope(stream, question);
    if !question.scope.numeric_only {
        return Ok(columns.fields().len());
    }
    Ok(columns.kinds(gpu)?.iter().filter(|kind| !kind.is_label).count())
}

/// The direction, once the options have been checked against it.
pub fn direction_in(stream: &Stream, question: Question) -> Result<Direction> {
    let shape = [stream.rows_if_known().unwrap_or(0), in_scope(stream, question).fields().len()];
    let direction = question.direction(&shape)?;
    if question.scope.options.chunks.is_some() {
        reduction::result_shape(&shape, &question.scope.options)?;
    }
    Ok(direction)
}

/// Feeds a sink the columns that a question is about.
pub fn feed<S: Sink>(gpu: &Gpu, stream: &Stream, question: Question, fresh: impl Fn() -> S) -> Result<S> {
    question.scope.by.as_deref().map(check_key_names).transpose()?;
    question.scope.weights.as_ref().map(|name| stream.position(name)).transpose()?;
    let keys = question.scope.by.iter().flatten().map(|name| stream.position(name)).collect::<Result<Vec<_>>>()?;
    in_scope(stream, question).feed(gpu, &stream.selected(keys), fresh)
}

fn of_stream(
    gpu: &Gpu,
    stream: &Stream,
    question: Question,
    sharing: Sharing,
    admit: Admit,
) -> Result<(Outline, Vec<Answer>)> {
    let direction = direction_in(stream, question)?;
    let width = || width_in(gpu, stream, question);
    let ungrouped = || outline(question, direction, [stream.rows(gpu)?, width()?], admit);
    if direction.keeps_rows() || question.scope.options.chunks.is_some() {
        let appended = feed(gpu, stream, question, || Appended::new(question, direction, sharing))?;
        return Ok((ungrouped()?, appended.answers(gpu)?));
    }
    let accumulated = feed(gpu, stream, question, || Accumulated::new(question, direction, sharing))?;
    let Some((numbering, names)) = accumulated.numbering.as_ref().zip(question.scope.by.as_ref()) else {
        return Ok((ungrouped()?, accumulated.answers(gpu)?));
    };
    let rows = numbering.count();
    admit(Planned::Table { rows, columns: width()?, keys: names.len() })?;
    let keys = Frame::of_keys(gpu, numbering);
    Ok((Outline::Table { rows, keys }, accumulated.answers(gpu)?))
}
