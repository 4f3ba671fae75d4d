//! A table of one column that stands for an array of rank 1.

use super::contents::Contents;
use super::frame::Frame;
use super::question::{Question, Scope};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::remedy::Remedy;
use crate::shape::resolve_axes;

/// The scope in which a table of one column is reduced as an array of rank 1 is.
pub fn scope_of_column(gpu: &Gpu, table: &Contents, scope: &Scope) -> Result<Scope> {
    if scope.by.is_some() {
        return Err(no_names());
    }
    let mut options = scope.options.clone();
    if let Some(axes) = &mut options.axes {
        // The rows are counted only for the message.
        let valid = resolve_axes(axes, &[0]).or_else(|_| resolve_axes(axes, &table.shape(gpu)?[..1]))?;
        *axes = valid.into_iter().map(|axis| axis as i64).collect();
    }
    Ok(Scope::new().options(options))
}

/// The column in memory, as it takes part in a question whose scope has only options.
pub fn scoped_column(gpu: &Gpu, column: &Contents, question: Question) -> Result<Frame> {
    of_one_column(question.scoped(gpu, &*column.frame(gpu)?))
}

/// Takes the advice to leave columns out off an error, where there is no other column.
pub fn of_one_column<T>(outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| match &error {
        Error::Type(message) if let Some((cause, Remedy::LeaveOutColumns)) = Remedy::split(message) => {
            Error::Type(cause.into())
        }
        _ => error,
    })
}

pub fn no_names() -> Error {
    Error::Options(Remedy::GroupTable.after("this input has no column names"))
}
