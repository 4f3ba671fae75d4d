//! A table that is read from its files at each use, and the steps that it then goes through.

use super::batches::{Batches, Field, Purpose, Wanted};
use super::cells::{Kind, Picked};
use super::column::no_such_column;
use super::expression::Expression;
use super::frame::Frame;
use super::reader::{Reader, Sink, check_room};
use super::sinks::{Keeping, Noting, Visiting};
use super::stepping::Stepping;
use super::steps::{Action, ColumnWise, Filter, Plan, Step};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::host::Room;
use crate::shape::Span;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone)]
pub struct Stream {
    /// Of all the columns of the files.
    reader: Reader,
    steps: Vec<Arc<Step>>,
    /// Each with its number, as steps know it.
    columns: Vec<(usize, Field)>,
    next_number: usize,
    /// The kinds that columns have had after the last step.
    kinds: Arc<Mutex<HashMap<usize, Kind>>>,
}

impl Stream {
    pub fn new(source: Arc<dyn Batches>) -> Self {
        let columns: Vec<(usize, Field)> = source.fields().iter().cloned().enumerate().collect();
        Self {
            reader: Reader::new(source),
            steps: Vec::new(),
            next_number: columns.len(),
            columns,
            kinds: Arc::default(),
        }
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = &Field> {
        self.columns.iter().map(|(_, field)| field)
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        let found = self.fields().position(|field| field.name == name);
        found.ok_or_else(|| no_such_column(name, self.fields().map(|field| field.name.as_str())))
    }

    /// Its columns at these places.
    pub fn selected(&self, places: impl IntoIterator<Item = usize>) -> Self {
        let columns = places.into_iter().map(|place| self.columns[place].clone()).collect();
        Self {
            reader: self.reader.clone(),
            steps: self.steps.clone(),
            columns,
            next_number: self.next_number,
            kinds: self.kinds.clone(),
        }
    }

    pub fn filtered(&self, keep: impl Fn(&Field) -> bool) -> Self {
        self.selected(self.fields().enumerate().filter(|(_, field)| keep(field)).map(|(place, _)| place))
    }

    /// With any index as an ordinary column.
    pub fn without_index(mut self) -> Self {
        self.columns.iter_mut().for_each(|(_, field)| field.is_index = false);
        self
    }

    fn with_step(&self, inputs: Vec<Wanted>, action: Action, outputs: usize) -> Self {
        let mut stream = Self { next_number: self.next_number + outputs, kinds: Arc::default(), ..self.clone() };
        stream.steps.push(Arc::new(Step { inputs, first_output: self.next_number, action }));
        stream
    }

    fn inputs_of(&self, expression: &Expression) -> Result<Vec<Wanted>> {
        let input = |(name, reads_text)| {
            Ok(Wanted { field: self.columns[self.position(name)?].0, purpose: Purpose::of_input(reads_text) })
        };
        expression.columns().map(input).collect()
    }

    /// Its rows for which a condition is true.
    pub fn passing(&self, condition: Expression) -> Result<Self> {
        Ok(self.with_step(self.inputs_of(&condition)?, Action::Filter(Filter::new(condition)), 0))
    }

    pub fn inserted(&self, name: &str, value: Expression) -> Result<Self> {
        let mut stream = self.with_step(self.inputs_of(&value)?, Action::Insert { name: name.into(), value }, 1);
        stream.columns.push((self.next_number, Field::untyped(name.into())));
        Ok(stream)
    }

    /// With each column but the index replaced.
    pub fn mapped(&self, reads_text: bool, operation: Arc<ColumnWise>) -> Self {
        let replaced = self.columns.iter().filter(|(_, field)| !field.is_index);
        let inputs: Vec<Wanted> =
            replaced.map(|&(field, _)| Wanted { field, purpose: Purpose::of_input(reads_text) }).collect();
        let mut stream = self.with_step(inputs.clone(), Action::Map(operation), inputs.len());
        for (column, number) in stream.columns.iter_mut().filter(|(_, field)| !field.is_index).zip(self.next_number..) {
            *column = (number, Field::untyped(column.1.name.clone()));
        }
        stream
    }

    fn known_kinds(&self) -> MutexGuard<'_, HashMap<usize, Kind>> {
        self.kinds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn numbers(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|&(number, _)| number)
    }

