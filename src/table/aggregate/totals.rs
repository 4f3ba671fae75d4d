//! The exact sums, squares, counts and extremes of columns, as the threads that decode them add them up.

use super::operands::options_for;
use super::sizes::Sizes;
use super::unfinished::{Lanes, Unfinished};
use crate::columnar::{self, Cell, Chunk, NumberType, Width};
use crate::error::{Error, Result};
use crate::fold::Portion;
use crate::order::key_of;
use crate::reduction::{FoldedColumn, Options, Statistic};
use crate::shape::DType;
use crate::table::evaluate::Evaluated;
use crate::table::program::Output;
use crate::table::scheduler::GroupState;
use arrow_schema::DataType;

pub struct Totals {
    /// The state of each output, with the type of its elements.
    columns: Vec<(FoldedColumn, DType)>,
    /// The rows of each group, if missing cells are counted. A file that lacks a column gives no cells for it.
    sizes: Option<Sizes>,
}

/// Shows `take` chunks of numbers as elements of these types, which have 64 bits.
pub fn with_portions<T>(chunks: &[(&Chunk, DType)], take: impl FnOnce(&[Portion]) -> T) -> T {
    let own = |&(chunk, dtype): &(&Chunk, DType)| {
        (columnar::elements(chunk, dtype), columnar::missing_bits(chunk.array.nulls()))
    };
    let all = Vec::from_iter(chunks.iter().map(own));
    take(&Vec::from_iter(all.iter().map(|(bytes, missing)| Portion { bytes, missing })))
}

/// Shows `take` each row of a chunk of numbers that is not missing, with an int that is in the order of the numbers. Says whether
/// it could, which it cannot for decimals that are too long.
#[inline(always)]
pub fn for_each_key(chunk: &Chunk, numbers: NumberType, mut take: impl FnMut(usize, i64)) -> bool {
    let (chunk, dtype) = (columnar::numbers(chunk, numbers), numbers.element().widened());
    if matches!(chunk.array.data_type(), DataType::Decimal128(..) | DataType::Decimal256(..)) {
        return false;
    }
    let elements = columnar::elements(&chunk, dtype);
    let key = |bytes: &[u8; 8]| key_of(u64::from_le_bytes(*bytes), dtype);
    match chunk.array.nulls() {
        None => elements.as_chunks().0.iter().enumerate().for_each(|(row, bytes)| take(row, key(bytes))),
        Some(there) => there.valid_indices().for_each(|row| take(row, key(&elements.as_chunks().0[row]))),
    }
    true
}

impl Totals {
    /// Empty totals, if the fold covers the statistic for every output.
    pub fn new<'a>(
        statistic: Statistic,
        outputs: impl IntoIterator<Item = &'a Output>,
        options: &Options,
    ) -> Result<Option<Self>> {
        let column = |output: &Output| {
            let numbers = output.column_type.number_type(&output.name)?;
            let folded = FoldedColumn::new(statistic, numbers.element(), &options_for(statistic, numbers, options)?)?;
            let fits = numbers.decimals.is_none_or(|decimals| decimals.width < Width::Int256);
            Ok(folded.filter(|_| fits).map(|folded| (folded, numbers.element().widened())))
        };
        let columns =
            outputs.into_iter().map(|output| column(output).map_err(|error: Error| error.in_column(&output.name)));
        let sizes = (statistic == Statistic::Summary).then(Sizes::default);
        Ok(columns.collect::<Result<Option<_>>>()?.map(|columns| Self { columns, sizes }))
    }

    /// The reduction of each output, once it has had all the rows. The results are to have a shape with an element for each group.
    pub fn unfinished<'a>(
        self,
        outputs: impl IntoIterator<Item = &'a Output>,
        shape: &[usize],
        rows: usize,
    ) -> Vec<Unfinished> {
        let count = shape.iter().product();
        let sizes = self.sizes.map(|sizes| sizes.finish(count));
        let unfinished = |(place, ((mut column, _), output)): (usize, ((FoldedColumn, _), &Output))| {
            column.fold().grow(count);
            sizes.iter().for_each(|sizes| column.fold().pad(sizes));
            let lanes = Lanes::Folded {
                column: column.into(),
                shape: shape.into(),
                rows,
                is_stated: output.column_type.is_stated,
            };
            Unfinished { columns: vec![place], unit: output.column_type.unit(), lanes }
        };
        self.columns.into_iter().zip(outputs).enumerate().map(unfinished).collect()
    }
}

impl GroupState for Totals {
    fn fresh(&self) -> Self {
        let columns = self.columns.iter().map(|(column, dtype)| (column.fresh(), *dtype)).collect();
        Self { columns, sizes: self.sizes.as_ref().map(Sizes::fresh) }
    }

    fn group_bytes(&self) -> usize {
        self.columns.first().map_or(0, |(column, _)| self.columns.len() * column.group_bytes())
    }

    fn update(&mut self, Evaluated { rows, outputs, .. }: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        self.sizes.iter_mut().for_each(|sizes| sizes.add(rows, groups, count));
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
                _ => with_portions(&[(chunk, *dtype)], |portions| fold.add(portions[0], groups)),
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        if let Some((sizes, more)) = self.sizes.as_mut().zip(other.sizes) {
            sizes.merge(more, group_of, count);
        }
        for ((own, _), (other, _)) in self.columns.iter_mut().zip(other.columns) {
            own.fold().grow(count);
            own.fold().merge(other.into_fold(), group_of);
        }
    }
}
