//! Binds a whole program: a table's filters and definitions in their order and then its outputs, or one expression on
//! an array.

use super::binder::{Binder, Probe};
use super::needs::{Needs, OutputForm, Request};
use super::pruning::Pruning;
use super::term::Term;
use crate::columnar::{
    ColumnType, DayMonthOrder, Expected, NumberType, Purpose, SpelledDates, Wanted, no_column_of_numbers,
};
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit};
use crate::table::description::{Applies, Definition, Filter, Resolved, Subject, Table};
use crate::table::expr::{self, Expr};
use crate::table::operation::Function;
use crate::table::program::{Op, Output, Program, Test};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub struct Bound {
    pub program: Program,
    /// The places for types that only a pass can tell. If there are any, `program` is not the one that was asked for:
    /// the types of its outputs must be found and put here, and the table bound again.
    pub to_infer: Vec<Arc<OnceLock<ColumnType>>>,
}

/// Binds a table for a request. `types` has the type of each field that is needed.
pub fn bind(table: &Table, request: &Request, needs: &Needs, types: Vec<ColumnType>) -> Result<Bound> {
    let (mut inputs, mut terms) = (Vec::new(), HashMap::new());
    for ((id, wanted), own) in needs.wanted(table).into_iter().zip(types) {
        let name = table.source.scan.fields()[wanted.location.field].name_at(&wanted.location.path);
        let expected = match own.numbers {
            Ok(numbers) if numbers == DType::Float64.into() && !own.is_blank => Expected::Floats,
            _ if own.is_mixed() => Expected::Mixed,
            _ => Expected::Anything,
        };
        terms.insert(id, Term::raw(inputs.len(), own, &name));
        inputs.push(Wanted { expected, ..wanted });
    }
    let mut binding = Binding {
        binder: Binder::new(inputs.len()),
        inputs: inputs.len(),
        terms,
        tests: Vec::new(),
        non_numeric: Vec::new(),
    };
    let outputs = binding.bind_steps(table, needs).and_then(|()| binding.outputs(table, request));
    let Binding { binder: Binder { mut steps, probe, .. }, terms, tests, .. } = binding;
    if let Some(Probe { steps: count, values }) = probe {
        steps.truncate(count);
        let (outputs, to_infer) =
            values.into_iter().map(|(value, place)| (output(&Term::raw(value, placeholder_type(), "")), place)).unzip();
        return Ok(Bound {
            program: Program { inputs, steps, outputs, ..Program::default() }.without_dead_steps(),
            to_infer,
        });
    }
    let outputs = outputs?;
    // The rows of an array are found by counting the parts of the scan, so none may be left out.
    let has_arrays = steps.iter().any(|step| matches!(step.op, Op::Given(..)));
    let tests = if has_arrays || request.reads_every_part { Vec::new() } else { tests };
    let (key_ids, buckets) = table.grouping(&request.keys);
    let keys = request.keys.iter().zip(key_ids).map(|(&place, id)| (table.at(place).0.name, terms[&id].value));
    let program = Program { inputs, steps, outputs, keys: keys.collect(), buckets, tests };
    Ok(Bound { program: program.without_dead_steps(), to_infer: Vec::new() })
}

/// Binds a program for kernels, whose one input is the items of an array. With `gives_bools`, the expression is a
/// condition.
pub fn bind_to_array(items: NumberType, expr: &Expr, gives_bools: bool) -> Result<Program> {
    expr.check_depth()?;
    let (mut binder, items) = (Binder::new(1), Term { is_raw: false, ..Term::raw(0, items.into(), "") });
    binder.is_for_arrays = true;
    let result = binder.expression(expr, &Resolved::new(expr.clone(), Vec::new(), None), &|_| items.clone())?;
    let result = if gives_bools { binder.bools(&result, "a condition") } else { binder.numbers(&result) }?;
    Ok(Program { steps: binder.steps, outputs: vec![output(&result.into())], ..Program::default() }
        .without_dead_steps())
}

/// Returns the error for a required column without numbers. The other columns are read against it, so it cannot be left
/// out.
fn lacks_required_numbers(column: &Term) -> Error {
    Error::Type(match column.column_type.date_type().is_some() {
        true => Remedy::MeasureTime.after(format!("column `{}` has dates, not numbers", column.name)),
        false => message!("no numbers in column `{}`", column.name),
    })
}

fn placeholder_type() -> ColumnType {
    NumberType::from(DType::Float64).into()
}

