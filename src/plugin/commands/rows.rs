//! The commands that choose and add rows and columns.

use super::cells::piped_symbol;
use super::lanes::{by_flag, labels_flag, may_be_emptied_table};
use super::reductions;
use crate::columnar::Cell;
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu, Timing};
use crate::host::{Room, Scalar};
use crate::layout;
use crate::plugin::call::{Call, Context};
use crate::plugin::command::{Command, any_value, device_flag};
use crate::plugin::condition::{Learnt, Name, Subject};
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::plugin::operators::Operation;
use crate::plugin::output::downloaded;
use crate::reduction::{Reduction, Statistic};
use crate::table::{Binary, Dataset, Expr, ITEM};
use nu_protocol::casing::Casing;
use nu_protocol::{PipelineData, Signature, SyntaxShape, Value};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu select",
        help: "Some columns of a table, in that order.\n\
               An index that is named becomes an ordinary column.",
        flags: names,
        examples: &[(
            "Two of three",
            "[[k a b]; [x 1 10] [y 2 20]] | gpu select b a | gpu sum",
            r#"{"b": 30, "a": 3}"#,
        )],
        run: |call, input| choose(call, input, Dataset::select),
    },
    Command {
        name: "gpu reject",
        help: "A table without some of its columns.",
        flags: names,
        examples: &[(
            "Row totals without the text",
            "[[k a b]; [x 1 10] [y 2 20]] | gpu reject k | gpu sum --axis 1",
            "[11, 22]",
        )],
        run: |call, input| choose(call, input, Dataset::reject),
    },
    Command {
        name: "gpu get",
        help: "One column of a table, as an array of rank 1.\n\
               A column of equally long lists of numbers gives a matrix. `$table.name` does the same.",
        flags: |signature| device_flag(signature).required("name", SyntaxShape::String, "The column"),
        examples: &[
            ("A column", "[[a size]; [1 10] [2 20]] | gpu upload | gpu get size | gpu sum", "30"),
            ("A column of lists", "[[v]; [[1 2]] [[3 6]]] | gpu get v | gpu mean --axis 0", "[2.0, 4.0]"),
        ],
        run: get,
    },
    Command {
        name: "gpu where",
        help: "The rows of a table, or the items of an array of rank 1, for which a condition is true.\n\
               The condition runs once, on columns that have no cells yet, so it may hold only operators and the gpu commands \
               that work cell by cell. A row for which it is missing is dropped. For `in`, use `gpu is-in`.",
        flags: |signature| condition(signature, &[SyntaxShape::RowCondition]),
        examples: &[
            (
                "Rows",
                "[[k n]; [a 1] [b 20] [a 300] [a null]] | gpu where n > 5 and k == a",
                r#"[{"k": "a", "n": 300}]"#,
            ),
            ("Items", "[3 9 4] | gpu where $it > 3", "[9, 4]"),
        ],
        run: |call, input| {
            reshaping(call, input, |gpu, dataset| {
                let subject =
                    if dataset.is_table() { Subject::Row(dataset.names()) } else { Subject::Item(dataset.item_name()) };
                Ok(dataset.filter(gpu, &call.learn_expression(gpu, call.arguments.req(0)?, subject)?)?)
            })
        },
    },
    Command {
        name: "gpu mask",
        help: "The same array, with a missing cell wherever a condition on `$it` is not true.\n\
               An array of bools can take the place of the condition. In a table, `$it` is each cell.",
        // What parses without `$it` is computed by the shell first, and so may use other arrays freely.
        flags: |signature| condition(signature, &[SyntaxShape::MathExpression, SyntaxShape::RowCondition]),
        examples: &[(
            "A mean of only some values",
            "[[1.0 5.0] [7.0 2.0]] | gpu mask $it > 1.5 | gpu mean --axis 0",
            "[7.0, 3.5]",
        )],
        run: |call, input| {
            reshaping(call, input, |gpu, dataset| {
                match call.learn(gpu, call.arguments.req(0)?, Subject::Item(ITEM))? {
                    Learnt::Expression(condition) => Ok(dataset.mask(gpu, &condition)?),
                    Learnt::Value(plain @ Value::Bool { .. }) => Err(Failure::at(
                        plain.span(),
                        "this is a plain bool, and does not depend on the cell. Where `$it` is already a variable, write a \
                         closure: `{|cell| $cell > 0 }`",
                    )),
                    Learnt::Value(bools) => call.apply(gpu, dataset, vec![Operation::Binary(Binary::Mask, bools)]),
                }
            })
        },
    },
    Command {
        name: "gpu insert",
        help: "A table with one more column.\n\
               A closure runs once, on columns that have no cells yet, as the condition of `gpu where` does. A name that the \
               table already has is an error.",
        flags: |signature| {
            let value = SyntaxShape::OneOf(vec![SyntaxShape::Closure(None), any_value()]);
            device_flag(signature).required("name", SyntaxShape::String, "The name of the new column").required(
                "value",
                value,
                "A closure, an array with a value for each row, or one value for all",
            )
        },
        examples: &[
            (
                "From other columns",
                "[[d t]; [100 4] [90 null]] | gpu insert v {|row| $row.d / $row.t } | get v",
                "[25.0, null]",
            ),
            ("From a list", "[[a]; [1] [2]] | gpu insert b [10 20] | gpu sum", r#"{"a": 3, "b": 30}"#),
        ],
        run: |call, input| {
            reshaping(call, input, |gpu, table| {
                let name: String = call.arguments.req(0)?;
                table.as_table()?.check_new_name(&name)?;
                let value = call.learn_expression(gpu, call.arguments.req(1)?, Subject::Row(table.names()))?;
                Ok(table.insert(gpu, &name, value)?)
            })
        },
    },
    Command {
        name: "gpu length",
        help: "The number of rows, or of places along axis 0.",
        flags: |signature| by_flag(device_flag(signature)),
        examples: &[
            ("Missing cells count too", "[1 null 3] | gpu length", "3"),
            (
                "In each group",
                "[[k]; [a] [b] [a]] | gpu length --by k",
                r#"[{"k": "a", "length": 2}, {"k": "b", "length": 1}]"#,
            ),
        ],
        run: length,
    },
    Command {
        name: "gpu take",
        help: "A copy of some rows, or of some places along an axis, in that order.\n\
               A negative index counts from the end.",
        flags: |signature| {
            let signature =
                device_flag(signature).required("indices", SyntaxShape::Any, "Ints, as a list, a range or a gpu_array");
            signature.named("axis", SyntaxShape::Int, "The axis; 0 by default", Some('a'))
        },
        examples: &[("Rows of a matrix", "[[1 2] [3 4] [5 6]] | gpu take [-1 0 0]", "[[5, 6], [1, 2], [1, 2]]")],
        run: |call, input| {
            let Input { gpu, data, is_handle } = call.input_as(input, Reading::ANYTHING)?;
            let indices = indices(call, &gpu, &call.arguments.req(0)?)?;
            call.output(&gpu, data.take(&gpu, call.flag("axis")?.unwrap_or(0), &indices)?, is_handle)
        },
    },
];

