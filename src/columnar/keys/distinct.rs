//! Numbers the distinct cells of one key column, in order of first appearance.

use super::identity::{Class, Identity, float_bits, for_each_as_written, plainly_spelled};
use super::word_table::{FETCHED_KEYS, UNNUMBERED, WordTable, look_up_by_index, unnumbered};
use crate::columnar::cell::{Cell, exact_float, nearest_float};
use crate::columnar::chunk::Chunk;
use crate::columnar::mixed::Mixed;
use crate::columnar::notation::Style;
use crate::columnar::spelling::truth;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, UInt32Array};
use foldhash::HashMap;

/// Ints from 0 to below this index a table of their numbers, without hashing.
const SMALL_INTS: i64 = 1 << 17;
/// The least average length at which runs of equal keys are worth finding.
const LONG_RUN: usize = 16;

#[derive(Default)]
pub struct DistinctKeys {
    /// Whether the column has one type, as a file's has. A whole float is then the same key as the int of another
    /// batch.
    has_one_type: bool,
    pub has_floats: bool,
    /// The first cell of each key.
    entries: Mixed,
    /// A cache of `short` for small ints, indexed by their value.
    small_ints: Vec<u32>,
    /// The numbers of the keys whose identity fits a word.
    short: WordTable,
    /// The numbers of the other keys, with a table for each class.
    long: [HashMap<Box<[u8]>, u32>; Class::Foreign as usize + 1],
    /// The latest dictionary, and the numbers of those of its entries that have one.
    dictionary: Option<(ArrayRef, Vec<u32>)>,
}

/// Returns the first row of each run of equal dates, if the runs are long. Rows are often in order of time, and each
/// run's key is then looked up once.
fn long_runs_of_dates(chunk: &Chunk) -> Option<Vec<u32>> {
    let ticks = chunk.as_dates().filter(|(ticks, _)| ticks.null_count() == 0)?.0.values();
    let mut starts = Vec::new();
    let mut row = 0;
    for run in ticks.chunk_by(|a, b| a == b) {
        if starts.len() == ticks.len() / LONG_RUN {
            return None;
        }
        starts.push(row);
        row += run.len() as u32;
    }
    Some(starts).filter(|starts| !starts.is_empty())
}

impl DistinctKeys {
    pub fn new(has_one_type: bool) -> Self {
        Self { has_one_type, ..Self::default() }
    }

