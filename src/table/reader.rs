//! Reads some columns of a table's files, from end to end.
//!
//! All the rows of a column decide its type, and reading them twice would double the time. So a pass goes ahead on the
//! types of its first portion, and surveys every row as it goes. If a later row changes a type, the pass only surveys the
//! rest, and a second one does the work.

use super::batches::{Batch, Batches, Declared, Field, Purpose, Wanted};
use super::cells::{Cells, Chunk, Kind, Meaning, Survey};
use super::column::Typed;
use super::frame::{Frame, Origin};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::host::{Part, Room, in_order};
use crate::plan::tuning::widening;
use crate::remedy::Remedy;
use crate::shape::Span;
use std::collections::HashMap;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone)]
pub struct Reader {
    source: Arc<dyn Batches>,
    /// Its columns, among the source's.
    fields: Vec<usize>,
    known: Arc<Mutex<Known>>,
}

/// What whole passes have found.
#[derive(Default)]
struct Known {
    rows: Option<usize>,
    kinds: HashMap<usize, Kind>,
}

/// Some neighbouring rows.
pub struct Portion {
    pub frame: Frame,
    pub keys: Vec<Arc<Cells>>,
}

/// What a pass feeds.
pub trait Sink {
    fn take(&mut self, gpu: &Gpu, portion: Portion) -> Result<()>;

    /// How many times their usual size it wants its portions.
    fn widening(&self) -> usize {
        1
    }

    /// Whether it needs no more rows. It still gets them while a later one could change a type.
    fn is_full(&self) -> bool {
        false
    }
}

/// A batch, and a survey of each of its chunks that is not just a key.
struct Surveyed {
    batch: Batch,
    surveys: Vec<Survey>,
}

/// Batches that have been put one under another.
struct Gathered {
    rows: usize,
    columns: Vec<Vec<Chunk>>,
    has_missing: Vec<bool>,
    /// A cell that is a list may be as large as many rows.
    list_bytes: usize,
}

impl Gathered {
    fn new(width: usize) -> Self {
        Self { rows: 0, columns: vec![Vec::new(); width], has_missing: vec![false; width], list_bytes: 0 }
    }

    fn add(&mut self, Surveyed { batch, surveys }: Surveyed) {
        self.rows += batch.rows;
        let lists = batch.chunks.iter().filter(|chunk| matches!(chunk.meaning, Meaning::Lists(_)));
        self.list_bytes += lists.map(Chunk::bytes).sum::<usize>();
        self.columns.iter_mut().zip(batch.chunks).for_each(|(column, chunk)| column.push(chunk));
        self.has_missing.iter_mut().zip(surveys).for_each(|(has_missing, survey)| *has_missing |= survey.has_missing());
    }
}

fn merge_all(surveys: &mut [Survey], later: &[Survey]) {
    surveys.iter_mut().zip(later).for_each(|(survey, later)| survey.merge(later));
}

