//! Carries out the command of a reduction: from its input and its flags to the result for the shell.

use super::lanes::{self, labels_flag};
use super::{series, summary};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::plugin::archive::Piped;
use crate::plugin::call::Call;
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::plugin::output::check_size;
use crate::reduction::{Reduction, Statistic};
use crate::shape::DType;
use crate::table::Dataset;
use crate::table::aggregate::{self, Aggregate, Planned, Reduced, SUMMARY, Scope};
use nu_protocol::{PipelineData, Value};

/// Returns the argument that gives the weights of a mean, or what a slope is taken against. It is the name of a column,
/// or else the values themselves.
fn second_input(call: &Call, statistic: Statistic) -> Outcome<Option<Value>> {
    let x = call.arguments.positional.first().filter(|x| !x.is_nothing());
    if statistic.takes_pairs() { Ok(x.cloned()) } else { call.flag("weights") }
}

/// Returns whether the arguments choose among the columns of a table. An archive's listing is then a table like any
/// other.
pub fn picks_columns(call: &Call) -> Outcome<bool> {
    Ok(!call.arguments.positional.is_empty() || call.switch("numeric-only")?)
}

/// Fails if the input is an archive's listing, unless the arguments choose among its columns. A listing is a table of
/// names and sizes, so the usual advice to leave text out would give a statistic of the sizes.
pub fn refuse_listing(call: &Call, input: PipelineData) -> Outcome<PipelineData> {
    if picks_columns(call)? || matches!(input, PipelineData::Value(Value::Record { .. }, _)) {
        return Ok(input);
    }
    let Piped::Other(input) = call.piped(input)? else {
        let problem = "this is a listing of arrays; `gpu open --name` picks one, and `insert result { $in.array | gpu … }` takes each";
        return Err(Failure::at(call.span, problem));
    };
    Ok(input)
}

/// Runs the command of a [`Reduction`], over whole lanes or, with `--window`, over windows.
pub fn reduce(call: &Call, input: PipelineData, reduction: Reduction) -> Outcome<Value> {
    // The sum of one bool would be mistaken for the number of cells that pass the test.
    if let PipelineData::Value(answer @ Value::Bool { .. }, _) = &input {
        let problem = "this is one plain bool, as `== null` and `in` give for a whole gpu_array; to test its cells, use \
                       `gpu where $it == null` or `gpu is-in`";
        return Err(Failure::at(answer.span(), problem));
    }
    let statistic = Statistic::One(reduction);
    let reading =
        Reading { dates: aggregate::takes_dates(statistic), text: reduction == Reduction::Count, ..Reading::default() };
    let (window, weights) = (call.flag::<Value>("window")?, call.flag::<Value>("weights")?);
    let given = [
        ("--window", window.is_some()),
        ("--weights", weights.is_some()),
        ("--partial", call.switch("partial")?),
        ("--chunks", window.is_some() && call.flag::<i64>("chunks")?.is_some()),
    ];
    if let [first, second, ..] =
        Vec::from_iter(given.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag)))[..]
    {
        return Err(Error::Options(message!("give {first} or {second}, not both")).into());
    }
    if window.is_some() {
        return series::rolling(call, input, reading, reduction.into());
    }
    series::check_no_window(call)?;
    let input = if reduction == Reduction::Count { input } else { refuse_listing(call, input)? };
    let input = call.input_as(input, reading)?;
    let statistic = if weights.is_some() { Statistic::WeightedMean } else { statistic };
    let values = second_input(call, statistic)?.filter(|second| second.as_str().is_err());
    let values = values.map(|values| call.dataset_of(&input.gpu, &values, Reading::default())).transpose()?;
    run(call, input, statistic, values.as_ref())
}

pub fn count_distinct(call: &Call, input: PipelineData) -> Outcome<Value> {
    if call.switch("partial")? || call.flag::<Value>("window")?.is_some() {
        return Err(Error::Options("--distinct takes no --partial or --window".into()).into());
    }
    series::check_no_window(call)?;
    let mut input = call.input_as(input, Reading::ANYTHING)?;
    let columns = lanes::named_columns(call, &mut input, 0, None)?;
    lanes::put_in_buckets(call, &mut input)?;
    let (is_emptied, Input { gpu, data, is_handle }) = (lanes::may_be_emptied_table(&input)?, input);
    let labels = labels_flag(call, &data)?.filter(|_| !is_emptied);
    let scope = &Scope { columns, ..lanes::scope(call, data.rank(), labels.is_none())? };
    if let Some(labels) = labels {
        let labels = call.labels(&gpu, &labels)?;
        let (keys, counts) = aggregate::count_distinct_by_labels(&gpu, &data, &labels, scope)?;
        return lanes::keys_and_values(
            call,
            &gpu,
            keys,
            labels.is_table(),
            call.output(&gpu, counts, is_handle || call.switch("handle")?)?,
        );
    }
    if is_emptied && scope.by.is_some() {
        return Ok(Value::list(Vec::new(), call.span));
    }
    call.reduced(
        &gpu,
        aggregate::count_distinct(&gpu, &data, scope)?,
        is_handle && scope.by.is_none() || call.switch("handle")?,
    )
}

