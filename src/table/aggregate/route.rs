//! Makes the one choice of where a table's sums, squares, products of pairs, counts and extremes are added up.

use crate::table::scheduler::Plan;

/// Returns whether the threads that decode the rows should add them up, rather than kernels. Kernels reduce piped and
/// uploaded numbers, and they reduce everything when a device is named.
pub fn prefers_host(Plan { gpu, table, .. }: &Plan) -> bool {
    gpu.tuning().folds_everything || !gpu.settings.is_named && table.source.origin.may_be_folded()
}
