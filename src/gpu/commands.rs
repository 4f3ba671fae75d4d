//! The commands of the next submission: kernels, clears and copies, in the order in which all threads queued them.
//!
//! A warm reduction makes one submission and no buffer: its clears, its kernels and the copy of what it reads go
//! together. `recorder.rs` says how CubeCL's launches get here. A long call submits as it goes, so that it can be
//! cancelled.

use super::health::Health;
use super::ledger::{Audit, Ledger};
use super::place::Place;
use super::traces::Traces;
use super::waiting::{Waiting, end_of};
use crate::plan::tuning::{RUNNING_SUBMISSIONS, SUBMITTED_DISPATCHES};
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;
use wgpu::SubmissionIndex;

pub struct Commands {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    pub health: Arc<Health>,
    ledger: Arc<Ledger>,
    /// The buffer that holds the ledger's pages on the device.
    pages: wgpu::Buffer,
    traces: Traces,
    /// Whether any write has been queued since the last submission.
    has_writes: bool,
    recording: Option<Recording>,
    /// The latest submissions, the newest last.
    submitted: VecDeque<SubmissionIndex>,
    /// The queries to which the start of the next kernel and the end of the last are written, and whether a kernel has
    /// been recorded since they were set.
    pub timestamps: Option<(wgpu::QuerySet, bool)>,
}

struct Recording {
    /// The open compute pass, which neighbouring kernels share. It must end before the encoder does.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: wgpu::CommandEncoder,
    touched: HashSet<wgpu::Buffer>,
    dispatches: usize,
    /// Whether there have been clears or copies since the last kernel.
    owes_trace: bool,
}

impl Commands {
    /// Starts with nothing recorded. `pages` must be a whole buffer of zeros, with room for all of the ledger's pages.
    pub fn new(
        (device, queue): (wgpu::Device, wgpu::Queue),
        health: Arc<Health>,
        ledger: Arc<Ledger>,
        pages: wgpu::Buffer,
    ) -> Self {
        let (traces, (has_writes, recording, submitted, timestamps)) =
            (Traces::new(&device, pages.clone()), Default::default());
        Self { device, queue, health, ledger, pages, traces, has_writes, recording, submitted, timestamps }
    }

