//! Turns a table, and what is asked of it, into a program. This module owns every rule of types, and sees no cell of
//! the table.
//!
//! The type of a step follows from those of its inputs. Three types cannot, and take a pass of their own before the
//! table is bound again: that of a mixed column after a filter, the scale of a cast to decimals, and whether whole
//! decimals still fit an `int64`.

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
