//! Long lanes of other types, of other data, and under other reductions. The tests check these answers bit for bit.

use crate::timing::{heading, race};
use crate::{Outcome, data, plain};
use ndarray::Array1;
use nu_plugin_gpu::gpu::{self, Array, Gpu};
use nu_plugin_gpu::reduction::{self, Groups, Nan, Options, Order, Reduction};
use nu_plugin_gpu::{DType, elementwise, layout};
use num_complex::Complex32;

fn floats(gpu: &Gpu, dtype: DType, len: usize, value: impl Fn(usize) -> f64 + Sync) -> Outcome<Array> {
    Ok(match dtype {
        DType::Float64 => gpu::upload_array(gpu, Array1::from(data::generate(len, value)))?,
        _ => elementwise::cast(
            gpu,
            &gpu::upload_array(gpu, Array1::from(data::generate(len, |index| value(index) as f32)))?,
            dtype,
        )?,
    })
}

fn reducing<'a>(
    gpu: &'a Gpu,
    array: &'a Array,
    reduction: Reduction,
    options: Options<impl Sized + 'a>,
) -> impl Fn() + 'a {
    move || drop(reduction::reduce(gpu, array, reduction, &options).expect("the reduction works"))
}

fn summing<'a>(gpu: &'a Gpu, array: &'a Array) -> impl Fn() + 'a {
    reducing(gpu, array, Reduction::Sum, Options::new())
}

pub fn row(label: &str, run: &dyn Fn(), yardstick: &dyn Fn()) {
    let times = race(&[run, yardstick]);
    println!("| {label} | {:.3} | {:.2} |", times[0] * 1e3, times[0] / times[1]);
}

pub fn long_sums(gpu: &Gpu) -> Outcome {
    let size = data::long_len(gpu, 1) >> 20;
    heading(&format!("Sums of {size} MiB"), &["sum of", "ms", "over the ceiling"]);
    for dtype in [DType::Float32, DType::Float64] {
        let len = data::long_len(gpu, dtype.bytes());
        let array = floats(gpu, dtype, len, data::normal)?;
        let (ceiling, matrix) = (plain::ceiling(gpu, &array), layout::reshape(gpu, &array, &[-1, 1024])?);
        row(dtype.name(), &summing(gpu, &array), &ceiling);
        for (lanes, axis) in [("rows", 1), ("columns", 0)] {
            let sum = reducing(gpu, &matrix, Reduction::Sum, Options::new().axes([axis]));
            row(&format!("{dtype}, the {lanes} of {:?}", matrix.shape()), &sum, &ceiling);
        }
        let spread = floats(gpu, dtype, len, |index| data::spread(index, 100))?;
        row(&format!("{dtype} over 200 exponents"), &summing(gpu, &spread), &ceiling);
    }
    Ok(())
}

pub fn types(gpu: &Gpu) -> Outcome {
    heading("Extremes, and other types", &["reduction", "ms", "over the ceiling"]);
    for dtype in [DType::Float32, DType::Float64] {
        let array = floats(gpu, dtype, data::long_len(gpu, dtype.bytes()), data::normal)?;
        let ceiling = plain::ceiling(gpu, &array);
        for (name, reduction) in [("min", Reduction::Min), ("max", Reduction::Max)] {
            row(
                &format!("{name} of {dtype} {:?}", array.shape()),
                &reducing(gpu, &array, reduction, Options::new()),
                &ceiling,
            );
        }
    }
    for dtype in [DType::Bfloat16, DType::Uint8, DType::Int64, DType::Complex64] {
        let len = data::long_len(gpu, dtype.bytes());
        let array = match dtype {
            DType::Uint8 => gpu::upload_array(gpu, Array1::from_shape_fn(len, |index| data::random(index) as u8))?,
            DType::Int64 => {
                gpu::upload_array(gpu, Array1::from_shape_fn(len, |index| data::random(index) as i64 >> 30))?
            }
            DType::Complex64 => gpu::upload_array(
                gpu,
                Array1::from_shape_fn(len, |index| {
                    Complex32::new(data::normal(index) as f32, data::normal(len + index) as f32)
                }),
            )?,
            _ => floats(gpu, dtype, len, data::normal)?,
        };
        let (ceiling, matrix) = (plain::ceiling(gpu, &array), layout::reshape(gpu, &array, &[-1, 1024])?);
        for axes in [&[0, 1][..], &[0], &[1]] {
            let label = format!("sum of {dtype} {:?} over {axes:?}", matrix.shape());
            row(&label, &reducing(gpu, &matrix, Reduction::Sum, Options::new().axes(axes.to_vec())), &ceiling);
        }
    }
    Ok(())
}

