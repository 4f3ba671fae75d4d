//! Flattens the members of a table's records into columns of their own, so that each gets one type from all its rows.

use super::description::Table;
use crate::columnar::{ColumnType, Field, Nesting};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::shape::DType;
use std::collections::HashSet;

impl Table {
    /// Adds a column to `columns`. If `opens` is true of its id, its members follow in the same way, to any depth.
    fn add_nested(
        &self,
        name: &str,
        (field, id): (Field, usize),
        opens: &dyn Fn(usize) -> bool,
        columns: &mut Vec<(Field, usize)>,
    ) -> Nesting {
        columns.push((field.clone(), id));
        let mut members = Vec::new();
        for member in field.outline.members().iter().filter(|_| opens(id)) {
            let path = vec![member.name.clone()];
            let member_id = self.id_of_member(id, path.clone(), &field.name_at(&path));
            members
                .extend(member_id.map(|member_id| self.add_nested(&member.name, self.at(member_id), opens, columns)));
        }
        Nesting { name: name.into(), members, dates: None }
    }

    /// Flattens the columns and members for whose ids `opens` is true. Returns the flat table, and how its columns
    /// nest.
    fn opened(&self, opens: &dyn Fn(usize) -> bool) -> (Self, Vec<Nesting>) {
        let mut columns = Vec::new();
        let add = |column: &(Field, usize)| self.add_nested(&column.0.name, column.clone(), opens, &mut columns);
        let nestings = self.columns.iter().map(add).collect();
        (Self { columns, ..self.clone() }, nestings)
    }

    /// Returns whether any column has records with members.
    pub(crate) fn has_members(&self) -> bool {
        self.fields().any(|field| !field.outline.is_empty())
    }

    /// Returns the table with every member of its records as a column, even where a column holds other cells beside
    /// records.
    fn with_all_members(&self) -> Self {
        self.opened(&|_| true).0
    }

    /// Flattens only the columns that hold nothing but records. Returns the flat table, and how to put the records
    /// together again.
    pub(super) fn unnested(&self, gpu: &Gpu) -> Result<(Self, Vec<Nesting>)> {
        let all = self.with_all_members();
        // One pass finds the types of the members too.
        let types = if self.has_members() { all.column_types(gpu)? } else { Vec::new() };
        let records = all.columns.iter().zip(types).filter(|(_, own)| own.has_records || own.is_blank);
        let records: HashSet<usize> = records.map(|((_, id), _)| *id).collect();
        Ok(self.opened(&|id| records.contains(&id)))
    }

    /// Returns the names of the columns and members that hold plain numbers. Whole numbers with leading zeros are
    /// codes, and do not count.
    pub(crate) fn names_with_numbers(&self, gpu: &Gpu) -> Result<Vec<String>> {
        let all = self.with_all_members();
        let has_numbers = |own: &ColumnType| {
            let dtype = own.numbers_or_floats().dtype;
            let is_other = own.unit().is_some() || dtype == DType::Bool || own.has_codes && dtype.is_integer();
            !own.is_non_numeric && !own.is_blank && !is_other
        };
        let typed = all.fields().zip(all.column_types(gpu)?).filter(|(field, own)| !field.is_index && has_numbers(own));
        Ok(typed.map(|(field, _)| field.name.clone()).collect())
    }
}
