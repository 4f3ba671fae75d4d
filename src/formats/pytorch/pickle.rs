//! Reads a pickle into plain objects. Where Python would call something, this only notes what, and with which
//! arguments.
//!
//! Objects lie in one list and name each other by their places in it. So neither reading nor dropping them recurses,
//! and a reference takes four bytes, whatever it refers to.
//!
//! The crates for pickles would not serve: they either drop the references to storages, or set no limits.

use std::collections::HashMap;

/// The most objects and references together. A tensor takes about 40.
const MOST_STEPS: usize = 1 << 22;

/// The index of an object in the pickle's list.
pub type Id = u32;

pub enum Object<'a> {
    None,
    Bool(bool),
    Int(i64),
    Text(&'a [u8]),
    /// A float, some bytes, or an int beyond 64 bits.
    Plain,
    /// The module and the name of a class or a function.
    Global(&'a [u8], &'a [u8]),
    /// A list, a tuple or a set.
    Sequence(Vec<Id>),
    /// A dict, as its keys and values in turn.
    Dict(Vec<Id>),
    /// An object that lies outside the pickle, given by its persistent id.
    Persistent(Id),
    Call(Box<Call>),
}

/// The result of calling a class or a function.
pub struct Call {
    pub callable: Id,
    pub arguments: Id,
    /// The keys and values that the result was then given as a dict.
    pub entries: Vec<Id>,
    /// Whether the result was given attributes or items too.
    pub has_state: bool,
}

pub struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, String> {
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        loop {
            match machine.take::<1>()? {
                [b'.'] => return Ok(Self { root: machine.pop()?, objects: machine.objects }),
                [opcode] => machine.step(opcode)?,
            }
        }
    }

    pub fn get(&self, id: Id) -> &Object<'a> {
        &self.objects[id as usize]
    }

    pub fn items(&self, id: Id) -> Option<&[Id]> {
        if let Object::Sequence(items) = self.get(id) { Some(items) } else { None }
    }

    /// Returns the name of a class or a function as `module.name`, with both parts cut to a length that can be shown.
    pub fn global(&self, id: Id) -> Option<String> {
        let Object::Global(module, name) = self.get(id) else { return None };
        let shown = |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(100)]).into_owned();
        Some(format!("{}.{}", shown(module), shown(name)))
    }
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    /// The places in the stack at which runs of items start.
    marks: Vec<usize>,
    memo: HashMap<u32, Id>,
    steps: usize,
}

const CUT_SHORT: &str = "it is cut short";
const MISPLACED: &str = "an instruction does not suit the objects before it";

impl<'a> Machine<'a> {
    fn bytes(&mut self, len: usize) -> Result<&'a [u8], &'static str> {
        self.rest.split_off(..len).ok_or(CUT_SHORT)
    }

