//! The exact sums, squares, counts and extremes of columns, as the threads that decode them add them up.

use super::operands::options_for;
use crate::columnar::{self, Cell, Chunk, Width};
use crate::error::{Error, Result};
use crate::fold::Portion;
use crate::reduction::{FoldedColumn, Options, Statistic};
use crate::shape::DType;
use crate::table::evaluate::Evaluated;
use crate::table::program::Output;
use crate::table::scheduler::GroupState;
use arrow_schema::DataType;

pub struct Totals {
    /// The state of each output, with the type of its elements.
    pub columns: Vec<(FoldedColumn, DType)>,
    /// The rows of each group, if missing cells are counted. A file that lacks a column gives no cells for it.
    sizes: Option<Vec<u64>>,
}

/// Shows `take` chunks of numbers as elements of these types, which have 64 bits.
pub fn with_portions<T>(chunks: &[(&Chunk, DType)], take: impl FnOnce(&[Portion]) -> T) -> T {
    let own = |&(chunk, dtype): &(&Chunk, DType)| {
        (columnar::elements(chunk, dtype), columnar::missing_bits(chunk.array.nulls()))
    };
    let all = Vec::from_iter(chunks.iter().map(own));
    take(&Vec::from_iter(all.iter().map(|(bytes, missing)| Portion { bytes, missing })))
}

impl Totals {
    /// Empty totals, if the fold covers the statistic for every output.
    pub fn new(statistic: Statistic, outputs: &[Output], options: &Options) -> Result<Option<Self>> {
        let column = |output: &Output| {
            let numbers = output.column_type.number_type(&output.name)?;
            let folded = FoldedColumn::new(statistic, numbers.element(), &options_for(statistic, numbers, options)?)?;
            let fits = numbers.decimals.is_none_or(|decimals| decimals.width < Width::Int256);
            Ok(folded.filter(|_| fits).map(|folded| (folded, numbers.element().widened())))
        };
        let columns = outputs.iter().map(|output| column(output).map_err(|error: Error| error.in_column(&output.name)));
        let sizes = (statistic == Statistic::Summary).then(Vec::new);
        Ok(columns.collect::<Result<Option<_>>>()?.map(|columns| Self { columns, sizes }))
    }

    /// Gives each column all the groups, and all their rows.
    pub fn complete(&mut self, count: usize) {
        for (column, _) in &mut self.columns {
            column.fold().grow(count);
            self.sizes.iter().for_each(|sizes| column.fold().pad(sizes));
        }
    }
}

impl GroupState for Totals {
    fn fresh(&self) -> Self {
        let columns = self.columns.iter().map(|(column, dtype)| (column.fresh(), *dtype)).collect();
        Self { columns, sizes: self.sizes.as_ref().map(|_| Vec::new()) }
    }

    fn group_bytes(&self) -> usize {
        self.columns.first().map_or(0, |(column, _)| self.columns.len() * column.group_bytes())
    }

    fn update(&mut self, Evaluated { rows, outputs, .. }: Evaluated, groups: Vec<u32>, count: usize) {
        if let Some(sizes) = &mut self.sizes {
            sizes.resize(count, 0);
            groups.iter().for_each(|&group| sizes[group as usize] += 1);
            sizes.first_mut().filter(|_| groups.is_empty()).into_iter().for_each(|only| *only += rows as u64);
        }
        for (place, chunk) in outputs.iter().filter(|_| rows > 0) {
            let (column, dtype) = &mut self.columns[*place];
            let fold = column.fold();
            fold.grow(count);
            match chunk.array.data_type() {
                DataType::Decimal128(..) | DataType::Decimal256(..) => {
                    let digits = chunk
                        .iter()
                        .map(|cell| if let Cell::Decimal(digits, _) = cell { Some(digits.as_i128()) } else { None });
                    digits.enumerate().for_each(|(row, digits)| {
                        fold.add_long(digits, groups.get(row).map_or(0, |&group| group as usize))
                    });
                }
                _ if count == 1 => with_portions(&[(chunk, *dtype)], |portions| fold.add_to_first(portions[0])),
                _ => with_portions(&[(chunk, *dtype)], |portions| fold.add(portions[0], &groups)),
            }
        }
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        if let Some((sizes, more)) = self.sizes.as_mut().zip(other.sizes) {
            sizes.resize(count, 0);
            more.into_iter().zip(group_of).for_each(|(more, &group)| sizes[group as usize] += more);
        }
        for ((own, _), (other, _)) in self.columns.iter_mut().zip(other.columns) {
            own.fold().grow(count);
            own.fold().merge(other.into_fold(), group_of);
        }
    }
}
