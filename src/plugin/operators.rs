//! Applies the shell's operators, and the commands that work cell by cell, to the datasets behind handles.

use super::call::Context;
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use crate::elementwise::Operator;
use crate::error::{Error, Result};
use crate::gpu::{Gpu, Timing};
use crate::table::{Binary, Dataset, Function};
use fancy_regex::Regex;
use nu_protocol::Value;
use nu_protocol::ast::{self, Bits, Boolean, Comparison, Math};
use std::sync::Arc;

pub enum Operation {
    Function(Function),
    Binary(Binary, Value),
}

pub fn regex(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| Error::Value(message!("`{pattern:.80}` is not a regular expression: {error}")))
}

pub fn regex_failure(error: fancy_regex::Error) -> Error {
    Error::Value(message!("a regular expression failed: {error}"))
}

pub fn matching(pattern: &Value) -> Outcome<Function> {
    let text = pattern.as_str().map_err(|_| Failure::at(pattern.span(), "a pattern must be plain text"))?;
    let regex = regex(text).map_err(|error| Failure::at(pattern.span(), error))?;
    Ok(Function::Matches(Arc::new(move |text: &str| regex.is_match(text).map_err(regex_failure))))
}

/// Returns the operation on arrays that an operator stands for, if it is a single binary operation.
pub fn binary_of(operator: ast::Operator) -> Option<Binary> {
    use Comparison::*;
    use ast::Operator::{Bits as OfBits, Boolean as Logic, Comparison as Test, Math as Arithmetic};
    Some(Binary::Operator(match operator {
        Arithmetic(Math::Add) => Operator::Add,
        Arithmetic(Math::Subtract) => Operator::Subtract,
        Arithmetic(Math::Multiply) => Operator::Multiply,
        Arithmetic(Math::Divide) => Operator::Divide,
        Arithmetic(Math::FloorDivide) => Operator::FloorDivide,
        Arithmetic(Math::Modulo) => Operator::Modulo,
        Arithmetic(Math::Pow) => Operator::Power,
        Test(Equal) => Operator::Equal,
        Test(NotEqual) => Operator::NotEqual,
        Test(LessThan) => Operator::Less,
        Test(LessThanOrEqual) => Operator::LessOrEqual,
        Test(GreaterThan) => Operator::Greater,
        Test(GreaterThanOrEqual) => Operator::GreaterOrEqual,
        Test(StartsWith) => return Some(Binary::StartsWith),
        Test(EndsWith) => return Some(Binary::EndsWith),
        Logic(Boolean::And) => Operator::And,
        Logic(Boolean::Or) => Operator::Or,
        Logic(Boolean::Xor) => Operator::Xor,
        OfBits(Bits::BitAnd) => Operator::BitAnd,
        OfBits(Bits::BitOr) => Operator::BitOr,
        OfBits(Bits::BitXor) => Operator::BitXor,
        OfBits(Bits::ShiftLeft) => Operator::ShiftLeft,
        OfBits(Bits::ShiftRight) => Operator::ShiftRight,
        _ => return None,
    }))
}

/// Returns the test that an operator negates, such as `in` for `not-in`. `!=` has an operation of its own, and gives
/// `None`.
pub fn opposite(operator: ast::Operator) -> Option<ast::Operator> {
    use Comparison::*;
    let pairs =
        [(NotIn, In), (NotHas, Has), (NotStartsWith, StartsWith), (NotEndsWith, EndsWith), (NotRegexMatch, RegexMatch)];
    pairs
        .into_iter()
        .find(|&(own, _)| operator == ast::Operator::Comparison(own))
        .map(|(_, test)| ast::Operator::Comparison(test))
}

fn operations(operator: ast::Operator, right: Value) -> Outcome<Vec<Operation>> {
    let test = opposite(operator);
    let first = match test.unwrap_or(operator) {
        own if let Some(binary) = binary_of(own) => Operation::Binary(binary, right),
        ast::Operator::Comparison(Comparison::RegexMatch) => Operation::Function(matching(&right)?),
        ast::Operator::Comparison(_) => {
            return Err(Error::Options(message!("{operator} is not supported; use `gpu is-in`")).into());
        }
        _ => {
            let supported =
                "+ - * / // mod ** == != < <= > >= and or xor =~ !~ starts-with ends-with, and those on bits";
            return Err(Error::Options(message!("arrays and columns take {supported}, but not {operator}")).into());
        }
    };
    Ok([first].into_iter().chain(test.map(|_| Operation::Function(Function::Not))).collect())
}

impl Context<'_> {
    /// Applies operations in turn to an array or a table.
    pub fn apply(&self, gpu: &Gpu, mut dataset: Dataset, operations: Vec<Operation>) -> Outcome<Dataset> {
        for operation in operations {
            dataset = match operation {
                Operation::Function(function) => dataset.function(gpu, function),
                Operation::Binary(binary, right) => {
                    dataset.binary(gpu, binary, self.operand(gpu, &right, dataset.is_complex_array())?)
                }
            }?;
        }
        Ok(dataset)
    }

    pub fn operate(&self, left: Value, operator: ast::Operator, right: Value) -> Outcome<Value> {
        // A comparison with null is about the handle and not its cells, so that `if $x != null` works.
        if let (ast::Operator::Comparison(test @ (Comparison::Equal | Comparison::NotEqual)), true) =
            (operator, right.is_nothing())
        {
            return Ok(Value::bool(test == Comparison::NotEqual, self.span));
        }
        let (gpu, dataset) = self.dataset(Handle::of(left.as_custom_value()?, left.span())?, self.span)?;
        // Long work is put off until the result's first use, because the plugin can start no other call until an
        // operator returns.
        let result = self.apply(&gpu.timed(Timing::AtFirstUse), dataset, operations(operator, right)?)?;
        self.output(&gpu, result, true)
    }
}
