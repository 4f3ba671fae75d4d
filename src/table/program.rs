//! Defines [`Program`], which `bind` makes of a table: a list of steps in which every type is settled.
//!
//! Values are numbered, as in static single assignment form. The inputs come first, and each step makes the next value.

use super::buckets::Buckets;
use super::cell_function::CellFunction;
use super::literal::Literal;
use super::members::Members;
use super::operation::{Binary, Function, TextTest};
use crate::columnar::{
    Cells, Chunk, Column, ColumnType, DateFormat, DayMonthOrder, NumberType, Outline, Period, SharedClocks,
    SpelledDates, Wanted,
};
use crate::error::Error;
use crate::remedy::Message;
use crate::shape::{DateKind, Unit};
use std::sync::Arc;

#[derive(Default)]
pub struct Program {
    /// The fields that are read from the scan.
    pub inputs: Vec<Wanted>,
    pub steps: Vec<Step>,
    pub outputs: Vec<Output>,
    /// The name and the value of each key.
    pub keys: Vec<(String, usize)>,
    /// The buckets of the last key, if it is put into buckets and the empty ones are wanted too.
    pub buckets: Option<Buckets>,
    /// The tests for pruning. Rows whose statistics fail any of them need not be read.
    pub tests: Vec<Test>,
}

pub struct Output {
    pub name: String,
    pub is_index: bool,
    pub column_type: ColumnType,
    pub value: usize,
    /// The conversion of the value, if it needs one: [`Op::Numbers`] or [`Op::Presence`]. Conversions of outputs are
    /// not steps, so that a column costs nothing in a morsel that lacks it.
    pub conversion: Option<Op>,
    pub outline: Arc<Outline>,
}

impl Output {
    /// Returns an output that gives a value unconverted, and has no name.
    pub fn new(value: usize, column_type: ColumnType) -> Self {
        Self { name: String::new(), is_index: false, column_type, value, conversion: None, outline: Arc::default() }
    }

    pub fn column(&self, cells: Cells) -> Column {
        let column = Column::new(&self.name, self.column_type.clone(), cells);
        Column { is_index: self.is_index, outline: self.outline.clone(), ..column }
    }
}

/// A value, and the type of its numbers. The type means nothing if the value is *raw*: cells as the scan gave them, not
/// yet read as numbers.
#[derive(Clone, Copy)]
pub struct Typed {
    pub value: usize,
    pub number_type: NumberType,
}

pub struct Step {
    pub op: Op,
    pub inputs: Vec<Typed>,
    pub output: Typed,
    /// Whether the step makes one cell, which stands for every row.
    pub is_single: bool,
    /// The column that the step's errors name. It is empty if they name none.
    pub column: Arc<str>,
    /// Whether the step's ints are dates or durations, which have their own message for an overflow.
    pub is_about_dates: bool,
    /// The values that nothing needs after this step.
    pub frees: Vec<usize>,
}

