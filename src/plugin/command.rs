//! A command as data, so that each is a few lines in a table.

use super::GpuPlugin;
use super::call::Call;
use super::captures::restore;
use super::failure::{Outcome, guarded};
use super::{completion, json, synonyms};
use nu_plugin::{DynamicCompletionCall, EngineInterface, EvaluatedCall, PluginCommand};
use nu_protocol::engine::ArgType;
use nu_protocol::{
    Category, DynamicSuggestion, Example, LabeledError, PipelineData, Signature, Span, SyntaxShape, Type, Value,
};
use std::borrow::Cow;

/// What it shows, the pipeline, and its result as JSON (nothing if that depends on the machine).
pub type Sample = (&'static str, &'static str, &'static str);

#[derive(Clone, Copy)]
pub struct Command {
    pub name: &'static str,
    /// A summary, and any details after a line break.
    pub help: &'static str,
    pub flags: fn(Signature) -> Signature,
    pub examples: &'static [Sample],
    pub run: fn(&Call, PipelineData) -> Outcome<Value>,
}

pub fn one_or_list(item: SyntaxShape) -> SyntaxShape {
    SyntaxShape::OneOf(vec![SyntaxShape::List(Box::new(item.clone())), item, SyntaxShape::Nothing])
}

/// Any value. Naming numbers apart keeps the shell from reading a negative one as a flag.
pub fn any_value() -> SyntaxShape {
    SyntaxShape::OneOf(vec![SyntaxShape::Number, SyntaxShape::Any])
}

pub fn device_flag(signature: Signature) -> Signature {
    signature.named("device", SyntaxShape::String, "An id, a kind or part of a name from `gpu devices`", Some('d'))
}

impl PluginCommand for Command {
    type Plugin = GpuPlugin;

    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        self.help.lines().next().unwrap_or_default()
    }

    fn extra_description(&self) -> &str {
        self.help.split_once('\n').map_or("", |(_, details)| details)
    }

    fn signature(&self) -> Signature {
        // Flags and the kind of input decide the type of the output, and `let` enforces a declared one.
        (self.flags)(
            Signature::build(self.name)
                .input_output_type(Type::Any, Type::Any)
                .category(Category::Custom("gpu".into())),
        )
    }

    fn search_terms(&self) -> Vec<&str> {
        synonyms::of(self.name).into()
    }

    #[expect(deprecated, reason = "Nushell marks it so while it is experimental")]
    fn get_dynamic_completion(
        &self,
        _: &GpuPlugin,
        engine: &EngineInterface,
        typed: DynamicCompletionCall,
        argument: ArgType,
        _: nu_protocol::engine::ExperimentalMarker,
    ) -> Option<Vec<DynamicSuggestion>> {
        let suggest = || Ok(completion::suggestions(engine, &self.signature(), &typed.call, &argument));
        guarded(typed.call.head, None, suggest).ok().flatten()
    }

    fn examples(&self) -> Vec<Example<'_>> {
        let example = |&(description, example, result): &Sample| {
            let result = (!result.is_empty())
                .then(|| json::parse(result, Span::unknown()).expect("an example's result is JSON"));
            Example { description, example, result }
        };
        self.examples.iter().map(example).collect()
    }

    fn run(
        &self,
        plugin: &GpuPlugin,
        engine: &EngineInterface,
        call: &EvaluatedCall,
        mut input: PipelineData,
    ) -> Result<PipelineData, LabeledError> {
        let mut call = Cow::Borrowed(call);
        if plugin.store.symbols.any_is_running() {
            let EvaluatedCall { positional, named, .. } = call.to_mut();
            let piped = if let PipelineData::Value(value, _) = &mut input { Some(value) } else { None };
            positional.iter_mut().chain(named.iter_mut().flat_map(|(_, value)| value)).chain(piped).for_each(restore);
        }
        let value = guarded(call.head, Some(&|| self.signature()), || {
            (self.run)(&Call::new(&plugin.store, engine, &call)?, input)
        })?;
        Ok(PipelineData::value(value, None))
    }
}
