//! Operations on columns that have no cells yet. A tree is built once, and evaluated for each portion of a table.

use super::binary::binary;
use super::function::function;
use super::operation::{Binary, Function};
use super::term::Term;
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::layout;
use crate::shape::{DType, broadcast_shapes};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// The name by which an expression knows the items of an array.
pub const ITEM: &str = "item";
/// Evaluating takes some of the stack for each level.
const MOST_LEVELS: usize = 256;

#[derive(Clone)]
pub struct Expression(Arc<Node>);

struct Node {
    form: Form,
    levels: usize,
    /// The columns below it, and for each whether its text may be read, rather than only its numbers.
    columns: BTreeMap<String, bool>,
    /// The shapes of the values below it that are not single.
    shapes: BTreeSet<Vec<usize>>,
    may_fail: bool,
}

enum Form {
    Leaf(Leaf),
    Function(Expression, Function),
    Binary(Expression, Binary, Expression),
}

pub enum Leaf {
    Column(String),
    Value(Box<Term>),
}

impl From<Term> for Expression {
    fn from(value: Term) -> Self {
        let shapes = Some(value.shape.clone()).filter(|shape| !shape.is_empty()).into_iter().collect();
        let form = Form::Leaf(Leaf::Value(value.into()));
        Self(Arc::new(Node { form, levels: 1, columns: BTreeMap::new(), shapes, may_fail: false }))
    }
}

impl Expression {
    pub fn column(name: &str) -> Self {
        let (form, columns) = (Form::Leaf(Leaf::Column(name.into())), BTreeMap::from([(name.into(), true)]));
        Self(Arc::new(Node { form, levels: 1, columns, shapes: BTreeSet::new(), may_fail: false }))
    }

    pub fn function(&self, function: Function) -> Result<Self> {
        let (reads_text, may_fail) = (function.takes_labels(), function.may_fail());
        Self::above(&[self], Form::Function(self.clone(), function), reads_text, may_fail)
    }

    pub fn binary(&self, operation: Binary, right: &Self) -> Result<Self> {
        let is_with_number = matches!(&right.0.form, Form::Leaf(Leaf::Value(value)) if value.is_number());
        let is_arithmetic = operation.may_fail() || operation == Operator::Divide.into();
        let form = Form::Binary(self.clone(), operation, right.clone());
        Self::above(
            &[self, right],
            form,
            operation.chooses() || !is_with_number && !is_arithmetic,
            operation.may_fail(),
        )
    }

    fn above(parts: &[&Self], form: Form, reads_text: bool, may_fail: bool) -> Result<Self> {
        let mut node = Node { form, levels: 1, columns: BTreeMap::new(), shapes: BTreeSet::new(), may_fail };
        for Self(part) in parts {
            let is_leaf = matches!(part.form, Form::Leaf(_));
            for (name, &is_read_below) in &part.columns {
                *node.columns.entry(name.clone()).or_default() |= if is_leaf { reads_text } else { is_read_below };
            }
            node.shapes.extend(part.shapes.iter().cloned());
            node.levels = node.levels.max(part.levels + 1);
            node.may_fail |= part.may_fail;
        }
        if node.levels > MOST_LEVELS {
            return Err(Error::TooLarge(format!(
                "an expression is more than {MOST_LEVELS} operations deep; work it out in parts"
            )));
        }
        Ok(Self(Arc::new(node)))
    }

    /// Each with whether its text may be read.
    pub fn columns(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.columns.iter().map(|(name, &reads_text)| (name.as_str(), reads_text))
    }

    /// Those of the arrays in it.
    pub fn shapes(&self) -> impl Iterator<Item = &[usize]> {
        self.0.shapes.iter().map(Vec::as_slice)
    }

    /// Conditions that a row must pass one after another, each of which sees only the rows that the last has left. An
    /// array has a value for every row, so a condition with one stays whole.
    pub fn conjuncts(&self) -> Vec<Self> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![self], BTreeSet::new());
        while let Some(part) = pending.pop() {
            match &part.0.form {
                _ if !seen.insert(Arc::as_ptr(&part.0)) => {}
                Form::Binary(left, Binary::Operator(Operator::And), right) if self.0.shapes.is_empty() => {
                    pending.extend([right, left])
                }
                _ => found.push(part.clone()),
            }
        }
        found
    }

    /// `leaf` gives the cells of each column and value.
    pub fn evaluate(&self, gpu: &Gpu, leaf: &dyn Fn(&Leaf) -> Result<Term>) -> Result<Term> {
        Evaluation { gpu, leaf, matters: None, shared: HashMap::new() }.of(self)
    }
}

struct Evaluation<'a> {
    gpu: &'a Gpu,
    leaf: &'a dyn Fn(&Leaf) -> Result<Term>,
    /// On the right of `and` or `or`, the cells that the left has not decided. No other may raise an error.
    matters: Option<Array>,
    /// The results of parts that are used more than once.
    shared: HashMap<*const Node, Term>,
}

impl Evaluation<'_> {
    fn of(&mut self, Expression(node): &Expression) -> Result<Term> {
        if let Some(known) = self.shared.get(&Arc::as_ptr(node)) {
            return Ok(known.clone());
        }
        let result = match &node.form {
            Form::Leaf(leaf) => (self.leaf)(leaf),
            Form::Function(input, applied) => self.of_function(input, applied),
            Form::Binary(left, operation, right) => self.of_binary(left, *operation, right),
        }?;
        if Arc::strong_count(node) > 1 {
            self.shared.insert(Arc::as_ptr(node), result.clone());
        }
        Ok(result)
    }

    fn of_function(&mut self, input: &Expression, applied: &Function) -> Result<Term> {
        let input = self.of(input)?;
        function(self.gpu, &if applied.may_fail() { self.where_it_matters(input)? } else { input }, applied)
    }

    fn of_binary(&mut self, left: &Expression, operation: Binary, right: &Expression) -> Result<Term> {
        let mut left = self.of(left)?;
        let right = match operation {
            Binary::Operator(operator @ (Operator::And | Operator::Or)) if right.0.may_fail => {
                let matters = Some(self.undecided(&left, operator)?);
                Evaluation { matters, shared: self.shared.clone(), ..*self }.of(right)?
            }
            _ => self.of(right)?,
        };
        if operation.may_fail() && left.dtype().is_some_and(DType::is_integer) {
            left = self.where_it_matters(left)?;
        }
        binary(self.gpu, &left, operation, &right)
    }

    fn undecided(&self, left: &Term, operator: Operator) -> Result<Array> {
        let (gpu, bools) = (self.gpu, &left.numbers()?.array);
        let goes_on = if operator == Operator::Or {
            elementwise::not(gpu, bools)?
        } else {
            elementwise::bools(gpu, bools, "`and`")?
        };
        let undecided = elementwise::fill(gpu, &goes_on, &Array::scalar(gpu, true))?;
        self.matters
            .as_ref()
            .map_or(Ok(undecided.clone()), |outer| elementwise::apply(gpu, outer, Operator::And, &undecided))
    }

    fn where_it_matters(&self, term: Term) -> Result<Term> {
        let (Some(matters), Some(numbers), false) = (&self.matters, &term.column.numbers, term.is_untyped()) else {
            return Ok(term);
        };
        let whole = layout::broadcast(&numbers.array, &broadcast_shapes(&term.shape, matters.shape())?)?;
        Ok(numbers.with(elementwise::mask(self.gpu, &whole, matters)?).into())
    }
}
