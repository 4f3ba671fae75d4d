//! A plugin that only counts its input: what Nushell's pipe costs any plugin.

use nu_plugin::{EngineInterface, EvaluatedCall, MsgPackSerializer, Plugin, PluginCommand};
use nu_protocol::{LabeledError, PipelineData, Signature, Type, Value};

struct Drain;

impl Plugin for Drain {
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").into()
    }

    fn commands(&self) -> Vec<Box<dyn PluginCommand<Plugin = Self>>> {
        vec![Box::new(Drain)]
    }
}

impl PluginCommand for Drain {
    type Plugin = Self;

    fn name(&self) -> &str {
        "drain"
    }

    fn description(&self) -> &str {
        "Counts its input."
    }

    fn signature(&self) -> Signature {
        Signature::build(self.name()).input_output_type(Type::Any, Type::Int)
    }

    fn run(
        &self,
        _: &Self,
        _: &EngineInterface,
        call: &EvaluatedCall,
        input: PipelineData,
    ) -> Result<PipelineData, LabeledError> {
        let count = match input {
            PipelineData::Value(Value::List { vals, .. }, _) => vals.len(),
            stream => stream.into_iter().count(),
        };
        Ok(PipelineData::value(Value::int(count as i64, call.head), None))
    }
}

fn main() {
    nu_plugin::serve_plugin(&Drain, MsgPackSerializer);
}
