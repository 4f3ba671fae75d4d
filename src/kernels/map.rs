//! The traversal of element-wise operations and copies.

use super::launch::{Launch, grid, workgroup};
use super::memory::{self, Input, Output, Piece};
use super::number::element::{self, Encoded};
use super::number::wide::{self, Wide};
use super::place::{self, Axes, Place, place_argument};
use super::status;
use crate::error::Result;
use crate::plan::{MapCost, MapPattern, MapPlan, THREADS};
use crate::shape::DType;
use cubecl::prelude::*;
use std::sync::Arc;

/// The types that an operation reads, computes in and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types {
    /// The type of each input. An operation of one input has its type twice.
    pub inputs: [DType; 2],
    /// The type to which the inputs are promoted.
    pub common: DType,
    pub out: DType,
    /// Whether to try the driver's own floats, and its 64-bit ints.
    pub is_native: bool,
}

/// An operation that computes a value from each element, or from each pair of elements.
#[cube]
pub trait Map: Send + Sync + 'static {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded;
}

/// An element and whether it is missing. The words of a missing cell may hold anything.
#[derive(CubeType)]
pub struct Cell {
    pub words: Wide,
    pub missing: bool,
}

#[derive(CubeType)]
pub struct Mapped {
    pub value: Encoded,
    pub missing: bool,
}

/// An operation that has its own rule for missing cells, or that reads the list of its [`Mapping`].
#[cube]
pub trait MapCells: Send + Sync + 'static {
    fn of_cells(a: &Cell, b: &Cell, list: &[u32], #[comptime] types: Types) -> Mapped;
}

/// A plain [`Map`] gives a missing cell wherever an input has one.
#[cube]
impl<M: Map> MapCells for M {
    fn of_cells(a: &Cell, b: &Cell, _list: &[u32], #[comptime] types: Types) -> Mapped {
        Mapped { value: M::apply(&a.words, &b.words, types), missing: select(a.missing, true, b.missing) }
    }
}

/// What the host must know of an operation.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub common: DType,
    pub out: DType,
    pub cost: MapCost,
    /// Whether the result may have missing cells. With `None`, it may have them exactly when an input may.
    pub masked: Option<bool>,
    /// Whether the operation can try the driver's own floats, or its 64-bit ints.
    pub has_native: bool,
    /// Words that the operation reads for every element.
    pub list: Arc<Vec<u32>>,
}

impl Mapping {
    pub fn new(common: DType, out: DType) -> Self {
        let cost = if common.is_complex() { MapCost::LONG } else { MapCost::USUAL };
        Self { common, out, cost, masked: None, has_native: false, list: Arc::default() }
    }

    /// Describes an operation whose result has the type in which it works.
    pub fn within(dtype: DType) -> Self {
        Self::new(dtype, dtype)
    }

    /// Describes an operation within one type that divides, or takes a root.
    pub fn dividing(dtype: DType) -> Self {
        Self { cost: if dtype.is_complex() { MapCost::LONG } else { MapCost::DIVISION }, ..Self::within(dtype) }
    }

    /// Describes an operation within one type that takes an exponential. Each step of its series waits for the step
    /// before, so a thread takes several elements at a time where the code is short enough.
    pub fn exponentiating(dtype: DType) -> Self {
        let is_short = dtype.words() == 1;
        let cost = MapCost { vector: if is_short { MapCost::USUAL.vector } else { 1 }, ..MapCost::LONG };
        Self { cost, has_native: is_short, ..Self::within(dtype) }
    }

    /// Describes a copy, which is short code in any type.
    pub fn copy(dtype: DType) -> Self {
        Self { cost: MapCost::USUAL, ..Self::within(dtype) }
    }
}

/// A copy, which converts if the types differ.
pub struct Convert;

#[cube]
impl Map for Convert {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        element::convert(a, comptime!(types.inputs[0]), types.out)
    }
}

/// A conversion that refuses to round.
pub struct ConvertExactly;

#[cube]
impl Map for ConvertExactly {
    fn apply(a: &Wide, _b: &Wide, #[comptime] types: Types) -> Encoded {
        let there = element::convert(a, comptime!(types.inputs[0]), types.out);
        let back = element::convert(&there.words, types.out, comptime!(types.inputs[0]));
        Encoded { words: there.words, refused: select(back.refused, true, !wide::equal(a, &back.words)) }
    }
}

#[derive(CubeLaunch, CubeType)]
struct Grid {
    origin: Place,
    across: Place,
    down: Place,
    /// The operation's list, followed by the rows of the axes.
    table: Box<[u32]>,
    planes: Axes,
    width: u32,
    height: u32,
    tile_width_bits: u32,
    repeats: u32,
}

/// A patch of `rows` × `pattern.vector` elements of one input, in the order in which they were loaded.
#[derive(CubeType)]
struct Patch {
    words: Wide,
    missing: u32,
}

#[cube]
fn load(input: &Input, index: u32, step: u32, #[comptime] which: usize, #[comptime] key: Key) -> Patch {
    let dtype = comptime!(key.types.inputs[which]);
    let vector = comptime!(key.pattern.vector);
    let constant = comptime!(key.pattern.constant[which]);
    let count = comptime!(if constant { 1 } else { vector });
    let mut words = Wide::new();
    let mut missing = 0u32;
    #[unroll]
    for row in 0..comptime!(key.pattern.rows()) {
        let at = (index + step * comptime!(row as u32)) / comptime!(count as u32);
        let loaded = memory::read(input, at, count, dtype);
        #[unroll]
        for _ in 0..comptime!(vector / count) {
            wide::append(&mut words, &loaded);
        }
        if comptime!(key.masked) {
            let spread = comptime!(if constant { (1u32 << vector) - 1 } else { 1 });
            missing |= (memory::missing(input, at, count) * spread) << comptime!((row * vector) as u32);
        }
    }
    Patch { words, missing }
}

