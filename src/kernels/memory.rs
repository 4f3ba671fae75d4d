//! Reads and writes the elements in a piece of an array.
//!
//! A piece holds its elements packed and padded to 16 bytes. If any may be missing, a bit for each follows them.

use super::launch::{Buffer, Launch, bind};
use super::number::element::Encoded;
use super::number::wide::{self, Wide};
use super::status::{LAST_REPORTED_INDEX, Status};
use crate::shape::DType;
use cubecl::prelude::*;

/// A buffer that holds the elements of an array from `start` on.
#[derive(Clone)]
pub struct Piece {
    pub buffer: Buffer,
    pub start: usize,
    /// The word at which the bits of missing cells start, or 0 if there are none.
    pub mask: usize,
}

pub type Quad = Vector<u32, Const<4>>;
type Pair = Vector<u64, Const<2>>;

/// The buffer of an input, which is bound both as 16-byte vectors and as words.
#[derive(CubeLaunch, CubeType)]
pub struct Input {
    /// Exactly one of `quads` and `pairs` is bound. A software driver's time grows with how many numbers it loads, not
    /// with their width.
    quads: Sequence<Box<[Quad]>>,
    pairs: Sequence<Box<[Pair]>>,
    words: Box<[u32]>,
    mask: u32,
}

/// Returns whether the kernel that has this input may use 64-bit ints and floats.
#[cube]
pub fn is_wide(input: &Input) -> comptime_type!(bool) {
    comptime!(input.pairs.len() == 1)
}

/// The buffer of an output, which starts as zeros. It is bound as vectors, as words and as atomic words.
#[derive(CubeLaunch, CubeType)]
pub struct Output {
    /// At most one of `quads` and `pairs` is bound, as for an [`Input`].
    quads: Sequence<Box<[Quad]>>,
    pairs: Sequence<Box<[Pair]>>,
    words: Box<[u32]>,
    bits: Box<[Atomic<u32>]>,
    pub status: Box<[Atomic<u32>]>,
    mask: u32,
    start: u32,
}

impl Launch<'_> {
    pub(super) fn inputs(&self, pieces: &[Piece]) -> SequenceArg<Input> {
        let mut inputs = SequenceArg::new();
        for piece in pieces {
            let (mut quads, mut pairs) = (SequenceArg::new(), SequenceArg::new());
            if self.has_64_bits {
                pairs.push(bind(&piece.buffer));
            } else {
                quads.push(bind(&piece.buffer));
            }
            inputs.push(InputLaunch::new(quads, pairs, bind(&piece.buffer), piece.mask as u32));
        }
        inputs
    }

    pub(super) fn output(&self, piece: &Piece, by_vectors: bool) -> OutputLaunch {
        let buffer = || bind(&piece.buffer);
        let start = piece.start.min(LAST_REPORTED_INDEX + 1) as u32;
        let (mut quads, mut pairs) = (SequenceArg::new(), SequenceArg::new());
        if by_vectors && self.has_64_bits {
            pairs.push(buffer());
        } else if by_vectors {
            quads.push(buffer());
        }
        OutputLaunch::new(quads, pairs, buffer(), buffer(), bind(self.status), piece.mask as u32, start)
    }
}

/// Converts a step in elements, which may be negative, to one in vectors of `count` elements. `count` is a power of
/// two.
#[cube]
pub fn in_vectors(step: u32, #[comptime] count: usize) -> u32 {
    u32::reinterpret(i32::reinterpret(step) >> comptime!(count.ilog2() as i32))
}

/// Returns the four words of one 16-byte load.
#[cube]
fn read_vector(input: &Input, index: usize) -> Wide {
    let mut words = Wide::new();
    if is_wide(input) {
        let pair = input.pairs.index(0usize)[index];
        #[unroll]
        for k in 0..2usize {
            words.push(u32::cast_from(pair.extract(k)));
            words.push(u32::cast_from(pair.extract(k) >> 32));
        }
    } else {
        let quad = input.quads.index(0usize)[index];
        #[unroll]
        for k in 0..4usize {
            words.push(quad.extract(k));
        }
    }
    words
}