#[derive(Clone)]
pub enum Op {
    /// Drops the rows whose bool is not true, from every value.
    Filter,
    Constant(Chunk),
    /// Gives a literal array or column that has a value for each row. The second field has the row at which each part
    /// of the scan starts.
    Given(Arc<Literal>, Option<Arc<[usize]>>),
    /// Reads raw cells as numbers of their column's type.
    Numbers,
    /// Gives zeros that are missing where the input's cells are missing.
    Presence,
    /// Converts numbers to another type, which may round them.
    Convert,
    /// Casts numbers, or text that spells them, to another type. A number that the type cannot hold is an error.
    Cast,
    /// Reads an array as bools, which requires all its cells to be missing. The text names what needs the bools.
    Bools(&'static str),
    /// Gives the first input, made missing wherever the second is not true. No later step then fails for those rows.
    Guard,
    /// Gives the first input, once the second has been computed without an error.
    Checked,
    /// Keeps its input from being left out as unused, so that the input's errors are raised. Nothing reads the result.
    Keep,
    /// Like [`Self::Keep`], and also raises this error if any of the input's bools is true.
    Refuse(Message),
    /// Gives the exact sum of ints and floats, divided by this number and rounded once.
    Total(usize),
    /// Gives this column's cell at each index of the input.
    Pick(Chunk),
    /// Applies a function to raw cells. The list says how each input is read.
    OfCells(Arc<CellFunction>, Vec<(Text, ColumnType)>),
    Function(Function),
    Binary(Binary),
    /// Tests whether each cell is missing, or with `false` whether it is present.
    IsMissing(bool),
    IsIn(Arc<Members>),
    Date(DateOp),
    Text(TextOp, [Text; 2]),
}

/// An operation on the wall clock of dates.
#[derive(Clone)]
pub enum DateOp {
    /// Gives the start of each date's bucket.
    Floor(Period),
    /// Gives the first input, with each date that has no zone read at the offset of the second input.
    OnClockOf,
    /// Passes on dates that are to be put in order. It fails unless the dates of all the morsels are on one clock.
    InOneOrder(SharedClocks),
}

/// How text is read as dates.
#[derive(Clone)]
pub enum DateReading {
    Spelled(DayMonthOrder),
    Format(Arc<DateFormat>),
}

/// An operation on raw cells.
#[derive(Clone)]
pub enum TextOp {
    /// Tests each text. The second field is the answer for a CSV's empty field, which otherwise counts as missing.
    Test(Arc<TextTest>, Option<bool>),
    Compare(Binary),
    Fill,
    /// Fills the gaps among numbers such as `007` with an int, and leaves the other cells as they were written.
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
    /// Whether the column holds numbers. Among numbers `NA` is a missing cell, but among words it may be a name.
    pub is_among_numbers: bool,
}

/// A test of whether a condition can be true of some rows, as far as their statistics show.
pub enum Test {
    Both(Box<[Test; 2]>),
    Either(Vec<Test>),
    One {
        /// The inputs of the table's program that the condition reads.
        inputs: Vec<usize>,
        /// A program that evaluates the condition itself, for rows in which every input is constant.
        of_constants: Box<Program>,
        /// A program that takes the least and the greatest cell of the one input. The bool says whether those bounds
        /// must be text, or must not be.
        of_range: Option<(Box<Program>, bool)>,
    },
}

impl Output {
    /// Returns whether unconverted cells can stand in for this output, because the conversion only reads them as
    /// numbers of their type.
    pub fn keeps_cells(&self) -> bool {
        !self.is_presence()
    }

    /// Returns whether the output's numbers only say which cells are there.
    pub fn is_presence(&self) -> bool {
        matches!(self.conversion, Some(Op::Presence))
    }
}

impl Step {
    /// Returns whether the step needs offsets, or the rules of a zone or of the calendar. Only the host has those.
    pub fn needs_calendar(&self) -> bool {
        let [from, to] = [self.inputs.first(), Some(&self.output)].map(|own| Unit::dates(own?.number_type.unit));
        match self.op {
            Op::Date(_) => true,
            Op::Convert if from.is_some() && to.is_some() => true,
            _ => to.is_some_and(|dates| dates.kind == DateKind::Offsets),
        }
    }

    /// Rewords an error of the step's operation in the terms of what the user asked for.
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
    /// Returns whether the operation is cheap and safe to run on rows that a filter has dropped, which is quicker than
    /// first copying the rows that are left.
    pub fn may_run_on_dropped_rows(&self) -> bool {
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
    /// Returns the names of the outputs.
    pub fn names(&self) -> Vec<&str> {
        self.outputs.iter().map(|output| output.name.as_str()).collect()
    }

    /// Returns whether the program depends on which dates its inputs spell.
    pub fn reads_spelled_dates(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.op, Op::Text(TextOp::ParseDates(_), _)))
            || self.outputs.iter().any(|output| output.column_type.spelled_dates != SpelledDates::None)
    }

    /// Eliminates dead code: leaves out the steps that nothing needs. The same backward pass finds each value's last
    /// use, where the value is then freed.
    pub fn without_dead_steps(mut self) -> Self {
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
