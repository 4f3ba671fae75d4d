//! The lanes of a table, for a statistic that reads them several times.
//!
//! A first pass over a streamed table finds its types and numbers its groups. It keeps the wanted columns for as long
//! as they are small. If they turn out not to be, each later pass reads the files again.

use super::subjects::inputs;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::order::{Extent, Passes, Take};
use crate::plan::tuning::KEPT_TABLES;
use crate::reduction::{Groups, Options, Sheets};
use crate::shape::DType;
use crate::table::cells::Chunk;
use crate::table::column::Column;
use crate::table::contents::Contents;
use crate::table::frame::Frame;
use crate::table::groups::Numbering;
use crate::table::inputs::{Input, Place, Sharing, check_same_places};
use crate::table::question::{Direction, Question};
use crate::table::reader::{Portion, Sink};
use crate::table::reduce::feed;
use crate::table::sinks::Portions;
use crate::table::stream::Stream;
use std::cell::RefCell;

/// Each input has a lane for each group of each of its columns, or just one if it is of all the table.
pub struct Lanes<'a> {
    pub passes: Box<dyn Passes + 'a>,
    pub places: Vec<Place>,
    pub options: Vec<Options>,
    /// Without keys, there is one group.
    pub keys: Vec<Column>,
    pub groups: usize,
    /// The type that the floats of the first column were widened from.
    pub narrow_floats: Option<DType>,
}

#[derive(Clone, Copy)]
struct Reading<'a> {
    question: Question<'a>,
    direction: Direction,
}

impl Reading<'_> {
    fn inputs(&self, gpu: &Gpu, table: &Frame) -> Result<Vec<Input>> {
        inputs(gpu, self.question, table, self.direction, Sharing::Together)
    }

    fn sheets(&self, input: &Input, groups: Option<&Groups>, first_row: usize) -> Result<Sheets> {
        match self.direction {
            Direction::Both => Sheets::new(&input.arrays[0], &Options::new()).map(|(sheets, _)| sheets),
            _ => Ok(Sheets::of_columns(&input.arrays[0], groups, first_row as u64)),
        }
    }

    fn at_hand<'b>(&self, gpu: &Gpu, table: &Frame, keys: Vec<Column>, groups: Option<&Groups>) -> Result<Lanes<'b>> {
        let inputs = self.inputs(gpu, table)?;
        let own = |input: &Input| Ok((input.arrays[0].dtype(), self.sheets(input, groups, 0)?));
        let passes = Box::new(inputs.iter().map(own).collect::<Result<Vec<_>>>()?);
        let (places, options) = inputs.into_iter().map(|input| (input.place, input.options)).unzip();
        let narrow_floats = table.columns.first().and_then(|column| column.kind.narrow_floats);
        Ok(Lanes { passes, places, options, keys, groups: groups.map_or(1, Groups::count), narrow_floats })
    }
}

/// Those of each column if the direction is down, or the one of all the cells.
pub fn lanes<'a>(gpu: &Gpu, table: &'a Contents, question: Question<'a>, direction: Direction) -> Result<Lanes<'a>> {
    if question.scope.options.chunks.is_some() {
        return Err(Error::Options("order statistics take no chunks".into()));
    }
    let reading = Reading { question, direction };
    let Contents::Streamed(stream) = table else {
        let held = question.held(gpu, &*table.frame(gpu)?)?;
        return reading.at_hand(gpu, &held.table, held.keys(), held.groups());
    };
    let FirstPass { numbering, sizes, mut kept, rows, is_whole, .. } =
        feed(gpu, stream, question, || FirstPass::new(question))?;
    let keys = numbering.as_ref().map_or_else(Vec::new, |numbering| Frame::of_keys(gpu, numbering));
    let (table, groups) = kept.take(gpu, numbering.as_ref())?;
    if is_whole {
        return reading.at_hand(gpu, &table, keys, groups.as_ref());
    }
    // What was kept is the first portion, which shows what the inputs are.
    let Lanes { passes, places, options, groups, narrow_floats, .. } =
        reading.at_hand(gpu, &table, Vec::new(), groups.as_ref())?;
    let of_all_rows = |extent: Extent| {
        let cells = extent.longest() / table.rows.max(1) as u64 * rows as u64;
        Extent { lengths: if numbering.is_some() { sizes.clone() } else { vec![cells] }, ..extent }
    };
    let extents = passes.extents().into_iter().map(of_all_rows).collect();
    let passes = Box::new(Rereading { stream, reading, numbering: numbering.into(), places: places.clone(), extents });
    Ok(Lanes { passes, places, options, keys, groups, narrow_floats })
}

