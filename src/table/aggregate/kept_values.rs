//! Keeps the values of each group on the host, for its quantiles. Beyond a limit the values are given up, and kernels
//! find the quantiles in further passes.

use super::elements::for_each_key;
use super::operands::options_for;
use crate::columnar::{Column, NumberType};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::order::{Fractions, OfKeys, quantiles_of_keys};
use crate::reduction::{Reduction, Statistic};
use crate::table::evaluate::Evaluated;
use crate::table::measure::{Kind, Measure};
use crate::table::program::Output;
use crate::table::scheduler::GroupState;

pub struct KeptValues {
    numbers: NumberType,
    most_bytes: usize,
    /// Each group's values, as keys that order as they do, or `None` once they have been given up.
    keys: Option<Vec<Vec<i64>>>,
    /// The number of values in all the groups.
    values: usize,
}

impl KeptValues {
    /// Returns an empty state. It has given up from the start if the table is known to have too many `rows`.
    pub fn new(input: &Output, most_bytes: usize, rows: Option<usize>) -> Result<Self> {
        let numbers = input.column_type.number_type(&input.name)?;
        numbers.dtype.check_ordered("quantile")?;
        let may_fit = rows.is_none_or(|rows| rows <= most_bytes / size_of::<i64>());
        Ok(Self { numbers, most_bytes, keys: may_fit.then(Vec::new), values: 0 })
    }

    fn give_up_if_full(&mut self) {
        if self.keys.take_if(|_| self.values > self.most_bytes / size_of::<i64>()).is_some() {
            self.values = 0;
        }
    }

    /// Returns a column for each quantile, or `None` if the values have been given up.
    pub fn finish(self, gpu: &Gpu, quantiles: &[Measure], count: usize) -> Result<Option<Vec<Column>>> {
        let Some(mut keys) = self.keys else { return Ok(None) };
        keys.resize(count, Vec::new());
        let column = |measure: &Measure| {
            let Kind::Quantile(fraction, method) = measure.kind else { unreachable!("it is a quantile") };
            // A quantile takes the units that a minimum takes.
            let options = options_for(Statistic::One(Reduction::Min), self.numbers, &measure.options())?;
            let asked = OfKeys {
                dtype: self.numbers.element(),
                fractions: &Fractions::new(&[fraction], method)?,
                options: &options,
            };
            Ok(Column::computed("", &quantiles_of_keys(gpu, &mut keys, asked)?, self.numbers.unit))
        };
        quantiles.iter().map(column).collect::<Result<_>>().map(Some)
    }
}

impl GroupState for KeptValues {
    fn fresh(&self) -> Self {
        Self { keys: self.keys.as_ref().map(|_| Vec::new()), values: 0, ..*self }
    }

    fn group_bytes(&self) -> usize {
        // Each group has a vector, and the least that an allocator gives out for its values is about as large again.
        3 * size_of::<Vec<i64>>()
    }

    fn value_bytes(&self) -> usize {
        self.values * size_of::<i64>()
    }

    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        let (Some(keys), Some(chunk)) = (&mut self.keys, rows.output(0)) else { return Ok(()) };
        keys.resize(count, Vec::new());
        self.values += chunk.len() - chunk.array.null_count();
        let group = |row: usize| groups.get(row).map_or(0, |&group| group as usize);
        if !for_each_key(chunk, self.numbers, |row, key| keys[group(row)].push(key)) {
            self.keys = None;
        }
        self.give_up_if_full();
        Ok(())
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        let (Some(keys), Some(more)) = (&mut self.keys, other.keys) else { return self.keys = None };
        keys.resize(count, Vec::new());
        for (mut more, &group) in more.into_iter().zip(group_of) {
            match &mut keys[group as usize] {
                own if own.is_empty() => *own = more,
                own => own.append(&mut more),
            }
        }
        self.values += other.values;
        self.give_up_if_full();
    }
}
