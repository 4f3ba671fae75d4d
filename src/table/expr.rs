//! Operations on columns that have no cells yet.

use super::literal::Literal;
use super::operation::{Binary, Function};
use crate::elementwise::Operator;
use crate::error::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The name by which an expression knows the items of an array.
pub const ITEM: &str = "item";
/// Binding takes some of the stack for each level.
const MOST_LEVELS: usize = 256;

/// What is computed for each row of a [`Table`](super::Table), from its columns and from plain values.
///
/// An operation on a missing cell gives a missing cell. Ints and decimals are exact, and it is an error if one overflows.
/// Floats follow IEEE 754, with the bits that [`elementwise`](crate::elementwise) gives. Clones are cheap, and a part that is
/// used twice is computed once.
///
/// ```
/// use nu_plugin_gpu::table::Expr;
///
/// let net = Expr::column("price") * (Expr::from(1) - Expr::column("discount"));
/// let is_large = net.clone().gt(100).and(Expr::column("region").ne("north"));
/// ```
#[derive(Clone)]
pub struct Expr(pub(super) Arc<Node>);

pub(super) struct Node {
    pub form: Form,
    levels: usize,
    /// The columns below it, and for each whether its text may be read, rather than only its numbers.
    columns: BTreeMap<String, bool>,
    /// The values below it that are not single, or are not on the host.
    arrays: Vec<Arc<Literal>>,
    /// Whether it may have decimals, whichever its columns are.
    has_decimals: bool,
}

pub(super) enum Form {
    Column(String),
    Literal(Arc<Literal>),
    Function(Expr, Function),
    Binary(Expr, Binary, Expr),
    /// It takes the place of all that lay below, so that no tree is too deep to be dropped.
    TooDeep,
}

impl Node {
    fn leaf(form: Form) -> Self {
        Self { form, levels: 1, columns: BTreeMap::new(), arrays: Vec::new(), has_decimals: false }
    }
}

impl Expr {
    /// The cells of a column.
    pub fn column(name: &str) -> Self {
        Self(Arc::new(Node { columns: BTreeMap::from([(name.into(), true)]), ..Node::leaf(Form::Column(name.into())) }))
    }

    pub(crate) fn literal(literal: impl Into<Arc<Literal>>) -> Self {
        let literal: Arc<Literal> = literal.into();
        let arrays = Vec::from_iter(literal.single().is_none().then(|| literal.clone()));
        let has_decimals = literal.column_type.scale().is_some();
        Self(Arc::new(Node { arrays, has_decimals, ..Node::leaf(Form::Literal(literal)) }))
    }

    pub(crate) fn function(&self, function: Function) -> Self {
        let (reads_text, makes_decimals) = (function.reads_text(), matches!(function, Function::CastToDecimal));
        Self::above(&[self], Form::Function(self.clone(), function), reads_text, makes_decimals)
    }

    pub(crate) fn binary(&self, operation: Binary, right: &Self) -> Self {
        // The rules for a plain value expect it on the right.
        if let (Some(mirrored), Some(_), None) = (operation.mirrored(), self.as_literal(), right.as_literal()) {
            return right.binary(mirrored, self);
        }
        let is_with_number = right.as_literal().is_some_and(Literal::is_number);
        let reads_text = operation.chooses() || !is_with_number && !operation.is_arithmetic();
        Self::above(&[self, right], Form::Binary(self.clone(), operation, right.clone()), reads_text, false)
    }

    fn above(parts: &[&Self], form: Form, reads_text: bool, has_decimals: bool) -> Self {
        let mut node = Node { has_decimals, ..Node::leaf(form) };
        for Self(part) in parts {
            let is_leaf = matches!(part.form, Form::Column(_));
            for (name, &is_read_below) in &part.columns {
                *node.columns.entry(name.clone()).or_default() |= if is_leaf { reads_text } else { is_read_below };
            }
            let is_new = |array: &&Arc<Literal>| !node.arrays.iter().any(|own| Arc::ptr_eq(own, array));
            node.arrays.extend(Vec::from_iter(part.arrays.iter().filter(is_new).cloned()));
            node.levels = node.levels.max(part.levels + 1);
            node.has_decimals |= part.has_decimals;
        }
        Self(Arc::new(if node.levels > MOST_LEVELS {
            Node { levels: node.levels, ..Node::leaf(Form::TooDeep) }
        } else {
            node
        }))
    }

