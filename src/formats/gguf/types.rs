//! The types of tensors, by their numbers in a file.

use super::blocks::{self, Decode};
use crate::shape::DType;

pub struct Type {
    pub name: &'static str,
    /// The number of elements in a block.
    pub block_len: usize,
    /// The number of bytes that a block takes.
    pub block_bytes: usize,
    pub decoding: Decoding,
}

pub enum Decoding {
    Plain(DType),
    Blocks(Decode),
    Unsupported,
}

pub fn numbered(number: u32) -> Option<Type> {
    let plain = |dtype: DType| Type {
        name: dtype.name(),
        block_len: 1,
        block_bytes: dtype.bytes(),
        decoding: Decoding::Plain(dtype),
    };
    let listed = |name, block_len, block_bytes| Type { name, block_len, block_bytes, decoding: Decoding::Unsupported };
    let read =
        |name, len, bytes, decode: Decode| Type { decoding: Decoding::Blocks(decode), ..listed(name, len, bytes) };
    Some(match number {
        0 => plain(DType::Float32),
        1 => plain(DType::Float16),
        24 => plain(DType::Int8),
        25 => plain(DType::Int16),
        26 => plain(DType::Int32),
        27 => plain(DType::Int64),
        28 => plain(DType::Float64),
        30 => plain(DType::Bfloat16),
        2 => read("q4_0", 32, 18, blocks::q4_0),
        3 => read("q4_1", 32, 20, blocks::q4_1),
        6 => read("q5_0", 32, 22, blocks::q5_0),
        7 => read("q5_1", 32, 24, blocks::q5_1),
        8 => read("q8_0", 32, 34, blocks::q8_0),
        10 => read("q2_k", 256, 84, blocks::q2_k),
        11 => read("q3_k", 256, 110, blocks::q3_k),
        12 => read("q4_k", 256, 144, blocks::q4_k),
        13 => read("q5_k", 256, 176, blocks::q5_k),
        14 => read("q6_k", 256, 210, blocks::q6_k),
        9 => listed("q8_1", 32, 36),
        15 => listed("q8_k", 256, 292),
        16 => listed("iq2_xxs", 256, 66),
        17 => listed("iq2_xs", 256, 74),
        18 => listed("iq3_xxs", 256, 98),
        19 => listed("iq1_s", 256, 50),
        20 => listed("iq4_nl", 32, 18),
        21 => listed("iq3_s", 256, 110),
        22 => listed("iq2_s", 256, 82),
        23 => listed("iq4_xs", 256, 136),
        29 => listed("iq1_m", 256, 56),
        34 => listed("tq1_0", 256, 54),
        35 => listed("tq2_0", 256, 66),
        39 => listed("mxfp4", 32, 17),
        40 => listed("nvfp4", 64, 36),
        41 => listed("q1_0", 128, 18),
        _ => return None,
    })
}
