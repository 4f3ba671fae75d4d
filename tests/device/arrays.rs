//! An array on a device beside its twin on the host, and the devices and tunings to try it with.

use crate::data::{Cell, Kind, Random};
use crate::exact::{Format, parts};
use crate::oracle::{self, Overflow};
use half::{bf16, f16};
use ndarray::{ArrayD, Axis, IxDyn, Slice};
use nu_plugin_gpu::gpu::{self, Array, Element, Gpu};
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{self, Nan, Options, Reduction};
use nu_plugin_gpu::{DType, Error, Result, layout};
use num_complex::{Complex32, Complex64};
use std::io::Write;

/// Every device, or the one that `TEST_DEVICE` names, which may be `default`. With none, the test fails.
pub fn devices() -> Vec<Gpu> {
    static FIRST_USE: std::sync::Once = std::sync::Once::new();
    let infos = match std::env::var("TEST_DEVICE") {
        Ok(name) => vec![gpu::open_named(Some(&*name).filter(|&name| name != "default")).unwrap().info().clone()],
        Err(_) => gpu::devices().unwrap(),
    };
    // Written past the test harness's capture, so that every run names its devices.
    let lines: String = infos
        .iter()
        .map(|info| format!("device {}: {} ({}, {})\n", info.id, info.name, info.driver, info.backend))
        .collect();
    FIRST_USE.call_once(|| std::io::stderr().write_all(lines.as_bytes()).unwrap());
    infos.iter().map(|info| gpu::open_named(Some(&info.id)).unwrap()).collect()
}

/// That of cards and that of software drivers, or only the device's own if `TEST_ONE_TUNING` is set.
fn classes(gpu: &Gpu) -> Vec<Tuning> {
    let has_one = std::env::var_os("TEST_ONE_TUNING").is_some();
    if has_one { vec![internals::tuning(gpu)] } else { vec![Tuning::HARDWARE, Tuning::SOFTWARE] }
}

/// Every device under each class of tuning, shrunk so that small arrays are shared among threads and workgroups.
pub fn tuned() -> Vec<Gpu> {
    let shrunk =
        |class| Tuning { least_per_thread: 32, direct_length: 24, segment_rows: 24, bare_elements: 0, ..class };
    let under_each = |gpu: Gpu| classes(&gpu).into_iter().map(move |class| internals::with_tuning(&gpu, shrunk(class)));
    devices().into_iter().flat_map(under_each).collect()
}

/// Every device with tiny pieces, slabs and dispatches: once with arrays resident, and once streaming them.
pub fn cramped() -> Vec<Gpu> {
    let both = |gpu: &Gpu| {
        let resident = Tuning {
            piece_bytes: 1024,
            portion_bytes: 512,
            scratch_bytes: 4096,
            dispatch_elements: 700,
            direct_length: 24,
            bare_elements: 0,
            ..classes(gpu)[0]
        };
        [resident, Tuning { resident_file_bytes: 0, interleave: false, ..resident }]
            .map(|tuning| internals::with_tuning(gpu, tuning))
    };
    devices().iter().flat_map(both).collect()
}

/// The device twice: finishing every result on the device, and finishing every result on the host. Both
/// use bands however few the elements are.
pub fn finishes(gpu: &Gpu) -> [Gpu; 2] {
    [0, usize::MAX].map(|host_lanes| {
        internals::with_tuning(gpu, Tuning { host_lanes, bare_elements: 0, ..internals::tuning(gpu) })
    })
}

