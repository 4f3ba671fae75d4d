//! Turns a table, and what is asked of it, into a program. This module owns every rule of types, and sees no cell of
//! the table.

mod binary;
mod binder;
mod cells;
mod choice;
mod dates;
mod decimals;
mod expression;
mod function;
mod needs;
mod numbers;
mod pruning;
mod shell;
mod table;
mod term;

pub use needs::{Needs, OutputForm, Request};
pub use table::{Bound, bind, bind_to_array};
