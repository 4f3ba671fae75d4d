//! Takes one morsel through a program, in the thread that decoded it.
//!
//! Filters only narrow a bitmap for as long as the steps are as cheap as comparisons. The rows that are left are copied
//! before the first step that costs more or can fail. At the top of a condition, each side of `and` is a filter of its
//! own. Elsewhere the right side of `and` or `or` is masked where the left has decided.

use super::numbers::is_true;
use super::step::{converted, run};
use crate::columnar::{Cells, Chunk};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::Span;
use crate::table::program::{Op, Program, Step, Typed};
use arrow_array::BooleanArray;
use arrow_buffer::BooleanBuffer;
use arrow_select::filter::FilterBuilder;
use foldhash::HashMap;

/// The rows of a morsel that have passed every filter.
pub struct Evaluated {
    pub rows: usize,
    /// The chunks, each with its place among the program's outputs. Any other output is missing here.
    pub outputs: Vec<(usize, Chunk)>,
    pub keys: Vec<Chunk>,
    /// The position of the morsel's first row. Later rows of the table have greater positions.
    pub position: u64,
}

impl Evaluated {
    /// Returns the chunk of an output, or `None` if the morsel lacks it, so that all its cells are missing.
    pub fn output(&self, place: usize) -> Option<&Chunk> {
        self.outputs.binary_search_by_key(&place, |&(own, _)| own).ok().map(|index| &self.outputs[index].1)
    }

    /// Returns the same rows with only the outputs at `places`, which are numbered anew in that order.
    pub fn only(&self, places: &[usize]) -> Self {
        let outputs = places.iter().enumerate().filter_map(|(new, &place)| Some((new, self.output(place)?.clone())));
        Self { outputs: outputs.collect(), keys: Vec::new(), ..*self }
    }
}

pub struct Evaluator<'a> {
    gpu: &'a Gpu,
    program: &'a Program,
    /// The places of the outputs that are wanted, by their values.
    outputs_of: HashMap<usize, Vec<usize>>,
    /// For each step that gives an array, by its value: the number of the array's rows that this part has used.
    positions: HashMap<usize, usize>,
    part: usize,
}

/// The values that are still needed. An input that the morsel lacks is not among them.
struct Values {
    rows: usize,
    /// The chunk of each value, and whether that is one cell which stands for every row.
    chunks: HashMap<usize, (Chunk, bool)>,
    /// The selection bitmap: the rows that filters have left, for as long as the dropped rows are still in the chunks.
    selection: Option<BooleanBuffer>,
}

impl Values {
    /// Returns the chunk of a value. A single value is repeated for every row, unless the caller says that it
    /// `may_be_single`.
    fn get(&self, value: usize, may_be_single: bool) -> Chunk {
        match self.chunks.get(&value) {
            None => Chunk::missing(self.rows),
            Some((chunk, true)) if !may_be_single => chunk.broadcast(self.rows),
            Some((chunk, _)) => chunk.clone(),
        }
    }

    /// Drops the rows that are not selected.
    fn compact(&mut self) {
        let Some(selection) = self.selection.take().filter(|selection| selection.count_set_bits() < self.rows) else {
            return;
        };
        let passes = FilterBuilder::new(&BooleanArray::new(selection, None)).optimize().build();
        self.chunks
            .values_mut()
            .filter(|(_, is_single)| !is_single)
            .for_each(|(chunk, _)| *chunk = chunk.filter(&passes));
        self.rows = passes.count();
    }
}

impl<'a> Evaluator<'a> {
    /// Returns an evaluator that gives the program's outputs at the places in `wanted`.
    pub fn new(gpu: &'a Gpu, program: &'a Program, wanted: &[usize]) -> Self {
        let mut outputs_of = HashMap::<_, Vec<_>>::default();
        wanted.iter().for_each(|&place| outputs_of.entry(program.outputs[place].value).or_default().push(place));
        Self { gpu, program, outputs_of, positions: HashMap::default(), part: 0 }
    }

