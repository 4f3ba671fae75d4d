//! Copies, arithmetic and Fourier transforms.

use crate::timing::heading;
use crate::variations::row;
use crate::{Outcome, data, peers, plain};
use ndarray::Array2;
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::{fft, internals, layout};
use num_complex::Complex32;
use rustfft::FftPlanner;

fn matrix(shape: [usize; 2], seed: usize) -> Array2<f32> {
    Array2::from_shape_fn(shape, |(row, column)| data::normal((seed * shape[0] + row) * shape[1] + column) as f32)
}

pub fn elementwise(gpu: &Gpu) -> Outcome {
    heading("Copies and arithmetic on 4096 × 4096 float32", &["operation", "ms", "over a plain kernel"]);
    let (x, y) = (matrix([4096; 2], 0), matrix([4096; 2], 1));
    let (a, b) = (gpu::upload_view(gpu, x.view())?, gpu::upload_view(gpu, y.view())?);
    let transpose = || layout::contiguous(gpu, &layout::transpose(&a)).expect("the copy works");
    assert_eq!(gpu::download_array::<f32>(gpu, &transpose())?, x.t().into_dyn());
    row("transpose, over a copy", &|| drop(transpose()), &plain::elementwise(gpu, &a, None));
    let add = || elementwise::apply(gpu, &a, Operator::Add, &b).expect("the sum works");
    assert_eq!(gpu::download_array::<f32>(gpu, &add())?, (x + y).into_dyn());
    row("a + b, over the device's own add", &|| drop(add()), &plain::elementwise(gpu, &a, Some(&b)));
    Ok(())
}

pub fn transforms(gpu: &Gpu) -> Outcome {
    heading("Fourier transforms of complex64", &["rows × length", "ms", "over cubek-fft"]);
    let client = &internals::client(gpu);
    for shape in [[4096, 256], [1024, 1024], [256, 4096], [16, 1 << 16], [1, 1 << 20]] {
        let (re, im) = (matrix(shape, 0), matrix(shape, 1));
        let host = ndarray::Zip::from(&re).and(&im).map_collect(|&re, &im| Complex32::new(re, im));
        let mut expected: Vec<Complex32> = host.iter().copied().collect();
        FftPlanner::new().plan_fft_forward(shape[1]).process(&mut expected);
        let is_right = |found: Vec<Complex32>| {
            let tolerance = 0.01 * (shape[1] as f32).sqrt();
            found.len() >= expected.len() && expected.iter().zip(found).all(|(a, b)| (a - b).norm() < tolerance)
        };
        let array = gpu::upload_array(gpu, host)?;
        let ours = || fft::forward(gpu, &array, &[1]).expect("the transform works");
        assert!(is_right(gpu::download_array(gpu, &ours())?.into_iter().collect()));
        let parts =
            [re, im].map(|part| client.create_from_slice(bytemuck::cast_slice(part.as_slice().expect("it is packed"))));
        let [re, im] = peers::cubek_fft(client, &parts, shape).map(|part| peers::read(client, &part));
        let label = format!("{} × {}", shape[0], shape[1]);
        if is_right(re.into_iter().zip(im).map(|(re, im)| Complex32::new(re, im)).collect()) {
            row(&label, &|| drop(ours()), &|| drop(peers::cubek_fft(client, &parts, shape)));
        } else {
            println!("| {label} | - | cubek-fft is wrong |");
        }
    }
    Ok(())
}
