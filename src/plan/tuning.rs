//! Every threshold: what devices allow, what suits them all, and what differs between their classes.

use std::time::Duration;

// What devices allow.

/// Threads in every workgroup.
pub const THREADS: usize = 256;
/// Workgroups along one side of a dispatch: the least that Vulkan guarantees.
pub const MAX_WORKGROUPS: usize = 65_535;
/// Storage buffers in a kernel, that of its scalars included: all that SwiftShader allows.
pub const BINDINGS: usize = 10;
/// The largest buffer that Vulkan guarantees.
pub const GUARANTEED_BUFFER_BYTES: usize = 1 << 27;
/// Words of workgroup memory in which tallies are staged. Vulkan guarantees 4,096; fewer leave room for more groups.
pub const STAGE_WORDS: usize = 2304;
/// Elements that one thread may add. A band has room for that many.
pub const MAX_THREAD_ELEMENTS: usize = 4096;
/// Loop turns of the divisions and roots, a bit at a time, that make one result. A complex root takes the most.
pub const FORMULA_TURNS: usize = 256;

// Walks.

/// Bytes in the widest load.
pub const VECTOR_BYTES: usize = 16;
/// Lanes that a thread has the registers for, when it walks down columns.
pub const MOST_COLUMNS: usize = 4;
/// Runs up to this length get a batch of this length.
pub const SHORT_RUN: usize = 4;
/// A run of this length fills any usual batch, and a shorter one costs as much.
pub const FULL_RUN: usize = 16;
/// From this length a run gets batches of twice the usual length, which halves the work between them.
pub const LONG_RUN: usize = 256;
/// A run that may start within a vector wastes a load, which pays only if it has this many.
pub const UNALIGNED_RUN_LOADS: usize = 4;
/// Laying odd rows abreast takes a second dispatch, which pays only if that leaves this many rows.
pub const ABREAST_ROWS: usize = 64;
/// Up to this many columns lie so close together that walking down them is like walking along a row.
pub const FEW_COLUMNS: usize = 16;
/// A processor does not foresee a jump of this size from one row to the next.
pub const FAR_ROW_BYTES: usize = 256;
/// The rows that are fetched into the cache at once, which make one stretch of batches.
pub const PREFETCHED_ROWS: usize = 128;
/// The neighbouring threads whose 16-byte loads share a line of the cache.
pub const THREADS_IN_A_LINE: usize = 4;
/// The batch of a thread that takes a group's rows. Each element takes two loads, that of its row number first.
pub const SEGMENT_BATCH: usize = 8;
/// Elements for each thread of a kernel without bands.
pub const BARE_THREAD_ELEMENTS: usize = 16;
/// With this many threads of a workgroup on one lane, staging its tally saves more atomics than it costs.
pub const STAGED_MEMBERS: usize = 4;
/// The side of a workgroup's tile in a transpose or a matrix product. It then uses whole lines of memory.
pub const TILE_SIDE: usize = 16;
/// A transposed input is read in squares if its own fastest axis is this long.
pub const TURNED_RUN: usize = 8;
/// From this length, an axis that is no multiple of a vector gets a second dispatch for its end.
pub const RAGGED_RUN: usize = 4097;

// Cutting.

