//! The scalar arguments of launches. They stay on the device, so that a call that is repeated writes nothing.

use super::commands::Commands;
use super::place::Place;
use crate::kernels::launch::BINDING_ALIGNMENT;
use std::collections::HashMap;

/// The size of the buffer, which has room for about a thousand launches.
const BYTES: u64 = 256 << 10;

pub struct Scalars {
    buffer: wgpu::Buffer,
    offsets: HashMap<Vec<u64>, u64>,
    /// The offset at which the scalars of the next new launch go.
    end: u64,
}

impl Scalars {
    pub fn new(device: &wgpu::Device) -> Self {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: None, size: BYTES, usage, mapped_at_creation: false };
        Self { buffer: device.create_buffer(&descriptor), offsets: HashMap::new(), end: 0 }
    }

    /// Returns where `words` will lie once the next submission starts, and queues their write unless they are there
    /// already.
    pub fn place(&mut self, words: Vec<u64>, commands: &mut Commands) -> Place {
        let mut place = Place::start_of(&self.buffer, size_of_val(&words[..]) as u64);
        if let Some(&offset) = self.offsets.get(&words) {
            return Place { offset, ..place };
        }
        if self.end + place.size > BYTES {
            // The kernels that are waiting need what is about to be overwritten.
            commands.submit_any();
            self.forget();
            self.end = 0;
        }
        place.offset = self.end;
        self.end += place.size.next_multiple_of(BINDING_ALIGNMENT as u64);
        commands.write_unused(&place, bytemuck::cast_slice(&words));
        self.offsets.insert(words, place.offset);
        place
    }

    /// Forgets which scalars are on the device. After a fault, any of them may never have been written.
    pub fn forget(&mut self) {
        self.offsets.clear();
    }
}
