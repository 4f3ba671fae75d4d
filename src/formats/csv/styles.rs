//! Settles the notation of each column of one CSV, from the table in `columnar/notation.rs`.
//!
//! Each field narrows the notations that its column may be in, and that is all that most files need. If a field is left
//! with two readings or with none, the whole file is surveyed, and every block is then read by what that finds.
//!
//! A column's *style* is the notations that it may still be in, and the threads share it. If a survey overturns blocks
//! that were given already, the scan's revision grows, and the work is done again as for a changed type.
//!
//! Whether a column has amounts, and its symbol, are not settled here. Type inference finds them, and so across files.

use super::dialect::Dialect;
use super::options::CsvOptions;
use super::siblings::Siblings;
use crate::columnar::{Basis, Fit, Notations, Numeral, Parsed, Spelling, Style, has_leading_zero};
use crate::error::Result;
use memchr::memchr;
use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub struct Styles {
    /// The style of a column before any of its fields has been seen.
    first: Style,
    separator: u8,
    names: Vec<String>,
    siblings: Arc<Siblings>,
    state: Mutex<State>,
    revision: AtomicUsize,
}

struct State {
    columns: Vec<Style>,
    is_final: bool,
    /// The columns whose points have been assumed to be decimal marks. A decimal comma in any other column would undo
    /// that.
    assumed: HashSet<usize>,
    /// Whether some block has been read without a look at the columns that were not wanted.
    has_unwatched_blocks: bool,
}

/// A field that the style of its column, as it is so far, cannot read.
pub enum Surprise {
    Doubtful(char),
    Misfit,
}

/// What a thread knows of a column's style while it reads one block.
pub struct Narrowing {
    pub style: Style,
    pub is_final: bool,
}

impl Narrowing {
    #[inline]
    pub fn note(&mut self, fit: Fit) -> Result<(), Surprise> {
        match fit {
            _ if self.is_final => {}
            Fit::Number { notations, .. } => self.style = self.style.narrowed(notations),
            Fit::Doubtful(mark) => return Err(Surprise::Doubtful(mark)),
            Fit::Misfit => return Err(Surprise::Misfit),
            Fit::Text => {}
        }
        Ok(())
    }
}

/// What the fields of a column show of its style. Where they disagree, the first fields count, and the others are
/// misfits.
#[derive(Clone)]
pub struct Evidence {
    style: Style,
    /// Whether the column has words, or codes such as `01.2025`, and so says nothing of other columns.
    has_words: bool,
    has_doubtful_points: bool,
    has_doubtful_commas: bool,
    /// Whether the column has a doubtful price such as `€1.500`. Few prices have three places, so its mark is never
    /// assumed to be decimal.
    has_doubtful_prices: bool,
}

impl Evidence {
    fn new(style: Style) -> Self {
        Self {
            style,
            has_words: false,
            has_doubtful_points: false,
            has_doubtful_commas: false,
            has_doubtful_prices: false,
        }
    }

    pub fn note(&mut self, field: &str) {
        let Parsed { spelling, numeral } = Parsed::of(field, self.style);
        self.has_words |= spelling == Spelling::Words || has_leading_zero(field.as_bytes());
        match numeral {
            Some((_, Fit::Number { notations, .. })) => self.style = self.style.narrowed(notations),
            Some((numeral, Fit::Doubtful(mark))) => {
                self.style.notations = numeral.leaves(self.style.notations);
                self.has_doubtful_points |= mark == '.';
                self.has_doubtful_commas |= mark == ',';
                self.has_doubtful_prices |= numeral.symbol.is_some_and(|symbol| !symbol.is_percent());
            }
            _ => {}
        }
    }
}

/// A function that goes through a whole file, and adds each field to the evidence of its column.
pub type Survey<'a> = &'a dyn Fn(&mut [Evidence]) -> Result<()>;

/// Returns the notations of a column whose points are assumed to be decimal. A point that is only assumed to be decimal
/// does not make the comma of `2,500` a separator.
fn assumed_points() -> Notations {
    Notations::POINT.without(Notations::with_thousands(','))
}

