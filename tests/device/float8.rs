//! The two 8-bit floats, which have so few values that each is tried.

use crate::arrays::devices;
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::gpu::{self, Array, Gpu};
use nu_plugin_gpu::reduction::{self, Nan, Options, Reduction};
use nu_plugin_gpu::{DType, internals, layout};

struct Float8 {
    dtype: DType,
    /// Its finite magnitudes, in the order of their bits.
    magnitudes: Vec<f64>,
    /// What a number beyond those becomes.
    beyond: f64,
}

fn both() -> [Float8; 2] {
    let magnitudes = |fraction_bits: u32, least: f64, count: u32| {
        let step = |bits: u32| least * 2f64.powi((bits >> fraction_bits).saturating_sub(1) as i32);
        Vec::from_iter((0..count).scan(0.0, |next, bits| Some(std::mem::replace(next, *next + step(bits)))))
    };
    let types = [
        Float8 { dtype: DType::Float8E4m3fn, magnitudes: magnitudes(3, 1.0 / 512.0, 127), beyond: f64::NAN },
        Float8 { dtype: DType::Float8E5m2, magnitudes: magnitudes(2, 1.0 / 65536.0, 124), beyond: f64::INFINITY },
    ];
    assert_eq!(types.each_ref().map(|own| *own.magnitudes.last().unwrap()), [448.0, 57344.0]);
    types
}

impl Float8 {
    fn value(&self, bits: u8) -> f64 {
        let place = usize::from(bits & 0x7f);
        let special = if place == self.magnitudes.len() { self.beyond } else { f64::NAN };
        self.magnitudes.get(place).copied().unwrap_or(special) * if bits >> 7 == 1 { -1.0 } else { 1.0 }
    }

    /// Its magnitudes, and the one that would come next.
    fn rungs(&self) -> Vec<f64> {
        let [.., before, last] = self.magnitudes[..] else { unreachable!() };
        [&self.magnitudes[..], &[2.0 * last - before]].concat()
    }

    fn nearest(&self, value: f64) -> f64 {
        let rungs = self.rungs();
        let is_passed = |place: usize| {
            let middle = (rungs[place] + rungs[place + 1]) / 2.0;
            value.abs() > middle || value.abs() == middle && place % 2 == 1
        };
        let place = (0..self.magnitudes.len()).take_while(|&place| is_passed(place)).count();
        if value.is_nan() { value } else { self.value(place as u8).copysign(value) }
    }

    fn array(&self, gpu: &Gpu, shape: &[usize], bytes: impl Iterator<Item = u8>) -> Array {
        internals::lazy(gpu, self.dtype, shape, bytes.collect(), Vec::new())
    }
}

#[track_caller]
fn assert_values(gpu: &Gpu, found: &Array, expected: impl Iterator<Item = f64>) {
    let found = gpu::download_array::<f64>(gpu, &elementwise::cast(gpu, found, DType::Float64).unwrap()).unwrap();
    let as_text = |value: f64| format!("{value:?}");
    assert_eq!(Vec::from_iter(found.into_iter().map(as_text)), Vec::from_iter(expected.map(as_text)));
}

#[test]
fn quick_each_value_is_read_and_each_midpoint_rounded() {
    for (gpu, own) in devices().iter().flat_map(|gpu| both().map(|own| (gpu, own))) {
        assert_values(gpu, &own.array(gpu, &[256], 0..=255), (0..=255).map(|bits| own.value(bits)));
        let middles = Vec::from_iter(own.rungs().windows(2).map(|pair| (pair[0] + pair[1]) / 2.0));
        let near = middles.iter().flat_map(|&middle| [middle.next_down(), middle, -middle, middle.next_up()]);
        let values = Vec::from_iter(near.chain([1e300, -600.0, f64::NEG_INFINITY, f64::NAN, 5e-324, -0.0]));
        let rounded =
            elementwise::cast(gpu, &gpu::upload_array(gpu, ndarray::arr1(&values)).unwrap(), own.dtype).unwrap();
        assert_values(gpu, &rounded, values.iter().map(|&value| own.nearest(value)));
    }
}

#[test]
fn each_product_is_rounded_once() {
    for (gpu, own) in devices().iter().cycle().zip(both()) {
        let (column, row) = (own.array(gpu, &[256, 1], 0..=255), own.array(gpu, &[256], 0..=255));
        let products = elementwise::apply(gpu, &column, Operator::Multiply, &row).unwrap();
        assert_eq!(products.dtype(), own.dtype);
        let pairs = (0..=255).flat_map(|a| (0..=255).map(move |b| (a, b)));
        assert_values(gpu, &products, pairs.map(|(a, b)| own.nearest(own.value(a) * own.value(b))));
    }
}

#[test]
fn they_reduce_as_float32_by_both_routes() {
    for (named, own) in devices().iter().cycle().zip(both()) {
        for (gpu, host_lanes) in [(named.clone(), 0), (internals::folding(named), usize::MAX)] {
            let gpu = &internals::with_tuning(&gpu, internals::Tuning { host_lanes, ..internals::tuning(&gpu) });
            // Each lane has one value many times, and then as many ones. The last leaves no sum of zero.
            let one = own.magnitudes.iter().position(|&magnitude| magnitude == 1.0).unwrap() as u8;
            let lanes = own.array(
                gpu,
                &[256, 301],
                (0..=255).flat_map(|bits| [[bits; 150], [one; 150]].concat().into_iter().chain([one])),
            );
            let reduce = |array: &Array, reduction, options: Options| {
                reduction::reduce(gpu, array, reduction, &options).unwrap()
            };
            let values = || (0..=255).map(|bits| own.value(bits));
            let sums = reduce(&lanes, Reduction::Sum, Options::new().axes([1]));
            assert_eq!(sums.dtype(), DType::Float32);
            assert_values(gpu, &sums, values().map(|value| f64::from((150.0 * value + 151.0) as f32)));
            let highest = reduce(&layout::transpose(&lanes), Reduction::Max, Options::new().axes([0]).nan(Nan::Skip));
            assert_values(gpu, &highest, values().map(|value| value.max(1.0)));
        }
    }
}
