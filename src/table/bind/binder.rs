//! Defines [`Binder`], which builds a program step by step, and emits the basic steps that every rule needs.

use super::term::Term;
use crate::columnar::{self, Cell, Chunk, ColumnType, Inference, Meaning, Mixed, NumberType, SpelledDates};
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::remedy::{Message, Remedy};
use crate::shape::DType;
use crate::table::literal::Literal;
use crate::table::operation::Function;
use crate::table::program::{Op, Step, TextOp, Typed};
use foldhash::HashMap;
use std::sync::{Arc, OnceLock};

#[derive(Default)]
pub struct Binder {
    /// The number of the program's inputs.
    inputs: usize,
    pub steps: Vec<Step>,
    /// The bools that say which rows reach the current branch, or the right side of `and` or `or`. No other row may
    /// raise an error.
    pub guard: Option<Typed>,
    /// The column that errors name.
    pub column: Arc<str>,
    /// Whether any step so far can fail for some cells.
    pub may_fail: bool,
    /// Whether the program is for arrays. Their cells are not at hand, so it is not known whether they are all missing.
    pub is_for_arrays: bool,
    /// The conversions that have been emitted, by value and target type, so that none is done twice.
    converted: HashMap<(usize, NumberType), Typed>,
    /// The first request for types that only a pass over the cells can tell. Everything that is bound after it is
    /// discarded.
    pub probe: Option<Probe>,
}

/// A request for a pass over the cells, to infer the types of some values.
pub struct Probe {
    /// The number of steps that it takes to make the values.
    pub steps: usize,
    /// The values whose types are wanted, each with the place to put its type.
    pub values: Vec<(usize, Arc<OnceLock<ColumnType>>)>,
}

impl Binder {
    pub fn new(inputs: usize) -> Self {
        Self { inputs, ..Self::default() }
    }

    fn step_of(&self, value: usize) -> Option<&Step> {
        self.steps.get(value.checked_sub(self.inputs)?)
    }

    /// Appends a step to the program, and returns its output.
    pub fn emit(&mut self, op: Op, inputs: &[Typed], gives: impl Into<NumberType>) -> Typed {
        let output = Typed { value: self.inputs + self.steps.len(), number_type: gives.into() };
        let is_single = match &op {
            Op::Given(literal, _) => literal.shape.is_empty(),
            _ => inputs.iter().all(|input| self.step_of(input.value).is_some_and(|step| step.is_single)),
        };
        let column = self.column.clone();
        self.steps.push(Step {
            op,
            inputs: inputs.into(),
            output,
            is_single,
            column,
            is_about_dates: false,
            frees: Vec::new(),
        });
        output
    }

    /// Emits a step that can fail for some cells. It sees only the rows that any guard lets through.
    pub fn emit_fallible(&mut self, op: Op, inputs: &[Typed], gives: impl Into<NumberType>) -> Typed {
        let mut inputs = inputs.to_vec();
        if let Some(guard) = self.guard {
            inputs[0] = self.emit(Op::Guard, &[inputs[0], guard], inputs[0].number_type);
        }
        self.may_fail = true;
        self.emit(op, &inputs, gives)
    }

    /// Emits a step that raises an error if any of the bools is true.
    pub fn refuse(&mut self, fails: Typed, message: impl Into<Message>) {
        self.emit_fallible(Op::Refuse(message.into()), &[fails], DType::Bool);
    }

    pub fn not(&mut self, bools: Typed) -> Typed {
        self.emit(Op::Function(Function::Not), &[bools], DType::Bool)
    }

    pub fn is_true(&mut self, bools: Typed) -> Typed {
        self.emit(Op::Function(Function::IsTrue), &[bools], DType::Bool)
    }

    pub fn and(&mut self, left: Typed, right: Typed) -> Typed {
        self.emit(Op::Binary(Operator::And.into()), &[left, right], DType::Bool)
    }

    pub fn or(&mut self, left: Typed, right: Typed) -> Typed {
        self.emit(Op::Binary(Operator::Or.into()), &[left, right], DType::Bool)
    }

    /// Emits a missing cell that has no type.
    pub fn missing(&mut self) -> Term {
        self.literal(&Literal::missing().into(), None)
    }

    pub fn plain(&mut self, cell: Cell) -> Term {
        self.literal(&Literal::plain(cell).into(), None)
    }

    /// Returns the step that was emitted last.
    pub fn last_step(&mut self) -> &mut Step {
        self.steps.last_mut().expect("a step has been written")
    }

    /// Emits an operation on the raw cells of one or two terms. Its errors name the first term's column.
    pub fn emit_text(&mut self, op: TextOp, terms: &[&Term], gives: impl Into<NumberType>) -> Typed {
        let texts = [terms[0].as_text(), terms[terms.len() - 1].as_text()];
        let inputs = Vec::from_iter(terms.iter().map(|term| term.cells()));
        // A fill takes no guard, which would hide what it fills. Operations other than parsing fail only for a cell
        // that has no text, such as a list, so they do not set `may_fail`.
        let output = match op {
            TextOp::Fill | TextOp::FillCodes { .. } => self.emit(Op::Text(op, texts), &inputs, gives),
            _ => {
                let could_fail = self.may_fail || matches!(op, TextOp::ParseDates(_) | TextOp::ParseDecimals);
                let output = self.emit_fallible(Op::Text(op, texts), &inputs, gives);
                self.may_fail = could_fail;
                output
            }
        };
        if !terms[0].name.is_empty() {
            self.last_step().column = terms[0].name.clone();
        }
        output
    }

