//! Nushell values to arrays and tables.

use super::call::{Call, Context};
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use super::output::check_size;
use crate::error::Error;
use crate::gpu::{Array, Gpu};
use crate::host::{Block, Cell, Cells, Foreign, Progression, Stored, complex_pairs};
use crate::shape::{DType, Layout, MAX_RANK, Unit, element_count, unravel};
use crate::table::{Data, Quantity, Table};
use nu_protocol::{PipelineData, Range, Record, Span, Value};
use std::collections::HashMap;
use std::ops::Bound;
use std::sync::Arc;

/// A range of floats is stepped through by the shell's rules, so it is held in memory.
const MAX_FLOAT_RANGE: f64 = 1e8;

/// How to read a plain value.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// Whether a record of `re` and `im` is one number.
    pub complex: bool,
    /// Whether the result will be a plain value of at least the same size, so that too large a one is refused at once.
    pub comes_back: bool,
}

impl Reading {
    pub fn complex(complex: bool) -> Self {
        Self { complex, comes_back: false }
    }
}

pub struct Input {
    pub gpu: Gpu,
    pub data: Data,
    pub is_handle: bool,
}

impl Call<'_> {
    pub fn input(&self, input: PipelineData) -> Outcome<Input> {
        self.input_as(input, Reading::default())
    }

    pub fn input_as(&self, input: PipelineData, reading: Reading) -> Outcome<Input> {
        if let PipelineData::Value(Value::Custom { val, internal_span, .. }, _) = &input {
            let (gpu, data) = self.resolve(Handle::of(val.as_ref(), *internal_span)?, *internal_span)?;
            return Ok(Input { gpu: self.gpu(Some(gpu))?, data, is_handle: true });
        }
        let gpu = self.gpu(None)?;
        let data = match input {
            PipelineData::Value(value, _) => self.data(&gpu, &value, reading)?,
            PipelineData::ListStream(stream, _) => {
                let span = stream.span();
                let mut list = List::new(reading);
                stream.into_iter().try_for_each(|item| list.push(&item))?;
                // An interrupted stream just ends.
                self.check_interrupt()?;
                list.finish(&gpu, span, None)?
            }
            PipelineData::ByteStream(stream, _) => return Err(unsuitable(&stream.into_value()?)),
            PipelineData::Empty => return Err(unsuitable(&Value::nothing(self.span))),
        };
        if reading.comes_back {
            check_size(&data.shape(), false)?;
        }
        Ok(Input { gpu, data, is_handle: false })
    }
}

impl Context<'_> {
    /// A handle or a plain value as data. A handle on another device fails when it is used.
    pub fn data(&self, gpu: &Gpu, value: &Value, reading: Reading) -> Outcome<Data> {
        let span = value.span();
        let mut list = List::new(reading);
        match value {
            Value::Custom { val, .. } => return Ok(self.resolve(Handle::of(val.as_ref(), span)?, span)?.1),
            Value::Range { val, .. } => return self.range(gpu, val, span, reading),
            Value::Record { val, .. } if !(reading.complex && complex_parts(val).is_some()) => {
                return by_columns(gpu, val);
            }
            Value::List { vals, .. } => vals.iter().try_for_each(|item| list.push(item))?,
            Value::Nothing { .. } | Value::Binary { .. } => return Err(unsuitable(value)),
            scalar => list.push(scalar)?,
        }
        list.finish(gpu, span, Some(value))
    }

    fn range(&self, gpu: &Gpu, range: &Range, span: Span, reading: Reading) -> Outcome<Data> {
        let unbounded = || Failure::at(span, "this range has no end; give it a bound, as in 1..100");
        match range {
            Range::IntRange(range) => {
                let (first, step) = (range.start(), range.step());
                let last = match range.end() {
                    Bound::Included(end) => i128::from(end),
                    Bound::Excluded(end) => i128::from(end) - i128::from(step.signum()),
                    Bound::Unbounded => return Err(unbounded()),
                };
                let distance = (last - i128::from(first)) * i128::from(step.signum());
                let len = if distance < 0 { 0 } else { distance / i128::from(step).abs().max(1) + 1 };
                let shape = [element_count(&[len.try_into().unwrap_or(usize::MAX)])?];
                Ok(Array::lazy(gpu, Stored::new(DType::Int64, Layout::packed(&shape), Progression { first, step }))
                    .into())
            }
            Range::FloatRange(floats) => {
                let (Bound::Included(end) | Bound::Excluded(end)) = floats.end() else { return Err(unbounded()) };
                if (end - floats.start()) / floats.step() > MAX_FLOAT_RANGE {
                    return Err(Error::TooLarge(
                        "a range of more than 10^8 floats; scale a range of ints instead".into(),
                    )
                    .into());
                }
                let mut list = List::new(Reading { complex: false, ..reading });
                range.into_range_iter(span, self.engine.signals().clone()).try_for_each(|item| list.push(&item))?;
                self.check_interrupt()?;
                list.finish(gpu, span, None)
            }
        }
    }
}

