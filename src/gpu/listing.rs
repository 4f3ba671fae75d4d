//! Lists the devices that are present, and chooses among them.

use super::backend::Backend;
use super::vulkan;
use crate::error::{Error, Result};
use crate::plan::tuning::{BINDINGS, GUARANTEED_BUFFER_BYTES, MAX_WORKGROUPS, THREADS, WORKGROUP_WORDS};
use std::sync::OnceLock;
use wgpu::DeviceType;

/// A device that is present.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's kind and its number within that kind, such as `discrete:0`.
    pub id: String,
    /// The name that the driver gives the device.
    pub name: String,
    /// The device's kind: `discrete`, `integrated`, `virtual` or `software`. It is `processor` if the machine has no
    /// device.
    pub kind: &'static str,
    /// The driver's name and version.
    pub driver: String,
    /// Whether the device has 64-bit floats. Only a `complex128` Fourier transform needs them.
    pub float64: bool,
    /// Whether the driver has passed Vulkan's conformance tests, which that of WSL2 has not. It is true on other
    /// backends.
    pub conformant: bool,
    /// Why the device cannot be opened, if it falls short of a limit that the kernels need.
    pub problem: Option<String>,
    /// The interface through which the device is reached.
    pub backend: Backend,
}

/// The kinds of device in order of preference, each with the types of wgpu that it covers.
const KINDS: [(&str, &[DeviceType]); 4] = [
    ("discrete", &[DeviceType::DiscreteGpu]),
    ("integrated", &[DeviceType::IntegratedGpu]),
    ("virtual", &[DeviceType::VirtualGpu, DeviceType::Other]),
    ("software", &[DeviceType::Cpu]),
];

/// The share of what Windows allows a process that its buffers may take. The rest is for writes on their way, whose
/// refusal wgpu takes for the loss of the device.
const DX12_BUDGET_PERCENT: u8 = 95;

/// The devices of one backend.
struct BackendDevices {
    instance: wgpu::Instance,
    adapters: Vec<wgpu::Adapter>,
}

impl BackendDevices {
    /// Returns the devices of a backend, which has one instance for the life of the process. Vulkan's loader can crash
    /// when instances come and go on several threads.
    fn on(backend: Backend) -> &'static Self {
        static FOUND: [OnceLock<BackendDevices>; Backend::ALL.len()] = [const { OnceLock::new() }; _];
        FOUND[backend as usize].get_or_init(|| {
            let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
                backends: backend.in_wgpu(),
                flags: wgpu::InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER,
                // Only Vulkan tells the allocator its budget. Without this, DirectX 12 would page rather than refuse.
                memory_budget_thresholds: wgpu::MemoryBudgetThresholds {
                    for_resource_creation: (backend == Backend::Dx12).then_some(DX12_BUDGET_PERCENT),
                    for_device_loss: None,
                },
                ..wgpu::InstanceDescriptor::new_without_display_handle()
            });
            let adapters = cubecl::future::block_on(instance.enumerate_adapters(backend.in_wgpu()));
            Self { instance, adapters }
        })
    }

    fn has_card(&self) -> bool {
        self.adapters.iter().any(|adapter| adapter.get_info().device_type != DeviceType::Cpu)
    }
}

/// A device that is present, and the means to open it.
pub(super) struct Listed {
    pub info: DeviceInfo,
    pub instance: &'static wgpu::Instance,
    pub adapter: &'static wgpu::Adapter,
}

/// The devices among which one is chosen, the default first.
pub struct Listing(Vec<Listed>);

