//! The ranges of keys that a radix selection narrows from pass to pass.

/// A range of one lane's keys that holds a wanted rank. Both `low` and `high` belong to it.
#[derive(Clone, Copy)]
pub struct Bracket {
    pub low: u128,
    pub high: u128,
    /// The number of the lane's keys that lie below the bracket.
    pub below: u64,
    /// The number of the lane's keys inside the bracket. Before the first pass, it is only an upper bound.
    pub count: u64,
    pub lane: u32,
    /// The number of counters that the bracket has in this pass: none, or a power of two.
    pub counters: u32,
}

impl Bracket {
    fn bits(&self) -> u32 {
        u128::BITS - (self.high - self.low).leading_zeros()
    }

    /// Returns the number of low bits of a key that the bracket's counters do not tell apart.
    pub fn shift(&self) -> u32 {
        self.bits() - self.counters.ilog2()
    }

    /// Gives the bracket at most `counters` counters, and no more than the bits of its range can tell apart.
    pub fn count_with(&mut self, counters: usize) {
        self.counters = 1 << counters.ilog2().min(self.bits());
    }

    /// Returns the lowest and the highest key that one of the bracket's counters counts.
    pub fn part(&self, counter: usize) -> (u128, u128) {
        if self.counters == 1 {
            return (self.low, self.high);
        }
        let low = self.low + ((counter as u128) << self.shift());
        (low, low.saturating_add((1 << self.shift()) - 1).min(self.high))
    }
}
