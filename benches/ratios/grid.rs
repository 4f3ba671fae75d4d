//! Sums over a grid of shapes, against the ceiling and the peers. `benches/cuda_peers.py` has the same shapes.

use crate::timing::{heading, peak_bytes, race};
use crate::{Outcome, data, peers, plain};
use ndarray::{ArrayD, ArrayViewD, Axis, Slice};
use nu_plugin_gpu::gpu::{self, Element, Gpu};
use nu_plugin_gpu::reduction::{self, Options, Reduction};
use nu_plugin_gpu::{DType, internals, layout};
use num_traits::Float;

#[derive(Clone)]
struct Case {
    shape: Vec<usize>,
    axes: Vec<usize>,
    /// Along the last axis.
    step: usize,
    /// Whether the view has its axes in the reverse of their order in memory.
    transposed: bool,
}

pub struct Row {
    pub label: String,
    pub over_ceiling: f64,
}

fn cases() -> Vec<Case> {
    let case = |shape: &[usize], axes: &[usize], step| Case {
        shape: shape.to_vec(),
        axes: axes.to_vec(),
        step,
        transposed: false,
    };
    let mut cases = vec![case(&[1 << 24], &[0], 1)];
    for step in [1, 2] {
        for shape in [[1024, 512], [1024, 1024], [8192, 512], [8192, 1024]] {
            cases.extend([0, 1].map(|axis| case(&shape, &[axis], step)));
        }
    }
    for shape in [[1 << 22, 4], [1 << 22, 3]] {
        cases.extend([0, 1].map(|axis| case(&shape, &[axis], 1)));
    }
    cases.extend([case(&[2, 1 << 23], &[1], 1), case(&[400, 326, 287], &[0, 1], 1)]);
    cases.push(Case { transposed: true, ..case(&[64; 4], &[0, 2], 1) });
    cases
}

impl Case {
    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// With its first axis lengthened to fill 1 GiB.
    fn scaled(&self, element_bytes: usize) -> Self {
        let mut scaled = self.clone();
        scaled.shape[0] = (1 << 30) / (element_bytes * self.step * self.len() / self.shape[0]);
        scaled
    }

    fn label(&self) -> String {
        let view = if self.transposed { ", transposed" } else { ["", ", stride 2"][self.step - 1] };
        format!("{:?} over {:?}{view}", self.shape, self.axes)
    }

    /// As a matrix and an axis, if it is one.
    fn matrix(&self) -> Option<([usize; 2], usize)> {
        let last = *self.shape.last()?;
        let axis = usize::from(self.axes.contains(&(self.shape.len() - 1)));
        (!self.transposed).then_some(([self.len() / last, last], axis))
    }
}

fn host_sum<T: Float>(view: ArrayViewD<T>, axes: &[usize]) -> ArrayD<T> {
    let (&last, rest) = axes.split_last().expect("an axis is reduced");
    rest.iter().rev().fold(view.sum_axis(Axis(last)), |sums, &axis| sums.sum_axis(Axis(axis)))
}

/// Only the cases whose labels hold one of `shapes`, if any is given.
pub fn run<T: Element + Float + Into<f64>>(gpu: &Gpu, shapes: &[String]) -> Outcome<Vec<Row>> {
    let mut cases = cases();
    if gpu.info().kind != "software" {
        cases.extend(cases.clone().iter().map(|case| case.scaled(size_of::<T>())));
    }
    cases.retain(|case| shapes.is_empty() || shapes.iter().any(|shape| case.label().contains(shape)));
    let longest = cases.iter().map(|case| case.len() * case.step).max().unwrap_or(0);
    let values: Vec<T> = (0..longest).filter_map(|index| T::from(data::normal(index))).collect();
    let columns =
        ["shape and axes", "ms", "GB/s", "over the ceiling", "over cubek-reduce", "over ndarray", "scratch MiB"];
    heading(&format!("Sums of {}", T::DTYPE), &columns);
    let (mut rows, mut against_cubek) = (Vec::new(), Vec::new());
    for case in cases {
        let (over_ceiling, over_cubek) = measure(gpu, &case, &values)?;
        against_cubek.extend(over_cubek);
        rows.push(Row { label: case.label(), over_ceiling });
    }
    if let Some(worst) = against_cubek.iter().copied().reduce(f64::max) {
        let (count, logs) = (against_cubek.len(), against_cubek.iter().map(|ratio| -ratio.ln()));
        let speedup = (logs.sum::<f64>() / count as f64).exp();
        println!(
            "\nOver {count} shapes, {speedup:.2} times as fast as cubek-reduce by the geometric mean, and at worst {worst:.2} times its time."
        );
    }
    Ok(rows)
}

