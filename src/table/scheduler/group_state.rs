//! Defines the trait of the states that a pass updates in each thread, and then merges.

use crate::error::Result;
use crate::table::evaluate::Evaluated;

/// The state that a pass keeps for each group of a table's rows. Without keys, there is one group.
pub trait GroupState: Send + Sync + Sized + 'static {
    /// Whether the state must be merged after each morsel, and so in the order of the rows.
    const IS_ORDERED: bool = false;

    /// Returns a state with the same settings that has had no rows.
    fn fresh(&self) -> Self;

    /// Returns the number of bytes that the state takes for each group.
    fn group_bytes(&self) -> usize {
        0
    }

    /// Returns the number of further bytes that the state takes for the values that it keeps.
    fn value_bytes(&self) -> usize {
        0
    }

    /// Adds some rows. `groups` has the group of each row, and is empty if there are no keys. There are `count` groups
    /// so far.
    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()>;

    /// Adds another state, whose group `i` is group `group_of[i]` of this one. There are `count` groups so far.
    fn merge(&mut self, other: Self, group_of: &[u32], count: usize);
}

/// A pass that only counts the rows, or infers the types of the inputs, needs no state.
impl GroupState for () {
    fn fresh(&self) {}

    fn update(&mut self, _rows: Evaluated, _groups: &[u32], _count: usize) -> Result<()> {
        Ok(())
    }

    fn merge(&mut self, _other: Self, _group_of: &[u32], _count: usize) {}
}
