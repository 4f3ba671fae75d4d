//! The Vulkan devices that are present, and choosing among them.

use super::vulkan;
use crate::error::{Error, Result};
use crate::plan::tuning::{BINDINGS, GUARANTEED_BUFFER_BYTES, MAX_WORKGROUPS, STAGE_WORDS, THREADS};
use std::sync::LazyLock;
use wgpu::DeviceType;

/// A device that is present.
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
    /// Whether its driver has passed Vulkan's conformance tests. WSL2's has not.
    pub conformant: bool,
    /// Why it cannot be opened, if it lacks a limit that the kernels need.
    pub problem: Option<String>,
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
        flags: wgpu::InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let found = cubecl::future::block_on(instance.enumerate_adapters(backends));
    let mut adapters = Vec::new();
    for (kind, types) in KINDS {
        let mut of_kind: Vec<_> =
            found.iter().filter(|adapter| types.contains(&adapter.get_info().device_type)).collect();
        // A driver that is not conformant does not take the number of one that is.
        of_kind.sort_by_cached_key(|adapter| !vulkan::is_conformant(adapter));
        adapters.extend(
            of_kind.into_iter().enumerate().map(|(number, adapter)| (describe(adapter, kind, number), adapter.clone())),
        );
    }
    adapters.sort_by_key(|(info, _)| info.rank());
    Vulkan { instance, adapters }
});

fn describe(adapter: &wgpu::Adapter, kind: &'static str, number: usize) -> DeviceInfo {
    let info = adapter.get_info();
    DeviceInfo {
        id: format!("{kind}:{number}"),
        name: info.name,
        kind,
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        float64: adapter.features().contains(wgpu::Features::SHADER_F64),
        conformant: vulkan::is_conformant(adapter),
        problem: lacking_limit(&adapter.limits()),
    }
}

fn lacking_limit(limits: &wgpu::Limits) -> Option<String> {
    let threads = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
    let needs: [(&str, u64, usize); 5] = [
        ("storage buffers in a kernel", limits.max_storage_buffers_per_shader_stage.into(), BINDINGS),
        ("threads in a workgroup", threads.into(), THREADS),
        ("bytes of workgroup memory", limits.max_compute_workgroup_storage_size.into(), 4 * STAGE_WORDS),
        ("workgroups along a side", limits.max_compute_workgroups_per_dimension.into(), MAX_WORKGROUPS),
        (
            "bytes in a buffer",
            limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
            GUARANTEED_BUFFER_BYTES,
        ),
    ];
    let (what, allowed, needed) = needs.into_iter().find(|&(_, allowed, needed)| allowed < needed as u64)?;
    Some(format!("it allows {allowed} {what}, and {needed} are needed"))
}

impl DeviceInfo {
    pub(crate) fn is_software(&self) -> bool {
        self.kind == "software"
    }

    /// Conformant cards come first, then other cards, then software, and last what cannot be opened.
    fn rank(&self) -> impl Ord + use<> {
        (self.problem.is_some(), self.is_software(), !self.conformant)
    }
}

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

    fn device(kind: &'static str, number: usize, name: &str) -> DeviceInfo {
        let (id, name) = (format!("{kind}:{number}"), name.into());
        DeviceInfo { id, name, kind, driver: String::new(), float64: true, conformant: true, problem: None }
    }

    #[test]
    fn doubtful_cards_come_after_sound_ones_and_unusable_ones_last() {
        let mut devices = [
            DeviceInfo { problem: Some("too small".into()), ..device("discrete", 0, "") },
            DeviceInfo { conformant: false, ..device("discrete", 1, "") },
            device("integrated", 0, ""),
            device("software", 0, ""),
        ];
        devices.sort_by_key(DeviceInfo::rank);
        assert_eq!(devices.map(|info| info.id), ["integrated:0", "discrete:1", "software:0", "discrete:0"]);
    }

    #[test]
    fn a_device_is_chosen_by_id_kind_or_name() {
        let devices =
            [device("discrete", 0, "Radeon"), device("discrete", 1, "GeForce"), device("integrated", 0, "Iris")];
        for (choice, index) in [(None, 0), (Some("discrete:1"), 1), (Some("integrated"), 2), (Some("force"), 1)] {
            assert_eq!(choose_among(&devices, choice).unwrap(), index);
        }
        assert!(choose_among(&devices, Some("software")).unwrap_err().to_string().contains("integrated:0 (Iris)"));
    }
}