/// Returns the `count` elements that start at the index `vector × count`. An element that is narrower than a word gets
/// a word of its own.
#[cube]
pub fn read(input: &Input, vector: u32, #[comptime] count: usize, #[comptime] dtype: DType) -> Wide {
    let size = comptime!(dtype.bytes());
    let bytes = comptime!(count * size);
    let mut words = Wide::new();
    if comptime!(bytes >= 16) {
        let first = vector as usize * comptime!(bytes / 16);
        #[unroll]
        for i in 0..comptime!(bytes / 16) {
            wide::append(&mut words, &read_vector(input, first + i));
        }
    } else if comptime!(bytes >= 4) {
        let first = vector as usize * comptime!(bytes / 4);
        #[unroll]
        for i in 0..comptime!(bytes / 4) {
            words.push(input.words[first + i]);
        }
    } else {
        let byte = vector * comptime!(bytes as u32);
        words.push(input.words[(byte / 4) as usize] >> (byte % 4 * 8));
    }
    if comptime!(size >= 4) {
        words
    } else {
        let mut elements = Wide::new();
        #[unroll]
        for i in 0..count {
            let word = words[comptime!(i * size / 4)];
            let element = (word >> comptime!((i * size % 4 * 8) as u32)) & comptime!((1u32 << (8 * size)) - 1);
            elements.push(if comptime!(dtype == DType::Bool) { min(element, 1u32) } else { element });
        }
        elements
    }
}

/// Returns a bit for each of the elements that [`read`] gives, which is set if the cell is missing.
#[cube]
pub fn missing(input: &Input, vector: u32, #[comptime] count: usize) -> u32 {
    let index = vector * comptime!(count as u32);
    let bits = input.words[(input.mask + index / 32) as usize] >> (index % 32);
    bits & select(input.mask == 0, 0u32, comptime!(u32::MAX >> (32 - count)))
}

/// Writes elements from `index` on. They come in the form that [`read`] gives.
#[cube]
pub fn write(output: &mut Output, index: u32, elements: &Wide, #[comptime] dtype: DType) {
    let size = comptime!(dtype.bytes());
    let bytes = comptime!(elements.len() * size.min(4));
    let mut words = wide::zero(comptime!(bytes.div_ceil(4)));
    #[unroll]
    for i in 0..comptime!(elements.len()) {
        words[comptime!(i * size.min(4) / 4)] |= elements[i] << comptime!((i * size % 4 * 8) as u32);
    }
    let byte = index * comptime!(size as u32);
    let has_pairs = comptime!(output.pairs.len() == 1);
    let has_quads = comptime!(output.quads.len() == 1);
    if comptime!(bytes >= 16 && has_pairs) {
        #[unroll]
        for i in 0..comptime!(bytes / 16) {
            let mut pair = Pair::new(0u64);
            #[unroll]
            for k in 0..2usize {
                let low = comptime!(4 * i + 2 * k);
                pair.insert(k, u64::cast_from(words[low]) | (u64::cast_from(words[comptime!(low + 1)]) << 32));
            }
            output.pairs.index_mut(0usize)[(byte / 16) as usize + i] = pair;
        }
    } else if comptime!(bytes >= 16 && has_quads) {
        #[unroll]
        for i in 0..comptime!(bytes / 16) {
            let mut quad = Quad::new(0u32);
            #[unroll]
            for k in 0..4usize {
                quad.insert(k, words[comptime!(4 * i + k)]);
            }
            output.quads.index_mut(0usize)[(byte / 16) as usize + i] = quad;
        }
    } else if comptime!(bytes >= 4) {
        #[unroll]
        for i in 0..comptime!(bytes / 4) {
            output.words[(byte / 4) as usize + i] = words[i];
        }
    } else {
        output.bits[(byte / 4) as usize].fetch_or(words[0] << (byte % 4 * 8));
    }
}

/// Marks cells as missing. Bit `i` of `bits` stands for the cell at `index + i`.
#[cube]
pub fn write_missing(output: &mut Output, index: u32, bits: u32) {
    if bits != 0 {
        output.bits[(output.mask + index / 32) as usize].fetch_or(bits << (index % 32));
        output.status[comptime!(Status::NULLS)].store(1u32);
    }
}

/// Returns the words to write at `index`, which are zeros for a missing cell. A value that its type refused is reported
/// in the status.
#[cube]
pub fn checked(output: &mut Output, index: u32, value: &Encoded, missing: bool) -> Wide {
    if select(missing, false, value.refused) {
        output.status[comptime!(Status::REFUSED)].fetch_max((output.start + index) ^ 0xffff_ffffu32);
    }
    wide::choose(missing, &wide::zero(comptime!(value.words.len())), &value.words)
}