struct FirstPass<'a> {
    question: Question<'a>,
    numbering: Option<Numbering>,
    sizes: Vec<u64>,
    rows: usize,
    bytes: usize,
    /// All the rows, or else the first portion.
    kept: Portions,
    is_whole: bool,
}

impl<'a> FirstPass<'a> {
    fn new(question: Question<'a>) -> Self {
        Self {
            question,
            numbering: None,
            sizes: Vec::new(),
            rows: 0,
            bytes: 0,
            kept: Portions::default(),
            is_whole: true,
        }
    }
}

impl Sink for FirstPass<'_> {
    fn take(&mut self, gpu: &Gpu, Portion { frame, keys }: Portion) -> Result<()> {
        let (table, earlier) = (self.question.scoped(gpu, &frame)?, self.kept.groups.len());
        if let Some(numbering) = self.question.numbering(&mut self.numbering, &table)? {
            numbering.add_groups(gpu, &keys, &mut self.kept.groups)?;
            self.sizes.resize(numbering.count(), 0);
            self.kept.groups[earlier..].iter().for_each(|&group| self.sizes[group as usize] += 1);
        }
        let chunks = table.columns.iter().flat_map(|column| &column.cells).flat_map(|cells| cells.chunks());
        let elements = table.rows * table.columns.len() * size_of::<f64>();
        self.bytes += chunks.map(Chunk::bytes).sum::<usize>().max(elements) + size_of_val(&self.kept.groups[earlier..]);
        self.rows += table.rows;
        self.kept.frames.push(table);
        self.is_whole &= self.kept.frames.len() == 1 || self.bytes <= KEPT_TABLES * gpu.tuning().held_table_bytes;
        if !self.is_whole {
            self.kept.frames.truncate(1);
            self.kept.groups.truncate(self.kept.frames[0].rows);
        }
        Ok(())
    }
}

struct Rereading<'a> {
    stream: &'a Stream,
    reading: Reading<'a>,
    /// It has every group.
    numbering: RefCell<Option<Numbering>>,
    places: Vec<Place>,
    extents: Vec<Extent>,
}

impl Passes for Rereading<'_> {
    fn extents(&self) -> Vec<Extent> {
        self.extents.clone()
    }

    fn pass(&mut self, gpu: &Gpu, take: Take) -> Result<()> {
        let take = RefCell::new(take);
        let fresh = || Pass { of: self, take: &take, waiting: Portions::default(), first_row: 0 };
        feed(gpu, self.stream, self.reading.question, fresh)?.give(&gpu.for_steps())
    }

    fn at_hand(&self, _input: usize) -> Option<&Sheets> {
        None
    }
}

struct Pass<'a, 'b> {
    of: &'a Rereading<'a>,
    take: &'a RefCell<Take<'b>>,
    waiting: Portions,
    first_row: usize,
}

impl Pass<'_, '_> {
    fn give(&mut self, gpu: &Gpu) -> Result<()> {
        if self.waiting.frames.is_empty() {
            return Ok(());
        }
        let (table, groups) = self.waiting.take(gpu, self.of.numbering.borrow().as_ref())?;
        let (reading, inputs) = (self.of.reading, self.of.reading.inputs(gpu, &table)?);
        check_same_places(self.of.places.iter(), inputs.iter().map(|input| &input.place))?;
        for (index, (input, extent)) in inputs.iter().zip(&self.of.extents).enumerate() {
            let sheets = reading.sheets(input, groups.as_ref(), self.first_row)?;
            if (sheets.lanes(), input.arrays[0].dtype()) != (extent.lanes, extent.dtype) {
                return Err(Error::Value("the table changed while it was being read".into()));
            }
            self.take.borrow_mut()(gpu, index, &sheets)?;
        }
        self.first_row += table.rows;
        Ok(())
    }
}

impl Sink for Pass<'_, '_> {
    fn take(&mut self, gpu: &Gpu, Portion { frame, keys }: Portion) -> Result<()> {
        self.waiting.frames.push(self.of.reading.question.scoped(gpu, &frame)?);
        if let Some(numbering) = self.of.numbering.borrow_mut().as_mut() {
            numbering.add_groups(gpu, &keys, &mut self.waiting.groups)?;
            // Cutting rows into segments visits every group.
            if self.waiting.groups.len() < numbering.count() {
                return Ok(());
            }
        }
        self.give(gpu)
    }
}