impl Reader {
    pub fn new(source: Arc<dyn Batches>) -> Self {
        let known = Known { rows: source.rows(), kinds: HashMap::new() };
        Self { fields: (0..source.fields().len()).collect(), source, known: Arc::new(Mutex::new(known)) }
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = &Field> {
        self.fields.iter().map(|&field| &self.source.fields()[field])
    }

    /// Its columns at these places.
    pub fn selected(&self, places: impl IntoIterator<Item = usize>) -> Self {
        Self { fields: places.into_iter().map(|place| self.fields[place]).collect(), ..self.clone() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wanted(&self, purpose: Purpose) -> impl Iterator<Item = Wanted> {
        self.fields.iter().map(move |&field| Wanted { field, purpose })
    }

    /// Decodes and surveys batches on all cores, and shows them to `take` in order, each with the survey of its own columns
    /// up to its end. Unless that breaks, what they show is known from then on.
    fn read(
        &self,
        gpu: &Gpu,
        wanted: Vec<Wanted>,
        mut take: impl FnMut(Surveyed, &[Survey]) -> Result<ControlFlow<()>>,
    ) -> Result<Vec<Survey>> {
        let width = self.fields.len();
        let parts = self.source.parts(gpu, wanted)?.map(move |part| {
            let part = part?;
            Ok(Box::new(move |give: &mut dyn FnMut(Surveyed) -> Result<()>| {
                part(&mut |batch| {
                    give(Surveyed { surveys: batch.chunks[..width].iter().map(Survey::of).collect(), batch })
                })
            }) as Part<Surveyed>)
        });
        let (mut surveys, mut rows, mut flow) = (vec![Survey::default(); width], 0, Continue(()));
        in_order(Box::new(parts), |surveyed| {
            gpu.report_progress(surveyed.batch.progress, self.source.size())?;
            merge_all(&mut surveys, &surveyed.surveys);
            rows += surveyed.batch.rows;
            flow = take(surveyed, &surveys)?;
            Ok(flow)
        })?;
        if flow.is_continue() {
            let mut known = self.known();
            known.rows = Some(rows);
            known.kinds.extend(self.fields.iter().copied().zip(surveys.iter().map(Survey::kind)));
        }
        Ok(surveys)
    }

    /// The kinds of its columns: for certain where they are known, and otherwise as far as the surveys show.
    fn kinds_so_far(&self, surveys: &[Survey]) -> Vec<Kind> {
        let known = self.known();
        let kind =
            |(field, survey): (&usize, &Survey)| known.kinds.get(field).cloned().unwrap_or_else(|| survey.kind());
        self.fields.iter().zip(surveys).map(kind).collect()
    }

    /// The kinds of its columns, after a pass over any that are not known.
    pub fn kinds(&self, gpu: &Gpu) -> Result<Vec<Kind>> {
        let unknown = self
            .selected((0..self.fields.len()).filter(|&place| !self.known().kinds.contains_key(&self.fields[place])));
        if !unknown.fields.is_empty() {
            unknown.read(gpu, unknown.wanted(Purpose::Numbers).collect(), |_, _| Ok(Continue(())))?;
        }
        let known = self.known();
        Ok(self.fields.iter().map(|field| known.kinds[field].clone()).collect())
    }

    pub fn rows_if_known(&self) -> Option<usize> {
        self.known().rows
    }

    /// The columns that come after its own are keys.
    fn portion(&self, gpu: &Gpu, mut gathered: Gathered, kinds: &[Kind], first_row: usize) -> Portion {
        let keys = gathered.columns.split_off(kinds.len()).into_iter().map(|chunks| Arc::new(Cells::from_iter(chunks)));
        let keys = keys.collect();
        let typed = self.fields().zip(kinds).zip(gathered.columns).zip(gathered.has_missing).map(
            |(((field, kind), chunks), has_missing)| Typed {
                name: field.name.clone(),
                is_index: field.is_index,
                kind: kind.clone(),
                cells: Cells::from_iter(chunks),
                has_missing,
            },
        );
        Portion {
            frame: Frame::of_typed(
                gpu,
                gathered.rows,
                typed.collect(),
                Origin { in_file: true, first_row, has_steps: false },
            ),
            keys,
        }
    }

    /// A sink that has taken all the rows, in at least one portion, with the types that all of them decide. `wanted` has its
    /// own columns, and then any keys.
    pub fn feed<S: Sink>(&self, gpu: &Gpu, wanted: &[Wanted], mut fresh: impl FnMut() -> S) -> Result<S> {
        let mut sink = fresh();
        if !self.pass(gpu, wanted, &mut sink)? {
            sink = fresh();
            let is_whole = self.pass(gpu, wanted, &mut sink)?;
            assert!(is_whole, "the first pass has found the types");
        }
        Ok(sink)
    }

    /// Says whether the types held to the end, so that the sink has had every row.
    fn pass(&self, gpu: &Gpu, wanted: &[Wanted], sink: &mut impl Sink) -> Result<bool> {
        let (steps, width) = (gpu.for_steps(), wanted.len().max(1));
        let portion_rows = gpu.tuning().portion_cells * widening(width).max(sink.widening()) / width;
        let is_certain = self.fields.iter().all(|field| self.known().kinds.contains_key(field));
        let (mut gathered, mut first_row) = (Gathered::new(wanted.len()), 0);
        let (mut assumed, mut holds, mut doubtful_error) = (None, true, None);
        let mut give = |gathered: Gathered, surveys: &[Survey]| {
            let (kinds, rows) = (self.kinds_so_far(surveys), gathered.rows);
            holds &= *assumed.get_or_insert_with(|| kinds.clone()) == kinds;
            if holds && doubtful_error.is_none() && (rows > 0 || first_row == 0) {
                match sink.take(&steps, self.portion(gpu, gathered, &kinds, first_row)) {
                    // An int that overflows may turn out to be a float, and a faulty or an empty column to be text.
                    Err(error @ (Error::Value(_) | Error::Type(_) | Error::Overflow { .. } | Error::Shape(_)))
                        if !is_certain =>
                    {
                        doubtful_error = Some(error)
                    }
                    taken => taken?,
                }
            }
            first_row += rows;
            Ok::<_, Error>(if is_certain && sink.is_full() { Break(()) } else { Continue(()) })
        };
        let surveys = self.read(gpu, wanted.to_vec(), |surveyed, surveys| {
            gathered.add(surveyed);
            if gathered.rows < portion_rows.max(1) && gathered.list_bytes < gpu.tuning().portion_bytes {
                return Ok(Continue(()));
            }
            give(std::mem::replace(&mut gathered, Gathered::new(wanted.len())), surveys)
        })?;
        _ = give(gathered, &surveys)?;
        doubtful_error.filter(|_| holds).map_or(Ok(holds), Err)
    }

    /// All of it in memory, unless that turns out to take more than so many bytes.
    pub fn load_within(&self, gpu: &Gpu, limit: usize) -> Result<Option<Frame>> {
        let mut loading = Loading::new(self.fields.len());
        loading.check_room(self.rows_if_known().unwrap_or(0))?;
        let surveys = self.read(gpu, self.wanted(Purpose::Both).collect(), |surveyed, _| {
            loading.add(surveyed)?;
            Ok(if loading.bytes > limit { Break(()) } else { Continue(()) })
        })?;
        Ok((loading.bytes <= limit).then(|| self.portion(gpu, loading.gathered, &self.kinds_so_far(&surveys), 0).frame))
    }

    /// Some of its rows in memory. If `is_glance`, the types are only those that the rows up to the last of them show.
    pub fn load_rows(&self, gpu: &Gpu, rows: Span, is_glance: bool) -> Result<Frame> {
        // No later row changes a schema's plain numbers once there is one, or a label that has a word.
        let is_settled =
            |(field, survey): (&usize, &Survey)| match (self.source.fields()[*field].declared, survey.kind()) {
                _ if is_glance || self.known().kinds.contains_key(field) => true,
                (Declared::Numbers(_), Kind { numbers: Ok(numbers), is_blank, .. }) => {
                    numbers.decimals.is_none() && !is_blank
                }
                (declared, kind) => declared == Declared::Label && kind.is_label && kind.numbers.is_err(),
            };
        let (mut loading, mut done) = (Loading::new(self.fields.len()), 0);
        loading.check_room(rows.len)?;
        let surveys = self.read(gpu, self.wanted(Purpose::Both).collect(), |Surveyed { batch, surveys }, so_far| {
            if let Some(own) = rows.within(done..done + batch.rows) {
                let chunks = batch.chunks.iter().map(|chunk| chunk.select(own)).collect();
                loading.add(Surveyed { batch: Batch { rows: own.len, chunks, ..batch }, surveys })?;
            }
            done += batch.rows;
            let is_done = loading.gathered.rows == rows.len && self.fields.iter().zip(so_far).all(is_settled);
            Ok(if is_done { Break(()) } else { Continue(()) })
        })?;
        if rows.step < 0 {
            loading.gathered.columns.iter_mut().for_each(|chunks| chunks.reverse());
        }
        Ok(self.portion(gpu, loading.gathered, &self.kinds_so_far(&surveys), 0).frame)
    }
}

/// Batches that stay in memory.
struct Loading {
    gathered: Gathered,
    bytes: usize,
    room: Room,
}

impl Loading {
    fn new(width: usize) -> Self {
        Self { gathered: Gathered::new(width), bytes: 0, room: Room::default() }
    }

    fn add(&mut self, surveyed: Surveyed) -> Result<()> {
        self.bytes += surveyed.batch.chunks.iter().map(Chunk::bytes).sum::<usize>();
        self.gathered.add(surveyed);
        self.check_room(self.gathered.rows)
    }

    fn check_room(&mut self, rows: usize) -> Result<()> {
        check_room(&mut self.room, [rows, self.gathered.columns.len()], self.bytes)
    }
}

/// Fails unless a table fits the host's memory. Beside the bytes that it holds, each cell may need an element.
pub fn check_room(room: &mut Room, [rows, columns]: [usize; 2], bytes: usize) -> Result<()> {
    let elements = rows.saturating_mul(columns).saturating_mul(size_of::<f64>());
    if room.fits(elements.saturating_add(bytes), bytes) {
        return Ok(());
    }
    Err(Error::TooLarge(
        Remedy::ReadFewerColumns.after(format!("{rows} rows of {columns} columns do not fit the host's memory")),
    ))
}
