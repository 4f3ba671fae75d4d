//! Gives a running command what it needs: its arguments, the shell's settings, its device, and the arrays behind
//! handles.

use super::choices::{self, Choices};
use super::environment;
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use super::progress::Watcher;
use super::shell::Work;
use super::store::{Held, Store};
use crate::error::Error;
use crate::formats::{self, Found, OpenOptions, Paths};
use crate::gpu::Gpu;
use crate::shape::DType;
use crate::table::Dataset;
use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{FromValue, PipelineData, Signature, Span, Spanned, Value};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The state that commands share with the operations on handles, which have no arguments or flags.
pub struct Context<'a> {
    pub store: &'a Store,
    pub engine: &'a EngineInterface,
    pub span: Span,
    watcher: Arc<Watcher>,
}

impl<'a> Context<'a> {
    pub fn new(store: &'a Store, engine: &'a EngineInterface, span: Span, work: Work) -> Self {
        Self { store, engine, span, watcher: Arc::new(Watcher::new(engine.clone(), work)) }
    }

    /// Returns the device with this call's watcher, which shows progress and stops on Ctrl-C.
    pub fn watched(&self, gpu: Gpu) -> Gpu {
        let watcher = self.watcher.clone();
        gpu.with_watcher(move |progress| watcher.watch(progress))
    }

    pub fn check_interrupt(&self) -> Outcome<()> {
        if self.engine.signals().interrupted() { Err(Error::Interrupted.into()) } else { Ok(()) }
    }

    pub fn dataset(&self, handle: &Handle, span: Span) -> Outcome<(Gpu, Dataset)> {
        let Held { gpu, data, .. } = self.store.get(handle, span)?;
        gpu.device.check_alive()?;
        Ok((self.watched(gpu), data.map_err(|unusable| Failure::at(span, unusable.problem))?))
    }

    /// Stores a dataset, and returns a new handle to it.
    pub fn hold(&self, gpu: &Gpu, dataset: impl Into<Dataset>) -> Outcome<Value> {
        self.store.insert(self.engine, Held { gpu: gpu.clone(), data: Ok(dataset.into()), is_listed: false }, self.span)
    }
}

/// An example in a command's help: its description, its pipeline, and its result as JSON. The result is empty if it
/// depends on the machine.
pub type Sample = (&'static str, &'static str, &'static str);

/// A command as data, so that each is a few lines in a table.
#[derive(Clone, Copy)]
pub struct Command {
    pub name: &'static str,
    /// A summary, and any details after a line break.
    pub help: &'static str,
    pub flags: fn(Signature) -> Signature,
    pub examples: &'static [Sample],
    pub run: fn(&Call, PipelineData) -> Outcome<Value>,
}

/// One run of a command, with its arguments.
pub struct Call<'a> {
    context: Context<'a>,
    commands: &'a [Command],
    pub arguments: &'a EvaluatedCall,
}

impl<'a> Deref for Call<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.context
    }
}

impl<'a> Call<'a> {
    pub fn new(
        store: &'a Store,
        commands: &'a [Command],
        engine: &'a EngineInterface,
        arguments: &'a EvaluatedCall,
    ) -> Outcome<Self> {
        for (index, (name, _)) in arguments.named.iter().enumerate() {
            if arguments.named[..index].iter().any(|(earlier, _)| earlier.item == name.item) {
                return Err(Failure::at(
                    name.span,
                    format!("--{} is given twice; give it once, with a list if it takes one", name.item),
                ));
            }
        }
        Ok(Self { context: Context::new(store, engine, arguments.head, Work::Command), commands, arguments })
    }

    /// Returns a nested call with other arguments.
    pub fn with<'b>(&'b self, arguments: &'b EvaluatedCall) -> Outcome<Call<'b>> {
        Call::new(self.store, self.commands, self.engine, arguments)
    }