fn has_decimal_commas(style: &Style) -> bool {
    style.notations.is_within(Notations::COMMA)
}

impl Styles {
    pub fn new(options: &CsvOptions, &Dialect { separator, ref names, .. }: &Dialect, siblings: Arc<Siblings>) -> Self {
        let basis = match (options.decimal_comma, options.thousands) {
            (Some(false), None) => Basis::StatedOrText,
            (None, None) if separator == b',' => Basis::FieldsBetweenCommas,
            (None, None) => Basis::Fields,
            _ => Basis::Stated,
        };
        let first = Style { notations: options.notations(), basis };
        let is_final = first.notations.decimal_mark().is_some();
        let state =
            State { columns: vec![first; names.len()], is_final, assumed: HashSet::new(), has_unwatched_blocks: false };
        Self { first, separator, names: names.clone(), siblings, state: state.into(), revision: AtomicUsize::new(0) }
    }

    /// Returns a counter that grows whenever blocks that were already given may have been read wrongly.
    pub fn revision(&self) -> usize {
        self.revision.load(Ordering::SeqCst)
    }

    /// Whether `1.500` is one and a half unless the file shows otherwise. Between semicolons it is as often not.
    fn assumes_points(&self) -> bool {
        self.separator != b';'
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `read` on a column of one block, and repeats that with a better style until it meets no surprise. `fields`
    /// gives the column's fields in that block.
    pub fn read<'a, T, F: Iterator<Item = Cow<'a, str>>>(
        &self,
        column: usize,
        fields: impl Fn() -> F,
        survey: Survey,
        read: impl Fn(&mut Narrowing) -> Result<T, Surprise>,
    ) -> Result<T> {
        loop {
            let mut narrowing = self.so_far(column, survey)?;
            match read(&mut narrowing) {
                Ok(found) if narrowing.is_final || self.narrow(column, narrowing.style.notations) => {
                    if has_decimal_commas(&narrowing.style) && self.siblings.note_commas(&self.names[column]) {
                        self.revision.fetch_add(1, Ordering::SeqCst);
                    }
                    return Ok(found);
                }
                Err(Surprise::Doubtful(mark)) if self.resolve(column, mark, narrowing.style, fields()) => {}
                _ => self.settle(&mut self.state(), survey)?,
            }
        }
    }

    /// Returns what is known so far of a column's style. If another file has undone an assumption about the column,
    /// this file is first surveyed again.
    fn so_far(&self, column: usize, survey: Survey) -> Result<Narrowing> {
        let mut state = self.state();
        if state.assumed.contains(&column) && self.siblings.have_commas(&self.names[column]) {
            state.is_final = false;
            self.settle(&mut state, survey)?;
        }
        Ok(Narrowing { style: state.columns[column], is_final: state.is_final })
    }

    /// Narrows a column's notations to `to`. Returns false, and changes nothing, if that disagrees with what the other
    /// blocks have shown, or if the styles are final.
    fn narrow(&self, column: usize, to: Notations) -> bool {
        let mut state = self.state();
        let narrowed = state.columns[column].narrowed(to);
        let agrees = !state.is_final && !narrowed.notations.is_empty();
        if agrees {
            state.columns[column] = narrowed;
        }
        agrees
    }

    /// Tries to settle what a mark is without a survey: by another field of the block, or else by assuming it. Returns
    /// whether that succeeded.
    fn resolve<'a>(&self, column: usize, mark: char, style: Style, fields: impl Iterator<Item = Cow<'a, str>>) -> bool {
        let mut evidence = Evidence::new(style);
        for field in fields {
            evidence.note(&field);
            if evidence.style.notations.decimal_mark().is_some() {
                return self.narrow(column, evidence.style.notations);
            }
        }
        let may_assume = mark == '.' && self.assumes_points() && !evidence.has_doubtful_prices;
        let mut state = self.state();
        if state.is_final || !may_assume || !self.siblings.assume_points(&self.names[column]) {
            return false;
        }
        if state.assumed.is_empty() && state.has_unwatched_blocks {
            self.revision.fetch_add(1, Ordering::SeqCst);
        }
        state.assumed.insert(column);
        drop(state);
        self.narrow(column, assumed_points())
    }

