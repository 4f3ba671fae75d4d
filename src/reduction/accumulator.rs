//! A reduction that stays open, and takes its data in any number of parts.

use super::folded_groups::FoldedGroups;
use super::formulas::Reduction;
use super::groups::Groups;
use super::lanes::Lanes;
use super::options::{InputTypes, Options};
use super::pairs;
use super::partition::{Split, check_groups};
use super::pass::Pass;
use super::results::Results;
use super::shard::{Shard, check_length};
use super::slabs::Slabs;
use super::state::{Form, State, check_forms, is_empty_axis};
use super::statistic::Statistic;
use super::whole;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu, Job};
use crate::kernels::state::StateLayout;
use crate::remedy::Remedy;
use std::fmt;

/// The exact states of a reduction's lanes. It takes arrays and other states in any order, and its result has the bits
/// that one reduction of all the data would give.
///
/// ```
/// use ndarray::array;
/// use nu_plugin_gpu::gpu;
/// use nu_plugin_gpu::reduction::{Accumulator, Options, Reduction};
///
/// let gpu = gpu::open_named(None)?;
/// let mut totals = Accumulator::new(&gpu, Reduction::Sum, &Options::new().axes([0]))?;
/// for rows in [array![[1e16, 1.0], [1.0, 2.0]], array![[-1e16, 3.0]]] {
///     totals.push(&gpu::upload_array(&gpu, rows)?)?;
/// }
/// assert_eq!(gpu::download_array::<f64>(&gpu, &totals.finish()?)?, array![1.0, 6.0].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
///
/// Input that does not suit the accumulator is an error that leaves it as it was. But if a push fails part of the way
/// through, as when it is cancelled, some of the array may have been added. Every later call is then an error.
///
/// The lanes stay on the device, at up to 2 KiB each, unless files are folded into them. Sums, means, extremes,
/// moments, norms and counts can leave the device, so they also merge, and take arrays of different types, which meet
/// as in [`elementwise`](crate::elementwise).
pub struct Accumulator {
    gpu: Gpu,
    /// The state of all that was merged, and of all that was pushed in other types than the latest.
    on_host: State,
    pushed: Option<Pushed>,
    /// The number of rows that each group has had so far. It is set once positions have stood for a second input, and
    /// is empty without groups.
    positions: Option<Vec<u64>>,
    /// Whether a push failed part of the way through, so that the lanes cannot be trusted.
    is_poisoned: bool,
}

/// The lanes of the arrays that were pushed in the latest type.
struct Pushed {
    lanes: Lanes,
    extent: Extent,
    typed: bool,
}

/// The reduced axes of some lanes, the shape of their result, and their length.
struct Extent {
    axes: Option<Vec<usize>>,
    shape: Vec<usize>,
    /// The number of cells in each lane, or of rows in all the groups.
    length: u64,
}

impl Accumulator {
    /// Makes an accumulator without elements. Groups are given with each push, and not in the options.
    pub fn new(gpu: &Gpu, reduction: Reduction, options: &Options) -> Result<Self> {
        Self::of(gpu, Statistic::One(reduction), options)
    }

    pub(crate) fn of(gpu: &Gpu, statistic: Statistic, options: &Options) -> Result<Self> {
        if options.chunks.is_some() || options.groups.is_some() {
            let cause = "the lanes of chunks and of groups differ from one part of the data to the next";
            return Err(Error::Options(Remedy::ExportWholeLanes.after(cause)));
        }
        Ok(Self {
            gpu: gpu.clone(),
            on_host: State::new(statistic, options),
            pushed: None,
            positions: None,
            is_poisoned: false,
        })
    }

    /// Adds an array along the axes of the options. The array must have the same kept axes as all the others. Positions
    /// count as if the arrays were joined along their first reduced axis.
    pub fn push(&mut self, array: &Array) -> Result<()> {
        self.push_inputs(&[array])
    }

    /// Adds an array to a [slope](super::slope), with the values `x` that it is taken against. Only a slope that is
    /// given `x` can be exported and merged.
    pub fn push_against(&mut self, array: &Array, x: &Array) -> Result<()> {
        if !self.on_host.statistic.takes_pairs() {
            return Err(Error::Options(message!("a {} takes no values of x", self.on_host.statistic.name())));
        }
        self.push_inputs(&pairs::against(&self.gpu, array, x, &self.on_host.options)?.each_ref())
    }

    /// Works as [`Self::push`] does, for all the inputs of a statistic.
    pub(crate) fn push_inputs(&mut self, inputs: &[&Array]) -> Result<()> {
        if !self.takes_positions(inputs)? {
            // An earlier push without `x` had no elements, and so has no say.
            self.positions = None;
            return self.add(inputs);
        }
        self.add(&pairs::with_positions(&self.gpu, inputs[0], &self.on_host.options, self.length())?.each_ref())?;
        self.positions.get_or_insert_default();
        Ok(())
    }

