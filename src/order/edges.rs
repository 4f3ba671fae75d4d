//! Finds the edges of a histogram's bins, and the keys at which a type's values cross them.

use crate::error::{Error, Result};
use crate::exact::{Decimal, Real, Total};
use crate::gpu::{Array, Gpu};
use crate::kernels::order::keys::Keys;
use crate::reduction::long::Elements;
use crate::reduction::{DecimalDictionary, finite_extremes};
use crate::shape::{DType, Kind};
use num_bigint::BigInt;

pub(crate) const MOST_BINS: usize = 1 << 20;

/// How a histogram's bins are chosen. Each bin includes its lower edge, and only the last bin includes its upper edge.
/// Ends and edges stand for their shortest decimals, so eight bins from 0 to 0.8 have edges at the tenths.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bins {
    /// This many bins of one width, from the least finite value to the greatest. If those are equal, each end moves
    /// outward by 0.5.
    Count(usize),
    /// This many bins of one width, from the first number to the second.
    Within(usize, [f64; 2]),
    /// The bins between these edges, which must rise.
    Edges(Vec<f64>),
}

/// The least and the greatest finite value of some arrays, if there are any.
#[derive(Default)]
pub struct Extremes(Option<[Real; 2]>);

impl Extremes {
    pub fn add(&mut self, gpu: &Gpu, array: &Array, dictionary: Option<&DecimalDictionary>) -> Result<()> {
        let mut found = Vec::from_iter(self.0.take().into_iter().flatten());
        for extreme in finite_extremes(gpu, array)? {
            found.extend(Elements::new(gpu, &extreme, dictionary)?.get(0));
        }
        found.sort_by(|a, b| a.order(b).expect("they are finite"));
        self.0 = found.first().zip(found.last()).map(|(low, high)| [low.clone(), high.clone()]);
        Ok(())
    }
}

pub struct Edges {
    pub floats: Vec<f64>,
    /// Whether the bins must take in every finite value, though an extreme may have been rounded inward.
    takes_all: bool,
}

/// The keys at which a type's values enter each bin, and the highest key that lies in any bin.
pub struct Crossings {
    /// The lowest key of each bin, for as many bins as start within the type's range.
    pub lowest: Vec<u128>,
    pub highest: u128,
}

impl Bins {
    pub(super) fn count(&self) -> usize {
        match self {
            Self::Count(count) | Self::Within(count, _) => *count,
            Self::Edges(edges) => edges.len().saturating_sub(1),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let count = self.count();
        match self {
            _ if count == 0 => Err(Error::Value("a histogram needs at least one bin, and so two edges".into())),
            _ if count > MOST_BINS => Err(Error::TooLarge(message!("{count} bins, and the limit is {MOST_BINS}"))),
            Self::Within(_, [low, high]) if !(low.is_finite() && high.is_finite() && low <= high) => Err(Error::Value(
                message!("a range has two finite ends, the lower first, and this has {low:?} and {high:?}"),
            )),
            Self::Edges(edges)
                if let Some(pair) =
                    edges.windows(2).find(|pair| pair[0].partial_cmp(&pair[1]).is_none_or(|order| order.is_ge())) =>
            {
                Err(Error::Value(message!("edges must rise, and {:?} is followed by {:?}", pair[0], pair[1])))
            }
            _ => Ok(()),
        }
    }
}

impl Edges {
    /// Computes the edges of bins that have been checked. The values have the type `dtype`, and if that is an int they
    /// are decimals times `10^scale`. `extremes` is called only if the bins depend on the values.
    pub fn new(bins: &Bins, dtype: DType, scale: u32, extremes: impl FnOnce() -> Result<Extremes>) -> Result<Self> {
        let as_written =
            |end: f64| if dtype.is_integer() { among_ints(end) } else { Decimal::shortest(end, DType::Float64) };
        let of_value = |end: Real| match dtype.is_integer() {
            true => Decimal { digits: Total::of(&end).finite.floor(), scale },
            false => Decimal::shortest(end.to_f64(), dtype),
        };
        let (count, ends) = match *bins {
            Bins::Edges(ref edges) => return Ok(Self { floats: edges.clone(), takes_all: false }),
            Bins::Within(count, ends) => (count, ends.map(as_written)),
            Bins::Count(count) => (count, extremes()?.0.map_or([0.0, 1.0].map(as_written), |ends| ends.map(of_value))),
        };
        // Equal ends move by a half, which needs one decimal place.
        let places = ends[0].scale.max(ends[1].scale).max(1);
        let ([mut low, mut high], one) = (ends.map(|end| end.floor_at(places)), BigInt::from(10).pow(places));
        if low == high {
            (low, high) = (low - &one / 2, high + &one / 2);
        }
        let divisor = Real::whole(one * count);
        let edge = |place: usize| Real::whole(&low * (count - place) + &high * place).over(&divisor).to_f64();
        Ok(Self { floats: (0..=count).map(edge).collect(), takes_all: matches!(bins, Bins::Count(_)) })
    }

