//! Converts Nushell values to arrays and tables.

use super::call::{Call, Context, items};
use super::complex::complex_pairs;
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use super::output::check_size;
use crate::columnar::{
    Cell, Cells, Chunk, Column, Foreign, ForeignValue, Inference, Mixed, NumberType, Rows, Shown, SpelledDates,
    side_by_side,
};
use crate::error::Error;
use crate::gpu::{Array, Gpu};
use crate::host::{MemoryGuard, Progression, UnreadArray};
use crate::remedy::Remedy;
use crate::shape::{DType, Layout, MAX_RANK, Unit, element_count, unravel};
use crate::table::{Batch, Dataset, ITEM, Quantity, Table};
use nu_protocol::{PipelineData, Range, Record, Span, Value};
use std::ops::Bound;
use std::sync::Arc;

/// The most items that a range of floats may have. Such a range is stepped through by the shell's rules, so it is held
/// in memory.
const MAX_FLOAT_RANGE: f64 = 1e8;

/// The options for reading a plain value.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// Whether a record of `re` and `im` is one number.
    pub complex: bool,
    /// Whether a list may be of dates.
    pub dates: bool,
    /// Whether a list may be of text too. Text that spells a number then stays text.
    pub text: bool,
    /// Whether the result will be a plain value at least as large as the input, so that too large an input can be
    /// refused at once.
    pub comes_back: bool,
}

impl Reading {
    /// The reading for a command that takes cells of any sort.
    pub const ANYTHING: Self = Self { complex: false, dates: true, text: true, comes_back: false };

    pub const WITH_DATES: Self = Self { text: false, ..Self::ANYTHING };

    pub fn complex(complex: bool) -> Self {
        Self { complex, ..Self::default() }
    }
}

pub struct Input {
    pub gpu: Gpu,
    pub data: Dataset,
    /// Whether the input was a handle, or a record that holds one.
    pub is_handle: bool,
}

impl Call<'_> {
    pub fn input(&self, input: PipelineData) -> Outcome<Input> {
        self.input_as(input, Reading::default())
    }

    pub fn input_as(&self, input: PipelineData, reading: Reading) -> Outcome<Input> {
        if let PipelineData::Value(Value::Custom { val, internal_span, .. }, _) = &input {
            let (gpu, data) = self.dataset(Handle::of(val.as_ref(), *internal_span)?, *internal_span)?;
            return Ok(Input { gpu: self.gpu(Some(gpu))?, data, is_handle: true });
        }
        if let PipelineData::Value(record @ Value::Record { val, .. }, _) = &input
            && let Some(first) = val.values().find_map(Handle::within)
        {
            let gpu = self.gpu(Some(self.dataset(first, record.span())?.0))?;
            return Ok(Input { data: self.dataset_of(&gpu, record, reading)?, gpu, is_handle: true });
        }
        let gpu = self.gpu(None)?;
        Ok(Input { data: self.plain_input(&gpu, input, reading)?, gpu, is_handle: false })
    }

    /// Reads an input that is not a handle.
    pub fn plain_input(&self, gpu: &Gpu, input: PipelineData, reading: Reading) -> Outcome<Dataset> {
        let data = match input {
            PipelineData::Value(value, _) => self.dataset_of(gpu, &value, reading)?,
            PipelineData::ListStream(stream, _) => {
                let span = stream.span();
                let mut list = ListBuilder::new(reading);
                stream.into_iter().try_for_each(|item| list.push(&item))?;
                // An interrupted stream ends without an error, so the list may be incomplete.
                self.check_interrupt()?;
                list.finish(gpu, span, None)?
            }
            PipelineData::ByteStream(stream, _) => return Err(unsuitable(&stream.into_value()?)),
            PipelineData::Empty => return Err(unsuitable(&Value::nothing(self.span))),
        };
        if reading.comes_back {
            check_size(&data.shape(gpu)?, false)?;
        }
        Ok(data)
    }
}

