//! Cuts a region into the lots of a fold.

use super::gather::Gather;
use super::region::{Cut, Dim, Region, TARGET};
use super::split::{Reach, reach_cut};
use super::tuning::{FOLDED_LANE, FOLDED_STRIP, SMALL_FOLD, Tuning};
use crate::fold::{Lot, Matrix, ROWS, SHORT_ROW};
use crate::shape::Layout;

/// Returns the axis along which a region's elements lie side by side.
fn packed_axis(region: &Region) -> Option<usize> {
    region.dims.iter().position(|dim| dim.strides[0] == 1)
}

/// Returns the longest other axis that makes a matrix with the packed axis. If the packed axis is kept, the fold goes
/// down columns, so the other axis must be a reduced one.
fn rows_axis(region: &Region, packed: usize) -> Option<usize> {
    let suits = |&axis: &usize| axis != packed && (region.dims[packed].reduced || region.dims[axis].reduced);
    // Short rows of one lane are folded as one run, which is quicker than as many of other lanes.
    let has_short_rows = region.dims[packed].reduced && region.dims[packed].len < SHORT_ROW;
    let joins_rows = |dim: Dim| has_short_rows && dim.reduced && dim.len > 1;
    (0..region.dims.len()).filter(suits).max_by_key(|&axis| (joins_rows(region.dims[axis]), region.dims[axis].len))
}

/// Returns whether a simplified region lies in packed rows or packed columns that are long enough for the fold to pay.
pub fn suits_fold(region: &Region, tuning: &Tuning) -> bool {
    if region.elements() == 0 {
        return tuning.folds_everything;
    }
    let Some(packed) = packed_axis(region) else { return region.dims.is_empty() };
    if region.dims.iter().any(|dim| dim.strides[0] == 0) {
        return false;
    }
    let along = if region.dims[packed].reduced { Some(packed) } else { rows_axis(region, packed) };
    let strips_pay = along.is_some_and(|axis| region.dims[axis].len >= FOLDED_STRIP) || region.elements() <= SMALL_FOLD;
    (strips_pay || tuning.folds_everything)
        && (region.lanes() <= tuning.host_lanes || region.lane_length() >= FOLDED_LANE)
}

/// Returns whether a region also suits the fold if its source must be read from start to end. The long rows of such a
/// source cannot be cut between columns.
pub fn suits_fold_in_sequence(region: &Region, gather: Gather) -> bool {
    let down_columns = packed_axis(region).filter(|&packed| !region.dims[packed].reduced);
    let rows = down_columns.and_then(|packed| rows_axis(region, packed));
    rows.is_none_or(|rows| region.dims[rows].strides[0] as usize * FOLDED_STRIP <= gather.len)
}

/// For a fold down columns, cuts rows that are too long for a lot to hold a whole strip of each column. `too_large` is
/// the cut of the slowest axis, which goes first so that the file is still read roughly from its start to its end.
fn columns_cut(part: &Region, packed: usize, gather: Gather, too_large: Cut) -> Option<Cut> {
    let rows = rows_axis(part, packed).filter(|&rows| rows == too_large.axis && !part.dims[packed].reduced)?;
    if part.dims[rows].len > ROWS {
        return Some(Cut { axis: rows, at: too_large.at.max(ROWS) });
    }
    let one_row = Gather { len: (gather.len / ROWS).max(1), ..gather };
    reach_cut(&part.narrowed(rows, 0, 1), 0, Reach::Gathered(one_row))
}

/// Cuts a single run where its source has a seam, so that each side can be folded where it lies, without a copy.
fn seam_cut(part: &Region, packed: usize, to_seam: impl Fn(usize) -> usize) -> Option<Cut> {
    let len = Some(part.dims[packed].len).filter(|&len| len == part.elements())?;
    let at = to_seam(part.offsets[0] as usize);
    (1..len).contains(&at).then_some(Cut { axis: packed, at })
}

