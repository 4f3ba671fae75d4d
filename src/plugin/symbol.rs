//! What a condition or a closure is run on: columns that have no cells, and collect the operations that they are given.

use super::failure::{Failure, Outcome};
use crate::gpu::Gpu;
use crate::table::Expr;
use nu_protocol::{CustomValue, ShellError, Span, Value};
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub const TYPE_NAME: &str = "gpu_expression";

/// All that the shell holds of an expression.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Symbol {
    /// The run of a closure that it belongs to. It ends with that run, so the shell need not say when it drops one.
    run: u64,
    /// None for the row of a table.
    index: Option<usize>,
}

impl Symbol {
    pub fn of(value: &Value) -> Option<Self> {
        value.as_custom_value().ok()?.as_any().downcast_ref().copied()
    }

    pub fn is_row(self) -> bool {
        self.index.is_none()
    }
}

struct Run {
    gpu: Gpu,
    columns: Vec<String>,
    expressions: Vec<Expr>,
}

/// The closures that are running.
#[derive(Default)]
pub struct Symbols(Mutex<HashMap<u64, Run>>);

/// Ends a run when it is dropped.
pub struct Running<'a> {
    symbols: &'a Symbols,
    pub row: Symbol,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.symbols.runs().remove(&self.row.run);
    }
}

impl Symbols {
    fn runs(&self) -> MutexGuard<'_, HashMap<u64, Run>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start(&self, gpu: Gpu, columns: Vec<String>) -> Running<'_> {
        // A number that no other run has had, in this process or an earlier one.
        let run = RandomState::new().hash_one(std::process::id());
        self.runs().insert(run, Run { gpu, columns, expressions: Vec::new() });
        Running { symbols: self, row: Symbol { run, index: None } }
    }

    pub fn any_is_running(&self) -> bool {
        !self.runs().is_empty()
    }

    fn with_run<T>(&self, symbol: Symbol, span: Span, work: impl FnOnce(&mut Run) -> T) -> Outcome<T> {
        let ended =
            || Failure::at(span, format!("a {TYPE_NAME} lasts only as long as the condition or closure that made it"));
        self.runs().get_mut(&symbol.run).map(work).ok_or_else(ended)
    }

    pub fn gpu(&self, symbol: Symbol, span: Span) -> Outcome<Gpu> {
        self.with_run(symbol, span, |run| run.gpu.clone())
    }

    pub fn columns(&self, symbol: Symbol, span: Span) -> Outcome<Vec<String>> {
        self.with_run(symbol, span, |run| run.columns.clone())
    }

    pub fn has_read_a_column(&self, row: Symbol, span: Span) -> Outcome<bool> {
        self.with_run(row, span, |run| !run.columns.is_empty() && !run.expressions.is_empty())
    }

    /// What a symbol stands for, if it is of the same run as another.
    pub fn get(&self, symbol: Symbol, beside: Symbol, span: Span) -> Outcome<Expr> {
        if symbol.run != beside.run {
            return Err(Failure::at(span, OF_OTHER_ROWS));
        }
        let found = self.with_run(symbol, span, |run| Some(run.expressions.get(symbol.index?)?.clone()))?;
        found.ok_or_else(|| Failure::at(span, "this is a whole row; name one of its columns, as in `$row.price`"))
    }

    /// A new symbol, of the same run as another.
    pub fn add(&self, beside: Symbol, expression: Expr, span: Span) -> Outcome<Value> {
        self.with_run(beside, span, |run| {
            run.expressions.push(expression);
            Symbol { index: Some(run.expressions.len() - 1), ..beside }.clone_value(span)
        })
    }
}

#[typetag::serde]
impl CustomValue for Symbol {
    fn clone_value(&self, span: Span) -> Value {
        Value::custom(Box::new(*self), span)
    }

    fn type_name(&self) -> String {
        TYPE_NAME.into()
    }

    /// Any value would be taken for that of every row.
    fn to_base_value(&self, span: Span) -> Result<Value, ShellError> {
        Err(ShellError::CantConvert {
            to_type: "a plain value".into(),
            from_type: TYPE_NAME.into(),
            span,
            help: Some(NO_CELLS.into()),
        })
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_mut_any(&mut self) -> &mut dyn Any {
        self
    }
}

pub const OF_OTHER_ROWS: &str = "this belongs to another condition or closure, and so to other rows";

pub const NO_CELLS: &str = "a condition or closure runs once, on columns that have no cells yet, so they take only operators and \
                            the gpu commands that work cell by cell";
