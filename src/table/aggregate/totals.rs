//! Adds up the exact sums, counts and extremes of columns, in the threads that decode them.

use super::elements::with_slices;
use super::operands::{options_for, with_second_input};
use super::sizes::Sizes;
use super::unfinished::{LaneStates, Unfinished};
use crate::columnar::{Cell, Width};
use crate::error::{Error, Result};
use crate::reduction::{FoldedColumn, Options, Statistic, paired_types};
use crate::shape::DType;
use crate::table::evaluate::Evaluated;
use crate::table::program::Output;
use crate::table::scheduler::GroupState;
use arrow_schema::DataType;

pub struct Totals {
    /// The state of each output but the second input, with the type of its elements.
    columns: Vec<Option<(FoldedColumn, DType)>>,
    /// The place of the output that is read beside each of the others, and the type of its elements.
    second: Option<(usize, DType)>,
    /// The number of each group's rows, if missing cells are counted. A file that lacks a column gives no cells for it,
    /// so its missing cells can only be counted from the rows.
    sizes: Option<Sizes>,
}

impl Totals {
    /// Returns empty totals, if the fold covers the statistic for every output. The output at the place `second` is
    /// read beside each of the others.
    pub fn new(
        statistic: Statistic,
        outputs: &[&Output],
        second: Option<usize>,
        options: &Options,
    ) -> Result<Option<Self>> {
        // The inputs of a dot product or a weighted mean meet in a common type. A statistic of pairs without a second
        // input needs the positions of the rows, which the threads do not know.
        if matches!(statistic, Statistic::Dot | Statistic::WeightedMean | Statistic::LogSumExp)
            || statistic.takes_pairs() != second.is_some()
        {
            return Ok(None);
        }
        let type_at = |place: usize| outputs[place].column_type.number_type(&outputs[place].name);
        let beside =
            second.map(|place| type_at(place).map_err(|error| error.in_column(&outputs[place].name))).transpose()?;
        let column = |place: usize| {
            let numbers = type_at(place)?;
            let (mut types, mut options, mut widest) =
                (numbers.element().into(), options_for(statistic, numbers, options)?, Width::Int128);
            if let Some(beside) = beside {
                (types, widest) = (paired_types(numbers.element(), beside.element()), Width::Int64);
                options = with_second_input(statistic, beside, options)?;
            }
            let fits = [numbers].iter().chain(&beside).filter_map(|own| own.decimals).all(|own| own.width <= widest);
            let folded = FoldedColumn::new(statistic, types, &options)?;
            Ok(folded.filter(|_| fits).map(|folded| Some((folded, numbers.element().widened()))))
        };
        let columns = (0..outputs.len()).map(|place| match Some(place) == second {
            true => Ok(Some(None)),
            false => column(place).map_err(|error: Error| error.in_column(&outputs[place].name)),
        });
        let (second, sizes) = (
            second.zip(beside.map(|own| own.element().widened())),
            (statistic == Statistic::Summary).then(Sizes::default),
        );
        Ok(columns.collect::<Result<Option<_>>>()?.map(|columns| Self { columns, second, sizes }))
    }

    /// Returns the reduction of each output, once the totals have had all the rows. `shape` is that of the results, and
    /// has an element for each group.
    pub fn unfinished(self, outputs: &[&Output], shape: &[usize], rows: usize) -> Vec<Unfinished> {
        let count = shape.iter().product();
        let sizes = self.sizes.map(|sizes| sizes.finish(count));
        let unfinished = |(place, column): (usize, Option<(FoldedColumn, _)>)| {
            let ((mut column, _), column_type) = (column?, &outputs[place].column_type);
            column.fold().grow(count);
            sizes.iter().for_each(|sizes| column.fold().pad(sizes));
            let lanes = LaneStates::Folded {
                column: column.into(),
                shape: shape.into(),
                rows,
                is_stated: column_type.is_stated,
            };
            Some(Unfinished { columns: vec![place], unit: column_type.unit(), lanes })
        };
        self.columns.into_iter().enumerate().filter_map(unfinished).collect()
    }
}

impl GroupState for Totals {
    fn fresh(&self) -> Self {
        let columns =
            self.columns.iter().map(|own| own.as_ref().map(|(column, dtype)| (column.fresh(), *dtype))).collect();
        Self { columns, second: self.second, sizes: self.sizes.as_ref().map(Sizes::fresh) }
    }

    fn group_bytes(&self) -> usize {
        self.columns.iter().flatten().next().map_or(0, |(column, _)| self.columns.len() * column.group_bytes())
    }

    fn update(&mut self, Evaluated { rows, outputs, .. }: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        self.sizes.iter_mut().for_each(|sizes| sizes.add(rows, groups, count));
        let second = match self.second {
            Some((second, dtype)) if let Some((_, chunk)) = outputs.iter().find(|(place, _)| *place == second) => {
                Some((chunk, dtype))
            }
            // The file lacks the column, so no pair takes part.
            Some(_) => return Ok(()),
            None => None,
        };
        for (place, chunk) in outputs.iter().filter(|_| rows > 0) {
            let Some((column, dtype)) = &mut self.columns[*place] else { continue };
            let fold = column.fold();
            fold.grow(count);
            if let Some(second) = second {
                let groups = if groups.is_empty() { &vec![0; rows] } else { groups };
                with_slices(&[(chunk, *dtype), second], |portions| fold.add_pairs([portions[0], portions[1]], groups));
                continue;
            }
            match chunk.array.data_type() {
                DataType::Decimal128(..) | DataType::Decimal256(..) => {
                    let digits = chunk
                        .iter()
                        .map(|cell| if let Cell::Decimal(digits, _) = cell { Some(digits.as_i128()) } else { None });
                    digits.enumerate().for_each(|(row, digits)| {
                        fold.add_long(digits, groups.get(row).map_or(0, |&group| group as usize))
                    });
                }
                _ if count == 1 => with_slices(&[(chunk, *dtype)], |portions| fold.add_to_first(portions[0])),
                _ => with_slices(&[(chunk, *dtype)], |portions| fold.add(portions[0], groups)),
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        if let Some((sizes, more)) = self.sizes.as_mut().zip(other.sizes) {
            sizes.merge(more, group_of, count);
        }
        for ((own, _), (other, _)) in self.columns.iter_mut().flatten().zip(other.columns.into_iter().flatten()) {
            own.fold().grow(count);
            own.fold().merge(other.into_fold(), group_of);
        }
    }
}
