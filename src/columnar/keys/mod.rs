//! Finds which rows are in one group, from the cells of their key columns.
//!
//! Keys get their ids by identity, and a dictionary's entries get theirs once. How keys are shown is decided last, from
//! all of them.

mod combination;
mod distinct;
mod group_ids;
mod identity;
mod stored;
mod word_table;

pub use combination::Combination;
pub use group_ids::{GroupIds, NewGroups, Translation, check_key_names};
pub use identity::{Identity, plainly_spelled};
pub use stored::{restore_keys, store_keys};
