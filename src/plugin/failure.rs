//! Errors on their way to the shell.

use super::advice::for_the_shell;
use super::show::escaped;
use crate::error::{Error, panic_message};
use crate::remedy::Message;
use nu_protocol::{LabeledError, ShellError, Signature, Span};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub type Outcome<T> = Result<T, Failure>;

pub enum Failure {
    /// An error of the command as a whole.
    Library(Error),
    /// An error that points at one value.
    At(Span, Message),
    /// An error that the shell has made.
    Labeled(Box<LabeledError>),
}

impl Failure {
    pub fn at(span: Span, message: impl Into<Message>) -> Self {
        Self::At(span, message.into())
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

/// Does the work of a command, or of an operator, which has no signature. A panic that left it would end the plugin, and every
/// array with it.
pub fn guarded<T>(
    span: Span,
    signature: Option<&dyn Fn() -> Signature>,
    work: impl FnOnce() -> Outcome<T>,
) -> Result<T, LabeledError> {
    let (span, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(Failure::Labeled(error))) => return Err(*error),
        Ok(Err(Failure::Library(Error::Interrupted))) => return Err(ShellError::Interrupted { span }.into()),
        Ok(Err(Failure::Library(error))) => (span, error.into()),
        Ok(Err(Failure::At(span, message))) => (span, message),
        Err(payload) => {
            (span, message!("internal error (a panic; other arrays are intact): {}", panic_message(&payload)))
        }
    };
    let text = for_the_shell(&message, signature.map(|signature| signature()).as_ref());
    // A message may quote a cell or a name from a file.
    Err(LabeledError::new(Vec::from_iter(text.split('\n').map(escaped)).join("\n")).with_label("here", span))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_of_the_command() {
        let error = guarded::<()>(Span::unknown(), None, || panic!("out of {}", "cheese")).unwrap_err();
        assert!(error.msg.contains("a panic") && error.msg.ends_with("out of cheese"), "{error}");
    }
}
