//! Lanes that can be read again and again: those of an array, or of the columns of a streamed table.

use crate::error::Result;
use crate::gpu::Gpu;
use crate::reduction::Sheets;
use crate::shape::DType;

/// What is known of one input's lanes before they are read.
#[derive(Clone)]
pub struct Extent {
    /// The type of the input's elements, as they are stored.
    pub dtype: DType,
    pub lanes: usize,
    /// The lengths of the lanes. The list repeats over the lanes, so one entry serves for lanes that are all equally
    /// long.
    pub lengths: Vec<u64>,
}

impl Extent {
    pub fn of(dtype: DType, sheets: &Sheets) -> Self {
        let lengths = sheets.groups().map_or_else(|| vec![sheets.length() as u64], |groups| groups.sizes());
        Self { dtype, lanes: sheets.lanes(), lengths }
    }

    pub fn length(&self, lane: usize) -> u64 {
        self.lengths[lane % self.lengths.len()]
    }

    pub fn longest(&self) -> u64 {
        self.lengths.iter().copied().max().unwrap_or(0)
    }
}

/// A callback that gets the number of an input, and sheets with some positions of all that input's lanes.
pub type Take<'a> = &'a mut dyn FnMut(&Gpu, usize, &Sheets) -> Result<()>;

/// Some inputs that can be read from start to end any number of times.
pub trait Passes {
    /// Returns the extent of each input.
    fn extents(&self) -> Vec<Extent>;

    /// Gives `take` every position of every input once.
    fn pass(&mut self, gpu: &Gpu, take: Take) -> Result<()>;

    /// Returns the sheets of a whole input, if some of its lanes can be read without the others.
    fn at_hand(&self, input: usize) -> Option<&Sheets>;
}

/// The inputs are arrays, each with the type that it is stored in.
impl Passes for Vec<(DType, Sheets)> {
    fn extents(&self) -> Vec<Extent> {
        self.iter().map(|(dtype, sheets)| Extent::of(*dtype, sheets)).collect()
    }

    fn pass(&mut self, gpu: &Gpu, take: Take) -> Result<()> {
        self.iter().enumerate().try_for_each(|(input, (_, sheets))| take(gpu, input, sheets))
    }

    fn at_hand(&self, input: usize) -> Option<&Sheets> {
        Some(&self[input].1)
    }
}
