//! Reservations of memory. The tests that count bytes are in `tests/plugin`, where each has a process of its own.

use crate::arrays::devices;
use ndarray::Array1;
use nu_plugin_gpu::{Error, elementwise, gpu};
use std::sync::atomic::{AtomicBool, Ordering};

#[test]
fn a_refused_reservation_does_not_fail_those_of_other_threads() {
    for gpu in devices() {
        let (gpu, finished) = (gpu.with_memory_limit(1 << 40), AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !finished.load(Ordering::SeqCst) {
                    let refused = elementwise::identity(&gpu, 1 << 22, nu_plugin_gpu::DType::Float64);
                    assert!(matches!(refused, Err(Error::OutOfMemory(_))));
                }
            });
            let failure = (0..300).find_map(|_| gpu::upload_array(&gpu, Array1::<f32>::zeros(1000)).err());
            finished.store(true, Ordering::SeqCst);
            assert!(failure.is_none(), "{failure:?}");
        });
    }
}
