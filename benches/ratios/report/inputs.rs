//! Large arrays that take no time to make, and sums of them whose answers are checked.

use crate::case::Case;
use crate::{Outcome, data};
use ndarray::Array1;
use nu_plugin_gpu::gpu::{self, Array, Element, Gpu};
use nu_plugin_gpu::layout;
use nu_plugin_gpu::reduction::{self, Options, Reduction};

/// The elements that the host makes. The device repeats them.
const BLOCK: usize = 1 << 22;
const ROW: usize = 1024;

/// An array of one axis, which starts with `value` of each index.
pub fn repeated<T: Element>(gpu: &Gpu, len: usize, value: impl Fn(usize) -> T + Sync) -> Outcome<Array> {
    let block = gpu::upload_array(gpu, Array1::from(data::generate(len.min(BLOCK), value)))?;
    let blocks = layout::contiguous(gpu, &layout::broadcast(&block, &[len.div_ceil(BLOCK), block.shape()[0]])?)?;
    Ok(layout::slice(&layout::reshape(gpu, &blocks, &[-1])?, 0, 0, len, 1)?)
}

pub fn normal(index: usize) -> f32 {
    data::normal(index) as f32
}

/// Most batches of these miss their band.
pub fn over_200_exponents(index: usize) -> f32 {
    data::spread(index, 100) as f32
}

pub fn shown_size(bytes: usize) -> String {
    let power = bytes.ilog2() / 10;
    format!("{} {}", bytes >> (10 * power), ["B", "KiB", "MiB", "GiB"][power as usize])
}

/// So many bytes of `float32`, summed whole, along rows of 1,024, and down their columns.
pub fn three_ways(bytes: usize) -> [(&'static str, Case); 3] {
    let shape = [bytes / size_of::<f32>() / ROW, ROW];
    [("whole", &[0, 1][..]), ("rows", &[1]), ("columns", &[0])].map(|(name, axes)| (name, Case::new(&shape, axes)))
}

pub fn small_matrix() -> Case {
    Case::new(&[1024, 512], &[0])
}

/// Its rows are no multiple of a vector.
pub fn odd_volume(is_short: bool) -> Case {
    Case::new(&[if is_short { 4 } else { 400 }, 326, 287], &[0, 1])
}

/// A sum of resident `float32`.
pub struct Sum {
    array: Array,
    options: Options,
}

impl Sum {
    /// Of the first elements of an array.
    pub fn within(gpu: &Gpu, elements: &Array, case: &Case) -> Outcome<Self> {
        let shape: Vec<i64> = case.shape.iter().map(|&len| len as i64).collect();
        let array = layout::reshape(gpu, &layout::slice(elements, 0, 0, case.len(), 1)?, &shape)?;
        Ok(Self { array, options: Options::new().axes(case.axes.iter().map(|&axis| axis as i64)) })
    }

    /// Of normal numbers, after checking its answer against plain sums in `float64`.
    pub fn checked(gpu: &Gpu, case: &Case) -> Outcome<Self> {
        let sum = Self::within(gpu, &repeated(gpu, case.len(), normal)?, case)?;
        let block = data::generate(case.len().min(BLOCK), normal);
        let found = gpu::download_array::<f32>(gpu, &sum.run(gpu)?)?;
        // The reduced axes are the first ones, or else the last.
        let run = if case.axes.contains(&0) { 1 } else { case.len() / found.len() };
        let plain_sum = |lane: usize| match (found.len(), run) {
            (1, _) => block.iter().map(|&x| f64::from(x)).sum::<f64>() * (case.len() / block.len()) as f64,
            (lanes, 1) => (lane..case.len()).step_by(lanes).map(|index| f64::from(block[index % BLOCK])).sum(),
            _ => (lane * run..(lane + 1) * run).map(|index| f64::from(block[index % BLOCK])).sum(),
        };
        // A few lanes show that the right work is timed. The tests compare the bits of them all.
        for (lane, &found) in found.iter().enumerate().step_by(found.len() / 7 + 1) {
            if (f64::from(found) - plain_sum(lane)).abs() > 1e-6 * f64::from(found.abs().max(1.0)) {
                return Err(format!("lane {lane} of {} is {found}, not {}", case.label(), plain_sum(lane)).into());
            }
        }
        Ok(sum)
    }

    pub fn run(&self, gpu: &Gpu) -> Outcome<Array> {
        Ok(reduction::reduce(gpu, &self.array, Reduction::Sum, &self.options)?)
    }

    pub fn bits(&self, gpu: &Gpu) -> Outcome<Vec<u32>> {
        Ok(gpu::download_array::<f32>(gpu, &self.run(gpu)?)?.into_iter().map(f32::to_bits).collect())
    }
}
