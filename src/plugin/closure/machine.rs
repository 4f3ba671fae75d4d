//! Runs the instructions of a block on slots.

use super::arguments::Arguments;
use super::block::Block;
use super::compiler::Compiler;
use super::slot::{Closure, Run, Scope, Slot, is_single, refuse};
use crate::table::Expr;
use nu_protocol::ir::{Instruction, Literal};
use nu_protocol::{BlockId, Range, RegId, ShellError, Span, Value};
use std::rc::Rc;

/// The limit on nested branches and closures, each of which takes some of the stack.
const MOST_DEPTH: usize = 128;
/// The limit on the instructions that are run. Closures that call each other can take time out of all proportion to
/// their length.
const MOST_STEPS: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct State {
    pub registers: Vec<Slot>,
    pub scope: Scope,
    /// The value that the block has returned.
    pub result: Slot,
    /// The arguments of the next call.
    pub arguments: Arguments,
    /// The expressions that the shell would have evaluated in this branch. Each may fail a row, whether or not its
    /// value is used.
    pub statements: Vec<Expr>,
}

impl State {
    pub fn get(&self, register: RegId) -> Slot {
        self.registers[register.get() as usize].clone()
    }

    pub fn take(&mut self, register: RegId) -> Slot {
        std::mem::take(&mut self.registers[register.get() as usize])
    }

    pub fn put(&mut self, register: RegId, slot: impl Into<Slot>) {
        self.registers[register.get() as usize] = slot.into();
    }
}

/// The interpreter of one block.
pub struct Machine<'a> {
    pub compiler: &'a Compiler<'a>,
    pub block: Rc<Block>,
    /// For each instruction, the index at which all paths from it meet again.
    pub post_dominators: Vec<usize>,
}

impl Compiler<'_> {
    pub fn run_block(&self, id: BlockId, scope: Scope, input: Slot) -> Run<Slot> {
        let block = self.block(id)?;
        let mut state =
            State { registers: vec![Slot::Empty; block.0.register_count.max(1) as usize], scope, ..State::default() };
        state.registers[0] = input;
        let (span, machine) = (
            block.0.spans[block.len() - 1],
            Machine { compiler: self, post_dominators: block.post_dominators()?, block },
        );
        machine.run(&mut state, 0, machine.block.len())?;
        // Only a single value takes on the statements' errors. A list or a record has just those of its own parts.
        let is_single =
            matches!(state.result, Slot::Cell(_) | Slot::Empty) || state.result.as_value().is_some_and(is_single);
        if state.statements.is_empty() || !is_single {
            return Ok(state.result);
        }
        Ok(self.cell_or_missing(&state.result, span)?.after(state.statements).into())
    }
}

