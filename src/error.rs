//! What can go wrong, in words that name the cause.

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
    Axis(String),
    /// Shapes do not agree, or an index is out of range.
    #[error("{0}")]
    Shape(String),
    /// An element type or a unit does not suit the operation.
    #[error("{0}")]
    Type(String),
    /// Options do not suit the operation or each other.
    #[error("{0}")]
    Options(String),
    /// A value cannot be used, or cannot be held by the type that it must become.
    #[error("{0}")]
    Value(String),
    /// The reduction has no result over no values.
    #[error("cannot take the {0} of an empty axis")]
    Empty(&'static str),
    /// An integer result does not fit its type.
    #[error(
        "integer overflow: the {operation} does not fit {dtype}; cast the input to float64 to get a rounded result"
    )]
    Overflow {
        /// What was computed.
        operation: &'static str,
        /// The type of the result.
        dtype: &'static str,
    },
    /// A stated limit was exceeded.
    #[error("too large: {0}")]
    TooLarge(String),
    /// A file cannot be read or written.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The caller asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
}

/// What a caught panic said.
pub fn panic_message(payload: &Box<dyn Any + Send>) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>, problem: impl ToString) -> Self {
        Self::File { path: path.into(), problem: problem.to_string() }
    }
}
