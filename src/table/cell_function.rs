//! A function that the processor applies to the cells of each row, as those of text are.

use crate::columnar::Cell;
use crate::error::Result;
use std::sync::Arc;

pub struct CellFunction {
    /// How each input is read. The last entry holds for any further inputs too.
    pub takes: &'static [Takes],
    pub gives: Gives,
    /// Whether some cells have no answer. It is then not shown the rows that a branch leaves out.
    pub may_fail: bool,
    pub apply: Box<Apply>,
}

type Apply = dyn Fn(&[Cell]) -> Result<Answer> + Send + Sync;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    /// A [`Cell::Text`], as it was written. Where that is missing, so is the answer.
    Text,
    /// Any cell as a download gives it, even a missing one.
    Shown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gives {
    Text,
    Int,
    Bool,
}

pub enum Answer {
    Missing,
    Text(String),
    Int(i64),
    Bool(bool),
}

impl CellFunction {
    /// A function that has an answer for any texts.
    pub fn of_texts(gives: Gives, apply: impl Fn(&[&str]) -> Answer + Send + Sync + 'static) -> Arc<Self> {
        Self { may_fail: false, ..Self::trying_texts(gives, move |texts| Ok(apply(texts))) }.into()
    }

    pub fn trying_texts(gives: Gives, apply: impl Fn(&[&str]) -> Result<Answer> + Send + Sync + 'static) -> Self {
        let apply = move |cells: &[Cell]| match cells {
            [Cell::Text(only)] => apply(&[only]),
            _ => apply(&Vec::from_iter(cells.iter().map(|cell| if let Cell::Text(text) = cell { *text } else { "" }))),
        };
        Self { takes: &[Takes::Text], gives, may_fail: true, apply: Box::new(apply) }
    }

    /// One text after another.
    pub fn concatenation() -> Arc<Self> {
        Self::of_texts(Gives::Text, |texts| Answer::Text(texts.concat()))
    }

    pub fn takes(&self, input: usize) -> Takes {
        self.takes[input.min(self.takes.len() - 1)]
    }
}
