//! Finds the arrays and the options that kernels take for a reduction, and the units of its results.

use super::scope::{Direction, Scope};
use crate::columnar::NumberType;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::layout;
use crate::reduction::{self, Options, Reduction, Statistic, Summary, Units};
use crate::remedy::Remedy;
use crate::shape::Unit;
use crate::table::batch::{Batch, Block};
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use crate::table::quantity::{Quantity, described, has_no};

/// A request for a reduction: the statistic, any second input, and the scope.
#[derive(Clone, Copy)]
pub struct Aggregate<'a> {
    pub statistic: Statistic,
    /// The second factor of a dot product, the weights of a mean, or what a slope is taken against.
    pub other: Option<&'a Dataset>,
    pub scope: &'a Scope,
}

/// The arrays and the options that one run of the kernels takes.
pub struct Operands {
    /// The places of the columns that are reduced. The list is empty for whole rows or for an array.
    pub columns: Vec<usize>,
    /// The values, followed by any second input that is read beside them.
    pub arrays: Vec<Array>,
    pub options: Options,
    pub unit: Option<Unit>,
}

pub fn takes_dates(statistic: Statistic) -> bool {
    use Reduction::*;
    matches!(statistic.parts()[0], Statistic::One(Min | Max | ArgMin | ArgMax | Count) | Statistic::Summary)
}

/// Returns the form in which a statistic takes a table's columns.
pub fn form_for(statistic: Statistic) -> OutputForm {
    match statistic {
        Statistic::One(Reduction::Count) => OutputForm::Presence,
        _ if takes_dates(statistic) => OutputForm::NumbersOrDates,
        _ => OutputForm::Numbers,
    }
}

/// Returns the form in which a reduction in some direction takes a table's columns.
pub fn form_in_table(statistic: Statistic, direction: Direction) -> OutputForm {
    match statistic {
        Statistic::Summary if direction.keeps_columns() => OutputForm::Summarized,
        Statistic::Summary => OutputForm::Numbers,
        _ => form_for(statistic),
    }
}

/// Returns the unit of a statistic's results, given that of its input. It fails if the statistic cannot take that unit.
pub fn result_unit(statistic: Statistic, unit: Option<Unit>) -> Result<Option<Unit>> {
    let units = match statistic {
        Statistic::One(reduction) => reduction.descriptor().facts().units,
        Statistic::Summary | Statistic::WeightedMean => Units::Preserved,
        Statistic::Dot | Statistic::LogSumExp => Units::Refused,
        Statistic::Several(_) => return result_unit(statistic.parts()[0], unit),
    };
    match (units, unit) {
        (_, Some(date @ Unit::Date(_))) if !takes_dates(statistic) => {
            Err(has_no(date, statistic.name()).without_remedy())
        }
        (Units::Refused, Some(unit)) => Err(has_no(unit, statistic.name())),
        (Units::Refused | Units::Dropped, _) => Ok(None),
        (Units::Preserved, _) => Ok(unit),
    }
}

/// Returns the options for reducing elements of the type `numbers`. It fails if the statistic cannot take their unit,
/// or if a type is asked for results that have a unit.
pub fn options_for(statistic: Statistic, numbers: NumberType, options: &Options) -> Result<Options> {
    if result_unit(statistic, numbers.unit)?.is_some() && options.out_dtype.is_some() {
        return Err(Error::Type(
            Remedy::KeepResultType.after(format!("a {} is a whole number", Unit::describe(numbers.unit))),
        ));
    }
    // The results of these reductions do not depend on the scale of decimals, so kernels can finish them.
    let ignores_scale = matches!(
        statistic,
        Statistic::One(Reduction::Count | Reduction::ArgMin | Reduction::ArgMax | Reduction::Any | Reduction::All)
    );
    Ok(described(NumberType { decimals: numbers.decimals.filter(|_| !ignores_scale), ..numbers }, options))
}

/// Extends the options for the first input with the scale of the `second`.
pub fn with_second_input(statistic: Statistic, second: NumberType, options: Options) -> Result<Options> {
    result_unit(statistic, second.unit)?;
    let scale = described(second, &options).decimals;
    Ok(Options { decimals: options.decimals.or(scale.map(|_| 0)), second_scale: scale.unwrap_or(0), ..options })
}

/// Gives a statistic's results their units. The results of a summary come in the order in which they are shown. A
/// result that does not apply is `None`.
pub fn with_units(statistic: Statistic, unit: Option<Unit>, mut results: Vec<Array>) -> Result<Vec<Option<Quantity>>> {
    let unit = result_unit(statistic, unit)?;
    let (measured, plain) = (|array| Quantity::new(array, unit), |array: Array| Some(array.into()));
    if statistic != Statistic::Summary {
        return Ok(vec![results.pop().map(measured)]);
    }
    let all = Summary::of(results);
    // Dates have an order, but no sums.
    let has_numbers = Unit::dates(unit).is_none();
    let of_numbers = |result: Option<Quantity>| result.filter(|_| has_numbers);
    Ok(vec![
        plain(all.count),
        plain(all.missing),
        of_numbers(plain(all.nan)),
        of_numbers(plain(all.inf)),
        all.min.map(measured),
        all.max.map(measured),
        of_numbers(Some(measured(all.mean))),
        of_numbers(Some(measured(all.stddev))),
        plain(all.norm).filter(|_| unit.is_none()),
    ])
}

