//! The released interface, item by item. A change that stops this file from compiling breaks users' programs.

use half::{bf16, f16};
use ndarray::{Array2, ArrayD, ArrayView2, arr1};
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::gpu::{self, Array, DeviceInfo, Element, Gpu, WgpuDeviceKind};
use nu_plugin_gpu::reduction::{self, Nan, Options, Order, Reduction, Summary};
use nu_plugin_gpu::{Axis, DType, Error, Message, Result, fft, layout};
use num_complex::{Complex32, Complex64};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::str::FromStr;

type Unary = fn(&Gpu, &Array) -> Result<Array>;
type Along = fn(&Gpu, &Array, Option<Axis>) -> Result<Array>;
type ByAxes = fn(&Array, &[i64]) -> Result<Array>;
type OnDeviceByAxes = fn(&Gpu, &Array, &[i64]) -> Result<Array>;

const _: fn() -> Result<Vec<DeviceInfo>> = gpu::devices;
const _: fn(WgpuDeviceKind) -> Result<Gpu> = gpu::open_device;
const _: fn(Option<&str>) -> Result<Gpu> = gpu::open_named;
const _: fn(&Gpu, Array2<f32>) -> Result<Array> = gpu::upload_array;
const _: fn(&Gpu, ArrayView2<f32>) -> Result<Array> = gpu::upload_view;
const _: fn(&Gpu, &Array) -> Result<ArrayD<f32>> = gpu::download_array;
const _: fn(&Gpu, &Array) -> Result<ArrayD<Option<f32>>> = gpu::download_nullable;
const _: fn(&Gpu) -> &DeviceInfo = Gpu::info;
const _: fn(&Array) -> &[usize] = Array::shape;
const _: fn(&Array) -> DType = Array::dtype;
const _: fn(&Array) -> Gpu = Array::gpu;
const _: fn(DType) -> &'static str = DType::name;
const _: fn(DType) -> usize = DType::bytes;

const _: fn(&Array) -> Array = layout::transpose;
const _: [ByAxes; 2] = [layout::permute, layout::flip];
const _: fn(&Array, i64, usize, usize, i64) -> Result<Array> = layout::slice;
const _: fn(&Array, i64, i64) -> Result<Array> = layout::index;
const _: fn(&Array, &[usize]) -> Result<Array> = layout::broadcast;
const _: [OnDeviceByAxes; 3] = [layout::reshape, fft::forward, fft::inverse];
const _: [Unary; 4] = [layout::contiguous, reduction::mean, elementwise::abs, elementwise::sqrt];

const _: [Along; 3] = [reduction::sum, reduction::min, reduction::max];
const _: fn(&Gpu, &Array, Reduction, &Options) -> Result<Array> = reduction::reduce;
const _: fn(&Gpu, &Array, &Array, &Options) -> Result<Array> = reduction::dot;
const _: fn(&Gpu, &Array, &Array) -> Result<Array> = reduction::matmul;
const _: fn(&Gpu, &Array, &Options) -> Result<Summary> = reduction::summary;

const _: fn(&Gpu, &Array, Operator, &Array) -> Result<Array> = elementwise::apply;
const _: fn(&Gpu, &Array, DType) -> Result<Array> = elementwise::cast;
const _: fn(&Gpu, f32, &[usize]) -> Result<Array> = elementwise::full;
const _: fn(&Gpu, usize, DType) -> Result<Array> = elementwise::identity;

const fn shared<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}
const fn plain<T: Clone + Debug + Send + Sync + UnwindSafe + RefUnwindSafe>() {}
const fn small<T: Copy + Debug + Eq + Send + Sync>() {}
const fn comparable<T: PartialEq>() {}
const fn named<T: Display + FromStr<Err = Error> + Hash>() {}
const fn error<T: std::error::Error + Send + Sync + 'static>() {}

const _: () = {
    shared::<(Gpu, Array, Summary)>();
    plain::<(Options, DeviceInfo)>();
    small::<(DType, Reduction, Order, Nan, Operator)>();
    comparable::<(Gpu, DeviceInfo)>();
    named::<DType>();
    error::<Error>();
};

#[test]
fn the_released_variants_and_fields() -> Result<()> {
    use DType::*;
    let ints = [i8::DTYPE, i16::DTYPE, i32::DTYPE, i64::DTYPE, u8::DTYPE, u16::DTYPE, u32::DTYPE, u64::DTYPE];
    assert_eq!(ints, [Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64]);
    let others =
        [bool::DTYPE, f16::DTYPE, bf16::DTYPE, f32::DTYPE, f64::DTYPE, Complex32::DTYPE, self::Complex64::DTYPE];
    assert_eq!(others, [Bool, Float16, Bfloat16, Float32, Float64, DType::Complex64, Complex128]);

    let gpu = gpu::open_named(None)?;
    let DeviceInfo { id, name, kind, driver, float64, .. } = gpu.info().clone();
    let _: (String, String, &'static str, String, bool) = (id, name, kind, driver, float64);
    let x = gpu::upload_array(&gpu, arr1(&[3.0f32, 4.0]))?;
    let options = Options::default().axes([0]).keep_dims(true).nan(Nan::Skip).out_dtype(Float64).chunks(2);
    let Summary { count, missing, nan, inf, min, max, mean, stddev, norm, .. } =
        reduction::summary(&gpu, &x, &options)?;
    let _: ([Array; 6], [Option<Array>; 2]) = ([count, missing, nan, inf, mean, stddev], [min, max]);
    assert_eq!(gpu::download_array::<f64>(&gpu, &norm)?, arr1(&[5.0]).into_dyn());

    use Reduction::*;
    let _ = [
        Sum,
        Mean,
        Min,
        Max,
        Variance { sample: true },
        Stddev { sample: true },
        Product,
        ArgMin,
        ArgMax,
        Count,
        Any,
        All,
    ];
    let _ = ([Order::One, Order::Two, Order::Infinity].map(Norm), Nan::Propagate);
    use Operator::*;
    let _ = [Add, Subtract, Multiply, Divide, Less, LessOrEqual, Greater, GreaterOrEqual];
    use Error::{Axis, Device, DeviceLost, Kernel, OutOfMemory, Shape, TooLarge, Type, Value};
    let _: [fn(String) -> Error; 4] = [Device, DeviceLost, OutOfMemory, Kernel];
    let _: [fn(Message) -> Error; 6] = [Axis, Shape, Type, Error::Options, Value, TooLarge];
    let file = Error::File { path: PathBuf::new(), problem: String::new().into() };
    let overflow = Error::Overflow { operation: "", dtype: "", column: None };
    let _ = [Error::NoVulkan, Error::Interrupted, Error::Empty(""), overflow, file];

    // The kind of an error is part of the interface.
    assert!(matches!(reduction::reduce(&gpu, &x, Sum, &Options::new().chunks(0)), Err(Error::Options(_))));
    assert!(matches!(reduction::reduce(&gpu, &x, Sum, &Options::new().out_dtype(Int8)), Err(Error::Options(_))));
    Ok(())
}
