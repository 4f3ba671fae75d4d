//! Counters that cannot overflow. Those on the device have 32 bits, so they are spilled to the host before they are
//! full.

use crate::error::Result;
use crate::gpu::{Gpu, Job};
use crate::kernels::order::Counters;
use crate::kernels::sheet::Sheet;
use crate::plan::THREADS;
use crate::plan::tuning::{COPIED_COUNTERS, COUNTER_COPIES};

pub struct SpillingCounters {
    len: usize,
    /// The counters on the device, which are made at first use, and the most elements that they may have counted.
    on_device: Option<(Counters, usize)>,
    on_host: Vec<u64>,
}

impl SpillingCounters {
    pub fn new(len: usize) -> Self {
        Self { len, on_device: None, on_host: Vec::new() }
    }

    /// Returns the most counters that one dispatch may add to.
    pub fn most(gpu: &Gpu) -> usize {
        gpu.tuning().scratch_bytes / size_of::<u32>()
    }

    /// Returns the counters on the device, with room for the elements of one more sheet.
    pub fn with_room(&mut self, job: &mut Job, sheet: &Sheet) -> Result<&Counters> {
        let elements = sheet.rectangle.elements();
        if self.on_device.as_ref().is_some_and(|(_, counted)| counted + elements > job.gpu.tuning().counted_elements) {
            self.spill(job)?;
        }
        if self.on_device.is_none() {
            let (len, workgroups) = (self.len, sheet.segments().div_ceil(THREADS));
            let copies = (COPIED_COUNTERS / len.max(1)).min(workgroups).clamp(1, COUNTER_COPIES);
            self.on_device = Some((Counters { buffer: job.gpu.scratch_zeroed(4 * len * copies)?, len, copies }, 0));
        }
        let (counters, counted) = self.on_device.as_mut().expect("they have just been made");
        *counted += elements;
        Ok(counters)
    }

    fn spill(&mut self, job: &mut Job) -> Result<()> {
        self.on_host.resize(self.len, 0);
        if let Some((Counters { buffer, len, copies }, _)) = self.on_device.take() {
            for copy in job.read_words(buffer)?.chunks_exact(len.max(1)).take(copies) {
                self.on_host.iter_mut().zip(copy).for_each(|(total, &count)| *total += u64::from(count));
            }
        }
        Ok(())
    }

    pub fn totals(mut self, job: &mut Job) -> Result<Vec<u64>> {
        self.spill(job).map(|()| self.on_host)
    }
}