    fn take<const LEN: usize>(&mut self) -> Result<[u8; LEN], &'static str> {
        self.bytes(LEN)?.try_into().map_err(|_| CUT_SHORT)
    }

    /// Reads a little-endian unsigned number of `width` bytes.
    fn number(&mut self, width: usize) -> Result<u64, &'static str> {
        Ok(self.bytes(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Reads bytes that come after their length, which is a number of `width` bytes.
    fn counted(&mut self, width: usize) -> Result<&'a [u8], &'static str> {
        let len = self.number(width)?;
        self.bytes(len.try_into().map_err(|_| CUT_SHORT)?)
    }

    fn line(&mut self) -> Result<&'a [u8], &'static str> {
        let len = memchr::memchr(b'\n', self.rest).ok_or(CUT_SHORT)?;
        Ok(&self.bytes(len + 1)?[..len])
    }

    fn pop(&mut self) -> Result<Id, &'static str> {
        self.last(1).map(|items| items[0])
    }

    /// Takes `count` items off the stack, none of them from below a mark.
    fn last(&mut self, count: usize) -> Result<Vec<Id>, &'static str> {
        let first =
            self.stack.len().checked_sub(count).filter(|first| self.marks.last().is_none_or(|mark| mark <= first));
        Ok(self.stack.split_off(first.ok_or(MISPLACED)?))
    }

    fn since_mark(&mut self) -> Result<Vec<Id>, &'static str> {
        Ok(self.stack.split_off(self.marks.pop().ok_or(MISPLACED)?))
    }

    fn top(&self) -> Result<Id, &'static str> {
        self.stack.last().copied().ok_or(MISPLACED)
    }

    /// Gives the object on top of the stack some items, or keys and values.
    fn extend(&mut self, items: Vec<Id>, are_entries: bool) -> Result<(), &'static str> {
        let top = self.top()? as usize;
        match (&mut self.objects[top], are_entries) {
            (_, true) if items.len() % 2 == 1 => return Err(MISPLACED),
            (Object::Sequence(own), false) | (Object::Dict(own), true) => own.extend(items),
            (Object::Call(call), true) => call.entries.extend(items),
            (Object::Call(call), false) => call.has_state = true,
            _ => return Err(MISPLACED),
        }
        Ok(())
    }

    fn call(&mut self, operands: usize) -> Result<Object<'a>, &'static str> {
        let operands = self.last(operands)?;
        Ok(Object::Call(
            Call { callable: operands[0], arguments: operands[1], entries: Vec::new(), has_state: false }.into(),
        ))
    }

    /// Carries out one instruction. Each instruction adds at most one object and one reference, so counting them bounds
    /// the memory.
    fn step(&mut self, opcode: u8) -> Result<(), String> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(format!("it has more than {MOST_STEPS} objects and references, which is the limit"));
        }
        match self.make(opcode)? {
            Some(object) => {
                self.stack.push(self.objects.len() as Id);
                self.objects.push(object);
                Ok(())
            }
            None => self.arrange(opcode),
        }
    }

    /// Returns the object that an instruction makes, or `None` if the instruction is of another kind. The comments have
    /// the names that Python's `pickletools` gives the instructions.
    fn make(&mut self, opcode: u8) -> Result<Option<Object<'a>>, &'static str> {
        Ok(Some(match opcode {
            // NONE, NEWTRUE, NEWFALSE
            b'N' => Object::None,
            0x88 | 0x89 => Object::Bool(opcode == 0x88),
            // BININT, BININT1, BININT2, LONG1, LONG4, INT, LONG
            b'J' => signed(self.bytes(4)?),
            b'K' => Object::Int(self.number(1)? as i64),
            b'M' => Object::Int(self.number(2)? as i64),
            0x8a => signed(self.counted(1)?),
            0x8b => signed(self.counted(4)?),
            b'I' | b'L' => decimal(self.line()?),
            // BINFLOAT, SHORT_BINBYTES, BINBYTES, BINBYTES8, BYTEARRAY8
            b'G' => self.bytes(8).map(|_| Object::Plain)?,
            b'C' => self.counted(1).map(|_| Object::Plain)?,
            b'B' => self.counted(4).map(|_| Object::Plain)?,
            0x8e | 0x96 => self.counted(8).map(|_| Object::Plain)?,
            // SHORT_BINUNICODE, SHORT_BINSTRING, BINUNICODE, BINSTRING, BINUNICODE8
            0x8c | b'U' => Object::Text(self.counted(1)?),
            b'X' | b'T' => Object::Text(self.counted(4)?),
            0x8d => Object::Text(self.counted(8)?),
            // EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET, TUPLE1 to TUPLE3, TUPLE, LIST, FROZENSET, EMPTY_DICT
            b')' | b']' | 0x8f => Object::Sequence(Vec::new()),
            0x85..=0x87 => Object::Sequence(self.last(usize::from(opcode - 0x84))?),
            b't' | b'l' | 0x91 => Object::Sequence(self.since_mark()?),
            b'}' => Object::Dict(Vec::new()),
            // GLOBAL, STACK_GLOBAL
            b'c' => Object::Global(self.line()?, self.line()?),
            0x93 => match self.last(2)?.iter().map(|&id| &self.objects[id as usize]).collect::<Vec<_>>()[..] {
                [&Object::Text(module), &Object::Text(name)] => Object::Global(module, name),
                _ => return Err(MISPLACED),
            },
            // REDUCE, NEWOBJ, NEWOBJ_EX, BINPERSID
            b'R' | 0x81 => self.call(2)?,
            0x92 => self.call(3)?,
            b'Q' => Object::Persistent(self.pop()?),
            _ => return Ok(None),
        }))
    }

    /// Carries out an instruction that makes no object.
    fn arrange(&mut self, opcode: u8) -> Result<(), String> {
        match opcode {
            // PROTO, FRAME, MARK, POP, POP_MARK
            0x80 => _ = self.bytes(1)?,
            0x95 => _ = self.bytes(8)?,
            b'(' => self.marks.push(self.stack.len()),
            b'0' => _ = self.pop()?,
            b'1' => _ = self.since_mark()?,
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' | b'r' | 0x94 => {
                let key = if opcode == 0x94 {
                    self.memo.len() as u64
                } else {
                    self.number(if opcode == b'q' { 1 } else { 4 })?
                };
                self.memo.insert(key as u32, self.top()?);
            }
            // BINGET, LONG_BINGET
            b'h' | b'j' => {
                let key = self.number(if opcode == b'h' { 1 } else { 4 })? as u32;
                self.stack.push(*self.memo.get(&key).ok_or("it refers to an object that it does not have")?);
            }
            // APPEND, BUILD, APPENDS, ADDITEMS, SETITEM, SETITEMS
            b'a' | b'b' => self.last(1).and_then(|item| self.extend(item, false))?,
            b'e' | 0x90 => self.since_mark().and_then(|items| self.extend(items, false))?,
            b's' => self.last(2).and_then(|entry| self.extend(entry, true))?,
            b'u' => self.since_mark().and_then(|entries| self.extend(entries, true))?,
            _ => return Err(format!("it has the instruction {opcode:#04x}, which `torch.save` does not write")),
        }
        Ok(())
    }
}

/// Decodes an int in two's complement, with its lowest byte first.
fn signed(bytes: &[u8]) -> Object<'_> {
    let fill = bytes.last().map_or(0, |&highest| i64::from(highest as i8 >> 7));
    match bytes.len() {
        ..=8 => Object::Int(bytes.iter().rev().fold(fill, |int, &byte| int << 8 | i64::from(byte))),
        _ => Object::Plain,
    }
}

/// Decodes an int or a bool, as the first protocols write them.
fn decimal(line: &[u8]) -> Object<'_> {
    match line {
        b"00" | b"01" => Object::Bool(line == b"01"),
        _ => str::from_utf8(line)
            .ok()
            .and_then(|text| text.trim_end_matches('L').parse().ok())
            .map_or(Object::Plain, Object::Int),
    }
}