fn unsuitable(value: &Value) -> Failure {
    let advice = match value {
        Value::Binary { .. } => "read bytes with `gpu upload --dtype`",
        Value::String { .. } => "parse text first, as with `from csv`, or read a file with `gpu open`",
        _ => "pipe in a number, a list, a range, a table or a gpu_array",
    };
    Failure::at(value.span(), format!("cannot use {} as numbers; {advice}", value.get_type()))
}

fn holds_custom(value: &Value) -> bool {
    match value {
        Value::List { vals, .. } => vals.iter().any(holds_custom),
        Value::Record { val, .. } => val.values().any(holds_custom),
        other => matches!(other, Value::Custom { .. } | Value::Closure { .. }),
    }
}

/// The same text for equal values of equal types.
fn identity(value: &Value) -> String {
    match value {
        Value::List { vals, .. } => format!("{:?}", vals.iter().map(identity).collect::<Vec<_>>()),
        Value::Record { val, .. } => {
            format!("record {:?}", val.iter().map(|(name, value)| (name, identity(value))).collect::<Vec<_>>())
        }
        Value::Date { val, .. } => format!("date {}", val.to_utc()),
        Value::Filesize { val, .. } => format!("filesize {}", val.get()),
        other => format!("{} {}", other.get_type(), other.to_expanded_string("", &Default::default())),
    }
}

fn push_cell(cells: &mut Cells, value: &Value) -> Outcome<()> {
    let foreign;
    cells.push(match value {
        Value::Nothing { .. } => Cell::Null,
        Value::Bool { val, .. } => Cell::Bool(*val),
        Value::Int { val, .. } => Cell::Int(*val),
        Value::Float { val, .. } => Cell::Float(*val),
        Value::Filesize { val, .. } => Cell::Measure(val.get(), Unit::Filesize),
        Value::Duration { val, .. } => Cell::Measure(*val, Unit::Duration),
        Value::String { val, .. } | Value::Glob { val, .. } => Cell::Text(val),
        Value::Error { error, .. } => return Err((**error).clone().into()),
        other => {
            let shown = other.as_date().map_or_else(|_| format!("a {}", other.get_type()), |date| date.to_rfc3339());
            // Sending a handle back would make a second owner of its id.
            foreign = match holds_custom(other) {
                true => Foreign::opaque(shown),
                false => Foreign { identity: identity(other), shown, value: Some(Arc::new(other.clone())) },
            };
            Cell::Foreign(&foreign)
        }
    });
    Ok(())
}

fn complex_parts(record: &Record) -> Option<[&Value; 2]> {
    Some([record.get("re")?, record.get("im")?]).filter(|_| record.len() == 2)
}

/// A record of equally long lists is a table by columns, and one of single values is a table of one row.
fn by_columns(gpu: &Gpu, record: &Record) -> Outcome<Data> {
    let mut columns: Vec<(String, Cells)> = Vec::new();
    for (name, value) in record.iter() {
        let mut cells = Cells::default();
        if matches!(value, Value::Custom { .. } | Value::Range { .. }) {
            return Err(Failure::at(
                value.span(),
                format!("column `{name}` must be a list, not a {}", value.get_type()),
            ));
        }
        value
            .as_list()
            .unwrap_or(std::slice::from_ref(value))
            .iter()
            .try_for_each(|item| push_cell(&mut cells, item))?;
        if let Some((first, others)) = columns.first().filter(|(_, others)| others.len() != cells.len()) {
            let message = format!(
                "columns differ in length: `{name}` has {} values and `{first}` has {}",
                cells.len(),
                others.len()
            );
            return Err(Failure::at(value.span(), message));
        }
        columns.push((name.clone(), cells));
    }
    Ok(Table::from_cells(gpu, columns.first().map_or(0, |(_, cells)| cells.len()), columns).into())
}

/// A list as its items arrive: of rows if they are records, and otherwise of numbers or of lists of them.
#[derive(Default)]
struct List {
    reading: Reading,
    len: usize,
    /// The shape of an item, once one has come.
    inner: Option<Vec<usize>>,
    cells: Cells,
    is_table: bool,
    columns: Vec<(String, Cells)>,
    column_numbers: HashMap<String, usize>,
}

impl List {
    fn new(reading: Reading) -> Self {
        Self { reading, ..Self::default() }
    }

    fn push(&mut self, item: &Value) -> Outcome<()> {
        match item {
            Value::Float { val, .. }
                if !self.reading.complex && !self.is_table && self.inner.as_ref().is_some_and(Vec::is_empty) =>
            {
                self.cells.push(Cell::Float(*val));
            }
            Value::Record { val, .. }
                if self.is_table || (!(self.reading.complex && complex_parts(val).is_some()) && self.only_nulls()) =>
            {
                self.push_row(val)?
            }
            Value::Nothing { .. } if self.is_table => {}
            Value::Error { error, .. } => return Err((**error).clone().into()),
            _ if self.is_table => {
                return Err(Failure::at(
                    item.span(),
                    format!("row {} is a {}, not a record", self.len, item.get_type()),
                ));
            }
            _ => {
                let inner = self.inner.take().map_or_else(|| first_shape(item), Ok)?;
                self.push_nested(item, &inner)?;
                self.inner = Some(inner);
            }
        }
        self.len += 1;
        // A stream may be far longer than what can come back, or endless.
        if self.reading.comes_back {
            let width = if self.is_table { self.columns.len() } else { self.cells.len() / self.len };
            check_size(&[self.len, width], false)?;
        }
        Ok(())
    }

