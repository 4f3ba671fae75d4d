//! Checks that the dates of a column are on one clock. They must be if they are to be ordered, grouped or saved
//! together.

use super::cell::Cell;
use super::chunk::{Chunk, Meaning};
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::DateKind;
use arrow_array::Array;
use std::sync::{Arc, Mutex, PoisonError};

/// The sorts of date that some cells have. A date without a zone has no one place among instants, unless those are in
/// UTC.
#[derive(Clone, Copy, Default)]
pub struct Clocks {
    has_zoneless: bool,
    has_offsets: bool,
}

impl Clocks {
    pub fn of(chunk: &Chunk) -> Self {
        match (chunk.as_dates(), &chunk.meaning) {
            (Some(_), _) if let Some(kinds) = chunk.own_kinds() => Self::of_kinds(kinds),
            (Some((ticks, dates)), _) if ticks.null_count() < ticks.len() => Self::of_kinds([dates.kind]),
            (_, Meaning::Mixed(cells)) if cells.may_have_dates() => {
                Self::of_kinds(chunk.iter().filter_map(Cell::date).map(|date| date.kind))
            }
            _ => Self::default(),
        }
    }

    pub fn of_kinds(kinds: impl IntoIterator<Item = DateKind>) -> Self {
        let of_kind = |kind: DateKind| Self {
            has_zoneless: kind.is_zoneless(),
            has_offsets: !kind.is_zoneless() && kind != DateKind::UTC,
        };
        kinds.into_iter().map(of_kind).fold(Self::default(), Self::merged)
    }

    fn merged(self, other: Self) -> Self {
        Self {
            has_zoneless: self.has_zoneless || other.has_zoneless,
            has_offsets: self.has_offsets || other.has_offsets,
        }
    }

    /// Adds the clocks of more cells, and checks that all the dates so far are on one clock.
    pub fn note(&mut self, more: Self) -> Result<()> {
        *self = self.merged(more);
        self.check()
    }

    pub fn check(self) -> Result<()> {
        if self.has_zoneless && self.has_offsets {
            return Err(Error::Value(
                Remedy::GiveDatesZone.after("some dates have a zone and some have none, so they are on no one clock"),
            ));
        }
        Ok(())
    }
}

/// The clocks of all the chunks of a column so far, whichever thread has had them.
#[derive(Clone, Default)]
pub struct SharedClocks(Arc<Mutex<Clocks>>);

impl SharedClocks {
    pub fn note(&self, chunk: &Chunk) -> Result<()> {
        let more = Clocks::of(chunk);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).note(more)
    }
}
