//! Tables of any size: named columns with their types and units, and the groups and reductions of their rows.
//!
//! A [`Table`] comes from [`formats::open_table`](crate::formats::open_table), or from Arrow batches. An [`Expr`]
//! filters it, or makes a new column.
//!
//! ```
//! use nu_plugin_gpu::reduction::Reduction;
//! use nu_plugin_gpu::table::arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
//! use nu_plugin_gpu::table::{Expr, Scope, Table};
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
//!
//! let small = table.filter(Expr::column("load").abs().lt(10))?.insert("twice", Expr::column("load") * 2)?;
//! assert_eq!(gpu::download_array::<f64>(&gpu, &small.column(&gpu, "twice")?)?, ndarray::array![10.0, 2.0].into_dyn());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod aggregate;
mod arithmetic;
mod batch;
mod bind;
mod buckets;
mod builders;
mod cell_function;
mod collect;
mod comparison;
mod dataset;
mod description;
mod evaluate;
mod expr;
mod first_and_last;
#[cfg(feature = "plugin")]
mod handle;
mod interface;
mod interval;
mod literal;
mod measure;
mod members;
mod nested;
mod operation;
mod program;
mod quantity;
mod scheduler;
mod source;
#[cfg(any(feature = "plugin", feature = "internals"))]
mod take;
#[cfg(feature = "plugin")]
mod views;

pub use aggregate::Scope;
/// The version of Arrow's arrays that tables take and give.
pub use arrow_array;
/// The version of Arrow's schemas that tables take and give.
pub use arrow_schema;
pub use description::Table;
pub use expr::Expr;
pub use interval::Interval;

#[cfg(any(feature = "plugin", feature = "internals"))]
pub(crate) use dataset::Dataset;

#[cfg(feature = "plugin")]
pub(crate) use {
    arithmetic::Operand,
    batch::Batch,
    buckets::{Buckets, MOST_BUCKETS},
    cell_function::{Answer, CellFunction, Gives, Takes},
    comparison::{Compared, compare_arrays, compare_by_keys, compare_tables, paired},
    expr::ITEM,
    first_and_last::End,
    literal::Literal,
    measure::{Kind as MeasureKind, Measure},
    members::Members,
    operation::{Binary, Compound, DateFunction, Function},
    quantity::Quantity,
    views::Selector,
};
