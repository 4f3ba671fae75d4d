//! Defines [`Expr`], the expression tree: operations on columns that are described, but not yet computed.

use super::literal::Literal;
use super::measure::Measure;
use super::operation::{Binary, Compound, Function};
use crate::columnar::Cell;
use crate::elementwise::Operator;
use crate::error::{Error, Result};
use crate::remedy::Message;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The column name by which an expression refers to the items of an array.
pub const ITEM: &str = "item";
/// The greatest depth of an expression. Binding is recursive, and takes some of the stack for each level.
const MOST_LEVELS: usize = 256;

/// An expression that is computed for each row of a [`Table`](super::Table), from its columns and from plain values.
///
/// An operation on a missing cell gives a missing cell. Ints and decimals are exact, and it is an error if one
/// overflows. Floats follow IEEE 754, with the bits that [`elementwise`](crate::elementwise) gives. Clones are cheap,
/// and a part that is used twice is computed once.
///
/// ```
/// use nu_plugin_gpu::table::Expr;
///
/// let net = Expr::column("price") * (Expr::from(1) - Expr::column("discount"));
/// let is_large = net.clone().gt(100).and(Expr::column("region").ne("north"));
/// ```
#[derive(Clone)]
pub struct Expr(pub(super) Arc<Node>);

/// One node of an expression, with a summary of the tree below it so that the tree need not be walked again.
pub(super) struct Node {
    pub form: Form,
    levels: usize,
    /// The columns that this subtree reads. Each maps to whether its text may be read, rather than only its numbers.
    columns: BTreeMap<String, bool>,
    /// The literals of this subtree that are not single values, or are not on the host.
    arrays: Vec<Arc<Literal>>,
    /// Whether this subtree may involve decimals or text, whatever the types of its columns are.
    needs_host: bool,
    has_aggregate: bool,
    /// Whether this subtree contains a [`Compound::Narrowed`].
    has_narrowing: bool,
}

pub(super) enum Form {
    Column(String),
    Literal(Arc<Literal>),
    Function(Expr, Function),
    Binary(Expr, Binary, Expr),
    Compound(Compound, Vec<Expr>),
    /// An aggregate, which has one value for each group of rows. The columns that its parts read do not count as
    /// columns of the expression.
    Aggregate(Measure, Vec<Expr>),
    /// A placeholder for a tree that has grown too deep. Dropping a tree is recursive, so none may be kept that would
    /// overflow the stack.
    TooDeep,
}

type Replace<'a> = &'a mut dyn FnMut(&Expr) -> Result<Option<Expr>>;

impl Form {
    pub fn parts(&self) -> Vec<Expr> {
        match self {
            Self::Column(_) | Self::Literal(_) | Self::TooDeep => Vec::new(),
            Self::Function(input, _) => vec![input.clone()],
            Self::Binary(left, _, right) => vec![left.clone(), right.clone()],
            Self::Compound(_, parts) | Self::Aggregate(_, parts) => parts.clone(),
        }
    }
}

impl Node {
    fn leaf(form: Form) -> Self {
        Self {
            form,
            levels: 1,
            columns: BTreeMap::new(),
            arrays: Vec::new(),
            needs_host: false,
            has_aggregate: false,
            has_narrowing: false,
        }
    }
}

impl Expr {
    /// Returns an expression for the cells of a column.
    pub fn column(name: &str) -> Self {
        Self(Arc::new(Node { columns: BTreeMap::from([(name.into(), true)]), ..Node::leaf(Form::Column(name.into())) }))
    }

    pub(crate) fn literal(literal: impl Into<Arc<Literal>>) -> Self {
        let literal: Arc<Literal> = literal.into();
        let arrays = Vec::from_iter(literal.single().is_none().then(|| literal.clone()));
        let needs_host = literal.column_type.scale().is_some();
        Self(Arc::new(Node { arrays, needs_host, ..Node::leaf(Form::Literal(literal)) }))
    }

    pub(crate) fn function(&self, function: Function) -> Self {
        let reads_text = function.reads_text();
        let needs_host = matches!(function, Function::CastToDecimal | Function::Pick(_) | Function::OfDates(_));
        Self::parent(Form::Function(self.clone(), function), reads_text, needs_host)
    }

    pub(crate) fn binary(&self, operation: Binary, right: &Self) -> Self {
        // The rules for a plain value expect it on the right.
        if let (Some(mirrored), Some(_), None) = (operation.mirrored(), self.as_literal(), right.as_literal()) {
            return right.binary(mirrored, self);
        }
        let is_with_number = right.as_literal().is_some_and(Literal::is_number);
        let reads_text = operation.chooses() || !is_with_number && !operation.is_arithmetic();
        Self::parent(Form::Binary(self.clone(), operation, right.clone()), reads_text, false)
    }

