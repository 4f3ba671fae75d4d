//! Applies the shell's operators to slots.

use super::compiler::Compiler;
use super::known::has_handle;
use super::slot::{Run, Slot, Stop, refuse};
use super::text::{contains, matches_pattern};
use crate::elementwise::Operator as Own;
use crate::plugin::cellwise::members;
use crate::plugin::operators::{binary_of, matching, opposite};
use crate::table::{Binary, CellFunction, Expr, Function};
use nu_protocol::ast::{Bits, Boolean, Comparison, Math, Operator, RangeInclusion};
use nu_protocol::engine::EngineState;
use nu_protocol::{Range, Span, Value};
use std::ops::Bound;

/// Applies an operator to two plain values, as the shell does.
fn of_values(left: &Value, operator: Operator, right: &Value, span: Span) -> Run<Value> {
    use Comparison::*;
    let apply = match operator {
        Operator::Comparison(test @ (RegexMatch | NotRegexMatch)) => {
            return Ok(left.regex_match(&EngineState::new(), span, right, test == NotRegexMatch, span)?);
        }
        Operator::Comparison(Equal) => Value::eq,
        Operator::Comparison(NotEqual) => Value::ne,
        Operator::Comparison(LessThan) => Value::lt,
        Operator::Comparison(LessThanOrEqual) => Value::lte,
        Operator::Comparison(GreaterThan) => Value::gt,
        Operator::Comparison(GreaterThanOrEqual) => Value::gte,
        Operator::Comparison(In) => Value::r#in,
        Operator::Comparison(NotIn) => Value::not_in,
        Operator::Comparison(Has) => Value::has,
        Operator::Comparison(NotHas) => Value::not_has,
        Operator::Comparison(StartsWith) => Value::starts_with,
        Operator::Comparison(NotStartsWith) => Value::not_starts_with,
        Operator::Comparison(EndsWith) => Value::ends_with,
        Operator::Comparison(NotEndsWith) => Value::not_ends_with,
        Operator::Math(Math::Add) => Value::add,
        Operator::Math(Math::Subtract) => Value::sub,
        Operator::Math(Math::Multiply) => Value::mul,
        Operator::Math(Math::Divide) => Value::div,
        Operator::Math(Math::FloorDivide) => Value::floor_div,
        Operator::Math(Math::Modulo) => Value::modulo,
        Operator::Math(Math::Pow) => Value::pow,
        Operator::Math(Math::Concatenate) => Value::concat,
        Operator::Boolean(Boolean::And) => Value::and,
        Operator::Boolean(Boolean::Or) => Value::or,
        Operator::Boolean(Boolean::Xor) => Value::xor,
        Operator::Bits(Bits::BitAnd) => Value::bit_and,
        Operator::Bits(Bits::BitOr) => Value::bit_or,
        Operator::Bits(Bits::BitXor) => Value::bit_xor,
        Operator::Bits(Bits::ShiftLeft) => Value::bit_shl,
        Operator::Bits(Bits::ShiftRight) => Value::bit_shr,
        Operator::Assignment(_) => unreachable!("the shell compiles an assignment to other instructions"),
    };
    Ok(apply(left, span, right, span)?)
}

/// Returns a test of whether a number lies between two ends, at a whole number of steps from the start. The test is
/// false for a missing cell.
fn in_range(number: &Expr, start: Expr, step: Option<Expr>, end: Bound<Expr>, is_falling: bool) -> Expr {
    let [inclusive, exclusive] =
        if is_falling { [Own::GreaterOrEqual, Own::Greater] } else { [Own::LessOrEqual, Own::Less] };
    let has_started = start.binary(inclusive.into(), number);
    let is_within = match end {
        Bound::Included(end) => has_started.and(number.binary(inclusive.into(), &end)),
        Bound::Excluded(end) => has_started.and(number.binary(exclusive.into(), &end)),
        Bound::Unbounded => has_started,
    };
    let is_on_step = match step {
        None => number.clone().floor().eq(number.clone()),
        Some(step) => (number.clone() - start).modulo(step).eq(0),
    };
    is_within.and(is_on_step).function(Function::IsTrue)
}