    fn recording<'a>(&mut self, touching: impl IntoIterator<Item = &'a Place>) -> &mut Recording {
        let recording = self.recording.get_or_insert_with(|| Recording {
            pass: None,
            encoder: self.device.create_command_encoder(&Default::default()),
            touched: HashSet::new(),
            dispatches: 0,
            owes_trace: false,
        });
        recording.touched.extend(touching.into_iter().map(|place| place.buffer.clone()));
        recording
    }

    fn between_kernels<'a>(&mut self, touching: impl IntoIterator<Item = &'a Place>) -> &mut wgpu::CommandEncoder {
        let recording = self.recording(touching);
        (recording.pass, recording.owes_trace) = (None, true);
        &mut recording.encoder
    }

    /// Records a kernel, and submits if enough are waiting. Each of the kernel's workgroups must count itself in the
    /// ledger.
    pub fn dispatch(&mut self, pipeline: &wgpu::ComputePipeline, bound: &[Place], workgroups: [u32; 3]) {
        self.record_dispatch(pipeline, bound, workgroups);
        // The device can start on these dispatches while the host records the next.
        if self.recording([]).dispatches >= SUBMITTED_DISPATCHES {
            self.submit();
            if self.submitted.len() == RUNNING_SUBMISSIONS {
                let waiting = Waiting { device: &self.device, health: &self.health, polls_for: Duration::ZERO };
                // The wait fails only on a lost device, which the next read reports.
                let _ = waiting.poll(end_of(&self.submitted[0]));
            }
        }
    }

    fn record_dispatch(&mut self, pipeline: &wgpu::ComputePipeline, bound: &[Place], [x, y, z]: [u32; 3]) {
        self.trace_copies();
        self.ledger.expect(x.wrapping_mul(y).wrapping_mul(z));
        let entries = bound.iter().zip(0..).map(|(&Place { ref buffer, offset, size }, binding)| {
            let bytes = wgpu::BufferBinding { buffer, offset, size: wgpu::BufferSize::new(size) };
            wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(bytes) }
        });
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &Vec::from_iter(entries),
        });
        let timestamps =
            self.timestamps.as_mut().map(|(set, has_begun)| (set.clone(), std::mem::replace(has_begun, true)));
        let Recording { pass, encoder, dispatches, .. } = self.recording(bound);
        let pass = pass.get_or_insert_with(|| {
            let timestamp_writes = timestamps.as_ref().map(|(query_set, has_begun)| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: (!has_begun).then_some(0),
                end_of_pass_write_index: Some(1),
            });
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }).forget_lifetime()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(x, y, z);
        *dispatches += 1;
    }

    pub fn clear(&mut self, place: &Place) {
        self.between_kernels([place]).clear_buffer(&place.buffer, place.offset, Some(place.size));
    }

    /// Copies all of one place to the start of another.
    pub fn copy(&mut self, from: &Place, to: &Place) {
        self.between_kernels([from, to]).copy_buffer_to_buffer(
            &from.buffer,
            from.offset,
            &to.buffer,
            to.offset,
            from.size,
        );
    }

    /// Queues a write. wgpu does a write before all the commands of its submission, so any commands that need the old
    /// contents are submitted first.
    pub fn write(&mut self, place: &Place, bytes: &[u8]) {
        if self.recording.as_ref().is_some_and(|recording| recording.touched.contains(&place.buffer)) {
            self.submit();
        }
        self.write_unused(place, bytes);
    }

    /// Queues a write to bytes that no command has used since the last submission.
    pub fn write_unused(&mut self, place: &Place, bytes: &[u8]) {
        self.queue.write_buffer(&place.buffer, place.offset, bytes);
        self.has_writes = true;
    }

    /// Ends a run of clears and copies with a trace, if there is such a run.
    fn trace_copies(&mut self) {
        if self.recording([]).owes_trace {
            let (one, trace) = (self.traces.one.clone(), self.traces.next());
            self.copy(&one, &trace);
            self.ledger.expect(1);
            self.recording([]).owes_trace = false;
        }
    }

    /// Ends the writes of this submission with a trace, and makes room for the traces of the next submission.
    fn trace_writes(&mut self) {
        if std::mem::take(&mut self.has_writes) {
            let trace = self.traces.next();
            self.queue.write_buffer(&trace.buffer, trace.offset, &1u32.to_le_bytes());
            self.ledger.expect(1);
        }
        if self.traces.are_due() {
            self.trace_copies();
            let (collector, page) = self.traces.collect(&self.device);
            self.record_dispatch(&collector, &[page], [1; 3]);
        }
    }

    /// Sets the ledger's counters anew. A ledger that has missed that write does not add up.
    pub fn open_ledger(&mut self) {
        self.submit_any();
        self.queue.write_buffer(&self.pages, 0, bytemuck::cast_slice(&self.ledger.open()));
        self.traces.start_afresh(&self.queue);
    }

    /// Submits all that is queued, with copies into `readback` of the sources, one after another, and then of the
    /// ledger's pages. It submits nothing if the pages have outgrown the room that is left for them.
    pub fn submit_read(&mut self, sources: &[Place], readback: &wgpu::Buffer) -> Option<(Audit, SubmissionIndex)> {
        let pages = Place::start_of(&self.pages, self.ledger.bytes_in_use() as u64);
        if sources.iter().map(|source| source.size).sum::<u64>() + pages.size > readback.size() {
            return None;
        }
        self.trace_writes();
        // The last copies prove themselves, so long as the counters have changed since any earlier read.
        if self.recording([]).dispatches == 0 {
            self.recording([]).owes_trace = true;
            self.trace_copies();
        }
        let mut to = Place::start_of(readback, 0);
        for source in sources.iter().chain([&pages]) {
            self.copy(source, &to);
            to.offset += source.size;
        }
        Some((self.ledger.audit(pages.size as usize), self.submit_as_it_is()))
    }

    /// Starts all that is queued, writes included.
    pub fn submit(&mut self) -> SubmissionIndex {
        self.trace_copies();
        self.trace_writes();
        self.submit_as_it_is()
    }

    fn submit_as_it_is(&mut self) -> SubmissionIndex {
        let Recording { pass, encoder, .. } = self.recording.take().expect("something has been recorded");
        drop(pass);
        let submission = self.queue.submit([encoder.finish()]);
        if self.submitted.len() == RUNNING_SUBMISSIONS {
            self.submitted.pop_front();
        }
        self.submitted.push_back(submission.clone());
        submission
    }

    /// Submits only if there are commands.
    pub fn submit_any(&mut self) {
        if self.recording.is_some() {
            self.submit();
        }
    }

    pub fn latest_submission(&self) -> Option<SubmissionIndex> {
        self.submitted.back().cloned()
    }

    /// Drops the commands of a lost device.
    pub fn abandon(&mut self) {
        self.recording = None;
    }
}