    pub fn literal(&mut self, literal: &Arc<Literal>, part_starts: Option<Arc<[usize]>>) -> Term {
        let op = match literal.cells().filter(|_| literal.shape.is_empty()) {
            Some(cells) => Op::Constant(cells.within(0..1).next().expect("it has a cell").1),
            None => Op::Given(literal.clone(), part_starts),
        };
        let Typed { value, .. } = self.emit(op, &[], literal.column_type.numbers_or_floats());
        Term { literal: Some(literal.clone()), ..Term::raw(value, literal.column_type.clone(), &literal.name) }
    }

    /// Emits one constant number, which its type must hold.
    pub fn constant(&mut self, cell: Cell, number_type: impl Into<NumberType>) -> Typed {
        let (cells, number_type) = (Chunk::of_mixed(Mixed::from_iter([cell])), number_type.into());
        self.emit(Op::Constant(columnar::numbers(&cells, number_type)), &[], number_type)
    }

    /// Returns a term's numbers, and emits a conversion if the term is raw. Fails if the term has no numbers.
    pub fn numbers(&mut self, term: &Term) -> Result<Typed> {
        let number_type = match (term.number_type(), term.single()) {
            (Some(number_type), _) => number_type,
            (None, Some(cell)) => return Err(Error::Type(message!("{cell} is not a number"))),
            (None, None) if term.column_type.is_non_numeric => {
                return Err(Error::Type(
                    Remedy::ReadAsNumbers.after(format!("expected numbers, not {}", term.describe())),
                ));
            }
            (None, None) => term.column_type.number_type(&term.name)?,
        };
        Ok(if term.is_raw { self.convert_by(Op::Numbers, term.cells(), number_type) } else { term.cells() })
    }

    /// Converts numbers to a type that holds them, or to which they may be rounded.
    pub fn convert(&mut self, numbers: Typed, to: impl Into<NumberType>) -> Typed {
        let to = to.into();
        if numbers.number_type == to { numbers } else { self.convert_by(Op::Convert, numbers, to) }
    }

    fn convert_by(&mut self, op: Op, input: Typed, to: NumberType) -> Typed {
        if let Some(&known) = self.converted.get(&(input.value, to)) {
            return known;
        }
        let output = match self.step_of(input.value).map(|step| &step.op) {
            Some(Op::Constant(cell)) => self.emit(Op::Constant(columnar::numbers(cell, to)), &[], to),
            _ => self.emit(op, &[input], to),
        };
        self.converted.insert((input.value, to), output);
        output
    }

    /// Converts decimals to ints if they are typed as ints, and otherwise to the nearest `float64`. Other numbers stay
    /// as they are.
    pub fn without_decimals(&mut self, numbers: Typed) -> Typed {
        self.convert(numbers, NumberType { decimals: None, ..numbers.number_type })
    }

    /// Returns a term's bools, or fails if it has another type. `taker` names what needs the bools, for the message.
    pub fn bools(&mut self, term: &Term, taker: &'static str) -> Result<Typed> {
        let numbers = self.numbers(term)?;
        match numbers.number_type.dtype {
            DType::Bool => Ok(numbers),
            _ if term.is_untyped() => Ok(self.convert(numbers, DType::Bool)),
            DType::Float64 if self.is_for_arrays => Ok(self.emit(Op::Bools(taker), &[numbers], DType::Bool)),
            other => Err(elementwise::not_bools(taker, other)),
        }
    }

    /// Returns the types of some values, as all their cells decide. If a pass has not found them yet, this asks for one
    /// and returns blank types.
    pub fn inferred(&mut self, values: Vec<(usize, Arc<OnceLock<ColumnType>>)>) -> Vec<ColumnType> {
        let blank = || Inference::default().column_type();
        let types = values.iter().map(|(_, known)| known.get().cloned().unwrap_or_else(blank)).collect();
        if self.probe.is_none() && values.iter().any(|(_, known)| known.get().is_none()) {
            self.probe = Some(Probe { steps: self.steps.len(), values });
        }
        types
    }
}

/// Returns the type of text that an operation has made. That type must not depend on the cells.
pub fn computed_text() -> ColumnType {
    let text = Inference::of(&Chunk::new(arrow_array::StringViewArray::from(vec!["text"]), Meaning::Text));
    ColumnType { spelled_dates: SpelledDates::Some, ..text.column_type() }
}

pub fn computed_text_like(original: &Term) -> ColumnType {
    ColumnType { has_own_order: original.column_type.has_own_order, ..computed_text() }
}
