//! Evaluates the operations on dates that need their wall clock.

use crate::columnar::{Chunk, Period, lost_offsets, ticks_of};
use crate::error::{Error, Result};
use crate::shape::{DateKind, DateType, Zone};
use crate::table::operation::Binary;
use arrow_array::{Array, Int32Array, Int64Array};

/// Returns the offset of each date, which is null for a date without a zone.
fn offsets_of(dates: &Chunk) -> Result<Int32Array> {
    if dates.has_lost_offsets() {
        return Err(lost_offsets());
    }
    Ok(dates.offsets_of_dates().unwrap_or_else(|| Int32Array::new_null(dates.len())))
}

/// Returns the start of each date's bucket.
pub fn floor(dates: &Chunk, period: Period, to: DateType) -> Result<Chunk> {
    let (ticks, offsets, tick) = (ticks_of(dates), offsets_of(dates)?, to.tick);
    let ahead = |offset: i32| i64::from(offset) * tick.in_a_second();
    let own_offsets = match offsets.null_count() {
        0 => offsets.values().clone(),
        _ => offsets.iter().map(Option::unwrap_or_default).collect(),
    };
    let (mut floor, mut overflows) = (period.flooring(tick), false);
    let wall_start = |(row, (&own, &offset)): (usize, (&i64, &i32))| {
        own.checked_add(ahead(offset)).and_then(&mut floor).unwrap_or_else(|| {
            overflows |= ticks.is_valid(row);
            0
        })
    };
    let wall_starts = Vec::from_iter(ticks.values().iter().zip(&own_offsets).enumerate().map(wall_start));
    if overflows {
        return Err(Error::overflow("date", "int64"));
    }
    let at_own_offset = |(start, &offset): (&i64, &i32)| start.saturating_sub(ahead(offset));
    let at_own_offsets = || Vec::from_iter(wall_starts.iter().zip(&own_offsets).map(at_own_offset));
    let starts = match to.kind {
        DateKind::Day | DateKind::Wall => wall_starts,
        DateKind::Zoned(Zone::Fixed(_)) | DateKind::Offsets => at_own_offsets(),
        DateKind::Zoned(zone) => {
            let both_offsets = offsets.values().iter().zip(zone.offsets_at(&at_own_offsets(), tick));
            let start = |(&wall, (&own, at_start))| Period::start_in(zone, tick, wall, own, at_start);
            wall_starts.iter().zip(both_offsets).map(start).collect()
        }
    };
    let offsets = (to.kind == DateKind::Offsets).then_some(offsets);
    Ok(Chunk::of_ticks(Int64Array::new(starts.into(), ticks.nulls().cloned()), offsets, to))
}

/// Reads each date that has no zone at the offset of the other side, which may be a single value.
pub fn on_clock_of(own: &Chunk, other: &Chunk, to: DateType) -> Result<Chunk> {
    let Some(offsets) = own.offsets.as_ref().filter(|offsets| offsets.null_count() > 0) else { return Ok(own.clone()) };
    let other = other.broadcast(own.len());
    let others_offsets = offsets_of(&other)?;
    let read = |(row, (&ticks, offset)): (usize, (&i64, Option<i32>))| {
        let others = (other.array.is_valid(row) && others_offsets.is_valid(row)).then(|| others_offsets.value(row));
        match (offset, others) {
            (None, Some(offset)) => (ticks.saturating_sub(i64::from(offset) * to.tick.in_a_second()), Some(offset)),
            _ => (ticks, offset),
        }
    };
    let (ticks, offsets): (Vec<i64>, Vec<Option<i32>>) =
        ticks_of(own).values().iter().zip(offsets).enumerate().map(read).unzip();
    Ok(Chunk::of_ticks(Int64Array::new(ticks.into(), own.array.nulls().cloned()), Some(offsets.into()), to))
}

/// Attaches offsets to the ticks that an operation has made. Each gets the offset of the date that it came from.
pub fn with_offsets(result: Chunk, left: &Chunk, operation: Binary, right: &Chunk) -> Chunk {
    if !operation.chooses() {
        return Chunk { offsets: left.offsets.clone(), ..result };
    }
    let right = right.broadcast(left.len());
    let offsets = left.offsets.as_ref().zip(right.offsets.as_ref()).map(|(of_left, of_right)| {
        let is_left = ticks_of(left).iter().zip(ticks_of(&result)).map(|(own, chosen)| own == chosen);
        is_left
            .zip(of_left.iter().zip(of_right))
            .map(|(is_left, (own, other))| if is_left { own } else { other })
            .collect()
    });
    Chunk { offsets, ..result }
}
