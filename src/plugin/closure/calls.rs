//! Finds which command a call names, and compiles the call if it depends on the row.

use super::arguments::{Arguments, Rule, Rules};
use super::compiler::Compiler;
use super::slot::{Closure, Run, Scope, Slot, is_single, refuse};
use super::{dates, groups, lookup, numbers, text};
use crate::elementwise::Operator;
use crate::table::{Binary, Expr, Function};
use nu_protocol::{DeclId, Signals, Span, Value};

const FOR_ANY_CELL: Rules = &[
    ("do", run_closure),
    ("reduce", reduce),
    ("get", lookup::get),
    ("gpu get", lookup::get),
    ("default", default),
    ("is-empty", |compiler, input, arguments| is_empty(compiler, input, arguments.span).map(Slot::from)),
    ("is-not-empty", |compiler, input, arguments| {
        is_empty(compiler, input, arguments.span).map(|empty| (!empty).into())
    }),
];

/// The prefixes of the names of some commands that need no input.
const WITHOUT_INPUT: &[&str] =
    &["date now", "random ", "error make", "char", "seq", "open", "gpu open", "gpu full", "gpu identity"];

const ONLY_ITS_OWN: &str = "A row has only its own cells: take a statistic of the table first, or use `gpu agg`";

const FOR_ROWS: &str = "A row's cells take the operators, `if`, `match`, `let`, `do`, `reduce`, `default`, `is-empty`, `get`, `into int`, `float`, \
    `string` and `datetime`, `format date`, `date to-timezone`, `math abs`, `sqrt`, `exp`, `ln`, `round`, `floor` and `ceil`, `math min`, `max`, `sum` and `avg` of a written list, `str lowercase`, \
    `uppercase`, `trim`, `length`, `substring`, `replace` and `contains`, and the gpu commands that work cell by cell";

const FOR_GROUPS: &str = ". A group's columns also take the gpu reductions, `gpu count --distinct`, `gpu median`, `quantile`, `covariance` and `correlation`, their \
    `math` namesakes, `where`, `length`, `first` and `last`";

fn run_closure(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let Some(closure) = Compiler::as_closure(&arguments.next()?) else {
        return refuse(arguments.span, "expected a closure, which cannot depend on the row");
    };
    compiler.apply(&closure, &std::mem::take(&mut arguments.positional), input.clone())
}

/// Compiles `reduce` by unrolling it, so its list must be written out or known.
fn reduce(compiler: &Compiler, input: &Slot, arguments: &mut Arguments) -> Run<Slot> {
    let span = arguments.span;
    let mut items: Box<dyn Iterator<Item = Slot>> = match (input.as_value(), input.items()) {
        (Some(Value::Range { val, .. }), _) => Box::new(val.into_range_iter(span, Signals::empty()).map(Slot::from)),
        (_, Some(items)) => Box::new(items.into_iter()),
        _ => {
            return refuse(
                span,
                "this takes a written list, as in [$row.a $row.b], or one that does not depend on the row",
            );
        }
    };
    let first = arguments.take_flag("fold").or_else(|| items.next());
    let Some((closure, first)) = Compiler::as_closure(&arguments.next()?).zip(first) else {
        return refuse(span, "this needs a closure, and an item or --fold");
    };
    items.try_fold(first, |so_far, item| compiler.apply(&closure, &[item, so_far.clone()], so_far))
}

fn is_empty(compiler: &Compiler, input: &Slot, span: Span) -> Run<Expr> {
    match input {
        Slot::Group(_) => Ok(groups::rows_of(input).eq(0)),
        // The shell would test whether the whole column is empty, and not each of its cells.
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

    /// Returns the rules that apply to an input, in order of precedence.
    fn rules(&self, input: &Slot) -> impl Iterator<Item = &'static (&'static str, Rule)> + use<> {
        let for_groups = if self.aggregates && !matches!(input, Slot::List(_)) { groups::rules() } else { &[] };
        [for_groups, FOR_ANY_CELL, numbers::RULES, text::RULES, dates::RULES].into_iter().flatten()
    }

    /// Returns the name of a command as it is written at `span`. For an alias of a command that can be compiled,
    /// returns that command's own name.
    fn name_of(&self, command: DeclId, span: Span) -> Run<String> {
        if let Some(known) = self.cache.borrow().command_names.get(&command) {
            return Ok(known.clone());
        }
        let mut name = Vec::from_iter(self.source(span)?.split_whitespace()).join(" ");
        if self.id_of(&name)? != Some(command) {
            for other in self.rules(&Slot::Empty).map(|rule| rule.0).chain(self.call.command_names()) {
                name = if self.id_of(other)? == Some(command) { other.into() } else { name };
            }
        }
        Ok(self.cache.borrow_mut().command_names.entry(command).or_insert(name).clone())
    }

    /// Compiles a call. A call that does not depend on the row is run once, and any other needs a rule or a body in
    /// Nushell.
    pub fn compile_call(&self, scope: &Scope, command: DeclId, input: Slot, mut arguments: Arguments) -> Run<Slot> {
        let (span, name) = (arguments.span, self.name_of(command, arguments.span)?);
        // A user's command may have the name of a built-in, so it is looked for before the rules.
        if let Some(body) = self.body_of(command, span)? {
            let scope = Scope { variables: scope.variables.clone(), parameters: Vec::new() };
            let body = Closure { block: body, is_condition: false, scope, span };
            return match self.known_call(&input, &arguments)? {
                _ if !arguments.named.is_empty() => refuse(span, format!("`{name}` cannot be compiled with a flag")),
                Some((input, call)) => self.run_body_once(command, &body, input, call.positional),
                None => self.apply_body(&body, &arguments.positional, input),
            };
        }
        let is_what_it_says = self.id_of(&name)? == Some(command);
        let rule = self.rules(&input).find(|(own, _)| is_what_it_says && *own == name).map(|&(_, rule)| rule);
        // The first command of a closure is given the row, even if it has no use for any input.
        let ignores_input = is_what_it_says && WITHOUT_INPUT.iter().any(|start| name.starts_with(start));
        let input = if ignores_input && input.known().is_none() { Slot::Empty } else { input };
        let is_for_groups = groups::rules().iter().any(|rule| rule.0 == name);
        let is_one_value =
            input.as_value().is_some_and(|value| is_single(value) && !matches!(value, Value::Binary { .. }));
        if self.aggregates && is_one_value && rule.is_some() && is_for_groups {
            return refuse(span, "this is one value for the whole group, and not one of its columns");
        }
        // The closure of `do` may use handles, which the shell cannot be given.
        let needs_compiling = name == "do" && rule.is_some() && arguments.named.is_empty();
        if !needs_compiling && let Some((value, call)) = self.known_call(&input, &arguments)? {
            let own_name = self.call.command_names().find(|&own| is_what_it_says && own == name);
            return self.run_once(command, own_name, Some(value).filter(|_| !matches!(input, Slot::Empty)), call);
        }
        let Some(rule) = rule else {
            let advice = if is_for_groups && !self.aggregates { ONLY_ITS_OWN.into() } else { self.what_can_be_used() };
            return refuse(span, format!("`{name}` cannot be compiled for what depends on the row. {advice}"));
        };
        arguments.command = name;
        let result = rule(self, &input, &mut arguments)?;
        arguments.finish().map(|()| result)
    }
}
