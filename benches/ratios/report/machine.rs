//! The device, and what Vulkan says of its memory.

use super::step::Step;
use super::stopwatch::has_timestamps;
use crate::Outcome;
use ash::vk;
use nu_plugin_gpu::gpu::Backend;
use nu_plugin_gpu::internals;

pub fn run(step: &Step) -> Outcome {
    let (info, cores) = (step.gpu.info(), std::thread::available_parallelism()?);
    println!("- {}: {} ({}, {}), on a host with {cores} cores", info.id, info.name, info.driver, info.backend);
    let client = internals::client(&step.gpu);
    let (hardware, is_wide) = (&client.properties().hardware, internals::is_wide(&step.gpu));
    let subgroups = match internals::has_subgroups(&step.gpu) {
        true => format!("{} to {} threads", hardware.plane_size_min, hardware.plane_size_max),
        false => "none".into(),
    };
    println!("- 64-bit numbers: {is_wide}; subgroups: {subgroups}; timestamps: {}", has_timestamps(&step.gpu));
    if info.backend == Backend::Vulkan { print_memory(&info.name) } else { Ok(()) }
}

fn print_memory(device_name: &str) -> Outcome {
    // SAFETY: the instance is this function's own, and is only asked about the devices that it has listed.
    let memory = unsafe {
        let entry = ash::Entry::load()?;
        let instance = entry.create_instance(&Default::default(), None)?;
        let is_named = |&device: &vk::PhysicalDevice| {
            let properties = instance.get_physical_device_properties(device);
            properties.device_name_as_c_str().is_ok_and(|name| name.to_string_lossy() == device_name)
        };
        let device = instance.enumerate_physical_devices()?.into_iter().find(is_named);
        let memory = device.map(|device| instance.get_physical_device_memory_properties(device));
        instance.destroy_instance(None);
        memory.ok_or("Vulkan does not list the device")?
    };
    let flag_names = [
        (vk::MemoryPropertyFlags::DEVICE_LOCAL, "local"),
        (vk::MemoryPropertyFlags::HOST_VISIBLE, "mapped"),
        (vk::MemoryPropertyFlags::HOST_COHERENT, "coherent"),
        (vk::MemoryPropertyFlags::HOST_CACHED, "cached"),
    ];
    for (index, heap) in memory.memory_heaps_as_slice().iter().enumerate() {
        let describe = |kind: &vk::MemoryType| {
            let flags = flag_names.iter().filter(|(flag, _)| kind.property_flags.contains(*flag));
            format!("[{}]", Vec::from_iter(flags.map(|(_, name)| *name)).join(" "))
        };
        let own = memory.memory_types_as_slice().iter().filter(|kind| kind.heap_index as usize == index);
        let mut kinds: Vec<String> = own.map(describe).collect();
        kinds.dedup();
        println!("- memory heap of {} MiB: {}", heap.size >> 20, kinds.join(" "));
    }
    Ok(())
}
