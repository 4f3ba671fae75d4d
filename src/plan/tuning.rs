//! Names every threshold: the limits of devices, and the values that suit them all. Those that differ between classes
//! of device are in [`Tuning`].

use std::time::Duration;

pub use super::classes::Tuning;

// What devices allow.

/// The number of threads in every workgroup.
pub const THREADS: usize = 256;
/// The most workgroups along one side of a dispatch, which is all that Vulkan guarantees.
pub const MAX_WORKGROUPS: usize = 65_535;
/// The most storage buffers in a kernel, that of its scalars included, which is all that SwiftShader allows.
pub const BINDINGS: usize = 10;
/// The largest buffer that Vulkan guarantees.
pub const GUARANTEED_BUFFER_BYTES: usize = 1 << 27;
/// The most words of workgroup memory, which is all that Vulkan guarantees.
pub const WORKGROUP_WORDS: usize = 4096;
/// The words of workgroup memory in which tallies are staged. Using fewer leaves room for more workgroups.
pub const STAGE_WORDS: usize = 2304;
/// The most elements that one thread may add. A band has room for that many.
pub const MAX_THREAD_ELEMENTS: usize = 4096;
/// The most loop turns in the divisions and roots that make one result. A complex root takes the most.
pub const FORMULA_TURNS: usize = 256;
/// The steps of work in one division, or in a root, which goes a bit at a time.
pub const DIVISION_WORK: usize = 64;

// Walks.

/// The number of bytes in the widest load.
pub const VECTOR_BYTES: usize = 16;
/// The most lanes that a thread has the registers for, when it walks down columns.
pub const MOST_COLUMNS: usize = 4;
/// Runs up to this length get a batch of this length.
pub const SHORT_RUN: usize = 4;
/// A run of this length fills any usual batch, and a shorter one costs as much.
pub const FULL_RUN: usize = 16;
/// From this length a run gets batches of twice the usual length, which halves the work between them.
pub const LONG_RUN: usize = 256;
/// A run that may start within a vector wastes a load, which pays only if it has this many.
pub const UNALIGNED_RUN_LOADS: usize = 4;
/// Rows whose length is no multiple of a vector can be laid abreast, so that several count as one longer row. That
/// takes a second dispatch, which pays only if it leaves this many of the longer rows.
pub const ABREAST_ROWS: usize = 64;
/// Up to this many columns lie so close together that walking down them is like walking along a row.
pub const FEW_COLUMNS: usize = 16;
/// A processor does not foresee a jump of this size from one row to the next.
pub const FAR_ROW_BYTES: usize = 256;
/// The rows in a batch of threads that are in step. A processor follows this many at once, and takes twice as long with
/// 32.
pub const ROWS_IN_STEP: usize = 16;
/// The batch length of a thread that takes a group's rows. Each element takes two loads, that of its row number first.
pub const SEGMENT_BATCH: usize = 8;
/// The number of elements for each thread of a kernel without bands.
pub const BARE_THREAD_ELEMENTS: usize = 16;
/// With this many threads of a workgroup on one lane, staging its tally saves more atomics than it costs.
pub const STAGED_MEMBERS: usize = 4;
/// The side of a workgroup's tile in a transpose or a matrix product. A tile of this size uses whole cache lines.
pub const TILE_SIDE: usize = 16;
/// A transposed input is read in squares if its own fastest axis is this long.
pub const TURNED_RUN: usize = 8;
/// From this length, an axis that is no multiple of a vector gets a second dispatch for its end.
pub const RAGGED_RUN: usize = 4097;

// Cutting.

/// The most lanes in one direct dispatch. Each may need a word in the list of misses.
pub const DIRECT_LANES: usize = 1 << 22;
/// From this many short lanes, those that lie in several buffers are worth copying into one.
pub const SCATTERED_LANES: usize = 1024;
/// The most rows in one table of segments. At seven words for a row that is a group of its own, the table fits the
/// smallest buffer.
pub const SEGMENT_TABLE_ROWS: usize = 1 << 22;
/// A gap up to this size is read through: a second read costs as much as copying it.
pub const GAP_BYTES: usize = 2048;
/// A portion of a wide matrix has this many rows, so that starting each column's thread is worth it.
pub const PORTION_ROWS: usize = 256;
/// A computed portion may span this many times the elements that it is made for, ...
pub const SPARSEST_PORTION: usize = 8;
/// ... or more, if skipping its gaps would take this many portions.
pub const MOST_SPARSE_PORTIONS: usize = 16;
/// Reading a view of less than one part in this many of a file does not load the rest of the file.
pub const SMALL_VIEW_SHARE: usize = 64;
/// The number of elements between submissions. The host runs only a few such steps ahead of the device.
pub const PACE: usize = 1 << 18;
/// The most dispatches in one submission, ...
pub const SUBMITTED_DISPATCHES: usize = 32;
/// ... and how many such submissions the host may be ahead.
pub const RUNNING_SUBMISSIONS: usize = 16;
/// From this length, a row that is taken gets a dispatch of its own.
pub const TAKEN_RUN: usize = 1 << 14;
/// The most elements that are taken in one dispatch. Each may be a row, with two words in a table.
pub const TAKEN_ELEMENTS: usize = 1 << 20;

