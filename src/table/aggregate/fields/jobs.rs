//! Decides which measures share a state, and what each state asks of the table.

use super::split::Split;
use crate::reduction::{Options, Reduction, Relation, Statistic};
use crate::table::aggregate::operands::form_for;
use crate::table::bind::{OutputForm, Request};
use crate::table::measure::{Kind, Measure};

/// Some measures, and the one state that they are all found from.
pub struct Job {
    pub work: Work,
    pub options: Options,
    /// The places of the job's inputs among the outputs of the request.
    pub inputs: Vec<usize>,
    /// The places of the job's measures among those of the split, in the order of the job's results.
    pub measures: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// The job counts the rows, or those where its input is true if it has one.
    Rows,
    Reduce(Statistic),
    Relate(Relation),
    Quantiles,
    Distinct,
    First,
    Last,
}

pub struct Jobs<'a> {
    pub split: &'a Split,
    pub all: Vec<Job>,
    pub request: Request,
}

/// Returns the family of a measure that can share a state. The measures of a family have totals or values in common,
/// and agree on what NaN does.
fn family(measure: Measure) -> Option<&'static str> {
    use Reduction::*;
    match measure.kind {
        Kind::Quantile(..) => Some("quantiles"),
        _ if measure.out_dtype.is_some() => None,
        Kind::Reduce(Statistic::One(Sum | Mean | Variance { .. } | Stddev { .. })) => Some("moments"),
        Kind::Reduce(Statistic::One(Min | Max)) => Some("extremes"),
        _ => None,
    }
}

impl<'a> Jobs<'a> {
    /// Makes the fewest jobs: measures share one if they agree in their family, their inputs and their rule for NaN.
    pub fn shared(split: &'a Split) -> Self {
        let mut sharers = Vec::<Vec<usize>>::new();
        for (place, applied) in split.measures.iter().enumerate() {
            let shares_with = |others: &&mut Vec<usize>| {
                let other = &split.measures[others[0]];
                let is_alike =
                    (family(applied.measure), applied.measure.nan) == (family(other.measure), other.measure.nan);
                family(applied.measure).is_some() && is_alike && applied.inputs == other.inputs
            };
            match sharers.iter_mut().find(shares_with) {
                Some(others) => others.push(place),
                None => sharers.push(vec![place]),
            }
        }
        Self::new(split, sharers)
    }

    /// Makes a job for each measure, so that each has a state of its own.
    pub fn apart(split: &'a Split) -> Self {
        Self::new(split, (0..split.measures.len()).map(|place| vec![place]).collect())
    }

    /// Makes a job for each list in `sharers`, which has the places of the job's measures.
    pub fn new(split: &'a Split, sharers: Vec<Vec<usize>>) -> Self {
        let request = Request { keys: (0..split.keys).collect(), are_named: true, ..Request::default() };
        let mut jobs = Self { split, all: Vec::new(), request };
        sharers.into_iter().for_each(|measures| jobs.add(measures));
        jobs
    }

    fn add(&mut self, mut measures: Vec<usize>) {
        let (all, first) = (&self.split.measures, &self.split.measures[measures[0]]);
        let reduction_of = |place: usize| {
            if let Kind::Reduce(Statistic::One(reduction)) = all[place].measure.kind { Some(reduction) } else { None }
        };
        let (work, form) = match first.measure.kind {
            Kind::Rows => (Work::Rows, OutputForm::Numbers),
            Kind::Reduce(statistic) if measures.len() == 1 => (Work::Reduce(statistic), form_for(statistic)),
            Kind::Reduce(statistic) => {
                let several = Statistic::several(measures.iter().filter_map(|&place| reduction_of(place)));
                measures.sort_by_key(|&place| {
                    several.parts().iter().position(|&part| all[place].measure.kind == Kind::Reduce(part))
                });
                (Work::Reduce(several), form_for(statistic))
            }
            Kind::Relate(relation) => (Work::Relate(relation), OutputForm::Numbers),
            Kind::Quantile(..) => (Work::Quantiles, OutputForm::NumbersOrDates),
            Kind::Distinct => (Work::Distinct, OutputForm::Cells),
            Kind::First => (Work::First, OutputForm::Cells),
            Kind::Last => (Work::Last, OutputForm::Cells),
        };
        let columns = &mut self.request.columns;
        let inputs = Vec::from_iter(columns.len()..columns.len() + first.inputs.len());
        columns.extend(first.inputs.iter().map(|&place| (place, form)));
        self.all.push(Job { work, options: first.measure.options(), inputs, measures });
    }
}
