//! What a streamed table is fed to, other than a reduction, and portions that wait for one.

use super::cells::{Chunk, Kind, Picked};
use super::frame::Frame;
use super::groups::Numbering;
use super::reader::{Portion, Sink, check_room};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::host::Room;
use crate::reduction::Groups;
use std::cell::RefCell;

/// Notes the kinds that another sink is given.
pub struct Noting<S> {
    pub sink: S,
    pub kinds: Vec<Kind>,
}

impl<S> Noting<S> {
    pub fn new(sink: S) -> Self {
        Self { sink, kinds: Vec::new() }
    }
}

impl<S: Sink> Sink for Noting<S> {
    fn take(&mut self, gpu: &Gpu, portion: Portion) -> Result<()> {
        if self.kinds.is_empty() {
            self.kinds.extend(portion.frame.columns.iter().map(|column| column.kind.clone()));
        }
        self.sink.take(gpu, portion)
    }

    fn is_full(&self) -> bool {
        self.sink.is_full()
    }
}

/// Keeps all the rows, or some.
pub struct Keeping<'a> {
    /// In order, those that are still to come.
    wanted: Option<&'a [usize]>,
    pub frames: Vec<Frame>,
    rows: usize,
    bytes: usize,
    room: Room,
}

impl<'a> Keeping<'a> {
    pub fn new(wanted: Option<&'a [usize]>) -> Self {
        Self { wanted, frames: Vec::new(), rows: 0, bytes: 0, room: Room::default() }
    }
}

impl Sink for Keeping<'_> {
    fn take(&mut self, gpu: &Gpu, Portion { mut frame, .. }: Portion) -> Result<()> {
        if let Some(wanted) = &mut self.wanted {
            let first = frame.origin.first_row;
            let own =
                wanted.split_off(..wanted.partition_point(|&row| row < first + frame.rows)).expect("they were counted");
            if own.is_empty() && !self.frames.is_empty() {
                return Ok(());
            }
            frame = frame.take(gpu, &Picked::At(own.iter().map(|row| row - first).collect()))?;
        }
        let chunks = frame.columns.iter().flat_map(|column| &column.cells).flat_map(|cells| cells.chunks());
        (self.rows, self.bytes) = (self.rows + frame.rows, self.bytes + chunks.map(Chunk::bytes).sum::<usize>());
        check_room(&mut self.room, [self.rows, frame.columns.len()], self.bytes)?;
        self.frames.push(frame);
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.wanted.is_some_and(<[usize]>::is_empty) && !self.frames.is_empty()
    }
}

/// Shows each frame to a closure, which outlasts any pass that must start again.
pub struct Visiting<'a, F>(pub &'a RefCell<F>);

impl<F: FnMut(&Gpu, &Frame) -> Result<()>> Sink for Visiting<'_, F> {
    fn take(&mut self, gpu: &Gpu, portion: Portion) -> Result<()> {
        self.0.borrow_mut()(gpu, &portion.frame)
    }
}

/// Neighbouring portions, and the groups of their rows.
#[derive(Default)]
pub struct Portions {
    pub frames: Vec<Frame>,
    pub groups: Vec<u32>,
}

impl Portions {
    /// All of them as one table, which leaves none.
    pub fn take(&mut self, gpu: &Gpu, numbering: Option<&Numbering>) -> Result<(Frame, Option<Groups>)> {
        let Self { frames, groups } = std::mem::take(self);
        let groups = numbering.map(|numbering| Groups::new(groups, numbering.count())).transpose()?;
        Ok((Frame::joined(gpu, frames)?, groups))
    }
}
