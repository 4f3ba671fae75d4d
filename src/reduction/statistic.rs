//! Whatever lanes can be accumulated for: one reduction, or one of those that have several results or inputs.

use super::formulas::Reduction;
use super::formulas::sum::Sum;
use super::formulas::weighted::WeightedMean;
use super::options::{Nan, Options};
use super::task::{Request, Task};
use super::{summary, whole};
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::kernels::state::NanPolicy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    One(Reduction),
    /// Its results are those that [`Summary::of`](super::Summary::of) takes.
    Summary,
    /// Its inputs are the two that [`factors`](super::factors) gives.
    Dot,
    /// The same, with the weights second.
    WeightedMean,
}

impl Statistic {
    pub fn name(self) -> &'static str {
        match self {
            Self::One(reduction) => reduction.name(),
            Self::Summary => "summary",
            Self::Dot => "dot product",
            Self::WeightedMean => "weighted mean",
        }
    }

    /// Its name in a stored state, if it has one.
    pub(super) fn stored_as(self) -> Option<&'static str> {
        match self {
            Self::One(reduction) => reduction.descriptor().facts().stored_as,
            Self::Summary => Some("summary"),
            Self::Dot | Self::WeightedMean => None,
        }
    }

    pub(super) fn from_stored(name: &str) -> Option<Self> {
        let mut all = Reduction::all().into_iter().map(Self::One).chain([Self::Summary]);
        all.find(|statistic| statistic.stored_as() == Some(name))
    }

    pub(super) fn skips_nan(self, options: &Options) -> bool {
        match self {
            Self::One(reduction) => reduction.descriptor().facts().nan_policy(options) != NanPolicy::Propagate,
            Self::Summary | Self::Dot | Self::WeightedMean => options.nan == Some(Nan::Skip),
        }
    }

    pub fn task(self, request: &Request) -> Result<Task> {
        match self {
            Self::One(reduction) => Task::single(reduction.descriptor(), request),
            Self::Summary => summary::task(request),
            Self::Dot => Ok(Task { name: self.name(), ..Task::single(Box::new(Sum::OF_PRODUCTS), request)? }),
            Self::WeightedMean => Task::single(Box::new(WeightedMean), request),
        }
    }

    /// Its results over inputs that are all there is.
    pub fn of(self, gpu: &Gpu, inputs: &[&Array], options: &Options) -> Result<Vec<Array>> {
        whole::reduce(gpu, inputs, options, |request| self.task(request))
    }
}
