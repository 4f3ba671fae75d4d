//! Watches long work: it shows a progress bar, and stops the work on Ctrl-C or when the shell has left.

use super::shell::{self, Work};
use crate::gpu::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use nu_plugin::EngineInterface;
use std::ops::ControlFlow;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// The time before a bar appears, and between questions to the shell.
const PATIENCE: Duration = Duration::from_secs(1);

/// The watcher of one call. Its bar is drawn only if standard error is a terminal, and is cleared when the watcher is
/// dropped.
pub struct Watcher {
    engine: EngineInterface,
    work: Work,
    started: Instant,
    last_question: Mutex<Instant>,
    bar: OnceLock<ProgressBar>,
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("gpu {wide_bar} {percent:>3}% {elapsed}").expect("the template is valid");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

impl Watcher {
    pub fn new(engine: EngineInterface, work: Work) -> Self {
        let started = Instant::now();
        Self { engine, work, started, last_question: Mutex::new(started), bar: OnceLock::new() }
    }

    pub fn watch(&self, Progress { done, total }: Progress) -> ControlFlow<()> {
        if self.engine.signals().interrupted() || self.is_abandoned() {
            return ControlFlow::Break(());
        }
        if done < total && self.started.elapsed() > PATIENCE {
            self.bar.get_or_init(new_bar).update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
        }
        ControlFlow::Continue(())
    }

    fn is_abandoned(&self) -> bool {
        let mut last_question = self.last_question.lock().unwrap_or_else(PoisonError::into_inner);
        if last_question.elapsed() < PATIENCE {
            return false;
        }
        *last_question = Instant::now();
        shell::has_left(&self.engine, self.work)
    }
}
