//! The sum of a file that is read once: folded by the processor, or uploaded to the device.

use super::inputs::{normal, shown_size};
use super::step::{Step, seconds_of};
use crate::{Outcome, data};
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::{DType, formats, internals, reduction};
use std::io::Write;

const BLOCK_BYTES: usize = 1 << 20;

/// Call it before any thread is started.
#[cfg(target_os = "linux")]
pub fn keep_to_cores(cores: usize) -> Outcome {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: a set of zeros is empty, and both calls are given its true size.
    let failed = unsafe {
        let (mut allowed, mut kept) = std::mem::zeroed();
        libc::sched_getaffinity(0, size, &mut allowed);
        let own = (0..libc::CPU_SETSIZE as usize).filter(|&core| libc::CPU_ISSET(core, &allowed));
        own.take(cores).for_each(|core| libc::CPU_SET(core, &mut kept));
        libc::sched_setaffinity(0, size, &kept) != 0
    };
    if failed { Err(std::io::Error::last_os_error().into()) } else { Ok(()) }
}

#[cfg(not(target_os = "linux"))]
pub fn keep_to_cores(_cores: usize) -> Outcome {
    Err("only Linux can be kept to some cores".into())
}

pub fn run(step: &Step) -> Outcome {
    let (mut file, block) = (tempfile::NamedTempFile::new()?, data::generate(BLOCK_BYTES / size_of::<f32>(), normal));
    (0..step.long_bytes() / BLOCK_BYTES).try_for_each(|_| file.write_all(bytemuck::cast_slice(&block)))?;
    let sum_by = |gpu: &Gpu| {
        let sum = reduction::sum(gpu, &formats::open_raw(gpu, &file, DType::Float32, &[-1])?, None)?;
        Ok(gpu::download_array::<f32>(gpu, &sum)?.mapv(f32::to_bits))
    };
    let (folding, named) = (internals::folding(&step.gpu), gpu::open_named(Some(&step.gpu.info().id))?);
    let label = format!("{} on {} cores", shown_size(step.long_bytes()), std::thread::available_parallelism()?);

    // The first upload also compiles its kernels, as that of a new shell would.
    let first = step.record(&format!("{label}, first upload"), seconds_of(|| sum_by(&named))?)?;
    if sum_by(&folding)? != sum_by(&named)? {
        return Err("the fold and the kernels give different bits".into());
    }
    let folded = step.wall_time(&format!("{label}, folded"), step.end_of_part(2), || sum_by(&folding))?;
    let uploaded = step.wall_time(&format!("{label}, uploaded"), step.end_of_part(1), || sum_by(&named))?;
    let [folded_ms, uploaded_ms, first_ms] = [folded, uploaded, first].map(|seconds| seconds * 1e3);
    println!(
        "- {label}: folded {folded_ms:.1} ms; uploaded {uploaded_ms:.1} ms, which is {:.2} times as long, and \
         {first_ms:.1} ms the first time",
        uploaded / folded
    );
    Ok(())
}