/// Cuts a region that suits the fold into lots. Its targets must be the numbers of its lanes. With `in_sequence`, each
/// lot lies after the one before in the source. `to_seam` returns the number of elements from a given index to the
/// source's next seam.
pub fn lots(
    mut region: Region,
    gather: Gather,
    in_sequence: bool,
    to_seam: impl Fn(usize) -> usize + Send,
) -> impl Iterator<Item = Lot> + Send {
    // Cutting between lanes may have left a single column, or a single element.
    let packed = packed_axis(&region).unwrap_or_else(|| {
        region.dims.push(Dim { strides: [1, 0, 0, 0], ..Dim::SINGLE });
        region.dims.len() - 1
    });
    let rule = move |part: &Region| {
        let too_large = reach_cut(part, 0, Reach::Gathered(gather))?;
        columns_cut(part, packed, gather, too_large).filter(|_| !in_sequence).or(Some(too_large))
    };
    region.split(move |part| seam_cut(part, packed, &to_seam).or_else(|| rule(part))).map(move |part| {
        let (runs, part) = part.gathered(0, gather.gap);
        Lot { runs, matrices: matrices(&part, packed) }
    })
}

/// Describes a box as matrices, one for each index of the axes other than the packed axis and the axis of rows.
fn matrices(part: &Region, packed: usize) -> Vec<Matrix> {
    let rows_axis = rows_axis(part, packed);
    let (across, down) = (part.dims[packed], rows_axis.map_or(Dim::SINGLE, |axis| part.dims[axis]));
    let others =
        || (0..part.dims.len()).filter(|&axis| axis != packed && Some(axis) != rows_axis).map(|axis| part.dims[axis]);
    let [firsts, first_lanes] = [0, TARGET].map(|index| {
        let (shape, strides) = others().map(|dim| (dim.len, dim.strides[index])).unzip();
        Layout { offset: part.offsets[index], shape, strides }
    });
    let matrix = |number: usize| Matrix {
        first: firsts.locate(number),
        step: down.strides[0] as usize,
        rows: down.len,
        columns: across.len,
        down_columns: !across.reduced,
        first_lane: first_lanes.locate(number),
        lane_step: if across.reduced { down } else { across }.strides[TARGET] as usize,
    };
    (0..firsts.len()).map(matrix).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shape::{DType, Span};

    #[test]
    fn a_lot_holds_whole_strips_however_wide_the_rows_are() {
        let sliced = Layout::packed(&[256, 900, 200]).sliced(2, Span::run(0, 150));
        for view in [Layout::packed(&[256, 100_000, 1]), Layout::packed(&[256, 30_000, 2]).permuted(&[0, 2, 1]), sliced]
        {
            let region = Region::new(&[&view], &Layout::packed(&view.shape[1..]), &[0], false).simplified(0).numbered();
            let gather = Gather::new(1 << 17, DType::Float32);
            let lots: Vec<Lot> = lots(region, gather, false, |_| usize::MAX).collect();
            let matrices = || lots.iter().flat_map(|lot| &lot.matrices);
            assert!(lots.iter().all(|lot| lot.runs.packed_len() <= gather.len));
            assert!(matrices().all(|matrix| matrix.rows == ROWS), "{view:?}");
            assert_eq!(matrices().map(|matrix| matrix.rows * matrix.columns).sum::<usize>(), view.len());
        }
    }

    #[test]
    fn a_lot_of_one_run_ends_at_a_seam() {
        let view = Layout::packed(&[2, 250]);
        let region = Region::new(&[&view], &Layout::packed(&[2]), &[1], false).simplified(0).numbered();
        let lots = lots(region, Gather::new(256, DType::Float64), false, |first| 100 - first % 100);
        let runs: Vec<_> = lots.map(|lot| (lot.matrices[0].first_lane, lot.runs.as_one().unwrap())).collect();
        assert_eq!(runs, [(0, 0..100), (0, 100..200), (0, 200..250), (1, 250..300), (1, 300..400), (1, 400..500)]);
    }
}
