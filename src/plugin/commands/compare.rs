//! Defines `gpu compare`, and reads its two sides.

use super::lanes::blank_table;
use super::verdicts::Verdicts;
use crate::comparison::{Comparison, Tolerance};
use crate::error::{Error, Result};
use crate::formats::{self, OpenOptions, Opened};
use crate::gpu::Gpu;
use crate::plugin::archive::{Named, Piped, arrays_of};
use crate::plugin::call::{Call, Command};
use crate::plugin::command::device_flag;
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::handle::Handle;
use crate::plugin::input::Reading;
use crate::table::{self, Batch, Compared, Dataset};
use nu_protocol::{PipelineData, Spanned, SyntaxShape, Value};

pub const COMMAND: Command = Command {
    name: "gpu compare",
    help: "Whether two arrays, tables or archives agree, and where and by how much they do not.\n\
           Two cells agree if they are equal as numbers, both NaN or both missing; or if both are finite and \
           |actual - expected| <= atol + rtol * |expected|, or --ulps is given and they are at most so far apart. Nothing \
           broadcasts, the sides may be on two devices, and both may be larger than memory. Arrays give a record. Tables and archives give a row for \
           each name. With --by, both tables are read into memory, a repeated key is an error, and each row that \
           only one side has is a mismatch of the key column.",
    flags: |signature| {
        device_flag(signature)
            .required(
                "expected",
                value_or_path(),
                "A gpu_array, a plain value, an archive's listing, or a path as for `gpu open`",
            )
            .named("atol", SyntaxShape::Number, "The absolute tolerance; 0 by default", None)
            .named("rtol", SyntaxShape::Number, "The tolerance as a part of the expected magnitude; 0 by default", None)
            .named(
                "ulps",
                SyntaxShape::Int,
                "A tolerance in last places, once both sides are rounded to the narrower float type",
                None,
            )
            .named("by", SyntaxShape::Any, "Match the rows of two tables by these key columns, in any order", Some('b'))
            .switch("check", "Give nothing if all is ok, and otherwise an error", Some('c'))
    },
    examples: &[
        (
            "Two matrices, to a tenth",
            "[[1.0 2.0] [3.0 5.0]] | gpu compare [[1.0 2.1] [3.0 4.0]] --rtol 0.1 | select ok mismatches max_rel worst",
            r#"{"ok": false, "mismatches": 1, "max_rel": 0.25, "worst": [1, 1]}"#,
        ),
        (
            "Two tables, by column name",
            "[[k v]; [a 1.0] [b 2.0]] | gpu compare [[v k]; [1.0 a] [2.0 c]] | select name ok actual expected",
            r#"[{"name": "k", "ok": false, "actual": "b", "expected": "c"}, {"name": "v", "ok": true, "actual": null, "expected": null}]"#,
        ),
        (
            "Two ledgers, by key",
            "[[id v]; [2 21] [1 1] [3 9]] | gpu compare [[id v]; [1 1] [2 20]] --by id | select name mismatches worst",
            r#"[{"name": "id", "mismatches": 1, "worst": [3]}, {"name": "v", "mismatches": 1, "worst": [2]}]"#,
        ),
        (
            "A check of a file",
            "[0.3] | gpu save expected.npy; [(0.1 + 0.2)] | gpu compare expected.npy --ulps 1 --check",
            "null",
        ),
    ],
    run,
};

/// Returns the shape of the argument. The shell takes any bare word for a path, so the other shapes are tried first.
fn value_or_path() -> SyntaxShape {
    use SyntaxShape::*;
    OneOf(vec![List(Any.into()), Number, Boolean, Filesize, Duration, Range, Filepath, Any])
}

enum Side {
    One(Dataset),
    /// The side is an archive, and these are its arrays.
    Named(Named),
}

/// The kind of the other side decides how a record is read: as named arrays, a complex number, or a row or a table.
#[derive(Clone, Copy)]
enum Beside {
    Archive,
    Complex,
    Other,
}

