//! Splits fields into expressions for each row, measures of those expressions, and formulas over the measures.

use crate::columnar::{Column, Field, check_key_names};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::reduction::{Reduction, Statistic};
use crate::table::batch::Batch;
use crate::table::description::{Applies, Table};
use crate::table::expr::{Expr, Form};
use crate::table::measure::{Kind, Measure};
use crate::table::operation::{Compound, Function};
use std::collections::HashSet;

pub struct Split {
    /// A table of the keys, and after them the inputs of the measures.
    pub table: Table,
    /// The number of keys.
    pub keys: usize,
    /// The distinct measures of all the fields.
    pub measures: Vec<AppliedMeasure>,
    /// Each field, as an expression whose columns are the measures.
    pub formulas: Vec<(String, Expr)>,
    /// The expression of each column of `table` after the keys.
    inputs: Vec<Expr>,
    /// Whether the measures are to be stored. A number of rows is then the count of a cell that is never missing.
    is_for_storing: bool,
}

/// A measure, and the columns that it is taken of.
pub struct AppliedMeasure {
    pub measure: Measure,
    /// The places of the measure's inputs in the table. If only some rows count, a first cell, a last cell or a number
    /// of rows has one more input, which says which rows.
    pub inputs: Vec<usize>,
    /// The name of the first field that uses the measure.
    pub field: String,
}

/// Returns the name of a measure's column, given its place among the measures.
pub fn measure_name(place: usize) -> String {
    format!("statistic {}", place + 1)
}

/// Returns an expression for each row without its narrowing, and the condition to which its columns were narrowed, if
/// any.
fn without_narrowing(expr: &Expr) -> Result<(Expr, Option<Expr>)> {
    let mut conditions = Vec::new();
    let value = expr.replacing(&mut |part| match &part.0.form {
        Form::Aggregate(..) => Err(Error::Options(
            "a statistic cannot be of another statistic of its group, which is not known until all the rows have been read".into(),
        )),
        Form::Compound(Compound::Narrowed, parts) => {
            let ((value, earlier), (condition, _)) = (without_narrowing(&parts[0])?, without_narrowing(&parts[1])?);
            conditions.push(Some(earlier.map_or(condition.clone(), |earlier| earlier.and(condition))));
            Ok(Some(value))
        }
        _ if part.is_about_groups() => Ok(None),
        _ => {
            conditions.extend(part.columns().next().map(|_| None));
            Ok(Some(part.clone()))
        }
    })?;
    Ok((value, common_condition(conditions)?))
}

/// Returns the condition that all the columns were narrowed to. It fails if their conditions differ.
fn common_condition(mut conditions: Vec<Option<Expr>>) -> Result<Option<Expr>> {
    let are_same = |pair: &[Option<Expr>]| match pair {
        [Some(a), Some(b)] => a.is_same(b),
        _ => pair.iter().all(Option::is_none),
    };
    if !conditions.windows(2).all(are_same) {
        return Err(Error::Shape(
            "these columns are of different rows of the group; narrow them all by one condition".into(),
        ));
    }
    Ok(conditions.pop().flatten())
}

impl Split {
    pub fn new(
        table: &Table,
        keys: Option<&[String]>,
        fields: &[(String, Expr)],
        is_for_storing: bool,
    ) -> Result<Self> {
        keys.map(check_key_names).transpose()?;
        let keys = keys.unwrap_or_default();
        let mut names = HashSet::new();
        if let Some(name) = keys.iter().chain(fields.iter().map(|(name, _)| name)).find(|&name| !names.insert(name)) {
            return Err(Error::Value(message!("the result would have `{name}` twice; give the field another name")));
        }
        let (measures, formulas, inputs) = Default::default();
        let mut split =
            Self { table: table.select(keys)?, keys: keys.len(), measures, formulas, inputs, is_for_storing };
        for (name, field) in fields {
            let formula = split.formula(table, name, field).map_err(|error| error.in_field(name))?;
            split.formulas.push((name.clone(), formula));
        }
        Ok(split)
    }

