//! The last step of a reduction on the device, in which a formula turns a lane's totals into its result.

use crate::kernels::memory::{self, Output};
use crate::kernels::number::element::Encoded;
use crate::kernels::number::wide;
use crate::kernels::state::{ResultSpec, Totals};
use cubecl::prelude::*;
use std::fmt::Debug;
use std::hash::Hash;

/// A formula that makes a result from a lane's totals. Its own value, which holds its parameters, is known when its
/// kernels are compiled.
#[cube]
pub trait Finish: Copy + Eq + Hash + Debug + Send + Sync + 'static {
    fn finish(totals: &Totals, #[comptime] this: Self, #[comptime] spec: ResultSpec) -> Encoded;
}

/// Finishes a lane and writes its result.
#[cube]
pub fn store<F: Finish>(
    output: &mut Output,
    target: u32,
    totals: &Totals,
    #[comptime] formula: F,
    #[comptime] spec: ResultSpec,
) {
    let missing = wide::less(&totals.present, &wide::from_word(spec.fewest, 2usize));
    let words = memory::checked(output, target, &F::finish(totals, formula, spec), missing);
    memory::write(output, target, &words, spec.out);
    if comptime!(spec.fewest > 0) {
        memory::write_missing(output, target, wide::bit(missing));
    }
}
