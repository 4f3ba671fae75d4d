/// The numbers that differ between classes of device. None of them can change a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// Whether neighbouring threads read neighbouring vectors. Otherwise each reads a run of its own.
    pub interleave: bool,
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
    /// With this many lanes, one thread takes a whole row of any length that its window has room for.
    pub plentiful_lanes: usize,
    /// Short lanes, or vectors of an element-wise operation, that a thread takes one after another.
    pub repeats: usize,
    /// Rows of a group that one thread gathers.
    pub segment_rows: usize,
    /// Elements in one dispatch: few enough for Ctrl-C and for a desktop's GPU watchdog.
    pub dispatch_elements: usize,
    /// Memory for the totals of the lanes in progress.
    pub scratch_bytes: usize,
    /// The largest buffer of an array, a power of two. The device may lower it.
    pub piece_bytes: usize,
    /// Bytes that go to or from the device at a time, a power of two.
    pub window_bytes: usize,
    /// A file up to this size stays on the device after its first use.
    pub resident_file_bytes: usize,
}

impl Tuning {
    /// Discrete and integrated GPUs. Chosen from memory line sizes and occupancy; not yet measured on hardware.
    pub const HARDWARE: Self = Self {
        interleave: true,
        threads: 2048 * 256,
        least_per_thread: 128,
        most_per_thread: 1024,
        most_per_column_thread: 1024,
        column_tile: 32,
        direct_length: 256,
        plentiful_lanes: usize::MAX,
        repeats: 1,
        segment_rows: 256,
        dispatch_elements: 1 << 28,
        scratch_bytes: 16 << 20,
        piece_bytes: 1 << 30,
        window_bytes: 16 << 20,
        resident_file_bytes: usize::MAX,
    };

    /// Drivers that run on the processor. Measured on Mesa 26's lavapipe with 2 cores: interleaved loads took 1.6 times
    /// as long over a whole array, and 64 elements for each thread 1.7 times as long down columns as 1,024. Other
    /// counts of threads and widths of tiles were within the noise.
    pub const SOFTWARE: Self = Self {
        interleave: false,
        threads: 4 * 256,
        least_per_thread: 512,
        most_per_thread: 2048,
        most_per_column_thread: 1024,
        column_tile: 256,
        direct_length: 256,
        plentiful_lanes: 1024,
        repeats: 16,
        segment_rows: 256,
        dispatch_elements: 1 << 24,
        scratch_bytes: 16 << 20,
        piece_bytes: 1 << 30,
        window_bytes: 4 << 20,
        resident_file_bytes: 64 << 20,
    };
}
