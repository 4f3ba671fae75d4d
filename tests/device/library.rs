//! The public interface, as a program would use it.

use crate::arrays::devices;
use cubecl::wgpu::WgpuDeviceKind;
use ndarray::{ArrayD, arr0, arr1, array, s};
use nu_plugin_gpu::reduction::{Options, Reduction};
use nu_plugin_gpu::{DType, Error, elementwise, gpu, layout, reduction};

#[test]
fn quick_the_documented_calls() -> Result<(), Error> {
    let kind = match gpu::devices()?[0].kind {
        "discrete" => WgpuDeviceKind::DiscreteGpu(0),
        "integrated" => WgpuDeviceKind::IntegratedGpu(0),
        "virtual" => WgpuDeviceKind::VirtualGpu(0),
        _ => WgpuDeviceKind::Cpu,
    };
    let array = array![[1.0, 2.0, 3.0], [4.0, 5.0, 9.0]].into_dyn();
    let gpu = gpu::open_device(kind)?;
    let x = gpu::upload_view(&gpu, array.view())?;
    let t = layout::transpose(&x);
    let rows = reduction::sum(&gpu, &t, Some(1))?;
    let peak = reduction::max(&gpu, &t, None)?;
    let mean = reduction::mean(&gpu, &t)?;
    let host: ArrayD<f64> = gpu::download_array::<f64>(&gpu, &rows)?;
    assert_eq!(host, arr1(&[5.0, 7.0, 12.0]).into_dyn());
    assert_eq!(gpu::download_array::<f64>(&gpu, &peak)?, arr0(9.0).into_dyn());
    assert_eq!(gpu::download_array::<f64>(&gpu, &mean)?, arr0(4.0).into_dyn());
    assert_eq!(gpu, gpu::open_named(None)?);
    Ok(())
}

#[test]
fn a_strided_host_view_arrives_in_logical_order() -> Result<(), Error> {
    let host = array![[1i16, 2, 3], [4, 5, 6]];
    let view = host.slice(s![..;-1, ..;2]).reversed_axes();
    for gpu in devices() {
        assert_eq!(gpu::download_array::<i16>(&gpu, &gpu::upload_view(&gpu, view)?)?, view.into_dyn());
        assert_eq!(
            gpu::download_array::<u8>(&gpu, &elementwise::identity(&gpu, 2, DType::Uint8)?)?,
            array![[1, 0], [0, 1]].into_dyn()
        );
        assert_eq!(
            gpu::download_array::<f32>(&gpu, &elementwise::full(&gpu, 0.5f32, &[3])?)?,
            arr1(&[0.5; 3]).into_dyn()
        );
    }
    Ok(())
}

#[test]
fn misuse_is_an_error_and_not_a_panic() -> Result<(), Error> {
    for gpu in devices() {
        let x = gpu::upload_array(&gpu, array![[f32::NAN, f32::NAN], [1.0, 2.0]])?;
        assert!(matches!(reduction::sum(&gpu, &x, Some(usize::MAX)), Err(Error::Axis(_))));
        assert!(matches!(gpu::download_array::<f64>(&gpu, &x), Err(Error::Type(_))));
        assert!(matches!(layout::slice(&x, 0, 1, usize::MAX, i64::MIN), Err(Error::Shape(_))));
        assert!(matches!(layout::broadcast(&x, &[1 << 40, 1 << 40, 2, 2]), Err(Error::TooLarge(_))));
        assert!(matches!(layout::permute(&x, &[0]), Err(Error::Axis(_))));
        let positions = reduction::reduce(&gpu, &x, Reduction::ArgMax, &Options::new().axes([1]))?;
        assert!(matches!(gpu::download_array::<i64>(&gpu, &positions), Err(Error::Value(_))));
        assert_eq!(gpu::download_nullable::<i64>(&gpu, &positions)?, arr1(&[None, Some(1)]).into_dyn());
        for other in devices() {
            assert_eq!(matches!(reduction::sum(&other, &x, None), Err(Error::Device(_))), other != gpu);
        }
    }
    Ok(())
}
