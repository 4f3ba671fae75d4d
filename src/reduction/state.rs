//! Unrounded states away from any device: merging them, storing them, and finishing them.

use super::formulas::Reduction;
use super::long;
use super::options::{InputTypes, Nan, Options};
use super::partition::Partition;
use super::results::Results;
use super::shard::{Shard, check_length, ends, extreme_type, rounds_extremes};
use super::statistic::Statistic;
use super::task::{Request, Task};
use super::whole;
use crate::error::{Error, Result};
use crate::exact::LaneState;
use crate::exact::stored::{self, Document, damaged, unsuited};
use crate::gpu::{Array, Gpu, Job};
use crate::kernels::state::ResultSpec;
use crate::remedy::Remedy;
use crate::shape::{DType, element_count};

/// The most lanes of a state, which takes some hundred bytes of text for each lane.
const MAX_LANES: usize = 1 << 20;

/// The exact, unrounded state of a reduction, as [`Accumulator::export`](super::Accumulator::export) gives it. It can
/// go to another thread, or as JSON to another machine, and be merged there.
#[derive(Clone, Debug)]
pub struct State {
    pub(super) statistic: Statistic,
    /// The options, which always say what is done with NaN.
    pub(super) options: Options,
    /// The reduced axes, or `None` if all axes were reduced.
    axes: Option<Vec<usize>>,
    /// A shard for each input type. Their common type is found last of all, because it depends on all of them at once.
    shards: Vec<Shard>,
}

impl State {
    /// Returns the state of no elements.
    pub(crate) fn new(statistic: Statistic, options: &Options) -> Self {
        let options = options.clone().nan(if statistic.skips_nan(options) { Nan::Skip } else { Nan::Propagate });
        Self { statistic, options, axes: None, shards: Vec::new() }
    }

    /// Returns the state of all the inputs of a statistic, made a slab at a time. The options cannot have chunks.
    pub(crate) fn of_arrays(gpu: &Gpu, inputs: &[&Array], statistic: Statistic, options: &Options) -> Result<Self> {
        let array = inputs[0];
        let (mut state, partition) = (Self::new(statistic, options), Partition::new(array.shape(), options)?);
        let shape = partition.result_shape();
        state.check_storable(&shape)?;
        let types = options.input_types(inputs);
        let task = state.task(types, inputs.iter().any(|input| input.is_masked()), false)?;
        let (axes, length) = match &partition {
            Partition::Along(split) => (split.axes_unless_all(), split.length as u64),
            _ => (None, array.len() as u64),
        };
        let lanes = match options.has_long_decimals() {
            true => long::states(gpu, inputs, &partition, &task, options)?,
            false => whole::states(gpu, inputs, &partition, &task)?,
        };
        let typed = lanes.iter().any(|lane| lane.count > 0) || whole::has_type(gpu, array)?;
        state.add(axes, Shard { types, typed, scales: state.scales(), shape, length, lanes })?;
        Ok(state)
    }

    /// Returns the task for lanes that count their own elements. Whether they are `empty` matters only for its results.
    pub(super) fn task(&self, types: InputTypes, masked: bool, empty: bool) -> Result<Task> {
        self.statistic.task(&Request { types, masked, empty, uneven: true, options: &self.options })
    }

    /// Returns the scales of the inputs that are pushed into this state.
    pub(super) fn scales(&self) -> [u32; 2] {
        self.options.scales().unwrap_or_default()
    }

    /// Returns input types in which each input of the statistic has `dtype`.
    fn all_of_type(&self, dtype: DType) -> InputTypes {
        InputTypes { first: dtype, second: self.statistic.takes_pairs().then_some(dtype) }
    }

    /// Fails unless lanes of this shape can leave the device.
    pub(crate) fn check_storable(&self, shape: &[usize]) -> Result<()> {
        if self.statistic.stored_as().is_none() {
            return Err(Error::Options(message!("{} has no partial state", self.statistic.name())));
        }
        let lanes = element_count(shape)?;
        if lanes > MAX_LANES {
            return Err(Error::TooLarge(message!("a partial state of {lanes} lanes, and the limit is {MAX_LANES}")));
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.shards.is_empty()
    }

    pub(super) fn length(&self) -> u64 {
        self.shards.iter().map(|shard| shard.length).sum()
    }

    /// Returns the reduced axes and the shape of the result, once a shard has shown them.
    pub(super) fn form(&self) -> Option<Form<'_>> {
        self.shards.iter().find(|shard| !shard.is_void()).map(|shard| (&self.axes, &shard.shape[..]))
    }

    /// Gives each shard, which must have one axis, this many lanes.
    pub(super) fn grow(&mut self, lanes: usize) {
        for shard in self.shards.iter_mut().filter(|shard| !shard.is_void()) {
            shard.shape = vec![lanes];
            shard.lanes.resize(lanes, LaneState::default());
        }
    }

