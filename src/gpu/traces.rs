//! How clears, copies and writes count themselves in the ledger.
//!
//! wgpu gives the driver a command buffer for each run of clears and copies between kernels, and one for a submission's
//! writes. Each command buffer can fail by itself. So each ends by putting a 1 into a word of page 0 that is still 0,
//! which is its trace. A copy cannot add, so now and then a kernel collects the traces into the first word.

use super::ledger::{PAGE_BYTES, PAGE_WORDS};
use super::place::Place;
use crate::plan::tuning::SUBMITTED_DISPATCHES;

const WORD: u64 = size_of::<u32>() as u64;
/// The most traces that a submission leaves: one before each of its kernels, one after the last, and one for its
/// writes.
const MOST_IN_A_SUBMISSION: usize = SUBMITTED_DISPATCHES + 2;

pub struct Traces {
    /// The buffer that holds the ledger's pages.
    pages: wgpu::Buffer,
    /// A word that holds 1, from which traces are copied.
    pub one: Place,
    /// The number of traces that have not been collected.
    count: usize,
    /// The kernel that collects the traces, which is compiled at its first use.
    collector: Option<wgpu::ComputePipeline>,
}

/// Compiles the kernel that collects the traces. It is needed in the middle of recording, where no kernel of CubeCL's
/// can be launched, so it is written in WGSL. Like any other workgroup, it counts itself.
fn compile_collector(device: &wgpu::Device) -> wgpu::ComputePipeline {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> page: array<u32>;
         @compute @workgroup_size(1) fn collect() {{
             var total = page[0] + 1u;
             for (var word = 1; word < {PAGE_WORDS}; word++) {{
                 total += page[word];
                 page[word] = 0u;
             }}
             page[0] = total;
         }}"
    );
    let source = wgpu::ShaderSource::Wgsl(source.into());
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

impl Traces {
    pub fn new(device: &wgpu::Device, pages: wgpu::Buffer) -> Self {
        let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let one =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size: WORD, usage, mapped_at_creation: false });
        Self { pages, one: Place::start_of(&one, WORD), count: 0, collector: None }
    }

    /// Forgets all traces, when page 0 is being written anew.
    pub fn start_afresh(&mut self, queue: &wgpu::Queue) {
        queue.write_buffer(&self.one.buffer, 0, &1u32.to_le_bytes());
        self.count = 0;
    }

    /// Takes the word for the next trace.
    pub fn next(&mut self) -> Place {
        self.count += 1;
        Place { offset: self.count as u64 * WORD, ..Place::start_of(&self.pages, WORD) }
    }

    /// Returns whether the traces must be collected: the next submission could run out of words if this one leaves one
    /// more trace.
    pub fn are_due(&self) -> bool {
        self.count + 1 + MOST_IN_A_SUBMISSION >= PAGE_WORDS
    }

    /// Returns the kernel that collects the traces, and the page to bind to it. The caller must record that kernel
    /// next.
    pub fn collect(&mut self, device: &wgpu::Device) -> (wgpu::ComputePipeline, Place) {
        self.count = 0;
        let collector = self.collector.get_or_insert_with(|| compile_collector(device));
        (collector.clone(), Place::start_of(&self.pages, PAGE_BYTES as u64))
    }
}
