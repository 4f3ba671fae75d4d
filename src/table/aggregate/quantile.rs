//! Takes quantiles of arrays and tables.

use super::lanes::{Lanes, OrderStatistic};
use super::results::{Columns, Reduced, repeated};
use super::scope::{Direction, Scope};
use crate::columnar::Column;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::host::Values;
use crate::layout::{self, with_axis_last};
use crate::order::{self, Fractions, Method, Passes};
use crate::shape::{DType, Layout};
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::quantity::Quantity;

#[derive(Clone, Copy)]
pub struct Quantiles<'a> {
    pub fractions: &'a [f64],
    /// Whether the fractions were given as a list, and so add an axis or rows to the result. Otherwise there is one
    /// fraction.
    pub is_list: bool,
    pub method: Method,
}

impl Quantiles<'_> {
    /// Returns the quantiles of an array. The result has a first axis for them, whether or not they are a list.
    fn of_array(&self, gpu: &Gpu, numbers: &Quantity, scope: &Scope) -> Result<Quantity> {
        let all =
            order::quantiles(gpu, &numbers.array, self.fractions, self.method, &numbers.described_in(&scope.options))?;
        Ok(Quantity::new(all, numbers.unit))
    }

    /// Drops the axis of the quantiles, unless they were asked for as a list.
    fn as_asked(&self, all: Quantity) -> Result<Reduced> {
        Ok(Reduced::Array(if self.is_list { all } else { all.with(layout::index(&all.array, 0, 0)?) }))
    }

    fn of_table(
        &self,
        gpu: &Gpu,
        table: &Table,
        statistic @ OrderStatistic { scope, .. }: OrderStatistic,
    ) -> Result<Reduced> {
        let fractions = Fractions::new(self.fractions, self.method)?;
        match scope.direction(table)? {
            Direction::Neither => Err(Error::Axis("a quantile of a table needs an axis".into())),
            Direction::Across => {
                let of_matrix = |gpu: &Gpu, matrix: &_| {
                    self.of_array(gpu, matrix, scope).map(|all| all.with(with_axis_last(&all.array, 0)))
                };
                let by_rows = statistic.across(gpu, table, of_matrix)?;
                let order = if scope.options.keep_dims { &[2, 0, 1][..] } else { &[1, 0] };
                self.as_asked(by_rows.with(layout::permute(&by_rows.array, order)?))
            }
            direction => statistic.with_lanes(gpu, table, OutputForm::NumbersOrDates, direction, |lanes| {
                self.of_lanes(gpu, lanes, &fractions, scope)
            }),
        }
    }

    fn of_lanes(&self, gpu: &Gpu, lanes: &mut Lanes, fractions: &Fractions, scope: &Scope) -> Result<Reduced> {
        let (count, keep_dims) = (self.fractions.len(), scope.options.keep_dims);
        if scope.by.is_none() && lanes.extents().iter().any(|extent| extent.longest() == 0) {
            return Err(Error::Empty("quantile"));
        }
        let options = Vec::from_iter(lanes.blocks.iter().map(|block| block.numbers.described_in(&scope.options)));
        let results = if options.iter().any(|own| own.has_long_decimals()) {
            let of_block =
                |(index, own)| Ok(order::quantiles_of(gpu, &mut lanes.of_block(index), fractions, own)?.remove(0));
            options.chunks(1).enumerate().map(of_block).collect::<Result<_>>()?
        } else {
            order::quantiles_of(gpu, lanes, fractions, &options)?
        };
        let mut leading = repeated(&lanes.keys, |_| count);
        let mut columns = Columns::default();
        let names = lanes.plan().program.names();
        for (block, results) in lanes.blocks.iter().zip(results) {
            let results = |layout| Quantity::new(results.viewed(layout), block.numbers.unit);
            if block.columns.is_empty() {
                return self.as_asked(results(Layout::packed(&[count, 1, 1][..if keep_dims { 3 } else { 1 }])));
            }
            let by_columns = results(Layout::column_major(&[leading.rows, block.columns.len()]));
            columns.add(gpu, &names, &block.columns, &by_columns)?;
        }
        if self.is_list {
            let asked = Values::whole(DType::Float64, bytemuck::cast_slice(self.fractions).repeat(lanes.keys.rows));
            leading.columns.push(Column { is_index: true, ..Column::computed("quantile", &asked, None) });
        }
        let reduced = if leading.columns.is_empty() && !keep_dims { Reduced::Record } else { Reduced::Table };
        columns.after(leading.rows, leading.columns).map(reduced)
    }
}

/// Takes quantiles of a dataset. The result for a table's columns is a record, or a table with a row for each quantile
/// of each group.
pub fn quantiles(gpu: &Gpu, dataset: &Dataset, scope: &Scope, asked: Quantiles) -> Result<Reduced> {
    OrderStatistic { scope, needs_digits: asked.method == Method::Linear }
        .of_any(
            gpu,
            dataset,
            |numbers| asked.as_asked(asked.of_array(gpu, numbers, scope)?),
            |table, statistic| asked.of_table(gpu, table, statistic),
        )?
        .with_own_offsets(gpu, dataset, scope)
}
