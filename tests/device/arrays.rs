//! An array on a device beside its twin on the host, and the devices and tunings to try it with.

use crate::data::{Cell, Kind, Random};
use crate::exact::parts;
use crate::oracle::{self, Overflow};
use ndarray::{ArrayD, Axis, IxDyn, Slice};
use nu_plugin_gpu::gpu::{self, Array, Gpu};
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{self, Nan, Options, Reduction};
use nu_plugin_gpu::{DType, Error, Result, layout};
use std::io::Write;

/// Every device. With none, the test fails.
pub fn devices() -> Vec<Gpu> {
    static NAMED: std::sync::Once = std::sync::Once::new();
    let infos = gpu::devices().unwrap();
    // Written past the test harness's capture, so that every run names its devices.
    let lines: String =
        infos.iter().map(|info| format!("device {}: {} ({})\n", info.id, info.name, info.driver)).collect();
    NAMED.call_once(|| std::io::stderr().write_all(lines.as_bytes()).unwrap());
    infos.iter().map(|info| gpu::open_named(Some(&info.id)).unwrap()).collect()
}

/// Every device under both classes of tuning, shrunk so that small arrays are shared among threads and workgroups.
pub fn tuned() -> Vec<Gpu> {
    let shrunk = [Tuning::HARDWARE, Tuning::SOFTWARE].map(|class| Tuning {
        least_per_thread: 32,
        direct_length: 24,
        segment_rows: 24,
        ..class
    });
    devices().iter().flat_map(|gpu| shrunk.map(|tuning| internals::with_tuning(gpu, tuning))).collect()
}

/// Every device with tiny pieces, slabs and dispatches: once with arrays resident, and once streaming them.
pub fn cramped() -> Vec<Gpu> {
    let resident = Tuning {
        piece_bytes: 1024,
        window_bytes: 512,
        scratch_bytes: 4096,
        dispatch_elements: 700,
        direct_length: 24,
        ..Tuning::HARDWARE
    };
    let both = [resident, Tuning { resident_file_bytes: 0, interleave: false, ..resident }];
    devices().iter().flat_map(|gpu| both.map(|tuning| internals::with_tuning(gpu, tuning))).collect()
}

pub fn cells_of(gpu: &Gpu, array: &Array) -> Vec<Cell> {
    let (bytes, missing) = internals::raw_values(gpu, array).unwrap();
    let size = array.dtype().bytes();
    let cell = |(index, element): (usize, &[u8])| {
        let mut bits = element
            .chunks(size / parts(array.dtype()))
            .map(|part| part.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        (missing.get(index) != Some(&true)).then(|| [bits.next().unwrap(), bits.next().unwrap_or(0)])
    };
    bytes.chunks(size).enumerate().map(cell).collect()
}

/// Compares a result with the oracle's, in which any overflow must make the whole an error.
#[track_caller]
pub fn assert_cells(
    gpu: &Gpu,
    found: Result<Array>,
    expected: impl Iterator<Item = Result<Cell, Overflow>>,
    what: &str,
) {
    let what = format!("{what} on {gpu:?} with {:?}", internals::tuning(gpu));
    match (found, expected.collect::<Result<Vec<_>, _>>()) {
        (Err(Error::Overflow { .. }), Err(Overflow)) => {}
        (Ok(found), Ok(expected)) => {
            let found = cells_of(gpu, &found);
            assert_eq!(found.len(), expected.len(), "{what}");
            for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
                assert!(found == expected, "{what}: element {index} is {found:x?} instead of {expected:x?}");
            }
        }
        (found, expected) => panic!("{what}: {found:?} instead of {:?}", expected.map(|cells| cells.len())),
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
        Random(shape.iter().fold(kind as u64, |seed, &len| seed * 1009 + len as u64))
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
        let (dtype, found) = (self.device.dtype(), reduction::reduce(&self.gpu, &self.device, reduction, &options));
        let out = out.unwrap_or(oracle::result_type(reduction, dtype));
        assert!(found.iter().all(|found| found.dtype() == out), "{reduction:?} of {dtype} gives {found:?}");
        let expected = self.lanes(axes).into_iter().map(|lane| oracle::reduce(reduction, dtype, out, nan, &lane));
        assert_cells(
            &self.gpu,
            found,
            expected,
            &format!("{reduction:?} ({nan:?}) over {axes:?} of {:?}", self.device),
        );
    }
}

pub fn along(axes: &[usize]) -> Options {
    Options::new().axes(axes.iter().map(|&axis| axis as i64))
}
