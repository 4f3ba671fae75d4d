//! A program can end right after a call that stopped early. Each case has a process of its own.

use crate::arrays::devices;
use ndarray::{Array1, arr0};
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::{DType, Error, Result, elementwise, internals, layout, reduction};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

/// Set for the test program when it runs a case, and names the device.
const DEVICE: &str = "EXIT_TEST_DEVICE";

/// Runs the calling test again for each device. There it runs `case`, and the process ends.
fn check_exit_after(case: impl FnOnce(&Gpu) -> Result<()>) -> Result<()> {
    if let Ok(id) = std::env::var(DEVICE) {
        let gpu = gpu::open_named(Some(&id))?;
        case(&gpu)?;
        assert!(internals::is_idle(&gpu), "the device is still at work");
        return Ok(());
    }
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    for gpu in devices() {
        let mut program = Command::new(std::env::current_exe().unwrap());
        let output = program.args(["--exact", &test]).env(DEVICE, &gpu.info().id).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains(" 1 passed"), "{gpu:?}: {}\n{printed}", output.status);
    }
    Ok(())
}

/// Cancels a call once it has queued some work.
fn impatient(gpu: &Gpu) -> Gpu {
    gpu.with_watcher(|progress| if progress.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
}

fn repeated(gpu: &Gpu, len: usize) -> Result<gpu::Array> {
    layout::broadcast(&gpu::upload_array(gpu, arr0(0.1f32))?, &[len])
}

#[test]
fn after_a_cancelled_reduction() -> Result<()> {
    check_exit_after(|gpu| {
        let sum = reduction::sum(&impatient(gpu), &repeated(gpu, 1 << 46)?, None);
        assert!(matches!(sum, Err(Error::Interrupted)));
        Ok(())
    })
}

#[test]
fn after_a_cancelled_cast() -> Result<()> {
    check_exit_after(|gpu| {
        let cast = elementwise::cast(&impatient(gpu), &repeated(gpu, 1 << 25)?, DType::Float16);
        assert!(matches!(cast, Err(Error::Interrupted)));
        Ok(())
    })
}

#[test]
fn after_a_cancelled_upload() -> Result<()> {
    check_exit_after(|gpu| {
        let upload = gpu::upload_array(&impatient(gpu), Array1::<f32>::ones(1 << 24));
        assert!(matches!(upload, Err(Error::Interrupted)));
        Ok(())
    })
}

#[test]
fn after_a_watcher_that_panics() -> Result<()> {
    check_exit_after(|gpu| {
        let (endless, faulty) = (
            repeated(gpu, 1 << 46)?,
            gpu.with_watcher(|progress| {
                assert_eq!(progress.done, 0);
                ControlFlow::Continue(())
            }),
        );
        assert!(catch_unwind(AssertUnwindSafe(|| reduction::sum(&faulty, &endless, None))).is_err());
        Ok(())
    })
}
