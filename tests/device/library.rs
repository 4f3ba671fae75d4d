//! The public interface, as a program would use it.

use crate::arrays::devices;
use cubecl::wgpu::WgpuDeviceKind;
use ndarray::{ArrayD, arr0, arr1, array, s};
use nu_plugin_gpu::reduction::{Options, Reduction};
use nu_plugin_gpu::{DType, Error, elementwise, formats, gpu, layout, reduction};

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
fn missing_cells_go_up_in_any_order_of_axes() -> Result<(), Error> {
    let host = ndarray::Array2::from_shape_fn((70, 30), |(row, column)| {
        ((row + column) % 3 != 0).then_some((row * 30 + column) as i16)
    });
    for gpu in devices().into_iter().chain(crate::arrays::cramped()) {
        assert_eq!(gpu::download_nullable::<i16>(&gpu, &gpu::upload_nullable(&gpu, host.t())?)?, host.t().into_dyn());
    }
    Ok(())
}

#[test]
fn array_files_open_by_name() -> Result<(), Error> {
    let (gpu, folder) = (gpu::open_named(None)?, tempfile::tempdir().unwrap());
    let header = r#"{"w":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},"odd":{"dtype":"F8_E8M0","shape":[1],"data_offsets":[2,3]}}"#;
    let path = folder.path().join("model.safetensors");
    std::fs::write(&path, [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), &[7, 9, 0]].concat()).unwrap();
    let [(name, weights), (_, odd)] = formats::open_archive(&gpu, &path)?.try_into().unwrap();
    assert_eq!((&name[..], gpu::download_array::<u8>(&gpu, &weights?)?), ("w", arr1(&[7, 9]).into_dyn()));
    assert!(matches!(odd, Err(Error::File { .. })));
    assert!(formats::open_array(&gpu, &path).unwrap_err().to_string().contains("not a .npy file"));

    let path = folder.path().join("pairs.bin");
    std::fs::write(&path, [1, 0, 2, 0, 3, 0, 4, 0]).unwrap();
    let pairs = formats::open_raw(&gpu, &path, DType::Int16, &[-1, 2])?;
    assert_eq!(gpu::download_array::<i64>(&gpu, &reduction::sum(&gpu, &pairs, Some(0))?)?, arr1(&[4, 6]).into_dyn());
    Ok(())
}

#[test]
fn arrays_are_saved_as_they_are_opened() -> Result<(), Error> {
    let (gpu, folder) = (gpu::open_named(None)?, tempfile::tempdir().unwrap());
    let (bytes, halves) = (array![[1u8, 2], [3, 4]], arr1(&[half::bf16::ONE]));
    let named = [("b", gpu::upload_view(&gpu, bytes.view())?), ("w", gpu::upload_view(&gpu, halves.view())?)];
    let path = folder.path().join("model.safetensors");
    formats::save_archive(&gpu, named.clone(), &path, false)?;
    let [(first, b), (second, w)] = formats::open_archive(&gpu, &path)?.try_into().unwrap();
    assert_eq!([first, second], ["b", "w"]);
    assert_eq!(
        (gpu::download_array(&gpu, &b?)?, gpu::download_array(&gpu, &w?)?),
        (bytes.into_dyn(), halves.into_dyn())
    );
    assert!(formats::save_archive(&gpu, named.clone(), &path, false).unwrap_err().to_string().contains("exists"));
    let twice = [named[0].clone(), named[0].clone()];
    assert!(formats::save_archive(&gpu, twice, &path, true).unwrap_err().to_string().contains("two arrays"));

    let path = folder.path().join("sums.npy");
    formats::save_array(&gpu, &reduction::sum(&gpu, &named[0].1, Some(-1))?, &path, false)?;
    assert!(formats::save_array(&gpu, &named[1].1, &path, true).unwrap_err().to_string().contains("bfloat16"));
    assert_eq!(gpu::download_array::<i64>(&gpu, &formats::open_array(&gpu, &path)?)?, arr1(&[3, 7]).into_dyn());
    Ok(())
}

#[test]
fn a_table_gives_its_first_and_its_last_rows() -> Result<(), Error> {
    let gpu = gpu::open_named(None)?;
    let table = formats::read_table(&gpu, &b"n\n1\n2\n3\n"[..], &formats::TableOptions::new().format("csv"))?;
    for (rows, right) in [(table.first(&gpu, 2)?, [1, 2]), (table.last(&gpu, 2)?, [2, 3])] {
        assert_eq!(gpu::download_array::<i64>(&gpu, &rows.column(&gpu, "n")?)?, arr1(&right).into_dyn());
    }
    Ok(())
}

#[test]
fn an_empty_push_does_not_decide_what_a_slope_is_against() -> Result<(), Error> {
    let gpu = gpu::open_named(None)?;
    let upload = |values: &[f64]| gpu::upload_array(&gpu, arr1(values));
    let mut slope = reduction::Accumulator::new(&gpu, Reduction::Slope, &Options::new())?;
    slope.push(&upload(&[])?)?;
    slope.push_against(&upload(&[1.0, 2.0])?, &upload(&[10.0, 20.0])?)?;
    assert!(matches!(slope.push(&upload(&[9.0])?), Err(Error::Options(_))));
    slope.push_against(&upload(&[3.0])?, &upload(&[30.0])?)?;
    assert_eq!(gpu::download_array::<f64>(&gpu, &slope.finish()?)?, arr0(0.1).into_dyn());
    Ok(())
}

#[test]
fn misuse_is_an_error_and_not_a_panic() -> Result<(), Error> {
    for gpu in devices() {
        let x = gpu::upload_array(&gpu, array![[f32::NAN, f32::NAN], [1.0, 2.0]])?;
        assert!(matches!(reduction::sum(&gpu, &x, Some(i64::MAX)), Err(Error::Axis(_))));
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