    fn plan(&self, purpose: Purpose, keys: &[usize]) -> Plan<'_> {
        let keys = keys.iter().map(|&field| Wanted { field, purpose: Purpose::Key });
        Plan::new(&self.steps, self.numbers().map(|field| Wanted { field, purpose }).chain(keys))
    }

    /// The columns of the files whose types a plan needs.
    fn reader_of(&self, plan: &Plan) -> Reader {
        self.reader
            .selected(plan.read.iter().filter(|wanted| wanted.purpose != Purpose::Key).map(|wanted| wanted.field))
    }

    fn run<S: Sink>(&self, gpu: &Gpu, purpose: Purpose, keys: &[usize], fresh: impl Fn() -> S) -> Result<S> {
        let plan = self.plan(purpose, keys);
        let stepping = || Stepping::new(&plan, &self.columns, keys, Noting::new(fresh()));
        loop {
            if let Some(Noting { sink, kinds }) = self.reader_of(&plan).feed(gpu, &plan.read, stepping)?.finish(gpu)? {
                self.known_kinds().extend(self.numbers().zip(kinds));
                return Ok(sink);
            }
        }
    }

    /// A sink that has taken all the rows, in at least one portion, with the types that all of them decide. `keys` are
    /// columns of the same table.
    pub fn feed<S: Sink>(&self, gpu: &Gpu, keys: &Self, fresh: impl Fn() -> S) -> Result<S> {
        self.run(gpu, Purpose::Numbers, &Vec::from_iter(keys.numbers()), fresh)
    }

    /// The kinds of its columns, after a pass over any that are not known.
    pub fn kinds(&self, gpu: &Gpu) -> Result<Vec<Kind>> {
        if self.steps.is_empty() {
            return self.reader.selected(self.numbers()).kinds(gpu);
        }
        if !self.numbers().all(|number| self.known_kinds().contains_key(&number)) {
            // The first rows then show what the steps make of them.
            self.reader_of(&self.plan(Purpose::Numbers, &[])).kinds(gpu)?;
            self.kept(gpu, Some(&[]))?;
        }
        let known = self.known_kinds();
        Ok(self.numbers().map(|number| known[&number].clone()).collect())
    }

    pub fn rows_if_known(&self) -> Option<usize> {
        let of_filter = |step: &Arc<Step>| {
            if let Action::Filter(filter) = &step.action { Some(filter.learnt().rows) } else { None }
        };
        self.steps.iter().rev().find_map(of_filter).unwrap_or_else(|| self.reader.rows_if_known())
    }

    /// The number of its rows, after a pass if that is not known.
    pub fn rows(&self, gpu: &Gpu) -> Result<usize> {
        if self.rows_if_known().is_none() {
            self.selected([]).visit(gpu, &mut |_, _| Ok(()))?;
        }
        Ok(self.rows_if_known().expect("a whole pass counts the rows"))
    }

    /// Shows `take` all the rows once, with all that is known of their cells. That takes a pass for the types first.
    pub fn for_each_frame(&self, gpu: &Gpu, take: &mut dyn FnMut(&Gpu, &Frame) -> Result<()>) -> Result<()> {
        self.kinds(gpu)?;
        self.visit(gpu, take)
    }

    /// The same, except that it may start again with other types.
    pub(super) fn visit(&self, gpu: &Gpu, take: &mut dyn FnMut(&Gpu, &Frame) -> Result<()>) -> Result<()> {
        let take = RefCell::new(take);
        self.run(gpu, Purpose::Both, &[], || Visiting(&take)).map(drop)
    }

    /// All its rows in memory, or those of a sorted list.
    fn kept(&self, gpu: &Gpu, wanted: Option<&[usize]>) -> Result<Frame> {
        let expected = wanted.map(<[usize]>::len).or(self.rows_if_known());
        check_room(&mut Room::default(), [expected.unwrap_or(0), self.columns.len()], 0)?;
        let fresh = || Keeping::new(wanted);
        let mut frame = Frame::joined(gpu, self.run(gpu, Purpose::Both, &[], fresh)?.frames)?;
        frame.origin.first_row = 0;
        Ok(frame)
    }

    /// A frame of the files' own columns, which a reader has read in one pass.
    fn labelled(&self, mut frame: Frame) -> Frame {
        frame.columns.iter_mut().zip(self.fields()).for_each(|(column, field)| column.is_index = field.is_index);
        frame
    }

    /// All of it in memory.
    pub fn load(&self, gpu: &Gpu) -> Result<Frame> {
        if self.steps.is_empty() {
            Ok(self.load_within(gpu, usize::MAX)?.expect("there is no limit"))
        } else {
            self.kept(gpu, None)
        }
    }

    /// The same for one without steps, unless that turns out to take more than so many bytes.
    pub fn load_within(&self, gpu: &Gpu, limit: usize) -> Result<Option<Frame>> {
        Ok(self.reader.selected(self.numbers()).load_within(gpu, limit)?.map(|frame| self.labelled(frame)))
    }

    /// Some of its rows in memory. If `is_glance`, the types may be only those that the rows up to the last of them show.
    pub fn load_rows(&self, gpu: &Gpu, rows: Span, is_glance: bool) -> Result<Frame> {
        if self.steps.is_empty() {
            return Ok(self.labelled(self.reader.selected(self.numbers()).load_rows(gpu, rows, is_glance)?));
        }
        check_room(&mut Room::default(), [rows.len, self.columns.len()], 0)?;
        self.take(gpu, &Vec::from_iter(rows.indices()))
    }

    /// The rows at some indices in memory, in that order. In a sorted list, those past its end are left out.
    pub fn take(&self, gpu: &Gpu, rows: &[usize]) -> Result<Frame> {
        if rows.is_sorted() {
            return self.kept(gpu, Some(rows));
        }
        let mut sorted = rows.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let places = rows.iter().map(|row| sorted.partition_point(|kept| kept < row));
        self.kept(gpu, Some(&sorted))?.take(gpu, &Picked::At(places.collect()))
    }

    /// The first rows of its first column as the files have it, unless a step has made that.
    pub fn glance_at_source(&self, gpu: &Gpu, rows: usize) -> Result<Option<Frame>> {
        let number = self.numbers().next().filter(|&number| number < self.reader.fields().len());
        number.map(|number| self.reader.selected([number]).load_rows(gpu, Span::run(0, rows), true)).transpose()
    }
}