impl Listing {
    /// Returns the devices of the backend that was picked. If none was, they are Vulkan's. The system's native backend
    /// adds its devices only if Vulkan has no card, so that no card is listed twice. It is an error if there are no
    /// devices.
    pub fn of(picked: Option<Backend>) -> Result<&'static Self> {
        static LISTINGS: [OnceLock<Listing>; Backend::ALL.len() + 1] = [const { OnceLock::new() }; _];
        let listing = LISTINGS[picked.map_or(Backend::ALL.len(), |backend| backend as usize)].get_or_init(|| {
            let fallback =
                Backend::NATIVE.filter(|_| picked.is_none() && !BackendDevices::on(Backend::Vulkan).has_card());
            Self::new(&Vec::from_iter([picked.unwrap_or(Backend::Vulkan)].into_iter().chain(fallback)))
        });
        if listing.0.is_empty() { Err(picked.map_or(Error::NoVulkan, Backend::without_devices)) } else { Ok(listing) }
    }

    /// Returns the devices of the backend that this process's environment picks.
    pub(super) fn of_environment() -> Result<&'static Self> {
        Self::of(Backend::of_environment()?)
    }

    fn new(backends: &[Backend]) -> Self {
        let each =
            |&backend: &Backend| BackendDevices::on(backend).adapters.iter().map(move |adapter| (backend, adapter));
        let mut listed = Vec::new();
        for (kind, types) in KINDS {
            let mut of_kind: Vec<_> = backends
                .iter()
                .flat_map(each)
                .filter(|(_, found)| types.contains(&found.get_info().device_type))
                .collect();
            // A driver that is not conformant does not take the number of one that is.
            of_kind.sort_by_cached_key(|(_, adapter)| !vulkan::is_conformant(adapter));
            listed.extend(of_kind.into_iter().enumerate().map(|(number, (backend, adapter))| Listed {
                info: describe(adapter, backend, kind, number),
                instance: &BackendDevices::on(backend).instance,
                adapter,
            }));
        }
        listed.sort_by_key(|listed| listed.info.rank());
        Self(listed)
    }

    pub fn devices(&self) -> Vec<DeviceInfo> {
        self.0.iter().map(|listed| listed.info.clone()).collect()
    }

    /// Returns the device whose id, kind or part of whose name is `choice`. Without a choice, it returns the default.
    #[cfg(feature = "plugin")]
    pub fn choose(&self, choice: Option<&str>) -> Result<&DeviceInfo> {
        self.chosen(choice).map(|listed| &listed.info)
    }

    pub(super) fn chosen(&self, choice: Option<&str>) -> Result<&Listed> {
        choose_among(&self.devices(), choice).map(|index| &self.0[index])
    }
}

fn describe(adapter: &wgpu::Adapter, backend: Backend, kind: &'static str, number: usize) -> DeviceInfo {
    let info = adapter.get_info();
    DeviceInfo {
        id: format!("{kind}:{number}"),
        name: info.name,
        kind,
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        float64: adapter.features().contains(wgpu::Features::SHADER_F64),
        conformant: vulkan::is_conformant(adapter),
        problem: lacking_limit(&adapter.limits()),
        backend,
    }
}

fn lacking_limit(limits: &wgpu::Limits) -> Option<String> {
    let threads = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
    let needs: [(&str, u64, usize); 5] = [
        ("storage buffers in a kernel", limits.max_storage_buffers_per_shader_stage.into(), BINDINGS),
        ("threads in a workgroup", threads.into(), THREADS),
        ("bytes of workgroup memory", limits.max_compute_workgroup_storage_size.into(), 4 * WORKGROUP_WORDS),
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
    /// Returns the description that stands for a machine without any device.
    pub(super) fn of_processor() -> Self {
        Self {
            id: "processor".into(),
            name: "no device".into(),
            kind: "processor",
            driver: String::new(),
            float64: true,
            conformant: true,
            problem: None,
            backend: Backend::Vulkan,
        }
    }

    pub(crate) fn is_software(&self) -> bool {
        self.kind == "software"
    }

    /// Returns a key to sort devices by. Conformant cards come first, then other cards, then software, and last what
    /// cannot be opened.
    fn rank(&self) -> impl Ord + use<> {
        (self.problem.is_some(), self.is_software(), !self.conformant)
    }
}

/// Lists every device, the default first. It is an error if there is none.
///
/// The devices are Vulkan's, and where Vulkan has no card also those of Metal or DirectX 12. The environment variable
/// `NU_PLUGIN_GPU_BACKEND` picks one [`Backend`] instead.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    Listing::of_environment().map(Listing::devices)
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
        let backend = Backend::Vulkan;
        DeviceInfo { id, name, kind, driver: String::new(), float64: true, conformant: true, problem: None, backend }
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