/// Takes a statistic of an input that has been read. `other` is the second input, if that was given as values.
pub fn run(call: &Call, mut input: Input, statistic: Statistic, other: Option<&Dataset>) -> Outcome<Value> {
    let second = second_input(call, statistic)?.and_then(|second| second.into_string().ok());
    let own_positionals = usize::from(statistic == Statistic::Dot || statistic.takes_pairs());
    let columns = lanes::named_columns(call, &mut input, own_positionals, second.as_ref())?;
    lanes::put_in_buckets(call, &mut input)?;
    let is_empty_list = lanes::may_be_emptied_table(&input)?;
    let Input { gpu, data, is_handle } = input;
    let rank = other.filter(|_| !data.is_table()).map_or(0, Dataset::rank).max(data.rank());
    let labels = labels_flag(call, &data)?.filter(|_| !is_empty_list);
    let (weights, against) = if statistic.takes_pairs() { (None, second) } else { (second, None) };
    let scope = &Scope { weights, against, columns, ..lanes::scope(call, rank, labels.is_none())? };
    let aggregate = Aggregate { statistic, other, scope };
    if let Some(labels) = labels {
        return by_labels(
            call,
            Input { gpu, data, is_handle: is_handle || call.switch("handle")? },
            &labels,
            aggregate,
        );
    }
    if call.switch("partial")? {
        return call.stored(aggregate::partial(&gpu, &data, aggregate)?);
    }
    if is_empty_list && lanes::is_about_table(scope) {
        return Ok(Value::list(Vec::new(), call.span));
    }
    let as_handle = is_handle && scope.by.is_none() || call.switch("handle")?;
    let results =
        aggregate::reduce(&gpu, &data, aggregate, &|planned| check_result_size(planned, aggregate, as_handle))?;
    to_shell_value(call, &gpu, statistic, results, as_handle)
}

fn to_shell_value(
    call: &Call,
    gpu: &Gpu,
    statistic: Statistic,
    mut results: Vec<Option<Reduced>>,
    as_handle: bool,
) -> Outcome<Value> {
    if statistic == Statistic::Summary {
        return Ok(summary::rows(gpu, &results, call.span)?);
    }
    call.reduced(gpu, results.remove(0).expect("a reduction has its result"), as_handle)
}

/// Reduces an array in groups by its labels. Returns the plain keys, and an array with a row for each.
fn by_labels(
    call: &Call,
    Input { gpu, data, is_handle }: Input,
    labels: &Value,
    aggregate: Aggregate,
) -> Outcome<Value> {
    if call.switch("partial")? {
        return Err(Error::Options("--partial takes --by only for a table".into()).into());
    }
    if aggregate.scope.weights.is_some() {
        data.require_table()?;
    }
    let labels = call.labels(&gpu, labels)?;
    let (keys, results) = aggregate::reduce_by_labels(&gpu, &data, &labels, aggregate, &|planned| {
        check_result_size(planned, aggregate, is_handle)
    })?;
    lanes::keys_and_values(
        call,
        &gpu,
        keys,
        labels.is_table(),
        to_shell_value(call, &gpu, aggregate.statistic, results, is_handle)?,
    )
}

/// Fails if the result would be too large to return as a plain value.
fn check_result_size(
    planned: Planned,
    Aggregate { statistic, other, scope }: Aggregate,
    as_handle: bool,
) -> Result<()> {
    let fields = SUMMARY.len();
    let has_complex_factor = other.is_some_and(Dataset::is_complex_array);
    let is_complex = has_complex_factor || scope.options.out_dtype.is_some_and(DType::is_complex);
    match (planned, statistic) {
        (Planned::Array(shape), Statistic::Summary) => check_size(&[shape.iter().product(), fields], false),
        (Planned::Table { rows, columns, .. }, Statistic::Summary) => check_size(&[rows, columns, fields], false),
        _ if as_handle => Ok(()),
        // A complex array is always a handle.
        (Planned::Array(_), _) if is_complex => Ok(()),
        (Planned::Array(shape), _) => check_size(&shape, false),
        (Planned::Table { rows, columns, keys }, _) => check_size(&[rows, keys + columns], false),
    }
}
