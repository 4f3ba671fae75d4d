//! Holds the instructions of one closure, and analyses their control flow.

use super::slot::{Run, refuse};
use nu_protocol::RegId;
use nu_protocol::ast::{Boolean, Operator};
use nu_protocol::ir::{DataSlice, Instruction, IrBlock};

pub struct Block(pub IrBlock);

/// The `if` test that follows the pattern of a `match` arm.
pub struct Guard {
    /// The index of the first instruction after those that compute the guard's value.
    pub end: usize,
    /// The register that then holds the guard's value.
    pub register: RegId,
    /// The first instruction of the arm's result.
    pub arm: usize,
}

impl Block {
    pub fn len(&self) -> usize {
        self.0.instructions.len()
    }

    pub fn text(&self, slice: DataSlice) -> String {
        String::from_utf8_lossy(&self.0.data[slice]).into_owned()
    }

    /// Returns the guard that ends at the instruction `end`, if any does, and the index of the pattern to try if it
    /// fails. A guard ends in a check, a `not`, and a branch back to the pattern after its own.
    fn guard_ending_at(&self, end: usize) -> Option<(Guard, usize)> {
        match self.0.instructions.get(end..end + 3)? {
            &[Instruction::CheckMatchGuard { src }, Instruction::Not { .. }, Instruction::BranchIf { index, .. }] => {
                Some((Guard { end, register: src, arm: end + 3 }, index))
            }
            _ => None,
        }
    }

    /// Returns the guard, if any, of the pattern at the index `pattern`, whose arm begins at `start`.
    pub fn guard(&self, pattern: usize, start: usize) -> Option<Guard> {
        let mut guards = (start..self.len()).filter_map(|end| self.guard_ending_at(end));
        guards.find(|&(_, next_pattern)| next_pattern == pattern + 1).map(|(guard, _)| guard)
    }

    /// Recognises `a and b` and `a or b`, which the shell compiles to a match of `a` that jumps past `b` and the
    /// operator. Returns the operator and the register of `b`.
    pub fn short_circuit(&self, left: RegId, target: usize) -> Option<(Boolean, RegId)> {
        match self.0.instructions[target - 1] {
            Instruction::BinaryOp { lhs_dst, op: Operator::Boolean(operator), rhs } if lhs_dst == left => {
                Some((operator, rhs))
            }
            _ => None,
        }
    }

    /// Returns the immediate post-dominator of each instruction: the first later instruction that every path from it
    /// passes through. The end of the block counts as an instruction. Fails if a branch leads backward, as a loop does.
    pub fn post_dominators(&self) -> Run<Vec<usize>> {
        let mut places = vec![self.len(); self.len()];
        for (place, instruction) in self.0.instructions.iter().enumerate().rev() {
            let ends_a_guard = place.checked_sub(2).and_then(|end| self.guard_ending_at(end)).is_some();
            let target = instruction.branch_target().filter(|_| !ends_a_guard);
            if target.is_some_and(|target| target <= place) {
                return refuse(
                    self.0.spans[place],
                    "a loop cannot be compiled; work out what does not depend on the row beforehand",
                );
            }
            let (mut a, mut b) = match instruction {
                Instruction::Return { .. } | Instruction::ReturnEarly { .. } => continue,
                &Instruction::Jump { index } => (index, index),
                _ => (place + 1, target.unwrap_or(place + 1)),
            };
            // The two successors climb the tree of post-dominators until they meet.
            while a != b {
                (a, b) = (places[a.min(b)], a.max(b));
            }
            places[place] = a;
        }
        Ok(places)
    }
}