fn measure<T: Element + Float + Into<f64>>(gpu: &Gpu, case: &Case, values: &[T]) -> Outcome<(f64, Option<f64>)> {
    let (client, last) = (&internals::client(gpu), case.shape.len() - 1);
    let mut stored_shape = case.shape.clone();
    stored_shape[last] *= case.step;
    if case.transposed {
        stored_shape.reverse();
    }
    let mut host = ArrayViewD::from_shape(stored_shape, &values[..case.len() * case.step])?;
    let stored = gpu::upload_view(gpu, host.view())?;
    let mut view = stored.clone();
    if case.transposed {
        (host, view) = (host.reversed_axes(), layout::transpose(&view));
    }
    host.slice_axis_inplace(Axis(last), Slice::new(0, None, case.step as isize));
    let view = layout::slice(&view, -1, 0, case.shape[last], case.step as i64)?;

    let reference = host_sum(host.mapv(Into::into).view(), &case.axes);
    // Wide enough for plain float32 sums, and far below what losing elements does.
    let tolerance = 0.005 * ((case.len() / reference.len()) as f64).sqrt();
    let is_right = |found: Vec<f64>| {
        found.len() >= reference.len() && reference.iter().zip(found).all(|(a, b)| (a - b).abs() <= tolerance)
    };
    let options = Options::new().axes(case.axes.iter().map(|&axis| axis as i64));
    let ours = || reduction::reduce(gpu, &view, Reduction::Sum, &options).expect("the sum works");
    assert!(
        is_right(gpu::download_array::<T>(gpu, &ours())?.into_iter().map(Into::into).collect()),
        "{} is wrong",
        case.label()
    );
    let ndarray_is_right = is_right(host_sum(host.view(), &case.axes).into_iter().map(Into::into).collect());
    let scratch = peak_bytes(gpu, || drop(ours())).saturating_sub(reference.len() * size_of::<T>());

    let buffers = internals::buffers(gpu, &stored)?;
    let cubek = case.matrix().filter(|_| T::DTYPE == DType::Float32 && buffers.len() == 1).and_then(|(shape, axis)| {
        peers::cubek_sum(client, &buffers[0].handle, shape, case.step, axis, |found| {
            is_right(found.iter().map(|&x| x.into()).collect())
        })
    });
    let ceiling = plain::ceiling(gpu, &stored);
    let on_host = || drop(std::hint::black_box(host_sum(host.view(), &case.axes)));
    let times = race(&[&|| drop(ours()), &ceiling, cubek.as_deref().unwrap_or(&|| ()), &on_host]);
    let over = |index: usize, ran: bool| ran.then(|| times[0] / times[index]);
    let [over_cubek, over_ndarray] = [over(2, cubek.is_some()), over(3, ndarray_is_right)];
    let shown = |ratio: Option<f64>| ratio.map_or("-".into(), |ratio| format!("{ratio:.2}"));
    println!(
        "| {} | {:.2} | {:.1} | {:.2} | {} | {} | {:.1} |",
        case.label(),
        times[0] * 1e3,
        (case.len() * size_of::<T>()) as f64 / times[0] / 1e9,
        times[0] / times[1],
        shown(over_cubek),
        shown(over_ndarray),
        scratch as f64 / f64::from(1 << 20),
    );
    Ok((times[0] / times[1], over_cubek))
}