    pub fn command_names(&self) -> impl Iterator<Item = &'static str> {
        self.commands.iter().map(|command| command.name)
    }

    /// Runs one of the plugin's own commands, without the shell.
    pub fn run_command(&self, name: &str, arguments: &EvaluatedCall, input: PipelineData) -> Outcome<Value> {
        let command = self.commands.iter().find(|command| command.name == name).expect("it is one of them");
        (command.run)(&self.with(arguments)?, input)
    }

    pub fn switch(&self, name: &str) -> Outcome<bool> {
        Ok(self.arguments.has_flag(name)?)
    }

    /// Returns the value of a flag. A null is the same as no flag.
    pub fn flag<T: FromValue>(&self, name: &str) -> Outcome<Option<T>> {
        Ok(self.arguments.get_flag_value(name).filter(|value| !value.is_nothing()).map(T::from_value).transpose()?)
    }

    /// Reads a flag that takes one value or a list of them.
    pub fn list_flag<T>(&self, name: &str, item: impl Fn(&Value) -> Outcome<T>) -> Outcome<Option<Vec<T>>> {
        self.flag::<Value>(name)?.map(|value| items(&value).iter().map(&item).collect()).transpose()
    }

    /// Returns the positional names from `first` on, which may be given one by one or as lists.
    pub fn names(&self, first: usize) -> Outcome<Vec<String>> {
        let values = self.arguments.positional.iter().skip(first).flat_map(items);
        Ok(values.map(Value::coerce_string).collect::<Result<_, _>>()?)
    }

    pub fn ints_flag(&self, name: &str) -> Outcome<Option<Vec<i64>>> {
        self.list_flag(name, |value| int(value, &format!("--{name}")))
    }

    /// Reads a flag that takes column names, which may have been written as ints.
    pub fn names_flag(&self, name: &str) -> Outcome<Option<Vec<String>>> {
        self.list_flag(name, |value| Ok(value.coerce_string()?))
    }

    /// Returns the positional ints from `first` on, which may be given one by one or as lists.
    pub fn ints(&self, first: usize) -> Outcome<Vec<i64>> {
        let values = self.arguments.positional.iter().skip(first);
        values.flat_map(items).map(|value| int(value, "this argument")).collect()
    }

    /// Reads a flag that takes one of a few words.
    pub fn choice<T: Copy>(&self, name: &str, choices: Choices<T>) -> Outcome<Option<T>> {
        let choose = |value: Value| {
            let text = value.coerce_string().unwrap_or_default();
            let words: Vec<&str> = choices::words(choices).collect();
            let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(&text)).map(|choice| choice.1);
            found.ok_or_else(|| {
                Failure::at(value.span(), format!("--{name} takes one of {}, not `{text}`", words.join(", ")))
            })
        };
        self.flag(name)?.map(choose).transpose()
    }

    pub fn dtype_flag(&self, name: &str) -> Outcome<Option<DType>> {
        self.flag(name)?.map(dtype).transpose()
    }

    /// Returns the first positional as a path, resolved against the shell's directory.
    pub fn path(&self) -> Outcome<PathBuf> {
        path_in(self.engine.get_current_dir()?.as_ref(), &self.arguments.req(0)?)
    }

    /// Finds the files that the first positional stands for. It may be a path, a glob, a folder, or a list of those.
    pub fn files(&self, options: &OpenOptions) -> Outcome<Vec<Found>> {
        let (folder, value) = (self.engine.get_current_dir()?, self.arguments.req::<Value>(0)?);
        let current = Path::new(&folder);
        let given = &items(&value).iter().map(|path| path_in(current, path)).collect::<Outcome<Vec<_>>>()?;
        Ok(formats::find(Paths { given, is_list: value.as_list().is_ok(), current }, options.hint())?)
    }

    /// Returns the device that `--device` names, or else the one that the environment names.
    fn device_of_this_call(&self) -> Outcome<Option<Value>> {
        match self.flag("device")? {
            None => Ok(environment::variable(self.engine, "NU_PLUGIN_GPU_DEVICE")?),
            flag => Ok(flag),
        }
    }

    /// Returns the device that `--device`, the environment or the configuration names, in that order of precedence.
    pub fn device_choice(&self) -> Outcome<Option<String>> {
        let mut choice = self.device_of_this_call()?;
        if choice.is_none() {
            choice = self.engine.get_plugin_config()?.and_then(|config| config.get_data_by_key("device"));
        }
        Ok(choice.filter(|value| !value.is_nothing()).map(Value::coerce_into_string).transpose()?)
    }

    /// Returns the device to run on, with this call's settings. That is `of_input` if the input is a handle, and
    /// otherwise the chosen device.
    pub fn gpu(&self, of_input: Option<Gpu>) -> Outcome<Gpu> {
        let gpu = match (of_input, self.flag::<Spanned<String>>("device")?) {
            (None, _) => Gpu::among(environment::listing(self.engine), self.device_choice()?.as_deref())?,
            (Some(held), Some(named))
                if environment::listing(self.engine)?.choose(Some(&named.item))? != held.info() =>
            {
                let message = format!(
                    "the array is on {} and stays there; `gpu upload --device {}` moves it",
                    held.info().id,
                    named.item
                );
                return Err(Failure::at(named.span, message));
            }
            // The configuration was read when the handle was made. Leaving it out here saves a question to the shell.
            (Some(held), _) if !held.settings.is_named && self.device_of_this_call()?.is_some() => held.named(),
            (Some(held), _) => held,
        };
        Ok(self.watched(gpu.with_memory_limit_from(environment::memory_limit(self.engine.clone()))))
    }
}

/// Returns the items of a list. Any other value counts as a list of one.
pub fn items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

fn path_in(folder: &Path, value: &Value) -> Outcome<PathBuf> {
    match value {
        // An empty path would stand for the current folder, but is more likely a variable that was not set.
        Value::String { val, .. } if val.is_empty() => Err(Failure::at(value.span(), "the path is empty")),
        Value::String { val, .. } | Value::Glob { val, .. } => Ok(folder.join(val)),
        other => Err(Failure::at(other.span(), format!("expected a path, not a {}", other.get_type()))),
    }
}

fn int(value: &Value, what: &str) -> Outcome<i64> {
    value.as_int().map_err(|_| {
        Failure::at(value.span(), format!("{what} takes an int or a list of ints, not a {}", value.get_type()))
    })
}

pub fn dtype(name: Spanned<String>) -> Outcome<DType> {
    name.item.parse().map_err(|error: Error| Failure::at(name.span, error))
}

/// Converts ints to the lengths of axes, and fails if any is negative.
pub fn lengths(dims: &[i64]) -> Outcome<Vec<usize>> {
    let negative = |_| Error::Shape(message!("shape {dims:?} has a negative length")).into();
    dims.iter().map(|&len| usize::try_from(len).map_err(negative)).collect()
}
