//! The value that stands for an array or a table in the shell.

use super::failure::{Failure, Outcome};
use nu_protocol::{CustomValue, ShellError, Span, Value};
use serde::{Deserialize, Serialize};
use std::any::Any;

pub const TYPE_NAME: &str = "gpu_array";

/// All that the shell holds of an array. The plugin answers everything that is asked of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handle {
    /// Tells this run of the plugin from earlier ones, whose ids mean other arrays.
    pub process: u64,
    pub id: u64,
}

impl Handle {
    /// Returns the handle that a value is, if it is one.
    pub fn within(value: &Value) -> Option<&Self> {
        value.as_custom_value().ok()?.as_any().downcast_ref()
    }

    pub fn of(value: &dyn CustomValue, span: Span) -> Outcome<&Self> {
        value
            .as_any()
            .downcast_ref()
            .ok_or_else(|| Failure::at(span, format!("expected a {TYPE_NAME}, not a {}", value.type_name())))
    }
}

#[typetag::serde]
impl CustomValue for Handle {
    fn clone_value(&self, span: Span) -> Value {
        Value::custom(Box::new(self.clone()), span)
    }

    fn type_name(&self) -> String {
        TYPE_NAME.into()
    }

    fn to_base_value(&self, span: Span) -> Result<Value, ShellError> {
        Ok(Value::string(TYPE_NAME, span))
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_mut_any(&mut self) -> &mut dyn Any {
        self
    }

    fn notify_plugin_on_drop(&self) -> bool {
        true
    }
}
