//! Asks Vulkan what it knows of a device and wgpu does not pass on.

use ash::vk;
use std::ops::Range;
use std::ptr::NonNull;
use wgpu::hal::{Device as _, api::Vulkan};

/// The memory in which a device keeps its buffers.
pub struct Heap {
    pub size: usize,
    /// The bytes that this process may still take beside all other programs, if the driver says.
    pub free: Option<usize>,
}

/// Runs a query through wgpu's own instance. The queries need Vulkan 1.1, so an older driver gives `None`.
fn ask<T>(adapter: &wgpu::Adapter, query: impl FnOnce(&ash::Instance, &wgpu::hal::vulkan::Adapter) -> T) -> Option<T> {
    // SAFETY: the adapter is only asked questions, and nothing of it is destroyed.
    let adapter = unsafe { adapter.as_hal::<Vulkan>() }?;
    let instance = adapter.shared_instance();
    let version = instance.instance_api_version().min(adapter.physical_device_capabilities().properties().api_version);
    (version >= vk::API_VERSION_1_1).then(|| query(instance.raw_instance(), &adapter))
}

/// Returns whether the driver has passed Vulkan's conformance tests. A driver that is too old to say counts as having
/// passed.
pub fn is_conformant(adapter: &wgpu::Adapter) -> bool {
    let version = ask(adapter, |instance, adapter| {
        let capabilities = adapter.physical_device_capabilities();
        let says = capabilities.properties().api_version >= vk::API_VERSION_1_2
            || capabilities.supports_extension(ash::khr::driver_properties::NAME);
        says.then(|| {
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            // SAFETY: the device is this instance's, and it knows the structure that is chained.
            unsafe { instance.get_physical_device_properties2(adapter.raw_physical_device(), &mut properties) };
            driver.conformance_version.major
        })
    });
    version.flatten() != Some(0)
}

pub fn heap(adapter: &wgpu::Adapter) -> Option<Heap> {
    let heap = ask(adapter, |instance, adapter| {
        let has_budget = adapter.physical_device_capabilities().supports_extension(ash::ext::memory_budget::NAME);
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default();
        if has_budget {
            properties = properties.push_next(&mut budget);
        }
        // SAFETY: the device is this instance's, and it knows any structure that is chained.
        unsafe { instance.get_physical_device_memory_properties2(adapter.raw_physical_device(), &mut properties) };
        let memory = properties.memory_properties;
        // wgpu takes the first type that is local to the device.
        let is_local = |kind: &&vk::MemoryType| kind.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL);
        let index = memory.memory_types_as_slice().iter().find(is_local)?.heap_index as usize;
        let free = has_budget.then(|| budget.heap_budget[index].saturating_sub(budget.heap_usage[index]) as usize);
        Some(Heap { size: memory.memory_heaps[index].size as usize, free })
    });
    heap.flatten()
}

/// Returns whether the host can map every kind of memory that the device has, and need not flush what it writes there.
pub fn shares_all_memory(adapter: &wgpu::Adapter) -> bool {
    let shared = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    let all_are_shared = ask(adapter, |instance, adapter| {
        // SAFETY: the device is this instance's.
        let memory = unsafe { instance.get_physical_device_memory_properties(adapter.raw_physical_device()) };
        memory.memory_types_as_slice().iter().all(|kind| kind.property_flags.contains(shared))
    });
    all_are_shared == Some(true)
}

/// Returns the host's address of some bytes of a buffer, which is valid for as long as the buffer lives. wgpu keeps all
/// memory mapped that can be, whatever a buffer's usage.
///
/// # Safety
///
/// The buffer must be this device's and hold the bytes, and the device must [share all its memory](shares_all_memory).
pub unsafe fn host_address(device: &wgpu::Device, buffer: &wgpu::Buffer, bytes: Range<u64>) -> Option<NonNull<[u8]>> {
    let len = (bytes.end - bytes.start) as usize;
    // SAFETY: the caller vouches for the buffer. This only reads an address, and destroys nothing.
    let mapping = unsafe { device.as_hal::<Vulkan>()?.map_buffer(&*buffer.as_hal::<Vulkan>()?, bytes) };
    Some(NonNull::slice_from_raw_parts(mapping.ok()?.ptr, len))
}