    /// Returns whether positions stand for the second input of this push. Fails unless they do so for all the pushes,
    /// or for none.
    fn takes_positions(&self, inputs: &[&Array]) -> Result<bool> {
        let takes_them = self.on_host.statistic.takes_pairs() && inputs.len() == 1;
        if self.length() > 0 && takes_them != self.positions.is_some() {
            return Err(Error::Options("some of the data has values of x, and some has only its positions".into()));
        }
        Ok(takes_them)
    }

    fn add(&mut self, inputs: &[&Array]) -> Result<()> {
        let array = inputs[0];
        let split = Split::new(array.shape(), &self.on_host.options)?;
        let axes = split.axes_unless_all();
        if let Some(form) = self.form().filter(|&form| form != (&axes, &split.result[..])) {
            let (shape, result) = (array.shape(), form.1);
            return Err(Error::Shape(message!(
                "an array of shape {shape:?}, reduced over {:?}, does not have the lanes of a result of shape {result:?}",
                split.axes
            )));
        }
        let state_layout = self.state_layout(inputs)?;
        if self.on_host.check_storable(&split.result).is_ok()
            && whole::is_folded(&self.gpu, array, &split, state_layout)?
        {
            let State { statistic, options, .. } = &self.on_host;
            return self.merge(&State::of_arrays(&self.gpu, inputs, *statistic, options)?);
        }
        let extent = Extent { axes, shape: split.result.clone(), length: split.length as u64 };
        self.add_on_device(inputs, state_layout, extent, |slabs, pass| slabs.add(pass, &whole::layouts(inputs), &split))
    }

    /// Adds each element of a one-dimensional array to the lane of its group, and gains a lane for each new group.
    /// Positions count the rows of all the pushes.
    ///
    /// ```
    /// use ndarray::array;
    /// use nu_plugin_gpu::gpu;
    /// use nu_plugin_gpu::reduction::{Accumulator, Groups, Options, Reduction};
    ///
    /// let gpu = gpu::open_named(None)?;
    /// let mut peaks = Accumulator::new(&gpu, Reduction::Max, &Options::new())?;
    /// peaks.push_groups(&gpu::upload_array(&gpu, array![4, 9, 7])?, &Groups::new(vec![0, 1, 0], 2)?)?;
    /// peaks.push_groups(&gpu::upload_array(&gpu, array![1, 8])?, &Groups::new(vec![2, 0], 3)?)?;
    /// assert_eq!(gpu::download_array::<i32>(&gpu, &peaks.finish()?)?, array![8, 9, 1].into_dyn());
    /// # Ok::<(), nu_plugin_gpu::Error>(())
    /// ```
    pub fn push_groups(&mut self, array: &Array, groups: &Groups) -> Result<()> {
        self.push_inputs_by_groups(&[array], groups)
    }

    /// Works as [`Self::push_groups`] does, for all the inputs of a statistic.
    pub(crate) fn push_inputs_by_groups(&mut self, inputs: &[&Array], groups: &Groups) -> Result<()> {
        check_groups(inputs[0].shape(), groups, &self.on_host.options)?;
        if !self.takes_positions(inputs)? {
            return self.add_by_groups(inputs, groups);
        }
        let mut sizes = self.positions.clone().unwrap_or_default();
        self.add_by_groups(
            &pairs::with_positions_in_groups(&self.gpu, inputs[0], groups, &mut sizes)?.each_ref(),
            groups,
        )?;
        self.positions = Some(sizes);
        Ok(())
    }

    fn add_by_groups(&mut self, inputs: &[&Array], groups: &Groups) -> Result<()> {
        let array = inputs[0];
        let lanes = match self.form() {
            None => groups.count(),
            Some((None, &[lanes])) => lanes.max(groups.count()),
            Some((_, shape)) => {
                return Err(Error::Shape(message!("the lanes of a result of shape {shape:?} are not groups")));
            }
        };
        let state_layout = self.state_layout(inputs)?;
        let extent = Extent { axes: None, shape: vec![lanes], length: array.len() as u64 };
        // Lanes that are on the device stay there.
        let may_fold = self.pushed.as_ref().is_none_or(|pushed| matches!(pushed.lanes, Lanes::Folded(_)));
        if may_fold && let Some(source) = FoldedGroups::source_of(&self.gpu, inputs, state_layout)? {
            self.add_by_folding(array, state_layout, extent, |folded, job| folded.add(job, array, &*source, groups))?;
        } else {
            let inputs = whole::ready_for_groups(&self.gpu, inputs, groups, state_layout)?;
            let inputs: Vec<&Array> = inputs.iter().collect();
            self.add_on_device(&inputs, state_layout, extent, |slabs, pass| {
                slabs.add_groups(pass, &whole::layouts(&inputs), groups)
            })?;
        }
        self.on_host.grow(lanes);
        Ok(())
    }

