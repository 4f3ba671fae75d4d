//! Turns a flat element number into the indices that a region tracks: those of the inputs, the target and the position.

use super::launch::Launch;
use super::number::wide;
use crate::error::Result;
use crate::plan::{Dim, POSITION, TARGET};
use cubecl::prelude::*;

/// An element's indices in the inputs `a` and `b` and in the output, and its 64-bit position in its lane.
///
/// The same type holds the step from one element to the next. Indices wrap, so a negative step is its two's complement.
#[derive(CubeLaunch, CubeType)]
pub struct Place {
    pub a: u32,
    pub b: u32,
    pub target: u32,
    pub position_low: u32,
    pub position_high: u32,
}

/// Some axes whose elements are numbered together, with the last axis varying fastest.
#[derive(CubeLaunch, CubeType)]
pub struct Axes {
    /// The first axis's row in the table of lengths and steps. The table is read only if there are several axes.
    first: u32,
    count: u32,
    /// The step of the last axis.
    pub last: Place,
}

/// A row of the table has an axis's length, and then the five words of its step.
const AXIS_WORDS: usize = 6;

fn place_words(at: [i64; 4]) -> [u32; 5] {
    [at[0], at[1], at[TARGET], at[POSITION], at[POSITION] >> 32].map(|index| index as u32)
}

pub fn place_argument(at: [i64; 4]) -> PlaceLaunch {
    let [a, b, target, low, high] = place_words(at);
    PlaceLaunch::new(a, b, target, low, high)
}

impl Launch<'_> {
    /// Returns one table for several sets of axes, and the kernel's argument for each set.
    pub(super) fn axes<const N: usize>(&self, sets: [&[Dim]; N]) -> Result<(BufferArg, [AxesLaunch; N])> {
        self.axes_after(&[], sets)
    }

    /// Does what [`Self::axes`] does, with a table that starts with `words`. A kernel with two inputs has no binding to
    /// spare for a second table.
    pub(super) fn axes_after<const N: usize>(
        &self,
        words: &[u32],
        sets: [&[Dim]; N],
    ) -> Result<(BufferArg, [AxesLaunch; N])> {
        let mut table = words.to_vec();
        table.resize(words.len().next_multiple_of(AXIS_WORDS), 0);
        let axes = sets.map(|dims| {
            let first = table.len() / AXIS_WORDS;
            for dim in dims.iter().filter(|_| dims.len() > 1) {
                table.push(dim.len as u32);
                table.extend(place_words(dim.strides));
            }
            AxesLaunch::new(
                first as u32,
                dims.len() as u32,
                place_argument(dims.last().unwrap_or(&Dim::SINGLE).strides),
            )
        });
        Ok((self.table(table)?, axes))
    }
}

/// Returns `from + times × step`.
#[cube]
pub fn stepped(from: &Place, step: &Place, times: u32) -> Place {
    let distance = wide::multiply(&wide::pair(step.position_low, step.position_high), &wide::filled(times, 1usize));
    let position = wide::add(&wide::pair(from.position_low, from.position_high), &distance);
    Place {
        a: from.a + times * step.a,
        b: from.b + times * step.b,
        target: from.target + times * step.target,
        position_low: position[0],
        position_high: position[1],
    }
}

#[cube]
pub fn assign(variable: &mut Place, value: &Place) {
    variable.a = value.a;
    variable.b = value.b;
    variable.target = value.target;
    variable.position_low = value.position_low;
    variable.position_high = value.position_high;
}

/// Returns the place of the element with the number `index`. Unless `nested` is set, there is at most one axis.
#[cube]
pub fn locate(from: &Place, table: &[u32], axes: &Axes, index: u32, #[comptime] nested: bool) -> Place {
    let mut place = stepped(from, &axes.last, index);
    if comptime!(nested) {
        if axes.count > 1 {
            assign(&mut place, from);
            let mut rest = index;
            for turn in 0..axes.count {
                let row = (axes.first + axes.count - 1 - turn) as usize * AXIS_WORDS;
                let step = Place {
                    a: table[row + 1],
                    b: table[row + 2],
                    target: table[row + 3],
                    position_low: table[row + 4],
                    position_high: table[row + 5],
                };
                let len = table[row];
                let outer = rest / len;
                let next = stepped(&place, &step, rest - outer * len);
                assign(&mut place, &next);
                rest = outer;
            }
        }
    }
    place
}
