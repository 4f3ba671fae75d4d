//! The instructions of one closure, and the shape of their branches.

use super::slot::{Run, refuse};
use nu_protocol::RegId;
use nu_protocol::ast::{Boolean, Operator};
use nu_protocol::ir::{DataSlice, Instruction, IrBlock};

pub struct Block(pub IrBlock);

/// The test that a `match` arm has after its pattern.
pub struct Guard {
    /// The instruction before which its value is ready, and the register that has it.
    pub end: usize,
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

    /// A guard ends in a check, a `not`, and a branch back to the pattern after its own.
    fn guard_ending_at(&self, end: usize) -> Option<(Guard, usize)> {
        match self.0.instructions.get(end..end + 3)? {
            &[Instruction::CheckMatchGuard { src }, Instruction::Not { .. }, Instruction::BranchIf { index, .. }] => {
                Some((Guard { end, register: src, arm: end + 3 }, index))
            }
            _ => None,
        }
    }

    /// That of the pattern at one place, whose arm starts at another.
    pub fn guard(&self, pattern: usize, start: usize) -> Option<Guard> {
        let mut guards = (start..self.len()).filter_map(|end| self.guard_ending_at(end));
        guards.find(|&(_, next_pattern)| next_pattern == pattern + 1).map(|(guard, _)| guard)
    }

    /// `a and b` is a match of `a` that jumps past `b` and the operator. This gives that, and the register of `b`.
    pub fn short_circuit(&self, left: RegId, target: usize) -> Option<(Boolean, RegId)> {
        match self.0.instructions[target - 1] {
            Instruction::BinaryOp { lhs_dst, op: Operator::Boolean(operator), rhs } if lhs_dst == left => {
                Some((operator, rhs))
            }
            _ => None,
        }
    }

    /// For each instruction, the first that every way from it leads through: its immediate post-dominator. The end of the block
    /// counts as one. It fails unless all ways lead forward.
    pub fn meeting_places(&self) -> Run<Vec<usize>> {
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
            while a != b {
                (a, b) = (places[a.min(b)], a.max(b));
            }
            places[place] = a;
        }
        Ok(places)
    }
}
