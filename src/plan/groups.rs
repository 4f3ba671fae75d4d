//! Cuts the rows of groups into segments of bounded length, so that skewed groups share the work evenly.

use super::tuning::VECTOR_BYTES;
use std::ops::Range;

/// The offsets of the words that describe one segment in a table.
pub struct Segment;

impl Segment {
    /// The word that says where the segment's row numbers start in the table.
    pub const ROWS_AT: usize = 0;
    /// The word for the number of the segment's rows.
    pub const ROWS: usize = 1;
    pub const GROUP: usize = 2;
    /// The word for the segment's index among the segments of its group.
    pub const PLACE: usize = 3;
    /// The word for the number of segments in the segment's group.
    pub const SIBLINGS: usize = 4;
    /// The word for the segment's index among all segments, in order of group.
    pub const RANK: usize = 5;
    pub const WORDS: usize = 6;
}

/// The table that a kernel walks groups by: the segments, the row numbers, and up to three zeros.
#[derive(Debug, PartialEq, Eq)]
pub struct Segments {
    pub table: Vec<u32>,
    pub count: usize,
    /// The most segments in one group.
    pub longest: usize,
}

impl Segments {
    /// Builds the table for `members`, which are pairs of a group and a row. Every group must lie in `groups`, and the
    /// table numbers them from the start of that range.
    pub fn new(members: impl Iterator<Item = (u32, u32)> + Clone, groups: Range<usize>, segment_rows: usize) -> Self {
        let mut sizes = vec![0usize; groups.len()];
        members.clone().for_each(|(group, _)| sizes[group as usize - groups.start] += 1);
        let count: usize = sizes.iter().map(|size| size.div_ceil(segment_rows)).sum();

        let mut segments = Vec::with_capacity(count);
        let mut next = Vec::with_capacity(sizes.len());
        let mut end = count * Segment::WORDS;
        for (group, &size) in sizes.iter().enumerate() {
            let siblings = size.div_ceil(segment_rows);
            for place in 0..siblings {
                let done = place * segment_rows;
                let mut segment = [0; Segment::WORDS];
                segment[Segment::ROWS_AT] = end + done;
                segment[Segment::ROWS] = segment_rows.min(size - done);
                segment[Segment::GROUP] = group;
                segment[Segment::PLACE] = place;
                segment[Segment::SIBLINGS] = siblings;
                segment[Segment::RANK] = segments.len();
                segments.push(segment.map(|word| word as u32));
            }
            next.push(end);
            end += size;
        }
        // Buffers hold whole vectors, and padding the table later would copy it.
        let mut table = vec![0; end.next_multiple_of(VECTOR_BYTES / 4)];
        for (group, row) in members {
            let at = &mut next[group as usize - groups.start];
            table[*at] = row;
            *at += 1;
        }
        // Neighbouring threads then read the same stretch of the column, which the cache holds.
        segments.sort_by_cached_key(|segment| table[segment[Segment::ROWS_AT] as usize]);
        table[..count * Segment::WORDS].copy_from_slice(segments.as_flattened());
        let longest = sizes.iter().max().map_or(0, |size| size.div_ceil(segment_rows));
        Self { table, count, longest }
    }
}
