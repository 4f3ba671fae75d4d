//! Holds the arguments of a call. Each is removed as it is used, so that none can be silently ignored.

use super::compiler::Compiler;
use super::slot::{Run, Slot, refuse};
use nu_plugin::EvaluatedCall;
use nu_protocol::{FromValue, IntoSpanned, Span, Value};

/// A function that compiles a command, given its input. It removes the arguments that it uses.
pub type Rule = fn(&Compiler, &Slot, &mut Arguments) -> Run<Slot>;
pub type Rules = &'static [(&'static str, Rule)];

#[derive(Clone)]
pub struct Arguments {
    /// The command's name, once it has been looked up.
    pub command: String,
    /// The span of the command's name.
    pub span: Span,
    pub positional: Vec<Slot>,
    pub named: Vec<(String, Option<Slot>)>,
}

impl Default for Arguments {
    fn default() -> Self {
        Self { command: String::new(), span: Span::unknown(), positional: Vec::new(), named: Vec::new() }
    }
}

impl Arguments {
    pub fn next(&mut self) -> Run<Slot> {
        if self.positional.is_empty() {
            refuse(self.span, "this needs another argument")
        } else {
            Ok(self.positional.remove(0))
        }
    }

    /// Removes a flag and returns its value, which is `true` for a switch. A null is the same as no flag.
    pub fn take_flag(&mut self, name: &str) -> Option<Slot> {
        let (_, slot) = self.named.remove(self.named.iter().position(|(own, _)| own == name)?);
        Some(slot.unwrap_or(Value::bool(true, self.span).into())).filter(|slot| !slot.is_null())
    }

    /// Removes a flag and returns its value, which must be the same for every row.
    pub fn flag<T: FromValue>(&mut self, name: &str) -> Run<Option<T>> {
        match self.take_flag(name).map(|slot| slot.known()) {
            None => Ok(None),
            Some(Some(value)) => Ok(Some(T::from_value(value)?)),
            Some(None) => refuse(self.span, format!("--{name} cannot depend on the row")),
        }
    }

    pub fn switch(&mut self, name: &str) -> Run<bool> {
        Ok(self.flag(name)?.unwrap_or(false))
    }

    /// Moves up to `positionals` positional arguments and the named `flags` into a call, so that the code which reads a
    /// command's arguments outside a closure can read them. None of them may depend on the row.
    pub fn take_known(&mut self, positionals: usize, flags: &[&str]) -> Run<EvaluatedCall> {
        let mut call = EvaluatedCall::new(self.span);
        for slot in self.positional.drain(..positionals.min(self.positional.len())) {
            let Some(value) = slot.known() else {
                return refuse(self.span, "the argument of this command cannot depend on the row");
            };
            call.add_positional(if slot.as_value().is_some() { value } else { value.with_span(self.span) });
        }
        for &name in flags {
            if let Some(value) = self.flag::<Value>(name)? {
                call.add_named(name.into_spanned(self.span), value);
            }
        }
        Ok(call)
    }

    /// Fails if any argument has not been used.
    pub fn finish(&self) -> Run<()> {
        let command = &self.command;
        match (self.named.first(), self.positional.is_empty()) {
            (Some((flag, _)), _) => {
                refuse(self.span, format!("`{command} --{flag}` cannot be compiled for what depends on the row"))
            }
            (None, false) => refuse(self.span, format!("`{command}` cannot be compiled with so many arguments")),
            (None, true) => Ok(()),
        }
    }
}
