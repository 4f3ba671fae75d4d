//! The edges of a histogram's bins, and the keys at which a type's values cross them.

use crate::error::{Error, Result};
use crate::exact::{Dyadic, Real, Total};
use crate::gpu::{self, Array, Gpu};
use crate::kernels::order::keys::Keys;
use crate::reduction::finite_extremes;
use crate::shape::{DType, Kind};
use num_bigint::BigInt;

const MOST_BINS: usize = 1 << 20;

/// How a histogram's bins are chosen. Each includes its lower edge, and only the last its upper one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bins {
    /// So many of one width, from the least finite value to the greatest. If those are equal, they move 0.5 apart each.
    Count(usize),
    /// So many of one width, from the first number to the second.
    Within(usize, [f64; 2]),
    /// Those between these edges, which rise.
    Edges(Vec<f64>),
}

/// The least and the greatest finite value of some arrays, if there are any.
#[derive(Default)]
pub struct Extremes(Option<[Real; 2]>);

impl Extremes {
    pub fn add(&mut self, gpu: &Gpu, array: &Array) -> Result<()> {
        let mut found = Vec::from_iter(self.0.take().into_iter().flatten());
        for extreme in finite_extremes(gpu, array)? {
            let values = gpu::download_values(gpu, &extreme)?;
            let bits = values.bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            found.extend((!values.missing.contains(&true)).then(|| Real::from_bits(bits, values.dtype)));
        }
        found.sort_by(|a, b| a.order(b).expect("they are finite"));
        self.0 = found.first().zip(found.last()).map(|(low, high)| [low.clone(), high.clone()]);
        Ok(())
    }
}

pub struct Edges {
    pub floats: Vec<f64>,
    /// Whether they are to take in every finite value, though an extreme may have been rounded inward.
    takes_all: bool,
}

/// The keys of a type's values that lie in any bin.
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
            _ if count > MOST_BINS => Err(Error::TooLarge(format!("{count} bins, and the limit is {MOST_BINS}"))),
            Self::Within(_, [low, high]) if !(low.is_finite() && high.is_finite() && low <= high) => Err(Error::Value(
                format!("a range has two finite ends, the lower first, and this has {low:?} and {high:?}"),
            )),
            Self::Edges(edges)
                if let Some(pair) =
                    edges.windows(2).find(|pair| pair[0].partial_cmp(&pair[1]).is_none_or(|order| order.is_ge())) =>
            {
                Err(Error::Value(format!("edges must rise, and {:?} is followed by {:?}", pair[0], pair[1])))
            }
            _ => Ok(()),
        }
    }
}

impl Edges {
    /// The bins must have been checked. `extremes` is asked only if they are needed, and are decimals times `10^scale`.
    pub fn new(bins: &Bins, scale: u32, extremes: impl FnOnce() -> Result<Extremes>) -> Result<Self> {
        let (count, ends, scale) = match *bins {
            Bins::Edges(ref edges) => return Ok(Self { floats: edges.clone(), takes_all: false }),
            Bins::Within(count, ends) => (count, ends.map(Real::from_f64), 0),
            Bins::Count(count) => {
                extremes()?.0.map_or((count, [0.0, 1.0].map(Real::from_f64), 0), |ends| (count, ends, scale))
            }
        };
        let [mut low, mut high] = ends.map(|end| Total::of(&end).finite);
        let one = BigInt::from(10).pow(scale);
        if low == high {
            let half = Dyadic::new(one.clone(), -1);
            (low, high) = (low.minus(&half), high.minus(&half.negated()));
        }
        let divisor = Real::whole(one * count);
        let edge = |place: usize| {
            let mut sum = low.times_whole(count - place);
            sum.add(&high.times_whole(place));
            sum.value().over(&divisor).to_f64()
        };
        Ok(Self { floats: (0..=count).map(edge).collect(), takes_all: matches!(bins, Bins::Count(_)) })
    }

    pub fn bins(&self) -> usize {
        self.floats.len() - 1
    }

    /// For a type that kernels read, whose values are decimals times `10^scale`. Nothing if none lies in a bin.
    pub(super) fn crossings(&self, keys: Keys, scale: u32) -> Option<Crossings> {
        let mut edges = self.floats.clone();
        if self.takes_all {
            (edges[0], edges[self.bins()]) = (f64::MIN, f64::MAX);
        }
        let highest = key_beside(edges.pop()?, keys, scale, false)?;
        let lowest =
            edges.into_iter().map_while(|edge| key_beside(edge, keys, scale, true).filter(|&key| key <= highest));
        Some(Crossings { lowest: lowest.collect(), highest }).filter(|crossings| !crossings.lowest.is_empty())
    }
}

/// The key of the type's nearest value that is at least an edge if it is to lie `above`, and otherwise at most.
fn key_beside(edge: f64, keys: Keys, scale: u32, above: bool) -> Option<u128> {
    if keys.dtype.is_integer() {
        let bits = 8 * keys.dtype.bytes();
        let least = if keys.dtype.kind() == Kind::Signed { -1i128 << (bits - 1) } else { 0 };
        let scaled =
            Total::of(&Real::from_f64(edge.clamp(f64::MIN, f64::MAX))).finite.times_whole(BigInt::from(10).pow(scale));
        let (offset, last) =
            (if above { -scaled.negated().floor() } else { scaled.floor() } - least, BigInt::from(keys.largest()));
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
    // The two zeros are equal, and have keys of their own.
    let signed = if value != 0.0 {
        value
    } else if above {
        -0.0
    } else {
        0.0
    };
    Some(keys.of_value(&Real::from_f64(signed)))
}
