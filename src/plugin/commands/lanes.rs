//! Applies the flags that choose the lanes of a statistic: its axes, its columns and its groups.

use crate::columnar::Chunk;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::plugin::call::Call;
use crate::plugin::failure::Outcome;
use crate::plugin::input::Input;
use crate::plugin::output::MAX_PLAIN_VALUES;
use crate::plugin::{cellwise, choices};
use crate::reduction::Options;
use crate::table::aggregate::{Grouping, Reduced, RunningStatistic};
use crate::table::{Batch, Buckets, Dataset, MOST_BUCKETS, Scope, Table};
use nu_protocol::{Value, record};
use std::collections::BTreeSet;

/// Returns the value of `--by` if it holds labels for the places of an array, rather than the names of a table's keys.
pub fn labels_flag(call: &Call, input: &Dataset) -> Outcome<Option<Value>> {
    let is_list = |value: &Value| matches!(value, Value::List { .. } | Value::Range { .. } | Value::Custom { .. });
    Ok(call.flag("by")?.filter(|value| is_list(value) && !input.is_table()))
}

/// Builds the scope of a statistic from whichever flags the command has. `--by` is read only if it `names_keys`, rather
/// than holding labels.
pub fn scope(call: &Call, rank: usize, names_keys: bool) -> Outcome<Scope> {
    let mut axes = call.ints_flag("axis")?;
    if call.switch("all")? && axes.replace((0..rank as i64).collect()).is_some() {
        return Err(Error::Options("give --all or --axis, not both".into()).into());
    }
    let options = Options {
        axes,
        keep_dims: call.switch("keep-dims")?,
        nan: call.choice("nan", choices::NAN)?,
        out_dtype: call.dtype_flag("out-dtype")?,
        chunks: call.flag::<i64>("chunks")?.map(|len| len.max(0) as usize),
        ..Options::new()
    };
    let by = if names_keys { call.names_flag("by")? } else { None };
    Ok(Scope { options, numeric_only: call.switch("numeric-only")?, by, ..Scope::new() })
}

/// Returns the columns that the positionals from `first` on name, if there are any. An input that is a plain `[]` is
/// then replaced by an empty table with those columns, any keys, any column of times, and the column that is read
/// `beside` them.
pub fn named_columns(
    call: &Call,
    input: &mut Input,
    first: usize,
    beside: Option<&String>,
) -> Outcome<Option<Vec<String>>> {
    if call.arguments.positional.len() <= first {
        return Ok(None);
    }
    let names = call.names(first)?;
    if names.is_empty() {
        return Err(Error::Options("name at least one column".into()).into());
    }
    if may_be_emptied_table(input)? {
        let times = call.flag::<Value>("on")?.and_then(|name| name.into_string().ok());
        let beside = beside.cloned().into_iter().chain(times);
        input.data = Dataset::Table(blank_table(
            call.names_flag("by")?.into_iter().flatten().chain(names.clone()).chain(beside),
        ));
    }
    Ok(Some(names))
}

/// Applies `--every`, if it is given, so that a table is grouped by buckets of its last key.
pub fn put_in_buckets(call: &Call, input: &mut Input) -> Outcome<()> {
    let Some(interval) = cellwise::interval(call, call.flag("every")?)? else { return Ok(()) };
    let refuse = |problem: &str| Err(Error::Options(problem.to_owned().into()).into());
    if call.switch("partial")? {
        return refuse(
            "--partial takes no --every, since only all the rows tell which buckets are empty; group by a column from `gpu floor`",
        );
    }
    if call.flag::<Value>("by")?.is_none() {
        return refuse("--every needs --by, whose last key it groups into buckets");
    }
    if may_be_emptied_table(input)? {
        return Ok(());
    }
    let Dataset::Table(table) = &input.data else {
        return refuse("--every takes a table, and this input has no column names");
    };
    let keys = call.names_flag("by")?.unwrap_or_default();
    let most = if call.switch("handle")? { MOST_BUCKETS } else { MAX_PLAIN_VALUES / (keys.len() + 1) };
    input.data = Dataset::Table(table.with_buckets(&keys, Buckets { interval, most })?);
    Ok(())
}

/// Returns a table that has the named columns and no rows.
pub fn blank_table(names: impl Iterator<Item = String>) -> Table {
    Table::piped(0, BTreeSet::from_iter(names).into_iter().map(|name| (name, Chunk::missing(0))).collect())
}

/// Returns whether the input is a plain `[]`, which may be a table that a filter emptied.
pub fn may_be_emptied_table(Input { gpu, data, is_handle }: &Input) -> Outcome<bool> {
    Ok(!is_handle && data.shape(gpu)? == [0])
}

/// Returns whether a scope asks for a result for each group or each row of a table.
pub fn is_about_table(scope: &Scope) -> bool {
    scope.by.is_some() || scope.options.axes.as_deref() == Some(&[1])
}

/// Builds the `{keys, values}` record for an array that was grouped by labels. The keys are a plain list, or a table if
/// the labels `are_rows`. The values have a row for each key.
pub fn keys_and_values(call: &Call, gpu: &Gpu, keys: Batch, are_rows: bool, values: Value) -> Outcome<Value> {
    let keys = if are_rows { keys.into() } else { Dataset::Column(keys.into()) };
    Ok(Value::record(record! { "keys" => call.output(gpu, keys, false)?, "values" => values }, call.span))
}

/// A function that takes a statistic of an input, once any labels have become groups.
pub type StatisticFn<'a> = &'a dyn Fn(&Gpu, &Dataset, &Scope) -> Result<Reduced>;

/// Takes a statistic of the lanes that the flags choose, and returns the result for the shell.
///
/// The command has `own_positionals` of its own, and any after those name columns. `running` is the running statistic,
/// if it is one, and tells which rows of results each group has. Without it, each group has one row. A table of results
/// is a handle if `--handle` is given, or if the input was one and `keeps_handle` is set.
pub fn take_statistic(
    call: &Call,
    mut input: Input,
    own_positionals: usize,
    running: Option<&RunningStatistic>,
    keeps_handle: bool,
    statistic: StatisticFn,
) -> Outcome<Value> {
    let columns = named_columns(call, &mut input, own_positionals, None)?;
    put_in_buckets(call, &mut input)?;
    let Input { gpu, data, is_handle } = &input;
    let is_emptied = may_be_emptied_table(&input)?;
    let labels = labels_flag(call, data)?.filter(|_| !is_emptied);
    let mut scope = Scope { columns, ..self::scope(call, data.rank(), labels.is_none())? };
    let has_column_of_times = matches!(call.flag("on")?, Some(Value::String { .. }));
    if is_emptied && (is_about_table(&scope) || has_column_of_times) {
        return Ok(Value::list(Vec::new(), call.span));
    }
    let Some(labels) = labels else {
        let reduced = statistic(gpu, data, &scope)?;
        let as_handle = *is_handle && (keeps_handle || !matches!(reduced, Reduced::Table(_)));
        return call.reduced(gpu, reduced, as_handle || call.switch("handle")?);
    };
    let labels = call.labels(gpu, &labels)?;
    let grouping = Grouping::new(gpu, &labels, &data.shape(gpu)?)?;
    scope.options.groups = Some(grouping.groups.clone());
    let values = call.reduced(gpu, statistic(gpu, data, &scope)?, *is_handle || call.switch("handle")?)?;
    let keys = match running {
        Some(running) => running.keys_of_rows(&grouping),
        None => grouping.keys,
    };
    keys_and_values(call, gpu, keys, labels.is_table(), values)
}
