//! The fold, against PyTorch and against the kernels.

use crate::case::Case;
use crate::grid::shown;
use crate::python::Python;
use crate::timing::{heading, race};
use crate::{Outcome, data};
use nu_plugin_gpu::gpu::{self, Array, Gpu};
use nu_plugin_gpu::reduction::{self, Options, Reduction};
use nu_plugin_gpu::{DType, formats, internals};

const LEN: usize = 1 << 26;

fn reduced(gpu: &Gpu, array: &Array, reduction: Reduction, case: &Case) -> Vec<f32> {
    let options = Options::new().axes(case.axes.iter().map(|&axis| axis as i64));
    let result = reduction::reduce(gpu, array, reduction, &options).expect("the reduction works");
    gpu::download_array(gpu, &result).expect("the result is float32").into_iter().collect()
}

pub fn run(gpu: &Gpu) -> Outcome {
    let bytes: Vec<u8> = bytemuck::pod_collect_to_vec(&data::generate(LEN, |index| data::normal(index) as f32));
    let (folding, kernels) = (&internals::folding(gpu), &gpu::open_named(Some(&gpu.info().id))?);
    let cases = [Case::new(&[LEN], &[0]), Case::new(&[LEN / 1024, 1024], &[1]), Case::new(&[LEN / 1024, 1024], &[0])];

    let mut python = Python::start("processor")?;
    let peers: Vec<String> = python.peers.iter().map(|peer| format!("over {peer}")).collect();
    let columns = ["sum of float32", "ms"].into_iter().chain(peers.iter().map(String::as_str));
    heading("The fold over 256 MiB in memory", &Vec::from_iter(columns));
    for case in &cases {
        let array = internals::lazy(folding, DType::Float32, &case.shape, bytes.clone(), Vec::new());
        let fold = || reduced(folding, &array, Reduction::Sum, case);
        assert_eq!(fold(), reduced(kernels, &array, Reduction::Sum, case));
        // They take turns, so that a busy moment of the machine falls on both alike.
        let turn = |_| Ok((race(&[&|| drop(fold())])[0], python.time(case, DType::Float32)?));
        let mut turns = (0..9).map(turn).collect::<Outcome<Vec<_>>>()?;
        let ratio = |(ours, theirs): &(f64, Vec<Option<f64>>)| ours / theirs.first().copied().flatten().unwrap_or(1.0);
        turns.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let (ours, theirs) = turns.swap_remove(turns.len() / 2);
        let ratios: Vec<_> = theirs.into_iter().map(|theirs| Some(ours / theirs?)).collect();
        println!("| {} | {:.2} | {} |", case.label(), ours * 1e3, shown(&ratios));
    }

    heading("Both routes, opening a file of 256 MiB", &["of float32", "fold, ms", "kernels, ms", "fold over kernels"]);
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, &bytes)?;
    let sums = cases.iter().map(|case| ("sum", Reduction::Sum, case));
    for (name, reduction, case) in sums.chain([("stddev", Reduction::Stddev { sample: false }, &cases[0])]) {
        let shape: Vec<i64> = case.shape.iter().map(|&len| len as i64).collect();
        let by = |gpu: &Gpu| {
            reduced(
                gpu,
                &formats::open_raw(gpu, &file, DType::Float32, &shape).expect("the file opens"),
                reduction,
                case,
            )
        };
        assert_eq!(by(folding), by(kernels));
        let times = race(&[&|| drop(by(folding)), &|| drop(by(kernels))]);
        let [fold, by_kernels] = [times[0] * 1e3, times[1] * 1e3];
        println!("| {name} of {} | {fold:.1} | {by_kernels:.1} | {:.2} |", case.label(), fold / by_kernels);
    }
    Ok(())
}
