//! The benchmark: ratios of times taken in one run, on resident data, through a device sync.
//!
//! `ratios [--chart FILE] [SECTION...] ["[SHAPE]"...]` prints Markdown. `ratios report ...` runs a step of the report.
//! The device is `$NU_PLUGIN_GPU_DEVICE`, or the default.

mod arrays;
mod case;
mod chart;
mod data;
mod grid;
mod peers;
mod plain;
mod python;
mod report;
mod routes;
mod timing;
mod variations;

use nu_plugin_gpu::gpu::{self, Gpu};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Section = (&'static str, fn(&Gpu) -> Outcome);

const SECTIONS: [Section; 7] = [
    ("long", variations::long_sums),
    ("routes", routes::run),
    ("types", variations::types),
    ("data", variations::kinds_of_data),
    ("reductions", variations::reductions),
    ("arrays", arrays::elementwise),
    ("fft", arrays::transforms),
];

fn main() -> Outcome {
    let mut arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let Some(("report", rest)) = arguments.split_first().map(|(first, rest)| (first.as_str(), rest)) {
        return report::run(rest);
    }
    let flag = arguments.iter().position(|argument| argument == "--chart");
    let chart = flag.and_then(|at| arguments.drain(at..arguments.len().min(at + 2)).nth(1));
    let (shapes, arguments): (Vec<_>, Vec<_>) = arguments.into_iter().partition(|argument| argument.starts_with('['));
    let wanted = |name: &str| arguments.is_empty() || arguments.iter().any(|argument| argument == name);
    let gpu = gpu::open_named(std::env::var("NU_PLUGIN_GPU_DEVICE").ok().as_deref())?;
    let (info, cores) = (gpu.info(), std::thread::available_parallelism()?);
    println!("Device: {} ({}), on a host with {cores} cores.", info.name, info.driver);

    let (mut series, mut python) = (Vec::new(), python::Python::beside(&gpu)?);
    if wanted("float32") {
        series.push(("float32", grid::run::<f32>(&gpu, &mut python, &shapes)?));
    }
    if wanted("float64") {
        series.push(("float64", grid::run::<f64>(&gpu, &mut python, &shapes)?));
    }
    drop(python);
    if let Some(path) = chart {
        std::fs::write(path, chart::draw(&info.name, &series)?)?;
    }
    SECTIONS.iter().filter(|section| wanted(section.0)).try_for_each(|section| section.1(&gpu))
}