impl Compiler<'_> {
    pub fn not(&self, slot: &Slot, span: Span) -> Run<Slot> {
        match slot.as_value().filter(|_| !slot.is_handle()) {
            Some(value) => Ok(Value::bool(!value.as_bool()?, span).into()),
            None => Ok((!self.cell(slot, span)?).into()),
        }
    }

    /// Joins tests with `and` or with `or`. They form a balanced tree, so that many tests do not make a deep
    /// expression.
    pub fn join(&self, mut tests: Vec<Slot>, operator: Boolean, span: Span) -> Run<Slot> {
        if tests.len() < 2 {
            return Ok(tests.pop().unwrap_or(Value::bool(operator == Boolean::And, span).into()));
        }
        let later = self.join(tests.split_off(tests.len() / 2), operator, span)?;
        self.operate(&self.join(tests, operator, span)?, Operator::Boolean(operator), &later, span)
    }

    pub fn operate(&self, left: &Slot, operator: Operator, right: &Slot, span: Span) -> Run<Slot> {
        if let Some((left_value, right_value)) = left.known().zip(right.known()) {
            if left.is_handle() && binary_of(operator).is_some() {
                return Ok(self.adopt(self.call.operate(left_value, operator, right_value)?));
            }
            if ![&left_value, &right_value].into_iter().any(has_handle) {
                return Ok(of_values(&left_value, operator, &right_value, span)?.into());
            }
        }
        if let Some(test) = opposite(operator) {
            return self.not(&self.operate(left, test, right, span)?, span);
        }
        let cells = || Ok::<_, Stop>([self.cell_or_missing(left, span)?, self.cell_or_missing(right, span)?]);
        let result = match (operator, binary_of(operator)) {
            (Operator::Comparison(Comparison::In), _) => return self.is_in(left, right, span),
            (Operator::Comparison(Comparison::Has), _) => return self.is_in(right, left, span),
            (Operator::Comparison(Comparison::RegexMatch), _) => match right.as_value() {
                Some(pattern) => self.cell(left, span)?.function(matching(pattern)?),
                None => matches_pattern(cells()?),
            },
            (Operator::Math(Math::Concatenate), _) => match left.items().zip(right.items()) {
                Some((first, later)) => return Ok(Slot::List([first, later].concat().into())),
                None => Expr::of_cells(CellFunction::concatenation(), cells()?),
            },
            (_, Some(Binary::Operator(test @ (Own::Equal | Own::NotEqual)))) => {
                self.cell(left, span)?.binary(Binary::Shell(test), &self.cell(right, span)?)
            }
            (Operator::Boolean(_), Some(logic)) => {
                let side = |slot: &Slot| if slot.is_null() { Ok(Expr::missing()) } else { self.operand(slot, span) };
                side(left)?.binary(logic, &side(right)?)
            }
            (_, Some(binary)) => {
                let binary = match binary {
                    Binary::Operator(
                        own @ (Own::Add | Own::Multiply | Own::Divide | Own::FloorDivide | Own::Modulo),
                    ) => Binary::Shell(own),
                    other => other,
                };
                self.operand(left, span)?.binary(binary, &self.operand(right, span)?)
            }
            (_, None) => return refuse(span, format!("`{operator}` cannot be compiled")),
        };
        Ok(result.into())
    }

    fn is_in(&self, item: &Slot, collection: &Slot, span: Span) -> Run<Slot> {
        if let (Slot::Row, Some(Value::String { val, .. }), Some(table)) = (collection, item.as_value(), self.table) {
            if !table.names().contains(&val.as_str()) {
                return Ok(Value::bool(false, span).into());
            }
            let doubt = format!(
                "a row that lacks `{val}` cannot be told from one that has null there; compare the cell with null"
            );
            return Ok(Expr::from(true).after(vec![Expr::failure(Expr::column(val).eq(Expr::null()), doubt)]).into());
        }
        let cell = self.cell_or_missing(item, span)?;
        let among = |list: &Value| members(self.call, self.gpu, list);
        Ok(Slot::Cell(match (collection, collection.known()) {
            (_, Some(Value::Range { val, .. })) => match *val {
                Range::IntRange(ints) => {
                    let step = (ints.step().abs() != 1).then(|| ints.step().into());
                    in_range(&cell, ints.start().into(), step, ints.end().map(Expr::from), ints.step() < 0)
                }
                Range::FloatRange(floats) => in_range(
                    &cell,
                    floats.start().into(),
                    Some(floats.step().into()),
                    floats.end().map(Expr::from),
                    floats.step() < 0.0,
                ),
            },
            (_, Some(list @ (Value::List { .. } | Value::Custom { .. }))) => {
                cell.function(Function::IsAmong(among(&list)?))
            }
            (Slot::Range(ends, inclusion), _) => {
                // To the shell, an end that is null has been left out.
                let [start, last] =
                    [self.cell_or_missing(&ends[0], span)?.fill(0), self.cell_or_missing(&ends[1], span)?];
                let way = |end, is_falling| in_range(&cell, start.clone(), Some(1.into()), end, is_falling);
                let end = if *inclusion == RangeInclusion::Inclusive { Bound::Included } else { Bound::Excluded }(
                    last.clone(),
                );
                let bounded = Expr::when(last.clone().lt(start.clone()), way(end.clone(), true), way(end, false));
                Expr::when(last.eq(Expr::null()), way(Bound::Unbounded, false), bounded)
            }
            (Slot::List(items), _) => {
                let equals = |other: &Slot| self.operate(item, Operator::Comparison(Comparison::Equal), other, span);
                return self.join(items.iter().map(equals).collect::<Run<_>>()?, Boolean::Or, span);
            }
            _ if let Some(fields) = collection.fields() => {
                let names = fields.into_iter().map(|(name, _)| Value::string(name, span));
                cell.function(Function::IsIn(among(&Value::list(names.collect(), span))?))
            }
            _ => contains([self.cell(collection, span)?, cell], false),
        }))
    }
}
