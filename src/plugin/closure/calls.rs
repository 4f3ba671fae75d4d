//! Finds what a call is of, and compiles it if it depends on the row.

use super::arguments::Arguments;
use super::compiler::Compiler;
use super::slot::{Run, Slot, refuse};
use super::{groups, lookup, numbers, text};
use crate::elementwise::Operator;
use crate::table::{Binary, Expr, Function};
use nu_protocol::{DeclId, Span};

/// How a command is compiled, given its input. It takes the arguments that it uses.
pub type Rule = fn(&Compiler, &Slot, &mut Arguments) -> Run<Slot>;
pub type Rules = &'static [(&'static str, Rule)];

const FOR_ANY_CELL: Rules = &[
    ("do", run_closure),
    ("get", lookup::get),
    ("gpu get", lookup::get),
    ("default", default),
    ("is-empty", |compiler, input, arguments| is_empty(compiler, input, arguments.span).map(Slot::from)),
    ("is-not-empty", |compiler, input, arguments| {
        is_empty(compiler, input, arguments.span).map(|empty| (!empty).into())
    }),
];

/// How the names of some commands start that read no input.
const IGNORING_INPUT: &[&str] = &["date now", "random ", "error make", "char", "seq", "gpu open", "gpu full"];

const FOR_ROWS: &str = "A row's cells take the operators, `if`, `match`, `let`, `do`, `default`, `is-empty`, `get`, `into int`, `float` and \
    `string`, `math abs`, `sqrt`, `exp`, `ln`, `round`, `floor` and `ceil`, `math min`, `max`, `sum` and `avg` of a written list, `str lowercase`, \
    `uppercase`, `trim`, `length`, `substring`, `replace` and `contains`, and the gpu commands that work cell by cell";

const FOR_GROUPS: &str = ". A group's columns also take the gpu reductions, `gpu median`, `quantile`, `covariance` and `correlation`, their \
    `math` namesakes, `where`, `length`, `first` and `last`";

fn run_closure(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let Some(closure) = Compiler::as_closure(&arguments.next()?) else {
        return refuse(arguments.span, "the closure cannot depend on the row");
    };
    compiler.apply(&closure, &std::mem::take(&mut arguments.positional), input.clone())
}

fn is_empty(compiler: &Compiler, input: &Slot, span: Span) -> Run<Expr> {
    match input {
        Slot::Group(_) => Ok(groups::rows_of(input).eq(0)),
        // The shell would ask it of the whole list.
        Slot::Cell(cells) if compiler.aggregates && cells.columns().next().is_some() => {
            refuse(span, "in a group, compare the cells with null or with '', or compare the `length` with 0")
        }
        _ => Ok(compiler.cell(input, span)?.function(Function::IsEmpty)),
    }
}

fn default(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let (span, given) = (arguments.span, arguments.next()?);
    let filler =
        Compiler::as_closure(&given).map_or(Ok(given), |closure| compiler.apply(&closure, &[], Slot::Empty))?;
    let cell = compiler.cell_or_missing(input, span)?;
    let lacks = if arguments.switch("empty")? {
        cell.function(Function::IsEmpty)
    } else {
        cell.binary(Binary::Shell(Operator::Equal), &Expr::null())
    };
    Ok(Expr::when(lacks, compiler.cell_or_missing(&filler, span)?, cell).into())
}

impl Compiler<'_> {
    pub fn what_can_be_used(&self) -> String {
        format!("{FOR_ROWS}{}", if self.aggregates { FOR_GROUPS } else { "" })
    }

    /// In order of precedence.
    fn rules(&self, input: &Slot) -> impl Iterator<Item = &'static (&'static str, Rule)> + use<> {
        let for_groups = if self.aggregates && !matches!(input, Slot::List(_)) { groups::RULES } else { &[] };
        [for_groups, FOR_ANY_CELL, numbers::RULES, text::RULES].into_iter().flatten()
    }

    /// The name of a command. It is the one that is written there, unless that is an alias of one that is compiled.
    fn name_of(&self, command: DeclId, span: Span) -> Run<String> {
        if let Some(known) = self.answers.borrow().command_names.get(&command) {
            return Ok(known.clone());
        }
        let mut name = Vec::from_iter(self.source(span)?.split_whitespace()).join(" ");
        if self.id_of(&name)? != Some(command) {
            for other in self.rules(&Slot::Empty).map(|rule| rule.0).chain(self.call.command_names()) {
                name = if self.id_of(other)? == Some(command) { other.into() } else { name };
            }
        }
        Ok(self.answers.borrow_mut().command_names.entry(command).or_insert(name).clone())
    }

    pub fn command(&self, command: DeclId, input: Slot, mut arguments: Arguments) -> Run<Slot> {
        let (span, name) = (arguments.span, self.name_of(command, arguments.span)?);
        // A command of the user's own may have any name.
        let is_what_it_says = self.id_of(&name)? == Some(command) && self.body_of(command, span)?.is_none();
        // The first command of a closure is given the row, even if it has no use for any input.
        let input = if is_what_it_says && IGNORING_INPUT.iter().any(|start| name.starts_with(start)) {
            Slot::Empty
        } else {
            input
        };
        let call = self.known_call(&input, &arguments)?;
        let needs_compiling = name == "do" && arguments.named.is_empty() && is_what_it_says;
        if let Some((value, call)) = call.filter(|_| !needs_compiling) {
            let own_name = self.call.command_names().find(|&own| is_what_it_says && own == name);
            return self.run_once(command, own_name, Some(value).filter(|_| !matches!(input, Slot::Empty)), call);
        }
        let Some((_, rule)) = self.rules(&input).find(|(own, _)| is_what_it_says && *own == name) else {
            return refuse(
                span,
                format!(
                    "`{name}` cannot be compiled for what depends on the row. {}",
                    self.advice_for(&name, command)?
                ),
            );
        };
        let result = rule(self, &input, &mut arguments)?;
        arguments.finish(&name).map(|()| result)
    }

    fn advice_for(&self, name: &str, command: DeclId) -> Run<String> {
        Ok(if self.body_of(command, Span::unknown())?.is_some() {
            "Write it as a closure in a variable, and call that with `do`".into()
        } else if !self.aggregates && groups::RULES.iter().any(|rule| rule.0 == name) {
            "A row has only its own cells: take a statistic of the table first, or use `gpu agg`".into()
        } else {
            self.what_can_be_used()
        })
    }
}
