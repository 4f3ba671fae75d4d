//! Takes each portion of a streamed table through its steps.

use super::batches::Field;
use super::cells::{Cells, Picked, Survey, both};
use super::column::{Column, Typed};
use super::frame::{Frame, Origin};
use super::reader::{Portion, Sink};
use super::steps::{Action, Filter, Plan, Stage};
use crate::error::Result;
use crate::gpu::{Gpu, Timing};
use crate::plan::tuning::STEP_WIDENING;
use arrow_buffer::BooleanBuffer;
use std::collections::HashMap;
use std::sync::Arc;

/// One portion on its way. A column of the files is copied only when it is used, for the rows that are left by then.
struct Rows<'a> {
    read: Portion,
    /// Where each column of the files is in that portion, whose keys count after its frame.
    places: &'a HashMap<usize, usize>,
    /// The rows that are left, unless all are.
    left: Option<BooleanBuffer>,
    /// Columns that have just those rows.
    current: HashMap<usize, Column>,
}

impl Rows<'_> {
    fn len(&self) -> usize {
        self.left.as_ref().map_or(self.read.frame.rows, BooleanBuffer::count_set_bits)
    }

    /// A column with any rows, unless it is only a key.
    fn any(&self, number: usize) -> Option<&Column> {
        self.current.get(&number).or_else(|| self.read.frame.columns.get(*self.places.get(&number)?))
    }

    fn frame(&mut self, gpu: &Gpu, numbers: &[usize], first_row: usize) -> Result<Frame> {
        let columns =
            |rows: &Self, numbers: &[usize]| numbers.iter().filter_map(|&number| rows.any(number)).cloned().collect();
        if let Some(left) = &self.left {
            let stale: Vec<usize> =
                numbers.iter().copied().filter(|number| !self.current.contains_key(number)).collect();
            let as_read = self.read.frame.with(self.read.frame.rows, columns(self, &stale));
            let taken = as_read.take(gpu, &Picked::Where(left.clone()))?;
            self.current.extend(stale.into_iter().zip(taken.columns));
        }
        let mut frame = Frame::new(self.len(), columns(self, numbers));
        frame.origin = Origin { first_row, ..self.read.frame.origin };
        Ok(frame)
    }

    fn key(&mut self, gpu: &Gpu, number: usize) -> Result<Arc<Cells>> {
        if self.any(number).is_some() {
            return self.frame(gpu, &[number], 0)?.columns[0].cells_as_keys(gpu);
        }
        let cells = &self.read.keys[self.places[&number] - self.read.frame.columns.len()];
        Ok(self.left.clone().map_or_else(|| cells.clone(), |left| Arc::new(cells.take(&Picked::Where(left)))))
    }

    fn keep(&mut self, gpu: &Gpu, stage: &Stage, keeps: BooleanBuffer) -> Result<()> {
        let (numbers, columns): (Vec<usize>, _) =
            self.current.drain().filter(|(number, _)| stage.needed.contains(number)).unzip();
        let taken = self.read.frame.with(self.len(), columns).take(gpu, &Picked::Where(keeps.clone()))?;
        self.current = numbers.into_iter().zip(taken.columns).collect();
        self.left = Some(if let Some(before) = &self.left { both(before, &keeps) } else { keeps });
        Ok(())
    }
}

/// The sink of a reader, which passes what the steps make on to another.
pub struct Stepping<'a, S> {
    plan: &'a Plan<'a>,
    places: HashMap<usize, usize>,
    columns: &'a [(usize, Field)],
    keys: &'a [usize],
    sink: S,
    /// The rows that have come to each stage so far, and last those that have come through.
    counts: Vec<usize>,
    /// A sink gets a portion without rows only if there is no other.
    empty: Option<Portion>,
    /// A filter that may have dropped what was wrong with some columns. The pass then only surveys what it leaves of them.
    surveying: Option<(&'a Filter, HashMap<usize, Survey>)>,
}

impl<'a, S: Sink> Stepping<'a, S> {
    pub fn new(plan: &'a Plan, columns: &'a [(usize, Field)], keys: &'a [usize], sink: S) -> Self {
        let places = plan.read.iter().map(|wanted| wanted.field).zip(0..).collect();
        Self { plan, places, columns, keys, sink, counts: vec![0; plan.stages.len() + 1], empty: None, surveying: None }
    }

