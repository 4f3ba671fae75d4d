//! Computes `ln Σeˣ = m + ln(1 + t)`, where `m` is the greatest element, and `t` is the exact sum of `eˣ⁻ᵐ` over all
//! the others.
//!
//! No term is above 1, so nothing overflows. The terms that are exactly 1 are counted rather than added, which keeps
//! every digit of a small `t`.
//!
//! That takes two reductions: the greatest of each lane, and then the sum of the terms, which are computed a portion at
//! a time.

use super::descriptor::{Descriptor, Facts, ResultType, Units, WithoutValues};
use super::formulas::Reduction;
use super::options::{Nan, Options};
use super::partition::Partition;
use super::task::{Request, Task};
use super::whole;
use crate::error::Result;
use crate::exact::{self, Dyadic, LaneState, Monomial};
use crate::gpu::{self, Array, Gpu};
use crate::kernels::map::{Map, Mapping, Types};
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::real::{self, FINITE, NAN, Real};
use crate::kernels::number::wide::Wide;
use crate::kernels::number::{complex, exponential, logarithm};
use crate::kernels::reduce::Finish;
use crate::kernels::state::{Component, Counter, NanPolicy, ResultSpec, Totals};
use crate::layout;
use crate::plan::MapCost;
use crate::shape::{DType, Layout};
use cubecl::prelude::*;

/// Below 2 to this power, `1 + t` would lose digits of `t`, and `t - t²/2` has all that a `float64` keeps of its
/// logarithm.
const SMALL_EXPONENT: i32 = -32;

/// Decodes an input in the common type of the map, with `len` words of digits.
#[cube]
fn decoded(element: &Wide, #[comptime] which: usize, #[comptime] types: Types, #[comptime] len: usize) -> Real {
    let converted = element::convert(element, comptime!(types.inputs[which]), types.common);
    let number = element::decode(&converted.words, types.common, len);
    real::copied(number.index(0usize))
}

/// The map that gives the term `eˣ⁻ᵐ`, or NaN where `x` is `m`. The term is 0 if either is not finite: then `x` adds
/// nothing, or `m` is the result.
struct ShiftedExp;

#[cube]
impl Map for ShiftedExp {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let words = comptime!(types.common.part_words());
        let len = comptime!(words + 1);
        let distance = real::add(&decoded(a, 0usize, types, len), &real::negated(&decoded(b, 1usize, types, len)));
        let term = real::choose(
            distance.kind == FINITE,
            &exponential::exp(&distance, words, types.is_native),
            &real::zero(len),
        );
        let marked = real::choose(real::is_zero(&distance), &real::special(false, NAN, len), &term);
        element::encode(&complex::from_real(marked), types.out, false)
    }
}

/// The reduction that gives `t`: the sum of the terms, with 1 for each NaN among them but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct SumOfOthers;

impl Descriptor for SumOfOthers {
    fn facts(&self) -> Facts {
        Facts {
            name: "logsumexp",
            stored_as: None,
            components: vec![Component::Count(Counter::Nan), Component::Sum(Monomial::A)],
            nan: NanPolicy::Skip,
            units: Units::Refused,
            without_values: WithoutValues::Identity,
        }
    }

    fn result_type(&self, _terms: DType) -> Result<ResultType> {
        Ok(ResultType::Exact(DType::Float64))
    }

    fn digits(&self, out: DType) -> usize {
        out.part_words() + 1
    }

    fn finish_on_host(&self, lane: &LaneState) -> Vec<exact::Real> {
        let mut total = Dyadic::whole(i128::from(lane.nan) - 1);
        total.add(&lane.sums.get(Monomial::A).finite);
        vec![total.value()]
    }
}

#[cube]
impl Finish for SumOfOthers {
    fn finish(totals: &Totals, #[comptime] _this: Self, #[comptime] spec: ResultSpec) -> Encoded {
        let ties = real::from_count(&totals.counter(Counter::Nan, spec), spec.digits);
        let sum = totals.sum(Monomial::A, spec);
        let total = real::add(&real::add(&ties, &real::negated(&real::one(spec.digits))), sum.index(0usize));
        element::encode(&complex::from_real(total), spec.out, false)
    }
}

/// The map that gives `m + ln(1 + t)`, worked out as for `float64`.
struct AddLog1p;

#[cube]
impl Map for AddLog1p {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let words = comptime!(types.common.part_words());
        let len = comptime!(words + 1);
        let greatest = decoded(a, 0usize, types, len);
        let others = decoded(b, 1usize, types, len);
        let of_small = real::add(&others, &real::negated(&real::scaled(&real::multiply(&others, &others), -1i32)));
        let of_any = logarithm::ln(&real::add(&real::one(len), &others), words);
        let total = real::add(&greatest, &real::choose(others.exponent < SMALL_EXPONENT, &of_small, &of_any));
        element::encode(&complex::from_real(real::choose(greatest.kind == FINITE, &total, &greatest)), types.out, false)
    }
}

