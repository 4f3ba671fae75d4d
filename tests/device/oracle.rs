//! What each reduction of a lane must give.

use crate::data::Cell;
use crate::exact::{Exact, Format, parts};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::reduction::{Nan, Order, Reduction};
use num_bigint::BigInt;

/// An int result that does not fit.
#[derive(Clone, Copy, Debug)]
pub struct Overflow;

pub fn result_type(reduction: Reduction, dtype: DType) -> DType {
    let widened = if matches!(dtype, Float16 | Bfloat16) { Float32 } else { dtype };
    let whole = matches!(Format::of(dtype), Format::Int { .. });
    match reduction {
        Reduction::Min | Reduction::Max => dtype,
        Reduction::Sum | Reduction::Product if whole && dtype != Uint64 => Int64,
        Reduction::Sum | Reduction::Product => widened,
        Reduction::ArgMin | Reduction::ArgMax | Reduction::Count => Int64,
        Reduction::Any | Reduction::All => Bool,
        Reduction::Slope => Float64,
        _ if whole => Float64,
        Reduction::Mean => widened,
        _ if matches!(widened, Float32 | Complex64) => Float32,
        _ => Float64,
    }
}

fn encode_parts(out: DType, values: &[Exact], scale: &BigInt) -> Result<Cell, Overflow> {
    let mut bits = [0; 2];
    for (bits, value) in bits.iter_mut().zip(values) {
        *bits = Format::of(out).encode(value, scale).ok_or(Overflow)?;
    }
    Ok(Some(bits))
}

/// What a lane gives if skipping NaN has left it without values.
pub fn nan_of(out: DType) -> Cell {
    encode_parts(out, &vec![Exact::Nan; parts(out)], &1.into()).unwrap()
}

fn decode(dtype: DType, bits: [u64; 2]) -> Vec<Exact> {
    bits[..parts(dtype)].iter().map(|&bits| Format::of(dtype).decode(bits)).collect()
}

fn multiply(a: &[Exact], b: &[Exact]) -> Vec<Exact> {
    match (a, b) {
        ([a, b], [c, d]) => vec![a.times(c).plus(b.times(d).negated()), a.times(d).plus(b.times(c))],
        _ => vec![a[0].times(&b[0])],
    }
}

fn sums(values: &[Vec<Exact>], dtype: DType) -> Vec<Exact> {
    (0..parts(dtype)).map(|part| Exact::total(values.iter().map(|value| value[part].clone()))).collect()
}

pub fn dot(dtype: DType, pairs: impl Iterator<Item = (Cell, Cell)>) -> Result<Cell, Overflow> {
    let products: Vec<_> = pairs.filter_map(|(a, b)| Some(multiply(&decode(dtype, a?), &decode(dtype, b?)))).collect();
    encode_parts(result_type(Reduction::Sum, dtype), &sums(&products, dtype), &Format::of(dtype).one().pow(2))
}

/// Each value's distance from their mean, times their number. Nothing unless all are finite.
fn deviations(values: &[Exact]) -> Option<Vec<BigInt>> {
    let finite = |value: &Exact| if let Exact::Finite(units) = value { Some(units.clone()) } else { None };
    let values = values.iter().map(finite).collect::<Option<Vec<_>>>()?;
    let total: BigInt = values.iter().sum();
    Some(values.iter().map(|value| value * values.len() - &total).collect())
}

/// The skewness or the kurtosis, by the formulas of the textbooks.
fn shape_of(reduction: Reduction, result: Format, values: &[Exact]) -> Option<u64> {
    let (nan, n) = (result.encode(&Exact::Nan, &1.into()), BigInt::from(values.len()));
    let Some(deviations) = deviations(values) else { return nan };
    // No common factor of the deviations changes either, and without it they are far shorter.
    let zeros = deviations.iter().filter_map(BigInt::trailing_zeros).min().unwrap_or(0);
    let sum = |power: u32| deviations.iter().map(|deviation| (deviation >> zeros).pow(power)).sum::<BigInt>();
    let squares = sum(2);
    let (dividend, divisor): (BigInt, BigInt) = match reduction {
        Reduction::Skewness { sample: false } => (&n * sum(3).pow(2), squares.pow(3)),
        Reduction::Skewness { .. } => (n.pow(2) * (&n - 1) * sum(3).pow(2), (&n - 2u8).pow(2) * squares.pow(3)),
        Reduction::Kurtosis { sample: false } => (&n * sum(4) - 3 * squares.pow(2), squares.pow(2)),
        _ => (
            (&n + 1) * &n * (&n - 1) * sum(4) - 3 * (&n - 1u8).pow(2) * squares.pow(2),
            (&n - 2) * (&n - 3) * squares.pow(2),
        ),
    };
    match reduction {
        _ if divisor == BigInt::ZERO => nan,
        Reduction::Kurtosis { .. } => result.encode(&Exact::Finite(dividend), &divisor),
        _ => Some(
            result.encode_root(&Exact::Finite(dividend), &divisor)?
                | if sum(3) < BigInt::ZERO { result.sign_bit() } else { 0 },
        ),
    }
}