pub fn cells_of(gpu: &Gpu, array: &Array) -> Vec<Cell> {
    fn of<T: Element>(gpu: &Gpu, array: &Array) -> Vec<Cell> {
        let cell = |element: T| {
            let parts = bytemuck::bytes_of(&element).chunks(size_of::<T>() / parts(T::DTYPE));
            let mut bits = parts.map(|part| part.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
            [bits.next().unwrap(), bits.next().unwrap_or(0)]
        };
        gpu::download_nullable::<T>(gpu, array).unwrap().into_iter().map(|element| element.map(cell)).collect()
    }
    let download = match array.dtype() {
        DType::Bool => of::<bool>,
        DType::Int8 => of::<i8>,
        DType::Int16 => of::<i16>,
        DType::Int32 => of::<i32>,
        DType::Int64 => of::<i64>,
        DType::Uint8 => of::<u8>,
        DType::Uint16 => of::<u16>,
        DType::Uint32 => of::<u32>,
        DType::Uint64 => of::<u64>,
        DType::Float16 => of::<f16>,
        DType::Bfloat16 => of::<bf16>,
        DType::Float32 => of::<f32>,
        DType::Float64 => of::<f64>,
        DType::Complex64 => of::<Complex32>,
        DType::Complex128 => of::<Complex64>,
        other => panic!("the tests do not know {other}"),
    };
    download(gpu, array)
}

/// Compares a result with the oracle's, in which any overflow must make the whole an error.
#[track_caller]
pub fn assert_cells(
    gpu: &Gpu,
    found: Result<Array>,
    shape: &[usize],
    expected: impl IntoIterator<Item = Result<Cell, Overflow>>,
    what: &str,
) {
    let what = format!("{what} on {gpu:?} with {:?}", internals::tuning(gpu));
    match (found, expected.into_iter().collect::<Result<Vec<_>, _>>()) {
        (Err(Error::Overflow { .. }), Err(Overflow)) => {}
        (Ok(found), Ok(expected)) => {
            assert_eq!((found.shape(), shape.iter().product()), (shape, expected.len()), "{what}");
            for (index, (found, expected)) in cells_of(gpu, &found).iter().zip(&expected).enumerate() {
                assert!(found == expected, "{what}: element {index} is {found:x?} instead of {expected:x?}");
            }
        }
        (found, expected) => panic!("{what}: {found:?} instead of {:?}", expected.map(|cells| cells.len())),
    }
}

/// The same for a reduction, once with each finish.
#[track_caller]
pub fn assert_reduces(
    gpu: &Gpu,
    reduce: impl Fn(&Gpu) -> Result<Array>,
    shape: &[usize],
    expected: impl IntoIterator<Item = Result<Cell, Overflow>>,
    what: &str,
) {
    let expected: Vec<_> = expected.into_iter().collect();
    for gpu in finishes(gpu) {
        assert_cells(&gpu, reduce(&gpu), shape, expected.iter().copied(), what);
    }
}

#[derive(Clone)]
pub struct Twin {
    pub gpu: Gpu,
    pub device: Array,
    pub host: ArrayD<Cell>,
}

impl Twin {
    pub fn new(gpu: &Gpu, dtype: DType, shape: &[usize], cells: Vec<Cell>) -> Self {
        let size = dtype.bytes() / parts(dtype);
        // A missing cell holds a NaN, or a large int, which must never be seen.
        let part_bits = cells.iter().flat_map(|cell| cell.unwrap_or([!0; 2]).into_iter().take(parts(dtype)));
        let bytes = part_bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect();
        let missing = if cells.contains(&None) { cells.iter().map(Option::is_none).collect() } else { Vec::new() };
        let device = internals::lazy(gpu, dtype, shape, bytes, missing);
        Self { gpu: gpu.clone(), device, host: ArrayD::from_shape_vec(shape, cells).unwrap() }
    }

    fn seeded(shape: &[usize], kind: Kind) -> Random {
        Random(shape.iter().fold(kind as u64, |seed, &len| seed.wrapping_mul(1009).wrapping_add(len as u64)))
    }

    pub fn random(gpu: &Gpu, dtype: DType, shape: &[usize], kind: Kind) -> Self {
        Self::new(gpu, dtype, shape, Self::seeded(shape, kind).cells(dtype, kind, shape.iter().product()))
    }

    /// With a third of the cells missing.
    pub fn gappy(gpu: &Gpu, dtype: DType, shape: &[usize], kind: Kind) -> Self {
        let mut random = Self::seeded(shape, kind);
        let mut cells = random.cells(dtype, kind, shape.iter().product());
        random.punch(&mut cells, 3);
        Self::new(gpu, dtype, shape, cells)
    }

    pub fn permuted(&self, axes: &[usize]) -> Self {
        let device = layout::permute(&self.device, &axes.iter().map(|&axis| axis as i64).collect::<Vec<_>>()).unwrap();
        Self { gpu: self.gpu.clone(), device, host: self.host.clone().permuted_axes(axes) }
    }

    /// Every `step`-th index from `start` on, backwards from the end if the step is negative.
    pub fn sliced(&self, axis: usize, start: usize, step: isize) -> Self {
        let host = self.host.slice_axis(Axis(axis), Slice::new(start as isize, None, step)).to_owned();
        let first = if step > 0 { start } else { self.host.shape()[axis].saturating_sub(1) };
        let device = layout::slice(&self.device, axis as i64, first, host.shape()[axis], step as i64).unwrap();
        Self { gpu: self.gpu.clone(), device, host }
    }

    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let host = self.host.broadcast(IxDyn(shape)).unwrap().to_owned();
        Self { gpu: self.gpu.clone(), device: layout::broadcast(&self.device, shape).unwrap(), host }
    }

    /// The lanes over some axes, in the order of the results.
    pub fn lanes(&self, axes: &[usize]) -> Vec<Vec<Cell>> {
        let (reduced, kept): (Vec<usize>, Vec<usize>) = (0..self.host.ndim()).partition(|axis| axes.contains(axis));
        let size = |axes: &[usize]| axes.iter().map(|&axis| self.host.shape()[axis]).product::<usize>();
        let ordered = self.host.view().permuted_axes([&kept[..], &reduced].concat());
        let mut cells = ordered.iter().copied();
        (0..size(&kept)).map(|_| cells.by_ref().take(size(&reduced)).collect()).collect()
    }

    #[track_caller]
    pub fn check(&self, reduction: Reduction, axes: &[usize]) {
        self.check_with(reduction, axes, None, None);
    }

    #[track_caller]
    pub fn check_with(&self, reduction: Reduction, axes: &[usize], nan: Option<Nan>, out: Option<DType>) {
        let options = along(axes);
        let options = nan.map_or(options.clone(), |nan| options.nan(nan));
        let options = out.map_or(options.clone(), |out| options.out_dtype(out));
        let dtype = self.device.dtype();
        let out = out.unwrap_or(oracle::result_type(reduction, dtype));
        let reduce = |gpu: &Gpu| {
            let found = reduction::reduce(gpu, &self.device, reduction, &options);
            found.inspect(|found| assert_eq!(found.dtype(), out, "{reduction:?} of {dtype}"))
        };
        let expected = self.lanes(axes).into_iter().map(|lane| oracle::reduce(reduction, dtype, out, nan, &lane));
        let what = format!("{reduction:?} ({nan:?}) over {axes:?} of {:?}", self.device);
        assert_reduces(&self.gpu, reduce, &self.shape_without(axes), expected, &what);
    }

    pub fn shape_without(&self, axes: &[usize]) -> Vec<usize> {
        (0..self.host.ndim()).filter(|axis| !axes.contains(axis)).map(|axis| self.host.shape()[axis]).collect()
    }

    /// Its dot product with another of its shape and type. No lane may overflow.
    #[track_caller]
    pub fn check_dot(&self, other: &Self, axes: &[usize]) {
        let lanes = self.lanes(axes).into_iter().zip(other.lanes(axes));
        let expected: Vec<_> = lanes.map(|(a, b)| oracle::dot(self.device.dtype(), a.into_iter().zip(b))).collect();
        assert!(expected.iter().all(Result::is_ok), "an overflow would hide the other lanes");
        let dot = |gpu: &Gpu| reduction::dot(gpu, &self.device, &other.device, &along(axes));
        assert_reduces(
            &self.gpu,
            dot,
            &self.shape_without(axes),
            expected,
            &format!("a dot product of {:?}", self.device),
        );
    }

    /// A copy of it, as found on the device.
    #[track_caller]
    pub fn check_copy(&self, found: Result<Array>, what: &str) {
        assert_cells(&self.gpu, found, self.host.shape(), self.host.iter().copied().map(Ok), what);
    }

    /// Real numbers that the type holds exactly.
    pub fn of_values(gpu: &Gpu, dtype: DType, shape: &[usize], values: impl IntoIterator<Item = f64>) -> Self {
        let (from, to) = (Format::of(DType::Float64), Format::of(dtype));
        let cell = |value: f64| Some([to.encode(&from.decode(value.to_bits()), &from.one()).unwrap(), 0]);
        Self::new(gpu, dtype, shape, values.into_iter().map(cell).collect())
    }
}

pub fn along(axes: &[usize]) -> Options {
    Options::new().axes(axes.iter().map(|&axis| axis as i64))
}