impl Beside {
    fn of(dataset: &Dataset) -> Self {
        if dataset.is_complex_array() { Self::Complex } else { Self::Other }
    }

    fn reading(self) -> Reading {
        if matches!(self, Self::Complex) { Reading::complex(true) } else { Reading::ANYTHING }
    }
}

fn tolerance(call: &Call) -> Outcome<Tolerance> {
    let number = |name: &str| -> Outcome<f64> {
        let Some(value) = call.flag::<Value>(name)? else { return Ok(0.0) };
        Ok(value.coerce_float()?)
    };
    let count =
        |ulps: Spanned<i64>| u64::try_from(ulps.item).map_err(|_| Failure::at(ulps.span, "--ulps cannot be negative"));
    let mut tolerance = Tolerance::new().atol(number("atol")?).rtol(number("rtol")?);
    if let Some(ulps) = call.flag("ulps")? {
        tolerance = tolerance.ulps(count(ulps)?);
    }
    Ok(tolerance.check().map(|()| tolerance)?)
}

fn run(call: &Call, input: PipelineData) -> Outcome<Value> {
    let (tolerance, expected) = (tolerance(call)?, call.arguments.req::<Value>(0)?);
    let (gpu, sides) = sides(call, input, &expected)?;
    let verdicts = match sides {
        sides if let Some(keys) = call.names_flag("by")? => {
            let table = |side: &Side| match side {
                // An empty list has no columns of its own.
                Side::One(Dataset::Table(table)) if table.width() == 0 => Ok(blank_table(keys.iter().cloned())),
                Side::One(Dataset::Table(table)) => Ok(table.clone()),
                Side::One(list) if list.known_shape() == [0] && !list.is_streamed() => {
                    Ok(blank_table(keys.iter().cloned()))
                }
                _ => Err(Error::Options("--by matches the rows of two tables".into())),
            };
            Verdicts::ByName(table::compare_by_keys(&gpu, [&table(&sides[0])?, &table(&sides[1])?], &keys, tolerance)?)
        }
        [Side::One(actual), Side::One(expected)] if !actual.is_table() && !expected.is_table() => {
            Verdicts::One(table::compare_arrays(&gpu, [&actual, &expected], tolerance)?.into())
        }
        [Side::One(Dataset::Table(actual)), Side::One(Dataset::Table(expected))] => {
            Verdicts::ByName(table::compare_tables(&gpu, [&actual, &expected], tolerance)?)
        }
        [Side::Named(actual), Side::Named(expected)] => {
            Verdicts::ByName(of_archives(&gpu, [&actual, &expected], tolerance)?)
        }
        sides => {
            let [actual, wanted] = sides.map(|side| match side {
                Side::Named(_) => "an archive",
                Side::One(dataset) if dataset.is_table() => "a table",
                Side::One(_) => "an array",
            });
            let advice = "`gpu get` gives a table's column, and `gpu open --name` an archive's array";
            return Err(Failure::at(expected.span(), format!("cannot compare {actual} with {wanted}; {advice}")));
        }
    };
    if call.switch("check")? { verdicts.check(call) } else { Ok(verdicts.shown(call.span)?) }
}

/// Reads the actual and the expected side. Returns them with the device of whichever side is already on one.
fn sides(call: &Call, input: PipelineData, expected: &Value) -> Outcome<(Gpu, [Side; 2])> {
    let piped = call.piped(input)?;
    let own = match &piped {
        Piped::Archive(archive) => Some((archive.gpu.clone(), Beside::Archive)),
        Piped::Other(PipelineData::Value(value, _)) => held(call, value)?,
        Piped::Other(_) => None,
    };
    // A handle's device and type say how to read a plain value on the other side.
    let (on_device, beside) = own.map_or_else(|| held(call, expected), |own| Ok(Some(own)))?.unzip();
    let (gpu, beside) = (call.gpu(on_device)?, beside.unwrap_or(Beside::Other));
    let expected = match expected {
        Value::String { .. } | Value::Glob { .. } => opened(call, &gpu)?,
        value => side(call, &gpu, value, beside)?,
    };
    let beside = match &expected {
        Side::Named(_) => Beside::Archive,
        Side::One(dataset) => Beside::of(dataset),
    };
    let actual = match piped {
        Piped::Archive(archive) => Side::Named(archive.arrays),
        Piped::Other(PipelineData::Value(value, _)) => side(call, &gpu, &value, beside)?,
        Piped::Other(stream) => Side::One(call.plain_input(&gpu, stream, beside.reading())?),
    };
    Ok((gpu, alike([actual, expected])))
}