    /// Takes in a shard as it came from the device.
    pub(super) fn add(&mut self, axes: Option<Vec<usize>>, mut shard: Shard) -> Result<()> {
        let task = self.task(shard.types, false, false)?;
        // Decimals of scale 0 give float results. Their scale cannot tell them from ints, so the shard's type must.
        if self.options.decimals == Some(0) {
            shard.types.first = DType::Float64;
        }
        if self.options.decimals.is_some() || rounds_extremes(&ends(task.state_layout), shard.scales[0]) {
            // If a task has extremes, its last result is an extreme.
            let out = task.results.last().expect("a task has a result").1.out.part();
            for (_, extreme) in shard.lanes.iter_mut().flat_map(|lane| &mut lane.extremes) {
                *extreme = extreme.rounded_to(out).expect("the result is a float");
            }
        }
        self.merge(&Self { axes, shards: vec![shard], ..Self::new(self.statistic, &self.options) })
    }

    /// Describes the settings that two states must agree on, for an error message.
    fn settings(&self) -> String {
        let nan = if self.options.nan == Some(Nan::Skip) { "skipping" } else { "propagating" };
        let out = self.options.out_dtype.map(|dtype| format!(", rounded to {dtype}")).unwrap_or_default();
        let name = if let Statistic::One(reduction) = self.statistic {
            format!("{reduction:?}")
        } else {
            self.statistic.name().into()
        };
        format!("`{name}`, {nan} NaN{out}")
    }

    /// Fails unless another state is of the same reduction, with the same options.
    pub(super) fn check_settings(&self, other: &Self) -> Result<()> {
        let settings = |state: &Self| (state.statistic, state.options.nan, state.options.out_dtype);
        if settings(self) == settings(other) { Ok(()) } else { Err(mismatch(self.settings(), other.settings())) }
    }

