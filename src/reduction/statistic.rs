//! The statistics that lanes can be accumulated for: a single reduction, or a statistic with several results or inputs.

use super::formulas::Reduction;
use super::formulas::sum::Sum;
use super::formulas::weighted::WeightedMean;
use super::logsumexp::logsumexp;
use super::options::{Nan, Options};
use super::task::{Request, Task};
use super::{pairs, summary, whole};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::kernels::state::NanPolicy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    One(Reduction),
    /// The counts and statistics that [`Summary::of`](super::Summary::of) takes.
    Summary,
    /// The dot product of the two inputs that [`factors`](super::factors) gives.
    Dot,
    /// The weighted mean of two inputs as for a dot product, with the weights second.
    WeightedMean,
    /// The logsumexp, which takes two passes and so has no state.
    LogSumExp,
    /// Reductions that agree on what NaN does, and share one state. The number has a bit for each, in the order of
    /// [`Reduction::all`].
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only tables make it"))]
    Several(u32),
}

impl Statistic {
    /// Returns the reductions of [`Self::Several`], in the order of their results. Any other statistic is its own only
    /// part.
    pub fn parts(self) -> Vec<Self> {
        let Self::Several(bits) = self else { return vec![self] };
        let all = Reduction::all().into_iter().enumerate();
        all.filter(|(place, _)| bits >> place & 1 == 1).map(|(_, reduction)| Self::One(reduction)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::One(reduction) => reduction.name(),
            Self::Summary => "summary",
            Self::Dot => "dot product",
            Self::WeightedMean => "weighted mean",
            Self::LogSumExp => "logsumexp",
            Self::Several(_) => self.parts()[0].name(),
        }
    }

    /// Returns the statistic's name in a stored state, if it has one.
    pub fn stored_as(self) -> Option<&'static str> {
        match self {
            Self::One(reduction) => reduction.descriptor().facts().stored_as,
            Self::Summary => Some("summary"),
            Self::Dot | Self::WeightedMean | Self::LogSumExp | Self::Several(_) => None,
        }
    }

    pub(super) fn from_stored(name: &str) -> Option<Self> {
        let mut all = Reduction::all().into_iter().map(Self::One).chain([Self::Summary]);
        all.find(|statistic| statistic.stored_as() == Some(name))
    }

    /// Returns whether this is a reduction that reads a second input. If it is given none, the elements' positions
    /// stand in.
    pub fn takes_pairs(self) -> bool {
        matches!(self, Self::One(reduction) if reduction.descriptor().facts().takes_pairs())
    }

    pub(super) fn skips_nan(self, options: &Options) -> bool {
        match self {
            Self::One(reduction) => reduction.descriptor().facts().nan_policy(options) != NanPolicy::Propagate,
            Self::Summary | Self::Dot | Self::WeightedMean | Self::LogSumExp => options.nan == Some(Nan::Skip),
            Self::Several(_) => self.parts()[0].skips_nan(options),
        }
    }

    pub fn task(self, request: &Request) -> Result<Task> {
        match self {
            Self::One(reduction) => Task::single(reduction.descriptor(), request),
            Self::Summary => summary::task(request),
            Self::Dot => Ok(Task { name: self.name(), ..Task::single(Box::new(Sum::OF_PRODUCTS), request)? }),
            Self::WeightedMean => Task::single(Box::new(WeightedMean), request),
            Self::LogSumExp => Err(Error::Options("a logsumexp needs all its elements at once".into())),
            Self::Several(_) => {
                let descriptor =
                    |part| if let Self::One(reduction) = part { Some(reduction.descriptor()) } else { None };
                Task::of(self.parts().into_iter().filter_map(descriptor).collect(), request)
            }
        }
    }

    /// Returns the statistic's results over complete inputs, to which no more data will be added.
    pub fn of(self, gpu: &Gpu, inputs: &[&Array], options: &Options) -> Result<Vec<Array>> {
        if self == Self::LogSumExp {
            return Ok(vec![logsumexp(gpu, inputs[0], options)?]);
        }
        if let ([array], true) = (inputs, self.takes_pairs()) {
            return self.of(gpu, &pairs::with_positions(gpu, array, options, 0)?.each_ref(), options);
        }
        whole::reduce(gpu, inputs, options, |request| self.task(request))
    }
}

#[cfg(feature = "files")]
impl Statistic {
    pub fn several(reductions: impl IntoIterator<Item = Reduction>) -> Self {
        let bit =
            |reduction| 1 << Reduction::all().into_iter().position(|own| own == reduction).expect("all are listed");
        Self::Several(reductions.into_iter().map(bit).fold(0, |bits, bit| bits | bit))
    }

    /// Returns whether the statistic needs all its elements at once, so that no accumulator takes it.
    pub fn needs_all_elements(self, has_decimals: bool) -> bool {
        self == Self::LogSumExp || has_decimals && self == Self::One(Reduction::Product)
    }
}
