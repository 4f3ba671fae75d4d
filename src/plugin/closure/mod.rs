//! Compiles a condition or a closure into an expression. All knowledge of the shell's instructions is here.
//!
//! The method is partial evaluation: the instructions are run once, on [slots](slot::Slot) rather than values. Whatever
//! does not depend on the row is a known value, which the shell works out. Whatever does depend on it becomes an
//! expression. At a branch that depends on the row, both arms are run up to the instruction where they meet again, and
//! whatever differs between them becomes a choice (if-conversion).
//!
//! The shell gives the instructions, which `view ir` shows. An error in one arm becomes an error of the rows that take
//! it. A command on an expression needs a rule, which `calls.rs` finds. Where the shell's rule for an operator is not
//! that of arrays, `table/bind/shell.rs` has it. A command on text is a function of cells, which is run once for each
//! entry of a dictionary.
//!
//! `tests/plugin/closures.rs` checks random closures against the shell's own `insert` and `where`.

mod arguments;
mod block;
mod branches;
mod calls;
mod compiler;
mod dates;
mod groups;
mod known;
mod lookup;
mod machine;
mod numbers;
mod operators;
mod parameters;
mod paths;
mod slot;
mod text;
mod variables;

use super::call::Call;
use super::failure::{Failure, Outcome};
use crate::gpu::Gpu;
use crate::table::{Expr, Operand, Table};
use compiler::Compiler;
use nu_protocol::engine::Closure;
use nu_protocol::{Spanned, Value};
use slot::Slot;

/// The argument that a closure is called with.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A row of this table. If a column is named, its cell is the closure's pipeline input, as for `update`.
    Row(&'a Table, Option<&'a str>),
    /// The items of an array, as a column of this name.
    Item(&'a str),
}

/// A condition that has been compiled.
pub enum Compiled {
    Expression(Expr),
    /// The condition was a plain value, or a closure that did not depend on its argument.
    Known(Operand),
}

impl Call<'_> {
    /// Compiles a condition. It may be a closure, or may give an array with a bool for each row.
    pub fn compile_condition(&self, gpu: &Gpu, condition: Value, subject: Subject) -> Outcome<Compiled> {
        let (compiler, slot) = self.run_on(gpu, &condition, subject)?;
        Ok(match slot.known() {
            Some(value) => Compiled::Known(self.operand(gpu, &value, false)?),
            None => Compiled::Expression(compiler.operand(&slot, condition.span())?),
        })
    }

    /// Compiles the cells of a column from a closure or a value. A list that is not inside a closure holds a cell for
    /// each row.
    pub fn compile_cells(&self, gpu: &Gpu, value: Value, subject: Subject) -> Outcome<Expr> {
        if value.as_closure().is_err() {
            return self.constant(gpu, &value);
        }
        let (compiler, slot) = self.run_on(gpu, &value, subject)?;
        Ok(compiler.column(&slot, value.span())?)
    }

    /// Compiles each field of the record that a closure returns for a group. Without a table, the closure may name any
    /// column.
    pub fn compile_fields(&self, gpu: &Gpu, closure: Value, table: Option<&Table>) -> Outcome<Vec<(String, Expr)>> {
        let (compiler, span) = (Compiler::new(self, gpu, table, true), closure.span());
        let record = compiler.apply_outermost(&closure, Slot::Group(None), Slot::Group(None))?;
        let fields = record
            .fields()
            .ok_or_else(|| Failure::at(span, "the closure must give a record, as in {|g| {n: ($g | length)} }"))?;
        Ok(fields
            .iter()
            .map(|(name, slot)| Ok((name.clone(), compiler.column(slot, span)?)))
            .collect::<slot::Run<_>>()?)
    }

    /// Has the shell run a closure on a plain value.
    pub fn run_closure(&self, closure: &Spanned<Closure>, value: Value) -> Outcome<Value> {
        // A handle that went back to the shell would have a second owner.
        if closure.item.captures.iter().any(|(_, capture)| known::has_handle(capture)) {
            return Err(Failure::at(
                closure.span,
                "this closure cannot use a gpu_array; work out what it needs beforehand",
            ));
        }
        Ok(self.engine.eval_closure(closure, vec![value.clone()], Some(value))?)
    }

    /// Runs `value` on the subject if it is a closure, and otherwise takes it as it is. The compiler is returned too,
    /// because the slot may hold handles that live only as long as the compiler does.
    fn run_on<'a>(&'a self, gpu: &'a Gpu, value: &Value, subject: Subject<'a>) -> Outcome<(Compiler<'a>, Slot)> {
        let cell = |name: &str| Slot::Cell(Expr::column(name));
        let (table, argument, input) = match subject {
            Subject::Row(table, updated) => (Some(table), Slot::Row, updated.map_or(Slot::Row, cell)),
            Subject::Item(name) => (None, cell(name), cell(name)),
        };
        let compiler = Compiler::new(self, gpu, table, false);
        let slot = if value.as_closure().is_ok() {
            compiler.apply_outermost(value, argument, input)?
        } else {
            value.clone().into()
        };
        Ok((compiler, slot))
    }
}