/// Returns the form that gives a summary the most of a column. Text has dates only if it leaves no doubt about any.
fn form_in_summary(column: &Term) -> OutputForm {
    let own = &column.column_type;
    let is_settled = |order| !matches!(order, DayMonthOrder::Unsettled | DayMonthOrder::Both);
    let spells_dates = matches!(own.spelled_dates, SpelledDates::All(_, order) if is_settled(order));
    match column.dtype() {
        _ if own.holds_dates() => OutputForm::NumbersOrDates,
        None if spells_dates => OutputForm::NumbersOrDates,
        None => OutputForm::Presence,
        Some(_) => OutputForm::Numbers,
    }
}

fn output(term: &Term) -> Output {
    Output::new(term.value, term.column_type.clone())
}

/// Returns whether `filler` is of the same sort as a column, and so may fill it.
fn suits(column: &Term, filler: &Term) -> bool {
    let sort = |term: &Term| match term.unit() {
        _ if term.has_text() && (term.column_type.is_non_numeric || term.adapts()) => "text",
        None if term.dtype() == Some(DType::Bool) => "bool",
        unit => Unit::describe(unit),
    };
    let takes_anything = column.is_untyped() || filler.is_null() && column.dtype().is_some();
    takes_anything || sort(column) == sort(filler) || column.has_text() && filler.dtype().is_none()
}

struct Binding {
    binder: Binder,
    inputs: usize,
    /// The term of each column that has been bound, by id.
    terms: HashMap<usize, Term>,
    tests: Vec<Test>,
    /// The columns that should have had numbers. One error names them all.
    non_numeric: Vec<Arc<str>>,
}

impl Binding {
    fn bind_steps(&mut self, table: &Table, needs: &Needs) -> Result<()> {
        let ids = table.source.scan.fields().len()..;
        let mut definitions = ids.zip(&table.definitions).filter(|(id, _)| needs.0.contains_key(id)).peekable();
        for stage in 0..=table.filters.len() {
            while let Some((id, definition)) = definitions.next_if(|(_, definition)| definition.stage == stage) {
                if definition.applies != Applies::ToNumbers {
                    self.check_all_numeric()?;
                }
                self.binder.column = definition.name.as_str().into();
                let term = self.defined(definition).map_err(|error| error.in_column(&definition.name))?;
                let mut term = self.binder.with_width(term, definition.value.inferred(Subject::Column(id)));
                self.pass_on_reading(&definition.value, &mut term.column_type);
                self.terms.insert(id, Term { name: self.binder.column.clone(), literal: None, ..term });
            }
            self.check_all_numeric()?;
            if let Some(filter) = table.filters.get(stage) {
                self.filter(filter)?;
                self.retype_mixed_columns(filter, needs, stage);
            }
        }
        Ok(())
    }

    /// Gives a computed column what a partial state must know of how its inputs were read. A cast states that its
    /// result is plain numbers, so it passes nothing on.
    fn pass_on_reading(&self, Resolved { expr, inputs, .. }: &Resolved, computed: &mut ColumnType) {
        let is_cast = matches!(expr.0.form, expr::Form::Function(_, Function::CastToDecimal | Function::Cast(_)));
        let types = || inputs.iter().filter(|_| !is_cast).map(|id| &self.terms[id].column_type);
        computed.has_amounts = computed.scale().is_some() && types().any(|own| own.has_amounts);
        // A share of an amount is in its currency.
        computed.symbol = types().filter_map(|own| own.symbol).min_by_key(|symbol| symbol.is_percent());
    }

