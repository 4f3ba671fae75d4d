//! The stored form of partial states, and which of them belong together. `docs/partial-states.md` describes it.

use super::reduce::{Reduced, Scope, scoped, with_unit};
use super::{Column, Data, Quantity, Table, mixed_units};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::host::{LaneState, Unit};
use crate::reduction::partial::{self, States};
use crate::reduction::{Nan, Options, Order, Reduction};
use crate::shape::resolve_axes;
use serde::{Deserialize, Serialize};

const FORMAT: &str = "nu_plugin_gpu partial state";
const VERSION: u64 = 1;
const REDUCTIONS: [(&str, Reduction); 12] = [
    ("sum", Reduction::Sum),
    ("mean", Reduction::Mean),
    ("min", Reduction::Min),
    ("max", Reduction::Max),
    ("variance", Reduction::Variance { sample: false }),
    ("variance --sample", Reduction::Variance { sample: true }),
    ("stddev", Reduction::Stddev { sample: false }),
    ("stddev --sample", Reduction::Stddev { sample: true }),
    ("norm --ord 1", Reduction::Norm(Order::One)),
    ("norm --ord 2", Reduction::Norm(Order::Two)),
    ("norm --ord inf", Reduction::Norm(Order::Infinity)),
    ("count", Reduction::Count),
];

#[derive(Serialize, Deserialize)]
pub struct Partial {
    format: String,
    version: u64,
    reduction: String,
    skips_nan: bool,
    out_dtype: Option<String>,
    /// The reduced axes, or nothing if they were all reduced.
    axes: Option<Vec<usize>>,
    /// Whether the parts are a table's columns. Otherwise there is one.
    columns: bool,
    parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
struct Part {
    name: String,
    dtype: String,
    unit: Option<Unit>,
    shape: Vec<usize>,
    length: u64,
    lanes: Vec<LaneState>,
}

pub fn partial(gpu: &Gpu, data: &Data, reduction: Reduction, scope: &Scope) -> Result<Partial> {
    if scope.by.is_some() || scope.options.chunks.is_some() {
        return Err(Error::Options(
            "--partial takes neither --by nor --chunks: their lanes differ from shard to shard".into(),
        ));
    }
    let mut options = scope.options.clone();
    let (inputs, columns) = match data {
        Data::Array(input) => (vec![(String::new(), input.clone())], false),
        Data::Table(table) => match scoped(table, scope)? {
            (table, None) => (vec![(String::new(), table.matrix(gpu)?)], false),
            (table, Some(axes)) => {
                options.axes = Some(vec![0; axes.len()]);
                (
                    table
                        .columns
                        .iter()
                        .map(|column| Ok((column.name.clone(), column.quantity()?.clone())))
                        .collect::<Result<_>>()?,
                    true,
                )
            }
        },
    };
    let mut axes = None;
    let mut parts = Vec::new();
    for (name, Quantity { array, unit }) in inputs {
        let States { dtype, shape, length, lanes } =
            partial::states(gpu, &array, reduction, &with_unit(reduction, unit, &options)?.1)?;
        axes = options.axes.as_deref().map(|axes| resolve_axes(axes, array.shape())).transpose()?;
        axes = axes.filter(|axes| axes.len() < array.shape().len());
        axes.iter_mut().for_each(|axes| axes.sort_unstable());
        parts.push(Part { name, dtype: dtype.to_string(), unit, shape, length, lanes });
    }
    let name = REDUCTIONS.iter().find(|row| row.1 == reduction).map(|row| row.0);
    Ok(Partial {
        format: FORMAT.into(),
        version: VERSION,
        reduction: name.ok_or_else(|| Error::Options(format!("{} has no partial state", reduction.name())))?.into(),
        skips_nan: options.nan.map_or(matches!(reduction, Reduction::Min | Reduction::Max), |nan| nan == Nan::Skip),
        out_dtype: options.out_dtype.map(|dtype| dtype.to_string()),
        axes,
        columns,
        parts,
    })
}

impl Partial {
    pub fn from_json(json: serde_json::Value) -> Result<Self> {
        if json["format"] != FORMAT {
            return Err(Error::Value(
                "this is not a partial state; make one with --partial, as in `gpu sum --partial`".into(),
            ));
        }
        if json["version"] != VERSION {
            return Err(Error::Value(format!(
                "a partial state has version {}, and this release reads version {VERSION}",
                json["version"]
            )));
        }
        serde_json::from_value(json).map_err(|error| Error::Value(format!("a partial state is damaged: {error}")))
    }

