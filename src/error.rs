//! The crate's error type, whose messages name the cause.

use crate::remedy::{Message, Remedy};
use std::any::Any;
use std::path::PathBuf;

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const NO_DEVICE: &str = if cfg!(target_vendor = "apple") {
    "no Metal or Vulkan device was found: Metal comes with macOS, but a virtual machine may not offer it; run this on \
     the Mac itself"
} else if cfg!(windows) {
    "no Vulkan or DirectX 12 device was found: install your GPU's driver from its maker or from Windows Update; Windows \
     10 or later is needed"
} else {
    "no Vulkan device was found: install the Vulkan loader and your GPU's driver, or lavapipe to run on the processor \
     (Debian and Ubuntu: libvulkan1 and mesa-vulkan-drivers; Fedora: vulkan-loader and mesa-vulkan-drivers)"
};

/// Why a call failed. No failure changes an existing array, except the loss of its device.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The machine has no device, through Vulkan or through the system's own interface.
    #[error("{NO_DEVICE}")]
    NoVulkan,
    /// The device that was asked for is absent, or is not the one that holds an array.
    #[error("{0}")]
    Device(String),
    /// The device stopped working, and its arrays are gone.
    #[error("the device was lost, and its arrays with it ({0}); upload or open them again")]
    DeviceLost(String),
    /// The device cannot hold another buffer.
    #[error("out of device memory: {0}; free other arrays, or reduce a file, which is streamed")]
    OutOfMemory(String),
    /// A kernel did not compile or did not run.
    #[error("a kernel failed to compile or run: {0}")]
    Kernel(String),
    /// An axis is out of range or repeated.
    #[error("{0}")]
    Axis(Message),
    /// Shapes do not agree, or an index is out of range.
    #[error("{0}")]
    Shape(Message),
    /// An element type or a unit does not suit the operation.
    #[error("{0}")]
    Type(Message),
    /// Options do not suit the operation or each other.
    #[error("{0}")]
    Options(Message),
    /// A value cannot be used, or cannot be held by the type that it must become.
    #[error("{0}")]
    Value(Message),
    /// The reduction has no result over no values.
    #[error("cannot take the {0} of an empty axis")]
    Empty(&'static str),
    /// An integer result does not fit its type.
    #[error(
        "{}integer overflow: the {operation} does not fit {dtype}; cast the input to float64 to get a rounded result",
        column.as_deref().map(in_column).unwrap_or_default()
    )]
    Overflow {
        /// The name of the operation.
        operation: &'static str,
        /// The type of the result.
        dtype: &'static str,
        /// The column of a table in which the overflow arose.
        column: Option<String>,
    },
    /// A stated limit was exceeded.
    #[error("too large: {0}")]
    TooLarge(Message),
    /// A file cannot be read or written.
    #[error("{}: {problem}", path.display())]
    File {
        /// The path of the file.
        path: PathBuf,
        /// What is wrong with the file.
        problem: Message,
    },
    /// The caller asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
}

/// Returns the message of a caught panic.
pub fn panic_message(payload: &Box<dyn Any + Send>) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

fn in_column(name: &str) -> String {
    format!("column `{name}`: ")
}

impl Error {
    /// Returns what can be done about the error, if its message does not say so already.
    pub fn remedy(&self) -> Option<Remedy> {
        use Error::*;
        match self {
            Axis(message) | Shape(message) | Type(message) | Options(message) | Value(message) => message.remedy,
            TooLarge(message) | File { problem: message, .. } => message.remedy,
            _ => None,
        }
    }

    fn message_mut(&mut self) -> Option<&mut Message> {
        use Error::*;
        match self {
            Axis(message) | Shape(message) | Type(message) | Options(message) | Value(message) => Some(message),
            TooLarge(message) | File { problem: message, .. } => Some(message),
            _ => None,
        }
    }

    /// Returns the same error without a remedy.
    pub(crate) fn without_remedy(mut self) -> Self {
        self.message_mut().map(|message| message.remedy.take());
        self
    }

    pub(crate) fn overflow(operation: &'static str, dtype: &'static str) -> Self {
        Self::Overflow { operation, dtype, column: None }
    }

    /// Returns whether other values, or values of another type, might not have caused the error.
    pub(crate) fn is_about_values(&self) -> bool {
        matches!(self, Self::Overflow { .. } | Self::Value(_) | Self::Type(_))
    }
}

#[cfg(feature = "files")]
impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>, problem: impl Into<Message>) -> Self {
        Self::File { path: path.into(), problem: problem.into() }
    }

    /// Adds to the error the name of the aggregation's field in which it arose.
    pub(crate) fn in_field(mut self, name: &str) -> Self {
        if let Self::Overflow { column: column @ None, .. } = &mut self {
            *column = Some(name.into());
        } else if !matches!(self, Self::File { .. })
            && let Some(message) = self.message_mut()
        {
            *message = message.clone().prefixed(format!("field `{name}`: "));
        }
        self
    }

    /// Adds to an error about values the name of the column in which it arose, unless the error names it already or the
    /// name is empty.
    pub(crate) fn in_column(self, name: &str) -> Self {
        let is_named = |message: &str| message.contains(&format!("column `{name}`"));
        match self {
            _ if name.is_empty() => self,
            Self::Overflow { operation, dtype, column: None } => {
                Self::Overflow { operation, dtype, column: Some(name.into()) }
            }
            Self::Value(message) if !is_named(&message) => Self::Value(message.prefixed(in_column(name))),
            Self::Type(message) if !is_named(&message) => Self::Type(message.prefixed(in_column(name))),
            other => other,
        }
    }
}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        let remedy = error.remedy();
        let mut message = Self::from(error.without_remedy().to_string());
        message.remedy = remedy;
        message
    }
}