pub fn kinds_of_data(gpu: &Gpu) -> Outcome {
    heading("Kinds of data", &["whole-array sum of", "ms", "over normal data"]);
    for (dtype, exponents) in [(DType::Float32, 126), (DType::Float64, 1022)] {
        let len = data::long_len(gpu, dtype.bytes());
        let normal = floats(gpu, dtype, len, data::normal)?;
        let rare = |index: usize| data::random(len + index).is_multiple_of(100);
        let mirrored = |value: &dyn Fn(usize) -> f64, index: usize| {
            if index < len / 2 { value(index) } else { -value(index - len / 2) }
        };
        let kinds: [(&str, &(dyn Fn(usize) -> f64 + Sync)); 6] = [
            ("uniform", &data::uniform),
            ("constant", &|_| 0.1),
            ("over the whole exponent range", &|index| data::spread(index, exponents)),
            ("normal pairs that cancel", &|index| mirrored(&data::normal, index)),
            ("whole-range pairs that cancel", &|index| mirrored(&|index| data::spread(index, exponents), index)),
            ("1% NaN, skipped", &|index| if rare(index) { f64::NAN } else { data::normal(index) }),
        ];
        for (name, value) in kinds {
            let options = Options::new().nan(if name.contains("NaN") { Nan::Skip } else { Nan::Propagate });
            let array = floats(gpu, dtype, len, value)?;
            row(&format!("{dtype}, {name}"), &reducing(gpu, &array, Reduction::Sum, options), &summing(gpu, &normal));
        }
        let cells = Array1::from_shape_fn(len, |index| (!rare(index)).then(|| data::normal(index)));
        let gappy = match dtype {
            DType::Float64 => gpu::upload_nullable(gpu, cells.view())?,
            _ => gpu::upload_nullable(gpu, cells.mapv(|cell| cell.map(|value| value as f32)).view())?,
        };
        row(&format!("{dtype}, 1% missing"), &summing(gpu, &gappy), &summing(gpu, &normal));
        let tenth = layout::slice(&normal, 0, 0, len / 10, 1)?;
        row(&format!("{dtype}, over a tenth as many elements"), &summing(gpu, &normal), &summing(gpu, &tenth));
    }
    Ok(())
}

pub fn reductions(gpu: &Gpu) -> Outcome {
    heading("Other reductions of one long float32 lane", &["reduction", "ms", "over the sum"]);
    let len = data::long_len(gpu, 4);
    let [array, other] = [0, len].map(|offset| floats(gpu, DType::Float32, len, |index| data::normal(offset + index)));
    let (array, other, all) = (array?, other?, Options::new());
    let sum = summing(gpu, &array);
    for (name, reduction) in [
        ("mean", Reduction::Mean),
        ("arg-max", Reduction::ArgMax),
        ("variance", Reduction::Variance { sample: false }),
        ("norm", Reduction::Norm(Order::Two)),
        ("product", Reduction::Product),
    ] {
        row(name, &reducing(gpu, &array, reduction, all.clone()), &sum);
    }
    row("dot", &|| drop(reduction::dot(gpu, &array, &other, &all).expect("the product works")), &sum);
    row("summary", &|| drop(reduction::summary(gpu, &array, &all).expect("the summary works")), &sum);
    let column = layout::slice(&array, 0, 0, 10_000_000, 1)?;
    let of_row: Vec<u32> = (0..10_000_000).map(|row| (data::random(row) % 1000) as u32).collect();
    let groups = || Groups::new(of_row.clone(), 1000).expect("the groups are in range");
    let grouped = || reducing(gpu, &column, Reduction::Sum, Options::new().groups(groups()));
    row("sum of 10^7 rows by 1,000 groups", &grouped(), &summing(gpu, &column));
    row("the same, the first time for those groups", &|| grouped()(), &summing(gpu, &column));
    Ok(())
}