    /// Adds a state of the same reduction, with the same options and the same shape of result. If the options name no
    /// axes, the first state decides them.
    ///
    /// ```
    /// use ndarray::array;
    /// use nu_plugin_gpu::gpu;
    /// use nu_plugin_gpu::reduction::{Accumulator, Options, Reduction, State};
    ///
    /// let gpu = gpu::open_named(None)?;
    /// let mut here = Accumulator::new(&gpu, Reduction::Mean, &Options::new())?;
    /// let mut elsewhere = Accumulator::new(&gpu, Reduction::Mean, &Options::new())?;
    /// here.push(&gpu::upload_array(&gpu, array![1e16, 1.0])?)?;
    /// elsewhere.push(&gpu::upload_array(&gpu, array![-1e16, 1.0])?)?;
    ///
    /// let sent = elsewhere.export()?.to_json();
    /// here.merge(&State::from_json(&sent)?)?;
    /// assert_eq!(gpu::download_array::<f64>(&gpu, &here.finish()?)?.first(), Some(&0.5));
    /// # Ok::<(), nu_plugin_gpu::Error>(())
    /// ```
    pub fn merge(&mut self, state: &State) -> Result<()> {
        self.check_not_poisoned()?;
        self.on_host.check_settings(state)?;
        check_forms(self.form(), state.form())?;
        if let Some(form) = state.form() {
            self.check_axes(form)?;
        }
        // The lanes that were pushed will be merged with this state on the host.
        self.check_can_leave_device()?;
        check_length(self.length() + state.length())?;
        self.on_host.merge(state)
    }

    /// Returns the state so far, which may have at most 2^20 lanes. The accumulator can take more data afterwards.
    pub fn export(&self) -> Result<State> {
        self.check_not_poisoned()?;
        self.check_can_leave_device()?;
        let mut state = self.on_host.clone();
        if let Some(Pushed { lanes, extent: Extent { axes, shape, length }, typed }) = &self.pushed {
            let (types, count) = (InputTypes::of(lanes.state_layout().elements), shape.iter().product());
            let (mut job, mut results) = (Job::new(&self.gpu, 0)?, Results::states(count));
            lanes.give(&mut job, &state.task(types, false, false)?, count, &mut results)?;
            let (scales, lanes) = (state.scales(), results.into_states());
            state.add(
                axes.clone(),
                Shard { types, typed: *typed, scales, shape: shape.clone(), length: *length, lanes },
            )?;
        }
        Ok(state)
    }

    /// Returns the result so far. The accumulator can take more data afterwards. With no input at all, the result is
    /// that of an empty list of `float64`.
    pub fn finish(&self) -> Result<Array> {
        Ok(self.finish_all()?.remove(0))
    }

    /// Works as [`Self::finish`] does, for all the results of a statistic.
    pub(crate) fn finish_all(&self) -> Result<Vec<Array>> {
        self.check_not_poisoned()?;
        let Some(Pushed { lanes, extent, .. }) = &self.pushed else { return self.on_host.finish(&self.gpu) };
        if !self.on_host.is_empty() {
            return self.export()?.finish(&self.gpu);
        }
        let empty = is_empty_axis((&extent.axes, &extent.shape), extent.length);
        let task = self.on_host.task(InputTypes::of(lanes.state_layout().elements), false, empty)?;
        let mut job = Job::new(&self.gpu, 0)?;
        let mut results = Results::new(&self.gpu, &task, &extent.shape)?;
        lanes.give(&mut job, &task, extent.shape.iter().product(), &mut results)?;
        results.finish(job, &task, &extent.shape)
    }

    /// Fails if the options name axes, and a state was reduced over others.
    fn check_axes(&self, (axes, shape): Form) -> Result<()> {
        let options = &self.on_host.options;
        let Some(named) = &options.axes else { return Ok(()) };
        let reduced = axes.clone().unwrap_or_else(|| (0..named.len()).collect());
        let rank = shape.len() + if options.keep_dims { 0 } else { reduced.len() };
        let rank = if axes.is_some() { rank } else { named.len() };
        if Split::new(&vec![1; rank], options).is_ok_and(|split| split.axes == reduced) {
            return Ok(());
        }
        Err(Error::Value(message!(
            "cannot merge a state over axes {reduced:?} into an accumulator over axes {named:?}"
        )))
    }

