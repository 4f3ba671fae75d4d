//! Named columns: their types and units, their groups, and reductions of tables of any size.
//!
//! A [`Table`] comes from [`formats::open_table`](crate::formats::open_table), or from Arrow batches.
//!
//! ```
//! use nu_plugin_gpu::reduction::Reduction;
//! use nu_plugin_gpu::table::arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
//! use nu_plugin_gpu::table::{Scope, Table};
//! use nu_plugin_gpu::gpu;
//! use std::sync::Arc;
//!
//! let gpu = gpu::open_named(None)?;
//! let site: ArrayRef = Arc::new(StringArray::from(vec!["a", "b", "a", "a"]));
//! let load: ArrayRef = Arc::new(Float64Array::from(vec![1e16, 5.0, 1.0, -1e16]));
//! let batch = RecordBatch::try_from_iter([("site", site), ("load", load)])?;
//! let table = Table::from_batches(&gpu, &batch.schema(), [batch])?;
//!
//! let totals = table.reduce(&gpu, Reduction::Sum, &Scope::new().by(["site"]))?;
//! assert_eq!(gpu::download_array::<f64>(&gpu, &totals.column(&gpu, "load")?)?, ndarray::array![1.0, 5.0].into_dyn());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accumulated;
mod answer;
mod appended;
mod arithmetic;
mod batches;
pub(crate) mod cells;
mod column;
mod columns;
mod comparison;
mod contents;
mod data;
mod evaluate;
pub(crate) mod expression;
mod frame;
mod groups;
mod identity;
mod inputs;
mod interface;
mod keys;
mod labelled;
mod lists;
mod lone;
mod matrix;
mod merge;
mod partial;
mod quantity;
mod question;
mod reader;
mod reduce;
mod rows;
mod sinks;
pub(crate) mod statistics;
mod stepping;
mod steps;
mod stored_keys;
mod stream;
mod to_arrow;
mod views;
mod word_table;

/// The version of Arrow's arrays that tables take and give.
pub use arrow_array;
/// The version of Arrow's schemas that tables take and give.
pub use arrow_schema;
pub use interface::Table;
pub use question::Scope;

pub(crate) use answer::{Planned, Reduced, SUMMARY};
pub(crate) use arithmetic::Operand;
pub(crate) use batches::{Batch, Batches, Declared, Field, Purpose, Wanted, pandas_index};
pub(crate) use column::{Column, no_such_column};
pub(crate) use comparison::{Compared, compare_arrays, compare_tables};
pub(crate) use contents::Contents;
pub(crate) use data::Data;
pub(crate) use frame::Frame;
pub(crate) use labelled::{grouped_by_labels, reduce_by_labels};
pub(crate) use lists::list_items;
pub(crate) use merge::merge;
pub(crate) use partial::partial;
pub(crate) use quantity::Quantity;
pub(crate) use question::{Question, takes_dates};
pub(crate) use reduce::reduce;
pub(crate) use stream::Stream;
pub(crate) use views::Selector;
