use super::rereading::lanes;
use super::subjects::{Subject, across, asked_as, columns_of, of_any, repeated, table_of};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Values;
use crate::layout;
use crate::layout::with_axis_last;
use crate::order::{self, Fractions, Method};
use crate::reduction::Reduction;
use crate::shape::{DType, Layout};
use crate::table::answer::Reduced;
use crate::table::column::Column;
use crate::table::contents::Contents;
use crate::table::inputs::Input;
use crate::table::quantity::Quantity;
use crate::table::question::{Direction, Question, Scope};

#[derive(Clone, Copy)]
pub struct Quantiles<'a> {
    pub fractions: &'a [f64],
    /// Whether they add an axis, or rows. Otherwise there is one.
    pub is_list: bool,
    pub method: Method,
}

impl Quantiles<'_> {
    /// With an axis for them, whether or not they are a list.
    fn of_input(&self, gpu: &Gpu, input: &Input) -> Result<Quantity> {
        let array = order::quantiles(gpu, &input.arrays[0], self.fractions, self.method, &input.options)?;
        Ok(Quantity { array, unit: input.place.unit })
    }

    fn as_asked(&self, all: Quantity) -> Result<Reduced> {
        Ok(Reduced::Array(if self.is_list { all } else { all.with(layout::index(&all.array, 0, 0)?) }))
    }

    fn of_table(&self, gpu: &Gpu, table: &Contents, question: Question) -> Result<Reduced> {
        let (fractions, count) = (Fractions::new(self.fractions, self.method)?, self.fractions.len());
        let (direction, keep_dims) = (question.direction(&table.known_shape())?, question.scope.options.keep_dims);
        if direction == Direction::Across {
            let by_rows = across(gpu, table, question, &|gpu, input| {
                self.of_input(gpu, input).map(|all| all.with(with_axis_last(&all.array, 0)))
            })?;
            let order = if keep_dims { &[2, 0, 1][..] } else { &[1, 0] };
            return self.as_asked(by_rows.with(layout::permute(&by_rows.array, order)?));
        }
        if direction == Direction::Neither {
            return Err(Error::Axis("a quantile of a table needs an axis".into()));
        }
        let mut lanes = lanes(gpu, table, question, direction)?;
        if lanes.keys.is_empty() && lanes.passes.extents().iter().any(|extent| extent.longest() == 0) {
            return Err(Error::Empty("quantile"));
        }
        let results = order::quantiles_of(gpu, &mut *lanes.passes, &fractions, &lanes.options)?;
        if direction == Direction::Both {
            let shape = if keep_dims { &[count, 1, 1][..] } else { &[count] };
            return self
                .as_asked(Quantity { array: results[0].viewed(Layout::packed(shape)), unit: lanes.places[0].unit });
        }
        let (rows, mut columns) = (lanes.groups * count, Vec::new());
        for (place, results) in lanes.places.iter().zip(results) {
            let shape = if place.has_column_axis { vec![rows, place.columns.len()] } else { vec![rows] };
            columns.extend(columns_of(place, place.unit, results.viewed(Layout::column_major(&shape))));
        }
        let mut leading = repeated(gpu, &lanes.keys, std::iter::repeat_n(count, lanes.groups))?;
        let is_record = leading.is_empty() && !self.is_list && !keep_dims;
        if self.is_list {
            let bytes = bytemuck::cast_slice(self.fractions).repeat(lanes.groups);
            let asked = Array::lazy(gpu, Values::whole(DType::Float64, bytes).stored(&[rows]));
            leading.push(Column { is_index: true, ..Column::computed("quantile", Quantity::plain(asked)) });
        }
        let table = table_of(rows, leading, columns)?;
        let field = |column: Column| Some((column.name, column.numbers?.of_column(0)));
        Ok(if is_record {
            Reduced::Record(table.columns.into_iter().filter_map(field).collect())
        } else {
            Reduced::Table(table)
        })
    }
}

/// Of a table, a record, or a table with a row for each quantile of each group.
pub fn quantiles(gpu: &Gpu, contents: &Contents, scope: &Scope, quantiles: Quantiles) -> Result<Reduced> {
    // Rounding keeps order, so only a point between two decimals needs their digits.
    let reduction = if quantiles.method == Method::Linear { Reduction::ArgMax } else { Reduction::Max };
    of_any(gpu, contents, asked_as(reduction, scope), true, |subject, question| match subject {
        Subject::Array(input) => quantiles.as_asked(quantiles.of_input(gpu, &input)?),
        Subject::Table(table) => quantiles.of_table(gpu, table, question),
    })
}
