//! Defines [`CellFunction`], a function that the host applies to the cells of each row. The functions of text are of
//! this kind.

use crate::columnar::Cell;
use crate::error::Result;
use std::sync::Arc;

pub struct CellFunction {
    /// How each input is read. The last entry holds for any further inputs too.
    pub takes: &'static [Takes],
    pub gives: Gives,
    /// Whether the function can fail for some cells. If so, it is not called for the rows that a branch leaves out.
    pub may_fail: bool,
    pub apply: Box<Apply>,
}

type Apply = dyn Fn(&[Cell]) -> Result<Answer> + Send + Sync;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    /// The input is a [`Cell::Text`], as it was written. Where the input is missing, so is the answer.
    Text,
    /// The input is any cell, as a download gives it. Even a missing cell is passed on.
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
    /// Wraps a function of texts that cannot fail.
    pub fn of_texts(gives: Gives, apply: impl Fn(&[&str]) -> Answer + Send + Sync + 'static) -> Arc<Self> {
        Self { may_fail: false, ..Self::trying_texts(gives, move |texts| Ok(apply(texts))) }.into()
    }

    /// Wraps a function of texts that can fail.
    pub fn trying_texts(gives: Gives, apply: impl Fn(&[&str]) -> Result<Answer> + Send + Sync + 'static) -> Self {
        let apply = move |cells: &[Cell]| match cells {
            [Cell::Text(only)] => apply(&[only]),
            _ => apply(&Vec::from_iter(cells.iter().map(|cell| if let Cell::Text(text) = cell { *text } else { "" }))),
        };
        Self { takes: &[Takes::Text], gives, may_fail: true, apply: Box::new(apply) }
    }

    /// Returns the function that joins its texts, one after another.
    pub fn concatenation() -> Arc<Self> {
        Self::of_texts(Gives::Text, |texts| Answer::Text(texts.concat()))
    }

    pub fn takes(&self, input: usize) -> Takes {
        self.takes[input.min(self.takes.len() - 1)]
    }
}