    /// Returns a missing cell, like one in a column. Unlike [`Self::null`], it does not turn `==` into a test for
    /// missing cells.
    pub(crate) fn missing() -> Self {
        Self::literal(Literal::missing())
    }

    pub(crate) fn compound(compound: Compound, parts: Vec<Self>) -> Self {
        let is_text = |part: &Self| matches!(part.as_literal().and_then(Literal::single), Some(Cell::Text(_)));
        let needs_host = matches!(compound, Compound::OfCells(_) | Compound::Total { .. }) || parts.iter().any(is_text);
        Self::parent(Form::Compound(compound, parts), true, needs_host)
    }

    /// Returns an expression that raises the error `message` for any row for which the condition is true.
    pub(crate) fn failure(condition: Self, message: impl Into<Message>) -> Self {
        Self::compound(Compound::Failure(message.into()), vec![condition])
    }

    pub(crate) fn aggregate(measure: Measure, parts: Vec<Self>) -> Self {
        Self::parent(Form::Aggregate(measure, parts), true, false)
    }

    /// Builds the node for an operation, and merges the summaries of its parts. `reads_text` says whether the operation
    /// reads the text of the parts that are plain columns.
    fn parent(form: Form, reads_text: bool, needs_host: bool) -> Self {
        let (parts, is_aggregate) = (form.parts(), matches!(form, Form::Aggregate(..)));
        let has_narrowing = matches!(form, Form::Compound(Compound::Narrowed, _));
        let mut node = Node { needs_host, has_aggregate: is_aggregate, has_narrowing, ..Node::leaf(form) };
        for Self(part) in &parts {
            let is_leaf = matches!(part.form, Form::Column(_));
            for (name, &is_read_below) in part.columns.iter().filter(|_| !is_aggregate) {
                *node.columns.entry(name.clone()).or_default() |= if is_leaf { reads_text } else { is_read_below };
            }
            let is_new = |array: &&Arc<Literal>| !node.arrays.iter().any(|own| Arc::ptr_eq(own, array));
            node.arrays.extend(Vec::from_iter(part.arrays.iter().filter(is_new).cloned()));
            node.levels = node.levels.max(part.levels + 1);
            node.needs_host |= part.needs_host;
            node.has_aggregate |= part.has_aggregate;
            node.has_narrowing |= part.has_narrowing;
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

    /// Returns the column's name, if the expression is just a column.
    pub(crate) fn as_column(&self) -> Option<&str> {
        if let Form::Column(name) = &self.0.form { Some(name) } else { None }
    }

    pub(super) fn as_literal(&self) -> Option<&Literal> {
        if let Form::Literal(literal) = &self.0.form { Some(literal) } else { None }
    }

    /// Returns the columns that the expression reads, in order of name, each with whether its text may be read.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.columns.iter().map(|(name, &reads_text)| (name.as_str(), reads_text))
    }

    /// Returns the expression's literals that are arrays or columns.
    pub(super) fn arrays(&self) -> &[Arc<Literal>] {
        &self.0.arrays
    }

    /// Returns the shapes of the [arrays](Self::arrays) that are not single values.
    pub(super) fn shapes(&self) -> impl Iterator<Item = &[usize]> {
        self.arrays().iter().map(|array| &array.shape[..]).filter(|shape| !shape.is_empty())
    }

    /// Fails unless each array of the expression that is not a single value has one value for each row.
    pub(super) fn check_rows(&self, rows: usize) -> Result<()> {
        let unfit =
            |shape| Error::Shape(message!("expected a value for each of {rows} rows, not an array of shape {shape:?}"));
        self.shapes().find(|&shape| shape != [rows]).map_or(Ok(()), |shape| Err(unfit(shape)))
    }

    /// Returns whether both expressions are the very same node.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Returns whether both expressions are known to have the same structure. Some operations never count as the same
    /// unless they are one node.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let (mut pending, mut seen) = (vec![(self.clone(), other.clone())], BTreeSet::new());
        while let Some((a, b)) = pending.pop() {
            if a.is(&b) || !seen.insert((Arc::as_ptr(&a.0), Arc::as_ptr(&b.0))) {
                continue;
            }
            let are_alike = match (&a.0.form, &b.0.form) {
                (Form::Column(a), Form::Column(b)) => a == b,
                (Form::Literal(a), Form::Literal(b)) => a.is_same(b),
                (Form::Function(_, a), Form::Function(_, b)) => a.is_same(b),
                (Form::Binary(_, a, _), Form::Binary(_, b, _)) => a == b,
                (Form::Compound(Compound::Choice, _), Form::Compound(Compound::Choice, _)) => true,
                _ => false,
            };
            if !are_alike {
                return false;
            }
            pending.extend(a.0.form.parts().into_iter().zip(b.0.form.parts()));
        }
        true
    }