    pub(crate) fn check_depth(&self) -> Result<()> {
        if matches!(self.0.form, Form::TooDeep) {
            return Err(Error::TooLarge(message!(
                "an expression is more than {MOST_LEVELS} operations deep; work it out in parts"
            )));
        }
        Ok(())
    }

    pub(super) fn as_literal(&self) -> Option<&Literal> {
        if let Form::Literal(literal) = &self.0.form { Some(literal) } else { None }
    }

    /// In order of name, each with whether its text may be read.
    pub(super) fn columns(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.columns.iter().map(|(name, &reads_text)| (name.as_str(), reads_text))
    }

    /// Its values that are arrays or columns.
    pub(super) fn arrays(&self) -> &[Arc<Literal>] {
        &self.0.arrays
    }

    /// The shapes of those that are not single values.
    pub(super) fn shapes(&self) -> impl Iterator<Item = &[usize]> {
        self.arrays().iter().map(|array| &array.shape[..]).filter(|shape| !shape.is_empty())
    }

    /// Fails unless each of those has a value for each row.
    pub(super) fn check_rows(&self, rows: usize) -> Result<()> {
        let unfit =
            |shape| Error::Shape(message!("expected a value for each of {rows} rows, not an array of shape {shape:?}"));
        self.shapes().find(|&shape| shape != [rows]).map_or(Ok(()), |shape| Err(unfit(shape)))
    }

    /// The same expression with each of its arrays replaced.
    pub(super) fn with_arrays(&self, replace: &dyn Fn(&Arc<Literal>) -> Result<Arc<Literal>>) -> Result<Self> {
        self.rebuilt(replace, &mut BTreeMap::new())
    }

    /// `done` has what has become of each part, which may be used many times.
    fn rebuilt(
        &self,
        replace: &dyn Fn(&Arc<Literal>) -> Result<Arc<Literal>>,
        done: &mut BTreeMap<*const Node, Self>,
    ) -> Result<Self> {
        let rebuilt = match &self.0.form {
            _ if self.shapes().next().is_none() => return Ok(self.clone()),
            _ if let Some(known) = done.get(&Arc::as_ptr(&self.0)) => return Ok(known.clone()),
            Form::Literal(array) => Self::literal(replace(array)?),
            Form::Function(input, function) => input.rebuilt(replace, done)?.function(function.clone()),
            Form::Binary(left, operation, right) => {
                left.rebuilt(replace, done)?.binary(*operation, &right.rebuilt(replace, done)?)
            }
            Form::Column(_) | Form::TooDeep => unreachable!("it has no arrays"),
        };
        Ok(done.entry(Arc::as_ptr(&self.0)).or_insert(rebuilt).clone())
    }

    /// Whether kernels can work it out, given columns of plain numbers.
    pub(super) fn suits_kernels(&self) -> bool {
        !self.0.has_decimals && self.arrays().iter().all(|array| !array.column_type.has_text())
    }

    /// Conditions that a row must pass one after another, each of which sees only the rows that the last has left. An
    /// array has a value for every row, so a condition with one stays whole.
    pub(super) fn conjuncts(&self) -> Vec<Self> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![self], BTreeSet::new());
        while let Some(part) = pending.pop() {
            match &part.0.form {
                _ if !seen.insert(Arc::as_ptr(&part.0)) => {}
                Form::Binary(left, Binary::Operator(Operator::And), right) if self.shapes().next().is_none() => {
                    pending.extend([right, left])
                }
                _ => found.push(part.clone()),
            }
        }
        found
    }
}