    /// What states must agree on.
    fn settings(&self) -> String {
        let nan = if self.skips_nan { "skip" } else { "propagate" };
        let out = self.out_dtype.as_ref().map(|dtype| format!(" --out-dtype {dtype}")).unwrap_or_default();
        format!("`{} --nan {nan}{out}`", self.reduction)
    }

    fn form(&self) -> String {
        let over = self.axes.as_ref().map_or("all axes".into(), |axes| format!("axes {axes:?}"));
        if self.columns { "a table's columns".into() } else { format!("an array over {over}") }
    }

    /// Whether it came from an empty list, which may have been a table or an array of any shape.
    fn is_void(&self) -> bool {
        self.parts.iter().all(|part| part.length == 0 && part.lanes.len() == 1) && !self.columns
    }
}

fn must_agree(what: &str, mut descriptions: impl Iterator<Item = String>) -> Result<()> {
    let Some(first) = descriptions.next() else { return Ok(()) };
    let other = descriptions.find(|other| *other != first);
    other.map_or(Ok(()), |other| Err(Error::Value(format!("cannot merge {what} {first} with one of {other}"))))
}

fn merge_parts(gpu: &Gpu, parts: &[&Part], reduction: Reduction, options: &Options) -> Result<Quantity> {
    must_agree("a state of", parts.iter().map(|part| format!("shape {:?}", part.shape)))?;
    let mut units = parts.iter().filter(|part| part.lanes.iter().any(|lane| lane.count > 0)).map(|part| part.unit);
    let unit = units.next().unwrap_or(parts[0].unit);
    if let Some(other) = units.find(|&other| other != unit) {
        return Err(Error::Type(mixed_units(unit, other)));
    }
    let states = |part: &&Part| {
        Ok(States {
            dtype: part.dtype.parse()?,
            shape: part.shape.clone(),
            length: part.length,
            lanes: part.lanes.clone(),
        })
    };
    let (unit, options) = with_unit(reduction, unit, options)?;
    Ok(Quantity {
        array: partial::merge(gpu, &parts.iter().map(states).collect::<Result<Vec<_>>>()?, reduction, &options)?,
        unit,
    })
}

pub fn merge(gpu: &Gpu, states: &[Partial]) -> Result<Reduced> {
    must_agree("a state of", states.iter().map(Partial::settings))?;
    let all_void = states.iter().all(Partial::is_void);
    let states: Vec<&Partial> = states.iter().filter(|state| all_void || !state.is_void()).collect();
    let first =
        states.first().ok_or_else(|| Error::Value("there are no partial states to merge: the list is empty".into()))?;
    must_agree("a state of", states.iter().map(|state| state.form()))?;
    let known = REDUCTIONS.iter().find(|row| row.0 == first.reduction);
    let reduction = known
        .ok_or_else(|| Error::Value(format!("a partial state is damaged: `{}` is no reduction", first.reduction)))?
        .1;
    let out_dtype = first.out_dtype.as_deref().map(str::parse).transpose()?;
    let options = Options { out_dtype, ..Options::new().nan(if first.skips_nan { Nan::Skip } else { Nan::Propagate }) };

    let (mut by_name, mut places) = (Vec::<Vec<&Part>>::new(), std::collections::HashMap::new());
    for part in states.iter().flat_map(|state| &state.parts) {
        let place = *places.entry(&part.name).or_insert(by_name.len());
        by_name.resize(by_name.len().max(place + 1), Vec::new());
        by_name[place].push(part);
    }
    let merged = by_name.iter().map(|parts| Ok((parts[0].name.clone(), merge_parts(gpu, parts, reduction, &options)?)));
    let mut merged = merged.collect::<Result<Vec<_>>>()?;
    must_agree("a column of", merged.iter().map(|(_, numbers)| format!("shape {:?}", numbers.array.shape())))?;
    match (first.columns, merged.first().map_or(&[][..], |(_, numbers)| numbers.array.shape())) {
        (false, _) if merged.len() == 1 => Ok(Reduced::Array(merged.remove(0).1)),
        (true, []) => Ok(Reduced::Record(merged)),
        (true, &[rows]) => Ok(Reduced::Table(Table::new(
            rows,
            merged.into_iter().map(|(name, numbers)| Column::computed(&name, numbers)).collect(),
        ))),
        _ => Err(Error::Value("a partial state is damaged: its parts do not suit its form".into())),
    }
}