    /// Adds another state. On an error this state stays as it was.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        self.check_settings(other)?;
        check_forms(self.form(), other.form())?;
        check_length(self.length() + other.length())?;
        if self.form().is_none() {
            self.axes.clone_from(&other.axes);
        }
        for shard in &other.shards {
            match self.shards.iter_mut().find(|held| held.is_like(shard)) {
                Some(held) => held.merge(shard),
                None => self.shards.push(shard.clone()),
            }
        }
        Ok(())
    }

    /// Adds a state of groups. This state has `count` groups, and `places` says which of them each group of `other` is.
    #[cfg(feature = "files")]
    pub(crate) fn merge_groups(&mut self, other: &Self, places: &[u32], count: usize) -> Result<()> {
        self.check_settings(other)?;
        check_length(self.length() + other.length())?;
        for shard in &other.shards {
            let like = Shard { shape: vec![count], length: 0, lanes: Vec::new(), ..*shard };
            let index = self.shards.iter().position(|held| held.is_like(&like)).unwrap_or_else(|| {
                self.shards.push(Shard { lanes: vec![LaneState::default(); count], ..like });
                self.shards.len() - 1
            });
            let held = &mut self.shards[index];
            (held.typed, held.length) = (held.typed | shard.typed, held.length + shard.length);
            places.iter().zip(&shard.lanes).for_each(|(&place, lane)| held.lanes[place as usize].merge(lane));
        }
        Ok(())
    }

    /// Returns the results that one run over all the elements would give.
    pub(crate) fn finish(&self, gpu: &Gpu) -> Result<Vec<Array>> {
        let typed = self.shards.iter().filter(|shard| shard.typed).map(Shard::value_type);
        let dtype = DType::common_of(typed).unwrap_or(DType::Float64);
        let (shape, mut lanes) = self.merged_lanes()?;
        let mut task = self.task(self.all_of_type(dtype), true, is_empty_axis((&self.axes, &shape), self.length()))?;
        task.decimals = self.shards.iter().map(|shard| shard.scales).max().filter(|&scales| scales != [0; 2]);
        let extreme_type = extreme_type(dtype, &ends(task.state_layout), 0);
        if lanes.iter().flat_map(|lane| &lane.extremes).any(|(_, extreme)| !extreme.is_exact_in(extreme_type.part())) {
            let cause = format!("the {} of a shard of ints has no exact {dtype}, the type of the whole", task.name);
            return Err(Error::Value(Remedy::AllowRounding.after(cause)));
        }
        task.state_layout.elements.stored = extreme_type;
        task.results.iter_mut().for_each(|(_, spec)| *spec = ResultSpec { state_layout: task.state_layout, ..*spec });
        // A stored lane without values has no totals, and its mean must still be 0 / 0 in each part.
        for lane in lanes.iter_mut().filter(|lane| lane.count == 0) {
            task.state_layout.sums().iter().for_each(|sum| _ = lane.sums.part_mut(sum.monomial, sum.part));
        }

        let mut job = Job::new(gpu, 0)?;
        let mut results = Results::new(gpu, &task, &shape)?;
        results.take_states(&mut job, &task, lanes)?;
        results.finish(job, &task, &shape)
    }

    /// Returns the shape of the result, and the lanes of all the shards together.
    fn merged_lanes(&self) -> Result<(Vec<usize>, Vec<LaneState>)> {
        let all_void = self.form().is_none();
        let shards: Vec<&Shard> = self.shards.iter().filter(|shard| all_void || !shard.is_void()).collect();
        let shape = shards.first().map_or_else(Vec::new, |shard| shard.shape.clone());
        let mut lanes = vec![LaneState::default(); shape.iter().product()];
        for shard in shards {
            check_forms(Some((&None, &shape)), Some((&None, &shard.shape)))?;
            lanes.iter_mut().zip(&shard.lanes).for_each(|(lane, other)| lane.merge(other));
        }
        Ok((shape, lanes))
    }

    /// Returns the state as a document to store, with a part for each input type.
    pub(crate) fn document(&self) -> Document {
        let types = self.all_of_type(DType::Float64);
        let ends = self.task(types, false, false).map_or_else(|_| Vec::new(), |task| ends(task.state_layout));
        let void = Shard {
            types,
            typed: false,
            scales: [0; 2],
            shape: Vec::new(),
            length: 0,
            lanes: vec![LaneState::default()],
        };
        let shards = if self.is_empty() { std::slice::from_ref(&void) } else { &self.shards };
        Document {
            format: stored::FORMAT.into(),
            version: 1,
            reduction: self.statistic.stored_as().expect("only such a state leaves its accumulator").into(),
            skips_nan: self.options.nan == Some(Nan::Skip),
            out_dtype: self.options.out_dtype.map(|dtype| dtype.to_string()),
            axes: self.axes.clone(),
            columns: false,
            keys: Vec::new(),
            parts: shards.iter().map(|shard| shard.stored(&ends)).collect(),
            ..Document::default()
        }
    }

    /// Returns the reduction and the options that gave a document.
    pub(crate) fn settings_of(document: &Document) -> Result<(Statistic, Options)> {
        let statistic = Statistic::from_stored(&document.reduction)
            .ok_or_else(|| damaged(format!("`{:.40}` is no reduction", document.reduction)))?;
        let options = Options {
            nan: Some(if document.skips_nan { Nan::Skip } else { Nan::Propagate }),
            out_dtype: document.out_dtype.as_deref().map(str::parse).transpose()?,
            ..Options::new()
        };
        Ok((statistic, options))
    }

    /// Returns the state of some of a document's parts, whatever their names and units.
    pub(crate) fn of_parts<'a>(
        document: &Document,
        parts: impl IntoIterator<Item = &'a stored::StoredColumn>,
    ) -> Result<Self> {
        let (statistic, options) = Self::settings_of(document)?;
        let mut state = Self::new(statistic, &options);
        for part in parts {
            let second = part.second.as_ref().map(|second| second.dtype.parse()).transpose()?;
            if second.is_some() != statistic.takes_pairs() {
                return Err(unsuited());
            }
            let types = InputTypes { first: part.dtype.parse()?, second };
            let shard = Shard::from_stored(part, state.task(types, false, false)?.state_layout)?;
            state.merge(&Self {
                axes: document.axes.clone(),
                shards: vec![shard],
                ..Self::new(statistic, &options)
            })?;
        }
        Ok(state)
    }

    /// Returns the reduction that this state belongs to.
    pub fn reduction(&self) -> Reduction {
        let Statistic::One(reduction) = self.statistic else { unreachable!("no other state leaves this crate") };
        reduction
    }

    /// Writes the state in the format that the Nushell plugin reads and writes too. Later releases will read it.
    pub fn to_json(&self) -> String {
        self.document().into_json()
    }

    /// Reads a state that [`Self::to_json`] wrote. It reads the plugin's states too, except those of columns, of a
    /// summary, or with a unit.
    pub fn from_json(text: &str) -> Result<Self> {
        let document = Document::from_json(serde_json::from_str(text).map_err(damaged)?)?;
        let has_unit = |part: &stored::StoredColumn| {
            part.unit.is_some() || part.second.as_ref().is_some_and(|second| second.unit.is_some())
        };
        if document.columns || document.parts.iter().any(has_unit) {
            return Err(Error::Value(
                "the state has a table's columns or a unit, and an accumulator has neither".into(),
            ));
        }
        if Self::settings_of(&document)?.0 == Statistic::Summary {
            return Err(Error::Value("the state is a summary, and an accumulator has one reduction".into()));
        }
        Self::of_parts(&document, &document.parts)
    }
}

fn mismatch(held: String, other: String) -> Error {
    Error::Value(message!("cannot merge a state of {held} with one of {other}"))
}

/// The reduced axes, or `None` if all axes are reduced, and the shape of the result.
pub type Form<'a> = (&'a Option<Vec<usize>>, &'a [usize]);

/// Returns whether lanes lie along an axis of length 0. Groups, which are several lanes over all axes, do not count as
/// such: they merely have no values.
pub fn is_empty_axis((axes, shape): Form, length: u64) -> bool {
    length == 0 && (axes.is_some() || shape.iter().all(|&len| len == 1))
}

pub fn check_forms(held: Option<Form>, other: Option<Form>) -> Result<()> {
    let describe = |(axes, shape): Form| {
        let over = axes.as_ref().map_or("all axes".into(), |axes| format!("axes {axes:?}"));
        format!("shape {shape:?} over {over}")
    };
    match held.zip(other) {
        Some((held, other)) if held != other => Err(mismatch(describe(held), describe(other))),
        _ => Ok(()),
    }
}
