//! The shell's operators, and the commands that work cell by cell, on handles and on symbols alike.

use super::call::Context;
use super::condition::plain_bool;
use super::failure::{Failure, Outcome};
use super::handle::Handle;
use super::symbol::Symbol;
use crate::elementwise::Operator;
use crate::error::Error;
use crate::gpu::{Gpu, Timing};
use crate::table::{Binary, Dataset, Function};
use nu_protocol::Value;
use nu_protocol::ast::{self, Boolean, Comparison, Math};
use std::sync::Arc;

pub enum Operation {
    Function(Function),
    Binary(Binary, Value),
}

fn matching(pattern: &Value) -> Outcome<Function> {
    let text = pattern.as_str().map_err(|_| Failure::at(pattern.span(), "a pattern must be plain text"))?;
    let regex = fancy_regex::Regex::new(text)
        .map_err(|error| Failure::at(pattern.span(), format!("this is not a regular expression: {error}")))?;
    let matches = move |text: &str| {
        regex.is_match(text).map_err(|error| Error::Value(message!("a regular expression failed: {error}")))
    };
    Ok(Function::Matches(Arc::new(matches)))
}

fn operations(operator: ast::Operator, right: Value) -> Outcome<Vec<Operation>> {
    use Comparison::*;
    use ast::Operator::{Boolean as Logic, Comparison as Test, Math as Arithmetic};
    let binary = |operation: Binary| Operation::Binary(operation, right.clone());
    let first = match operator {
        Arithmetic(Math::Add) => binary(Operator::Add.into()),
        Arithmetic(Math::Subtract) => binary(Operator::Subtract.into()),
        Arithmetic(Math::Multiply) => binary(Operator::Multiply.into()),
        Arithmetic(Math::Divide) => binary(Operator::Divide.into()),
        Arithmetic(Math::FloorDivide) => binary(Operator::FloorDivide.into()),
        Arithmetic(Math::Modulo) => binary(Operator::Modulo.into()),
        Test(Equal) => binary(Operator::Equal.into()),
        Test(NotEqual) => binary(Operator::NotEqual.into()),
        Test(LessThan) => binary(Operator::Less.into()),
        Test(LessThanOrEqual) => binary(Operator::LessOrEqual.into()),
        Test(GreaterThan) => binary(Operator::Greater.into()),
        Test(GreaterThanOrEqual) => binary(Operator::GreaterOrEqual.into()),
        Test(StartsWith | NotStartsWith) => binary(Binary::StartsWith),
        Test(EndsWith | NotEndsWith) => binary(Binary::EndsWith),
        Test(RegexMatch | NotRegexMatch) => Operation::Function(matching(&right)?),
        Logic(Boolean::And) => binary(Operator::And.into()),
        Logic(Boolean::Or) => binary(Operator::Or.into()),
        Logic(Boolean::Xor) => binary(Operator::Xor.into()),
        Test(In | NotIn | Has | NotHas) => {
            return Err(Error::Options(message!("{operator} is not supported; use `gpu is-in`")).into());
        }
        other => {
            let supported = "+ - * / // mod == != < <= > >= and or xor =~ !~ starts-with ends-with";
            return Err(Error::Options(message!("arrays and columns take {supported}, but not {other}")).into());
        }
    };
    let is_negated = matches!(operator, Test(NotStartsWith | NotEndsWith | NotRegexMatch));
    Ok([first].into_iter().chain(is_negated.then_some(Operation::Function(Function::Not))).collect())
}

impl Context<'_> {
    /// Applies operations in turn to what is `first`, within the expressions that a symbol belongs with.
    pub fn extend(&self, beside: Symbol, first: &Value, operations: Vec<Operation>) -> Outcome<Value> {
        let mut expression = self.expression(beside, first)?;
        for operation in operations {
            expression = match operation {
                Operation::Function(function) => expression.function(function),
                Operation::Binary(binary, right) => expression.binary(binary, &self.expression(beside, &right)?),
            };
        }
        expression.check_depth()?;
        self.store.symbols.add(beside, expression, self.span)
    }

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
        if let Some(symbol) = Symbol::of(&left).or(Symbol::of(&right)) {
            if let (ast::Operator::Boolean(_) | ast::Operator::Math(_), Value::Bool { .. }) = (operator, &right) {
                return Err(plain_bool(right.span()));
            }
            return self.extend(symbol, &left, operations(operator, right)?);
        }
        // So that `if $x != null` works.
        if let (ast::Operator::Comparison(test @ (Comparison::Equal | Comparison::NotEqual)), true) =
            (operator, right.is_nothing())
        {
            return Ok(Value::bool(test == Comparison::NotEqual, self.span));
        }
        let (gpu, dataset) = self.dataset(Handle::of(left.as_custom_value()?, left.span())?, self.span)?;
        // Until an operator returns, the plugin can start no other call.
        let result = self.apply(&gpu.timed(Timing::AtFirstUse), dataset, operations(operator, right)?)?;
        self.output(&gpu, result, true)
    }
}
