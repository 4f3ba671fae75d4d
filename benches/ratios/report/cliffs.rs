//! Other types, data and operations, to find those that are far slower than a sum. The tests check their answers.

use super::inputs::{normal, over_200_exponents, repeated, shown_size};
use super::step::Step;
use crate::timing::heading;
use crate::{Outcome, data};
use nu_plugin_gpu::comparison::{self, Tolerance};
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::gpu::Array;
use nu_plugin_gpu::order::{self, Ranking};
use nu_plugin_gpu::reduction::{self, Groups, Options, Reduction};
use nu_plugin_gpu::{Result, layout, running};

/// A name, and work on an array.
type Job<'a> = (&'a str, &'a Array, &'a dyn Fn(&Array) -> Result<()>);

pub fn run(step: &Step) -> Outcome {
    let (gpu, bytes, all) = (&step.gpu, step.long_bytes() / 4, &Options::new());
    heading(&format!("Cliffs, on {}", shown_size(bytes)), &["job", "ms", "over the sum of float32"]);
    let floats = repeated(gpu, bytes / 4, normal)?;
    let doubles = repeated(gpu, bytes / 8, data::normal)?;
    let halves = repeated(gpu, bytes / 2, |index| half::bf16::from_f32(normal(index)))?;
    let octets = repeated(gpu, bytes, |index| data::random(index) as u8)?;
    let ints = repeated(gpu, bytes / 8, |index| data::random(index) as i64 >> 30)?;
    let spread_floats = repeated(gpu, bytes / 4, over_200_exponents)?;
    let spread_doubles = repeated(gpu, bytes / 8, |index| data::spread(index, 100))?;
    let side = (bytes / 64).isqrt();
    let square = layout::reshape(gpu, &layout::slice(&floats, 0, 0, side * side, 1)?, &[side as i64; 2])?;
    let of_row = data::generate(bytes / 4, |row| (data::random(row) % 1000) as u32);
    let by_groups = &Options::new().groups(Groups::new(of_row, 1000)?);

    let reducing =
        |reduction, options| move |array: &Array| reduction::reduce(gpu, array, reduction, options).map(drop);
    let (sum, product) = (&reducing(Reduction::Sum, all), format!("product of two {side} × {side}"));
    let jobs: [Job; 17] = [
        ("sum of float32", &floats, sum),
        ("sum of float64", &doubles, sum),
        ("sum of bfloat16", &halves, sum),
        ("sum of uint8", &octets, sum),
        ("sum of int64", &ints, sum),
        ("sum of float32 over 200 exponents", &spread_floats, sum),
        ("sum of float64 over 200 exponents", &spread_doubles, sum),
        ("max", &floats, &reducing(Reduction::Max, all)),
        ("variance", &floats, &reducing(Reduction::Variance { sample: false }, all)),
        ("median", &floats, &|array| order::median(gpu, array, all).map(drop)),
        ("top 10", &floats, &|array| order::top(gpu, array, Ranking::Largest(10), all).map(drop)),
        ("sums of 1,000 groups", &floats, &|array| reduction::reduce(gpu, array, Reduction::Sum, by_groups).map(drop)),
        (&product, &square, &|array| reduction::matmul(gpu, array, array).map(drop)),
        ("cumulative sum", &floats, &|array| running::cumsum(gpu, array, all).map(drop)),
        ("max of windows of 10", &floats, &|array| running::window(gpu, array, Reduction::Max, 10, all).map(drop)),
        ("comparison", &floats, &|array| comparison::compare(gpu, array, array, Tolerance::new()).map(drop)),
        ("division of float64", &doubles, &|array| elementwise::apply(gpu, array, Operator::Divide, array).map(drop)),
    ];
    let (mut yardstick, mut failure) = (None, None);
    for (index, (name, array, work)) in jobs.iter().enumerate() {
        // Half of a job's time is left for compiling its kernels.
        match step.wall_time(name, step.end_of_part(2 * (jobs.len() - index)), || Ok(work(array)?)) {
            Ok(seconds) => {
                println!("| {name} | {:.3} | {:.1} |", seconds * 1e3, seconds / *yardstick.get_or_insert(seconds))
            }
            Err(error) => {
                println!("| {name} | **failed** | |");
                failure = Some(error);
            }
        }
    }
    failure.map_or(Ok(()), Err)
}
