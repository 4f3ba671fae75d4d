//! Sums of resident arrays, against the ceiling and the peers.

use crate::case::{self, Case};
use crate::python::Python;
use crate::timing::{heading, peak_bytes, race};
use crate::{Outcome, data, peers, plain};
use ndarray::ArrayViewD;
use nu_plugin_gpu::gpu::{self, Element, Gpu};
use nu_plugin_gpu::reduction::{self, Options, Reduction};
use nu_plugin_gpu::{DType, internals, layout};
use num_traits::Float;

pub struct Row {
    pub label: String,
    /// Our time over that of the ceiling, and then of each peer that ran and was right.
    pub ratios: Vec<Option<f64>>,
}

/// The same numbers in the type to be summed, and in `float64` for the answers.
struct Numbers<T> {
    values: Vec<T>,
    widened: Vec<f64>,
}

/// Only the cases whose labels hold one of `shapes`, if any is given. On hardware each is also scaled to 1 GiB.
pub fn run<T: Element + Float + Into<f64>>(gpu: &Gpu, python: &mut Python, shapes: &[String]) -> Outcome<Vec<Row>> {
    let mut cases = case::grid();
    for case in case::grid().iter().filter(|_| !data::is_software(gpu)) {
        let scaled = case.scaled(data::long_len(gpu, size_of::<T>()));
        if !cases.contains(&scaled) {
            cases.push(scaled);
        }
    }
    cases.retain(|case| shapes.is_empty() || shapes.iter().any(|shape| case.label().contains(shape)));
    let longest = cases.iter().map(|case| case.len() * case.step).max().unwrap_or(0);
    let values = data::generate(longest, |index| T::from(data::normal(index)).expect("it is in range"));
    let numbers = Numbers { widened: data::generate(longest, |index| values[index].into()), values };

    let peers = ["the ceiling", "cubek-reduce", "ndarray"].into_iter().chain(python.peers.iter().map(String::as_str));
    let peers: Vec<String> = peers.map(|peer| format!("over {peer}")).collect();
    let columns = ["shape and axes", "ms", "GB/s", "scratch MiB"].into_iter().chain(peers.iter().map(String::as_str));
    heading(&format!("Sums of {}", T::DTYPE), &Vec::from_iter(columns));
    let rows = cases.iter().map(|case| measure(gpu, python, case, &numbers)).collect::<Outcome<Vec<_>>>()?;
    let geometric_mean = |peer: usize| {
        let logarithms: Vec<f64> = rows.iter().filter_map(|row| row.ratios[peer]).map(f64::ln).collect();
        (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
    };
    println!("| geometric mean | | | | {} |", shown(&Vec::from_iter((0..peers.len()).map(geometric_mean))));
    Ok(rows)
}

pub fn shown(ratios: &[Option<f64>]) -> String {
    Vec::from_iter(ratios.iter().map(|ratio| ratio.map_or("-".into(), |ratio| format!("{ratio:.2}")))).join(" | ")
}

fn measure<T: Element + Float + Into<f64>>(
    gpu: &Gpu,
    python: &mut Python,
    case: &Case,
    numbers: &Numbers<T>,
) -> Outcome<Row> {
    let (client, stored_len) = (&internals::client(gpu), case.len() * case.step);
    let values = &numbers.values[..stored_len];
    let stored = gpu::upload_view(gpu, ArrayViewD::from_shape(case.stored_shape(), values)?)?;
    let view = if case.transposed { layout::transpose(&stored) } else { stored.clone() };
    let view = layout::slice(&view, -1, 0, case.shape[case.shape.len() - 1], case.step as i64)?;

    let reference = case.host_sums(&numbers.widened[..stored_len]);
    // Wide enough for plain float32 sums, and far below what losing elements does.
    let tolerance = 0.005 * ((case.len() / reference.len()) as f64).sqrt();
    let is_right = |found: Vec<f64>| {
        found.len() >= reference.len() && reference.iter().zip(found).all(|(a, b)| (a - b).abs() <= tolerance)
    };
    let options = Options::new().axes(case.axes.iter().map(|&axis| axis as i64));
    let ours = || reduction::reduce(gpu, &view, Reduction::Sum, &options).expect("the sum works");
    let found = gpu::download_array::<T>(gpu, &ours())?;
    assert!(is_right(found.into_iter().map(Into::into).collect()), "{} is wrong", case.label());

    let buffers = internals::buffers(gpu, &stored)?;
    let cubek = case.matrix().filter(|_| T::DTYPE == DType::Float32 && buffers.len() == 1).and_then(|(shape, axis)| {
        peers::cubek_sum(client, &buffers[0].handle, shape, case.step, axis, |found| {
            is_right(found.iter().map(|&x| x.into()).collect())
        })
    });
    // Beside a card it is no rival.
    let times_ndarray =
        data::is_software(gpu) && is_right(case.host_sums(values).into_iter().map(Into::into).collect());
    let ndarray = || drop(std::hint::black_box(times_ndarray.then(|| case.host_sums(values))));
    let contenders: [&dyn Fn(); 4] =
        [&|| drop(ours()), &plain::ceiling(gpu, &stored), cubek.as_deref().unwrap_or(&|| ()), &ndarray];
    // On a card each has its turns in a row, as the Python peers do. Its threads would fall asleep during another's.
    let times = if data::is_software(gpu) { race(&contenders) } else { contenders.map(|run| race(&[run])[0]).into() };
    let theirs = [Some(times[1]), cubek.is_some().then_some(times[2]), times_ndarray.then_some(times[3])];
    let theirs = theirs.into_iter().chain(python.time(case, T::DTYPE)?);
    let row = Row { label: case.label(), ratios: theirs.map(|theirs| Some(times[0] / theirs?)).collect() };
    let gigabytes = (case.len() * size_of::<T>()) as f64 / 1e9;
    let scratch = peak_bytes(gpu, || drop(ours())).saturating_sub(reference.len() * size_of::<T>());
    println!(
        "| {} | {:.3} | {:.1} | {:.1} | {} |",
        row.label,
        times[0] * 1e3,
        gigabytes / times[0],
        scratch as f64 / f64::from(1 << 20),
        shown(&row.ratios)
    );
    Ok(row)
}
