//! Keeps the rows of an array for which a bool is true.

use super::array::Array;
use super::context::Gpu;
use super::download::download_runs;
use super::take::RowCopier;
use crate::error::Result;
use crate::plan::tuning::TAKEN_ELEMENTS;

/// Copies the rows whose bool in `keeps` is true, as NumPy's `compress` does.
pub fn compress(gpu: &Gpu, array: &Array, keeps: &Array) -> Result<Array> {
    let bits = download_true_bits(gpu, keeps)?;
    let mut copier = RowCopier::new(gpu, array, bits.iter().map(|byte| byte.count_ones() as usize).sum(), false)?;
    let mut moves = (0..keeps.len()).filter(|row| bits[row / 8] >> (row % 8) & 1 == 1).zip(0..).peekable();
    while moves.peek().is_some() {
        copier.add(&Vec::from_iter(moves.by_ref().take(TAKEN_ELEMENTS)))?;
    }
    copier.finish()
}

/// Downloads an array of bools as a bit for each, which is set if the bool is true and not missing.
fn download_true_bits(gpu: &Gpu, bools: &Array) -> Result<Vec<u8>> {
    // Each byte is 0 or 1, so multiplying eight of them by this gathers them as the eight bits of the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let packed = |bytes: &[u8], first: usize| {
        let rest = bytes.get(first..).unwrap_or_default();
        let few = || rest.iter().rev().fold(0, |bits, &byte| bits << 1 | byte);
        rest.first_chunk().map_or_else(few, |&eight| (u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56) as u8)
    };
    // A run may start within a byte, so each group of eight bits may reach into the next byte.
    let mut bits = vec![0; bools.len() / 8 + 2];
    download_runs(gpu, bools, |run| {
        for first in (0..run.bytes.len()).step_by(8) {
            let eight = packed(run.bytes, first) & !packed(bytemuck::cast_slice(run.missing), first);
            let [low, high] = (u16::from(eight) << (run.start % 8)).to_le_bytes();
            bits[(run.start + first) / 8] |= low;
            bits[(run.start + first) / 8 + 1] |= high;
        }
        Ok(())
    })?;
    Ok(bits)
}