    /// Notes that the morsels which follow are those of this part of the scan, in order.
    pub fn start_part(&mut self, part: usize) {
        self.part = part;
        self.positions.clear();
    }

    /// Runs the program on a morsel. `inputs` has each chunk with the number of its value. A morsel that fails is
    /// bisected, so the error is that of the first row that has one, however the rows are cut.
    pub fn evaluate(&mut self, rows: usize, inputs: &[(usize, Chunk)]) -> Result<Evaluated> {
        let before = self.positions.clone();
        let outcome = self.attempt(rows, inputs);
        if rows > 1 && outcome.as_ref().is_err_and(Error::is_about_values) {
            self.positions = before;
            for half in [Span::run(0, rows / 2), Span::run(rows / 2, rows - rows / 2)] {
                let inputs = Vec::from_iter(inputs.iter().map(|(value, chunk)| (*value, chunk.select(half))));
                self.evaluate(half.len, &inputs)?;
            }
        }
        outcome
    }

    fn attempt(&mut self, rows: usize, inputs: &[(usize, Chunk)]) -> Result<Evaluated> {
        let chunks = inputs.iter().map(|(value, chunk)| (*value, (chunk.clone(), false))).collect();
        let mut values = Values { rows, chunks, selection: None };
        for step in &self.program.steps {
            if !step.op.may_run_on_dropped_rows() {
                values.compact();
            }
            if values.rows == 0 {
                break;
            }
            if let Op::Filter = step.op {
                let passes = is_true(&values.get(step.inputs[0].value, false));
                values.selection = Some(values.selection.take().map_or(passes.clone(), |before| &before & &passes));
            } else {
                let chunk = self.run(step, &values).map_err(|error| step.explained(error))?;
                values.chunks.insert(step.output.value, (chunk, step.is_single));
            }
            step.frees.iter().for_each(|value| drop(values.chunks.remove(value)));
        }
        values.compact();
        let mut outputs = Vec::new();
        for &value in values.chunks.keys() {
            for &place in self.outputs_of.get(&value).into_iter().flatten() {
                let (output, chunk) = (&self.program.outputs[place], values.get(value, false));
                let to = output.column_type.numbers_or_floats();
                let chunk = output.conversion.as_ref().map_or(Ok(chunk.clone()), |op| converted(op, &chunk, to));
                outputs.push((place, chunk));
            }
        }
        outputs.sort_unstable_by_key(|&(place, _)| place);
        let named = |(place, chunk): (usize, Result<Chunk>)| {
            Ok((place, chunk.map_err(|error| error.in_column(&self.program.outputs[place].name))?))
        };
        let keys = self.program.keys.iter().map(|&(_, value)| values.get(value, false)).collect();
        Ok(Evaluated {
            rows: values.rows,
            outputs: outputs.into_iter().map(named).collect::<Result<_>>()?,
            keys,
            position: 0,
        })
    }

    fn run(&mut self, step: &Step, values: &Values) -> Result<Chunk> {
        match &step.op {
            Op::Constant(chunk) => Ok(chunk.clone()),
            Op::Given(literal, part_starts) => {
                let rows = if step.is_single { 1 } else { values.rows };
                let first = part_starts.as_ref().filter(|_| !step.is_single).map_or(Some(0), |starts| {
                    let done = self.positions.entry(step.output.value).or_default();
                    Some(starts.get(self.part)? + std::mem::replace(done, *done + rows))
                });
                let cells = literal.download(self.gpu)?;
                let first = first.filter(|first| first + rows <= cells.len());
                let first = first.ok_or_else(|| Error::Shape("the table changed while it was being read".into()))?;
                Ok(Cells::from_iter(cells.within(first..first + rows).map(|(_, chunk)| chunk)).into_chunk())
            }
            _ => {
                let takes_singles = step.is_single || matches!(step.op, Op::OfCells(..));
                let input = |(side, input): (usize, &Typed)| values.get(input.value, side > 0 || takes_singles);
                run(self.gpu, step, &Vec::from_iter(step.inputs.iter().enumerate().map(input)))
            }
        }
    }
}
