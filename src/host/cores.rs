//! Using all of the processor.

use super::source::Source;
use crate::error::Result;
use std::sync::LazyLock;

/// A thread is worth starting to read this many bytes. It is a multiple of every element's size.
const BYTES_FOR_A_THREAD: usize = 2 << 20;

/// The threads that can run at once. Asking reads files, so it is done once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// As [`Source::read`]. One thread copies far less than a card's bus carries.
pub fn read_on_all_cores(source: &(impl Source + ?Sized), start: usize, into: &mut [u8]) -> Result<()> {
    let share = into.len().div_ceil(cores()).next_multiple_of(BYTES_FOR_A_THREAD);
    if share >= into.len() || source.is_sequential() {
        return source.read(start, into);
    }
    std::thread::scope(|scope| {
        let read = |(number, part)| scope.spawn(move || source.read(start + number * share, part));
        let readers: Vec<_> = into.chunks_mut(share).enumerate().map(read).collect();
        readers
            .into_iter()
            .try_for_each(|reader| reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