/// Loads an input that is constant along a row, as a plain number is, so that one load serves all of a thread's
/// patches. For any other input it returns an empty patch.
#[cube]
fn load_constant(inputs: &Sequence<Input>, index: u32, #[comptime] which: usize, #[comptime] key: Key) -> Patch {
    if comptime!(key.pattern.constant[which]) {
        load(inputs.index(which), index, 0u32, which, key)
    } else {
        Patch { words: Wide::new(), missing: 0u32 }
    }
}

#[cube]
fn copied(patch: &Patch) -> Patch {
    Patch { words: patch.words.clone(), missing: patch.missing }
}

#[cube]
fn cell(patch: &Patch, #[comptime] index: usize, #[comptime] words: usize) -> Cell {
    let missing = (patch.missing >> comptime!(index as u32)) & 1 != 0;
    Cell { words: wide::slice(&patch.words, comptime!(index * words), words), missing }
}

/// What the kernel knows when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key {
    types: Types,
    pattern: MapPattern,
    masked: bool,
}

impl Key {
    /// Returns the index in a loaded patch of the element that goes to a row and a column of the output.
    fn loaded_at(self, row: usize, column: usize) -> usize {
        if self.pattern.turned { column * self.pattern.vector + row } else { column }
    }
}

#[cube]
fn map_patch<M: MapCells>(
    inputs: &Sequence<Input>,
    constant_a: &Patch,
    constant_b: &Patch,
    output: &mut Output,
    grid: &Grid,
    at: &Place,
    #[comptime] key: Key,
) {
    let vector = comptime!(key.pattern.vector);
    let a = if comptime!(key.pattern.constant[0]) {
        copied(constant_a)
    } else {
        load(inputs.index(0usize), at.a, memory::in_vectors(grid.across.a, vector), 0usize, key)
    };
    let b = if comptime!(key.pattern.constant[1]) {
        copied(constant_b)
    } else if comptime!(inputs.len() == 2) {
        load(inputs.index(1usize), at.b, 0u32, 1usize, key)
    } else {
        copied(&a)
    };
    let a_words = comptime!(key.types.inputs[0].words());
    let b_words = comptime!(key.types.inputs[1].words());
    #[unroll]
    for row in 0..comptime!(key.pattern.rows()) {
        let target = at.target + memory::in_vectors(grid.down.target, vector) * comptime!(row as u32);
        let mut words = Wide::new();
        let mut missing = 0u32;
        #[unroll]
        for column in 0..vector {
            let from = comptime!(key.loaded_at(row, column));
            let mapped = M::of_cells(&cell(&a, from, a_words), &cell(&b, from, b_words), &grid.table, key.types);
            missing |= wide::bit(mapped.missing) << comptime!(column as u32);
            let place = target + comptime!(column as u32);
            wide::append(&mut words, &memory::checked(output, place, &mapped.value, mapped.missing));
        }
        memory::write(output, target, &words, comptime!(key.types.out));
        if comptime!(key.masked) {
            memory::write_missing(output, target, missing);
        }
    }
}

#[cube(launch_unchecked)]
fn map_kernel<M: MapCells>(inputs: &Sequence<Input>, output: &mut Output, grid: &Grid, #[comptime] key: Key) {
    let bits = grid.tile_width_bits;
    let y = CUBE_POS_Y * (comptime!(THREADS as u32) >> bits) + (UNIT_POS >> bits);
    let first = ((CUBE_POS_X << bits) + (UNIT_POS & ((1u32 << bits) - 1))) * grid.repeats;
    if y < grid.height {
        let plane = place::locate(&grid.origin, &grid.table, &grid.planes, CUBE_POS_Z, comptime!(key.pattern.nested));
        let row = place::stepped(&plane, &grid.down, y);
        let constant_a = load_constant(inputs, row.a, 0usize, key);
        let constant_b = load_constant(inputs, row.b, 1usize, key);
        for x in first..min(first + grid.repeats, grid.width) {
            map_patch::<M>(inputs, &constant_a, &constant_b, output, grid, &place::stepped(&row, &grid.across, x), key);
        }
    }
    status::report_end(&output.status);
}

impl Launch<'_> {
    pub fn map<M: MapCells>(
        &self,
        plan: &MapPlan,
        inputs: &[Piece],
        output: &Piece,
        types: Types,
        list: &[u32],
    ) -> Result<()> {
        let (table, [planes]) = self.axes_after(list, [&plan.planes])?;
        let arguments = GridLaunch::new(
            place_argument(plan.offsets),
            place_argument(plan.across.strides),
            place_argument(plan.down.strides),
            table,
            planes,
            plan.across.len as u32,
            plan.down.len as u32,
            plan.tile_width.ilog2(),
            plan.repeats as u32,
        );
        let key =
            Key { types, pattern: plan.pattern, masked: inputs.iter().chain([output]).any(|piece| piece.mask != 0) };
        let (x, y, z) = plan.workgroups;
        let (inputs, output) = (self.inputs(inputs), self.output(output, true));
        // SAFETY: the plan's region lies inside the pieces.
        unsafe {
            map_kernel::launch_unchecked::<M>(self.client, grid(x, y, z), workgroup(), inputs, output, arguments, key)
        }
        Ok(())
    }
}
