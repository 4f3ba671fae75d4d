//! The thresholds that differ between classes of device.

use std::time::Duration;

/// The numbers that differ between classes of device. None of them can change a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// Whether neighbouring threads read neighbouring vectors. Otherwise each reads a run of its own.
    pub interleave: bool,
    /// Whether kernels load and store 64-bit words, multiply in them, and try the driver's own sums and products. This
    /// and `adds_in_float64` are off on a device that lacks 64-bit ints or floats.
    pub has_64_bits: bool,
    /// Whether a batch of `float32` is added in a `float64`. That takes less than half the instructions, but most cards
    /// for desktops run `float64` instructions at a thirtieth of the rate or less.
    pub adds_in_float64: bool,
    /// Whether a workgroup may add up its tallies in shared memory.
    pub stages: bool,
    /// Whether the threads of a subgroup that share a lane add up their registers first, so that only one of them adds
    /// to the stage. It is off on a device without subgroup operations.
    pub pools: bool,
    /// Whether threads that walk down columns wait for each other after every few rows. A software driver then reads
    /// along those rows, which the processor foresees. Otherwise it takes a few columns to their end before the next.
    pub in_step: bool,
    /// Whether `float32` that miss their band are added in registers. It takes more code, and fewer atomic additions.
    pub ladders: bool,
    /// Up to this many elements get a kernel without bands, which compiles in a fraction of the time.
    pub bare_elements: usize,
    /// Lanes are split until a dispatch has this many threads, ...
    pub threads: usize,
    /// ... but each gets at least this many elements, ...
    pub least_per_thread: usize,
    /// ... and at most this many.
    pub most_per_thread: usize,
    /// Where a thread walks down columns, the upper bound is this many of each.
    pub most_per_column: usize,
    /// If threads interleave, at least this many share a row, so that together they load whole cache lines.
    pub least_team: usize,
    /// From this many rows, each is finished in the workgroup that adds it, and needs no slot.
    pub finished_rows: usize,
    /// The number of threads side by side in a tile of columns. With more than 16, the tallies of `float32` do not fit
    /// the stage.
    pub column_tile: usize,
    /// One thread adds and rounds a whole lane up to this length.
    pub direct_length: usize,
    /// With this many lanes, one thread takes a whole row of any length that its band has room for.
    pub plentiful_lanes: usize,
    /// The most short lanes, or vectors of an element-wise operation, that a thread takes one after another.
    pub repeats: usize,
    /// The most rows of a group that one thread takes.
    pub segment_rows: usize,
    /// The most elements of a lane that one thread takes in an order or running statistic. It is a power of two.
    pub segment_elements: usize,
    /// Top-k samples one element in this many of a long lane, to find a bound on the lane's largest elements.
    pub sample_step: usize,
    /// Sorting that takes this many comparisons is quicker than another pass, however few elements that would read.
    pub trifling_sort: u64,
    /// The most elements that the device counts before the host takes the counts, which have 32 bits.
    pub counted_elements: usize,
    /// From this many products, a matrix is cut into digits. That takes several kernels, each of which must be
    /// compiled.
    pub split_products: usize,
    /// The number of threads in a workgroup that multiplies digits.
    pub product_threads: usize,
    /// The most elements in one dispatch, ...
    pub dispatch_elements: usize,
    /// ... and the most work, in steps of about 32 instructions. Ctrl-C waits for a dispatch, and Windows resets a
    /// device that takes 2 s over one.
    pub dispatch_work: u64,
    /// The most turns of all a thread's loops together. Mesa 22's lavapipe silently stops them at 65,535.
    pub loop_turns: usize,
    /// Results of up to this many lanes are finished on the host. That takes a few microseconds for each, where a
    /// kernel takes 30 ms or more to compile.
    pub host_lanes: usize,
    /// The most bytes in a slab, which holds the slots of the lanes in progress.
    pub scratch_bytes: usize,
    /// Up to this size, a used buffer is cleared and used again, as a small one always is. A software driver
    /// gets new zeros sooner.
    pub reused_bytes: usize,
    /// How long a call keeps asking whether its work is done, before it sleeps. With a software driver it sleeps at
    /// once, because the driver needs the core.
    pub polls_for: Duration,
    /// The most bytes in one buffer of an array, which is a power of two. The device's own limit may be lower.
    pub piece_bytes: usize,
    /// The number of bytes that go to or from the device at a time, which is a power of two.
    pub portion_bytes: usize,
    /// Whether portions are read straight into the buffers of kernels, while the device waits. A software driver shares
    /// the host's cores, so it gains nothing from an overlap, and pays for a copy. It is off where memory is not
    /// shared.
    pub fills_in_place: bool,
    /// A file up to this size stays on the device after its first use.
    pub resident_file_bytes: usize,
    /// Whether a file is folded even if the device has room for it.
    pub folds_files: bool,
    /// Whether all that the fold covers is folded, however slowly and wherever it came from. That is for a machine that
    /// can run no kernels.
    pub folds_everything: bool,
    /// The number of bytes that a thread of the fold reads at a time. They stay in the cache until they are added.
    pub lot_bytes: usize,
    /// A table file is read into memory if neither the file nor its cells, at 8 bytes each, exceed this many bytes.
    pub held_table_bytes: usize,
    /// The number of bytes of a text file that a thread decodes at a time.
    pub text_bytes: usize,
    /// The number of cells of a Parquet file that a thread decodes at a time.
    pub batch_cells: usize,
    /// The most rows that a table's expressions take at a time. Their values then stay in a core's own cache.
    pub morsel_rows: usize,
    /// The number of threads that scan a table. `None` means one for each core.
    pub scan_threads: Option<usize>,
    /// The bytes that the threads of a scan share for the keys and states of their own groups. A thread hands those
    /// over when its share is used up.
    pub local_group_bytes: usize,
    /// A thread judges by this many groups whether its rows repeat often enough to be worth grouping by itself.
    pub trial_groups: usize,
    /// The most bytes that one pass of a distinct count keeps, if that is less than the host's memory.
    pub distinct_bytes: usize,
    /// The number of cells of a streamed table that kernels take at a time. Each push has a fixed cost.
    pub portion_cells: usize,
}

