//! Rounds the totals of a matrix product.

use super::multiply::ProductTotals;
use crate::error::Result;
use crate::kernels::launch::{Launch, bind, grid_for, thread_index, workgroup};
use crate::kernels::memory::{self, Output};
use crate::kernels::number::real::{self, FINITE};
use crate::kernels::number::{complex, element, wide};
use crate::kernels::sheet::Packed;
use crate::kernels::status;
use crate::shape::DType;
use cubecl::prelude::*;

#[derive(CubeLaunch, CubeType)]
struct Cells {
    totals: Box<[u32]>,
    /// The power of two of each row's last bit, and then of each column's.
    scales: Box<[u32]>,
    rows: u32,
    columns: u32,
    start: u32,
    pitch: u32,
}

#[cube(launch_unchecked)]
fn round_totals(cells: &Cells, output: &mut Output, #[comptime] words: usize, #[comptime] out: DType) {
    let cell = thread_index();
    if cell < cells.rows * cells.columns {
        let row = cell / cells.columns;
        let column = cell % cells.columns;
        let total = wide::load(&cells.totals, cell as usize * words, words);
        let negative = wide::top(&total) >> 31 != 0;
        let scale = i32::reinterpret(cells.scales[row as usize] + cells.scales[(cells.rows + column) as usize]);
        let value = real::new(negative, &wide::negated_if(negative, &total), scale, FINITE, comptime!(out.words()));
        let target = cells.start + row * cells.pitch + column;
        let checked = memory::checked(output, target, &element::encode(&complex::from_real(value), out, false), false);
        memory::write(output, target, &checked, out);
    }
    status::report_workgroup(&output.status);
}

impl Launch<'_> {
    /// Rounds each total to the type `out`, and writes it. `scales` has the power of two of each row's last bit, and
    /// then of each column's.
    pub fn round_totals(
        &self,
        totals: &ProductTotals,
        scales: Vec<i32>,
        output: &Packed,
        pitch: usize,
        out: DType,
    ) -> Result<()> {
        let ProductTotals { rows, columns, words, .. } = *totals;
        let scales = self.table(bytemuck::cast_vec(scales))?;
        let cells = CellsLaunch::new(
            bind(&totals.buffer),
            scales,
            rows as u32,
            columns as u32,
            output.start as u32,
            pitch as u32,
        );
        let (workgroups, output) = (grid_for(rows * columns), self.output(&output.piece, false));
        // SAFETY: the output has a place for each total.
        unsafe { round_totals::launch_unchecked(self.client, workgroups, workgroup(), cells, output, words, out) }
        Ok(())
    }
}
