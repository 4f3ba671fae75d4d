use super::subjects::{Subject, asked_as, columns_of, inputs, of_any, repeated, table_of};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::reduction::{Options, Reduction};
use crate::running;
use crate::table::answer::Reduced;
use crate::table::cells::Picked;
use crate::table::column::Column;
use crate::table::contents::Contents;
use crate::table::frame::Frame;
use crate::table::groups::Grouping;
use crate::table::inputs::{Input, Sharing, naming_overflow};
use crate::table::quantity::Quantity;
use crate::table::question::{Direction, Question, Scope, result_unit};

#[derive(Clone, Copy)]
pub enum Run {
    Cumsum,
    Window(Reduction, usize),
}

impl Run {
    fn reduction(self) -> Reduction {
        if let Self::Window(reduction, _) = self { reduction } else { Reduction::Sum }
    }

    fn of_input(self, gpu: &Gpu, question: Question, input: &Input, options: &Options) -> Result<Quantity> {
        let array = match self {
            Self::Cumsum => running::cumsum(gpu, &input.arrays[0], options),
            Self::Window(reduction, len) => running::window(gpu, &input.arrays[0], reduction, len, options),
        };
        let unit = result_unit(question.statistic, input.place.unit)?;
        Ok(Quantity { array: array.map_err(|error| input.place.blame(error))?, unit })
    }

    /// Its results are about as large as the table, so the columns that it needs are loaded.
    fn of_table(self, gpu: &Gpu, contents: &Contents, question: Question) -> Result<Reduced> {
        let (scope, direction) = (question.scope, question.direction(&contents.known_shape())?);
        let len = if let Self::Window(_, len) = self { len } else { 1 };
        running::window_shape(&[0, 0], len, &scope.options)?;
        let whole = match contents {
            Contents::Streamed(stream) => {
                scope.by.iter().flatten().try_for_each(|name| stream.position(name).map(drop))?;
                let is_needed = |field: &_| scope.may_take(field) || field.is_index || scope.is_key(&field.name);
                stream.filtered(is_needed).load(gpu)?.into()
            }
            _ => contents.frame(gpu)?,
        };
        let held = question.held(gpu, &whole)?;
        let table = &held.table;
        let attempt = |sharing| {
            let mut columns = Vec::new();
            for input in inputs(gpu, question, table, direction, sharing)? {
                let options = Options { groups: held.groups().cloned(), ..input.options.clone() };
                let Quantity { array, unit } = self.of_input(gpu, question, &input, &options)?;
                columns.extend(columns_of(&input.place, unit, array));
            }
            Ok(columns)
        };
        let columns = if direction == Direction::Across {
            let input = inputs(gpu, question, table, direction, Sharing::Together)?.remove(0);
            let results = self.of_input(gpu, question, &input, &input.options)?;
            if matches!(self, Self::Window(..)) {
                return Ok(Reduced::Array(results));
            }
            let own =
                |(index, column): (usize, &Column)| (index, Column::computed(&column.name, results.of_column(index)));
            table.columns.iter().enumerate().map(own).collect()
        } else {
            naming_overflow(attempt)?
        };
        let (rows, keys) = match (self, &held.grouping) {
            (Self::Window(..), Some(grouping)) => {
                keys_of_rows(gpu, grouping, self).map(|keys| (keys.rows, keys.columns))?
            }
            (Self::Window(..), None) => (whole.rows.saturating_sub(len - 1), Vec::new()),
            (Self::Cumsum, _) => {
                // The rows stay, and so do their labels.
                let keys = scope.by.iter().flatten().map(|name| whole.column(name)).collect::<Result<Vec<_>>>()?;
                let index = whole.columns.iter().filter(|column| column.is_index && !scope.is_key(&column.name));
                (
                    whole.rows,
                    keys.into_iter().chain(index).map(|label| Column { is_index: true, ..label.clone() }).collect(),
                )
            }
        };
        table_of(rows, keys, columns).map(Reduced::Table)
    }
}

/// The keys of each row of the results within groups.
pub fn keys_of_rows(gpu: &Gpu, Grouping { groups, keys }: &Grouping, run: Run) -> Result<Frame> {
    let Run::Window(_, len) = run else {
        let rows = groups.of_rows().iter().map(|&group| group as usize);
        return Frame::new(groups.count(), keys.clone()).take(gpu, &Picked::At(rows.collect()));
    };
    let windows: Vec<usize> = groups.sizes().into_iter().map(|size| (size as usize + 1).saturating_sub(len)).collect();
    Ok(Frame::new(windows.iter().sum(), repeated(gpu, keys, windows.into_iter())?))
}

/// A table keeps its names, unless windows run across its rows.
pub fn run(gpu: &Gpu, contents: &Contents, scope: &Scope, run: Run) -> Result<Reduced> {
    of_any(gpu, contents, asked_as(run.reduction(), scope), false, |subject, question| match subject {
        Subject::Array(input) => run.of_input(gpu, question, &input, &input.options).map(Reduced::Array),
        Subject::Table(table) => run.of_table(gpu, table, question),
    })
}
