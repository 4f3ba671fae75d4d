//! An open device: what belongs to the driver, and is shared by every call.

use super::connection::Connection;
use super::driver::Driver;
use super::listing::{DeviceInfo, VULKAN};
use super::memory::{Allocator, Budget};
use super::vulkan;
use crate::error::{Error, Result};
use crate::plan::Tuning;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

pub struct Device {
    pub info: DeviceInfo,
    /// Differs for each device that this process has opened, also for one that was lost and opened again.
    pub serial: usize,
    /// The most bytes in one buffer.
    pub buffer_limit: usize,
    /// Whether it has 64-bit ints and floats.
    pub is_wide: bool,
    /// Whether the host can write all of its memory.
    pub shares_memory: bool,
    pub connection: Arc<Connection>,
    pub allocator: Arc<Allocator>,
}

static OPEN: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());
static OPENED: AtomicUsize = AtomicUsize::new(0);

impl Device {
    /// The device at an index among those listed. It is opened at its first use, and again after it is lost.
    pub fn shared(index: usize) -> Result<Arc<Self>> {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = open.get(&index) {
            if device.check_alive().is_ok() {
                return Ok(device.clone());
            }
            // A lost device keeps its memory on the card until that is freed.
            device.allocator.empty_caches();
            device.connection.close();
        }
        let device = Arc::new(Self::open(index)?);
        open.insert(index, device.clone());
        Ok(device)
    }

    fn open(index: usize) -> Result<Self> {
        let (info, adapter) = VULKAN.adapters[index].clone();
        let failed = |reason: &str| Error::Device(format!("cannot open {} ({}): {reason}", info.id, info.name));
        if let Some(problem) = &info.problem {
            return Err(failed(problem));
        }
        let heap = vulkan::heap(&adapter).filter(|_| !info.is_software());
        let budget = heap.map_or(Budget::UNBOUNDED, |heap| Budget { capacity: heap.size });
        let driver =
            Driver::open(&VULKAN.instance, &adapter, budget.reserve_share()).map_err(|reason| failed(&reason))?;
        let (buffer_limit, shares_memory) = (driver.buffer_limit(), driver.shares_memory);
        let connection = Arc::new(Connection::new(driver));
        let is_wide = adapter.features().contains(wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64);
        let allocator = Allocator::new(connection.clone(), adapter, info.clone(), budget);
        let serial = OPENED.fetch_add(1, Ordering::Relaxed);
        Ok(Self { info, serial, buffer_limit, is_wide, shares_memory, connection, allocator })
    }

    /// A tuning without what this device lacks.
    pub fn allowed(&self, tuning: Tuning) -> Tuning {
        Tuning {
            wide: tuning.wide && self.is_wide,
            fills_in_place: tuning.fills_in_place && self.shares_memory,
            ..tuning
        }
    }

    pub fn check_alive(&self) -> Result<()> {
        self.connection.health.check_alive()
    }
}