    fn only_nulls(&self) -> bool {
        self.inner.as_ref().is_none_or(Vec::is_empty)
            && (0..self.cells.len()).all(|row| matches!(self.cells.get(row), Cell::Null))
    }

    fn push_row(&mut self, row: &Record) -> Outcome<()> {
        self.is_table = true;
        for (place, (name, value)) in row.iter().enumerate() {
            // Most rows have the columns of the first, in the same order.
            let number = match self.columns.get(place) {
                Some((expected, _)) if expected == name => place,
                _ => *self.column_numbers.entry(name.clone()).or_insert_with(|| {
                    self.columns.push((name.clone(), Cells::default()));
                    self.columns.len() - 1
                }),
            };
            let cells = &mut self.columns[number].1;
            cells.resize(self.len);
            push_cell(cells, value)?;
        }
        Ok(())
    }

    fn push_nested(&mut self, value: &Value, shape: &[usize]) -> Outcome<()> {
        let ragged = |found: String, expected: String| {
            Failure::at(
                value.span(),
                format!(
                    "nested lists must have equal lengths: item {} has {found} where the first has {expected}",
                    self.len
                ),
            )
        };
        let list_of = |len: usize| format!("a list of length {len}");
        match (value, shape.split_first()) {
            (Value::List { vals, .. }, Some((&len, rest))) if vals.len() == len => {
                vals.iter().try_for_each(|item| self.push_nested(item, rest))
            }
            (Value::List { vals, .. }, expected) => {
                Err(ragged(list_of(vals.len()), expected.map_or("a single value".into(), |(&len, _)| list_of(len))))
            }
            (Value::Error { error, .. }, _) => Err((**error).clone().into()),
            (other, Some((&len, _))) => Err(ragged(format!("a {}", other.get_type()), list_of(len))),
            (value, None) if self.reading.complex => {
                let zero = Value::int(0, value.span());
                let parts = value.as_record().ok().and_then(complex_parts).unwrap_or([value, &zero]);
                parts.into_iter().try_for_each(|part| push_cell(&mut self.cells, part))
            }
            (value, None) => push_cell(&mut self.cells, value),
        }
    }

    /// `whole` is the value that was read, if it can be looked at again.
    fn finish(mut self, gpu: &Gpu, span: Span, whole: Option<&Value>) -> Outcome<Data> {
        if self.is_table {
            self.columns.iter_mut().for_each(|(_, cells)| cells.resize(self.len));
            return Ok(Table::from_cells(gpu, self.len, self.columns).into());
        }
        let outer = whole.is_none_or(|whole| whole.as_list().is_ok()).then_some(self.len);
        let shape: Vec<usize> = outer.into_iter().chain(self.inner.unwrap_or_default()).collect();
        element_count(&shape)?;
        let typed = self.cells.typed().map_err(|problem| {
            let index = unravel(problem.row() >> usize::from(self.reading.complex), &shape);
            let culprit =
                whole.and_then(|whole| index.iter().try_fold(whole, |list, &at| list.as_list().ok()?.get(at)));
            let place = if let [row] = index[..] { format!("row {row}") } else { format!("index {index:?}") };
            match whole.filter(|_| shape.is_empty()) {
                Some(single) => unsuitable(single),
                None => Failure::at(culprit.map_or(span, Value::span), problem.explain(&self.cells, &place)),
            }
        })?;
        if self.reading.complex && typed.unit.is_some() {
            let unit = Unit::describe(typed.unit);
            return Err(Failure::at(
                span,
                format!("a {unit} cannot be part of a complex number; use `into int` first"),
            ));
        }
        Ok(Data::Array(match self.reading.complex {
            true => Quantity::plain(Array::lazy(gpu, complex_pairs(self.cells, typed.masked, &shape))),
            false => Quantity {
                array: Array::lazy(gpu, Block::stored(vec![Arc::new(self.cells)], typed, &shape)),
                unit: typed.unit,
            },
        }))
    }
}

/// The shape that a value has if it is rectangular.
fn first_shape(value: &Value) -> Outcome<Vec<usize>> {
    let lists = std::iter::successors(value.as_list().ok(), |list| list.first()?.as_list().ok());
    let shape: Vec<usize> = lists.take(MAX_RANK).map(<[Value]>::len).collect();
    if shape.len() == MAX_RANK {
        return Err(Failure::at(value.span(), Error::TooLarge(format!("lists are nested more than {MAX_RANK} deep"))));
    }
    Ok(shape)
}
