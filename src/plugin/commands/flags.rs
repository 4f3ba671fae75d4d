//! Declares the flags that statistics share. Most of them choose lanes, and `lanes.rs` applies those.

use crate::plugin::command::{any_value, device_flag, one_or_list, timezone_flag};
use nu_protocol::{Signature, SyntaxShape};

pub fn axis_flag(signature: Signature, help: &str) -> Signature {
    signature.named("axis", one_or_list(SyntaxShape::Int), help, Some('a'))
}

pub fn nan_flag(signature: Signature) -> Signature {
    let help = "skip or propagate; only the minima and maxima, and their indices, skip by default";
    signature.named("nan", SyntaxShape::String, help, None)
}

pub fn column_flags(signature: Signature) -> Signature {
    device_flag(signature.switch("numeric-only", "Leave out the columns that hold no numbers", Some('n')))
}

/// Adds the positionals that name columns. They must come after any other positional.
pub fn column_names(signature: Signature) -> Signature {
    let names = [SyntaxShape::List(Box::new(SyntaxShape::String)), SyntaxShape::String, SyntaxShape::Any];
    signature.rest("columns", SyntaxShape::OneOf(names.into()), "The columns of a table to take; all by default")
}

pub fn handle_flag(signature: Signature) -> Signature {
    signature.switch(
        "handle",
        "Leave the result in the plugin as a gpu_array, for very many groups, or to keep the kinds of its dates",
        None,
    )
}

pub fn by_flag(signature: Signature) -> Signature {
    let help = "For each group: by a table's key columns, or by a label for each place along an array's axis 0";
    signature.named("by", SyntaxShape::Any, help, Some('b'))
}

pub fn every_flags(signature: Signature) -> Signature {
    let help = "Group the last key into buckets of this step, as `gpu floor` does, with the empty ones";
    timezone_flag(signature.named("every", any_value(), help, Some('e')))
}

/// Adds the flags of a statistic that has results for each group.
pub fn groups_flags(signature: Signature) -> Signature {
    every_flags(by_flag(signature))
}

pub fn out_dtype_flag(signature: Signature) -> Signature {
    signature.named(
        "out-dtype",
        SyntaxShape::String,
        "The float or complex type that the exact result is rounded to",
        None,
    )
}

/// Adds the flags of a statistic that gives one result for each whole lane.
pub fn whole_flags(signature: Signature) -> Signature {
    let signature = axis_flag(signature, "The axis or axes to reduce; a negative one counts from the end")
        .switch("all", "Reduce every axis, also of a table", None)
        .switch("keep-dims", "Keep the reduced axes, with length 1", Some('k'));
    column_names(column_flags(handle_flag(groups_flags(nan_flag(signature)))))
}
