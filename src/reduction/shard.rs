//! The states of some lanes on the host, all from elements of one type.

use super::options::InputTypes;
use crate::error::{Error, Result};
use crate::exact::stored::{self, SecondInput, damaged, unsuited};
use crate::exact::{End, LaneState, Monomial, Real};
use crate::kernels::state::sums::tally;
use crate::kernels::state::{Component, StateLayout};
use crate::shape::{DType, MAX_ELEMENTS, element_count};

#[derive(Clone, Debug)]
pub struct Shard {
    pub types: InputTypes,
    /// Whether the shard's type has a say in the type of a merged result. The `float64` of a list without numbers has
    /// none.
    pub typed: bool,
    /// The scale of each input. It is 0 except for decimals.
    pub scales: [u32; 2],
    /// The shape of the result.
    pub shape: Vec<usize>,
    /// The number of cells in each lane, missing ones included.
    pub length: u64,
    pub lanes: Vec<LaneState>,
}

/// Returns which extremes a state with this state layout holds.
pub fn ends(layout: StateLayout) -> Vec<End> {
    layout
        .components()
        .filter_map(|component| if let Component::Extreme(end) = component { Some(end) } else { None })
        .collect()
}

/// Returns whether the extremes of a state are not its elements, and so are rounded to the type of the result when they
/// leave the device. Rounding keeps their order, and `float64` holds them whichever that type is.
pub fn rounds_extremes(ends: &[End], scale: u32) -> bool {
    ends == [End::LargestMagnitude] || scale > 0
}

pub fn extreme_type(dtype: DType, ends: &[End], scale: u32) -> DType {
    if rounds_extremes(ends, scale) { DType::Float64 } else { dtype }
}

pub fn check_length(length: u64) -> Result<()> {
    if length > MAX_ELEMENTS as u64 {
        return Err(Error::TooLarge("a lane would have more than 2^48 elements".into()));
    }
    Ok(())
}

impl Shard {
    /// Returns whether the shard may have come from an empty list, which could stand for an array of any shape.
    pub fn is_void(&self) -> bool {
        self.length == 0 && self.lanes.len() == 1
    }

    /// Returns whether a reader of the stored form would take the shard's type for a guess.
    fn looks_untyped(&self) -> bool {
        self.types.first == DType::Float64 && self.lanes.iter().all(|lane| lane.count == 0)
    }

    /// Returns the type that the shard contributes to the type of a merged result.
    pub fn value_type(&self) -> DType {
        if self.scales == [0; 2] { self.types.common() } else { DType::Float64 }
    }

    /// Returns whether two shards have the same types, scales and shape.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.types, self.scales, &self.shape) == (other.types, other.scales, &other.shape)
    }

    /// Adds another shard, which must be [like](Self::is_like) this one.
    pub fn merge(&mut self, other: &Self) {
        self.typed |= other.typed;
        self.length += other.length;
        self.lanes.iter_mut().zip(&other.lanes).for_each(|(lane, other)| lane.merge(other));
    }

    pub fn stored(&self, ends: &[End]) -> stored::StoredColumn {
        let extreme_type = extreme_type(self.types.first, ends, self.scales[0]);
        let second =
            |dtype: DType| SecondInput { dtype: dtype.to_string(), scale: self.scales[1], ..SecondInput::default() };
        stored::StoredColumn {
            dtype: self.types.first.to_string(),
            typed: self.typed && self.looks_untyped(),
            scale: self.scales[0],
            second: self.types.second.map(second),
            shape: self.shape.clone(),
            length: self.length,
            lanes: self.lanes.iter().map(|lane| stored::Lane::new(lane, extreme_type)).collect(),
            ..stored::StoredColumn::default()
        }
    }

    /// Reads a stored part. Fails unless elements of the state layout's type could have given it.
    pub fn from_stored(part: &stored::StoredColumn, layout: StateLayout) -> Result<Self> {
        if part.lanes.len() != element_count(&part.shape)? {
            return Err(damaged("its lanes do not fill its shape"));
        }
        check_length(part.length)?;
        let ends = ends(layout);
        let lane = |lane: &stored::Lane| {
            if lane.cells().is_none_or(|cells| cells > part.length) {
                return Err(damaged("a lane counts more elements than its length"));
            }
            let state = lane.state(layout.sums().monomials, &ends, part.scales())?;
            if state.count > 0 { check(&state, layout, &ends).map(|()| state) } else { Ok(state) }
        };
        let lanes = part.lanes.iter().map(lane).collect::<Result<_>>()?;
        let mut shard = Self {
            types: InputTypes::of(layout.elements),
            typed: part.typed,
            scales: part.scales(),
            shape: part.shape.clone(),
            length: part.length,
            lanes,
        };
        shard.typed |= !shard.looks_untyped();
        Ok(shard)
    }
}

/// Fails unless a stored lane has the components of the state layout, with values that some elements could have given.
fn check(lane: &LaneState, layout: StateLayout, ends: &[End]) -> Result<()> {
    let sums = layout.sums();
    if !lane.sums.iter().map(|(sum, _)| sum).eq(sums.iter().map(|sum| sum.monomial))
        || lane.extremes.len() != ends.len()
    {
        return Err(unsuited());
    }
    let mut totals = lane.sums.iter().zip(sums.iter());
    if let Some(objection) = totals.find_map(|((_, total), sum)| tally::objection(total, lane.count, sum)) {
        return Err(damaged(objection));
    }
    let spread_of_second = sums.monomials.has(Monomial::B2).then(|| lane.central(Monomial::B2)).flatten();
    let mut spreads =
        sums.monomials.has(Monomial::A2).then(|| lane.finite_spread()).into_iter().chain(spread_of_second);
    if spreads.any(|spread| spread.value().is_negative()) {
        return Err(damaged("its squares are too small for its sum"));
    }
    let dtype = extreme_type(layout.elements.stored, ends, lane.scales[0]);
    let fits = |(end, extreme): &(End, Real)| {
        extreme.is_exact_in(dtype) && !(*end == End::LargestMagnitude && extreme.is_negative())
    };
    if lane.extremes.iter().all(fits) { Ok(()) } else { Err(damaged("an extreme does not fit its type")) }
}
