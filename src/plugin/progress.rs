//! Ctrl-C, and a progress bar for work that lasts.

use crate::error::{Error, Result};
use crate::gpu::Watcher;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use nu_protocol::Signals;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);

/// The bar is drawn only if standard error is a terminal, and is cleared when this is dropped.
pub struct Progress {
    signals: Signals,
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new(signals: Signals) -> Self {
        Self { signals, started: Instant::now(), bar: OnceLock::new() }
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("gpu {wide_bar} {percent:>3}% {elapsed}").expect("the template is valid");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

impl Watcher for Progress {
    fn progress(&self, done: usize, total: usize) -> Result<()> {
        if self.signals.interrupted() {
            return Err(Error::Interrupted);
        }
        if done < total && self.started.elapsed() > PATIENCE {
            self.bar.get_or_init(new_bar).update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
        }
        Ok(())
    }
}
