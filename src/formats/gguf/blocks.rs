//! Decodes quantised elements to `float32`. A block has small ints, and the `float16` scales and offsets that they are
//! multiplied by and added to. The order of those operations is that of the `gguf` package, and decides the last bit.

use crate::error::Result;
use crate::host::{OpenFile, STAGING_BYTES, Source};
use half::f16;

/// A function that fills the elements of one block from its bytes.
pub type Decode = fn(&[u8], &mut [f32]);

pub struct Dequantised {
    /// The file, positioned at the tensor's first block.
    pub file: OpenFile,
    pub block_len: usize,
    pub block_bytes: usize,
    pub decode: Decode,
}

impl Source for Dequantised {
    fn read(&self, mut start: usize, mut into: &mut [u8]) -> Result<()> {
        let (decoded_bytes, mut packed, mut floats) = (self.block_len * size_of::<f32>(), Vec::new(), Vec::new());
        while !into.is_empty() {
            let (first, skipped) = (start / decoded_bytes, start % decoded_bytes);
            let part =
                into.split_off_mut(..into.len().min(STAGING_BYTES - skipped)).expect("it is no longer than the rest");
            let blocks = (skipped + part.len()).div_ceil(decoded_bytes);
            packed.resize(blocks * self.block_bytes, 0);
            floats.resize(blocks * self.block_len, 0.0);
            Source::read(&self.file, first * self.block_bytes, &mut packed)?;
            for (block, elements) in packed.chunks_exact(self.block_bytes).zip(floats.chunks_exact_mut(self.block_len))
            {
                (self.decode)(block, elements);
            }
            part.copy_from_slice(&bytemuck::cast_slice(&floats)[skipped..][..part.len()]);
            start += part.len();
        }
        Ok(())
    }
}

fn half_at(block: &[u8], at: usize) -> f32 {
    f16::from_le_bytes([block[at], block[at + 1]]).to_f32()
}

/// Unpacks `LEN` ints of `BITS` bits. The bytes come in runs of `RUN`, and each run gives the lowest bits of all its
/// bytes before the next lowest.
#[inline(always)]
fn unpacked<const BITS: usize, const RUN: usize, const LEN: usize>(bytes: &[u8]) -> [u8; LEN] {
    let (mut ints, per_byte) = ([0; LEN], 8 / BITS);
    for (number, some) in ints.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
        let run = &bytes[number / per_byte * RUN..][..RUN];
        some.iter_mut().zip(run).for_each(|(int, byte)| *int = byte >> (number % per_byte * BITS) & ((1 << BITS) - 1));
    }
    ints
}

/// Joins the low bits and the high bits of ints, which are stored apart.
#[inline(always)]
fn joined<const LEN: usize>(low: [u8; LEN], low_bits: u32, high: [u8; LEN]) -> [u8; LEN] {
    std::array::from_fn(|index| low[index] | high[index] << low_bits)
}

/// Sets each element to `scale × (int - zero)`. The elements are in equal groups, each with a scale.
#[inline(always)]
fn centred<const GROUPS: usize>(elements: &mut [f32], ints: &[u8], zero: i16, scales: [f32; GROUPS]) {
    let len = ints.len() / GROUPS;
    for ((elements, ints), scale) in elements.chunks_exact_mut(len).zip(ints.chunks_exact(len)).zip(scales) {
        elements.iter_mut().zip(ints).for_each(|(element, &int)| *element = scale * f32::from(i16::from(int) - zero));
    }
}

/// Sets each element to `scale × int + offset`. The elements are in equal groups, each with a scale and an offset.
#[inline(always)]
fn shifted<const GROUPS: usize>(elements: &mut [f32], ints: &[u8], groups: [(f32, f32); GROUPS]) {
    let len = ints.len() / GROUPS;
    for ((elements, ints), (scale, offset)) in elements.chunks_exact_mut(len).zip(ints.chunks_exact(len)).zip(groups) {
        elements.iter_mut().zip(ints).for_each(|(element, &int)| *element = scale * f32::from(int) + offset);
    }
}