/// Lanes in one direct dispatch. Each may need a word in the list of misses.
pub const DIRECT_LANES: usize = 1 << 22;
/// From this many short lanes, those that lie in several buffers are worth copying into one.
pub const SCATTERED_LANES: usize = 1024;
/// Rows in one table of segments. At seven words for a row that is a group of its own, it fits the smallest buffer.
pub const SEGMENT_TABLE_ROWS: usize = 1 << 22;
/// A gap up to this size is read through: a second read costs as much as copying it.
pub const GAP_BYTES: usize = 2048;
/// A portion of a wide matrix has this many rows, so that starting each column's thread is worth it.
pub const PORTION_ROWS: usize = 256;
/// A computed portion may span this many times the elements that it is made for, ...
pub const SPARSEST_PORTION: usize = 8;
/// ... or more, if skipping its gaps would take this many portions.
pub const MOST_SPARSE_PORTIONS: usize = 16;
/// A view of less than one part in this many of a file does not load the rest.
pub const GLIMPSE: usize = 64;
/// Elements between submissions. The host runs only a few such steps ahead of the device.
pub const PACE: usize = 1 << 18;
/// From this length, a row that is taken gets a dispatch of its own.
pub const TAKEN_RUN: usize = 1 << 14;
/// Elements that are taken in one dispatch. Each may be a row, with two words in a table.
pub const TAKEN_ELEMENTS: usize = 1 << 20;

// Order statistics.

/// The brackets of a lane that a thread keeps in its registers. With more, it searches a table for each element.
pub const HELD_BRACKETS: usize = 4;
/// Loop turns for an element whose bracket or bin is sought: one for each bit of their number, and a few more.
pub const SEARCH_TURNS: usize = 28;
/// The most counters of a bracket. A lane with fewer elements than this has only one at its first count, because the
/// leading bits of its keys tell little until their bounds are known.
pub const BRACKET_COUNTERS: usize = 1 << 12;
/// Workgroups share at most this many copies of the counters. It is prime, because a software driver's threads run
/// workgroups that are a power of two apart, and a histogram takes twice as long if those meet.
pub const COUNTER_COPIES: usize = 31;
/// The most words of all those copies.
pub const COPIED_COUNTERS: usize = 1 << 19;
/// Sorting this many keys is quicker than counting them again.
pub const SORTED_RUN: u64 = 32;
/// A bound from a sample pays if it leaves out all but one part in this many of a lane.
pub const SAMPLE_GAIN: usize = 16;

// Running statistics.

/// Up to this many words, the loops over a running sum are unrolled.
pub const UNROLLED_SUM_WORDS: usize = 6;
/// The lengths of running sums that kernels are compiled for. The last holds the whole range of `float64`.
pub const SUM_WORDS: [usize; 9] = [2, 3, 4, 6, 10, 16, 24, 40, 68];

// Matrix products.

/// The most bits of a lane that is cut into digits as a whole. The work goes with their square.
pub const SPLIT_BITS: usize = 104;
/// The most ints that a thread adds products into. With 32, a product of `float64` takes 1.2 times as long on lavapipe.
pub const THREAD_SUMS: usize = 40;
/// The lanes whose digits lie side by side, which are also the most rows that a thread takes.
pub const PANEL_LANES: usize = 8;
/// With fewer rows or columns than this, cutting the other side into digits takes longer than its dot products.
pub const SPLIT_SIDE: usize = 8;
/// The workgroup for this many columns or fewer, in which a larger one would mostly idle.
pub const FEWEST_PRODUCT_THREADS: usize = 8;
/// The products of digits that count as one element of a dispatch's work.
pub const PRODUCTS_FOR_AN_ELEMENT: usize = 8;

// Deferred results.

/// An operator on fewer elements than this is too quick to hold anything up.
pub const DEFERRED_ELEMENTS: usize = 1 << 20;
/// The most operations that a result with memory of its own may wait for. Each holds its inputs.
pub const DEFERRED_OPERATIONS: usize = 8;
/// The same for one that is streamed, counting each as often as it is used. Each may hold a portion of scratch.
pub const STREAMED_OPERATIONS: usize = 24;
/// Up to this size, what is computed from a file is kept if there is room, which makes each use of it quicker.
pub const STREAMED_BYTES: usize = 256 << 20;

// The fold.

/// The fewest neighbours along a row or down a column. Each strip of them has a fixed cost.
pub const FOLDED_STRIP: usize = 32;
/// Up to this many elements, that cost is less than a dispatch's.
pub const SMALL_FOLD: usize = 4096;
/// Many lanes are folded only if they are this long. Their slots would outweigh shorter ones.
pub const FOLDED_LANE: usize = 256;

