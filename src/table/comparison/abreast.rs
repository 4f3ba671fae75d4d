//! Reads two tables side by side. Each gives its portions to whoever reads it, so each is read on a thread of its own.

use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::Span;
use crate::table::contents::Contents;
use crate::table::frame::Frame;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::Scope;

struct Side {
    portions: Receiver<Result<Frame>>,
    /// The rows that have come, and have not been taken.
    waiting: Frame,
    /// All that have come.
    rows: usize,
    has_restarted: bool,
}

impl Side {
    fn start<'a>(scope: &'a Scope<'a, '_>, gpu: Gpu, table: &'a Contents) -> Result<Self> {
        let (sender, portions) = sync_channel(0);
        let read = move || {
            let mut give =
                |_: &Gpu, frame: &Frame| sender.send(Ok(frame.filtered(|_| true))).map_err(|_| Error::Interrupted);
            let outcome = match table {
                Contents::Streamed(stream) => stream.visit(&gpu, &mut give),
                held => held.for_each_frame(&gpu, &mut give),
            };
            // Nobody listens if the error is that nobody listens.
            _ = outcome.map_err(|error| sender.send(Err(error)));
        };
        let refused = |error| Error::TooLarge(format!("the system refused a thread to read with: {error}"));
        std::thread::Builder::new().spawn_scoped(scope, read).map_err(refused)?;
        Ok(Self { portions, waiting: Frame::new(0, Vec::new()), rows: 0, has_restarted: false })
    }

    /// The rows that wait, after another portion if none did. There are none at the end of a pass.
    fn ready(&mut self) -> Result<usize> {
        while self.waiting.rows == 0 && !self.has_restarted {
            let Some(portion) = self.portions.recv().ok().transpose()? else { break };
            self.has_restarted = self.rows > 0 && portion.origin.first_row == 0;
            if !self.has_restarted {
                (self.rows, self.waiting) = (self.rows + portion.rows, portion);
            }
        }
        Ok(self.waiting.rows)
    }

    fn take(&mut self, rows: usize) -> Frame {
        let taken = self.waiting.rows_of(Span::run(0, rows));
        self.waiting = self.waiting.rows_of(Span::run(rows, self.waiting.rows - rows));
        taken
    }
}

/// Shows `take` the same rows of both, some at a time and with the number of those before them, and counts the rows of
/// each. It gives nothing if a late row has changed the type of a column: the type is known from then on, so the caller
/// starts again.
pub fn read(
    gpu: &Gpu,
    [actual, expected]: [&Contents; 2],
    mut take: impl FnMut(&[Frame; 2], usize) -> Result<()>,
) -> Result<Option<[usize; 2]>> {
    std::thread::scope(|scope| {
        // Leaving drops the receivers, which ends the threads.
        let mut sides = [Side::start(scope, gpu.clone(), actual)?, Side::start(scope, gpu.for_steps(), expected)?];
        let mut done = 0;
        while let rows @ 1.. = sides[0].ready()?.min(sides[1].ready()?) {
            take(&sides.each_mut().map(|side| side.take(rows)), done)?;
            done += rows;
        }
        if !sides.iter().any(|side| side.has_restarted) {
            for side in &mut sides {
                while let rows @ 1.. = side.ready()? {
                    side.take(rows);
                }
            }
        }
        Ok((!sides.iter().any(|side| side.has_restarted)).then(|| sides.map(|side| side.rows)))
    })
}
