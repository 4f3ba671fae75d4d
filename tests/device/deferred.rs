//! Operations whose work waits, or is done again a portion at a time, give what they would have given at once.

use crate::arrays::{Twin, cells_of, cramped, devices};
use crate::data::Kind;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::gpu::{Array, Gpu};
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::{Error, reduction};

fn distance(gpu: &Gpu, a: &Array, b: &Array) -> Array {
    elementwise::abs(gpu, &elementwise::apply(gpu, a, Operator::Subtract, b).unwrap()).unwrap()
}

#[test]
fn operations_on_streamed_files_are_streamed() {
    for gpu in cramped().into_iter().filter(|gpu| internals::tuning(gpu).resident_file_bytes == 0) {
        let a = Twin::gappy(&gpu, Float32, &[9, 37, 20], Kind::Special);
        let crossed = Twin::random(&gpu, Float64, &[20, 9, 37], Kind::Ordinary).permuted(&[1, 2, 0]);
        let row = Twin::random(&gpu, Float32, &[20], Kind::Ordinary);
        for (a, b) in [(&a, &a.sliced(1, 0, -1)), (&a, &crossed), (&crossed, &a), (&row, &crossed)] {
            // It has no room at all for a result.
            let streamed = distance(&internals::deferring(&gpu).with_memory_limit(0), &a.device, &b.device);
            let at_once = distance(&gpu, &a.device, &b.device);
            assert_eq!(cells_of(&gpu, &streamed), cells_of(&gpu, &at_once));
            for axis in [None, Some(0), Some(2)] {
                let [found, expected] =
                    [&streamed, &at_once].map(|array| cells_of(&gpu, &reduction::sum(&gpu, array, axis).unwrap()));
                assert_eq!(found, expected);
            }
            assert!(internals::is_deferred(&streamed) && !internals::is_cached(&streamed));
        }
    }
}

#[test]
fn long_work_waits_for_its_first_use_unless_it_can_fail() {
    for gpu in devices() {
        let gpu = internals::with_tuning(&gpu, Tuning { piece_bytes: 1 << 20, ..internals::tuning(&gpu) });
        let (deferring, shape) = (internals::deferring(&gpu), [1 << 10, 1 << 10]);
        let [a, b] = [Kind::Ordinary, Kind::Special].map(|kind| Twin::gappy(&gpu, Float32, &shape, kind).device);
        let (mut deferred, mut at_once) = (a.clone(), a);
        for _ in 0..10 {
            (deferred, at_once) = (distance(&deferring, &deferred, &b), distance(&gpu, &at_once, &b));
        }
        assert!(internals::is_deferred(&deferred));
        let [found, expected] =
            [&deferred, &at_once].map(|array| cells_of(&gpu, &reduction::max(&gpu, array, Some(0)).unwrap()));
        assert!(found == expected && !internals::is_deferred(&deferred));
        assert!(cells_of(&gpu, &deferred) == cells_of(&gpu, &at_once));

        let ints = elementwise::full(&gpu, i32::MAX, &shape).unwrap();
        assert!(matches!(elementwise::apply(&deferring, &ints, Operator::Add, &ints), Err(Error::Overflow { .. })));
    }
}
