/// A range of one lane's keys, with both its ends.
#[derive(Clone, Copy)]
pub struct Bracket {
    pub low: u128,
    pub high: u128,
    /// The lane's keys that lie below it, and inside it. Before the first pass, the second is only an upper bound.
    pub below: u64,
    pub count: u64,
    pub lane: u32,
    /// Those that it has in this pass: none, or a power of two.
    pub counters: u32,
}

impl Bracket {
    fn bits(&self) -> u32 {
        u128::BITS - (self.high - self.low).leading_zeros()
    }

    /// The bits of a key that its counters do not tell apart.
    pub fn shift(&self) -> u32 {
        self.bits() - self.counters.ilog2()
    }

    /// Gives it at most so many counters, and no more than it has keys for.
    pub fn count_with(&mut self, counters: usize) {
        self.counters = 1 << counters.ilog2().min(self.bits());
    }

    /// The keys of one of its counters.
    pub fn part(&self, counter: usize) -> (u128, u128) {
        if self.counters == 1 {
            return (self.low, self.high);
        }
        let low = self.low + ((counter as u128) << self.shift());
        (low, low.saturating_add((1 << self.shift()) - 1).min(self.high))
    }
}
