//! Partial states of arrays and tables, with their names, units and keys.

use super::accumulated::Accumulated;
use super::contents::Contents;
use super::data::Data;
use super::frame::Frame;
use super::inputs::{Input, Place, Sharing};
use super::lone::{no_names, of_one_column, scope_of_column};
use super::question::{Direction, Question, Scope};
use super::reader::{Portion, Sink};
use super::reduce::{direction_in, feed};
use super::stored_keys::store;
use crate::error::{Error, Result};
use crate::exact::stored::{ColumnChoice, Document, KeyColumn};
use crate::gpu::Gpu;
use crate::reduction::State;
use crate::remedy::Remedy;

pub fn partial(gpu: &Gpu, contents: &Contents, question: Question) -> Result<Document> {
    let document = of_contents(gpu, contents, question)?;
    let has_choice = question.scope.numeric_only && contents.is_table();
    let numeric_only = has_choice.then(|| column_choice(gpu, contents, question.scope)).transpose()?;
    Ok(Document { numeric_only, ..document })
}

/// A streamed table has been read by now, so the kinds of its columns are known.
fn column_choice(gpu: &Gpu, table: &Contents, scope: &Scope) -> Result<ColumnChoice> {
    let mut choice = ColumnChoice { kept: Vec::new(), left_out: Vec::new() };
    let mut sort = |name: &String, is_label: bool, is_blank: bool| match (is_label, is_blank) {
        _ if scope.is_key(name) => {}
        (true, _) => choice.left_out.push(name.clone()),
        (false, false) => choice.kept.push(name.clone()),
        (false, true) => {}
    };
    if let Contents::Streamed(stream) = table {
        let mut kinds = stream.filtered(|field| scope.may_take(field)).kinds(gpu)?.into_iter();
        for field in stream.fields().filter(|field| !field.is_index) {
            let kind = scope.may_take(field).then(|| kinds.next()).flatten();
            let (is_label, is_blank) = kind.map_or((true, false), |kind| (kind.is_label, kind.is_blank));
            sort(&field.name, is_label, is_blank);
        }
    } else {
        for column in table.frame(gpu)?.columns.iter().filter(|column| !column.is_index) {
            sort(&column.name, column.kind.is_label, column.kind.is_blank);
        }
    }
    Ok(choice)
}

fn of_contents(gpu: &Gpu, contents: &Contents, question: Question) -> Result<Document> {
    let (statistic, scope) = (question.statistic, question.scope);
    if scope.options.chunks.is_some() {
        return Err(Error::Options(Remedy::ExportWholeLanes.after("the lanes of chunks differ from shard to shard")));
    }
    match (contents, &scope.by) {
        (Contents::AtHand(Data::Array(numbers)), None) => {
            let input = Input::new(gpu, statistic, numbers, None, &scope.options)?;
            Ok(named(state_of(gpu, question, input)?))
        }
        // An empty list may be a table that a filter emptied.
        (Contents::AtHand(Data::Array(numbers)), Some(names)) if numbers.array.shape() == [0] => {
            let keys =
                names.iter().map(|name| KeyColumn { name: name.clone(), in_file: false, values: Vec::new() }).collect();
            Ok(Document { keys, ..document(question, Direction::Down, Vec::new()) })
        }
        (Contents::AtHand(Data::Array(_)), Some(_)) => Err(no_names()),
        (Contents::Column(table), _) => {
            let mut document = of_one_column(partial(
                gpu,
                table,
                Question { scope: &scope_of_column(gpu, table, scope)?, ..question },
            ))?;
            document.parts.iter_mut().for_each(|part| part.name.clear());
            Ok(Document { columns: false, ..document })
        }
        (Contents::AtHand(Data::Table(table)), _) => of_frame(gpu, table, question),
        (Contents::Streamed(stream), _) => match direction_in(stream, question)? {
            // A state has few lanes, so such a table has few rows.
            direction if direction.keeps_rows() => {
                State::new(statistic, &scope.options).check_storable(&[stream.rows(gpu)?])?;
                of_frame(gpu, &stream.load(gpu)?, question)
            }
            direction => {
                let accumulated =
                    feed(gpu, stream, question, || Accumulated::new(question, direction, Sharing::ForExport))?;
                exported(gpu, question, direction, accumulated)
            }
        },
    }
}

fn state_of(gpu: &Gpu, question: Question, Input { place, arrays, options }: Input) -> Result<(Place, State)> {
    let state = State::of_array(gpu, &arrays[0], question.statistic, &options).map_err(|error| place.blame(error))?;
    Ok((place, state))
}

fn of_frame(gpu: &Gpu, whole: &Frame, question: Question) -> Result<Document> {
    let table = question.scoped(gpu, whole)?;
    let direction = question.direction(&[table.rows, table.columns.len()])?;
    if let Some(names) = &question.scope.by {
        let mut accumulated = Accumulated::new(question, direction, Sharing::ForExport);
        accumulated.take(gpu, Portion { frame: table, keys: whole.key_cells(gpu, names)? })?;
        return exported(gpu, question, direction, accumulated);
    }
    let inputs = question.inputs(gpu, &table, direction, Sharing::ForExport)?;
    let states = inputs.into_iter().map(|input| state_of(gpu, question, input)).collect::<Result<_>>()?;
    Ok(document(question, direction, states))
}

fn exported(gpu: &Gpu, question: Question, direction: Direction, mut accumulated: Accumulated) -> Result<Document> {
    let document = document(question, direction, accumulated.states(gpu)?);
    let in_file = accumulated.numbering.as_ref().is_some_and(|numbering| numbering.in_file);
    let keys = accumulated.numbering.iter().flat_map(|numbering| numbering.as_they_came());
    Ok(Document { keys: keys.map(|(name, cells)| store(name, &cells, in_file)).collect::<Result<_>>()?, ..document })
}

/// The document of one input.
fn named((place, state): (Place, State)) -> Document {
    let (mut document, name) = (state.document(), place.columns.first().map_or("", |(_, name)| name));
    document.parts.iter_mut().for_each(|part| (part.name, part.unit) = (name.into(), place.unit));
    document
}

/// The document of all a table's inputs.
fn document(question: Question, direction: Direction, mut states: Vec<(Place, State)>) -> Document {
    if !direction.keeps_columns() {
        return named(states.remove(0));
    }
    let of_nothing = State::new(question.statistic, &question.scope.options).document();
    let mut document = Document { columns: true, parts: Vec::new(), ..of_nothing };
    for (place, state) in states {
        let is_stand_in = place.columns.is_empty();
        let Document { axes, mut parts, .. } = named((place, state));
        document.axes = axes;
        if is_stand_in { document.stand_in = parts.pop() } else { document.parts.extend(parts) }
    }
    document
}
