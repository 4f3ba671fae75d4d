//! Choosing and adding the columns of a table.

use super::batches::Declared;
use super::cells::{Cell, Meaning};
use super::column::no_such_column;
use super::contents::Contents;
use super::data::Data;
use super::expression::Expression;
use super::lists;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use std::collections::{HashMap, HashSet};

/// The first rows of a streamed column, in which a list shows that it is a column of lists.
const ROWS_TO_TELL: usize = 1024;

impl Contents {
    pub fn check_table(&self) -> Result<()> {
        if self.is_table() {
            Ok(())
        } else {
            Err(Error::Type("expected a table, and this input has no column names".into()))
        }
    }

    fn places_of(&self, names: &[String]) -> Result<Vec<usize>> {
        self.check_table()?;
        let places: HashMap<&str, usize> = self.names().into_iter().zip(0..).collect();
        let place = |name: &String| {
            places.get(name.as_str()).copied().ok_or_else(|| no_such_column(name, self.names().into_iter()))
        };
        names.iter().map(place).collect()
    }

    /// The columns of a table at these places. A name cannot be there twice, so none is taken again.
    pub(super) fn columns_at(&self, mut places: Vec<usize>, keeps_index: bool) -> Self {
        let mut taken = HashSet::new();
        places.retain(|&place| taken.insert(place));
        match self {
            Self::Streamed(stream) if keeps_index => Self::Streamed(stream.selected(places)),
            Self::Streamed(stream) => Self::Streamed(stream.selected(places).without_index()),
            Self::AtHand(Data::Table(table)) => {
                let mut chosen =
                    table.with(table.rows, places.into_iter().map(|place| table.columns[place].clone()).collect());
                chosen.columns.iter_mut().for_each(|column| column.is_index &= keeps_index);
                chosen.into()
            }
            Self::AtHand(Data::Array(_)) | Self::Column(_) => unreachable!("only a table has columns"),
        }
    }

    /// An index that is named becomes an ordinary column.
    pub fn select(&self, names: &[String]) -> Result<Self> {
        Ok(self.columns_at(self.places_of(names)?, false))
    }

    pub fn reject(&self, names: &[String]) -> Result<Self> {
        let rejected: HashSet<usize> = self.places_of(names)?.into_iter().collect();
        Ok(self.columns_at((0..self.names().len()).filter(|place| !rejected.contains(place)).collect(), true))
    }

    /// One column as an array of rank 1. Lists of numbers are read into memory, and those of Arrow become a matrix.
    pub fn get(&self, gpu: &Gpu, name: &str) -> Result<Self> {
        let table = self.select(&[name.into()])?;
        if let Self::Streamed(stream) = &table {
            let may_hold_lists = stream.fields().all(|field| !matches!(field.declared, Declared::Numbers(_)));
            let first = if may_hold_lists { stream.glance_at_source(gpu, ROWS_TO_TELL)? } else { None };
            let mut chunks = first.iter().flat_map(|first| &first.columns[0].cells).flat_map(|cells| cells.chunks());
            if !chunks.any(|chunk| {
                matches!(chunk.meaning, Meaning::Lists(_)) || chunk.iter().any(|cell| matches!(cell, Cell::Foreign(_)))
            }) {
                return Ok(table.into_column());
            }
        }
        let frame = table.frame(gpu)?;
        Ok(match lists::matrix(gpu, &frame)? {
            Some(matrix) => Self::AtHand(Data::Array(matrix)),
            None => Self::AtHand(Data::Table(frame)).into_column(),
        })
    }

    /// Fails unless each array in an expression has a value for each row.
    pub(super) fn check_rows(&self, gpu: &Gpu, expression: &Expression) -> Result<()> {
        for shape in expression.shapes() {
            let rows = self.shape(gpu)?[0];
            if shape != [rows] {
                return Err(Error::Shape(format!(
                    "expected a value for each of {rows} rows, not an array of shape {shape:?}"
                )));
            }
        }
        Ok(())
    }

    pub fn check_new_name(&self, name: &str) -> Result<()> {
        self.check_table()?;
        if self.names().contains(&name) {
            return Err(Error::Value(format!("there is already a column `{name}`; choose another name")));
        }
        Ok(())
    }

    /// With one more column, at the end.
    pub fn insert(&self, gpu: &Gpu, name: &str, value: Expression) -> Result<Self> {
        self.check_new_name(name)?;
        self.check_rows(gpu, &value)?;
        if let Self::Streamed(stream) = self {
            return stream.inserted(name, value).map(Self::Streamed);
        }
        let table = self.frame(gpu)?;
        let columns = table.columns.iter().cloned().chain([table.derive(gpu, name, &value)?]);
        Ok(table.with(table.rows, columns.collect()).into())
    }
}