impl Machine<'_> {
    /// Runs the instructions from `place` up to `end`, which every path from `place` must pass through.
    pub fn run(&self, state: &mut State, mut place: usize, end: usize) -> Run<()> {
        let Compiler { depth, steps, call, .. } = self.compiler;
        let outer_depth = depth.replace(depth.get() + 1);
        let mut run = || {
            while place != end {
                if steps.replace(steps.get() + 1) > MOST_STEPS || outer_depth > MOST_DEPTH {
                    return refuse(
                        self.block.0.spans[place],
                        "this closure is too deep or too long to be compiled; work it out in parts",
                    );
                }
                call.check_interrupt()?;
                place = match &self.block.0.instructions[place] {
                    &Instruction::Jump { index } => index,
                    &Instruction::BranchIf { cond, index } => self.branch_if(state, place, cond, index)?,
                    Instruction::Match { pattern, src, index } => {
                        self.match_arm(state, place, pattern, *src, *index)?
                    }
                    &(Instruction::Return { src } | Instruction::ReturnEarly { src }) => {
                        state.result = state.take(src);
                        self.block.len()
                    }
                    instruction => self.step(state, instruction, self.block.0.spans[place]).map(|()| place + 1)?,
                };
            }
            Ok(())
        };
        let outcome = run();
        depth.set(outer_depth);
        outcome
    }

    /// Runs an instruction that does not branch.
    #[inline(never)]
    fn step(&self, state: &mut State, instruction: &Instruction, span: Span) -> Run<()> {
        use Instruction::*;
        let (compiler, text) = (self.compiler, |slice| self.block.text(slice));
        let (register, result) = match *instruction {
            LoadLiteral { dst, ref lit } => (dst, self.literal(state, lit, span)?),
            LoadValue { dst, ref val } => (dst, (**val).clone().into()),
            Move { dst, src } => (dst, state.take(src)),
            Clone { dst, src } => (dst, state.get(src)),
            LoadVariable { dst, var_id, .. } => (dst, compiler.load(&state.scope, var_id, span)?),
            LoadEnv { dst, key } | LoadEnvOpt { dst, key } => match compiler.call.engine.get_env_var(text(key))? {
                Some(value) => (dst, value.into()),
                None if matches!(instruction, LoadEnvOpt { .. }) => (dst, Value::nothing(span).into()),
                None => return Err(ShellError::EnvVarNotFoundAtRuntime { envvar_name: text(key), span }.into()),
            },
            Call { decl_id, src_dst } => {
                let (input, arguments) =
                    (state.take(src_dst), Arguments { span, ..std::mem::take(&mut state.arguments) });
                (src_dst, compiler.compile_call(&state.scope, decl_id, input, arguments)?)
            }
            StringAppend { src_dst, val } => {
                (src_dst, compiler.interpolate(&state.take(src_dst), &state.take(val), span)?)
            }
            Not { src_dst } => (src_dst, compiler.not(&state.take(src_dst), span)?),
            BinaryOp { lhs_dst, op, rhs } => {
                (lhs_dst, compiler.operate(&state.take(lhs_dst), op, &state.take(rhs), span)?)
            }
            FollowCellPath { src_dst, path } => {
                (src_dst, compiler.follow(state.take(src_dst), &state.take(path), span)?)
            }
            CloneCellPath { dst, src, path } => (dst, compiler.follow(state.get(src), &state.take(path), span)?),
            _ => return self.store(state, instruction, span),
        };
        state.put(register, result);
        Ok(())
    }

    /// Runs an instruction that computes nothing, and at most moves slots into a variable, a list, a record or the next
    /// call's arguments.
    fn store(&self, state: &mut State, instruction: &Instruction, span: Span) -> Run<()> {
        use Instruction::*;
        let spread = |slot: Slot| slot.items().map_or_else(|| refuse(span, "only a list can be spread here"), Ok);
        match *instruction {
            Collect { .. }
            | Span { .. }
            | RedirectOut { .. }
            | RedirectErr { .. }
            | DropVariable { .. }
            | DrainIfEnd { .. } => {}
            Drop { src } => drop(state.take(src)),
            Drain { src } => {
                self.take_evaluated(state, src);
            }
            StoreVariable { var_id, src } => {
                let slot = self.take_evaluated(state, src);
                state.scope.variables.insert(var_id, slot);
            }
            PushPositional { src } => {
                let slot = self.take_evaluated(state, src);
                state.arguments.positional.push(slot);
            }
            AppendRest { src } => {
                let items = spread(state.take(src))?;
                state.arguments.positional.extend(items);
            }
            PushFlag { name } => state.arguments.named.push((self.block.text(name), None)),
            PushNamed { name, src } => {
                let slot = state.take(src);
                state.arguments.named.push((self.block.text(name), Some(slot)));
            }
            ListPush { src_dst, item: more } | ListSpread { src_dst, items: more } => {
                let more = if let ListPush { .. } = instruction {
                    vec![self.take_evaluated(state, more)]
                } else {
                    spread(state.take(more))?
                };
                let Slot::List(mut items) = state.take(src_dst) else {
                    return refuse(span, "this list cannot be compiled");
                };
                Rc::make_mut(&mut items).extend(more);
                state.put(src_dst, Slot::List(items));
            }
            RecordInsert { src_dst, key, val } => {
                let Some(name) = state.take(key).known() else {
                    return refuse(span, "the name of a field cannot depend on the row");
                };
                let field = (name.coerce_into_string()?, self.take_evaluated(state, val));
                add_fields(state, src_dst, vec![field], span)?;
            }
            RecordSpread { src_dst, items } => {
                let Some(fields) = state.take(items).fields() else {
                    return refuse(span, "only a record can be spread here");
                };
                add_fields(state, src_dst, fields, span)?;
            }
            _ => return refuse(span, format!("this cannot be compiled. {}", self.compiler.what_can_be_used())),
        }
        Ok(())
    }

    /// Takes a slot that the shell would have evaluated by this point, and notes it as a statement in case it is never
    /// used. An aggregation notes none, because a value for each row cannot be joined to the group's result. There,
    /// only what is used is evaluated.
    fn take_evaluated(&self, state: &mut State, register: RegId) -> Slot {
        let slot = state.take(register);
        if let (Slot::Cell(expr), false) = (&slot, self.compiler.aggregates) {
            state.statements.extend(expr.is_computed().then(|| expr.clone()));
        }
        slot
    }

    fn literal(&self, state: &mut State, literal: &Literal, span: Span) -> Run<Slot> {
        let text = |slice| self.block.text(slice);
        Ok(Slot::from(match *literal {
            Literal::Empty => return Ok(Slot::Empty),
            Literal::List { .. } => return Ok(Slot::List(Rc::default())),
            Literal::Record { .. } => return Ok(Slot::Record(Rc::default())),
            Literal::Block(block) | Literal::Closure(block) | Literal::RowCondition(block) => {
                let is_condition = matches!(literal, Literal::RowCondition(_));
                return Ok(Slot::Closure(Closure { block, is_condition, scope: state.scope.clone(), span }.into()));
            }
            Literal::Range { start, step, end, inclusion } => {
                let [start, step, end] = [start, step, end].map(|register| state.take(register));
                match [&start, &step, &end].map(Slot::known) {
                    [Some(start), Some(step), Some(end)] => {
                        Value::range(Range::new(start, step, end, inclusion, span)?, span)
                    }
                    _ if step.is_null() => return Ok(Slot::Range([start, end].into(), inclusion)),
                    _ => return refuse(span, "a range that depends on the row takes no step"),
                }
            }
            Literal::Nothing => Value::nothing(span),
            Literal::Bool(value) => Value::bool(value, span),
            Literal::Int(value) => Value::int(value, span),
            Literal::Float(value) => Value::float(value, span),
            Literal::Filesize(value) => Value::filesize(value, span),
            Literal::Duration(value) => Value::duration(value, span),
            Literal::Date(ref date) => Value::date(**date, span),
            Literal::CellPath(ref path) => Value::cell_path((**path).clone(), span),
            Literal::Binary(bytes) => Value::binary(self.block.0.data[bytes].to_vec(), span),
            Literal::String(slice) | Literal::RawString(slice) => Value::string(text(slice), span),
            Literal::GlobPattern { val, no_expand } => Value::glob(text(val), no_expand, span),
            Literal::Filepath { val, no_expand } | Literal::Directory { val, no_expand } => {
                let (path, home) = (text(val), std::env::home_dir().filter(|_| !no_expand));
                let expanded =
                    home.and_then(|home| Some(home.join(std::path::Path::new(&path).strip_prefix("~").ok()?)));
                Value::string(expanded.map_or(path.clone(), |path| path.to_string_lossy().into_owned()), span)
            }
        }))
    }
}

fn add_fields(state: &mut State, register: RegId, more: Vec<(String, Slot)>, span: Span) -> Run<()> {
    let Slot::Record(mut fields) = state.take(register) else { return refuse(span, "this record cannot be compiled") };
    for field in more {
        if fields.iter().any(|(name, _)| *name == field.0) {
            return refuse(span, format!("the field `{}` is defined twice", field.0));
        }
        Rc::make_mut(&mut fields).push(field);
    }
    state.put(register, Slot::Record(fields));
    Ok(())
}
