//! Holds a table's scan and what has been learnt about it. Rows in memory get their scan here too.

use super::batch::{Batch, Origin};
use crate::columnar::{ColumnType, Declared, Field, GroupIds, Location, Meaning, Morsel, Scan, ScanRequest};
use crate::error::Result;
use crate::host::{Part, Parts};
use crate::reduction::Groups;
use crate::shape::Span;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The number of morsels in a part of a table that is in memory.
const MORSELS_IN_A_PART: usize = 8;

/// The ids of the members of records start here, far above those of any column.
pub const FIRST_MEMBER: usize = usize::MAX / 2;

pub struct Source {
    pub scan: Arc<dyn Scan>,
    /// The rows of the scan, if they are in memory. Code that wants them unchanged then needs no copy.
    pub held: Option<Batch>,
    pub origin: Origin,
    known: Mutex<Known>,
    members: Mutex<NamedMembers>,
}

/// The members of records that have been asked for, in the order of their ids. A member may have several names, each
/// with its own id.
#[derive(Default)]
struct NamedMembers {
    all: Vec<(Field, Location)>,
    ids: HashMap<(String, Location), usize>,
}

/// The name and the field of each key.
type Keys = Vec<(String, usize)>;

/// The facts that complete passes over the scan have found.
#[derive(Default)]
pub struct Known {
    pub rows: Option<usize>,
    /// The type of each field or member that has been read to its end.
    pub types: HashMap<Location, ColumnType>,
    /// The latest grouping of rows in memory, which the next statistic is likely to want again.
    pub groups: Option<(Keys, Arc<GroupIds>, Groups)>,
}

impl Source {
    pub fn of_files(scan: Arc<dyn Scan>) -> Self {
        let known = Known { rows: scan.rows(), ..Known::default() };
        let origin = Origin { in_file: true, is_uploaded: false };
        Self { scan, held: None, origin, known: known.into(), members: Mutex::default() }
    }

    pub fn of_memory(batch: Batch) -> Self {
        let types =
            (0..).map(Location::from).zip(batch.columns.iter().map(|column| column.column_type.clone())).collect();
        let fields = batch.columns.iter().map(|column| Field {
            name: column.name.clone(),
            is_index: column.is_index,
            declared: Declared::Nothing,
            outline: column.outline.clone(),
        });
        let scan = Arc::new(InMemory { fields: fields.collect(), batch: batch.clone() });
        let known = Known { rows: Some(batch.rows), types, groups: None };
        Self { scan, origin: batch.origin, held: Some(batch), known: known.into(), members: Mutex::default() }
    }

    pub fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn members(&self) -> MutexGuard<'_, NamedMembers> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the id of the scan's member at `location` under this name, and assigns one if it has none yet.
    pub fn id_of_member(&self, name: &str, location: Location) -> usize {
        let NamedMembers { all, ids } = &mut *self.members();
        *ids.entry((name.into(), location.clone())).or_insert_with(|| {
            let member = self.scan.fields()[location.field].outline.at(&location.path).expect("it is in the outline");
            let (declared, outline) = (member.declared, member.outline.clone().into());
            all.push((Field { declared, outline, ..Field::untyped(name.into()) }, location));
            FIRST_MEMBER + all.len() - 1
        })
    }

    /// Returns the member that has this id.
    pub fn member(&self, id: usize) -> Field {
        self.members().all[id - FIRST_MEMBER].0.clone()
    }

    /// Returns where the scan has the column with this id, or `None` if the id is a definition's.
    pub fn location(&self, id: usize) -> Option<Location> {
        match id.checked_sub(FIRST_MEMBER) {
            Some(number) => Some(self.members().all[number].1.clone()),
            None => (id < self.scan.fields().len()).then(|| id.into()),
        }
    }
}

/// The scan of a batch in memory.
struct InMemory {
    fields: Vec<Field>,
    batch: Batch,
}

impl InMemory {
    /// Cuts some rows into morsels. A morsel ends wherever a chunk of a wanted column does, so nothing is copied.
    fn morsels(&self, rows: Range<usize>, request: ScanRequest) -> Vec<Morsel> {
        let mut chunks = Vec::new();
        for (place, wanted) in request.wanted.iter().enumerate() {
            let cells = &self.batch.columns[wanted.location.field].cells;
            // Even without rows, a chunk says what its column holds.
            let empty = cells.chunks().first().filter(|_| rows.is_empty()).map(|chunk| (0, chunk.clone()));
            let own =
                cells.within(rows.clone()).chain(empty).map(|(first, chunk)| (first, chunk.at(&wanted.location.path)));
            let own = own.filter(|(_, chunk)| !matches!(chunk.meaning, Meaning::Missing));
            chunks.extend(own.map(|(first, chunk)| (place, first, chunk)));
        }
        let edges = chunks.iter().flat_map(|(_, first, chunk)| [*first, first + chunk.len()]);
        let mut ends = Vec::from_iter(edges.filter(|&edge| edge > rows.start).chain([rows.end]));
        ends.sort_unstable();
        ends.dedup();
        let starts = [rows.start].into_iter().chain(ends.iter().copied());
        let morsel = |(start, &end): (usize, &usize)| Morsel { rows: end - start, chunks: Vec::new(), progress: end };
        let mut morsels = Vec::from_iter(starts.zip(&ends).map(morsel));
        for (place, first, chunk) in chunks {
            let own = ends.partition_point(|&end| end <= first && end < rows.end);
            for morsel in morsels[own..].iter_mut().take_while(|morsel| morsel.progress <= first + chunk.len()) {
                morsel
                    .chunks
                    .push((place, chunk.select(Span::run(morsel.progress - morsel.rows - first, morsel.rows))));
            }
        }
        morsels
    }
}

impl Scan for InMemory {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<usize> {
        Some(self.batch.rows)
    }

    fn size(&self) -> usize {
        self.batch.rows
    }

    fn parts<'a>(&'a self, request: ScanRequest<'a>) -> Result<Parts<'a, Morsel>> {
        let (rows, step) = (self.batch.rows, request.tuning.morsel_rows * MORSELS_IN_A_PART);
        let part = move |first: usize| -> Result<Part<'a, Morsel>> {
            Ok(Box::new(move |give| {
                self.morsels(first..rows.min(first + step), request).into_iter().try_for_each(give)
            }))
        };
        Ok(Box::new((0..rows.max(1)).step_by(step).map(part)))
    }
}
