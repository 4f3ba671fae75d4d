//! Choosing the rows of a table, or the items of an array.

use super::cells::Picked;
use super::contents::Contents;
use super::data::Data;
use super::evaluate::bools;
use super::expression::{Expression, ITEM, Leaf, Term};
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu};
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::{resolve_axis, resolve_index};
use std::collections::HashSet;

/// An expression whose only column is the items of one term.
pub fn of_items(gpu: &Gpu, items: &Term, expression: &Expression) -> Result<Term> {
    expression.evaluate(gpu, &|leaf| Ok(if let Leaf::Value(value) = leaf { (**value).clone() } else { items.clone() }))
}

impl Contents {
    /// The name by which an expression knows its items, unless it is a table.
    pub fn item_name(&self) -> &str {
        if let Self::Column(table) = self { table.names()[0] } else { ITEM }
    }

    /// The rows, or the items of an array of rank 1, for which a condition is true.
    pub fn passing(&self, gpu: &Gpu, condition: &Expression) -> Result<Self> {
        if let Self::AtHand(Data::Array(numbers)) = self {
            let shape = numbers.array.shape();
            if shape.len() != 1 {
                return Err(Error::Shape(
                    Remedy::MaskInstead.after(format!("an array of shape {shape:?} cannot lose single items")),
                ));
            }
            self.check_rows(gpu, condition)?;
            let keeps = bools(gpu, &of_items(gpu, &numbers.clone().into(), condition)?, shape)?;
            return Ok(Self::AtHand(Data::Array(numbers.with(gpu::compress(gpu, &numbers.array, &keeps)?))));
        }
        self.check_rows(gpu, condition)?;
        condition.conjuncts().into_iter().try_fold(self.clone(), |contents, part| match contents {
            Self::Streamed(stream) => stream.passing(part).map(Self::Streamed),
            Self::Column(table) => Ok(Self::Column(table.passing(gpu, &part)?.into())),
            Self::AtHand(_) => {
                let table = contents.frame(gpu)?;
                let Some(keeps) = table.passing(gpu, &part)? else { return Ok(contents) };
                Ok(table.take(gpu, &Picked::Where(keeps))?.retyped_where_faulty(gpu).into())
            }
        })
    }

    /// Some places along an axis, in that order. Of a streamed table, only those rows are kept in memory.
    pub fn take(&self, gpu: &Gpu, axis: i64, indices: &[i64]) -> Result<Self> {
        let shape = self.shape(gpu)?;
        let axis = resolve_axis(axis, &shape)?;
        let places = || indices.iter().map(|&index| resolve_index(index, axis, &shape)).collect::<Result<Vec<_>>>();
        let rows = match self {
            Self::AtHand(Data::Array(numbers)) => {
                return Ok(Self::AtHand(Data::Array(numbers.with(layout::take(
                    gpu,
                    &numbers.array,
                    axis as i64,
                    indices,
                )?))));
            }
            Self::Column(table) => return places().and_then(|_| table.take(gpu, 0, indices)).map(Self::into_column),
            _ if axis == 1 => {
                let (places, mut taken) = (places()?, HashSet::new());
                if let Some(&again) = places.iter().find(|&&place| !taken.insert(place)) {
                    return Err(Error::Value(format!("a table cannot have column `{}` twice", self.names()[again])));
                }
                return Ok(self.columns_at(places, true));
            }
            Self::AtHand(Data::Table(table)) => table.take(gpu, &Picked::At(places()?))?,
            Self::Streamed(stream) => stream.take(gpu, &places()?)?,
        };
        Ok(rows.retyped_where_faulty(gpu).into())
    }
}
