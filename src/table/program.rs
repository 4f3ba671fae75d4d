//! What `bind` makes of a table: steps in which every type is settled.
//!
//! Values have numbers. The inputs come first, and each step makes the next.

use super::buckets::Buckets;
use super::cell_function::CellFunction;
use super::literal::Literal;
use super::members::Members;
use super::operation::{Binary, Function, TextTest};
use crate::columnar::{
    Cells, Chunk, Column, ColumnType, DateFormat, NumberType, Order, Outline, Period, SharedClocks, SpelledDates,
    Wanted,
};
use crate::error::Error;
use crate::remedy::Message;
use crate::shape::{DateKind, Unit};
use std::sync::Arc;

#[derive(Default)]
pub struct Program {
    /// The fields of the scan.
    pub inputs: Vec<Wanted>,
    pub steps: Vec<Step>,
    pub outputs: Vec<Output>,
    /// The name and the value of each key.
    pub keys: Vec<(String, usize)>,
    /// Set if the last key is a bucket, and the empty ones are wanted too.
    pub buckets: Option<Buckets>,
    /// Rows whose statistics fail any of these need not be read.
    pub tests: Vec<Test>,
}

pub struct Output {
    pub name: String,
    pub is_index: bool,
    pub column_type: ColumnType,
    pub value: usize,
    /// [`Op::Numbers`] or [`Op::Presence`], unless the value is given as it is. They are no steps, so that a column costs nothing
    /// in a morsel that lacks it.
    pub conversion: Option<Op>,
    pub outline: Arc<Outline>,
}

impl Output {
    /// A value as it is, without a name.
    pub fn new(value: usize, column_type: ColumnType) -> Self {
        Self { name: String::new(), is_index: false, column_type, value, conversion: None, outline: Arc::default() }
    }

    pub fn column(&self, cells: Cells) -> Column {
        let column = Column::new(&self.name, self.column_type.clone(), cells);
        Column { is_index: self.is_index, outline: self.outline.clone(), ..column }
    }
}

/// A value, and the type of its numbers. That means nothing if it is cells as they came.
#[derive(Clone, Copy)]
pub struct Typed {
    pub value: usize,
    pub number_type: NumberType,
}

pub struct Step {
    pub op: Op,
    pub inputs: Vec<Typed>,
    pub output: Typed,
    /// Whether it makes one cell, which stands for every row.
    pub is_single: bool,
    /// The column that its errors name, if any.
    pub column: Arc<str>,
    /// Whether its ints are dates or durations, which have their own words for an overflow.
    pub is_about_dates: bool,
    /// The values that nothing needs after it.
    pub frees: Vec<usize>,
}

