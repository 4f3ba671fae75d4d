//! The layout of a state: its components, and where each lies in a lane's slot. The counts come first, then the sums,
//! and then the digests. The layout is known when a kernel is compiled.

use super::counts::{self, Counter};
use super::digest::Digest;
use super::elements::{Elements, NanPolicy};
use super::sums::{Sums, band, tally};
use crate::exact::{End, Monomial};
use crate::plan::Workload;

/// The most components in a state. A summary has this many: four counts, two sums and two extremes.
const MAX_COMPONENTS: usize = 8;
/// The number of words that a thread takes at a time.
const BATCH_WORDS: usize = 16;

/// One thing that a state holds. The variants are in the order in which they lie in a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Component {
    Count(Counter),
    Sum(Monomial),
    Extreme(End),
    Position(End),
    Product,
}

impl Component {
    /// Returns the components for some sums, and for the count of the elements that take part in them.
    pub fn moments(sums: impl IntoIterator<Item = Monomial>) -> Vec<Self> {
        sums.into_iter().map(Self::Sum).chain([Self::Count(Counter::Used)]).collect()
    }

    pub fn monomial(self) -> Option<Monomial> {
        if let Self::Sum(monomial) = self { Some(monomial) } else { None }
    }

    fn digest(self) -> Option<Digest> {
        match self {
            Self::Count(_) | Self::Sum(_) => None,
            Self::Extreme(end) => Some(Digest::Extreme(end)),
            Self::Position(end) => Some(Digest::Position(end)),
            Self::Product => Some(Digest::Product),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateLayout {
    pub elements: Elements,
    /// The components, sorted and without repeats. They are in an array because a kernel's parameters cannot hold a
    /// `Vec`.
    components: [Option<Component>; MAX_COMPONENTS],
}

impl StateLayout {
    pub fn new(elements: Elements, mut list: Vec<Component>) -> Self {
        list.sort_unstable();
        list.dedup();
        let mut components = [None; MAX_COMPONENTS];
        list.iter().enumerate().for_each(|(place, &component)| components[place] = Some(component));
        // Ints have no NaN, so one kernel serves every policy.
        let nan = if elements.has_floats() { elements.nan } else { NanPolicy::Propagate };
        Self { elements: Elements { nan, ..elements }, components }
    }

    pub fn components(self) -> impl Iterator<Item = Component> {
        self.components.into_iter().flatten()
    }

    pub fn has(self, component: Component) -> bool {
        self.components.contains(&Some(component))
    }

    pub fn counters(self) -> Vec<Counter> {
        self.components()
            .filter_map(|component| if let Component::Count(counter) = component { Some(counter) } else { None })
            .collect()
    }

    pub fn sums(self) -> Sums {
        Sums { elements: self.elements, monomials: self.components().filter_map(Component::monomial).collect() }
    }

    pub fn digests(self) -> Vec<Digest> {
        self.components().filter_map(Component::digest).collect()
    }

    /// Returns whether a component needs the position of each element in its lane.
    pub fn has_position(self) -> bool {
        self.components().any(|component| matches!(component, Component::Position(_)))
    }

    pub fn may_miss(self) -> bool {
        band::may_miss(self.sums())
    }

    pub fn sums_at(self) -> usize {
        counts::WORDS * self.counters().len()
    }

    /// Returns the number of words in the counts and the sums, after which the digests lie.
    pub fn tally_words(self) -> usize {
        self.sums_at() + tally::start_of(self.sums(), self.sums().count())
    }

    /// Returns the word at which a digest starts, counted from the first digest.
    pub fn digest_at(self, digest: Digest) -> usize {
        assert!(self.digests().contains(&digest), "{digest:?} is read, but is not among the components");
        self.digests()
            .into_iter()
            .take_while(|&before| before != digest)
            .map(|before| before.words(self.elements))
            .sum()
    }

    pub fn digest_words(self) -> usize {
        self.digests().into_iter().map(|digest| digest.words(self.elements)).sum()
    }

    /// Returns the number of words in a slot. A slot of zeros is the state of no elements.
    pub fn slot_words(self) -> usize {
        self.tally_words() + self.digest_words()
    }

    /// Returns what the planner must know of the cost of this state layout.
    pub fn workload(self) -> Workload {
        let (sums, words) = (self.sums(), self.elements.dtype().words());
        // A batch is unrolled, so it shrinks where each element takes long code.
        let (batch, work) = match sums.monomials.degree() {
            _ if self.has(Component::Product) => (1, 32 * words),
            0 | 1 => (BATCH_WORDS / words, words),
            2 => (BATCH_WORDS / if words > 1 { 2 * words } else { 1 }, 4 * words * words),
            degree => (BATCH_WORDS / 4 / words, 2 * degree * degree * words * words),
        };
        Workload {
            element_bytes: self.elements.stored.bytes(),
            inputs: self.elements.inputs(),
            batch,
            light: sums.monomials.degree() <= 1 && !self.has(Component::Product),
            work,
            tally_words: self.tally_words(),
            digest_words: self.digest_words(),
            spills: if self.may_miss() { sums.iter().map(|sum| sum.term_count()).sum() } else { 0 },
            deposits: sums.count() + self.counters().len(),
        }
    }
}
