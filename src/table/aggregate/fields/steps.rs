//! Converts the formulas of fields to and from the steps of a stored state. The names of the steps cannot change once
//! they are released.

use super::split::measure_name;
use crate::columnar::{restore_keys, store_keys};
use crate::elementwise::{Operator, Places};
use crate::error::{Error, Result};
use crate::exact::stored::{Formulas, KeyColumn, Step, damaged};
use crate::table::expr::{Expr, Form};
use crate::table::literal::Literal;
use crate::table::operation::{Binary, Compound, Function};
use std::collections::HashMap;
use std::sync::Arc;

/// The prefix of the name of an operator that has the meaning that Nushell gives it.
const SHELL: &str = "nu ";

const OPERATORS: &[(&str, Operator)] = &[
    ("+", Operator::Add),
    ("-", Operator::Subtract),
    ("*", Operator::Multiply),
    ("/", Operator::Divide),
    ("//", Operator::FloorDivide),
    ("mod", Operator::Modulo),
    ("**", Operator::Power),
    ("<", Operator::Less),
    ("<=", Operator::LessOrEqual),
    (">", Operator::Greater),
    (">=", Operator::GreaterOrEqual),
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("and", Operator::And),
    ("or", Operator::Or),
    ("xor", Operator::Xor),
];

fn binaries() -> impl Iterator<Item = (String, Binary)> {
    let both = |&(name, operator): &(&str, Operator)| {
        [(name.into(), operator.into()), (format!("{SHELL}{name}"), Binary::Shell(operator))]
    };
    let others = [
        ("fill", Binary::Fill { nan_too: false }),
        ("fill nan", Binary::Fill { nan_too: true }),
        ("at least", Binary::AtLeast),
        ("at most", Binary::AtMost),
        ("mask", Binary::Mask),
    ];
    OPERATORS.iter().flat_map(both).chain(others.map(|(name, binary)| (name.into(), binary)))
}

fn functions() -> impl Iterator<Item = (&'static str, Function)> {
    use Function::*;
    [
        ("abs", Abs),
        ("sqrt", Sqrt),
        ("exp", Exp),
        ("ln", Ln),
        ("round", Round),
        ("ceil", Ceil),
        ("floor", Floor),
        ("not", Not),
        ("is nan", IsNan),
        ("is true", IsTrue),
        ("is empty", IsEmpty),
        ("truncate", Truncate),
        ("ints as floats", IntsAsFloats),
    ]
    .into_iter()
}

#[derive(Default)]
struct Writer {
    steps: Vec<Step>,
    /// The step that has been written for each subexpression, by its address.
    written: HashMap<usize, usize>,
}

impl Writer {
    fn write(&mut self, expr: &Expr) -> Result<usize> {
        let address = Arc::as_ptr(&expr.0) as usize;
        if let Some(&known) = self.written.get(&address) {
            return Ok(known);
        }
        let of = expr.0.form.parts().iter().map(|part| self.write(part)).collect::<Result<Vec<_>>>()?;
        let unfit = || {
            Error::Options("a partial state holds only arithmetic, comparisons and choices over statistics; work out the rest after merging".into())
        };
        self.steps.push(match &expr.0.form {
            Form::Column(name) => {
                Step::State((0..).find(|&place| measure_name(place) == *name).expect("it is a measure"))
            }
            Form::Literal(literal) if !literal.adapts && literal.column_type.is_blank => {
                Step::Apply("missing".into(), of)
            }
            Form::Literal(literal) => {
                let cell = literal.single().filter(|_| literal.adapts).ok_or_else(unfit)?;
                Step::Value(store_keys("", &[cell].into_iter().collect(), false)?.values.remove(0))
            }
            Form::Function(_, Function::RoundTo(places)) => Step::RoundTo(of[0], places.get().into()),
            Form::Function(_, Function::Cast(dtype)) => Step::Cast(of[0], dtype.to_string()),
            Form::Function(_, function) => {
                Step::Apply(functions().find(|(_, own)| own.is_same(function)).ok_or_else(unfit)?.0.into(), of)
            }
            Form::Binary(_, binary, _) => {
                Step::Apply(binaries().find(|(_, own)| own == binary).ok_or_else(unfit)?.0, of)
            }
            Form::Compound(Compound::Choice, _) => Step::Apply("if".into(), of),
            Form::Compound(Compound::Sequence, _) => Step::Apply("last of".into(), of),
            Form::Compound(Compound::Failure(message), _) => Step::FailIf(of[0], message.to_string()),
            _ => return Err(unfit()),
        });
        self.written.insert(address, self.steps.len() - 1);
        Ok(self.steps.len() - 1)
    }
}

pub fn store(formulas: &[(String, Expr)]) -> Result<Formulas> {
    let mut writer = Writer::default();
    let field = |(name, formula): &(String, Expr)| {
        Ok((name.clone(), writer.write(formula).map_err(|error| error.in_field(name))?))
    };
    Ok(Formulas { fields: formulas.iter().map(field).collect::<Result<_>>()?, steps: writer.steps })
}

/// Rebuilds the formula of each field from stored steps. `states` is the number of states that the steps may refer to.
pub fn restore(Formulas { steps, fields }: &Formulas, states: usize) -> Result<Vec<(String, Expr)>> {
    let mut made = Vec::<Expr>::new();
    let earlier = |made: &[Expr], step: usize| {
        made.get(step).cloned().ok_or_else(|| damaged("a formula names a step that it lacks"))
    };
    for step in steps {
        made.push(match step {
            &Step::State(place) if place < states => Expr::column(&measure_name(place)),
            Step::State(_) => return Err(damaged("a formula names a state that it lacks")),
            Step::Value(value) => {
                let cells = restore_keys(&KeyColumn { values: vec![value.clone()], ..KeyColumn::default() })?;
                Expr::literal(Literal::plain(cells.get(0)))
            }
            &Step::RoundTo(of, places) => earlier(&made, of)?.function(Function::RoundTo(Places::new(places)?)),
            Step::Cast(of, dtype) => earlier(&made, *of)?.cast(dtype.parse()?),
            Step::FailIf(of, message) => Expr::failure(earlier(&made, *of)?, message.clone()),
            Step::Apply(name, of) => {
                applied(name, of.iter().map(|&step| earlier(&made, step)).collect::<Result<_>>()?)?
            }
        });
    }
    fields.iter().map(|(name, step)| Ok((name.clone(), earlier(&made, *step)?))).collect()
}

/// Applies the operation with a stored name to the expressions `parts`.
fn applied(name: &str, parts: Vec<Expr>) -> Result<Expr> {
    Ok(match (name, &parts[..]) {
        ("missing", []) => Expr::missing(),
        ("if", [_, _, _]) => Expr::compound(Compound::Choice, parts),
        ("last of", [_, ..]) => Expr::compound(Compound::Sequence, parts),
        (_, [only]) if let Some((_, function)) = functions().find(|(own, _)| *own == name) => only.function(function),
        (_, [left, right]) if let Some((_, binary)) = binaries().find(|(own, _)| own == name) => {
            left.binary(binary, right)
        }
        _ => return Err(damaged(format!("`{name:.40}` is no operation on {} values", parts.len()))),
    })
}
