//! Slots on the host, into which the fold's partial results are pushed. They are laid out as on the device.

use super::counts::{self, Counter};
use super::digest::Digest;
use super::elements::{Elements, NanPolicy};
use super::extreme;
use super::layout::{Component, StateLayout};
use super::sums::tally;
use crate::exact::{End, Monomial};
use crate::fold::{Census, FoldSpec, Partial, Special};
use crate::kernels::number::wide;
use std::ops::Range;

/// Returns what the fold must find for a state layout, or `None` if the fold does not cover all of the state layout.
pub fn fold_spec(layout: StateLayout) -> Option<FoldSpec> {
    let is_covered = |component| match component {
        Component::Count(counter) => counter != Counter::Nonzero,
        Component::Sum(_) | Component::Extreme(_) => true,
        Component::Position(_) | Component::Product => false,
    };
    let Elements { stored: dtype, second, .. } = layout.elements;
    // The fold adds the terms of a pair that has an infinity, and cannot take them back.
    let skips_infinite_pairs = second.is_some() && layout.elements.nan == NanPolicy::FiniteOnly;
    (!dtype.is_complex() && !skips_infinite_pairs && layout.components().all(is_covered)).then(|| FoldSpec {
        dtype,
        second,
        sums: layout.sums().monomials,
        extremes: !layout.digests().is_empty(),
    })
}

pub struct Slots {
    pub words: Vec<u32>,
    slot_words: usize,
    elements: Elements,
    counters: Vec<Counter>,
    sums: Vec<(Monomial, tally::Place)>,
    extremes: Vec<(End, Range<usize>)>,
}

fn count_all_as_used(slot: &mut [u32], counters: &[Counter], cells: u64) {
    for (&counter, words) in counters.iter().zip(slot.chunks_exact_mut(counts::WORDS)) {
        wide::set_u64(words, if counter == Counter::Used { cells } else { 0 });
    }
}

fn place_of(sums: &[(Monomial, tally::Place)], monomial: Monomial) -> &tally::Place {
    &sums.iter().find(|(own, _)| *own == monomial).expect("the fold finds only the sums that are wanted").1
}

impl Slots {
    /// Makes the slots of `lanes` lanes of one length, for a state layout that the fold covers. The slots are right
    /// only once every partial result has been pushed.
    pub fn new(lanes: usize, length: usize, layout: StateLayout) -> Self {
        let mut slot = vec![0; layout.slot_words()];
        count_all_as_used(&mut slot, &layout.counters(), length as u64);
        let (sums, elements) = (layout.sums(), layout.elements);
        let sum = |index| {
            let (start, sum) = (layout.sums_at() + tally::start_of(sums, index), sums.get(index));
            (sum.monomial, tally::Place::new(start, sum))
        };
        let extreme = |digest: Digest| {
            let at = layout.tally_words() + layout.digest_at(digest);
            let Digest::Extreme(end) = digest else { unreachable!("the fold covers no other digest") };
            (end, at..at + digest.words(elements))
        };
        Self {
            words: slot.repeat(lanes),
            slot_words: layout.slot_words(),
            elements,
            counters: layout.counters(),
            sums: (0..sums.count()).map(sum).collect(),
            extremes: layout.digests().into_iter().map(extreme).collect(),
        }
    }

    fn place(&self, lane: usize) -> Range<usize> {
        lane * self.slot_words..(lane + 1) * self.slot_words
    }

    pub fn push(&mut self, lane: usize, partial: &Partial) {
        let slot = self.place(lane);
        match *partial {
            Partial::Cells(cells) => count_all_as_used(&mut self.words[slot], &self.counters, cells),
            Partial::Census(census) => self.count(slot, census),
            Partial::Term { sum, multiple, exponent } => {
                place_of(&self.sums, sum).add_term(&mut self.words[slot], multiple, exponent);
            }
            Partial::Special { sum, special } => place_of(&self.sums, sum).add_special(&mut self.words[slot], special),
            Partial::Extremes(both) => both.into_iter().for_each(|element| self.push_extreme(slot.clone(), element)),
        }
    }

    fn count(&mut self, slot: Range<usize>, census: Census) {
        let policy = self.elements.nan;
        for (counter, words) in self.counters.iter().zip(self.words[slot.clone()].chunks_exact_mut(counts::WORDS)) {
            counter.correct_on_host(words, census, policy);
        }
        // The terms of a pair with an infinity are partial results of their own.
        let has_infinite_terms = policy != NanPolicy::FiniteOnly && self.elements.second.is_none();
        let takes_part = [
            (Special::Nan, census.nan > 0 && policy == NanPolicy::Propagate),
            (Special::Inf, census.inf > 0 && has_infinite_terms),
            (Special::MinusInf, census.minus_inf > 0 && has_infinite_terms),
        ];
        for (special, _) in takes_part.into_iter().filter(|&(_, takes_part)| takes_part) {
            self.sums.iter().for_each(|(_, sum)| sum.add_special(&mut self.words[slot.clone()], special));
            self.push_extreme(slot.clone(), special.value().to_bits());
        }
    }

    fn push_extreme(&mut self, slot: Range<usize>, element: u64) {
        for (end, place) in &self.extremes {
            extreme::push_on_host(&mut self.words[slot.clone()][place.clone()], element, *end, self.elements);
        }
    }
}
