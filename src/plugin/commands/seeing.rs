//! The commands that show data: its first rows, its last rows, and a picture.

use super::flags::column_names;
use crate::plugin::archive::Piped;
use crate::plugin::call::{Call, Command};
use crate::plugin::command::device_flag;
use crate::plugin::failure::{Failure, Outcome};
use crate::plugin::input::{Input, Reading};
use crate::plugin::output::{MAX_PLAIN_VALUES, check_size, downloaded};
use crate::plugin::shell;
use crate::plugin::show::Screen;
use crate::plugin::show::plot::{self, Against, Frame};
use crate::table::aggregate::has_no_column;
use crate::table::{Dataset, End};
use nu_protocol::{PipelineData, Signature, Spanned, SyntaxShape, Value};

/// A picture is at most this many characters wide, and this many lines high.
const LARGEST_SIDE: usize = 1000;

fn rows_argument(signature: Signature) -> Signature {
    device_flag(signature).optional("rows", SyntaxShape::Int, "How many rows to give; without it, one row by itself")
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu first",
        help: "The first rows of a table, or of an array along axis 0, as a plain value.\n\
               They have the types that a download gives, so a large text file is read to its end once, in case a late row \
               changes one. Printing a gpu_array reads only what it shows.",
        flags: rows_argument,
        examples: &[
            (
                "Two rows of a table",
                "[[k n]; [a 1] [b 2] [c 3]] | gpu upload | gpu first 2",
                r#"[{"k": "a", "n": 1}, {"k": "b", "n": 2}]"#,
            ),
            ("One row of a matrix", "[[1 2] [3 4]] | gpu upload | gpu first", "[1, 2]"),
        ],
        run: |call, input| rows_at_end(call, input, End::First),
    },
    Command {
        name: "gpu last",
        help: "The last rows of a table, or of an array along axis 0, as a plain value.\n\
               A streamed table is read to its end, and only those rows are kept.",
        flags: rows_argument,
        examples: &[("The end of a long range", "1..1000000 | gpu upload | gpu last 2", "[999999, 1000000]")],
        run: |call, input| rows_at_end(call, input, End::Last),
    },
    Command {
        name: "gpu plot",
        help: "A picture of the data, as text that fits the terminal.\n\
               An array of rank 1, or a table with --x, gives lines, with a panel for each column and a cross on the \
               axis for NaN or an infinity. A matrix gives a heat map. A histogram, or a table of one label and one \
               number, gives bars. Any other table, or a listing, gives a line for each column or array, however \
               many, in which n/a counts the cells that are missing, NaN or infinite.\n\n\
               Data of any size are reduced first, in a way that keeps a single spike. A line covers the least and \
               the greatest of the values at each place, and so does a bar of several rows, but adjoining bins \
               are added up. A character of a heat map shows the mean of its block, unless a cell there is an extreme \
               of the whole, or lies six usual standard deviations off; if its shade would hide such a spike, it is \
               marked + or -. Colour follows use_ansi_coloring, and control characters are written out.",
        flags: |signature| {
            let signature = device_flag(signature)
                .named(
                    "x",
                    SyntaxShape::String,
                    "The column of numbers or dates that a table's others are drawn against",
                    Some('x'),
                )
                .named("width", SyntaxShape::Int, "The width in characters; by default the terminal's", Some('w'))
                .named("height", SyntaxShape::Int, "The height in lines, with the axes and the legend", None);
            column_names(signature)
        },
        examples: &[
            (
                "A curve",
                "(0..99 | gpu upload) ** 2 | gpu plot --width 24 --height 5 | lines",
                r#"["9801┤               ⢀⣠⠔⠋", "    │          ⢀⣀⡤⠖⠋⠉", "   0┤⣀⣀⣀⣀⡤⠤⠤⠖⠒⠉⠉", "    └───────────────────", "     0                99"]"#,
            ),
            (
                "A histogram",
                "[1 2 2 2 3 3 9] | gpu histogram --bins 4 | gpu plot --width 21 | lines",
                r#"["1 to 3 4 ████████████", "3 to 5 2 ██████", "5 to 7 0", "7 to 9 1 ███"]"#,
            ),
        ],
        run: plot,
    },
];

