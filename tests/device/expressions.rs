//! Random conditions and new columns, over cells that may be missing, against a plain evaluation row by row.

use crate::arrays::{cells_of, devices};
use crate::data::Random;
use crate::table_files::{self, EXTENSIONS, Row};
use crate::tables::{streaming, write};
use nu_plugin_gpu::elementwise::Operator::{self, *};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals;
use nu_plugin_gpu::reduction::Reduction;
use nu_plugin_gpu::table::{Expr, Scope, Table};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};
use std::cell::Cell as Counter;
use std::cmp::Ordering;
use tempfile::TempDir;

const NAMES: [&str; 5] = ["row", "word", "small", "large", "float"];
const WORDS: [&str; 4] = ["a", "ab", "b", "longer than twelve bytes"];
const COMPARISONS: [Operator; 6] = [Less, LessOrEqual, Greater, GreaterOrEqual, Equal, NotEqual];

#[derive(Clone, Debug)]
enum Tree {
    Column(usize),
    Constant(Value),
    Unary(Unary, Box<Tree>),
    Binary(Box<Tree>, Binary, Box<Tree>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Binary {
    Operator(Operator),
    StartsWith,
    Fill,
    AtLeast,
}

impl From<Operator> for Binary {
    fn from(operator: Operator) -> Self {
        Self::Operator(operator)
    }
}

#[derive(Clone, Copy, Debug)]
enum Unary {
    Abs,
    Floor,
    Multiple(i64),
    IsNan,
    Not,
}

#[derive(Clone, Debug, PartialEq)]
enum Cell {
    Missing,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

/// An overflow, or an int divided by zero.
#[derive(Debug, PartialEq)]
struct Fault;

impl Cell {
    fn of(value: &Value) -> Self {
        let number = || value.as_i64().map(Self::Int).or(value.as_f64().map(Self::Float));
        value.as_str().map(|text| Self::Text(text.into())).or_else(number).unwrap_or(Self::Missing)
    }

    fn float(&self) -> f64 {
        match *self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
            _ => unreachable!("it is a number"),
        }
    }

    fn bits(&self) -> crate::data::Cell {
        match *self {
            Self::Missing => None,
            Self::Bool(value) => Some([value.into(), 0]),
            Self::Int(int) => Some([int as u64, 0]),
            Self::Float(float) => Some([if float.is_nan() { f64::NAN } else { float }.to_bits(), 0]),
            Self::Text(_) => unreachable!("no text is computed"),
        }
    }
}

fn of_ints(a: i64, operator: Operator, b: i64) -> Option<i64> {
    let floor = || a.checked_div(b).map(|quotient| quotient - i64::from(a % b != 0 && (a < 0) != (b < 0)));
    match operator {
        Add => a.checked_add(b),
        Subtract => a.checked_sub(b),
        Multiply => a.checked_mul(b),
        FloorDivide => floor(),
        _ => floor().map(|quotient| a.wrapping_sub(quotient.wrapping_mul(b))),
    }
}

/// For two cells that are there.
fn of_cells(a: Cell, operation: Binary, b: Cell) -> Result<Cell, Fault> {
    let order = match (&a, &b) {
        (Cell::Text(a), Cell::Text(b)) if operation == Binary::StartsWith => return Ok(Cell::Bool(a.starts_with(b))),
        (Cell::Text(a), Cell::Text(b)) => Some(a.cmp(b)),
        (Cell::Bool(a), Cell::Bool(b)) => Some(a.cmp(b)),
        (Cell::Int(a), Cell::Int(b)) => Some(a.cmp(b)),
        _ => a.float().partial_cmp(&b.float()),
    };
    Ok(match (operation, &a, &b) {
        (Binary::Operator(Less), ..) => Cell::Bool(order.is_some_and(Ordering::is_lt)),
        (Binary::Operator(LessOrEqual), ..) => Cell::Bool(order.is_some_and(Ordering::is_le)),
        (Binary::Operator(Greater), ..) => Cell::Bool(order.is_some_and(Ordering::is_gt)),
        (Binary::Operator(GreaterOrEqual), ..) => Cell::Bool(order.is_some_and(Ordering::is_ge)),
        (Binary::Operator(Equal), ..) => Cell::Bool(order == Some(Ordering::Equal)),
        (Binary::Operator(NotEqual | Xor), ..) => Cell::Bool(order != Some(Ordering::Equal)),
        (Binary::Operator(And | Or), ..) => b,
        (Binary::AtLeast, ..) => order.map_or(Cell::Float(f64::NAN), |order| if order.is_lt() { b } else { a }),
        (Binary::Operator(Divide), ..) => Cell::Float(a.float() / b.float()),
        (Binary::Operator(operator), &Cell::Int(a), &Cell::Int(b)) => Cell::Int(of_ints(a, operator, b).ok_or(Fault)?),
        (Binary::Operator(Add), ..) => Cell::Float(a.float() + b.float()),
        (Binary::Operator(Subtract), ..) => Cell::Float(a.float() - b.float()),
        (Binary::Operator(Multiply), ..) => Cell::Float(a.float() * b.float()),
        _ => unreachable!("{operation:?} is not generated for {a:?}"),
    })
}

impl Tree {
    fn of_row(&self, row: &Row) -> Result<Cell, Fault> {
        match self {
            Self::Column(index) => Ok(Cell::of(&row[*index])),
            Self::Constant(value) => Ok(Cell::of(value)),
            Self::Unary(function, input) => Ok(match (*function, input.of_row(row)?) {
                (_, Cell::Missing) => Cell::Missing,
                (Unary::Abs, Cell::Int(int)) => Cell::Int(int.checked_abs().ok_or(Fault)?),
                (Unary::Multiple(step), Cell::Int(int)) => {
                    Cell::Int(int.checked_sub(int.rem_euclid(step)).ok_or(Fault)?)
                }
                (Unary::Abs, number) => Cell::Float(number.float().abs()),
                (Unary::Floor, number) => Cell::Float(number.float().floor()),
                (Unary::IsNan, number) => Cell::Bool(number.float().is_nan()),
                (_, bool) => Cell::Bool(bool == Cell::Bool(false)),
            }),
            Self::Binary(left, operation, right) => {
                let deciding =
                    [(And, false), (Or, true)].into_iter().find(|&(operator, _)| *operation == operator.into());
                let decides = |cell: &Cell| deciding.is_some_and(|(_, value)| *cell == Cell::Bool(value));
                let a = left.of_row(row)?;
                if decides(&a) {
                    return Ok(a);
                }
                match (a, right.of_row(row)?) {
                    (a, _) if matches!(**right, Self::Constant(Value::Null)) => {
                        Ok(Cell::Bool((a == Cell::Missing) == (*operation == Equal.into())))
                    }
                    (_, b) if decides(&b) => Ok(b),
                    (a, b) if matches!(operation, Binary::Fill) => Ok(if a == Cell::Missing { b } else { a }),
                    (Cell::Missing, _) | (_, Cell::Missing) => Ok(Cell::Missing),
                    (a, b) => of_cells(a, *operation, b),
                }
            }
        }
    }

    /// A row that one side of `and` does not pass is dropped before the other sees it.
    fn passes(&self, row: &Row) -> Result<bool, Fault> {
        match self {
            Self::Binary(left, Binary::Operator(And), right) => Ok(left.passes(row)? && right.passes(row)?),
            _ => Ok(self.of_row(row)? == Cell::Bool(true)),
        }
    }

    fn expr(&self) -> Expr {
        match self {
            Self::Column(index) => Expr::column(NAMES[*index]),
            Self::Constant(value) => match Cell::of(value) {
                Cell::Int(int) => int.into(),
                Cell::Float(float) => float.into(),
                Cell::Text(text) => text.as_str().into(),
                _ => Expr::null(),
            },
            Self::Binary(left, operation, right) => {
                let (left, right) = (left.expr(), right.expr());
                match operation {
                    Binary::Operator(Add) => left + right,
                    Binary::Operator(Subtract) => left - right,
                    Binary::Operator(Multiply) => left * right,
                    Binary::Operator(Divide) => left / right,
                    Binary::Operator(FloorDivide) => left.floor_div(right),
                    Binary::Operator(Modulo) => left.modulo(right),
                    Binary::Operator(Less) => left.lt(right),
                    Binary::Operator(LessOrEqual) => left.le(right),
                    Binary::Operator(Greater) => left.gt(right),
                    Binary::Operator(GreaterOrEqual) => left.ge(right),
                    Binary::Operator(Equal) => left.eq(right),
                    Binary::Operator(NotEqual) => left.ne(right),
                    Binary::Operator(And) => left.and(right),
                    Binary::Operator(Or) => left.or(right),
                    Binary::Operator(_) => left.xor(right),
                    Binary::StartsWith => left.starts_with(right),
                    Binary::Fill => left.fill(right),
                    Binary::AtLeast => left.at_least(right),
                }
            }
            Self::Unary(Unary::Abs, input) => input.expr().abs(),
            Self::Unary(Unary::Floor, input) => input.expr().floor(),
            Self::Unary(Unary::Multiple(step), input) => input.expr().floor_to(*step).unwrap(),
            Self::Unary(Unary::IsNan, input) => input.expr().is_nan(),
            Self::Unary(Unary::Not, input) => !input.expr(),
        }
    }
}

type Trees = BoxedStrategy<Tree>;

fn constants(values: Vec<Value>) -> Trees {
    select(values).prop_map(Tree::Constant).boxed()
}

fn unary(functions: Vec<Unary>, input: Trees) -> Trees {
    (select(functions), input).prop_map(|(function, input)| Tree::Unary(function, input.into())).boxed()
}

fn binary(
    left: Trees,
    operations: impl IntoIterator<Item = impl Into<Binary>>,
    right: impl Strategy<Value = Tree> + 'static,
) -> Trees {
    let operations: Vec<Binary> = operations.into_iter().map(Into::into).collect();
    (left, select(operations), right)
        .prop_map(|(left, operation, right)| Tree::Binary(left.into(), operation, right.into()))
        .boxed()
}

/// Trees of ints, of floats and of bools. As in the shell, no operator has a constant on its left.
fn trees(depth: usize) -> [Trees; 3] {
    let (int, float) =
        (constants(vec![json!(-3), json!(1), json!(2)]), constants(vec![json!(0.0), json!(0.1), json!(-2.5)]));
    let (word, text) = (Just(Tree::Column(1)).boxed(), constants(WORDS.map(Value::from).into()));
    let of_text =
        prop_oneof![binary(word.clone(), COMPARISONS, text.clone()), binary(word.clone(), [Binary::StartsWith], text)]
            .boxed();
    let Some([ints, floats, bools]) = depth.checked_sub(1).map(trees) else {
        return [
            prop_oneof![3 => Just(Tree::Column(2)), 1 => Just(Tree::Column(3))].boxed(),
            Just(Tree::Column(4)).boxed(),
            of_text,
        ];
    };
    let numbers = prop_oneof![ints.clone(), floats.clone()].boxed();
    let any_number = prop_oneof![2 => numbers.clone(), 1 => int.clone(), 1 => float.clone()].boxed();
    let (any_int, any_float) = (prop_oneof![ints.clone(), int].boxed(), prop_oneof![floats.clone(), float].boxed());
    let choices = [Binary::Fill, Binary::AtLeast];
    [
        prop_oneof![
            3 => ints.clone(),
            3 => binary(ints.clone(), [Add, Subtract, Multiply, FloorDivide, Modulo], any_int.clone()),
            1 => binary(ints.clone(), choices, any_int),
            1 => unary(vec![Unary::Abs, Unary::Multiple(3)], ints),
        ]
        .boxed(),
        prop_oneof![
            floats.clone(),
            binary(floats.clone(), [Add, Subtract, Multiply], any_number.clone()),
            binary(numbers.clone(), [Divide], any_number.clone()),
            binary(floats.clone(), choices, any_float),
            unary(vec![Unary::Abs, Unary::Floor], floats.clone()),
        ]
        .boxed(),
        prop_oneof![
            1 => of_text,
            4 => binary(numbers.clone(), COMPARISONS, any_number),
            1 => binary(prop_oneof![numbers, word, bools.clone()].boxed(), [Equal, NotEqual], constants(vec![Value::Null])),
            5 => binary(bools.clone(), [And, Or, Xor], bools.clone()),
            1 => unary(vec![Unary::IsNan], floats),
            1 => unary(vec![Unary::Not], bools),
        ]
        .boxed(),
    ]
}

/// Only the last row shows that `float` is no column of ints, so a streamed table must start again.
fn table(seed: u64, count: usize) -> Vec<Row> {
    let mut random = Random(seed);
    let mut row = |number: usize| {
        let small = random.below(19) as i64 - 9;
        let cells = [
            json!(WORDS[random.below(4) as usize]),
            json!(small),
            json!(random.next() as i64 >> 28),
            json!(random.below(7) as i64 - 3),
        ];
        [json!(number)]
            .into_iter()
            .chain(cells.map(|cell| if random.below(5) == 0 { Value::Null } else { cell }))
            .collect()
    };
    (0..count).map(&mut row).chain([vec![json!(count), json!("b"), json!(1), json!(2), json!(0.3)]]).collect()
}

fn as_read(row: &Row) -> Row {
    let mut row = row.clone();
    row[4] = row[4].as_f64().map_or(Value::Null, Value::from);
    row
}

fn column(gpu: &Gpu, table: &Table, name: &str) -> nu_plugin_gpu::Result<Vec<crate::data::Cell>> {
    Ok(cells_of(gpu, &table.column(gpu, name)?))
}

#[test]
fn expressions_give_what_each_row_would_by_itself() {
    let [ints, floats, bools] = trees(3);
    let sources = (any::<u64>(), 0..60usize, select(&EXTENSIONS[..]), 0..3usize, any::<bool>());
    let cases = (bools.clone(), prop_oneof![ints, floats, bools], sources);
    let (folder, faults, filtered) = (TempDir::new().unwrap(), Counter::new(0), Counter::new(0));
    let config = Config { cases: 300, failure_persistence: None, max_shrink_iters: 300, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&cases, |(condition, value, (seed, count, extension, source, folds))| {
        let all = table(seed, count);
        let passing = |row: Row| condition.passes(&row).map(|passes| passes.then_some(row)).transpose();
        let expected = all
            .iter()
            .map(as_read)
            .filter_map(passing)
            .map(|row| row.and_then(|row| Ok((value.of_row(&row)?, row))))
            .collect::<Result<Vec<_>, _>>();
        let path = write(&folder, &format!("table.{extension}"), table_files::file(extension, &NAMES, &all, 7));
        for gpu in devices() {
            let gpu = if folds { internals::folding(&gpu) } else { gpu };
            let gpu = &if source == 2 { streaming(&gpu, 6) } else { gpu };
            // Anew for each use, so that nothing is known of its types.
            let derived = || {
                let table = if source == 0 {
                    internals::piped_table(&NAMES, &all)
                } else {
                    formats::open_table(gpu, &path, &TableOptions::new())
                };
                table.unwrap().filter(condition.expr())?.insert("new", value.expr())
            };
            let found = derived().and_then(|table| column(gpu, &table, "new"));
            let Ok(expected) = &expected else {
                let message = found.unwrap_err().to_string();
                prop_assert!(message.contains("overflow") || message.contains("division by zero"), "{message}");
                faults.set(faults.get() + 1);
                continue;
            };
            prop_assert_eq!(found.unwrap(), Vec::from_iter(expected.iter().map(|(cell, _)| cell.bits())));
            let numbers: Vec<_> = expected.iter().map(|(_, row)| Cell::of(&row[0]).bits()).collect();
            prop_assert_eq!(&column(gpu, &derived().unwrap(), "row").unwrap(), &numbers);
            prop_assert_eq!(derived().unwrap().rows(gpu).unwrap(), expected.len());
            filtered.set(filtered.get() + usize::from((1..all.len()).contains(&expected.len())));

            let backwards: Vec<i64> = (1..=expected.len() as i64).step_by(2).map(|back| -back).collect();
            let taken = internals::take_rows(gpu, &derived().unwrap(), &backwards).unwrap();
            prop_assert_eq!(column(gpu, &taken, "row").unwrap(), Vec::from_iter(numbers.into_iter().rev().step_by(2)));

            let mut groups: Vec<(&Value, u64)> = Vec::new();
            for (cell, row) in expected {
                groups.extend(Some((&row[1], 0)).filter(|_| groups.iter().all(|group| *group.0 != row[1])));
                groups.iter_mut().find(|group| *group.0 == row[1]).unwrap().1 += u64::from(*cell != Cell::Missing);
            }
            let counts = derived()
                .unwrap()
                .select(["word", "new"])
                .unwrap()
                .reduce(gpu, Reduction::Count, &Scope::new().by(["word"]))
                .unwrap();
            prop_assert_eq!(
                column(gpu, &counts, "new").unwrap(),
                Vec::from_iter(groups.iter().map(|group| Some([group.1, 0])))
            );
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(
        faults.get() >= 10 && filtered.get() >= 100,
        "{faults:?} faults, and {filtered:?} tables that lost only some rows"
    );
}

#[test]
fn what_a_filter_drops_is_no_fault_of_a_column() {
    let (folder, sound) = (TempDir::new().unwrap(), "ok,1\n".repeat(50));
    let path = write(&folder, "faulty.csv", format!("status,n\n{sound}bad,oops\n{sound}ok,0.5\n"));
    for gpu in devices().iter().flat_map(|gpu| [gpu.clone(), streaming(gpu, 6)]) {
        let total = |status: &str| {
            let condition = Expr::column("status").ge(status).and(Expr::column("n").gt(0));
            let table = formats::open_table(&gpu, &path, &TableOptions::new())?.filter(condition)?;
            column(&gpu, &table.reduce(&gpu, Reduction::Sum, &Scope::new().numeric_only(true))?, "n")
        };
        assert_eq!(total("ok").unwrap(), [Cell::Float(100.5).bits()]);
        assert!(total("bad").unwrap_err().to_string().contains("\"oops\" (column `n`, row 50)"));
    }
}