    /// Returns a field with each of its aggregates replaced by the column of a measure.
    fn formula(&mut self, table: &Table, name: &str, field: &Expr) -> Result<Expr> {
        field.check_depth()?;
        let for_each_row =
            |what: String| Error::Shape(message!("{what} has a value for each row; reduce it to one for the group"));
        field.replacing(&mut |part| match &part.0.form {
            Form::Aggregate(measure, parts) => {
                Ok(Some(Expr::column(&measure_name(self.add_measure(table, name, *measure, parts)?))))
            }
            Form::Column(column) => Err(for_each_row(format!("column `{column}`"))),
            Form::Compound(Compound::Narrowed, _) => Err(for_each_row("a narrowed column".into())),
            Form::Literal(array) if !array.shape.is_empty() => Err(for_each_row("an array".into())),
            _ => Ok(None),
        })
    }

    /// Adds a measure of the expressions `parts`, unless it is there already, and returns its place among the measures.
    fn add_measure(&mut self, table: &Table, field: &str, mut measure: Measure, parts: &[Expr]) -> Result<usize> {
        let mut parts = parts.iter().map(without_narrowing).collect::<Result<Vec<_>>>()?;
        let depends_on_rows =
            |(value, condition): &&(Expr, Option<Expr>)| condition.is_some() || value.columns().next().is_some();
        let condition =
            common_condition(parts.iter().filter(depends_on_rows).map(|(_, condition)| condition.clone()).collect())?;
        let counts = condition.map(|condition| condition.function(Function::IsTrue));

        if matches!(measure.kind, Kind::Reduce(statistic) if statistic.takes_pairs())
            && parts.len() == 1
            && counts.is_some()
        {
            let problem = "the positions of a narrowed column could count its own rows, or all those of the group";
            return Err(Error::Options(message!("{problem}; give the values of x, or filter the table first")));
        }
        if self.is_for_storing && measure.kind == Kind::Rows {
            (measure.kind, parts) = (Kind::Reduce(Statistic::One(Reduction::Count)), vec![(0.into(), None)]);
        }
        let masked = |(value, _): (Expr, _)| {
            counts.clone().map_or(value.clone(), |counts| Expr::when(counts, value, Expr::missing()))
        };
        let mut values = Vec::from_iter(parts.into_iter().map(masked).filter(|_| measure.kind != Kind::Rows));
        values.extend(counts.filter(|_| matches!(measure.kind, Kind::Rows | Kind::First | Kind::Last)));
        let inputs = values.into_iter().map(|value| self.add_input(table, field, value)).collect::<Result<Vec<_>>>()?;

        let known = self.measures.iter().position(|applied| applied.measure == measure && applied.inputs == inputs);
        Ok(known.unwrap_or_else(|| {
            self.measures.push(AppliedMeasure { measure, inputs, field: field.into() });
            self.measures.len() - 1
        }))
    }

    /// Adds a column for an expression to the split's table, unless it is there already, and returns its place.
    fn add_input(&mut self, original: &Table, field: &str, value: Expr) -> Result<usize> {
        if let Some(known) = self.inputs.iter().position(|input| input.is_same(&value)) {
            return Ok(self.keys + known);
        }
        if value.shapes().next().is_some() {
            return Err(Error::Shape(
                "an array cannot stand beside the columns of a group; insert it into the table first".into(),
            ));
        }
        let column = match &value.0.form {
            Form::Column(name) => original.select([name])?.columns.remove(0),
            _ => (
                Field::untyped(field.into()),
                self.table.define(field, original.resolved(value.clone(), None)?, Applies::Always),
            ),
        };
        self.table.columns.push(column);
        self.inputs.push(value);
        Ok(self.table.width() - 1)
    }

    /// Returns the names of the keys, if there are any.
    pub fn key_names(&self) -> Option<Vec<String>> {
        (self.keys > 0).then(|| self.table.fields().take(self.keys).map(|key| key.name.clone()).collect())
    }
}

/// Evaluates the formulas, given a column for each measure, and returns a column for each field.
pub fn evaluate_formulas(gpu: &Gpu, mut measures: Batch, formulas: &[(String, Expr)]) -> Result<Batch> {
    let named = |(place, column): (usize, &mut Column)| (column.name, column.is_index) = (measure_name(place), false);
    measures.columns.iter_mut().enumerate().for_each(named);
    let (measures, mut ids) = (Table::from(measures), Vec::new());
    let mut fields = measures.clone();
    for (name, formula) in formulas {
        let resolved = measures.resolved(formula.clone(), None)?;
        let id = if let Form::Column(_) = formula.0.form {
            resolved.inputs[0]
        } else {
            fields.define(name, resolved, Applies::Always)
        };
        ids.push((Field::untyped(name.clone()), id));
    }
    fields.columns = ids;
    fields.collect(gpu)
}
