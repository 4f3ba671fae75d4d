//! Reductions by group. Each thread gathers a bounded segment of one group's rows, so one dispatch serves any number
//! of groups of any sizes.

use super::engine::Engine;
use crate::error::Result;
use crate::gpu::{Array, Gpu, fetch, input_cut};
use crate::kernels::reduce::{Lanes, Selection};
use crate::plan::{Dim, POSITION, Region, Segments, TARGET, plan_gathered, work_cut};
use crate::shape::Layout;
use cubecl::bytes::Bytes;
use cubecl::server::Handle;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// Rows in one table of segments. At seven words for a row that is a group of its own, it fits the smallest buffer.
const TABLE_ROWS: usize = 1 << 22;

/// The group of each row, numbered from 0.
#[derive(Debug)]
pub struct Groups {
    of_row: Vec<u32>,
    count: usize,
    /// Tables by their rows and groups, for the next column and the next reduction.
    tables: Mutex<HashMap<[Range<usize>; 2], DeviceSegments>>,
}

#[derive(Clone, Debug)]
struct DeviceSegments {
    table: Handle,
    count: usize,
    longest: usize,
}

impl Groups {
    pub fn new(of_row: Vec<u32>, count: usize) -> Self {
        Self { of_row, count, tables: Mutex::default() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    fn segments(&self, gpu: &Gpu, rows: Range<usize>, groups: Range<usize>) -> DeviceSegments {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        // Tables for one cutting of the rows and groups cover each row once.
        if tables.keys().map(|[rows, groups]| rows.len() * groups.len()).sum::<usize>()
            > 2 * self.of_row.len() * self.count
        {
            tables.clear();
        }
        let upload = |[rows, groups]: &[Range<usize>; 2]| {
            let Segments { mut table, count, longest } =
                Segments::new(&self.of_row[rows.clone()], groups.clone(), gpu.tuning.segment_rows);
            table.resize(table.len().max(1), 0);
            DeviceSegments { table: gpu.client().create(Bytes::from_elems(table)), count, longest }
        };
        tables.entry([rows, groups]).or_insert_with_key(upload).clone()
    }
}

impl Engine<'_> {
    /// Reduces one-dimensional inputs. A position is a row of the input.
    pub fn reduce_groups(&mut self, inputs: &[&Array], groups: &Groups) -> Result<()> {
        let (gpu, readers) = (self.job.gpu, self.inputs.clone());
        let layouts: Vec<&Layout> = inputs.iter().map(|input| &input.layout).collect();
        let column = Region::new(&layouts, &Layout::packed(&[]), &[0], true);
        let most_rows = TABLE_ROWS.min(gpu.tuning.dispatch_elements);
        let results =
            Region { offsets: [0; 4], dims: vec![Dim { len: groups.count, strides: [0, 0, 1, 0], reduced: false }] };
        for slab in self.parts(results, self.slab_lanes()) {
            let (first, slots) = (slab.offsets[TARGET] as usize, self.empty_slots(slab.lanes())?);
            for mut part in column.clone().split(|part| input_cut(part, &readers).or_else(|| work_cut(part, most_rows)))
            {
                let row = part.offsets[POSITION] as usize;
                let segments = groups.segments(gpu, row..row + part.elements(), first..first + slab.lanes());
                if segments.count > 0 {
                    let pieces = fetch(&self.job, &mut part, &readers)?;
                    let plan = plan_gathered(&part, segments.count, self.recipe().load());
                    let lanes = Lanes {
                        offsets: [0; 4],
                        kept: &[],
                        selection: Selection::Segments(&segments.table),
                        count: segments.count,
                    };
                    self.scan(&plan, lanes, &pieces, &slots, segments.longest)?;
                }
                self.job.advance(part.elements() * slab.lanes() / groups.count)?;
            }
            self.finish_slots(&slab, &slots)?;
        }
        Ok(())
    }
}
