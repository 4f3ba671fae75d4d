//! Defines the commands that choose and add rows and columns.

use super::flags::{groups_flags, handle_flag};
use super::lanes::{labels_flag, may_be_emptied_table, put_in_buckets};
use super::reducing;
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu, Timing};
use crate::host::{MemoryGuard, Scalar};
use crate::layout;
use crate::plugin::call::{Call, Command};
use crate::plugin::closure::{Compiled, Subject};
use crate::plugin::command::{any_value, device_flag};
use crate::plugin::facts::column_of;
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::plugin::operands::as_expression;
use crate::reduction::{Reduction, Statistic};
use crate::table::{Binary, Dataset, Expr, ITEM, Table};
use nu_protocol::engine::Closure;
use nu_protocol::{PipelineData, Record, Signature, Spanned, SyntaxShape, Value};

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
               It keeps its text and its exact decimals. A column of equally long lists of numbers gives a matrix, \
               and `http.status` is a field of the records in `http`. `$table.name` does the same.",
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
               The condition means what it means to `where`, and is compiled, so it can use only some of the shell's commands. A \
               row for which it is missing is dropped. With a bool for each row, it takes the rows of an array of any rank.",
        flags: |signature| condition(signature, &[SyntaxShape::RowCondition]),
        examples: &[
            (
                "Rows",
                "[[k n]; [a 1] [b 20] [a 300] [a null]] | gpu where n > 5 and k in [a c]",
                r#"[{"k": "a", "n": 300}]"#,
            ),
            ("Items", "[3 9 4] | gpu where $it > 3", "[9, 4]"),
            ("The rows of a matrix", "[[1 2] [3 4] [5 6]] | gpu where [true false true]", "[[1, 2], [5, 6]]"),
        ],
        run: |call, input| {
            on_rows_and_columns(call, input, |gpu, dataset| {
                let given = call.arguments.req::<Value>(0)?;
                let subject = dataset
                    .require_table()
                    .map_or(Subject::Item(dataset.item_name()), |table| Subject::Row(table, None));
                let condition = match call.compile_condition(gpu, given.clone(), subject)? {
                    Compiled::Expression(condition) => condition,
                    Compiled::Known(bools) => as_expression(bools, given.span())?,
                };
                Ok(dataset.filter(gpu, &condition)?)
            })
        },
    },
    Command {
        name: "gpu mask",
        help: "The same array, with a missing cell wherever a condition on `$it` is not true.\n\
               An array of bools can take the place of the condition. In a table, `$it` is each cell.",
        // A condition that parses without `$it` is computed by the shell first, and so may use other arrays freely.
        flags: |signature| condition(signature, &[SyntaxShape::MathExpression, SyntaxShape::RowCondition]),
        examples: &[(
            "A mean of only some values",
            "[[1.0 5.0] [7.0 2.0]] | gpu mask $it > 1.5 | gpu mean --axis 0",
            "[7.0, 3.5]",
        )],
        run: |call, input| {
            on_rows_and_columns(call, input, |gpu, dataset| {
                let given: Value = call.arguments.req(0)?;
                if given.as_bool().is_ok() {
                    let advice = "Where `$it` is already a variable, write a closure: `{|cell| $cell > 0 }`";
                    return Err(Failure::at(
                        given.span(),
                        format!("this is a plain bool, and does not depend on the cell. {advice}"),
                    ));
                }
                Ok(match call.compile_condition(gpu, given, Subject::Item(ITEM))? {
                    Compiled::Expression(condition) => dataset.mask(gpu, &condition)?,
                    Compiled::Known(bools) => dataset.binary(gpu, Binary::Mask, bools)?,
                })
            })
        },
    },
    Command {
        name: "gpu insert",
        help: "A table with one more column.\n\
               A closure means what it means to `insert`, and is compiled, so it can use only some of the shell's commands. A \
               name that the table already has is an error.",
        flags: |signature| column_and_value(signature, "The name of the new column"),
        examples: &[
            (
                "From other columns",
                "[[d t]; [100 4] [90 null]] | gpu insert v {|row| $row.d / $row.t } | get v",
                "[25.0, null]",
            ),
            ("From a list", "[[a]; [1] [2]] | gpu insert b [10 20] | gpu sum", r#"{"a": 3, "b": 30}"#),
        ],
        run: |call, input| {
            on_rows_and_columns(call, input, |gpu, table| {
                let name: String = call.arguments.req(0)?;
                table.require_table()?.check_new_name(&name)?;
                let value =
                    call.compile_cells(gpu, call.arguments.req(1)?, Subject::Row(table.require_table()?, None))?;
                Ok(table.insert(gpu, &name, value)?)
            })
        },
    },
    Command {
        name: "gpu update",
        help: "A table with one column replaced.\n\
               As for `update`, a closure is given the row as its argument and the old cell as its input.",
        flags: |signature| column_and_value(signature, "The name of the column"),
        examples: &[(
            "Tidy names",
            "[[k n]; [' A ' 1] [b 2]] | gpu update k { str trim | str lowercase } | get k",
            r#"["a", "b"]"#,
        )],
        run: |call, input| {
            on_rows_and_columns(call, input, |gpu, table| {
                let name: String = call.arguments.req(0)?;
                table.require_table()?.select([&name])?;
                let value =
                    call.compile_cells(gpu, call.arguments.req(1)?, Subject::Row(table.require_table()?, Some(&name)))?;
                Ok(table.update(gpu, &name, value)?)
            })
        },
    },
    Command {
        name: "gpu rename",
        help: "A table with other names for its columns.\nIt is an error if two would have one name.",
        flags: |signature| {
            device_flag(signature)
                .rest("names", SyntaxShape::String, "New names for the first columns, in order")
                .named(
                    "column",
                    SyntaxShape::Record(Default::default()),
                    "The new name for each of some old ones",
                    Some('c'),
                )
                .named(
                    "block",
                    SyntaxShape::Closure(Some(vec![SyntaxShape::Any])),
                    "A closure that gives the new name for each",
                    Some('b'),
                )
        },
        examples: &[("One column", "[[a b]; [1 2]] | gpu rename --column {b: total}", r#"[{"a": 1, "total": 2}]"#)],
        run: |call, input| {
            on_rows_and_columns(call, input, |_, table| rename(call, table.require_table()?).map(Dataset::Table))
        },
    },
    Command {
        name: "gpu length",
        help: "The number of rows, or of places along axis 0.",
        flags: |signature| handle_flag(groups_flags(device_flag(signature))),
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
               A negative index counts from the end. With --along, each lane has its own indices, as in NumPy's \
               take_along_axis, and a missing one gives a missing cell. If they have an axis fewer than the input, \
               they are one for each lane, as `gpu arg-max` gives them.",
        flags: |signature| {
            let signature =
                device_flag(signature).required("indices", SyntaxShape::Any, "Ints, as a list, a range or a gpu_array");
            signature.named("axis", SyntaxShape::Int, "The axis; 0 by default", Some('a')).switch(
                "along",
                "Give each lane of the axis its own indices",
                None,
            )
        },
        examples: &[
            ("Rows of a matrix", "[[1 2] [3 4] [5 6]] | gpu take [-1 0 0]", "[[5, 6], [1, 2], [1, 2]]"),
            ("One from each row", "[[1 2 3] [4 5 6]] | gpu take [2 0] --axis 1 --along", "[3, 4]"),
        ],
        run: |call, input| {
            let Input { gpu, data, is_handle } = call.input_as(input, Reading::ANYTHING)?;
            let (given, axis) = (call.arguments.req(0)?, call.flag("axis")?.unwrap_or(0));
            let taken = match call.switch("along")? {
                true => data.take_along(&gpu, axis, &index_array(call, &gpu, &given)?),
                false => data.take(&gpu, axis, &indices(call, &gpu, &given)?),
            };
            call.output(&gpu, taken?, is_handle)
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

fn column_and_value(signature: Signature, help: &str) -> Signature {
    let value = SyntaxShape::OneOf(vec![SyntaxShape::Closure(None), any_value()]);
    let values = "A closure, an array with a value for each row, or one value for all";
    device_flag(signature).required("name", SyntaxShape::String, help).required("value", value, values)
}

/// Renames columns as the arguments say. As in the shell, names beyond the table's columns are ignored.
fn rename(call: &Call, table: &Table) -> Outcome<Table> {
    let (old, in_order) = (table.names(), call.names(0)?);
    let new = match (call.flag::<Record>("column")?, call.flag::<Spanned<Closure>>("block")?) {
        (None, None) => in_order,
        (Some(pairs), None) if in_order.is_empty() => {
            let pairs = pairs.into_iter().map(|(old, new)| Ok((old, new.coerce_into_string()?)));
            return Ok(table.rename(pairs.collect::<Outcome<Vec<_>>>()?)?);
        }
        (None, Some(closure)) if in_order.is_empty() => {
            let names = old.iter().map(|&name| Value::string(name, call.span));
            names
                .map(|name| call.run_closure(&closure, name)?.coerce_into_string().map_err(Failure::from))
                .collect::<Outcome<_>>()?
        }
        _ => return Err(Error::Options("give names, --column or --block, and only one of those".into()).into()),
    };
    Ok(table.rename(old.into_iter().zip(new))?)
}

fn condition(signature: Signature, shapes: &[SyntaxShape]) -> Signature {
    // A list needs a shape of its own, because the shell refuses a row condition that it can tell is a list.
    let shape = SyntaxShape::OneOf([shapes, &[SyntaxShape::List(Box::new(SyntaxShape::Any))]].concat());
    device_flag(signature).required("condition", shape, "A row condition, a closure or an array of bools")
}

/// Runs a command on rows and columns. A plain `[]` may be a table that a filter emptied, and so is returned as it is.
fn on_rows_and_columns(
    call: &Call,
    input: PipelineData,
    work: impl FnOnce(&Gpu, Dataset) -> Outcome<Dataset>,
) -> Outcome<Value> {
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
    on_rows_and_columns(call, input, |gpu, table| Ok(choice(&table, gpu, &call.names(0)?)?))
}

fn get(call: &Call, input: PipelineData) -> Outcome<Value> {
    let name: String = call.arguments.req(0)?;
    on_rows_and_columns(call, input, |gpu, table| column_of(call, gpu, &table, &name))
}

fn length(call: &Call, input: PipelineData) -> Outcome<Value> {
    let mut input = call.input_as(input, Reading::ANYTHING)?;
    if call.flag::<Value>("by")?.is_none() {
        // Without keys, this only refuses the flags of buckets.
        put_in_buckets(call, &mut input)?;
    }
    let Input { gpu, data, is_handle } = input;
    let rows = || data.shape(&gpu)?.first().copied().ok_or_else(|| Error::Shape("a single value has no length".into()));
    // The length of each group is the count of a column of zeros, which is never missing.
    let counted = match (call.flag::<Value>("by")?, labels_flag(call, &data)?) {
        (None, _) => return Ok(Value::int(rows()? as i64, call.span)),
        (Some(_), None) if data.is_table() => {
            let keys = data.select(&gpu, &call.names_flag("by")?.unwrap_or_default())?;
            if keys.names().contains(&"length") {
                return Err(Error::Value(
                    "the key `length` has the name of the result; give it another with `gpu rename`".into(),
                )
                .into());
            }
            keys.insert(&gpu, "length", Expr::from(0))?
        }
        (Some(_), _) => layout::broadcast(&Array::scalar(&gpu, 0i64), &[rows()?])?.into(),
    };
    reducing::run(call, Input { gpu, data: counted, is_handle }, Statistic::One(Reduction::Count), None)
}

fn index_array(call: &Call, gpu: &Gpu, value: &Value) -> Outcome<Array> {
    let numbers = call.dataset_of(gpu, value, Reading::default())?.matrix(gpu)?;
    if numbers.unit.is_some() {
        return Err(Failure::at(value.span(), "indices are a list of ints, not of values with a unit"));
    }
    Ok(numbers.values(gpu)?)
}

fn indices(call: &Call, gpu: &Gpu, value: &Value) -> Outcome<Vec<i64>> {
    let unfit = |what: String| Failure::at(value.span(), format!("indices are a list of ints, not {what}"));
    let array = index_array(call, gpu, value)?;
    if array.shape().len() != 1 {
        return Err(unfit(if array.shape().is_empty() {
            "a single value".into()
        } else {
            format!("an array of shape {:?}", array.shape())
        }));
    }
    // The host holds each of them as an index, as a place, and in a pair of places.
    if !MemoryGuard::default().fits(array.len().saturating_mul(5 * size_of::<i64>()), 0) {
        return Err(Error::TooLarge(message!("{} indices do not fit the host's memory", array.len())).into());
    }
    let index = |index: Scalar| match index {
        Scalar::Int(index) if let Ok(index) = index.try_into() => Ok(index),
        other => Err(unfit(format!("one that holds {other}"))),
    };
    gpu::download_values(gpu, &array)?.iter().map(index).collect()
}
