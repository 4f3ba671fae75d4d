//! An open device: what belongs to the driver, and is shared by every call.

use super::connection::Connection;
use super::driver::Driver;
use super::listing::{DeviceInfo, Listed};
use super::memory::{Allocator, Budget};
use super::vulkan;
use crate::error::{Error, Result};
use crate::host::memory_to_spare;
use crate::plan::Tuning;
use crate::plan::tuning::GUARANTEED_BUFFER_BYTES;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

pub struct Device {
    pub info: DeviceInfo,
    /// A number that differs for each device that this process has opened, also for one that was lost and opened again.
    pub serial: usize,
    /// The most bytes in one buffer.
    pub buffer_limit: usize,
    /// Whether the device has 64-bit ints and floats.
    pub is_wide: bool,
    pub has_subgroups: bool,
    /// Whether the host can write all of the device's memory.
    pub shares_memory: bool,
    pub connection: Arc<Connection>,
    pub allocator: Arc<Allocator>,
}

static OPEN: Mutex<Vec<Arc<Device>>> = Mutex::new(Vec::new());
static OPENED: AtomicUsize = AtomicUsize::new(0);

impl Device {
    /// Returns the open device that all calls share. It is opened at its first use, and again after it is lost.
    pub(super) fn shared(listed: &Listed) -> Result<Arc<Self>> {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(place) = open.iter().position(|device| device.info == listed.info) {
            if open[place].check_alive().is_ok() {
                return Ok(open[place].clone());
            }
            // A lost device keeps its memory on the card until that is freed.
            let lost = open.remove(place);
            lost.allocator.empty_caches();
            lost.connection.close();
        }
        let device = Arc::new(Self::open(listed)?);
        open.push(device.clone());
        Ok(device)
    }

    pub(super) fn open(&Listed { ref info, instance, adapter }: &Listed) -> Result<Self> {
        let failed = |reason: &str| Error::Device(format!("cannot open {} ({}): {reason}", info.id, info.name));
        if let Some(problem) = &info.problem {
            return Err(failed(problem));
        }
        let budget = match vulkan::heap(adapter) {
            Some(heap) if !info.is_software() => Budget { capacity: heap.size },
            // Other backends give no size. A discrete card refuses what it cannot hold, but an integrated one would
            // fill the host's memory.
            None if info.kind == "integrated" => Budget { capacity: memory_to_spare() / 2 },
            _ => Budget::UNBOUNDED,
        };
        let driver = Driver::open(instance, adapter, budget.margin_share()).map_err(|reason| failed(&reason))?;
        let (buffer_limit, shares_memory) = (driver.buffer_limit(), driver.shares_memory);
        let connection = Arc::new(Connection::new(driver));
        let is_wide = adapter.features().contains(wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64);
        let has_subgroups = adapter.features().contains(wgpu::Features::SUBGROUP);
        let allocator = Allocator::new(connection.clone(), Some(adapter.clone()), info.clone(), budget);
        let serial = OPENED.fetch_add(1, Ordering::Relaxed);
        Ok(Self {
            info: info.clone(),
            serial,
            buffer_limit,
            is_wide,
            has_subgroups,
            shares_memory,
            connection,
            allocator,
        })
    }

    /// Returns the stand-in for a device on a machine that has none. It holds no memory, and runs no kernel.
    pub(super) fn absent() -> Arc<Self> {
        static ABSENT: LazyLock<Arc<Device>> = LazyLock::new(|| {
            let (info, connection) = (DeviceInfo::of_processor(), Arc::new(Connection::absent()));
            Arc::new(Device {
                serial: OPENED.fetch_add(1, Ordering::Relaxed),
                buffer_limit: GUARANTEED_BUFFER_BYTES,
                is_wide: false,
                has_subgroups: false,
                shares_memory: false,
                allocator: Allocator::new(connection.clone(), None, info.clone(), Budget::UNBOUNDED),
                connection,
                info,
            })
        });
        ABSENT.clone()
    }

    /// Returns a tuning with the features that this device lacks turned off.
    pub fn allowed(&self, tuning: Tuning) -> Tuning {
        Tuning {
            has_64_bits: tuning.has_64_bits && self.is_wide,
            adds_in_float64: tuning.adds_in_float64 && self.is_wide,
            pools: tuning.pools && self.has_subgroups,
            fills_in_place: tuning.fills_in_place && self.shares_memory,
            ..tuning
        }
    }

    pub fn check_alive(&self) -> Result<()> {
        self.connection.health.check_alive()
    }
}