fn names(signature: Signature) -> Signature {
    device_flag(signature).rest(
        "names",
        SyntaxShape::OneOf(vec![SyntaxShape::List(Box::new(SyntaxShape::String)), SyntaxShape::String]),
        "The columns",
    )
}

fn condition(signature: Signature, shapes: &[SyntaxShape]) -> Signature {
    // The shell refuses a row condition that it can tell is a list.
    let shape = SyntaxShape::OneOf([shapes, &[SyntaxShape::List(Box::new(SyntaxShape::Any))]].concat());
    device_flag(signature).required("condition", shape, "A row condition, a closure or an array of bools")
}

/// Runs a command on rows and columns. A plain `[]` may be a table that a filter emptied, and so stays as it is.
fn reshaping(call: &Call, input: PipelineData, work: impl FnOnce(&Gpu, Dataset) -> Outcome<Dataset>) -> Outcome<Value> {
    let input = call.input_as(input, Reading::ANYTHING)?;
    if may_be_emptied_table(&input)? {
        return Ok(Value::list(Vec::new(), call.span));
    }
    let Input { gpu, data, is_handle } = input;
    call.output(&gpu, work(&gpu.timed(Timing::NowOrStreamed), data)?, is_handle)
}

fn choose(
    call: &Call,
    input: PipelineData,
    choice: fn(&Dataset, &Gpu, &[String]) -> Result<Dataset>,
) -> Outcome<Value> {
    if call.arguments.positional.is_empty() {
        return Err(Error::Options("name at least one column".into()).into());
    }
    reshaping(call, input, |gpu, table| Ok(choice(&table, gpu, &call.names()?)?))
}