/// Unpacks 32 ints of five bits, which are stored as a word of their high bits and then their low bits.
fn five_bits(bytes: &[u8]) -> [u8; 32] {
    joined(unpacked::<4, 16, 32>(&bytes[4..]), 4, unpacked::<1, 1, 32>(bytes))
}

pub fn q4_0(block: &[u8], elements: &mut [f32]) {
    centred(elements, &unpacked::<4, 16, 32>(&block[2..]), 8, [half_at(block, 0)]);
}

pub fn q4_1(block: &[u8], elements: &mut [f32]) {
    shifted(elements, &unpacked::<4, 16, 32>(&block[4..]), [(half_at(block, 0), half_at(block, 2))]);
}

pub fn q5_0(block: &[u8], elements: &mut [f32]) {
    centred(elements, &five_bits(&block[2..]), 16, [half_at(block, 0)]);
}

pub fn q5_1(block: &[u8], elements: &mut [f32]) {
    shifted(elements, &five_bits(&block[4..]), [(half_at(block, 0), half_at(block, 2))]);
}

pub fn q8_0(block: &[u8], elements: &mut [f32]) {
    let scale = half_at(block, 0);
    elements.iter_mut().zip(&block[2..]).for_each(|(element, &int)| *element = scale * f32::from(int as i8));
}

/// Decodes a `q2_k` block. Each of its 16 groups has a byte, with four bits of scale and four of minimum.
pub fn q2_k(block: &[u8], elements: &mut [f32]) {
    let (scale, minimum) = (half_at(block, 80), half_at(block, 82));
    let group = |index: usize| (scale * f32::from(block[index] & 15), -(minimum * f32::from(block[index] >> 4)));
    shifted::<16>(elements, &unpacked::<2, 32, 256>(&block[16..]), std::array::from_fn(group));
}

/// Decodes a `q3_k` block. Each of its 16 groups has a scale of six bits.
pub fn q3_k(block: &[u8], elements: &mut [f32]) {
    let ints = joined(unpacked::<2, 32, 256>(&block[32..]), 2, unpacked::<1, 32, 256>(block));
    let (scale, of_groups) =
        (half_at(block, 108), joined(unpacked::<4, 8, 16>(&block[96..]), 4, unpacked::<2, 4, 16>(&block[104..])));
    centred(elements, &ints, 4, of_groups.map(|own| scale * f32::from(i16::from(own) - 32)));
}

/// Returns the scales and the offsets of the 8 groups of a `q4_k` or a `q5_k` block, from six bits each. The last four
/// groups keep their two high bits in the top of the bytes of the first four.
fn eight_groups(block: &[u8]) -> [(f32, f32); 8] {
    let (scale, minimum, bytes) = (half_at(block, 0), half_at(block, 2), &block[4..16]);
    std::array::from_fn(|group| {
        let (own_scale, own_minimum) = match group {
            ..4 => (bytes[group] & 63, bytes[group + 4] & 63),
            _ => (bytes[group + 4] & 15 | bytes[group - 4] >> 6 << 4, bytes[group + 4] >> 4 | bytes[group] >> 6 << 4),
        };
        (scale * f32::from(own_scale), -(minimum * f32::from(own_minimum)))
    })
}

pub fn q4_k(block: &[u8], elements: &mut [f32]) {
    shifted(elements, &unpacked::<4, 32, 256>(&block[16..]), eight_groups(block));
}

pub fn q5_k(block: &[u8], elements: &mut [f32]) {
    let ints = joined(unpacked::<4, 32, 256>(&block[48..]), 4, unpacked::<1, 32, 256>(&block[16..]));
    shifted(elements, &ints, eight_groups(block));
}

/// Decodes a `q6_k` block. Each of its 16 groups has a signed byte of scale.
pub fn q6_k(block: &[u8], elements: &mut [f32]) {
    let (ints, scale) =
        (joined(unpacked::<4, 64, 256>(block), 4, unpacked::<2, 32, 256>(&block[128..])), half_at(block, 208));
    centred::<16>(elements, &ints, 32, std::array::from_fn(|group| scale * f32::from(block[192 + group] as i8)));
}
