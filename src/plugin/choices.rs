//! Lists the words that some flags take. Both the commands and their completions read them here.

use crate::order::Method;
use crate::reduction::{Nan, Order};
use crate::table::Interval;

pub type Choices<T> = &'static [(&'static str, T)];

pub const NAN: Choices<Nan> = &[("skip", Nan::Skip), ("propagate", Nan::Propagate)];
pub const METHODS: Choices<Method> =
    &[("linear", Method::Linear), ("lower", Method::Lower), ("higher", Method::Higher), ("nearest", Method::Nearest)];
pub const ORDERS: Choices<Order> = &[("1", Order::One), ("2", Order::Two), ("inf", Order::Infinity)];
pub const STEPS: Choices<Interval> = &[
    ("day", Interval::DAY),
    ("week", Interval::WEEK),
    ("month", Interval::MONTH),
    ("quarter", Interval::QUARTER),
    ("year", Interval::YEAR),
];
/// The decimal marks, each with whether it is a comma.
pub const DECIMAL_MARKS: Choices<bool> = &[(".", false), (",", true)];

pub fn words<T>(choices: Choices<T>) -> impl Iterator<Item = &'static str> {
    choices.iter().map(|choice| choice.0)
}
