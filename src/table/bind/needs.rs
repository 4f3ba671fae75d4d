//! Describes what a use asks of a table, and finds the columns that this needs (projection pushdown).

use crate::columnar::{Expected, Purpose, Wanted};
use crate::table::description::{Resolved, Table};
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Request {
    /// The place of each output in the table, and the form that it is wanted in.
    pub columns: Vec<(usize, OutputForm)>,
    /// Whether the columns that hold no numbers are left out, except for the one at the place `required`.
    pub numeric_only: bool,
    pub required: Option<usize>,
    /// Whether it is an error if no column is left but the required one.
    pub needs_numbers: bool,
    /// Whether the user has asked for each column by name, so that leaving one out is no remedy.
    pub are_named: bool,
    /// The places of the keys.
    pub keys: Vec<usize>,
    /// Whether pruning is off, so that even the parts in which no row can pass the filters are read and counted.
    pub reads_every_part: bool,
}

/// The form in which an output is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputForm {
    /// The column's raw cells.
    Cells,
    /// The column's numbers. A column without numbers is an error.
    Numbers,
    NumbersOrDates,
    /// Numbers that are missing where the column's cells are missing, whatever the column holds.
    Presence,
    /// The column's numbers or dates if it has any, and otherwise as for `Presence`.
    Summarized,
    /// Only the column's type.
    Types,
}

impl Request {
    /// Returns a request for every column.
    pub fn of_all(table: &Table, form: OutputForm) -> Self {
        Self::of(0..table.width(), form)
    }

    pub fn of(places: impl IntoIterator<Item = usize>, form: OutputForm) -> Self {
        Self { columns: places.into_iter().map(|place| (place, form)).collect(), ..Self::default() }
    }
}

pub struct Need {
    pub purpose: Purpose,
    /// The number of filters that come before the column's last use.
    pub last_stage: usize,
}

/// The columns that are needed, by id. An unused definition is not among them, nor is a field that only such a
/// definition reads.
pub struct Needs(pub BTreeMap<usize, Need>);

impl Needs {
    /// Finds the columns that are needed, by going backward from the outputs, the keys and the filters.
    pub fn new(table: &Table, request: &Request) -> Self {
        let (mut needs, end) = (Self(BTreeMap::new()), table.filters.len());
        for &(place, form) in &request.columns {
            needs.add(table.at(place).1, Purpose::of_input(form == OutputForm::Cells), end);
        }
        table.grouping(&request.keys).0.into_iter().for_each(|id| needs.add(id, Purpose::Key, end));
        table.filters.iter().enumerate().for_each(|(stage, filter)| needs.add_inputs(&filter.condition, false, stage));
        for (index, definition) in table.definitions.iter().enumerate().rev() {
            if let Some(need) = needs.0.get(&(table.source.scan.fields().len() + index)) {
                // A column may pass through an operation on a whole table as it is.
                let passes_through = need.purpose != Purpose::Numbers && definition.applies.may_leave_as_it_is();
                needs.add_inputs(&definition.value, passes_through, definition.stage);
            }
        }
        needs
    }

    fn add(&mut self, id: usize, purpose: Purpose, stage: usize) {
        let need = self.0.entry(id).or_insert(Need { purpose, last_stage: stage });
        *need = Need { purpose: need.purpose.and(purpose), last_stage: need.last_stage.max(stage) };
    }

    fn add_inputs(&mut self, resolved: &Resolved, passes_through: bool, stage: usize) {
        for (&id, (_, reads_text)) in resolved.inputs.iter().zip(resolved.expr.columns()) {
            self.add(id, Purpose::of_input(reads_text || passes_through), stage);
        }
    }

    /// Returns the fields that are read from the scan, each with its id.
    pub fn wanted(&self, table: &Table) -> Vec<(usize, Wanted)> {
        let wanted = |(&id, need): (&usize, &Need)| {
            Some((
                id,
                Wanted { location: table.source.location(id)?, purpose: need.purpose, expected: Expected::Anything },
            ))
        };
        self.0.iter().filter_map(wanted).collect()
    }
}
