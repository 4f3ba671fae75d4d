//! Random lanes for the order, running and paired statistics: any layout, tuning and device, with or without groups.

use crate::arrays::{Twin, cramped, tuned};
use crate::data::{Cell, KINDS, Kind, Random};
use crate::exact::{Exact, Format};
use nu_plugin_gpu::DType;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{Groups, Nan, Options};

impl Random {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    pub fn index(&mut self, limit: usize) -> usize {
        self.below(limit as u64) as usize
    }

    /// Half of the rows are in the first, a quarter in the second, and so on. The last has none.
    pub fn skewed_groups(&mut self, rows: usize) -> Vec<u32> {
        (0..rows).map(|_| self.next().trailing_zeros().min(GROUPS as u32 - 2)).collect()
    }
}

pub const GROUPS: usize = 12;

/// Under which small arrays take the paths of large ones.
pub fn settings(random: &mut Random) -> Gpu {
    let gpu = random.pick(&[tuned(), cramped()].concat());
    let tuning = Tuning {
        segment_elements: random.pick(&[4, 64]),
        sample_step: 2,
        trifling_sort: random.pick(&[0, 1 << 16]),
        counted_elements: random.pick(&[300, 1 << 31]),
        host_lanes: random.pick(&[0, usize::MAX]),
        split_products: 1,
        ..internals::tuning(&gpu)
    };
    internals::with_tuning(&gpu, tuning)
}

/// Some lanes along one axis, or the groups of that if it is the first.
pub struct Case {
    pub twin: Twin,
    pub axis: usize,
    pub groups: Option<Vec<u32>>,
    pub nan: Option<Nan>,
}

impl Case {
    pub fn new(random: &mut Random, dtype: DType) -> Self {
        let gpu = settings(random);
        let kind =
            if random.below(3) == 0 { random.pick(&[Kind::Special, Kind::Repeating]) } else { random.pick(&KINDS) };
        let shapes = [
            vec![1 + random.index(700)],
            vec![1 + random.index(150), 3],
            vec![3, 1 + random.index(40), 5],
            vec![70, 2],
        ];
        let shape = random.pick(&shapes);
        let mut cells = random.cells(dtype, kind, shape.iter().product());
        match random.below(6) {
            0 => cells.sort(),
            1 | 2 => random.punch(&mut cells, 3),
            _ => {}
        }
        let mut twin = Twin::new(&gpu, dtype, &shape, cells);
        if random.below(3) == 0 {
            twin = twin.permuted(&Vec::from_iter((0..shape.len()).rev())).sliced(0, 0, random.pick(&[-1, 2]));
        }
        let groups = (random.below(4) == 0).then(|| random.skewed_groups(twin.host.shape()[0]));
        let axis = if groups.is_some() { 0 } else { random.index(shape.len()) };
        Self { twin, axis, groups, nan: random.pick(&[None, None, Some(Nan::Skip), Some(Nan::Propagate)]) }
    }

    pub fn options(&self) -> Options {
        let options = Options::new().axes([self.axis as i64]);
        let options = self.nan.map_or(options.clone(), |nan| options.nan(nan));
        self.groups.clone().map_or(options.clone(), |of_rows| {
            nu_plugin_gpu::internals::unmarked(options.groups(Groups::new(of_rows, GROUPS).unwrap()))
        })
    }

    /// The positions of each group, or else all of them.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let all = 0..self.twin.host.shape()[self.axis];
        let Some(of_rows) = &self.groups else { return vec![all.collect()] };
        (0..GROUPS as u32).map(|group| all.clone().filter(|&row| of_rows[row] == group).collect()).collect()
    }

    /// The cells of each lane with their positions, one group after another.
    pub fn lanes(&self) -> Vec<Vec<(usize, Cell)>> {
        let whole = self.twin.lanes(&[self.axis]);
        let of_group = |rows: &Vec<usize>| {
            Vec::from_iter(whole.iter().map(|lane| Vec::from_iter(rows.iter().map(|&row| (row, lane[row])))))
        };
        self.members().iter().flat_map(of_group).collect()
    }

    /// That of a result with one element for each lane.
    pub fn shape(&self) -> Vec<usize> {
        self.groups.iter().map(|_| GROUPS).chain(self.twin.shape_without(&[self.axis])).collect()
    }

    pub fn describe(&self, what: impl std::fmt::Debug) -> String {
        let Self { twin, axis, nan, groups } = self;
        format!("{what:?} ({nan:?}) along {axis} of {:?}, grouped: {}", twin.device, groups.is_some())
    }
}

pub fn is_nan(dtype: DType, bits: u64) -> bool {
    Format::of(dtype).decode(bits) == Exact::Nan
}

/// An integer that orders as a number does, with -0.0 below 0.0.
pub fn rank(dtype: DType, bits: u64) -> i128 {
    match (Format::of(dtype), Format::of(dtype).decode(bits)) {
        (Format::Int { .. }, Exact::Finite(value)) => value.try_into().unwrap(),
        (format, _) if bits & format.sign_bit() != 0 => -1 - i128::from(bits ^ format.sign_bit()),
        _ => bits.into(),
    }
}
