//! Judges whether the first line of a CSV holds names. A row that passed for a header would be left out of every
//! result.

use crate::columnar::{Parsed, Spelling, Style, spells_date, truth};
use crate::remedy::{Message, Remedy};
use std::ops::RangeInclusive;

/// The years that columns are commonly named after.
const YEARS: RangeInclusive<i64> = 1900..=2100;

/// What a field appears to be, judged by its text alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    Number,
    Date,
    Missing,
    Name,
}

pub fn look(field: &str) -> Look {
    let (field, is_date_part) = (field.trim(), |letter: char| letter.is_ascii_digit() || "-/.:+ TZ".contains(letter));
    match Parsed::of(field, Style::ANY).spelling {
        Spelling::Missing => Look::Missing,
        Spelling::Words if field.chars().all(|letter| matches!(letter, '-' | '\u{2013}' | '\u{2014}')) => Look::Missing,
        Spelling::Words
            if field.starts_with(|first: char| first.is_ascii_digit()) && field.chars().all(is_date_part)
                || spells_date(field) =>
        {
            Look::Date
        }
        Spelling::Words | Spelling::FloatWord(_) => Look::Name,
        Spelling::Int(_)
        | Spelling::Large(_)
        | Spelling::Float(_)
        | Spelling::Unrepresentable
        | Spelling::Unsettled => Look::Number,
    }
}

/// Returns the first line with a plain name in the place of each quantile's. A field such as `25%` names a quantile if
/// no percentage lies below it.
pub fn with_quantiles_as_names<'a>(first_line: &[&'a str], rows: &[Vec<&str>]) -> Vec<&'a str> {
    let is_share = |field: &str| field.ends_with('%');
    let named = |(place, &field): (usize, &&'a str)| {
        let has_shares = rows.iter().any(|row| row.get(place).is_some_and(|below| is_share(below)));
        if is_share(field) && !has_shares { "name" } else { field }
    };
    first_line.iter().enumerate().map(named).collect()
}

/// Whether a field could stand in a column of any type, as a missing cell and NaN can.
fn is_gap(field: &str) -> bool {
    matches!(Spelling::of(field), Spelling::Missing | Spelling::FloatWord(_))
}

fn year(field: &str) -> Option<i64> {
    field.parse().ok().filter(|year| YEARS.contains(year))
}

/// A field of the first line, with the fields below it in the first rows that are not gaps.
struct Column<'a> {
    first: &'a str,
    below: Vec<&'a str>,
}

impl Column<'_> {
    fn holds_numbers(&self) -> bool {
        let has_any = !self.below.is_empty() || look(self.first) == Look::Number;
        has_any && self.below.iter().all(|field| look(field) == Look::Number)
    }

    /// Whether the column's first field is a number, a date or a bool, as the fields below it are.
    fn starts_as_it_goes_on(&self) -> bool {
        let all_are =
            |is_alike: &dyn Fn(&str) -> bool| is_alike(self.first) && self.below.iter().all(|field| is_alike(field));
        let is_date_or_bool = all_are(&|field| look(field) == Look::Date) || all_are(&|field| truth(field).is_some());
        all_are(&|field| look(field) == Look::Number) || is_date_or_bool && !self.below.is_empty()
    }

    /// Whether the column has no name and numbers the rows, as pandas and R write an index.
    fn is_index(&self) -> bool {
        self.first.is_empty() && [0, 1].into_iter().any(|start| counts_from(start, &self.below))
    }
}

fn counts_from(start: usize, fields: &[&str]) -> bool {
    !fields.is_empty() && fields.iter().zip(start..).all(|(field, number)| *field == number.to_string())
}

/// Whether the first line has a label and then two or more rising years. Over rows of years, such as births and deaths,
/// such a line counts as a row.
fn are_years(columns: &[Column]) -> bool {
    let numbered = || columns.iter().filter(|column| look(column.first) == Look::Number);
    let years: Option<Vec<i64>> = numbered().map(|column| year(column.first)).collect();
    let mut below = numbered().flat_map(|column| &column.below).peekable();
    let lie_over_years = below.peek().is_some() && below.all(|field| year(field).is_some());
    let are_rising = years.is_some_and(|years| years.len() >= 2 && years.is_sorted_by(|a, b| a < b));
    are_rising && matches!(look(columns[0].first), Look::Name | Look::Missing) && !lie_over_years
}

/// Whether the first line's fields are 0, 1, 2 and so on after an empty field, which is what pandas calls columns
/// without names.
fn are_positions(first_line: &[&str]) -> bool {
    let unnamed = first_line.iter().take_while(|field| field.is_empty()).count();
    unnamed > 0 && counts_from(0, &first_line[unnamed..])
}

/// Whether each column of numbers has a number or a gap in the first line too, and some column has more than a gap.
fn could_be_a_row(first_line: &[&str], rows: &[Vec<&str>]) -> bool {
    let column = |(place, &first): (usize, &_)| {
        let below = rows.iter().filter_map(|row| row.get(place).copied()).filter(|field| !is_gap(field));
        Column { first, below: below.collect() }
    };
    let columns: Vec<Column> = first_line.iter().enumerate().map(column).collect();
    let fits = |column: &Column| !column.holds_numbers() || look(column.first) == Look::Number || is_gap(column.first);
    let fits_all = columns.iter().all(fits) && columns.iter().any(Column::starts_as_it_goes_on);
    fits_all && !columns[0].is_index() && !are_years(&columns) && !are_positions(first_line)
}

/// Returns the reason why a first line may not be the header, or not all of the header, if there is one. Each line has
/// its fields up to the last that is not empty.
pub fn doubt(first_line: &[&str], rows: &[Vec<&str>]) -> Option<Message> {
    let looks = || first_line.iter().map(|field| look(field));
    let is_like_next = rows.first().is_some_and(|next| looks().eq(next.iter().map(|field| look(field))));
    let starts_empty = |line: &[&str]| line.first().is_none_or(|field| field.is_empty());
    if looks().all(|look| look == Look::Number) && !first_line.is_empty() {
        Some(Remedy::SettleHeader.after("its first line holds only numbers"))
    } else if is_like_next && looks().all(|look| matches!(look, Look::Number | Look::Date)) {
        Some(Remedy::SettleHeader.after("its first line holds only dates and numbers, as the next does"))
    } else if starts_empty(first_line) && rows.first().is_some_and(|next| starts_empty(next)) {
        Some(Remedy::PickHeader.after("it seems to have two header lines"))
    } else if could_be_a_row(first_line, rows) {
        Some(Remedy::SettleHeader.after("its first line has values of the same kinds as the rows below it"))
    } else {
        None
    }
}