impl Operands {
    /// Returns the operands for a statistic of a whole array.
    pub fn new(
        gpu: &Gpu,
        statistic: Statistic,
        numbers: &Quantity,
        other: Option<&Quantity>,
        options: &Options,
    ) -> Result<Self> {
        let mut sides = Vec::from_iter([numbers].into_iter().chain(other).cloned());
        // A product of a decimal and a float takes the nearest float, as the operator does.
        let is_inexact = |side: &Quantity| {
            side.array.dtype().is_complex() || statistic == Statistic::Dot && !side.array.dtype().is_integer()
        };
        if statistic == Statistic::LogSumExp || sides.iter().any(is_inexact) {
            sides = sides.iter().map(|side| side.without_digits(gpu)).collect::<Result<_>>()?;
        }
        let mut options = options_for(statistic, sides[0].number_type(), options)?;
        options.dictionaries = [0, 1].map(|side| sides.get(side)?.dictionary());
        let arrays = match &sides[..] {
            // The unit and the scale of weights cancel.
            [values, weights] if statistic == Statistic::WeightedMean => {
                reduction::weighed(gpu, &values.array, &weights.array, &options)?.into()
            }
            [left, right] => {
                options = with_second_input(statistic, right.number_type(), options)?;
                match statistic {
                    Statistic::Dot => reduction::factors(gpu, &left.array, &right.array)?.into(),
                    _ => reduction::against(gpu, &left.array, &right.array, &options)?.into(),
                }
            }
            _ => vec![sides[0].array.clone()],
        };
        Ok(Self { columns: Vec::new(), arrays, options, unit: numbers.unit })
    }

    pub fn arrays(&self) -> Vec<&Array> {
        self.arrays.iter().collect()
    }
}

impl Aggregate<'_> {
    /// Returns the operands for a batch. If its columns may go `together`, they share operands wherever no groups or
    /// second input keep them apart.
    pub(super) fn operands(
        &self,
        gpu: &Gpu,
        batch: &Batch,
        direction: Direction,
        together: bool,
    ) -> Result<Vec<Operands>> {
        let is_second = |place: &usize| self.scope.second_column() == Some(&batch.columns[*place].name);
        let (second, places): (Vec<usize>, Vec<usize>) = batch.places().into_iter().partition(is_second);
        let shape = [batch.rows, places.len()];
        // The other side is a matrix, or else columns that are matched by name.
        let mut matrix =
            second.first().map(|&place| batch.quantity(gpu, place)).transpose()?.map(|own| own.as_column());
        let mut named = None;
        match self.other {
            Some(Dataset::Table(other)) => {
                named = Some(other.select(places.iter().map(|&place| &batch.columns[place].name))?.collect(gpu)?)
            }
            Some(other) => matrix = Some(other.matrix(gpu)?),
            None => {}
        }
        let broadcast =
            |other: &Quantity, shape: &[usize]| layout::broadcast(&other.array, shape).map(|array| other.with(array));
        if !direction.keeps_columns() {
            let ignores_values =
                matches!(self.statistic, Statistic::One(Reduction::Count | Reduction::Any | Reduction::All));
            let other = named.map(|named| named.matrix(gpu, &named.places(), false)).transpose()?.or(matrix);
            let numbers = batch.matrix(gpu, &places, ignores_values)?;
            let other = other.map(|other| broadcast(&other, &shape)).transpose()?;
            return Ok(vec![Operands::new(gpu, self.statistic, &numbers, other.as_ref(), &self.scope.options)?]);
        }
        let options = self.scope.options.clone().axes((direction == Direction::Down).then_some(0));
        let matrix = matrix.map(|matrix| broadcast(&matrix, &shape)).transpose()?;
        let together = together && batch.groups.is_none() && matrix.is_none() && named.is_none();
        let of_block = |(index, Block { columns, numbers }): (usize, Block)| {
            let other = match &named {
                Some(named) => Some(broadcast(&named.quantity(gpu, index)?, &shape[..1])?),
                None => matrix.as_ref().map(|matrix| matrix.viewed(matrix.array.layout.indexed(1, index))),
            };
            let operands = Operands::new(gpu, self.statistic, &numbers, other.as_ref(), &options);
            Ok(Operands {
                columns: columns.clone(),
                ..operands.map_err(|error| error.in_column(&batch.columns[columns[0]].name))?
            })
        };
        batch.blocks(gpu, &places, together)?.into_iter().enumerate().map(of_block).collect()
    }
}
