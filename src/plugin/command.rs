//! Presents a [`Command`] to the shell, and defines the flags and the shapes of arguments that many commands share.

use super::GpuPlugin;
use super::call::{Call, Command, Sample};
use super::failure::guarded;
use super::{completion, json, synonyms};
use nu_plugin::{DynamicCompletionCall, EngineInterface, EvaluatedCall, PluginCommand};
use nu_protocol::engine::ArgType;
use nu_protocol::{
    Category, DynamicSuggestion, Example, LabeledError, PipelineData, Signature, Span, SyntaxShape, Type,
};

pub fn one_or_list(item: SyntaxShape) -> SyntaxShape {
    SyntaxShape::OneOf(vec![SyntaxShape::List(Box::new(item.clone())), item, SyntaxShape::Nothing])
}

/// Returns the shape of an argument that takes any value. Listing numbers separately keeps the shell from reading a
/// negative number as a flag.
pub fn any_value() -> SyntaxShape {
    SyntaxShape::OneOf(vec![SyntaxShape::Number, SyntaxShape::Any])
}

pub fn device_flag(signature: Signature) -> Signature {
    signature.named("device", SyntaxShape::String, "An id, a kind or part of a name from `gpu devices`", Some('d'))
}

pub fn timezone_flag(signature: Signature) -> Signature {
    let help = "The zone whose wall clock the buckets follow, such as Europe/Berlin; by default the dates' own";
    signature.named("timezone", SyntaxShape::String, help, Some('z'))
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
        // The output is declared as `any`, because flags and the kind of input decide its type, and `let` would enforce
        // a narrower one.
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
        input: PipelineData,
    ) -> Result<PipelineData, LabeledError> {
        let value = guarded(call.head, Some(&|| self.signature()), || {
            (self.run)(&Call::new(&plugin.store, &plugin.commands, engine, call)?, input)
        })?;
        Ok(PipelineData::value(value, None))
    }
}