    pub fn bins(&self) -> usize {
        self.floats.len() - 1
    }

    /// Returns, for decimals of a scale, the least digits that lie in each bin, and then the least that lie above the
    /// last bin.
    pub(super) fn first_digits(&self, scale: u32) -> Vec<BigInt> {
        let first = |(place, &edge): (usize, &f64)| match (place, place == self.bins()) {
            (0, _) if self.takes_all => digits_beside(f64::MIN, scale, true),
            (_, true) => digits_beside(if self.takes_all { f64::MAX } else { edge }, scale, false) + 1,
            _ => digits_beside(edge, scale, true),
        };
        self.floats.iter().enumerate().map(first).collect()
    }

    /// Rounds each edge to its nearest value of a float type, so that the `float32` 0.7 lies on the edge 0.7. An edge
    /// stays as it is if the type cannot tell it from the next, from zero or from an infinity.
    fn nearest_in(&self, dtype: DType) -> Vec<f64> {
        let round = |&edge: &f64| Real::from_f64(edge).rounded_to(dtype).expect("it is a float type").to_f64();
        let nearest: Vec<f64> = self.floats.iter().map(round).collect();
        let edge = |(place, &own): (usize, &f64)| {
            let is_shared = [place.wrapping_sub(1), place + 1].iter().any(|&next| nearest.get(next) == Some(&own));
            if own.is_finite() && own != 0.0 && !is_shared { own } else { self.floats[place] }
        };
        nearest.iter().enumerate().map(edge).collect()
    }

    /// Returns the crossings for values of `dtype` and `scale`, as in [`Self::new`], which kernels read with `keys`.
    /// Returns `None` if no such value lies in a bin.
    pub(super) fn crossings(&self, dtype: DType, keys: Keys, scale: u32) -> Option<Crossings> {
        let is_narrow_float = !dtype.is_integer() && dtype != DType::Float64;
        let mut edges = if is_narrow_float { self.nearest_in(dtype) } else { self.floats.clone() };
        if self.takes_all {
            (edges[0], edges[self.bins()]) = (f64::MIN, f64::MAX);
        }
        let highest = key_beside(edges.pop()?, keys, scale, false)?;
        let lowest =
            edges.into_iter().map_while(|edge| key_beside(edge, keys, scale, true).filter(|&key| key <= highest));
        Some(Crossings { lowest: lowest.collect(), highest }).filter(|crossings| !crossings.lowest.is_empty())
    }
}

/// Returns the decimal that a finite edge stands for. From 2^53 on that is the edge's exact value, since its shortest
/// decimal is another int.
fn among_ints(edge: f64) -> Decimal {
    if edge.abs() < 2f64.powi(f64::MANTISSA_DIGITS as i32) {
        return Decimal::shortest(edge, DType::Float64);
    }
    Decimal { digits: Total::of(&Real::from_f64(edge)).finite.floor(), scale: 0 }
}

/// Returns the digits of the decimal of a scale that is nearest to an edge on one side: at or above the edge if `above`
/// is set, and otherwise at or below it.
pub fn digits_beside(edge: f64, scale: u32, above: bool) -> BigInt {
    let edge = among_ints(edge.clamp(f64::MIN, f64::MAX));
    if above { edge.ceil_at(scale) } else { edge.floor_at(scale) }
}

/// Works as [`digits_beside`] does, but returns the key of a value of the keys' type. Returns `None` if an int type has
/// no value on that side.
fn key_beside(edge: f64, keys: Keys, scale: u32, above: bool) -> Option<u128> {
    if keys.dtype.is_integer() {
        let bits = 8 * keys.dtype.bytes();
        let least = if keys.dtype.kind() == Kind::Signed { -1i128 << (bits - 1) } else { 0 };
        let (offset, last) = (digits_beside(edge, scale, above) - least, BigInt::from(keys.largest()));
        let is_beyond = if above { offset > last } else { offset < BigInt::ZERO };
        return u128::try_from(offset.clamp(BigInt::ZERO, last)).ok().filter(|_| !is_beyond);
    }
    let nearest = edge as f32;
    let value = match f64::from(nearest) {
        _ if keys.dtype == DType::Float64 => edge,
        wide if above && wide < edge => nearest.next_up().into(),
        wide if !above && wide > edge => nearest.next_down().into(),
        wide => wide,
    };
    // The two zeros are equal but have different keys, so an edge at zero takes the key that lets both in.
    let signed = if value != 0.0 {
        value
    } else if above {
        -0.0
    } else {
        0.0
    };
    Some(keys.of_value(&Real::from_f64(signed)))
}
