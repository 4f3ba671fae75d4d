//! Cuts the rows of groups into segments of bounded length, so that skewed groups share the work evenly.

use std::ops::Range;

/// A segment is: where its row numbers start in the table, their count, its group, its place among the group's
/// segments, the number of those, and its place among all segments in order of group.
pub const SEGMENT_WORDS: usize = 6;

/// The table that a gathering kernel reads: the segments, then the row numbers.
#[derive(Debug, PartialEq, Eq)]
pub struct Segments {
    pub table: Vec<u32>,
    pub count: usize,
    /// The most segments in one group.
    pub longest: usize,
}

impl Segments {
    /// Segments for the rows whose group is among `groups`, which are numbered from its start.
    pub fn new(group_of_row: &[u32], groups: Range<usize>, segment_rows: usize) -> Self {
        let local = |group: u32| groups.contains(&(group as usize)).then(|| group as usize - groups.start);
        let mut sizes = vec![0usize; groups.len()];
        group_of_row.iter().filter_map(|&group| local(group)).for_each(|group| sizes[group] += 1);
        let count: usize = sizes.iter().map(|size| size.div_ceil(segment_rows)).sum();

        let mut segments = Vec::with_capacity(count);
        let mut next = Vec::with_capacity(sizes.len());
        let mut end = count * SEGMENT_WORDS;
        for (group, &size) in sizes.iter().enumerate() {
            let siblings = size.div_ceil(segment_rows);
            for place in 0..siblings {
                let done = place * segment_rows;
                let segment = [end + done, segment_rows.min(size - done), group, place, siblings, segments.len()];
                segments.push(segment.map(|word| word as u32));
            }
            next.push(end);
            end += size;
        }
        let mut table = vec![0; end];
        for (row, &group) in group_of_row.iter().enumerate() {
            if let Some(group) = local(group) {
                table[next[group]] = row as u32;
                next[group] += 1;
            }
        }
        // Neighbouring threads then read the same stretch of the column, which the cache holds.
        segments.sort_by_cached_key(|segment| table[segment[0] as usize]);
        table[..count * SEGMENT_WORDS].copy_from_slice(segments.as_flattened());
        let longest = sizes.iter().max().map_or(0, |size| size.div_ceil(segment_rows));
        Self { table, count, longest }
    }
}