    /// Returns the first cell of each key, in the column's type if it has one.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.entries.iter().map(|cell| match cell {
            Cell::Int(int)
                if self.has_floats
                    && let Some(float) = exact_float(int) =>
            {
                Cell::Float(float)
            }
            other => other,
        })
    }

    pub fn entries(&self) -> &Mixed {
        &self.entries
    }

    /// Appends the number of each cell to `numbers`. A new key gets the next number.
    pub fn number(&mut self, chunk: &Chunk, numbers: &mut Vec<u32>) {
        let (chunk, first) = (chunk.as_it_came(), numbers.len());
        if let Some(coded) = chunk.array.as_dictionary_opt() {
            return self.number_codes(coded, chunk, numbers);
        }
        let bits_of = |ints: &[i64]| ints.iter().fold(0, |any, int| any | int);
        if let Some(ints) = chunk.plain_ints()
            && let highest @ 0..SMALL_INTS = bits_of(ints)
        {
            return self.number_small_ints(ints, highest as usize, numbers);
        }
        if let Some(starts) = long_runs_of_dates(chunk) {
            let mut of_runs = Vec::new();
            self.number(&chunk.take(&UInt32Array::from(starts.clone())), &mut of_runs);
            let ends = starts[1..].iter().map(|&start| start as usize).chain([chunk.len()]);
            return ends.zip(of_runs).for_each(|(end, number)| numbers.resize(first + end, number));
        }
        self.find_all(chunk, numbers);
        for (row, number) in unnumbered(&mut numbers[first..]) {
            // An earlier row of the chunk may have added this key.
            let cell = chunk.get(row);
            let written = Identity::as_written(cell);
            *number = self.find(&written).unwrap_or_else(|| {
                let number = self.number_of(cell);
                self.insert(written, number);
                number
            });
        }
    }

    /// Appends the number of each int to `numbers`. No int may be negative or above `highest`.
    fn number_small_ints(&mut self, ints: &[i64], highest: usize, numbers: &mut Vec<u32>) {
        self.small_ints.resize(self.small_ints.len().max(highest + 1), UNNUMBERED);
        let first = numbers.len();
        look_up_by_index(&self.small_ints, ints.iter().map(|&int| int as u32), numbers);
        for (row, number) in unnumbered(&mut numbers[first..]) {
            if self.small_ints[ints[row] as usize] == UNNUMBERED {
                self.small_ints[ints[row] as usize] = self.number_of(Cell::Int(ints[row]));
            }
            *number = self.small_ints[ints[row] as usize];
        }
    }

    /// Appends the number that each cell has so far to `numbers`, or [`UNNUMBERED`] if it has none.
    fn find_all(&self, chunk: &Chunk, numbers: &mut Vec<u32>) {
        let mut words = Vec::with_capacity(FETCHED_KEYS);
        for_each_as_written(
            chunk,
            #[inline(always)]
            |identity| {
                if let Identity::Short(word) = identity {
                    words.push(word);
                    if words.len() < FETCHED_KEYS {
                        return;
                    }
                }
                if !words.is_empty() {
                    self.short.get_all(&words, numbers);
                    words.clear();
                }
                if let Identity::Long(..) = identity {
                    numbers.push(self.find(&identity).unwrap_or(UNNUMBERED));
                }
            },
        );
        self.short.get_all(&words, numbers);
    }

    /// Appends the number of each row of a dictionary array to `numbers`. Each entry is looked up once, rather than
    /// each row.
    fn number_codes(&mut self, coded: &DictionaryArray<Int32Type>, chunk: &Chunk, numbers: &mut Vec<u32>) {
        let (entries, codes) = (coded.values(), coded.keys());
        let same = self.dictionary.take().filter(|(latest, _)| latest.to_data().ptr_eq(&entries.to_data()));
        let mut of_code = same.map_or_else(Vec::new, |(_, of_code)| of_code);
        if of_code.is_empty() {
            self.find_all(&Chunk::of_array(entries.clone(), chunk.meaning.clone()), &mut of_code);
        }
        // The code of a null may be anything.
        let first = numbers.len();
        look_up_by_index(&of_code, codes.values().iter().map(|&code| code as u32), numbers);
        if let Some(nulls) = codes.nulls() {
            (!nulls.inner()).set_indices().for_each(|row| numbers[first + row] = UNNUMBERED);
        }
        for (row, number) in unnumbered(&mut numbers[first..]) {
            if codes.is_null(row) {
                *number = self.number_of(Cell::Null);
                continue;
            }
            let known = &mut of_code[codes.value(row) as usize];
            if *known == UNNUMBERED {
                *known = self.number_of(chunk.get(row));
            }
            *number = *known;
        }
        self.dictionary = Some((entries.clone(), of_code));
    }

    #[inline(always)]
    fn find(&self, identity: &Identity) -> Option<u32> {
        match identity {
            Identity::Short(word) => self.short.get(*word),
            Identity::Long(class, bytes) => self.long[*class as usize].get(&**bytes).copied(),
        }
    }

    fn insert(&mut self, identity: Identity, number: u32) {
        match identity {
            Identity::Short(word) => self.short.insert(word, number),
            Identity::Long(class, bytes) => _ = self.long[class as usize].insert(bytes.into(), number),
        }
    }

    #[inline(never)]
    fn number_of(&mut self, cell: Cell) -> u32 {
        let cell = cell.without_empty_field();
        let (identity, mut as_int) = (Identity::of(cell), None);
        if let (Cell::Float(float), true) = (cell, self.has_one_type) {
            self.has_floats = true;
            as_int = (float.fract() == 0.0 && float as i128 == (float as i64).into())
                .then(|| Identity::of(Cell::Int(float as i64)));
        }
        self.find(&identity).or_else(|| self.find(as_int.as_ref()?)).unwrap_or_else(|| {
            let number = self.entries.len() as u32;
            self.entries.push(cell);
            [identity].into_iter().chain(as_int).for_each(|identity| self.insert(identity, number));
            number
        })
    }

    /// Returns each key as a result shows it. Keys that would look the same as another are shown as text.
    pub fn shown(&self) -> Mixed {
        // A batch of plain ints has no spellings, so every key counts, however it came.
        let present = || self.cells().map(Cell::resolved).filter(|cell| !matches!(cell, Cell::Null));
        let are_words = 2 * present().filter(|cell| matches!(cell, Cell::Spelled(..))).count() > present().count();
        let are_bools = present().all(|cell| matches!(cell, Cell::Bool(_)));
        let alone = |cell| match cell {
            Cell::Spelled(text, style) if style == Style::TEXT || cell.is_formatted() => Cell::Text(text),
            Cell::Spelled(text, _) if are_bools => truth(text).map_or(Cell::Text(text), Cell::Bool),
            // Among words, `0E8` is a word too.
            Cell::Spelled(text, _) if are_words => plainly_spelled(text).unwrap_or(Cell::Text(text)),
            Cell::Decimal(digits, scale @ 1..) => Cell::Float(nearest_float(digits, scale)),
            Cell::Decimal(digits, 0) if let Some(Ok(int)) = digits.to_i128().map(i64::try_from) => Cell::Int(int),
            other => other.unspelled(),
        };
        let look = |cell| match cell {
            Cell::Float(value) => Some((Class::Float as u8, float_bits(value))),
            Cell::Bool(value) => Some((Class::Bool as u8, value.into())),
            _ => None,
        };
        let mut alike = HashMap::<_, usize>::default();
        self.cells().filter_map(|cell| look(alone(cell))).for_each(|look| *alike.entry(look).or_default() += 1);

        let mut shown = Mixed::default();
        for cell in self.cells() {
            let collides = look(alone(cell)).is_some_and(|look| alike[&look] > 1);
            match cell {
                Cell::Spelled(..) | Cell::Decimal(..) if collides => {
                    shown.push(Cell::Text(&cell.text().unwrap_or_default()))
                }
                _ => shown.push(alone(cell)),
            }
        }
        shown
    }
}