/// Returns the type of the results, which is that of a mean.
fn result_type(array: &Array, options: &Options) -> Result<DType> {
    array.dtype().check_real("logsumexp")?;
    let request = Request { types: array.dtype().into(), masked: false, empty: false, uneven: false, options };
    let out = request.out(&*Reduction::Mean.descriptor())?;
    out.check_real("logsumexp").map(|()| out)
}

/// Returns the logsumexp of lanes along axes, or of groups.
fn of_lanes(gpu: &Gpu, array: &Array, partition: &Partition, out: DType, options: &Options) -> Result<Array> {
    let of = |array: &Array, descriptor: Box<dyn Descriptor>, nan: Option<Nan>| {
        let options = Options { nan, out_dtype: None, ..options.clone() };
        whole::reduce(gpu, &[array], &options, |request| Task::single(descriptor, request)).map(|mut all| all.remove(0))
    };
    let greatest = of(array, Reduction::Max.descriptor(), options.nan.or(Some(Nan::Propagate)))?;
    let for_each_element = match partition {
        Partition::Along(split) => {
            let with_ones =
                (0..).zip(array.shape()).map(|(axis, &len)| if split.axes.contains(&axis) { 1 } else { len });
            greatest.viewed(Layout::packed(&Vec::from_iter(with_ones)).broadcast(array.shape())?)
        }
        Partition::Groups(groups) => {
            gpu::take(gpu, &greatest, &Vec::from_iter(groups.of_rows().iter().map(|&group| group as usize)))?
        }
        Partition::Chunks { .. } => unreachable!("chunks become lanes along an axis"),
    };
    let term_type = array.dtype().fractional().common(out);
    let terms =
        gpu::map_on_demand::<ShiftedExp>(gpu, &[array, &for_each_element], &Mapping::exponentiating(term_type))?;
    let others = of(&terms, Box::new(SumOfOthers), None)?;
    let restoring = Mapping { cost: MapCost::LONG, ..Mapping::new(DType::Float64, out) };
    Ok(gpu::map::<AddLog1p>(gpu, &[&greatest, &others], &restoring)?.0)
}

/// Returns `ln Σeˣ` of each lane, with the same bits on every device and for every layout. The result is typed as the
/// mean.
///
/// It never overflows, and is within 2 ulps of the larger of the result and its distance from the greatest element. An
/// empty lane, or one of only `-inf`, gives `-inf`. A lane whose cells are all missing is missing.
///
/// ```
/// use nu_plugin_gpu::gpu;
/// use nu_plugin_gpu::reduction::{self, Options};
///
/// let gpu = gpu::open_named(None)?;
/// let logits = gpu::upload_array(&gpu, ndarray::array![[1000.0, -1000.0], [0.0, 0.0]])?;
/// let totals = reduction::logsumexp(&gpu, &logits, &Options::new().axes([1]))?;
/// assert_eq!(gpu::download_array::<f64>(&gpu, &totals)?, ndarray::array![1000.0, std::f64::consts::LN_2].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn logsumexp<Lanes>(gpu: &Gpu, array: &Array, options: &Options<Lanes>) -> Result<Array> {
    let options = &options.unmarked();
    let (out, partition) = (result_type(array, options)?, Partition::new(array.shape(), options)?);
    // Only floats have a maximum of no elements.
    let array = &if array.len() == 0 { gpu::cast(gpu, array, DType::Float64)?.0 } else { array.clone() };
    let Partition::Chunks { axis, len, .. } = partition else { return of_lanes(gpu, array, &partition, out, options) };
    let (rows, options) =
        (layout::with_axis_first(array, axis), Options { nan: options.nan, ..Options::new().axes([1]) });
    let (whole, tail) = (rows.shape()[0] / len, rows.shape()[0] % len);
    let mut runs = vec![rows.layout.chunked(0, 0, whole, len.min(rows.shape()[0]))];
    runs.extend((tail > 0).then(|| rows.layout.chunked(0, whole * len, 1, tail)));
    let of_runs = |runs: Layout| {
        of_lanes(gpu, &rows.viewed(runs.clone()), &Partition::new(&runs.shape, &options)?, out, &options)
    };
    let parts = runs.into_iter().map(of_runs).collect::<Result<_>>()?;
    Ok(layout::with_axis_first(&gpu::joined(gpu, parts)?, axis))
}
