//! The Vulkan devices that are present, and choosing among them.

use crate::error::{Error, Result};
use std::sync::LazyLock;
use wgpu::DeviceType;

/// A device that can be opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its kind and its number within that kind, such as `discrete:0`.
    pub id: String,
    /// What its driver calls it.
    pub name: String,
    /// `discrete`, `integrated`, `virtual` or `software`.
    pub kind: &'static str,
    /// The driver's name and version.
    pub driver: String,
    /// Whether it has 64-bit floats. Only a `complex128` Fourier transform needs them.
    pub float64: bool,
}

/// In order of preference.
const KINDS: [(&str, &[DeviceType]); 4] = [
    ("discrete", &[DeviceType::DiscreteGpu]),
    ("integrated", &[DeviceType::IntegratedGpu]),
    ("virtual", &[DeviceType::VirtualGpu, DeviceType::Other]),
    ("software", &[DeviceType::Cpu]),
];

pub(super) struct Vulkan {
    pub instance: wgpu::Instance,
    pub adapters: Vec<(DeviceInfo, wgpu::Adapter)>,
}

/// One instance for the life of the process: the loader can crash when instances come and go on several threads.
pub(super) static VULKAN: LazyLock<Vulkan> = LazyLock::new(|| {
    let backends = wgpu::Backends::VULKAN;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let found = cubecl::future::block_on(instance.enumerate_adapters(backends));
    let mut adapters = Vec::new();
    for (kind, types) in KINDS {
        let mut of_kind: Vec<_> = found.iter().map(|adapter| (adapter.get_info(), adapter)).collect();
        of_kind.retain(|(info, _)| types.contains(&info.device_type));
        for (number, (info, adapter)) in of_kind.into_iter().enumerate() {
            let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
            let float64 = adapter.features().contains(wgpu::Features::SHADER_F64);
            let info = DeviceInfo { id: format!("{kind}:{number}"), name: info.name, kind, driver, float64 };
            adapters.push((info, adapter.clone()));
        }
    }
    Vulkan { instance, adapters }
});

/// Every Vulkan device, the default first. It is an error if there is none.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    let infos: Vec<_> = VULKAN.adapters.iter().map(|(info, _)| info.clone()).collect();
    if infos.is_empty() { Err(Error::NoVulkan) } else { Ok(infos) }
}

/// The index among [`devices`] of an id, a kind or part of a name.
pub fn choose_device(choice: Option<&str>) -> Result<usize> {
    choose_among(&devices()?, choice)
}

fn choose_among(devices: &[DeviceInfo], choice: Option<&str>) -> Result<usize> {
    let Some(choice) = choice else { return Ok(0) };
    let wanted = choice.trim().to_lowercase();
    let by_name = || devices.iter().position(|info| !wanted.is_empty() && info.name.to_lowercase().contains(&wanted));
    devices.iter().position(|info| info.id == wanted || info.kind == wanted).or_else(by_name).ok_or_else(|| {
        let present: Vec<_> = devices.iter().map(|info| format!("{} ({})", info.id, info.name)).collect();
        Error::Device(format!("there is no device `{choice}`; choose from {}", present.join(", ")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_chosen_by_id_kind_or_name() {
        let device = |kind: &'static str, number: usize, name: &str| DeviceInfo {
            id: format!("{kind}:{number}"),
            name: name.into(),
            kind,
            driver: String::new(),
            float64: true,
        };
        let devices =
            [device("discrete", 0, "Radeon"), device("discrete", 1, "GeForce"), device("integrated", 0, "Iris")];
        for (choice, index) in [(None, 0), (Some("discrete:1"), 1), (Some("integrated"), 2), (Some("force"), 1)] {
            assert_eq!(choose_among(&devices, choice).unwrap(), index);
        }
        assert!(choose_among(&devices, Some("software")).unwrap_err().to_string().contains("integrated:0 (Iris)"));
    }
}