/// Returns the device of a value's first handle, and the kind of side that the value is, if it has any handle.
fn held(call: &Call, value: &Value) -> Outcome<Option<(Gpu, Beside)>> {
    let Value::Custom { val, .. } = value else {
        return Ok(call.listing(value)?.map(|archive| (archive.gpu, Beside::Archive)));
    };
    let (gpu, dataset) = call.dataset(Handle::of(val.as_ref(), value.span())?, value.span())?;
    Ok(Some((gpu, Beside::of(&dataset))))
}

fn side(call: &Call, gpu: &Gpu, value: &Value, beside: Beside) -> Outcome<Side> {
    Ok(match (value, beside) {
        _ if let Some(archive) = call.listing(value)? => Side::Named(archive.arrays),
        (Value::Record { val, .. }, Beside::Archive) => Side::Named(call.named_arrays(val)?.arrays),
        _ => Side::One(call.dataset_of(gpu, value, beside.reading())?),
    })
}

fn opened(call: &Call, gpu: &Gpu) -> Outcome<Side> {
    let options = OpenOptions::default();
    Ok(match formats::open(gpu, call.files(&options)?, &options)? {
        Opened::Array(array) => Side::One(array.into()),
        Opened::Table(table) => Side::One(Dataset::Table(table)),
        Opened::Archive(listing) => Side::Named(arrays_of(gpu, listing)),
    })
}

/// Gives an empty list the kind of the other side, since it may be a table or a listing that a filter has emptied.
fn alike(sides: [Side; 2]) -> [Side; 2] {
    let is_empty = |side: &Side| matches!(side, Side::One(list) if !list.is_streamed() && list.known_shape() == [0]);
    let nothing_like = |other: &Side| match other {
        Side::Named(_) => Some(Side::Named(Vec::new())),
        Side::One(other) => other.is_table().then(|| Side::One(Batch::new(0, Vec::new()).into())),
    };
    match sides {
        [empty, other] if is_empty(&empty) => [nothing_like(&other).unwrap_or(empty), other],
        [other, empty] if is_empty(&empty) => {
            let expected = nothing_like(&other).unwrap_or(empty);
            [other, expected]
        }
        sides => sides,
    }
}

fn of_archives(gpu: &Gpu, sides: [&Named; 2], tolerance: Tolerance) -> Result<Vec<(String, Compared)>> {
    let [actual, expected] = sides.map(|arrays| Vec::from_iter(arrays.iter().map(|(name, _)| name.as_str())));
    let compare = |places: [Option<usize>; 2]| {
        let [Some(left), Some(right)] = places else { return Ok(Comparison::of_one_side(places[0].is_some()).into()) };
        match (&sides[0][left].1, &sides[1][right].1) {
            (Ok(actual), Ok(expected)) => match table::compare_arrays(gpu, [actual, expected], tolerance) {
                Err(unreadable @ Error::File { .. }) => Ok(Comparison::impossible(unreadable).into()),
                compared => compared,
            },
            (Err(unusable), _) | (_, Err(unusable)) => Ok(Comparison::impossible(unusable.problem.clone()).into()),
        }
    };
    table::paired(&actual, &expected).into_iter().map(|(name, places)| Ok((name.into(), compare(places)?))).collect()
}