    /// Returns the state layout for some inputs, or fails if they cannot be pushed.
    fn state_layout(&self, inputs: &[&Array]) -> Result<StateLayout> {
        self.check_not_poisoned()?;
        inputs.iter().try_for_each(|input| input.check_device(&self.gpu))?;
        let types = self.on_host.options.input_types(inputs);
        Ok(self.on_host.task(types, inputs.iter().any(|input| input.is_masked()), false)?.state_layout)
    }

    fn check_can_leave_device(&self) -> Result<()> {
        if self.positions.is_some() {
            return Err(pairs::positions_do_not_merge(self.on_host.statistic.name()));
        }
        self.on_host.check_storable(self.pushed.as_ref().map_or(&[], |pushed| &pushed.extent.shape))
    }

    fn check_not_poisoned(&self) -> Result<()> {
        if self.is_poisoned {
            return Err(Error::Value(
                "an earlier push failed with a part of its array added; start a new accumulator".into(),
            ));
        }
        Ok(())
    }

    fn form(&self) -> Option<Form<'_>> {
        self.pushed
            .as_ref()
            .map(|pushed| (&pushed.extent.axes, &pushed.extent.shape[..]))
            .or_else(|| self.on_host.form())
    }

    fn length(&self) -> u64 {
        self.on_host.length() + self.pushed.as_ref().map_or(0, |pushed| pushed.extent.length)
    }

    /// Checks that the lanes can gain an extent, and makes way for slots of this state layout. Returns whether the
    /// lanes then [have a type](whole::has_type).
    fn prepare(&mut self, array: &Array, state_layout: StateLayout, extent: &Extent) -> Result<bool> {
        check_length(self.length() + extent.length)?;
        let types_of = |state_layout: StateLayout| InputTypes::of(state_layout.elements);
        if self.pushed.as_ref().is_some_and(|pushed| types_of(pushed.lanes.state_layout()) != types_of(state_layout)) {
            // Slots are laid out for one type, so the lanes of the previous type move to the host.
            (self.on_host, self.pushed) = (self.export()?, None);
        }
        if !self.on_host.is_empty() {
            self.on_host.check_storable(&extent.shape)?;
        }
        Ok(self.pushed.as_ref().is_some_and(|pushed| pushed.typed) || whole::has_type(&self.gpu, array)?)
    }

    /// Records that a push has succeeded. `fresh` holds its lanes if nothing was pushed before, and is dropped
    /// otherwise.
    fn record(&mut self, fresh: Lanes, extent: Extent, typed: bool) {
        let (lanes, length) = self.pushed.take().map_or((fresh, 0), |before| (before.lanes, before.extent.length));
        self.pushed = Some(Pushed { lanes, extent: Extent { length: length + extent.length, ..extent }, typed });
        self.is_poisoned = false;
    }

    fn add_on_device(
        &mut self,
        inputs: &[&Array],
        state_layout: StateLayout,
        extent: Extent,
        work: impl FnOnce(&Slabs, &mut Pass) -> Result<()>,
    ) -> Result<()> {
        let typed = self.prepare(inputs[0], state_layout, &extent)?;
        let (first_position, mut fresh) = (self.length() as usize, Slabs::new(&self.gpu, state_layout));
        let slabs = match &mut self.pushed {
            Some(pushed) => pushed.lanes.on_device(&self.gpu, pushed.extent.shape.iter().product())?,
            None => &mut fresh,
        };
        slabs.grow(&self.gpu, extent.shape.iter().product())?;
        let gpu = self.gpu.clone();
        let mut pass = Pass { first_position, ..Pass::new(Job::new(&gpu, inputs[0].len())?, inputs, state_layout)? };
        self.is_poisoned = true;
        work(slabs, &mut pass)?;
        pass.job.finish()?;
        self.record(Lanes::OnDevice(fresh), extent, typed);
        Ok(())
    }

    /// Runs `work` on groups that the processor folds. No lanes may be on the device.
    fn add_by_folding(
        &mut self,
        array: &Array,
        state_layout: StateLayout,
        extent: Extent,
        work: impl FnOnce(&mut FoldedGroups, &mut Job) -> Result<()>,
    ) -> Result<()> {
        let (mut fresh, typed) = (FoldedGroups::new(state_layout), self.prepare(array, state_layout, &extent)?);
        let folded = match &mut self.pushed {
            Some(Pushed { lanes: Lanes::Folded(folded), .. }) => folded,
            _ => &mut fresh,
        };
        folded.fold.grow(extent.shape.iter().product());
        let mut job = Job::new(&self.gpu, array.len())?;
        self.is_poisoned = true;
        work(folded, &mut job)?;
        job.finish()?;
        self.record(Lanes::Folded(Box::new(fresh)), extent, typed);
        Ok(())
    }
}

impl fmt::Debug for Accumulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Accumulator({:?} on {})", self.on_host.reduction(), self.gpu.info().id)
    }
}