// Order statistics.

/// The most brackets of a lane that a thread keeps in its registers. With more, it searches a table for each element.
pub const HELD_BRACKETS: usize = 4;
/// A kernel counts up to so many bins of a histogram in registers. Each number is a kernel of its own.
pub const REGISTER_BINS: [usize; 2] = [12, 24];
/// The loop turns of the search for an element's bracket or bin: one for each bit of their number, and a few more.
pub const SEARCH_TURNS: usize = 28;
/// The most counters of a bracket. A lane with fewer elements than this has only one counter at its first count,
/// because the leading bits of its keys tell little until their bounds are known.
pub const BRACKET_COUNTERS: usize = 1 << 12;
/// Workgroups share at most this many copies of the counters. It is prime, because a software driver's threads run
/// workgroups that are a power of two apart, and a histogram takes twice as long if those meet.
pub const COUNTER_COPIES: usize = 31;
/// The most words in all the copies of the counters together.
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
/// Up to this length, the extremes of windows are found from all their elements, ...
pub const SHORT_WINDOW: usize = 128;
/// ... by a thread for each this many neighbours, which share most of those.
pub const THREAD_WINDOWS: usize = 8;
/// A block for rolling quantiles is at least this many times as long as the longest window, if a buffer holds that. A
/// shorter block wastes more on the overlap, and a longer one takes more levels.
pub const BLOCK_WINDOWS: usize = 4;
/// The longest window of a rolling quantile. The records of a block that is twice this long fit the largest buffer that
/// is guaranteed.
pub const LONGEST_RANKED_WINDOW: usize = 1 << 22;

// Matrix products.

/// The most bits of a lane that is cut into digits as a whole. The work goes with their square.
pub const SPLIT_BITS: usize = 104;
/// The most ints that a thread adds products into. With 32, a product of `float64` takes 1.2 times as long on lavapipe.
pub const THREAD_SUMS: usize = 40;
/// The number of lanes whose digits lie side by side, which is also the most rows that a thread takes.
pub const PANEL_LANES: usize = 8;
/// With fewer rows or columns than this, cutting the other side into digits takes longer than its dot products.
pub const SPLIT_SIDE: usize = 8;
/// A product with this many columns or fewer gets workgroups of this many threads, because larger ones would mostly
/// idle.
pub const FEWEST_PRODUCT_THREADS: usize = 8;
/// The number of products of digits that count as one element of a dispatch, ...
pub const PRODUCTS_FOR_AN_ELEMENT: usize = 8;
/// ... and the steps of work that they take.
pub const WORK_OF_PRODUCTS: usize = 16;

// Deferred results.

/// An operator on fewer elements than this is too quick to hold anything up.
pub const DEFERRED_ELEMENTS: usize = 1 << 20;
/// The most operations that a result with memory of its own may wait for. Each operation holds on to its inputs.
pub const DEFERRED_OPERATIONS: usize = 8;
/// The most operations that a streamed result may wait for, counting each as often as it is used. Each may hold a
/// portion of scratch.
pub const STREAMED_OPERATIONS: usize = 24;
/// Up to this size, what is computed from a file is kept if there is room, which makes each use of it quicker.
pub const STREAMED_BYTES: usize = 256 << 20;

// The fold.

/// The fewest neighbours along a row or down a column that are worth folding. Each strip of them has a fixed cost.
pub const FOLDED_STRIP: usize = 32;
/// The fold takes a histogram of up to this many bins. It passes over the elements once for each.
pub const FOLDED_BINS: usize = 128;
/// Up to this many elements, the fixed costs of short strips are less than the cost of a dispatch.
pub const SMALL_FOLD: usize = 4096;
/// Many lanes are folded only if they are this long. Their slots would outweigh shorter ones.
pub const FOLDED_LANE: usize = 256;

/// These thresholds are those of tables.
#[cfg(feature = "files")]
pub mod tables {
    /// Beyond this many columns, a block of text, a batch or a portion gains cells instead of losing rows, because each
    /// of its columns has a fixed cost.
    pub const USUAL_WIDTH: usize = 256;
    /// A block or a portion grows to at most this many times its usual size.
    const MOST_WIDENING: usize = 16;

    /// A statistic that reads a streamed table again and again keeps the columns that it needs, if they are at most
    /// this many times as large as a table that is held.
    pub const KEPT_TABLES: usize = 4;

    /// Returns how many times its usual size a block or a portion is, if it has this many columns.
    pub fn widening(columns: usize) -> usize {
        columns.div_ceil(USUAL_WIDTH).min(MOST_WIDENING)
    }
}

// Memory.

/// A buffer below this size is not worth a look at the free memory, or a call to return its memory to the driver.
pub const NOTABLE_BYTES: usize = 4 << 20;
/// Up to this size, a buffer is used again on any device.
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
/// How long a call waits for other calls to give back their scratch.
pub const SCRATCH_PATIENCE: Duration = Duration::from_secs(5);
/// A slab or a portion takes at most one part in this many of the headroom, because several are in use at once.
pub const SCRATCH_SHARE: usize = 32;