    /// Returns whether the expression has an aggregate, or a part that is narrowed for an aggregate.
    pub(super) fn is_about_groups(&self) -> bool {
        self.0.has_aggregate || self.0.has_narrowing
    }

    /// Returns the expression with each of its arrays replaced.
    pub(super) fn with_arrays(&self, replace: &dyn Fn(&Arc<Literal>) -> Result<Arc<Literal>>) -> Result<Self> {
        self.replacing(&mut |part| match &part.0.form {
            _ if part.shapes().next().is_none() => Ok(Some(part.clone())),
            Form::Literal(array) => Ok(Some(Self::literal(replace(array)?))),
            _ => Ok(None),
        })
    }

    /// Returns the expression with each part replaced for which `replace` returns another. `replace` is not called for
    /// anything below a part that it has replaced.
    pub(super) fn replacing(&self, replace: Replace) -> Result<Self> {
        self.rebuilt(replace, &mut BTreeMap::new())
    }

    /// Does the work of [`Self::replacing`]. A part may be used many times, so `done` remembers what each has become.
    fn rebuilt(&self, replace: Replace, done: &mut BTreeMap<*const Node, Self>) -> Result<Self> {
        if let Some(known) = done.get(&Arc::as_ptr(&self.0)) {
            return Ok(known.clone());
        }
        let rebuilt = if let Some(replacement) = replace(self)? {
            replacement
        } else {
            let parts =
                self.0.form.parts().iter().map(|part| part.rebuilt(replace, done)).collect::<Result<Vec<_>>>()?;
            match &self.0.form {
                Form::Function(_, function) => parts[0].function(function.clone()),
                Form::Binary(_, operation, _) => parts[0].binary(*operation, &parts[1]),
                Form::Compound(compound, _) => Self::compound(compound.clone(), parts),
                Form::Aggregate(measure, _) => Self::aggregate(*measure, parts),
                Form::Column(_) | Form::Literal(_) | Form::TooDeep => self.clone(),
            }
        };
        Ok(done.entry(Arc::as_ptr(&self.0)).or_insert(rebuilt).clone())
    }

    /// Returns whether kernels can evaluate the expression, provided that its columns hold plain numbers.
    pub(super) fn suits_kernels(&self) -> bool {
        !self.0.needs_host && self.arrays().iter().all(|array| !array.column_type.has_text())
    }

    /// Splits a condition at each top-level `and`, into conditions that a row must pass one after another. Each sees
    /// only the rows that the one before has left. An array has a value for every row, so a condition with an array
    /// stays whole.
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

#[cfg(feature = "plugin")]
impl Expr {
    pub(crate) fn of_cells(function: Arc<super::cell_function::CellFunction>, inputs: impl Into<Vec<Self>>) -> Self {
        Self::compound(Compound::OfCells(function), inputs.into())
    }

    /// Returns this expression, made to fail for any row for which one of `others` fails.
    pub(crate) fn after(self, mut others: Vec<Self>) -> Self {
        others.retain(|other| !other.is(&self));
        if others.is_empty() { self } else { Self::compound(Compound::Sequence, [others, vec![self]].concat()) }
    }

    pub(crate) fn has_aggregate(&self) -> bool {
        self.0.has_aggregate
    }

    /// Returns whether the expression is more than a column or a literal.
    pub(crate) fn is_computed(&self) -> bool {
        self.0.levels > 1
    }

    pub(crate) fn is_choice_by(&self, condition: &Self) -> bool {
        matches!(&self.0.form, Form::Compound(Compound::Choice, parts) if parts[0].is(condition))
    }

    /// Returns the names of all the columns that the expression reads, including those within its aggregates.
    pub(crate) fn columns_of_rows(&self) -> BTreeSet<String> {
        let (mut names, mut pending, mut seen) = (BTreeSet::new(), vec![self.clone()], BTreeSet::new());
        while let Some(part) = pending.pop() {
            names.extend(part.0.columns.keys().cloned());
            if part.has_aggregate() && seen.insert(Arc::as_ptr(&part.0)) {
                pending.extend(part.0.form.parts());
            }
        }
        names
    }
}
