//! What is computed for each cell: the rules for units, text and dates, and trees of operations on named columns.

#![allow(missing_docs, reason = "only the feature `internals` makes any of it public")]

mod binary;
mod dates;
mod function;
mod members;
mod numbers;
mod operation;
mod term;
mod text;
mod tree;
mod written;

pub use binary::binary;
pub use function::function;
pub use members::Members;
pub use operation::{Binary, Function};
pub use term::Term;
pub use tree::{Expression, ITEM, Leaf};
