//! Operations on text, which run on the host.

use super::operation::Binary;
use super::term::Term;
use crate::elementwise;
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu};
use crate::host::{Scalar, Values};
use crate::layout;
use crate::shape::{DType, broadcast_shapes};
use crate::table::cells::{Cell, Cells, Chunk, Meaning};
use crate::table::column::Typed;
use crate::table::frame::{Frame, Origin};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, StringViewArray};
use std::borrow::Cow;

type Text<'a> = Option<Cow<'a, str>>;

/// Whether two sides meet as text. Those that only spell numbers meet as numbers, unless one was written as text.
pub fn are_text(left: &Term, right: &Term) -> bool {
    let could_be = |term: &Term| term.has_text() || term.is_untyped();
    let must_be = |term: &Term| {
        term.dtype().is_none() || term.column.kind.is_label || matches!(term.single(), Some(Cell::Text(_)))
    };
    could_be(left) && could_be(right) && (must_be(left) || must_be(right))
}

fn cells_of(term: &Term) -> Result<&Cells> {
    let cells = term.column.cells.as_deref().filter(|_| term.has_text() || term.is_untyped());
    cells.ok_or_else(|| Error::Type(format!("expected text, not {}", term.describe())))
}

/// A cell as it was written. `NA` may be a name, so among words only a null or an empty field is missing.
fn text_of<'a>(term: &Term, cell: Cell<'a>) -> Result<Text<'a>> {
    let is_among_numbers = term.dtype().is_some() && !term.column.kind.is_label && !term.adapts;
    match cell {
        Cell::Null | Cell::Spelled("", _) => Ok(None),
        _ if is_among_numbers && matches!(cell.resolved(), Cell::Null) => Ok(None),
        _ => cell.text().map(Some).ok_or_else(|| term.column.blame(Error::Type(format!("{cell} is not text")))),
    }
}

/// A text for each of so many places. A single one is repeated.
pub fn texts(term: &Term, len: usize) -> Result<impl Iterator<Item = Result<Text<'_>>>> {
    let cells = cells_of(term)?;
    let repeats = if cells.len() == 1 { len } else { 1 };
    Ok(cells.iter().flat_map(move |cell| std::iter::repeat_n(cell, repeats)).map(|cell| text_of(term, cell)))
}

fn bools(gpu: &Gpu, answers: Vec<Option<bool>>, shape: &[usize]) -> Term {
    let bytes = answers.iter().map(|&answer| u8::from(answer == Some(true))).collect();
    Term::of_values(
        gpu,
        Values { dtype: DType::Bool, bytes, missing: answers.iter().map(Option::is_none).collect() },
        shape,
    )
}

/// Whether something holds for each text. A dictionary's entries are tested once, rather than each row. A CSV's empty
/// field is missing, unless the test is one that looks for it and so has an answer for it.
pub fn test(gpu: &Gpu, term: &Term, empty_field: Option<bool>, holds: impl Fn(&str) -> Result<bool>) -> Result<Term> {
    let answer = |cell: Cell| match cell {
        Cell::Spelled("", _) => Ok(empty_field),
        _ => text_of(term, cell)?.map(|text| holds(&text)).transpose(),
    };
    let mut answers = Vec::new();
    for chunk in cells_of(term)?.chunks().iter().map(Chunk::as_it_came) {
        gpu.report_progress(0, 0)?;
        let Some(coded) =
            chunk.array.as_dictionary_opt::<Int32Type>().filter(|coded| coded.values().len() <= coded.len())
        else {
            chunk.iter().try_for_each(|cell| answer(cell).map(|answer| answers.push(answer)))?;
            continue;
        };
        let entries = Chunk::of_array(coded.values().clone(), chunk.meaning.clone());
        let of_code = entries.iter().map(answer).collect::<Result<Vec<_>>>()?;
        answers.extend(coded.keys().iter().map(|code| of_code[code? as usize]));
    }
    Ok(bools(gpu, answers, &term.shape))
}

/// Text is ordered by its bytes, as in the shell.
pub fn compare(gpu: &Gpu, left: &Term, operation: Binary, right: &Term) -> Result<Term> {
    let holds = |a: &str, b: &str| match operation {
        Binary::StartsWith => a.starts_with(b),
        Binary::EndsWith => a.ends_with(b),
        _ => operation.holds_for(a.cmp(b)),
    };
    if let Some(Cell::Text(constant)) = right.single() {
        let empty_field = (constant.is_empty() && operation.tests_equality()).then(|| holds("", ""));
        return test(gpu, left, empty_field, |text| Ok(holds(text, constant)));
    }
    let shape = broadcast_shapes(&left.shape, &right.shape)?;
    let len = shape.iter().product();
    let answer = |(a, b): (Result<Text>, Result<Text>)| Ok(a?.zip(b?).map(|(a, b)| holds(&a, &b)));
    Ok(bools(gpu, texts(left, len)?.zip(texts(right, len)?).map(answer).collect::<Result<_>>()?, &shape))
}

/// Zeros that are missing where the text is.
pub fn presence(gpu: &Gpu, term: &Term) -> Result<Term> {
    let column = Frame::lone_column(gpu, term.column.presence()?, Origin::default());
    Ok(if term.shape.is_empty() { Term::of_single(&column, false) } else { Term::of_column(&column, term.shape[0]) })
}

/// A column of text that takes the place of another. Its kind must not depend on its cells, or the portions of a table
/// would differ in theirs.
fn column_of(gpu: &Gpu, texts: StringViewArray, original: &Term) -> Term {
    let mut words = Typed::new(String::new(), Chunk::new(StringViewArray::from(vec!["text"]), Meaning::Text).into());
    words.kind.has_own_order = original.column.kind.has_own_order;
    let rows = texts.len();
    let typed = Typed { cells: Chunk::new(texts, Meaning::Text).into(), ..words };
    Term::of_column(&Frame::lone_column(gpu, typed, Origin::default()), rows)
}

fn rows_of(left: &Term, right: &Term) -> Result<usize> {
    match broadcast_shapes(&left.shape, &right.shape)?[..] {
        [rows] => Ok(rows),
        _ => Err(Error::Shape(format!("text has one axis, and shape {:?} does not suit it", right.shape))),
    }
}

pub fn fill(gpu: &Gpu, left: &Term, filler: &Term) -> Result<Term> {
    let rows = rows_of(left, filler)?;
    let is_there = layout::broadcast(&presence(gpu, left)?.numbers()?.array, &[rows])?;
    let missing = gpu::download_values(gpu, &is_there)?.missing;
    let pairs = texts(left, rows)?.zip(texts(filler, rows)?).enumerate();
    let filled = pairs.map(|(row, (own, filler))| if missing.get(row) == Some(&true) { filler } else { own });
    Ok(column_of(gpu, filled.collect::<Result<_>>()?, left))
}

pub fn mask(gpu: &Gpu, left: &Term, keeps: &Term) -> Result<Term> {
    let keeps = layout::broadcast(&elementwise::bools(gpu, &keeps.numbers()?.array, "a mask")?, &left.shape)?;
    let keeps = gpu::download_values(gpu, &keeps)?;
    let cells = texts(left, keeps.len())?.zip(keeps.iter());
    let kept = cells.map(|(text, keeps)| if keeps == Scalar::Bool(true) { text } else { Ok(None) });
    Ok(column_of(gpu, kept.collect::<Result<_>>()?, left))
}
