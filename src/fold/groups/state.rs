//! The state of a fold by groups, and the operations on it that its other files share.

use super::long::LongSums;
use super::short::{Lane, NO_ANCHOR, Short, last_bit};
use crate::exact::Monomial;
use crate::fold::partial::{Census, FoldSpec, Special};
use crate::fold::spill::Spill;
use crate::fold::squares::Squares;
use crate::shape::DType;
use std::collections::BTreeSet;
use std::hint::black_box;

pub const NO_LONG_EXTREMES: [i128; 2] = [i128::MAX, i128::MIN];
/// Up to this many groups stay in a core's own cache.
const CACHED_GROUPS: usize = 1 << 14;
/// The number of rows whose groups are prefetched at a time, once there are more than [`CACHED_GROUPS`].
pub const PREFETCHED_ROWS: usize = 256;

/// The exact counts, sums and extremes of each group. Each list that has an item for each group is indexed by group id.
pub struct GroupFold {
    pub(super) spec: FoldSpec,
    pub(super) short: Short,
    pub(super) lanes: Vec<Lane>,
    /// Each group's sum of squares, in squared steps. The list is empty unless squares are wanted.
    pub(super) squares: Vec<Squares>,
    /// Each group's least and greatest key. The list is empty unless extremes are wanted.
    pub(super) extremes: Vec<[i64; 2]>,
    /// Each group's census. The list is empty until a cell is missing or not finite.
    pub(super) censuses: Vec<Census>,
    /// Each group's extremes among its 128-bit ints. The list is empty until such an int has been added.
    pub(super) long_extremes: Vec<[i128; 2]>,
    pub(super) long_sums: Vec<LongSums>,
    pub(super) spill: Spill,
    /// The terms that are not finite, which pairs with an infinity have given to each group and sum.
    pub(super) specials: BTreeSet<(usize, Monomial, Special)>,
}

impl GroupFold {
    pub fn new(spec: FoldSpec) -> Self {
        let (lanes, squares, extremes, censuses, long_extremes, spill, specials) = Default::default();
        let short = Short::of(spec);
        let long_sums = spec.sums.iter().filter(|&sum| !short.has(sum)).map(LongSums::new).collect();
        Self { spec, short, lanes, squares, extremes, censuses, long_extremes, long_sums, spill, specials }
    }

    /// Makes room for at least this many groups.
    pub fn grow(&mut self, groups: usize) {
        let groups = groups.max(self.lanes.len());
        self.lanes.resize(groups, Lane { total: 0, cells: 0, anchor: NO_ANCHOR });
        self.squares.resize(if self.short.squares { groups } else { 0 }, [0; 2]);
        self.extremes.resize(if self.spec.extremes { groups } else { 0 }, [i64::MAX, i64::MIN]);
        self.long_sums.iter_mut().for_each(|sums| sums.grow(groups));
    }

    pub(super) fn census_mut(&mut self, group: usize) -> &mut Census {
        self.censuses.resize(self.lanes.len(), Census::default());
        &mut self.censuses[group]
    }

    /// Brings some groups into the cache. In a loop that only reads, the processor waits for many of them at once.
    pub(super) fn prefetch(&self, groups: &[u32]) {
        if self.lanes.len() > CACHED_GROUPS {
            let indices = || groups.iter().map(|&group| group as usize);
            black_box(indices().fold(0, |any, group| any ^ self.lanes[group].anchor));
            black_box(indices().map_while(|group| self.squares.get(group)).fold(0, |any, squares| any ^ squares[0]));
            black_box(indices().map_while(|group| self.extremes.get(group)).fold(0, |any, extremes| any ^ extremes[0]));
        }
    }

    pub(super) fn spill_sums(&mut self, group: usize, total: i128, squares: Squares, anchor: u32) {
        let all = self.short.terms(total, squares, self.step(anchor));
        all.for_each(|(sum, term)| self.spill.add(group, sum, [term]));
    }

    /// Returns the exponent of the step that an anchor stands for.
    pub(super) fn step(&self, anchor: u32) -> i32 {
        if self.spec.dtype == DType::Float64 { last_bit(anchor) } else { 0 }
    }
}
