//! The one choice of where a table's sums, squares, products of pairs, counts and extremes are added up.

use crate::table::scheduler::Plan;

/// Whether the threads that decode the rows add them up, rather than kernels. Those reduce piped and uploaded numbers, and
/// everything when a device is named.
pub fn prefers_host(Plan { gpu, table, .. }: &Plan) -> bool {
    gpu.tuning().folds_everything || !gpu.settings.is_named && table.source.origin.may_be_folded()
}
