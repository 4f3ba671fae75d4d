//! Applies the conjugates and negations that PyTorch leaves to whoever reads a tensor.

use crate::host::{Edited, UnreadArray};

#[derive(Clone, Copy, Default)]
pub struct Flips {
    pub conjugates: bool,
    pub negates: bool,
}

/// Returns the array with the sign bits of its floats flipped as the flags ask.
pub fn flipped(unread: UnreadArray, Flips { conjugates, negates }: Flips) -> UnreadArray {
    let (dtype, width) = (unread.dtype, unread.dtype.part().bytes());
    let by_part = [negates, negates != (conjugates && dtype.is_complex())];
    if by_part == [false; 2] {
        return unread;
    }
    let flip = move |bytes: &mut [u8]| {
        for (number, &flips) in bytes.chunks_exact_mut(width).zip(by_part.iter().cycle()) {
            number[width - 1] ^= u8::from(flips) << 7;
        }
    };
    UnreadArray { source: Edited::new(unread.source, flip), ..unread }
}