impl Tuning {
    /// The tuning for discrete cards. Its values are chosen from cache line sizes and occupancy, and not by a card's
    /// report, which prints the settings that it finds quicker. A card with 5 × 10^11 instructions a second takes 0.3 s
    /// over a dispatch.
    pub const HARDWARE: Self = Self {
        interleave: true,
        has_64_bits: false,
        adds_in_float64: false,
        stages: true,
        pools: true,
        in_step: false,
        ladders: false,
        bare_elements: 1024,
        threads: 2048 * 256,
        least_per_thread: 32,
        most_per_thread: 1024,
        most_per_column: 1024,
        least_team: 8,
        finished_rows: 64,
        column_tile: 16,
        direct_length: 256,
        plentiful_lanes: usize::MAX,
        repeats: 1,
        segment_rows: 256,
        segment_elements: 64,
        sample_step: 256,
        trifling_sort: 1 << 16,
        counted_elements: u32::MAX as usize,
        split_products: 1 << 20,
        product_threads: 64,
        dispatch_elements: 1 << 28,
        dispatch_work: 1 << 32,
        loop_turns: 1 << 15,
        host_lanes: 64,
        scratch_bytes: 16 << 20,
        reused_bytes: 32 << 20,
        polls_for: Duration::from_millis(2),
        piece_bytes: 1 << 30,
        portion_bytes: 16 << 20,
        fills_in_place: false,
        resident_file_bytes: usize::MAX,
        folds_files: false,
        folds_everything: false,
        lot_bytes: 1 << 20,
        held_table_bytes: 64 << 20,
        text_bytes: 1 << 20,
        batch_cells: 1 << 18,
        morsel_rows: 1 << 13,
        scan_threads: None,
        local_group_bytes: 256 << 20,
        trial_groups: 1 << 17,
        distinct_bytes: usize::MAX,
        portion_cells: 1 << 20,
    };

    /// The tuning for integrated and virtual GPUs. A GPU with 5 × 10^10 instructions a second takes 0.2 s over a
    /// dispatch.
    pub const INTEGRATED: Self = Self { dispatch_work: 1 << 28, ..Self::HARDWARE };

    /// The tuning for a machine without any device.
    pub const PROCESSOR: Self = Self { folds_everything: true, host_lanes: usize::MAX, ..Self::SOFTWARE };

    /// The tuning for drivers that run on the processor.
    ///
    /// It was measured on Mesa 26's lavapipe with 2 cores. Interleaved loads took 1.6 times as long over a whole array.
    /// Down columns, 64 elements for each thread took 1.7 times as long as 1,024. Other counts of threads and widths of
    /// tiles were within the noise. Wide kernels take two thirds of the time, and walking in step halves the time down
    /// columns. A streamed sum takes 1.6 times as long through the ring as in place, and a folded sum 1.15 times as
    /// long in lots of half the size.
    pub const SOFTWARE: Self = Self {
        interleave: false,
        has_64_bits: true,
        adds_in_float64: true,
        stages: true,
        pools: false,
        in_step: true,
        ladders: true,
        bare_elements: 1024,
        threads: 4 * 256,
        least_per_thread: 512,
        most_per_thread: 2048,
        most_per_column: 1024,
        least_team: 1,
        finished_rows: usize::MAX,
        column_tile: 256,
        direct_length: 256,
        plentiful_lanes: 1024,
        repeats: 16,
        segment_rows: 256,
        segment_elements: 2048,
        sample_step: 256,
        trifling_sort: 1 << 16,
        counted_elements: u32::MAX as usize,
        split_products: 1 << 20,
        product_threads: 8,
        dispatch_elements: 1 << 24,
        dispatch_work: 1 << 32,
        loop_turns: 1 << 15,
        host_lanes: 64,
        scratch_bytes: 16 << 20,
        reused_bytes: 0,
        polls_for: Duration::ZERO,
        piece_bytes: 1 << 30,
        portion_bytes: 16 << 20,
        fills_in_place: true,
        resident_file_bytes: 64 << 20,
        folds_files: true,
        folds_everything: false,
        lot_bytes: 1 << 20,
        held_table_bytes: 64 << 20,
        text_bytes: 1 << 20,
        batch_cells: 1 << 18,
        morsel_rows: 1 << 13,
        scan_threads: None,
        local_group_bytes: 256 << 20,
        trial_groups: 1 << 17,
        distinct_bytes: usize::MAX,
        portion_cells: 1 << 20,
    };

    /// Returns the most elements in one dispatch, if each takes `work` steps of work.
    pub fn most_elements(&self, work: usize) -> usize {
        (self.dispatch_work / work.max(1) as u64).clamp(1, self.dispatch_elements as u64) as usize
    }
}
