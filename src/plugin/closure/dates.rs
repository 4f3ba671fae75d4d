//! Compiles the shell's commands on dates.

use super::arguments::{Arguments, Rules};
use super::compiler::Compiler;
use super::slot::{Run, Slot, refuse};
use crate::columnar::Cell;
use crate::error::Error;
use crate::plugin::environment;
use crate::shape::Zone;
use crate::table::{Answer, CellFunction, DateFunction, Expr, Function, Gives, Takes};
use chrono::Locale;
use chrono::format::StrftimeItems;
use nu_protocol::Span;
use std::fmt::Write;
use std::sync::Arc;

pub const RULES: Rules = &[
    ("into datetime", into_datetime),
    ("format date", format_date),
    ("date to-timezone", |compiler, input, arguments| {
        let Some(name) = known_text(arguments)? else { return refuse(arguments.span, "this needs a zone") };
        of_dates(compiler, input, arguments.span, DateFunction::InZone(zone(&name, arguments.span)?)).map(Slot::from)
    }),
];

/// The default format of `format date`, which is RFC 2822.
const DEFAULT_FORMAT: &str = "%a, %-d %b %Y %T %z";

fn of_dates(compiler: &Compiler, input: &Slot, span: Span, function: DateFunction) -> Run<Expr> {
    Ok(compiler.cell(input, span)?.function(Function::OfDates(function)))
}

/// Takes the first positional argument, if there is one. It must be text that does not depend on the row.
fn known_text(arguments: &mut Arguments) -> Run<Option<String>> {
    Ok(arguments.take_known(1, &[])?.opt(0)?)
}

fn zone(name: &str, span: Span) -> Run<Zone> {
    match name.to_lowercase().as_str() {
        "l" | "local" => {
            refuse(span, "the local zone would give each machine its own answer; name it, as in Europe/Berlin")
        }
        "u" => Ok(Zone::Fixed(0)),
        _ => Ok(Zone::named(name)?),
    }
}

fn into_datetime(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (span, format) = (arguments.span, arguments.flag::<String>("format")?);
    let zone = match (arguments.flag::<i64>("offset")?, arguments.flag::<String>("timezone")?) {
        (Some(hours @ -12..=12), _) => Some(Zone::Fixed(hours as i32 * 3600)),
        (Some(_), _) => return refuse(span, "--offset takes the hours from -12 to 12"),
        (None, name) => name.map(|name| zone(&name, span)).transpose()?,
    };
    let format = format.map(|format| expand_format(&format).parse().map(Arc::new)).transpose()?;
    of_dates(compiler, input, span, DateFunction::Read { format, zone }).map(Slot::from)
}

/// Expands `%J` and `%Q`, the two specifiers that the shell adds to `strftime`.
fn expand_format(format: &str) -> String {
    format.replace("%J", "%Y%m%d").replace("%Q", "%H%M%S")
}

/// Returns the locale for the names of months and days, found as the shell finds it.
fn locale(compiler: &Compiler) -> Run<Locale> {
    for variable in ["LC_ALL", "LC_TIME", "LANG"] {
        if let Some(value) = environment::variable(compiler.call.engine, variable)? {
            let name = value.as_str()?.split('.').next().unwrap_or_default().replace('-', "_");
            return Ok(name.as_str().try_into().unwrap_or(Locale::en_US));
        }
    }
    Ok(Locale::en_US)
}

fn format_date(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (format, locale) = match known_text(arguments)? {
        Some(format) => (expand_format(&format), locale(compiler)?),
        None => (DEFAULT_FORMAT.into(), Locale::POSIX),
    };
    let Ok(items) = StrftimeItems::new_with_locale(&format, locale).parse_to_owned() else {
        return refuse(
            arguments.span,
            format!("`{format}` is not a format of dates; `format date --list` shows what one may have"),
        );
    };
    let apply = move |cells: &[Cell]| {
        let Cell::Date(date) = cells[0] else { return Ok(Answer::Missing) };
        let mut text = String::new();
        let written = write!(text, "{}", date.instant().format_localized_with_items(items.iter(), locale));
        written
            .map(|()| Answer::Text(text))
            .map_err(|_| Error::Value(message!("{date} cannot be written as `{format}`")))
    };
    let function = CellFunction { takes: &[Takes::Shown], gives: Gives::Text, may_fail: true, apply: Box::new(apply) };
    Ok(Expr::of_cells(function.into(), [of_dates(compiler, input, arguments.span, DateFunction::Spelled)?]).into())
}
