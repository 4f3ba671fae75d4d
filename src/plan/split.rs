//! Rules that cut a region into boxes small enough for one buffer, one slab or one dispatch.

use super::gather::Gather;
use super::region::{Cut, Region};
use super::tuning::{FULL_RUN, MOST_SPARSE_PORTIONS, SPARSEST_PORTION, VECTOR_BYTES};

/// Which elements of an array one dispatch can see together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A dispatch sees one piece of the array, and the pieces have this length.
    Piece(usize),
    /// A dispatch sees any one run of up to this length, which is computed on demand.
    Portion(usize),
    /// A dispatch sees any runs that together fit a portion, which are read on demand.
    Gathered(Gather),
}

impl Region {
    /// Cuts the region into boxes, until `rule` returns no cut for any of them. The iterator is lazy, because a
    /// broadcast can make very many boxes.
    pub fn split(self, rule: impl Fn(&Region) -> Option<Cut>) -> impl Iterator<Item = Region> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let mut region = pending.pop()?;
            while let Some(Cut { axis, at }) = rule(&region) {
                pending.push(region.narrowed(axis, at, region.dims[axis].len - at));
                region = region.narrowed(axis, 0, at);
            }
            Some(region)
        })
    }
}

/// Cuts the slowest axis of `index` where the region leaves its reach.
pub fn reach_cut(region: &Region, index: usize, reach: Reach) -> Option<Cut> {
    let moving = region.moving_axes(index);
    let &axis = moving.last()?;
    let (dim, (low, high)) = (region.dims[axis], region.bounds(index));
    let (stride, span) = (dim.strides[index].unsigned_abs() as usize, high - low + 1);
    let room = match reach {
        Reach::Piece(len) => len - low % len,
        Reach::Portion(len) => {
            let used: usize = moving.iter().map(|&axis| region.dims[axis].len).product();
            // Wide gaps are skipped at the price of more portions; narrow ones are cheaper to make.
            if span > used * SPARSEST_PORTION && stride > len / MOST_SPARSE_PORTIONS { 1 } else { len }
        }
        Reach::Gathered(Gather { len, gap }) => {
            let (_, packed) = region.gathered(index, gap);
            return reach_cut(&packed, index, Reach::Piece(len));
        }
    };
    if span <= room {
        return None;
    }
    let inner = span - (dim.len - 1) * stride;
    let fitting = room.saturating_sub(inner) / stride + 1;
    Some(Cut { axis, at: if dim.strides[index] > 0 { fitting } else { dim.len - fitting } })
}

/// Cuts kept axes until there are at most `most` lanes.
pub fn lane_cut(region: &Region, most: usize) -> Option<Cut> {
    let axis = region.dims.iter().position(|dim| !dim.reduced && dim.len > 1)?;
    cut_to_fit(region, axis, region.lanes(), most)
}

/// Cuts until there are at most `most` elements, a short run counting as the full batch that it costs.
pub fn work_cut(region: &Region, most: usize) -> Option<Cut> {
    let run = region.reduced().iter().map(|dim| dim.len).max().unwrap_or(1);
    let work = region.elements() * (FULL_RUN / run).max(1);
    let long = region.dims.iter().enumerate().filter(|(_, dim)| dim.len > 1);
    // The slowest axis is cut, so that each box keeps its long runs. A broadcast axis is the slowest of all.
    let (axis, _) = long.max_by_key(|(_, dim)| (dim.strides[0] == 0, dim.strides[0].abs()))?;
    cut_to_fit(region, axis, work, most)
}

/// Cuts an axis so that the first part has about `most` of the region's `amount`, unless the whole has no more than
/// that.
fn cut_to_fit(region: &Region, axis: usize, amount: usize, most: usize) -> Option<Cut> {
    let len = region.dims[axis].len;
    let at = (most / amount.div_ceil(len).max(1)).clamp(1, len - 1);
    // This keeps both sides aligned for vector loads, even of bytes.
    let aligned = if at > VECTOR_BYTES { at - at % VECTOR_BYTES } else { at };
    (amount > most).then_some(Cut { axis, at: aligned })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shape::{Layout, Span};

    fn places(region: &Region) -> Vec<usize> {
        let (shape, strides) = region.dims.iter().map(|dim| (dim.len, dim.strides[0])).unzip();
        let layout = Layout { offset: region.offsets[0], shape, strides };
        (0..layout.len()).map(|index| layout.locate(index)).collect()
    }

    #[test]
    fn boxes_lie_in_one_piece_and_cover_the_region_once() {
        let view =
            Layout::packed(&[7, 9, 11]).sliced(1, Span::reversed(9)).sliced(2, Span { start: 1, len: 4, step: 3 });
        let region = Region::new(&[&view], &Layout::packed(&[9]), &[0, 2], false);
        let mut covered = Vec::new();
        for part in region.clone().split(|part| reach_cut(part, 0, Reach::Piece(32))) {
            let (low, high) = part.bounds(0);
            assert_eq!(low / 32, high / 32);
            covered.extend(places(&part));
        }
        let mut expected = places(&region);
        covered.sort_unstable();
        expected.sort_unstable();
        assert_eq!(covered, expected);
    }

    #[test]
    fn a_huge_broadcast_is_cut_into_bounded_dispatches() {
        let view = Layout::packed(&[3]).broadcast(&[1 << 33, 3]).unwrap();
        let region = Region::new(&[&view], &Layout::packed(&[]), &[0, 1], false).simplified(0);
        let sizes: Vec<usize> = region.split(|part| work_cut(part, 1 << 28)).map(|part| part.elements()).collect();
        assert!(sizes.iter().all(|&size| size <= 1 << 28));
        assert_eq!(sizes.iter().sum::<usize>(), 3 << 33);
    }
}