impl Context<'_> {
    /// Converts a handle or a plain value to a dataset. A handle on another device is accepted here, and fails when it
    /// is used.
    pub fn dataset_of(&self, gpu: &Gpu, value: &Value, reading: Reading) -> Outcome<Dataset> {
        let span = value.span();
        let mut list = ListBuilder::new(reading);
        match value {
            Value::Custom { val, .. } => return Ok(self.dataset(Handle::of(val.as_ref(), span)?, span)?.1),
            Value::Range { val, .. } => return self.range(gpu, val, span, reading),
            Value::Record { val, .. } if !(reading.complex && complex_parts(val).is_some()) => {
                return self.by_columns(val, reading);
            }
            Value::List { vals, .. } => vals.iter().try_for_each(|item| list.push(item))?,
            Value::Nothing { .. } | Value::Binary { .. } => return Err(unsuitable(value)),
            scalar => list.push(scalar)?,
        }
        list.finish(gpu, span, Some(value))
    }

    /// Reads a record as a table. Equally long lists or handles are its columns, and single values make a table of one
    /// row.
    fn by_columns(&self, record: &Record, reading: Reading) -> Outcome<Dataset> {
        let mut columns: Vec<Column> = Vec::new();
        for (name, value) in record.iter() {
            let column = Column { name: name.clone(), is_index: false, ..self.column_in_record(name, value, reading)? };
            if let Some(first) = columns.first().filter(|first| first.cells.len() != column.cells.len()) {
                let (len, first, first_len) = (column.cells.len(), &first.name, first.cells.len());
                let message =
                    format!("columns differ in length: `{name}` has {len} values and `{first}` has {first_len}");
                return Err(Failure::at(value.span(), message));
            }
            columns.push(column);
        }
        Ok(Batch::new(columns.first().map_or(0, |first| first.cells.len()), columns).into())
    }

    fn column_in_record(&self, name: &str, value: &Value, reading: Reading) -> Outcome<Column> {
        let unfit =
            |what: String| Err(Failure::at(value.span(), format!("column `{name}` must be a list, not {what}")));
        if let Some(handle) = Handle::within(value) {
            return match self.dataset(handle, value.span())? {
                (_, data) if data.is_table() => unfit("a table".into()),
                (_, data) if data.rank() > 1 => unfit(format!("an array of shape {:?}", data.known_shape())),
                (gpu, data) => Ok(data.to_column(&gpu)?),
            };
        }
        if matches!(value, Value::Custom { .. } | Value::Range { .. }) {
            return unfit(format!("a {}", value.get_type()));
        }
        let mut cells = Mixed::default();
        items(value).iter().try_for_each(|item| push_cell(&mut cells, item))?;
        cells.keeps_text = reading.text;
        Ok(Column::inferred(name, Chunk::of_mixed(cells).into()))
    }

    fn range(&self, gpu: &Gpu, range: &Range, span: Span, reading: Reading) -> Outcome<Dataset> {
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
                Ok(Array::lazy(
                    gpu,
                    UnreadArray::new(DType::Int64, Layout::packed(&shape), Progression { first, step }),
                )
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
                let mut list = ListBuilder::new(Reading { complex: false, ..reading });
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

/// Returns a text to group a value by, which is the same for equal values of equal types.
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

impl ForeignValue for Value {
    fn is_record(&self, _: &str) -> bool {
        self.as_record().is_ok()
    }

    fn members(&self, _: &str, only: Option<&str>, _: bool, take: &mut dyn FnMut(&str, Cell)) {
        for (name, value) in
            self.as_record().into_iter().flatten().filter(|(name, _)| only.is_none_or(|only| only == *name))
        {
            if with_cell(value, |cell| take(name, cell)).is_err() {
                take(name, Cell::Foreign(&Foreign::opaque("an error".into())));
            }
        }
    }
}

/// Calls `take` with a value as a cell.
#[inline]
pub fn with_cell<T>(value: &Value, take: impl FnOnce(Cell) -> T) -> Outcome<T> {
    let foreign;
    Ok(take(match value {
        Value::Nothing { .. } => Cell::Null,
        Value::Bool { val, .. } => Cell::Bool(*val),
        Value::Int { val, .. } => Cell::Int(*val),
        Value::Float { val, .. } => Cell::Float(*val),
        Value::Filesize { val, .. } => Cell::Measure(val.get(), Unit::Filesize),
        Value::Duration { val, .. } => Cell::Measure(*val, Unit::Duration),
        Value::Date { val, .. } => Cell::Date((*val).into()),
        Value::String { val, .. } | Value::Glob { val, .. } => Cell::Text(val),
        Value::Binary { val, .. } => Cell::Binary(val),
        Value::Error { error, .. } => return Err((**error).clone().into()),
        other => {
            let shown = format!("a {}", other.get_type());
            // Sending a handle back would make a second owner of its id.
            foreign = match holds_custom(other) {
                true => Foreign::opaque(shown),
                false => Foreign { identity: identity(other), shown, value: Some(Arc::new(other.clone())) },
            };
            Cell::Foreign(&foreign)
        }
    }))
}

pub fn push_cell(cells: &mut Mixed, value: &Value) -> Outcome<()> {
    with_cell(value, |cell| cells.push(cell))
}

fn complex_parts(record: &Record) -> Option<[&Value; 2]> {
    Some([record.get("re")?, record.get("im")?]).filter(|_| record.len() == 2)
}

/// Builds a dataset from the items of a list as they arrive. Records become the rows of a table, and single values or
/// nested lists become an array.
#[derive(Default)]
struct ListBuilder {
    reading: Reading,
    len: usize,
    /// The shape of each item, which is known once the first has arrived.
    inner: Option<Vec<usize>>,
    cells: Mixed,
    memory_guard: MemoryGuard,
    /// The rows of the table, once a record has arrived.
    rows: Option<Rows>,
}

impl ListBuilder {
    fn new(reading: Reading) -> Self {
        Self { reading, ..Self::default() }
    }

    fn push(&mut self, item: &Value) -> Outcome<()> {
        let is_table = self.rows.is_some();
        match item {
            Value::Float { val, .. }
                if !self.reading.complex && !is_table && self.inner.as_ref().is_some_and(Vec::is_empty) =>
            {
                self.cells.push(Cell::Float(*val));
            }
            Value::Record { val, .. }
                if is_table || (!(self.reading.complex && complex_parts(val).is_some()) && self.only_nulls()) =>
            {
                self.push_row(val)?
            }
            Value::Nothing { .. } if is_table => self.push_row(&Record::new())?,
            Value::Error { error, .. } => return Err((**error).clone().into()),
            _ if is_table => {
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
        // A stream may be endless, or far longer than a result that can go back to the shell.
        if self.reading.comes_back {
            check_size(&[self.len, self.rows.as_ref().map_or(self.cells.len() / self.len, Rows::width)], false)?;
        }
        // The buffer of cells may double when it next grows.
        if !self.memory_guard.fits(2 * self.cells.bytes(), self.cells.bytes()) {
            return Err(Error::TooLarge(message!("a list of {} items does not fit the host's memory", self.len)).into());
        }
        Ok(())
    }

    fn only_nulls(&self) -> bool {
        self.inner.as_ref().is_none_or(Vec::is_empty) && self.cells.iter().all(|cell| matches!(cell, Cell::Null))
    }

    fn push_row(&mut self, row: &Record) -> Outcome<()> {
        let rows = self.rows.get_or_insert_with(|| Rows::after(self.len));
        for (name, value) in row.iter() {
            with_cell(value, |cell| rows.push(name, cell))??;
        }
        Ok(rows.end_row()?)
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

    /// Makes the dataset. `whole` is the value that was read, unless that was a stream or a range, which cannot be
    /// looked at again.
    fn finish(mut self, gpu: &Gpu, span: Span, whole: Option<&Value>) -> Outcome<Dataset> {
        if let Some(rows) = self.rows {
            return Ok(Dataset::Table(Table::piped(self.len, rows.finish(self.reading.text))));
        }
        let outer = whole.is_none_or(|whole| whole.as_list().is_ok()).then_some(self.len);
        let shape: Vec<usize> = outer.into_iter().chain(self.inner.unwrap_or_default()).collect();
        element_count(&shape)?;
        self.cells.keeps_text = self.reading.text;
        let cells = Cells::from(Chunk::of_mixed(self.cells));
        let inference = Inference::of_all(&cells);
        let column_type = inference.column_type();
        let has_text = column_type.is_non_numeric || column_type.shown == Shown::NumbersOrText;
        // Dates stay in a column if they have their own offsets, which an array would lose, or are text, which it
        // cannot hold.
        let has_dates = column_type.has_own_offsets() || column_type.spelled_dates != SpelledDates::None;
        if shape.len() == 1 && (self.reading.text && has_text || self.reading.dates && has_dates) {
            return Ok(column(cells.into_chunk()));
        }
        let numbers = column_type.numbers.and_then(|numbers| match inference.not_a_number() {
            Some(date) if !self.reading.dates => Err(date.clone()),
            _ => Ok(numbers),
        });
        let numbers @ NumberType { dtype, unit, .. } = numbers.map_err(|problem| {
            let index = unravel(problem.row >> usize::from(self.reading.complex), &shape);
            let culprit =
                whole.and_then(|whole| index.iter().try_fold(whole, |list, &at| list.as_list().ok()?.get(at)));
            let place = if let [row] = index[..] { format!("row {row}") } else { format!("index {index:?}") };
            match whole.filter(|_| shape.is_empty()) {
                Some(single) => unsuitable(single),
                None => Failure::at(culprit.map_or(span, Value::span), problem.explain(&place, Remedy::CorrectCell)),
            }
        })?;
        if self.reading.complex && unit.is_some() {
            let unit = Unit::describe(unit);
            return Err(Failure::at(
                span,
                format!("a {unit} cannot be part of a complex number; use `into int` first"),
            ));
        }
        let layout = Layout::packed(&shape);
        let unread = match self.reading.complex {
            true => UnreadArray::new(DType::Complex128, layout, complex_pairs(&cells)),
            false => {
                UnreadArray { declared: false, ..UnreadArray::new(dtype, layout, side_by_side([&cells], numbers)) }
            }
        };
        let array = Array::lazy(gpu, UnreadArray { masked: inference.has_missing(), ..unread });
        Ok(Quantity::new(array, unit).into())
    }
}

/// Wraps cells of any sort as a column, which stands for an array of rank 1.
pub fn column(cells: Chunk) -> Dataset {
    Dataset::Column(Table::piped(cells.len(), vec![(ITEM.into(), cells)]))
}

/// Returns the shape that nested lists have if they are rectangular, judging by the first item at each level.
fn first_shape(value: &Value) -> Outcome<Vec<usize>> {
    let lists = std::iter::successors(value.as_list().ok(), |list| list.first()?.as_list().ok());
    let shape: Vec<usize> = lists.take(MAX_RANK).map(<[Value]>::len).collect();
    if shape.len() == MAX_RANK {
        return Err(Failure::at(value.span(), Error::TooLarge(message!("lists are nested more than {MAX_RANK} deep"))));
    }
    Ok(shape)
}
