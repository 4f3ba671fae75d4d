//! Errors on their way to the shell.

use crate::error::Error;
use nu_protocol::{LabeledError, ShellError, Span};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub type Outcome<T> = Result<T, Failure>;

pub enum Failure {
    /// Of the command as a whole.
    Library(Error),
    Labeled(Box<LabeledError>),
}

impl Failure {
    /// An error that points at a value.
    pub fn at(span: Span, message: impl ToString) -> Self {
        Self::Labeled(Box::new(LabeledError::new(message.to_string()).with_label("here", span)))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<ShellError> for Failure {
    fn from(error: ShellError) -> Self {
        Self::Labeled(Box::new(error.into()))
    }
}

/// Does the work of a command. A panic that left it would end the plugin, and every array with it.
pub fn guarded<T>(span: Span, work: impl FnOnce() -> Outcome<T>) -> Result<T, LabeledError> {
    let message = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(Failure::Labeled(error))) => return Err(*error),
        Ok(Err(Failure::Library(Error::Interrupted))) => return Err(ShellError::Interrupted { span }.into()),
        Ok(Err(Failure::Library(error))) => error.to_string(),
        Err(payload) => {
            let cause =
                payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            format!("internal error (a panic; other arrays are intact): {}", cause.unwrap_or("no message"))
        }
    };
    Err(LabeledError::new(message).with_label("here", span))
}