    /// The sink, unless the pass was spent on finding types and another is needed.
    pub fn finish(mut self, gpu: &Gpu) -> Result<Option<S>> {
        if let Some((filter, surveys)) = self.surveying {
            filter.learnt().kinds.extend(surveys.into_iter().map(|(number, survey)| (number, survey.kind())));
            return Ok(None);
        }
        for (stage, &rows) in self.plan.stages.iter().zip(&self.counts[1..]).filter(|_| !self.sink.is_full()) {
            if let Action::Filter(filter) = &stage.step.action {
                filter.learnt().rows = Some(rows);
            }
        }
        if let (Some(empty), Some(0)) = (self.empty, self.counts.last()) {
            self.sink.take(gpu, empty)?;
        }
        Ok(Some(self.sink))
    }
}

/// Gives the faulty columns the kinds that they have after a filter, or else surveys of those for which that is not known.
fn retype(gpu: &Gpu, rows: &mut Rows, stage: &Stage, filter: &Filter) -> Result<Vec<(usize, Survey)>> {
    let faulty: Vec<usize> =
        stage.needed.iter().copied().filter(|&number| rows.any(number).is_some_and(Column::is_faulty)).collect();
    let (frame, mut unknown) = (rows.frame(gpu, &faulty, 0)?, Vec::new());
    for (number, column) in faulty.into_iter().zip(&frame.columns) {
        let cells = column.cells.as_deref().expect("a faulty column has its cells");
        let (survey, kind) = (cells.survey(), filter.learnt().kinds.get(&number).cloned());
        match kind {
            Some(kind) => {
                let typed = Typed { kind, has_missing: survey.has_missing(), ..column.with_cells(cells.clone()) };
                rows.current.insert(number, Frame::lone_column(gpu, typed, frame.origin));
            }
            None => unknown.push((number, survey)),
        }
    }
    Ok(unknown)
}

impl<S: Sink> Sink for Stepping<'_, S> {
    fn take(&mut self, gpu: &Gpu, read: Portion) -> Result<()> {
        let (plan, in_passing) = (self.plan, &gpu.timed(Timing::InPassing));
        let mut rows = Rows { read, places: &self.places, left: None, current: HashMap::new() };
        for (stage, count) in plan.stages.iter().zip(&mut self.counts) {
            let inputs = rows.frame(in_passing, &stage.inputs, *count)?;
            *count += inputs.rows;
            let made = match &stage.step.action {
                Action::Insert { name, value } => vec![inputs.derive(in_passing, name, value)?],
                Action::Map(operation) => operation(in_passing, &inputs)?.columns,
                Action::Filter(filter) => {
                    if let Some(keeps) = inputs.passing(in_passing, &filter.condition)? {
                        rows.keep(in_passing, stage, keeps)?;
                    }
                    let unknown = retype(in_passing, &mut rows, stage, filter)?;
                    if unknown.is_empty() {
                        continue;
                    }
                    let (_, surveys) = self.surveying.get_or_insert_with(|| (filter, HashMap::new()));
                    unknown.iter().for_each(|(number, survey)| surveys.entry(*number).or_default().merge(survey));
                    return Ok(());
                }
            };
            rows.current.extend(stage.outputs.iter().copied().zip(made));
        }
        let through = self.counts.last_mut().expect("there is a count after the last stage");
        let mut frame = rows.frame(gpu, &Vec::from_iter(self.columns.iter().map(|column| column.0)), *through)?;
        frame.columns.iter_mut().zip(self.columns).for_each(|(column, (_, field))| column.is_index = field.is_index);
        frame.origin.has_steps = !plan.stages.is_empty();
        *through += frame.rows;
        let portion = Portion { frame, keys: self.keys.iter().map(|&key| rows.key(gpu, key)).collect::<Result<_>>()? };
        if portion.frame.rows == 0 {
            self.empty = Some(portion);
            return Ok(());
        }
        self.sink.take(gpu, portion)
    }

    fn widening(&self) -> usize {
        if self.plan.stages.is_empty() { 1 } else { STEP_WIDENING }
    }

    fn is_full(&self) -> bool {
        self.sink.is_full() && self.surveying.is_none()
    }
}
