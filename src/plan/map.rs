//! Tiles an element-wise operation or a copy.

use super::region::{Cut, Dim, Region, TARGET};
use super::tuning::{DIVISION_WORK, FORMULA_TURNS, MAX_WORKGROUPS, RAGGED_RUN, THREADS, TILE_SIDE, TURNED_RUN, Tuning};
use crate::shape::DType;

/// What an element-wise kernel knows of its traversal when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MapPattern {
    /// The number of elements in each store.
    pub vector: usize,
    /// Whether a thread transposes a square of `vector` × `vector` elements: it loads down and stores across.
    pub turned: bool,
    /// Whether each input holds one value for a whole vector.
    pub constant: [bool; 2],
    /// Whether there are several axes beside `across` and `down`.
    pub nested: bool,
}

impl MapPattern {
    /// Returns the number of vectors in a patch, which is what a thread loads and stores at a time.
    pub fn rows(self) -> usize {
        if self.turned { self.vector } else { 1 }
    }
}

/// The cost of an element-wise operation for each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapCost {
    /// The most elements that a thread takes at a time. They are unrolled, so an operation with long code takes only
    /// one.
    pub vector: usize,
    /// The loop turns for an element, on the worst data.
    pub turns: usize,
    /// The steps of work for an element, on the worst data.
    pub work: usize,
}

impl MapCost {
    pub const USUAL: Self = Self { vector: 4, turns: FORMULA_TURNS, work: 8 };
    pub const DIVISION: Self = Self { work: DIVISION_WORK, ..Self::USUAL };
    pub const LONG: Self = Self { vector: 1, turns: FORMULA_TURNS, work: 4 * DIVISION_WORK };

    /// The cost of an operation with four divisions, each of which has as many bits as an int, and more.
    pub const OF_FOUR_DIVISIONS: Self = Self { turns: FORMULA_TURNS + 4 * 72, work: 8 * DIVISION_WORK, ..Self::LONG };

    /// Returns the cost of an exact remainder, which takes a turn for each bit of the quotient.
    pub fn of_remainder(dtype: DType) -> Self {
        let turns = dtype.range_bits() as usize + 1;
        Self { turns: FORMULA_TURNS.max(turns), work: turns, ..Self::USUAL }
    }
}

/// One dispatch of an element-wise kernel. Lengths and strides of `across` and `down` count a thread's patches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MapPlan {
    pub pattern: MapPattern,
    pub offsets: [i64; 4],
    /// The target's fastest axis.
    pub across: Dim,
    /// The other axis of a workgroup's tile.
    pub down: Dim,
    /// The remaining axes. Each of their indices is one plane of workgroups.
    pub planes: Vec<Dim>,
    /// The number of a workgroup's threads along `across`, which is a power of two.
    pub tile_width: usize,
    pub repeats: usize,
    pub turns_per_element: usize,
    pub workgroups: (usize, usize, usize),
}

/// Returns the axis across a tile, the axis down it, and whether the input's fastest axis is the one down it.
fn tile_axes(region: &Region) -> (Option<usize>, Option<usize>, bool) {
    let dims = &region.dims;
    let across = (0..dims.len()).rfind(|&axis| dims[axis].len > 1);
    let others = || (0..dims.len()).filter(|&axis| Some(axis) != across);
    let input_fastest = others().find(|&axis| dims[axis].strides[..2] == [1, 0] && dims[axis].len >= TURNED_RUN);
    let turned = input_fastest.is_some() && across.is_some_and(|axis| dims[axis].strides[0] != 0);
    (across, input_fastest.filter(|_| turned).or_else(|| others().max_by_key(|&axis| dims[axis].len)), turned)
}

/// Returns the most patches that a thread may take, one after another. One patch's turns are left over for the thread
/// to find its place.
fn most_repeats(cost: MapCost, tuning: &Tuning) -> usize {
    (tuning.loop_turns / (cost.vector * (1 + cost.turns))).saturating_sub(1).clamp(1, tuning.repeats)
}