fn get(call: &Call, input: PipelineData) -> Outcome<Value> {
    let name: String = call.arguments.req(0)?;
    if let Some((row, _)) = piped_symbol(&input) {
        return call.column_of(row, Name { text: &name, casing: Casing::Sensitive, optional: false });
    }
    reshaping(call, input, |gpu, table| column_of(call, gpu, &table, &name))
}

/// As [`Dataset::get`], with the lists of the shell and of JSON as a matrix too.
pub fn column_of(context: &Context, gpu: &Gpu, table: &Dataset, name: &str) -> Outcome<Dataset> {
    let column = table.get(gpu, name)?;
    let (Dataset::Column(inner), false) = (&column, column.is_streamed()) else { return Ok(column) };
    let batch = inner.collect(gpu)?;
    let first = batch.columns[0].cells.iter().find_map(Cell::present);
    if !matches!(first, Some(Cell::Foreign(value)) if value.value.is_some()) {
        return Ok(column);
    }
    let mut rows = downloaded(gpu, &column, true, context.span)?.into_list()?.to_vec();
    let Some(width) = rows.iter().find_map(|row| row.as_list().ok()).map(<[Value]>::len) else { return Ok(column) };
    let missing = Value::list(vec![Value::nothing(context.span); width], context.span);
    rows.iter_mut().filter(|row| row.is_nothing()).for_each(|row| *row = missing.clone());
    context.dataset_of(gpu, &Value::list(rows, context.span), Reading::default())
}

fn length(call: &Call, input: PipelineData) -> Outcome<Value> {
    let Input { gpu, data, is_handle } = call.input_as(input, Reading::ANYTHING)?;
    let rows = || data.shape(&gpu)?.first().copied().ok_or_else(|| Error::Shape("a single value has no length".into()));
    // A column that is never missing has a cell in each row to count.
    let counted = match (call.flag::<Value>("by")?, labels_flag(call, &data)?) {
        (None, _) => return Ok(Value::int(rows()? as i64, call.span)),
        (Some(_), None) if data.is_table() => {
            let keys = data.select(&gpu, &call.names_flag("by")?.unwrap_or_default())?;
            if keys.names().contains(&"length") {
                return Err(Error::Value(
                    "the key `length` has the name of the result; give it another with `gpu insert`".into(),
                )
                .into());
            }
            keys.insert(&gpu, "length", Expr::from(0))?
        }
        (Some(_), _) => layout::broadcast(&Array::scalar(&gpu, 0i64), &[rows()?])?.into(),
    };
    reductions::run(call, Input { gpu, data: counted, is_handle }, Statistic::One(Reduction::Count), None)
}

fn indices(call: &Call, gpu: &Gpu, value: &Value) -> Outcome<Vec<i64>> {
    let unfit = |what: String| Failure::at(value.span(), format!("indices are a list of ints, not {what}"));
    let numbers = call.dataset_of(gpu, value, Reading::default())?.matrix(gpu)?;
    if numbers.unit.is_some() {
        return Err(unfit("of values with a unit".into()));
    }
    let array = numbers.values(gpu)?;
    if array.shape().len() != 1 {
        return Err(unfit(if array.shape().is_empty() {
            "a single value".into()
        } else {
            format!("an array of shape {:?}", array.shape())
        }));
    }
    // Each is held as an index, as a place, and in a pair of places.
    if !Room::default().fits(array.len().saturating_mul(5 * size_of::<i64>()), 0) {
        return Err(Error::TooLarge(message!("{} indices do not fit the host's memory", array.len())).into());
    }
    let index = |index: Scalar| match index {
        Scalar::Int(index) if let Ok(index) = index.try_into() => Ok(index),
        other => Err(unfit(format!("one that holds {other}"))),
    };
    gpu::download_values(gpu, &array)?.iter().map(index).collect()
}