fn rows_at_end(call: &Call, input: PipelineData, end: End) -> Outcome<Value> {
    let natural = |rows: Spanned<i64>| {
        usize::try_from(rows.item).map_err(|_| Failure::at(rows.span, "a number of rows cannot be negative"))
    };
    let asked = call.arguments.opt(0)?.map(natural).transpose()?;
    let Piped::Other(input) = call.piped_unless_table(input)? else {
        let own = if end == End::First { "first" } else { "last" };
        return Err(Failure::at(call.span, format!("a listing is a plain table, so use the shell's own `{own}`")));
    };
    let Input { gpu, data, .. } = call.input_as(input, Reading::ANYTHING)?;
    // One row more than a plain value can have is enough to refuse a table whose rows have not been counted.
    let mut shape = data.known_shape();
    let row_len = shape.iter().skip(1).product::<usize>().max(1);
    let count = asked.unwrap_or(1).min(MAX_PLAIN_VALUES / row_len + 1);
    shape.iter_mut().take(1).for_each(|rows| *rows = asked.unwrap_or(1).min(*rows));
    check_size(&shape, false)?;

    let rows = downloaded(&gpu, &data.at_end(&gpu, end, count)?, false, call.span)?;
    // As in the shell, there is no first row of nothing.
    Ok(if asked.is_some() { rows } else { rows.into_list()?.first().cloned().unwrap_or(Value::nothing(call.span)) })
}

fn frame(call: &Call) -> Outcome<Frame> {
    let side = |name: &str, least: usize| -> Outcome<Option<usize>> {
        let Some(Spanned { item, span }) = call.flag::<Spanned<i64>>(name)? else { return Ok(None) };
        let side = usize::try_from(item).ok().filter(|side| (least..=LARGEST_SIDE).contains(side));
        side.map(Some).ok_or_else(|| Failure::at(span, format!("--{name} must be from {least} to {LARGEST_SIDE}")))
    };
    let (width, height) = (side("width", Screen::LEAST_WIDTH)?, side("height", Screen::LEAST_HEIGHT)?);
    let terminal = Screen::of_terminal();
    let screen = Screen {
        width: width.unwrap_or(terminal.width),
        height: height.unwrap_or(terminal.height),
        has_colour: shell::uses_colour(call.engine, call.span),
    };
    Ok(Frame { screen, has_own_height: height.is_some() })
}

fn plot(call: &Call, input: PipelineData) -> Outcome<Value> {
    let (frame, x, columns) = (frame(call)?, call.flag::<String>("x")?, call.names(0)?);
    let picks_columns = x.is_some() || !columns.is_empty();
    let picture = match if picks_columns { Piped::Other(input) } else { call.piped_unless_table(input)? } {
        Piped::Archive(archive) => plot::of_arrays(&archive.gpu, &archive.arrays, frame)?,
        Piped::Other(input) => {
            let Input { gpu, mut data, .. } = call.input_as(input, Reading::ANYTHING)?;
            match (&data, columns.first().or(x.as_ref())) {
                (Dataset::Table(table), _) if !columns.is_empty() => {
                    data = Dataset::Table(table.select(x.iter().chain(&columns))?)
                }
                // A plain list without items may be a table that a filter emptied.
                (Dataset::Array(numbers), _) if numbers.shape() == [0] => {}
                (Dataset::Array(_) | Dataset::Column(_), Some(name)) => return Err(has_no_column(name).into()),
                _ => {}
            }
            let against = x.as_deref().map(|x| Against { x, numeric_only: columns.is_empty() });
            plot::of_dataset(&gpu, &data, against, frame)?
        }
    };
    Ok(Value::string(picture, call.span))
}