/// Cuts until the grid of workgroups fits, and takes the ragged end off a long axis so that the rest goes by vectors.
pub fn map_cut(region: &Region, cost: MapCost, tuning: &Tuning) -> Option<Cut> {
    let (across, down, turned) = tile_axes(region);
    let len = |axis: Option<usize>| axis.map_or(1, |axis| region.dims[axis].len);
    let planes = region.elements() / (len(across) * len(down));
    let halve = |axis: usize| Cut { axis, at: region.dims[axis].len.next_power_of_two() / 2 };
    let mut long = (0..region.dims.len()).filter(|&axis| region.dims[axis].len > 1);
    let rows_per_group = if turned { TILE_SIDE } else { (THREADS / len(across).next_power_of_two()).max(1) };
    if planes > MAX_WORKGROUPS {
        long.find(|&axis| Some(axis) != across && Some(axis) != down).map(halve)
    } else if len(down) > MAX_WORKGROUPS * rows_per_group {
        down.map(halve)
    } else if len(across) > MAX_WORKGROUPS * if turned { TILE_SIDE } else { THREADS * most_repeats(cost, tuning) } {
        across.map(halve)
    } else if region.elements() > tuning.most_elements(cost.work) {
        long.next().map(halve)
    } else {
        let ragged = len(across) >= RAGGED_RUN && len(across) % 4 != 0;
        across.filter(|_| ragged).map(|axis| Cut { axis, at: len(across) & !3 })
    }
}

/// Plans the dispatch of a region that is simplified for its target, and in which [`map_cut`] has nothing left to cut.
pub fn plan_map(region: &Region, inputs: usize, cost: MapCost, tuning: &Tuning) -> MapPlan {
    let MapCost { vector, turns: turns_per_element, .. } = cost;
    let (across_axis, down_axis, turned) = tile_axes(region);
    let [mut across, mut down] =
        [across_axis, down_axis].map(|axis| axis.map_or(Dim::SINGLE, |axis| region.dims[axis]));
    let others = (0..region.dims.len()).filter(|&axis| Some(axis) != across_axis && Some(axis) != down_axis);
    let planes: Vec<Dim> = others.map(|axis| region.dims[axis]).collect();

    let by_vectors = |index: usize, along: Dim, beside: Dim| {
        let starts = planes.iter().chain([&beside]).map(|dim| dim.strides[index]).chain([region.offsets[index]]);
        along.strides[index] == 1 && starts.chain([along.len as i64]).all(|at| at % vector as i64 == 0)
    };
    let constant = [0, 1].map(|index| index < inputs && across.strides[index] == 0);
    let loads = match turned {
        true => inputs == 1 && by_vectors(0, down, across),
        false => (0..inputs).all(|index| constant[index] || by_vectors(index, across, down)),
    };
    let mut pattern = MapPattern { vector: 1, turned: false, constant: [false; 2], nested: planes.len() > 1 };
    if loads && by_vectors(TARGET, across, down) {
        pattern = MapPattern { vector, turned, constant, ..pattern };
        for dim in [&mut across, &mut down].into_iter().take(1 + usize::from(turned)) {
            *dim = Dim { len: dim.len / vector, strides: dim.strides.map(|stride| stride * vector as i64), ..*dim };
        }
    }
    let tile_width = across.len.next_power_of_two().min(if turned { TILE_SIDE } else { THREADS });
    let repeats = if turned { 1 } else { most_repeats(cost, tuning).min(across.len.div_ceil(tile_width)) };
    let workgroups = (
        across.len.div_ceil(tile_width * repeats),
        down.len.div_ceil(THREADS / tile_width),
        planes.iter().map(|dim| dim.len).product(),
    );
    MapPlan {
        pattern,
        offsets: region.offsets,
        across,
        down,
        planes,
        tile_width,
        repeats,
        turns_per_element,
        workgroups,
    }
}
