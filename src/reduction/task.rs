//! Turns descriptors and options into what the kernels need: one state layout, and a spec for each result.

use super::descriptor::{Descriptor, Facts, ResultType, Units, WithoutValues};
use super::options::{InputTypes, Nan, Options};
use crate::error::{Error, Result};
use crate::exact::Monomial;
use crate::kernels::state::{Component, Counter, Elements, NanPolicy, ResultSpec, StateLayout};
use crate::remedy::Remedy;
use crate::shape::DType;

const USED: Component = Component::Count(Counter::Used);

/// What is known of the lanes before any is read.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub types: InputTypes,
    pub masked: bool,
    /// Whether the lanes lie along an axis of length 0.
    pub empty: bool,
    /// Whether the lengths of the lanes are not known, so that each must count its own elements.
    pub uneven: bool,
    pub options: &'a Options,
}

pub struct Task {
    pub name: &'static str,
    pub state_layout: StateLayout,
    pub results: Vec<(Box<dyn Descriptor>, ResultSpec)>,
    /// The scale of each input, if either has decimals.
    pub decimals: Option<[u32; 2]>,
}

impl Facts {
    pub fn nan_policy(&self, options: &Options) -> NanPolicy {
        match (options.nan, self.nan) {
            (Some(Nan::Propagate), _) => NanPolicy::Propagate,
            (Some(Nan::Skip), NanPolicy::Propagate) => NanPolicy::Skip,
            (Some(Nan::Skip) | None, default) => default,
        }
    }
}

impl Request<'_> {
    /// Returns the input type from which the types of the results follow. Decimals count as `float64`.
    fn value_type(&self) -> DType {
        if self.options.decimals.is_some() { self.types.common().common(DType::Float64) } else { self.types.common() }
    }

    fn state_layout(&self, nan: NanPolicy, components: Vec<Component>) -> StateLayout {
        StateLayout::new(
            Elements { stored: self.types.first, second: self.types.second, masked: self.masked, nan },
            components,
        )
    }

    /// Returns the type of a descriptor's result.
    pub fn out(&self, descriptor: &dyn Descriptor) -> Result<DType> {
        let Facts { name, units, .. } = descriptor.facts();
        let refused = |remedy: Remedy, cause: String| Err(Error::Options(remedy.after(cause)));
        match (descriptor.result_type(self.value_type())?, self.options.out_dtype) {
            _ if self.options.has_unit && units == Units::Preserved => Ok(DType::Int64),
            (ResultType::Rounded(natural) | ResultType::Exact(natural), None) => Ok(natural),
            (ResultType::Exact(natural), Some(_)) => {
                refused(Remedy::KeepResultType, format!("{name} gives {natural} and rounds nothing"))
            }
            (ResultType::Rounded(_), Some(out)) if out.is_integer() => {
                refused(Remedy::RoundToFloat, format!("the {name} cannot be rounded to {out}"))
            }
            (ResultType::Rounded(natural), Some(out)) if natural.is_complex() && !out.is_complex() => {
                refused(Remedy::RoundToComplex, format!("the {name} is complex, so it cannot be rounded to {out}"))
            }
            (ResultType::Rounded(_), Some(out)) => Ok(out),
        }
    }

    /// Returns whether some lanes may have no values though their axis is not empty.
    fn may_be_emptied(&self, nan: NanPolicy) -> bool {
        self.uneven || self.state_layout(nan, Vec::new()).elements.may_skip()
    }
}

/// One result of a task.
pub struct Output {
    pub descriptor: Box<dyn Descriptor>,
    pub out: DType,
    /// With fewer values than this, the result is missing.
    pub fewest: u32,
    /// Whether skipped NaN and infinities count toward `fewest`, as in [`ResultSpec`].
    pub counts_skipped: bool,
}

impl Output {
    fn new(descriptor: Box<dyn Descriptor>, request: &Request) -> Result<Self> {
        let (facts, out) = (descriptor.facts(), request.out(&*descriptor)?);
        let nan = facts.nan_policy(request.options);
        let needs_values = match facts.without_values {
            WithoutValues::Identity | WithoutValues::IdentityOrMissing => false,
            WithoutValues::InfinityOrMissing => request.value_type().is_integer(),
            WithoutValues::Undefined | WithoutValues::UndefinedBelowTwo => true,
        };
        if needs_values && request.empty {
            return Err(Error::Empty(facts.name));
        }
        let counts_skipped = !out.is_integer() && facts.without_values != WithoutValues::Identity;
        // If skipped values count, skipping NaN cannot make a result missing.
        let may_lack_values =
            if counts_skipped { request.uneven || request.masked } else { request.may_be_emptied(nan) };
        let fewest = match facts.without_values {
            WithoutValues::Identity => 0,
            WithoutValues::UndefinedBelowTwo if out.is_integer() => 2,
            WithoutValues::IdentityOrMissing
            | WithoutValues::InfinityOrMissing
            | WithoutValues::Undefined
            | WithoutValues::UndefinedBelowTwo => u32::from(may_lack_values && !request.empty),
        };
        Ok(Self { descriptor, out, fewest, counts_skipped })
    }
}

impl Task {
    pub fn single(descriptor: Box<dyn Descriptor>, request: &Request) -> Result<Self> {
        Self::of(vec![descriptor], request)
    }

    /// Makes a task with the result that each reduction would have by itself. The first reduction gives the name, and
    /// says what NaN does.
    pub fn of(descriptors: Vec<Box<dyn Descriptor>>, request: &Request) -> Result<Self> {
        let first = descriptors[0].facts();
        let outputs =
            descriptors.into_iter().map(|descriptor| Output::new(descriptor, request)).collect::<Result<_>>()?;
        Ok(Self::new(first.name, first.nan_policy(request.options), outputs, request))
    }

    /// Makes a task whose outputs share one state.
    pub fn new(name: &'static str, nan: NanPolicy, outputs: Vec<Output>, request: &Request) -> Self {
        let mut components: Vec<_> = outputs.iter().flat_map(|output| output.descriptor.facts().components).collect();
        if request.uneven || outputs.iter().any(|output| output.fewest > 0) {
            components.push(USED);
        }
        // Where every element takes part, the length of the lanes is their count.
        components.retain(|&component| component != USED || request.may_be_emptied(nan));
        let skips_nan = request.state_layout(nan, Vec::new()).elements.nan == NanPolicy::Skip;
        // Only this count tells a lane of NaN from one of missing cells.
        if skips_nan && outputs.iter().any(|output| output.counts_skipped) && (request.uneven || request.masked) {
            components.push(Component::Count(Counter::Nan));
        }
        let state_layout = request.state_layout(nan, components);
        let with_spec = |Output { descriptor, out, fewest, counts_skipped }| {
            let read = descriptor.facts().components;
            let spread = [Monomial::A, Monomial::A2].iter().all(|&sum| read.contains(&Component::Sum(sum)));
            let spec = ResultSpec { state_layout, out, digits: descriptor.digits(out), spread, fewest, counts_skipped };
            (descriptor, spec)
        };
        Self {
            name,
            state_layout,
            results: outputs.into_iter().map(with_spec).collect(),
            decimals: request.options.scales(),
        }
    }
}