/// The slope of the first side against the second. The sides are the digits of decimals with these `scales`.
pub fn slope(dtypes: [DType; 2], scales: [u32; 2], nan: Option<Nan>, [y, x]: [&[Cell]; 2]) -> Cell {
    let out = if dtypes[0] == dtypes[1] { result_type(Reduction::Mean, dtypes[0]) } else { Float64 };
    let formats = dtypes.map(Format::of);
    let mut pairs = Vec::from_iter(
        y.iter().zip(x).filter_map(|(y, x)| Some([formats[0].decode((*y)?[0]), formats[1].decode((*x)?[0])])),
    );
    pairs.first()?;
    pairs.retain(|pair| nan != Some(Nan::Skip) || !pair.contains(&Exact::Nan));
    let [Some(y), Some(x)] =
        [0, 1].map(|side| deviations(&Vec::from_iter(pairs.iter().map(|pair| pair[side].clone()))))
    else {
        return nan_of(out);
    };
    let [y_unit, x_unit] = [0, 1].map(|side| formats[side].one() * BigInt::from(10).pow(scales[side]));
    let (products, squares): (BigInt, BigInt) =
        (y.iter().zip(&x).map(|(y, x)| y * x).sum(), x.iter().map(|x| x * x).sum());
    if squares == BigInt::ZERO {
        return nan_of(out);
    }
    Some([Format::of(out).encode(&Exact::Finite(products * x_unit), &(squares * y_unit))?, 0])
}

/// The index of the first element that decides an extreme.
fn decisive(format: Format, kept: &[(usize, [u64; 2])], lowest: bool) -> Option<usize> {
    let rank = |bits: u64| match (format, format.decode(bits)) {
        (_, Exact::Nan) => i128::MAX,
        (Format::Int { .. }, Exact::Finite(value)) => i128::try_from(value).unwrap() * if lowest { -1 } else { 1 },
        _ => {
            (2 * i128::from(bits & !format.sign_bit()) + 1)
                * if (bits & format.sign_bit() != 0) == lowest { 1 } else { -1 }
        }
    };
    kept.iter().rev().max_by_key(|(_, bits)| rank(bits[0])).map(|&(index, _)| index)
}

pub fn reduce(
    reduction: Reduction,
    dtype: DType,
    out: DType,
    nan: Option<Nan>,
    lane: &[Cell],
) -> Result<Cell, Overflow> {
    use Reduction::*;
    let (format, result) = (Format::of(dtype), Format::of(out));
    let skips = nan.map_or(matches!(reduction, Min | Max | ArgMin | ArgMax), |nan| nan == Nan::Skip);
    let present = lane.iter().enumerate().filter_map(|(index, cell)| Some((index, (*cell)?)));
    let kept: Vec<_> = present.filter(|&(_, bits)| !skips || !decode(dtype, bits).contains(&Exact::Nan)).collect();
    let values: Vec<Vec<Exact>> = kept.iter().map(|&(_, bits)| decode(dtype, bits)).collect();
    let (count, one) = (kept.len(), format.one());
    let squares = |values: &[Exact]| Exact::total(values.iter().map(|x| x.times(x)));
    let magnitudes = || values.iter().map(|x| if x[0].is_negative() { x[0].negated() } else { x[0].clone() });
    let real = |bits: Option<u64>| Ok(Some([bits.ok_or(Overflow)?, 0]));
    let nonzero = |value: &Vec<Exact>| !value.iter().all(Exact::is_zero);
    match reduction {
        Sum => encode_parts(out, &sums(&values, dtype), &one),
        Count => real(Some(count as u64)),
        Norm(Order::One) => encode_parts(out, &[Exact::total(magnitudes())], &one),
        Norm(Order::Two) => real(result.encode_root(&squares(&values.concat()), &one.pow(2))),
        Norm(_) => real(Some(magnitudes().filter_map(|x| result.encode(&x, &one)).max().unwrap_or(0))),
        Product => {
            let identity = [Exact::Finite(1.into()), Exact::Finite(0.into())];
            let product =
                values.iter().cloned().reduce(|a, b| multiply(&a, &b)).unwrap_or(identity[..parts(dtype)].to_vec());
            encode_parts(out, &product, &one.pow(count as u32))
        }
        Min | Max if lane.is_empty() => real(result.encode(&Exact::Infinite { negative: reduction == Max }, &one)),
        Slope => {
            let positions = Vec::from_iter((0..lane.len() as u64).map(|position| Some([position, 0])));
            Ok(slope([dtype, Int64], [0; 2], nan, [lane, &positions]))
        }
        Min | Max | Mean | Variance { .. } | Stddev { .. } | Skewness { .. } | Kurtosis { .. }
            if count == 0 && lane.iter().any(Option::is_some) =>
        {
            Ok(nan_of(out))
        }
        _ if count == 0 && !lane.is_empty() => Ok(None),
        Any => real(Some(values.iter().any(nonzero).into())),
        All => real(Some(values.iter().all(nonzero).into())),
        ArgMin | ArgMax => real(decisive(format, &kept, reduction == ArgMin).map(|index| index as u64)),
        Min | Max => {
            let bits = lane[decisive(format, &kept, reduction == Min).unwrap()].unwrap()[0];
            let sign = if bits == format.sign_bit() && bits != 0 { result.sign_bit() } else { 0 };
            real(result.encode(&format.decode(bits), &one).map(|bits| bits | sign))
        }
        Mean => encode_parts(out, &sums(&values, dtype), &(one * count)),
        Variance { sample } | Stddev { sample } => {
            let spread = match (squares(&values.concat()), squares(&sums(&values, dtype))) {
                (Exact::Finite(squares), Exact::Finite(sum)) if count > usize::from(sample) => {
                    Exact::Finite(squares * count - sum)
                }
                _ => Exact::Nan,
            };
            let scale = one.pow(2) * count * (count - usize::from(sample));
            real(if matches!(reduction, Stddev { .. }) {
                result.encode_root(&spread, &scale)
            } else {
                result.encode(&spread, &scale)
            })
        }
        Skewness { .. } | Kurtosis { .. } => real(shape_of(reduction, result, &values.concat())),
        _ => unreachable!("{reduction:?} has no oracle"),
    }
}
