//! Gathers and scatters rows: a table says where each row starts in the input, and where it goes in the output.

use super::launch::{Launch, grid_for, thread_index, workgroup};
use super::memory::{self, Input, Output, Piece};
use super::number::element;
use super::status;
use crate::error::Result;
use crate::shape::DType;
use cubecl::prelude::*;

#[derive(CubeLaunch, CubeType)]
struct Moves {
    /// The start of each row in the input, and then in the output. The start in the output wraps if it lies in an
    /// earlier piece.
    starts: Box<[u32]>,
    row_len: u32,
    elements: u32,
    output_len: u32,
}

#[cube(launch_unchecked)]
fn take_kernel(inputs: &Sequence<Input>, output: &mut Output, moves: &Moves, #[comptime] dtype: DType) {
    let input = inputs.index(0usize);
    let number = thread_index();
    if number < moves.elements {
        let row = (number / moves.row_len) as usize;
        let from = moves.starts[2 * row] + number % moves.row_len;
        let to = moves.starts[2 * row + 1] + number % moves.row_len;
        if to < moves.output_len {
            let missing = memory::missing(input, from, 1usize);
            let value = element::accepted(memory::read(input, from, 1usize, dtype));
            let words = memory::checked(output, to, &value, missing != 0);
            memory::write(output, to, &words, dtype);
            memory::write_missing(output, to, missing);
        }
    }
    status::report_workgroup(&output.status);
}

/// The rows to copy, which all have one length. Elements that would lie outside the output's piece are left out.
pub struct Rows {
    pub dtype: DType,
    pub len: usize,
    /// The start of each row in the input's piece, and in the output's.
    pub starts: Vec<[i64; 2]>,
}

impl Launch<'_> {
    pub fn take(&self, rows: &Rows, input: &Piece, output: &Piece, output_len: usize) -> Result<()> {
        let elements = rows.starts.len() * rows.len;
        let starts = self.table(rows.starts.as_flattened().iter().map(|&start| start as u32).collect())?;
        let moves = MovesLaunch::new(starts, rows.len as u32, elements as u32, output_len as u32);
        let (inputs, output) = (self.inputs(std::slice::from_ref(input)), self.output(output, false));
        let workgroups = grid_for(elements);
        // SAFETY: the rows lie inside the input, and the kernel checks the places in the output.
        unsafe {
            take_kernel::launch_unchecked(self.client, workgroups, workgroup(), inputs, output, moves, rows.dtype)
        }
        Ok(())
    }
}
