//! Finds where the result of each of a dispatch's lanes goes.

use super::walk::Selection;
use crate::error::Result;
use crate::kernels::launch::Launch;
use crate::kernels::place::{self, Axes, Place, place_argument};
use crate::plan::{Dim, Region};
use cubecl::prelude::*;

/// The lanes of a dispatch, and the axes that give the target of each.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub offsets: [i64; 4],
    pub kept: &'a [Dim],
    pub selection: Selection<'a>,
    pub count: usize,
}

impl<'a> Lanes<'a> {
    /// Selects all the lanes of a region, which has these `kept` axes.
    pub fn of(region: &Region, kept: &'a [Dim]) -> Self {
        Self { offsets: region.offsets, kept, selection: Selection::All, count: region.lanes() }
    }
}

/// [`Lanes`] as a kernel sees them.
#[derive(CubeLaunch, CubeType)]
pub struct Targets {
    origin: Place,
    table: Box<[u32]>,
    kept: Axes,
    pub list: Box<[u32]>,
    pub listed: u32,
    pub count: u32,
}

impl Launch<'_> {
    pub(super) fn targets(&self, lanes: Lanes) -> Result<TargetsLaunch> {
        let (list, listed) = lanes.selection.arguments(self);
        let (table, [kept]) = self.axes([lanes.kept])?;
        Ok(TargetsLaunch::new(place_argument(lanes.offsets), table, kept, list, listed, lanes.count as u32))
    }
}

/// Returns the target of the dispatch's lane `index`.
#[cube]
pub fn target(targets: &Targets, index: u32) -> u32 {
    let mut number = index;
    if targets.listed != 0 {
        number = targets.list[(targets.listed - 1 + index) as usize];
    }
    place::locate(&targets.origin, &targets.table, &targets.kept, number, true).target
}