// Tables.

/// Beyond this many columns, a block of text, a batch or a portion gains cells instead of losing rows, because each of its
/// columns has a fixed cost.
pub const USUAL_WIDTH: usize = 256;
/// A block or a portion grows to at most this many times its usual size.
const MOST_WIDENING: usize = 16;

/// Each operation on a portion waits for the device, so those that go through steps are this many times as large. TPC-H's
/// query 1 takes 1.25 times as long with the usual size.
pub const STEP_WIDENING: usize = 4;

/// A statistic that reads a streamed table again and again keeps the columns that it needs, if they are at most this
/// many times as large as a table that is held.
pub const KEPT_TABLES: usize = 4;

/// How many times its usual size a block or a portion of so many columns is.
pub fn widening(columns: usize) -> usize {
    columns.div_ceil(USUAL_WIDTH).min(MOST_WIDENING)
}

// Memory.

/// Smaller buffers are not worth a look at the free memory, or a call to return theirs.
pub const NOTABLE_BYTES: usize = 4 << 20;
/// Up to this size, writing zeros to a used buffer is quicker than making a new one.
pub const SMALL_BYTES: usize = 256 << 10;
/// The most bytes, and the most buffers, that wait to be used again.
pub const IDLE_BYTES: usize = 64 << 20;
pub const IDLE_BUFFERS: usize = 128;
/// Arrays leave free one part in this many of a card, ...
pub const HEADROOM_SHARE: usize = 16;
/// ... but at least the first of these, and at most the second.
pub const HEADROOM_BYTES: [usize; 2] = [64 << 20, 1 << 30];
/// The largest page that wgpu may take from the driver, to divide among buffers.
pub const LARGEST_PAGE: usize = 64 << 20;
/// How long a call waits for others to give back their scratch.
pub const SCRATCH_PATIENCE: Duration = Duration::from_secs(5);
/// A slab or a portion takes at most one part in this many of the headroom, because several are in use at once.
pub const SCRATCH_SHARE: usize = 32;

/// The numbers that differ between classes of device. None of them can change a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// Whether neighbouring threads read neighbouring vectors. Otherwise each reads a run of its own.
    pub interleave: bool,
    /// Whether kernels load and store 64-bit words, add `float32` in a `float64`, and try the driver's own sums and
    /// products. It is off on a device that lacks 64-bit ints or floats.
    pub wide: bool,
    /// Whether threads that walk down columns fetch many rows into the cache at once. A software driver otherwise waits
    /// for each row in turn.
    pub prefetches: bool,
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
    /// The same upper bound where a thread walks down columns.
    pub most_per_column_thread: usize,
    /// Threads side by side in a tile of columns.
    pub column_tile: usize,
    /// One thread adds and rounds a whole lane up to this length.
    pub direct_length: usize,
    /// With this many lanes, one thread takes a whole row of any length that its band has room for.
    pub plentiful_lanes: usize,
    /// Short lanes, or vectors of an element-wise operation, that a thread takes one after another.
    pub repeats: usize,
    /// Rows of a group that one thread takes.
    pub segment_rows: usize,
    /// The same for the elements of a lane, in an order or running statistic. A power of two.
    pub segment_elements: usize,
    /// The largest of a long lane are bounded by those of one element in this many.
    pub sample_step: usize,
    /// Sorting that takes this many comparisons is quicker than another pass, however few elements that would read.
    pub trifling_sort: u64,
    /// The elements that the device counts before the host takes its counts, which have 32 bits.
    pub counted_elements: usize,
    /// From this many products, a matrix is cut into digits. That takes several kernels, each of which must be
    /// compiled.
    pub split_products: usize,
    /// The threads of a workgroup that multiplies digits.
    pub product_threads: usize,
    /// Elements in one dispatch: few enough for Ctrl-C and for a desktop's GPU watchdog.
    pub dispatch_elements: usize,
    /// Turns of all a thread's loops together. Mesa 22's lavapipe silently stops them at 65,535.
    pub loop_turns: usize,
    /// Results of up to this many lanes are finished on the host. That takes a few microseconds for each, where a
    /// kernel takes 30 ms or more to compile.
    pub host_lanes: usize,
    /// Memory for a slab: the slots of the lanes in progress.
    pub scratch_bytes: usize,
    /// The largest buffer of an array, a power of two. The device may lower it.
    pub piece_bytes: usize,
    /// Bytes that go to or from the device at a time, a power of two.
    pub portion_bytes: usize,
    /// Whether portions are read straight into the buffers of kernels, while the device waits. A software driver shares
    /// the host's cores, so it gains nothing from an overlap, and pays for a copy. It is off where memory is not shared.
    pub fills_in_place: bool,
    /// A file up to this size stays on the device after its first use.
    pub resident_file_bytes: usize,
    /// Whether a file is folded even if the device has room for it.
    pub folds_files: bool,
    /// Bytes that a thread of the fold reads at a time. They stay in the cache until they are added.
    pub lot_bytes: usize,
    /// A table file is read into memory if it has at most this many bytes, and so have its cells at 8 bytes each.
    pub held_table_bytes: usize,
    /// Bytes of a text file that a thread decodes at a time.
    pub text_bytes: usize,
    /// Cells of a Parquet file that a thread decodes at a time.
    pub batch_cells: usize,
    /// Cells of a streamed table that are reduced at a time. Each push has a fixed cost.
    pub portion_cells: usize,
}