    fn columns<'a>(&self, resolved: &'a Resolved) -> HashMap<&'a str, Term> {
        resolved.expr.columns().zip(&resolved.inputs).map(|((name, _), id)| (name, self.terms[id].clone())).collect()
    }

    fn expression(&mut self, expr: &Expr, resolved: &Resolved) -> Result<Term> {
        let columns = self.columns(resolved);
        self.binder.expression(expr, resolved, &|name| columns[name].clone())
    }

    fn defined(&mut self, Definition { value, applies, .. }: &Definition) -> Result<Term> {
        if *applies == Applies::Always {
            return self.expression(&value.expr, value);
        }
        let column = self.terms[&value.inputs[0]].clone();
        let applies = match (applies, &value.expr.0.form) {
            (Applies::ToItsSort, expr::Form::Binary(_, _, filler)) => suits(&column, &self.expression(filler, value)?),
            (Applies::WhereNumbers, expr::Form::Function(_, cast)) if column.column_type.is_non_numeric => {
                return match (column.number_type().filter(|numbers| !numbers.is_date()), cast) {
                    (Some(_), &Function::Cast(dtype)) => self.recast(column, dtype),
                    _ => Ok(column),
                };
            }
            _ => self.is_numeric(&column, false)?,
        };
        if applies { self.expression(&value.expr, value) } else { Ok(column) }
    }

    /// Binds a cast of text that spells numbers. The column stays text, but is reduced in the type of the cast.
    fn recast(&mut self, mut column: Term, dtype: DType) -> Result<Term> {
        let cast = self.binder.cast(&column, dtype)?;
        column.value = self.binder.emit(Op::Checked, &[column.cells(), cast.cells()], dtype).value;
        column.column_type.numbers = Ok(dtype.into());
        Ok(column)
    }

    /// Returns whether a column holds numbers. A column that does not is noted for [`Self::check_all_numeric`].
    fn is_numeric(&mut self, column: &Term, dates_will_do: bool) -> Result<bool> {
        if column.column_type.is_mixed() {
            column.column_type.number_type(&column.name)?;
        }
        let is_numeric = column.number_type().is_some_and(|numbers| dates_will_do || !numbers.is_date());
        if !is_numeric && !self.non_numeric.contains(&column.name) {
            self.non_numeric.push(column.name.clone());
        }
        Ok(is_numeric)
    }

    fn check_all_numeric(&self) -> Result<()> {
        let names: Vec<String> = self.non_numeric.iter().map(|name| format!("`{name}`")).collect();
        let columns = match names.len() {
            0 => return Ok(()),
            1 => "column",
            _ => "columns",
        };
        Err(Error::Type(Remedy::LeaveOutColumns.after(format!("no numbers in {columns} {}", names.join(", ")))))
    }

    fn filter(&mut self, Filter { condition, .. }: &Filter) -> Result<()> {
        self.binder.column = "".into();
        // Leaving rows unread must not hide an error of an earlier step.
        let may_prune = !self.binder.may_fail;
        let term = self.expression(&condition.expr, condition)?;
        let passes = self.binder.bools(&term, "a condition")?;
        self.binder.emit(Op::Filter, &[passes], DType::Bool);
        let mut columns = self.columns(condition);
        columns.retain(|_, term| term.value < self.inputs);
        let mut pruning = Pruning { resolved: condition, columns, parts: 0 };
        self.tests.extend(match (may_prune, self.binder.may_fail) {
            (false, _) => None,
            (true, true) => pruning.one(&condition.expr, &condition.expr),
            (true, false) => pruning.test(&condition.expr),
        });
        Ok(())
    }

    /// Infers the type of each mixed column again after a filter, which may have dropped the cells that made it mixed.
    fn retype_mixed_columns(&mut self, filter: &Filter, needs: &Needs, stage: usize) {
        let later = needs.0.iter().filter(|(_, need)| need.last_stage > stage && need.purpose != Purpose::Key);
        let is_mixed = |id: &usize| self.terms.get(id).is_some_and(|term| term.column_type.is_mixed());
        let ids = Vec::from_iter(later.map(|(&id, _)| id).filter(is_mixed));
        let values = ids.iter().map(|&id| (self.terms[&id].value, filter.condition.inferred(Subject::Column(id))));
        for (id, column_type) in ids.iter().zip(self.binder.inferred(values.collect())) {
            self.terms.get_mut(id).expect("it was found").column_type = column_type;
        }
    }

    fn outputs(&mut self, table: &Table, request: &Request) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for &(place, form) in &request.columns {
            let (field, id) = &table.at(place);
            let term = Term { name: field.name.as_str().into(), ..self.terms[id].clone() };
            let (name, outline) = (field.name.clone(), field.outline.clone());
            let mut output = Output { name, is_index: field.is_index, outline, ..output(&term) };
            let form = if form == OutputForm::Summarized { form_in_summary(&term) } else { form };
            let is_counted = term.dtype().is_none() || term.column_type.holds_dates();
            match form {
                _ if request.numeric_only && term.column_type.is_non_numeric && request.required != Some(place) => {
                    continue;
                }
                OutputForm::Cells | OutputForm::Types => {}
                OutputForm::Presence if term.column_type.is_non_numeric && is_counted => {
                    (output.column_type, output.conversion) =
                        (NumberType::from(DType::Int64).into(), Some(Op::Presence));
                }
                OutputForm::NumbersOrDates
                    if term.column_type.has_own_offsets()
                        || term.dtype().is_none() && term.column_type.spelled_dates != SpelledDates::None =>
                {
                    let dates = self.binder.dates_to_order(&term)?;
                    (output.value, output.column_type) = (dates.value, dates.number_type.into());
                }
                form => {
                    if !self.is_numeric(&term, form == OutputForm::NumbersOrDates)? && request.required == Some(place) {
                        return Err(lacks_required_numbers(&term));
                    }
                    output.conversion = term.is_raw.then_some(Op::Numbers);
                }
            }
            outputs.push(output);
        }
        self.check_all_numeric().map_err(|error| if request.are_named { error.without_remedy() } else { error })?;
        if request.needs_numbers && outputs.len() == usize::from(request.required.is_some()) {
            return Err(no_column_of_numbers());
        }
        Ok(outputs)
    }
}