#[derive(Clone)]
pub enum Op {
    /// Drops the rows whose bool is not true, from every value.
    Filter,
    Constant(Chunk),
    /// An array or a column with a value for each row, and the row at which each part of the scan starts.
    Given(Arc<Literal>, Option<Arc<[usize]>>),
    /// Cells as they came, as numbers of their column's type.
    Numbers,
    /// Zeros that are missing where the cells are.
    Presence,
    /// Numbers in another type, to which they may be rounded.
    Convert,
    /// Numbers, or text that spells them, in another type. It is an error if that cannot hold one.
    Cast,
    /// An array whose cells must all be missing, as bools. This says what needs them.
    Bools(&'static str),
    /// The first input, missing wherever the second is not true. No later step then fails for those rows.
    Guard,
    /// The first input, once the second has been made without an error.
    Checked,
    /// Nothing reads it. Its input is worked out all the same, for any error.
    Keep,
    /// The same, and it is this error if any of its bools is true.
    Refuse(Message),
    /// The exact sum of ints and floats, over this, rounded once.
    Total(usize),
    /// The cell of a column at each index.
    Pick(Chunk),
    /// A function of cells as they came, and how each input is read.
    OfCells(Arc<CellFunction>, Vec<(Text, ColumnType)>),
    Function(Function),
    Binary(Binary),
    IsMissing(bool),
    IsIn(Arc<Members>),
    Date(DateOp),
    Text(TextOp, [Text; 2]),
}

/// An operation on the wall clock of dates.
#[derive(Clone)]
pub enum DateOp {
    /// The start of each one's bucket.
    Floor(Period),
    /// The first input, whose cells without a zone are read at the offsets of the second.
    OnClockOf,
    /// The same dates, which are to be put in order. It fails unless those of all the morsels are on one clock.
    InOneOrder(SharedClocks),
}

/// How text is read as dates.
#[derive(Clone)]
pub enum DateReading {
    Spelled(Order),
    Format(Arc<DateFormat>),
}

/// An operation on cells as they came.
#[derive(Clone)]
pub enum TextOp {
    /// A test of each text, and its answer for a CSV's empty field, which is otherwise missing.
    Test(Arc<TextTest>, Option<bool>),
    Compare(Binary),
    Fill,
    /// Fills numbers such as `007` with an int, and leaves the others as they were written.
    FillCodes {
        nan_too: bool,
    },
    Mask,
    ParseDates(DateReading),
    /// Reads decimals, at the least scale that holds those of the morsel.
    ParseDecimals,
}

/// How an input is read as text.
#[derive(Clone, Copy, Default)]
pub struct Text {
    /// Among numbers `NA` is a missing cell, and among words it may be a name.
    pub is_among_numbers: bool,
}

/// Whether a condition can be true of some rows, as far as their statistics show.
pub enum Test {
    Both(Box<[Test; 2]>),
    Either(Vec<Test>),
    One {
        /// The inputs of the table's program that it reads.
        inputs: Vec<usize>,
        /// It gives the condition itself, for inputs that are constant.
        of_constants: Box<Program>,
        /// It takes the least and the greatest cell of its one input, which must be text if it says so, and otherwise not.
        of_range: Option<(Box<Program>, bool)>,
    },
}

impl Output {
    /// Whether cells that have not been converted serve as well, because their numbers are those of their type.
    pub fn keeps_cells(&self) -> bool {
        !matches!(self.conversion, Some(Op::Presence))
    }
}

impl Step {
    /// Whether it needs the rules of a zone or of the calendar, or offsets, which only the host has.
    pub fn needs_calendar(&self) -> bool {
        let [from, to] = [self.inputs.first(), Some(&self.output)].map(|own| Unit::dates(own?.number_type.unit));
        match self.op {
            Op::Date(_) => true,
            Op::Convert if from.is_some() && to.is_some() => true,
            _ => to.is_some_and(|dates| dates.kind == DateKind::Offsets),
        }
    }

    /// An error of its operation, in the terms of what was asked for.
    pub fn explained(&self, error: Error) -> Error {
        let beyond_range = "a duration would be beyond 292 years, or a date beyond the years that its column reaches";
        match error {
            Error::Overflow { .. } if self.is_about_dates => Error::Value(beyond_range.into()),
            other => other,
        }
        .in_column(&self.column)
    }
}

impl Op {
    /// Whether it can run on rows that a filter has dropped, which is quicker than copying the others first.
    pub fn is_light(&self) -> bool {
        match self {
            Self::Filter
            | Self::Constant(_)
            | Self::Numbers
            | Self::IsMissing(_)
            | Self::Function(Function::Not | Function::IsTrue) => true,
            Self::Binary(operation) => operation.compares() || operation.logic_name().is_some(),
            _ => false,
        }
    }
}

impl Program {
    /// The names of its outputs.
    pub fn names(&self) -> Vec<&str> {
        self.outputs.iter().map(|output| output.name.as_str()).collect()
    }

    /// Whether it matters which dates its inputs spell.
    pub fn reads_spelled_dates(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.op, Op::Text(TextOp::ParseDates(_), _)))
            || self.outputs.iter().any(|output| output.column_type.spelled_dates != SpelledDates::None)
    }

    /// Leaves out the steps that nothing needs, and has each of the others free what it is the last to use.
    pub fn tidied(mut self) -> Self {
        let results = self.outputs.iter().map(|output| output.value).chain(self.keys.iter().map(|&(_, value)| value));
        let mut needed: foldhash::HashSet<usize> = results.collect();
        self.steps.reverse();
        self.steps.retain_mut(|step| {
            let is_needed =
                matches!(step.op, Op::Filter | Op::Keep | Op::Refuse(_)) || needed.contains(&step.output.value);
            let inputs = step.inputs.iter().map(|input| input.value);
            step.frees = inputs.filter(|&value| is_needed && needed.insert(value)).collect();
            step.frees.extend(matches!(step.op, Op::Keep | Op::Refuse(_)).then_some(step.output.value));
            is_needed
        });
        self.steps.reverse();
        self
    }
}
