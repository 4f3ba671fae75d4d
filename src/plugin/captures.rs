//! The arrays that a closure has captured.
//!
//! The shell links a custom value to its plugin when it is an argument of a closure, but not when it is a capture, and panics
//! if it has to use one without that link. So a captured handle goes back as a plain **stand-in**, and becomes a handle again
//! when it reaches the plugin. A stand-in is a cell path, since the shell can compute nothing from one by mistake.

use super::failure::{Failure, Outcome};
use super::handle::{Handle, TYPE_NAME};
use super::symbol::OF_OTHER_ROWS;
use nu_protocol::ast::{CellPath, PathMember};
use nu_protocol::casing::Casing;
use nu_protocol::{CustomValue, Span, Value};
use std::convert::Infallible;

pub const USES: &str = "inside a condition or closure, a gpu_array from outside can only stand to the right of an operator or be \
                        given to a gpu command. Compute anything else first, as in `let m: any = $x > 1`";

/// What the shell calls a stand-in, in its errors.
pub const STAND_IN_TYPE: &str = "cell-path";

fn stand_in(handle: &Handle, span: Span) -> Value {
    let names = [TYPE_NAME.into(), handle.process.to_string(), handle.id.to_string()];
    let members = names.map(|name| PathMember::string(name, false, Casing::Sensitive, span));
    Value::cell_path(CellPath { members: members.into() }, span)
}

fn handle_behind(value: &Value) -> Option<Handle> {
    use PathMember::String as Name;
    let Value::CellPath { val: path, .. } = value else { return None };
    match &path.members[..] {
        [Name { val: mark, .. }, Name { val: process, .. }, Name { val: id, .. }] if mark == TYPE_NAME => {
            Some(Handle { process: process.parse().ok()?, id: id.parse().ok()? })
        }
        _ => None,
    }
}

/// Puts stand-ins in the place of a closure's handles, and says whether it had any.
pub fn hide(closure: &mut Value) -> Outcome<bool> {
    let mut had_any = false;
    closure.recurse_mut(&mut |value| {
        if let Value::Custom { val: custom, internal_span: span, .. } = value {
            let handle = custom.as_any().downcast_ref().ok_or_else(|| Failure::at(*span, OF_OTHER_ROWS))?;
            *value = stand_in(handle, *span);
            had_any = true;
        }
        Ok::<_, Failure>(())
    })?;
    Ok(had_any)
}

/// Puts handles back in the place of stand-ins.
pub fn restore(value: &mut Value) {
    let Ok(()) = value.recurse_mut(&mut |value| {
        if let Some(handle) = handle_behind(value) {
            *value = handle.clone_value(value.span());
        }
        Ok::<_, Infallible>(())
    });
}
