//! What has been asked of a streamed table, and which columns that needs.
//!
//! Columns have numbers: those of the files come first, and each that a step makes gets the next. A name may be dropped
//! and given again, but a number has one meaning.

use super::batches::{Purpose, Wanted};
use super::cells::Kind;
use super::expression::Expression;
use super::frame::Frame;
use crate::error::Result;
use crate::gpu::Gpu;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Gives a column for each that it is given, and from that alone.
pub type ColumnWise = dyn Fn(&Gpu, &Frame) -> Result<Frame> + Send + Sync;

pub struct Step {
    pub inputs: Vec<Wanted>,
    /// The number of the first column that it makes.
    pub first_output: usize,
    pub action: Action,
}

pub enum Action {
    Filter(Filter),
    Insert { name: String, value: Expression },
    Map(Arc<ColumnWise>),
}

pub struct Filter {
    pub condition: Expression,
    learnt: Mutex<Learnt>,
}

/// What whole passes have found about the rows that a filter leaves.
#[derive(Default)]
pub struct Learnt {
    pub rows: Option<usize>,
    /// The kinds of columns that were faulty before it. What was wrong may have been dropped.
    pub kinds: HashMap<usize, Kind>,
}

impl Filter {
    pub fn new(condition: Expression) -> Self {
        Self { condition, learnt: Mutex::default() }
    }

    pub fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The work of one pass. A step that makes nothing that is needed is left out.
pub struct Plan<'a> {
    /// The columns of the files, with those that are only keys last.
    pub read: Vec<Wanted>,
    pub stages: Vec<Stage<'a>>,
}

pub struct Stage<'a> {
    pub step: &'a Step,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// For a filter, the columns that are needed after it.
    pub needed: HashSet<usize>,
}

/// Columns in the order in which they were first needed, each for all its purposes.
#[derive(Default)]
struct Needs {
    order: Vec<usize>,
    purposes: HashMap<usize, Purpose>,
}

impl Needs {
    fn add(&mut self, Wanted { field, purpose }: Wanted) {
        let known = self.purposes.entry(field).or_insert_with(|| {
            self.order.push(field);
            purpose
        });
        *known = if *known == purpose { purpose } else { Purpose::Both };
    }
}

impl<'a> Plan<'a> {
    /// Goes back from the columns that are wanted at the end.
    pub fn new(steps: &'a [Arc<Step>], wanted: impl Iterator<Item = Wanted>) -> Self {
        let (mut needs, mut stages) = (Needs::default(), Vec::new());
        wanted.for_each(|wanted| needs.add(wanted));
        for step in steps.iter().rev() {
            let (mut inputs, mut outputs, mut needed) = (step.inputs.clone(), Vec::new(), HashSet::new());
            match step.action {
                Action::Filter(_) => needed.extend(needs.purposes.keys()),
                Action::Insert { .. } => {
                    outputs.extend(needs.purposes.remove(&step.first_output).map(|_| step.first_output))
                }
                Action::Map(_) => {
                    let used = |(input, output): (&Wanted, usize)| {
                        // A column may pass through unchanged.
                        let purpose = if needs.purposes.remove(&output)? == Purpose::Numbers {
                            input.purpose
                        } else {
                            Purpose::Both
                        };
                        Some((Wanted { purpose, ..*input }, output))
                    };
                    (inputs, outputs) = step.inputs.iter().zip(step.first_output..).filter_map(used).unzip();
                }
            }
            if !outputs.is_empty() || matches!(step.action, Action::Filter(_)) {
                inputs.iter().for_each(|&input| needs.add(input));
                stages.push(Stage { step, inputs: inputs.iter().map(|input| input.field).collect(), outputs, needed });
            }
        }
        stages.reverse();
        let still_needed = |field: usize| Some(Wanted { field, purpose: *needs.purposes.get(&field)? });
        let mut read: Vec<Wanted> = needs.order.iter().copied().filter_map(still_needed).collect();
        read.sort_by_key(|wanted| wanted.purpose == Purpose::Key);
        Self { read, stages }
    }
}
