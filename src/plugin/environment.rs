//! Reads settings from the shell's environment. Each read is a question to the shell, which takes 0.1 ms or more.

use crate::error::{Error, Result};
use crate::gpu::{Backend, Listing};
use nu_plugin::EngineInterface;
use nu_protocol::{Filesize, FilesizeUnit, Value};
use std::sync::OnceLock;

/// Returns the value of an environment variable. A variable that is null or empty counts as not set.
pub fn variable(engine: &EngineInterface, name: &str) -> Result<Option<Value>> {
    let unanswered = |error| Error::Options(message!("the shell did not give {name}: {error}"));
    let value = engine.get_env_var(name).map_err(unanswered)?;
    Ok(value.filter(|value| !value.is_nothing() && value.as_str().ok() != Some("")))
}

/// Lists the devices of the backend that the shell's environment names. This process's own environment would not do,
/// since it dates from when the process started.
pub fn listing(engine: &EngineInterface) -> Result<&'static Listing> {
    let name = variable(engine, Backend::VARIABLE)?.map(|value| value.to_abbreviated_string(&Default::default()));
    Listing::of(name.map(|name| name.parse()).transpose()?)
}

/// Returns a function that gives the memory limit. The function asks the shell when it is first called, which must be
/// before the shell's call to the plugin has ended.
pub fn memory_limit(engine: EngineInterface) -> impl Fn() -> Result<usize> {
    let known = OnceLock::new();
    move || {
        if let Some(&limit) = known.get() {
            return Ok(limit);
        }
        let limit = variable(&engine, "NU_PLUGIN_GPU_MEMORY")?.map_or(Ok(usize::MAX), bytes)?;
        Ok(*known.get_or_init(|| limit))
    }
}

fn bytes(limit: Value) -> Result<usize> {
    let size = match limit {
        Value::Filesize { val, .. } => Some(val),
        // A variable that the shell inherited is text.
        other => other
            .coerce_into_string()
            .ok()
            .and_then(|text| text.trim().parse().map(Filesize::new).ok().or_else(|| parse_filesize(&text))),
    };
    let unreadable =
        || Error::Options("NU_PLUGIN_GPU_MEMORY must be a filesize, such as 4GB, or a number of bytes".into());
    Ok(size.ok_or_else(unreadable)?.get().max(0) as usize)
}

/// Parses a number and a unit as the shell writes them, in upper or lower case.
fn parse_filesize(text: &str) -> Option<Filesize> {
    use FilesizeUnit::*;
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let units = [B, KB, MB, GB, TB, PB, EB, KiB, MiB, GiB, TiB, PiB, EiB];
    let unit = units.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(unit.trim()))?;
    Some(Filesize::new((number.trim().parse::<f64>().ok()? * unit.as_bytes() as f64) as i64))
}
