//! Keeps the arrays and tables that the shell holds handles to.

use super::failure::{Failure, Outcome};
use super::handle::Handle;
use crate::gpu::Gpu;
use crate::remedy::Message;
use crate::table::Dataset;
use nu_plugin::EngineInterface;
use nu_protocol::{Span, Value};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What a handle stands for.
#[derive(Clone)]
pub struct Held {
    /// The device, with the settings of the command that made the handle. An operator cannot ask the shell for its own.
    pub gpu: Gpu,
    pub data: Result<Dataset, Unusable>,
    /// Whether it was made for a row of an archive's listing, where it prints briefly.
    pub is_listed: bool,
}

/// An array of an archive, of a type that cannot be reduced.
#[derive(Clone)]
pub struct Unusable {
    pub dtype: String,
    pub shape: Vec<usize>,
    pub bytes: usize,
    pub problem: Message,
}

pub struct Store {
    process: u64,
    arrays: Mutex<Arrays>,
}

#[derive(Default)]
struct Arrays {
    last_id: u64,
    by_id: BTreeMap<u64, Held>,
}

impl Store {
    pub fn new() -> Self {
        Self { process: RandomState::new().hash_one(std::process::id()), arrays: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Arrays> {
        self.arrays.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns a new handle. The shell sends a drop notice for every value that it gets, so no id may be sent twice.
    pub fn insert(&self, engine: &EngineInterface, mut held: Held, span: Span) -> Outcome<Value> {
        held.gpu = held.gpu.detached()?;
        let mut arrays = self.lock();
        // The shell stops an idle plugin, whatever it holds.
        if arrays.by_id.is_empty() {
            engine.set_gc_disabled(true)?;
        }
        arrays.last_id += 1;
        let id = arrays.last_id;
        arrays.by_id.insert(id, held);
        Ok(Value::custom(Box::new(Handle { process: self.process, id }), span))
    }

    pub fn get(&self, handle: &Handle, span: Span) -> Outcome<Held> {
        if handle.process != self.process {
            return Err(Failure::at(span, "this array was lost when the plugin stopped; upload or open it again"));
        }
        self.lock()
            .by_id
            .get(&handle.id)
            .cloned()
            .ok_or_else(|| Failure::at(span, "this array has been freed; upload or open it again"))
    }

    pub fn remove(&self, engine: &EngineInterface, handle: &Handle) -> Outcome<()> {
        let mut arrays = self.lock();
        let removed = (handle.process == self.process).then(|| arrays.by_id.remove(&handle.id)).flatten();
        if removed.is_some() && arrays.by_id.is_empty() {
            engine.set_gc_disabled(false)?;
        }
        // Freeing memory waits for the device, which other commands should not.
        drop(arrays);
        Ok(())
    }

    pub fn list(&self) -> Vec<(u64, Held)> {
        self.lock().by_id.iter().map(|(&id, held)| (id, held.clone())).collect()
    }
}
