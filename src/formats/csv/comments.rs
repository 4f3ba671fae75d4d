//! Skips the comments above a header, which are lines that start with `#`. The last such line may be the header itself,
//! as NumPy writes it.

use super::head::{Head, Row, Sample, is_comment};
use super::header::Look;
use crate::formats::text::next_line;
use crate::remedy::{Message, Remedy};

/// Returns the table whose header is the line at the position `line`, if the rows below are as wide as that header.
fn table_below(head: &Head, line: usize, separators: &[u8]) -> Option<Sample> {
    let of_one_column = || {
        let samples = separators.iter().map(|&separator| head.sample(line, separator).ok()?);
        let samples = samples.collect::<Option<Vec<_>>>()?;
        let is_split = |sample: &Sample| sample.header.width > 1 || sample.rows.iter().all(|row| row.width > 1);
        // Decimal commas split the rows, but not the header.
        let is_one = samples.iter().all(|sample| sample.header.width <= 1) && !is_split(&samples[0]);
        samples.into_iter().next().filter(|_| is_one)
    };
    head.tables(line, separators).into_iter().next().or_else(of_one_column)
}

/// Whether a line is a remark. A remark has a space after its `#`, where a name or a cell such as `#ff0000` has none.
fn is_remark(comment: &Row) -> bool {
    comment.fields[0].starts_with("# ")
}

/// Returns the position of the header, or of the first row in a file without one. `start` is where any comments would
/// begin.
pub fn after_comments(head: &Head, start: usize, separators: &[u8]) -> Result<usize, Message> {
    let is_separator = |letter: char| separators.iter().any(|&separator| char::from(separator) == letter);
    let (mut below, mut comments) = (start, Vec::new());
    loop {
        let line = &head.text[below..next_line(head.text.as_bytes(), below)];
        if line.is_empty() {
            // Every row starts with `#`, as in a list of colours.
            return Ok(start);
        }
        if !is_comment(line.as_bytes())
            && !line.trim_matches(|letter: char| letter.is_whitespace() || is_separator(letter)).is_empty()
        {
            break;
        }
        comments.extend(is_comment(line.as_bytes()).then_some(below));
        below += line.len();
    }
    let Some(last) = comments.pop() else { return Ok(start) };
    // The first line may be the header, over rows that start with `#` as order numbers do.
    let is_header = |own: &Sample| !is_remark(&own.header) && own.has_names() && own.has_a_column_of_numbers();
    if table_below(head, start, separators)
        .is_some_and(|own| head.options.skip.is_some() || is_header(&own) && !head.options.no_header)
    {
        return Ok(start);
    }
    let Some(table) = table_below(head, last, separators) else { return Ok(below) };
    let Sample { header: comment, rows, separator } = &table;
    let doubt = |what: &str| {
        Err(Remedy::SettleComments.after(format!("`{:.60}` could be a comment or {what}", comment.fields[0])))
    };
    let has_only_names = |row: &Row| row.width == comment.width && row.has_names();
    let above = comments.pop().and_then(|line| table_below(head, line, separators));
    match rows.split_first() {
        _ if head.options.no_header && is_remark(comment) => Ok(below),
        _ if head.options.no_header => doubt("a row"),
        Some((next, others)) if has_only_names(next) => {
            let are_all_alike =
                !others.is_empty() && others.iter().all(|row| row.looks().all(|look| look != Look::Number));
            if are_all_alike && !is_remark(comment) { doubt("the header") } else { Ok(below) }
        }
        // The next line may be a header that has years in it.
        Some((next, _))
            if next.looks().any(|look| look == Look::Number)
                && head.sample(below, *separator).ok().flatten().is_some_and(|own| own.doubt().is_none()) =>
        {
            doubt("the header")
        }
        _ if table.has_names() && table.has_a_column_of_numbers() => Ok(last),
        _ if above.is_some_and(|above| above.header.width > 1 && !is_remark(&above.header)) => doubt("a row"),
        _ => Ok(last),
    }
}