impl Tuning {
    /// Discrete and integrated GPUs. Chosen from memory line sizes and occupancy; not yet tuned on hardware.
    pub const HARDWARE: Self = Self {
        interleave: true,
        wide: false,
        prefetches: false,
        ladders: false,
        bare_elements: 1024,
        threads: 2048 * 256,
        least_per_thread: 128,
        most_per_thread: 1024,
        most_per_column_thread: 1024,
        column_tile: 32,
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
        loop_turns: 1 << 15,
        host_lanes: 64,
        scratch_bytes: 16 << 20,
        piece_bytes: 1 << 30,
        portion_bytes: 16 << 20,
        fills_in_place: false,
        resident_file_bytes: usize::MAX,
        folds_files: false,
        lot_bytes: 1 << 20,
        held_table_bytes: 64 << 20,
        text_bytes: 1 << 20,
        batch_cells: 1 << 18,
        portion_cells: 1 << 20,
    };

    /// Drivers that run on the processor. Measured on Mesa 26's lavapipe with 2 cores: interleaved loads took 1.6 times
    /// as long over a whole array, and 64 elements for each thread 1.7 times as long down columns as 1,024. Other
    /// counts of threads and widths of tiles were within the noise. Wide kernels take two thirds of the time, and
    /// prefetching halves it down columns. A streamed sum takes 1.6 times as long through the ring as in place, and a
    /// folded one 1.15 times as long in lots of half the size.
    pub const SOFTWARE: Self = Self {
        interleave: false,
        wide: true,
        prefetches: true,
        ladders: true,
        bare_elements: 1024,
        threads: 4 * 256,
        least_per_thread: 512,
        most_per_thread: 2048,
        most_per_column_thread: 1024,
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
        loop_turns: 1 << 15,
        host_lanes: 64,
        scratch_bytes: 16 << 20,
        piece_bytes: 1 << 30,
        portion_bytes: 16 << 20,
        fills_in_place: true,
        resident_file_bytes: 64 << 20,
        folds_files: true,
        lot_bytes: 1 << 20,
        held_table_bytes: 64 << 20,
        text_bytes: 1 << 20,
        batch_cells: 1 << 18,
        portion_cells: 1 << 20,
    };
}
