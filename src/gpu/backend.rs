//! The graphics interfaces through which a device can be reached.

use crate::error::{Error, Result};
use std::fmt;
use std::str::FromStr;

/// A graphics interface. Results have the same bits on each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Vulkan, the first choice on every system.
    Vulkan,
    /// Metal, the native interface of macOS.
    Metal,
    /// DirectX 12, the native interface of Windows.
    Dx12,
    /// OpenGL 4.3 or OpenGL ES 3.1. It is used only if it is asked for.
    Gl,
}

impl Backend {
    pub(crate) const ALL: [Self; 4] = [Self::Vulkan, Self::Metal, Self::Dx12, Self::Gl];
    /// The environment variable that picks a backend.
    pub(crate) const VARIABLE: &str = "NU_PLUGIN_GPU_BACKEND";

    /// The system's native backend, which serves where Vulkan has no card.
    pub(super) const NATIVE: Option<Self> = if cfg!(target_vendor = "apple") {
        Some(Self::Metal)
    } else if cfg!(windows) {
        Some(Self::Dx12)
    } else {
        None
    };

    /// Returns the backend's name: `vulkan`, `metal`, `dx12` or `gl`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vulkan => "vulkan",
            Self::Metal => "metal",
            Self::Dx12 => "dx12",
            Self::Gl => "gl",
        }
    }

    /// Returns the backend that this process's environment picks, if any.
    pub(super) fn of_environment() -> Result<Option<Self>> {
        let name = std::env::var_os(Self::VARIABLE).filter(|name| !name.is_empty());
        name.map(|name| name.to_string_lossy().parse()).transpose()
    }

    pub(super) fn in_wgpu(self) -> wgpu::Backends {
        match self {
            Self::Vulkan => wgpu::Backends::VULKAN,
            Self::Metal => wgpu::Backends::METAL,
            Self::Dx12 => wgpu::Backends::DX12,
            Self::Gl => wgpu::Backends::GL,
        }
    }

    /// Returns the error for a backend that was asked for by name and has no device.
    pub(super) fn without_devices(self) -> Error {
        let advice = match self {
            Self::Vulkan if Self::NATIVE.is_none() => return Error::NoVulkan,
            Self::Vulkan => "install a Vulkan driver",
            Self::Metal if Self::NATIVE != Some(self) => "only macOS has it",
            Self::Dx12 if Self::NATIVE != Some(self) => "only Windows has it",
            Self::Metal | Self::Dx12 => return Error::NoVulkan,
            Self::Gl if Self::NATIVE.is_none() => {
                "install EGL and a driver (Debian and Ubuntu: libegl1 and libgl1-mesa-dri)"
            }
            Self::Gl => "it needs a driver with OpenGL 4.3",
        };
        Error::Device(format!(
            "{} picks {self}, which has no device: {advice}; unset it for the default",
            Self::VARIABLE
        ))
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|backend| backend.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::Options(message!("{} takes one of {names}, not `{text}`", Self::VARIABLE))
        })
    }
}