    /// Checks any assumption against a block that has been read. `others` are the fields of the columns that were not
    /// wanted.
    pub fn watch<'a>(&self, block: &str, mut others: impl Iterator<Item = Cow<'a, str>>, survey: Survey) -> Result<()> {
        let mut state = self.state();
        state.has_unwatched_blocks |= state.assumed.is_empty();
        if state.is_final || state.assumed.is_empty() {
            return Ok(());
        }
        let is_undone = state.columns.iter().any(has_decimal_commas);
        drop(state);
        let undoes = |field: Cow<str>| {
            let fit = Numeral::of(field.trim()).map(|numeral| numeral.fit(self.first));
            matches!(fit, Some(Fit::Number { notations, .. }) if notations.is_within(Notations::COMMA))
        };
        if is_undone || self.may_have_decimal_commas(block.as_bytes()) && others.any(undoes) {
            self.settle(&mut self.state(), survey)
        } else {
            Ok(())
        }
    }

    /// Whether a field of a block could have a comma, or two points as in `1.234.567`. This is far quicker than reading
    /// them all.
    fn may_have_decimal_commas(&self, block: &[u8]) -> bool {
        let from = |start: usize| block.get(start..).unwrap_or_default().iter();
        let in_fives = from(0).zip(from(1)).zip(from(2)).zip(from(3)).zip(from(4));
        // Without branches, the compiler vectorises the loop.
        let has_group = in_fives.fold(false, |found, ((((&first, a), b), c), &last)| {
            found | (first == b'.') & a.is_ascii_digit() & b.is_ascii_digit() & c.is_ascii_digit() & (last == b'.')
        });
        has_group || memchr(if self.separator == b',' { b'"' } else { b',' }, block).is_some()
    }

    /// Surveys the whole file, and makes the styles final. The caller holds the lock, so the other threads wait, since
    /// they need the result.
    fn settle(&self, state: &mut State, survey: Survey) -> Result<()> {
        if state.is_final {
            return Ok(());
        }
        let mut evidence = vec![Evidence::new(self.first); state.columns.len()];
        survey(&mut evidence)?;
        let (found, assumed) = self.verdicts(&evidence);
        if found.iter().zip(&state.columns).any(|(new, old)| !new.notations.is_within(old.notations)) {
            self.revision.fetch_add(1, Ordering::SeqCst);
        }
        (state.columns, state.assumed, state.is_final) = (found, assumed, true);
        Ok(())
    }

    /// Returns the style of each column, and the columns whose points are assumed to be decimal.
    ///
    /// Columns of nothing but numbers can show that a doubtful mark in another is decimal, but never that it separates
    /// thousands. Files do mix the two, as a German one does that has coordinates, and a wrong guess that way is harder
    /// to notice.
    fn verdicts(&self, evidence: &[Evidence]) -> (Vec<Style>, HashSet<usize>) {
        let any_is_within = |notations: Notations| {
            evidence.iter().any(|own| !own.has_words && own.style.notations.is_within(notations))
        };
        let (has_points, has_commas) = (any_is_within(Notations::POINT), any_is_within(Notations::COMMA));
        let commas_are_decimal = has_commas && !any_is_within(Notations::with_thousands(','));
        let points_are_decimal = !has_commas && (self.assumes_points() || has_points);
        let mut assumed = HashSet::new();
        let verdict = |(column, own): (usize, &Evidence)| match (own.has_doubtful_points, own.has_doubtful_commas) {
            _ if own.style.notations.decimal_mark().is_some() => own.style,
            (true, false)
                if points_are_decimal
                    && !own.has_doubtful_prices
                    && self.siblings.assume_points(&self.names[column]) =>
            {
                assumed.insert(column);
                own.style.narrowed(assumed_points())
            }
            (false, true) if commas_are_decimal => own.style.narrowed(Notations::COMMA),
            _ => own.style,
        };
        (evidence.iter().enumerate().map(verdict).collect(), assumed)
    }
}
