//! Holds the state that lasts for a whole compilation, and turns slots into expressions.

use super::block::Block;
use super::slot::{Run, Slot, refuse};
use crate::gpu::Gpu;
use crate::plugin::call::Call;
use crate::plugin::handle::Handle;
use crate::table::{Expr, Table};
use nu_protocol::{BlockId, Config, DeclId, Span, Value, VarId};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;

pub struct Compiler<'a> {
    pub call: &'a Call<'a>,
    pub gpu: &'a Gpu,
    /// The table whose rows the closure is given. Without one, a row has any column that is asked for.
    pub table: Option<&'a Table>,
    /// Whether the closure is given a group of rows, as in `gpu agg`, rather than one row.
    pub aggregates: bool,
    /// The number of nested branches and closures that are being run.
    pub depth: Cell<usize>,
    /// The number of instructions that have been run so far.
    pub steps: Cell<usize>,
    /// Whether only some rows reach the instructions that are being run.
    pub is_in_branch: Cell<bool>,
    /// The shell's answers to earlier questions. They are kept because each question takes 0.1 ms or more.
    pub cache: RefCell<ShellCache>,
    /// Every look-up that has been compiled, so that a cell path can be followed into its values.
    pub picked: RefCell<Vec<Rc<Picked>>>,
    config: OnceCell<Arc<Config>>,
    /// The handles that this compilation has made. The shell never sees them, and so would never drop them.
    handles: RefCell<Vec<Handle>>,
}

/// A cell that is looked up in some known values, by an index that depends on the row.
pub struct Picked {
    pub cell: Expr,
    pub values: Vec<Value>,
    pub index: Expr,
}

#[derive(Default)]
pub struct ShellCache {
    blocks: HashMap<BlockId, Rc<Block>>,
    ids: HashMap<String, Option<DeclId>>,
    pub bodies: HashMap<DeclId, Option<BlockId>>,
    pub command_names: HashMap<DeclId, String>,
    pub parameters: HashMap<BlockId, Vec<String>>,
    pub variable_names: HashMap<VarId, String>,
}

impl Drop for Compiler<'_> {
    fn drop(&mut self) {
        // Removing a handle fails only if the shell has gone.
        self.handles.take().iter().for_each(|handle| _ = self.call.store.remove(self.call.engine, handle));
    }
}

impl<'a> Compiler<'a> {
    pub fn new(call: &'a Call<'a>, gpu: &'a Gpu, table: Option<&'a Table>, aggregates: bool) -> Self {
        let (depth, steps, is_in_branch, cache, picked, config, handles) = Default::default();
        Self { call, gpu, table, aggregates, depth, steps, is_in_branch, cache, picked, config, handles }
    }

    pub fn block(&self, id: BlockId) -> Run<Rc<Block>> {
        if let Some(known) = self.cache.borrow().blocks.get(&id) {
            return Ok(known.clone());
        }
        let block = Rc::new(Block(self.call.engine.get_block_ir(id)?));
        Ok(self.cache.borrow_mut().blocks.entry(id).or_insert(block).clone())
    }

    /// Returns the id of the command that a name stands for.
    pub fn id_of(&self, name: &str) -> Run<Option<DeclId>> {
        if let Some(&known) = self.cache.borrow().ids.get(name) {
            return Ok(known);
        }
        let id = self.call.engine.find_decl(name)?;
        Ok(*self.cache.borrow_mut().ids.entry(name.into()).or_insert(id))
    }

    pub fn source(&self, span: Span) -> Run<String> {
        Ok(String::from_utf8_lossy(&self.call.engine.get_span_contents(span)?).into_owned())
    }

    pub fn config(&self) -> Run<Arc<Config>> {
        if let Some(known) = self.config.get() {
            return Ok(known.clone());
        }
        let config = self.call.engine.get_config()?;
        Ok(self.config.get_or_init(|| config).clone())
    }

    /// Makes a slot of a value that the plugin has just made. The compiler takes ownership of any handles in the value.
    pub fn adopt(&self, mut value: Value) -> Slot {
        let Ok(()) = value.recurse_mut(&mut |part| {
            let handle = Handle::within(part);
            self.handles.borrow_mut().extend(handle.cloned());
            Ok::<_, Infallible>(())
        });
        value.into()
    }

    /// Converts a slot to an operand of arithmetic. A list counts as an array with a value for each row.
    pub fn operand(&self, slot: &Slot, span: Span) -> Run<Expr> {
        match slot {
            Slot::Cell(expr) => Ok(expr.check_depth().map(|()| expr.clone())?),
            Slot::Row => refuse(span, "this is a whole row; name one of its columns, as in `$row.price`"),
            Slot::Group(_) => {
                refuse(span, "these are the rows of a group; name one of their columns, as in `$g.price`")
            }
            Slot::Undecided => {
                refuse(span, "the branches of a choice that depends on the row must each give a single value")
            }
            _ if let Some(value) = slot.known().filter(|value| value.as_closure().is_err()) => {
                Ok(self.call.constant(self.gpu, &value.with_span(span))?)
            }
            _ => refuse(span, "expected a single value for each row, not a list, a record, a range or a closure"),
        }
    }

    /// Converts a slot to a value that is put in a cell or compared with one. A list is refused, because the shell
    /// would take it for a single value there.
    pub fn cell(&self, slot: &Slot, span: Span) -> Run<Expr> {
        if slot.is_list() {
            return refuse(
                span,
                "a cell holds a single value, not a list; `in` looks in one, and `gpu upload` gives a value for each row",
            );
        }
        self.operand(slot, span)
    }

    /// Converts a slot to the cells of a new column. Plain text stays text there, even if it spells a missing cell.
    pub fn column(&self, slot: &Slot, span: Span) -> Run<Expr> {
        let (cell, is_text) = (self.cell(slot, span)?, matches!(slot.as_value(), Some(Value::String { .. })));
        Ok(if is_text { Expr::when(true, cell, Expr::missing()) } else { cell })
    }

    /// Converts a slot as [`Self::cell`] does, except that null becomes an ordinary missing cell.
    pub fn cell_or_missing(&self, slot: &Slot, span: Span) -> Run<Expr> {
        if slot.is_null() { Ok(Expr::missing()) } else { self.cell(slot, span) }
    }
}
