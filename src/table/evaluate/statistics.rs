//! Asks the statistics of some rows whether any of them can pass a filter.

use super::morsel::Evaluator;
use crate::columnar::{Bounds, Cell, Chunk, Meaning};
use crate::gpu::Gpu;
use crate::shape::Span;
use crate::table::program::{Program, Test};

/// Returns whether any of some rows may pass a test. `bounds` gives the bounds of each input of the table's program, or
/// `None` if the rows lack that column.
pub fn may_pass<'a>(gpu: &Gpu, test: &Test, bounds: &dyn Fn(usize) -> Option<&'a Bounds>) -> bool {
    let (inputs, of_constants, of_range) = match test {
        Test::Both(tests) => return tests.iter().all(|test| may_pass(gpu, test, bounds)),
        Test::Either(tests) => return tests.iter().any(|test| may_pass(gpu, test, bounds)),
        Test::One { inputs, of_constants, of_range } => (inputs, of_constants, of_range),
    };
    // An error is left for the rows themselves to raise.
    let may_hold = |program: &Program, cells: Vec<Chunk>| {
        let answer = Evaluator::new(gpu, program, &[0]).evaluate(1, &Vec::from_iter(cells.into_iter().enumerate()));
        answer.map_or(true, |answer| answer.outputs.iter().any(|(_, bools)| matches!(bools.get(0), Cell::Bool(true))))
    };
    let constant = |&input: &usize| match bounds(input) {
        None => Some(Chunk::missing(1)),
        Some(Bounds::Constant(cell)) => Some(cell.clone()),
        Some(Bounds::Range(_) | Bounds::Unknown) => None,
    };
    match (inputs.iter().map(constant).collect(), of_range, inputs.first().and_then(|&input| bounds(input))) {
        (Some(cells), ..) => may_hold(of_constants, cells),
        // Text that is compared as numbers or as dates is not in the order of its bounds.
        (_, Some((program, is_text)), Some(Bounds::Range(ends)))
            if matches!(ends.meaning, Meaning::Text) == *is_text =>
        {
            // A bound that is no value of the column, such as text that was cut down to `NA`, may read as a missing
            // cell.
            ends.iter().any(|end| matches!(end.resolved(), Cell::Null))
                || may_hold(program, [0, 1].map(|end| ends.select(Span::run(end, 1))).into())
        }
        _ => true,
    }
}
