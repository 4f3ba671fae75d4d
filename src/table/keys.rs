//! Numbers the distinct cells of one key column, in order of first appearance.

use super::cells::{Cell, Chunk, Mark, Meaning, Mixed, Spelling, nearest_float, truth};
use crate::shape::Unit;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, DictionaryArray};
use arrow_buffer::i256;
use arrow_schema::DataType;
use foldhash::HashMap;
use std::borrow::Cow;

/// Arrow's view of a string holds up to this many bytes itself, after their number.
const INLINE_BYTES: usize = 12;
const UNNUMBERED: u32 = u32::MAX;

/// Keys of different classes are never the same. The first few can be too long for a word.
#[derive(Clone, Copy)]
enum Class {
    Text,
    /// These two lead to the number of what the field stands for.
    Spelled,
    SpelledWithComma,
    Binary,
    Decimal,
    Foreign,
    Null,
    Bool,
    Int,
    Large,
    Float,
    Filesize,
    Duration,
    Date,
}

/// Without its padding, a table of these is a third smaller, and more of it stays in the cache.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(Rust, packed(4))]
struct Packed(u128);

/// The same for cells that are the same key, and for no others.
enum Identity<'a> {
    /// Laid out as a view of a string is, with the class in the second byte, which a short length leaves free.
    Short(u128),
    Long(Class, Cow<'a, [u8]>),
}

impl<'a> Identity<'a> {
    fn short(class: Class, view: u128) -> Self {
        Self::Short(view | (class as u128) << u8::BITS)
    }

    fn of_word(class: Class, word: u64) -> Self {
        Self::short(class, u128::from(word) << u64::BITS)
    }

    #[inline(always)]
    fn of_bytes(class: Class, bytes: &'a [u8]) -> Self {
        if bytes.len() <= INLINE_BYTES {
            Self::short(class, inline_view(bytes))
        } else {
            Self::Long(class, bytes.into())
        }
    }

    /// A cell is the same key as those of its type and value. All NaN are one, and so are both zeros.
    fn of(cell: Cell<'a>) -> Self {
        match cell {
            Cell::Null => Self::of_word(Class::Null, 0),
            Cell::Bool(value) => Self::of_word(Class::Bool, value.into()),
            Cell::Int(value) => Self::of_word(Class::Int, value as u64),
            Cell::Large(value) => Self::of_word(Class::Large, value),
            Cell::Float(value) => Self::of_word(Class::Float, float_bits(value)),
            Cell::Measure(value, Unit::Filesize) => Self::of_word(Class::Filesize, value as u64),
            Cell::Measure(value, _) => Self::of_word(Class::Duration, value as u64),
            Cell::Date(date) => {
                let (seconds, nanoseconds) = (date.timestamp() as u64, date.timestamp_subsec_nanos());
                Self::short(Class::Date, u128::from(seconds) << u64::BITS | u128::from(nanoseconds) << u32::BITS)
            }
            Cell::Decimal(digits, scale) => Self::of_decimal(digits, scale),
            Cell::Text(text) => Self::of_bytes(Class::Text, text.as_bytes()),
            Cell::Spelled(text, _) => Self::of(plainly_spelled(text).unwrap_or(Cell::Text(text))),
            Cell::Binary(bytes) => Self::of_bytes(Class::Binary, bytes),
            Cell::Foreign(foreign) => Self::of_bytes(Class::Foreign, foreign.identity.as_bytes()),
        }
    }

    fn of_decimal(mut digits: i256, mut scale: u32) -> Self {
        let ten = i256::from_i128(10);
        while scale > 0 && digits % ten == i256::ZERO {
            (digits, scale) = (digits / ten, scale - 1);
        }
        match digits.to_i128().and_then(|digits| i64::try_from(digits).ok()) {
            Some(int) if scale == 0 => Self::of_word(Class::Int, int as u64),
            Some(digits) => {
                Self::short(Class::Decimal, u128::from(digits as u64) << u64::BITS | u128::from(scale) << u32::BITS)
            }
            None => Self::Long(Class::Decimal, [&digits.to_le_bytes()[..], &scale.to_le_bytes()].concat().into()),
        }
    }
}

fn float_bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits()
}

/// The number that a field spells just as that number is written. Each number has one such spelling, so these can be the
/// same keys as typed numbers, and different spellings still never merge.
fn plainly_spelled(text: &str) -> Option<Cell<'static>> {
    let number = match Spelling::of(text, Mark::Point) {
        Spelling::Int(value) => Cell::Int(value),
        Spelling::Large(value) => Cell::Large(value),
        Spelling::Float(value) if value != 0.0 || value.is_sign_positive() => Cell::Float(value),
        _ => return None,
    };
    (number.to_string() == text).then_some(number)
}

/// The identity of each text of an array, to `each`, as far as that is had without looking at what the text means.
#[inline(always)]
fn for_each_text(texts: &dyn Array, class: Class, mut each: impl FnMut(Identity)) {
    let mut of_bytes = |text: Option<&str>| {
        each(text.map_or(Identity::of_word(Class::Null, 0), |text| Identity::of_bytes(class, text.as_bytes())))
    };
    match texts.data_type() {
        DataType::Utf8 => texts.as_string::<i32>().iter().for_each(of_bytes),
        DataType::LargeUtf8 => texts.as_string::<i64>().iter().for_each(of_bytes),
        _ if texts.null_count() > 0 => texts.as_string_view().iter().for_each(&mut of_bytes),
        _ => {
            let texts = texts.as_string_view();
            for (row, &view) in texts.views().iter().enumerate() {
                let is_short = view as u32 as usize <= INLINE_BYTES;
                each(if is_short {
                    Identity::short(class, view)
                } else {
                    Identity::Long(class, texts.value(row).as_bytes().into())
                });
            }
        }
    }
}

/// The view of a short string.
#[inline(always)]
fn inline_view(bytes: &[u8]) -> u128 {
    // Two loads that overlap cover any length without a loop, or a store that a wider load must wait for.
    let packed = match (bytes.first_chunk(), bytes.last_chunk(), bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&head), Some(&tail), ..) => {
            u128::from(u64::from_le_bytes(head)) | u128::from(u64::from_le_bytes(tail)) << (8 * (bytes.len() - 8))
        }
        (.., Some(&head), Some(&tail)) => {
            u128::from(u32::from_le_bytes(head)) | u128::from(u32::from_le_bytes(tail)) << (8 * (bytes.len() - 4))
        }
        _ => bytes.iter().rev().fold(0, |packed, &byte| packed << 8 | u128::from(byte)),
    };
    packed << u32::BITS | bytes.len() as u128
}

#[derive(Default)]
pub struct Keys {
    /// Whether the column has one type, as a file's has. A whole float is then the same key as the int of another batch.
    has_one_type: bool,
    has_floats: bool,
    /// The first cell of each key.
    entries: Mixed,
    short: HashMap<Packed, u32>,
    long: [HashMap<Box<[u8]>, u32>; Class::Foreign as usize + 1],
    /// The latest dictionary, and the numbers of its entries as far as they have one.
    dictionary: Option<(ArrayRef, Vec<u32>)>,
}

impl Keys {
    pub fn new(has_one_type: bool) -> Self {
        Self { has_one_type, ..Self::default() }
    }

    /// The first cell of each key, in the column's type if it has one.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.entries.iter().map(|cell| match cell {
            Cell::Int(int) if self.has_floats && int as f64 as i128 == int.into() => Cell::Float(int as f64),
            other => other,
        })
    }

    pub fn entries(&self) -> &Mixed {
        &self.entries
    }

    /// Adds the number of each cell to `numbers`.
    pub fn number(&mut self, chunk: &Chunk, numbers: &mut Vec<u32>) {
        let (chunk, rows) = (chunk.as_it_came(), 0..chunk.len());
        let array = &*chunk.array;
        let class = match chunk.meaning {
            Meaning::Text | Meaning::Names => Class::Text,
            Meaning::Spelled(Mark::Point) => Class::Spelled,
            Meaning::Spelled(Mark::PointOrComma) => Class::SpelledWithComma,
            Meaning::Ints(None) if array.null_count() == 0 => {
                let ints = array.as_primitive::<Int64Type>().values().iter().zip(rows);
                return numbers.extend(
                    ints.map(|(&int, row)| self.find_or_add(Identity::of_word(Class::Int, int as u64), chunk, row)),
                );
            }
            _ => return numbers.extend(chunk.iter().map(|cell| self.number_of(cell))),
        };
        if let Some(coded) = array.as_dictionary_opt() {
            return self.number_codes(coded, class, chunk, numbers);
        }
        let first = numbers.len();
        self.find_all(array, class, numbers);
        for (row, number) in numbers[first..].iter_mut().enumerate().filter(|(_, number)| **number == UNNUMBERED) {
            *number = match chunk.get(row) {
                Cell::Spelled(text, _) => self.find_or_add(Identity::of_bytes(class, text.as_bytes()), chunk, row),
                cell => self.number_of(cell),
            };
        }
    }

    /// Adds the number that each text has so far, if it has one. Without any other work between them, many lookups wait for
    /// the memory at once.
    fn find_all(&self, texts: &dyn Array, class: Class, numbers: &mut Vec<u32>) {
        numbers.reserve(texts.len());
        for_each_text(
            texts,
            class,
            #[inline(always)]
            |identity| numbers.push(self.find(&identity).unwrap_or(UNNUMBERED)),
        );
    }

    /// Each entry of a dictionary is looked up once, rather than each row.
    fn number_codes(
        &mut self,
        coded: &DictionaryArray<Int32Type>,
        class: Class,
        chunk: &Chunk,
        numbers: &mut Vec<u32>,
    ) {
        let (entries, codes) = (coded.values(), coded.keys());
        let same = self.dictionary.take().filter(|(latest, _)| latest.to_data().ptr_eq(&entries.to_data()));
        let mut of_code = same.map_or_else(Vec::new, |(_, of_code)| of_code);
        if of_code.is_empty() {
            self.find_all(entries, class, &mut of_code);
        }
        // The code of a null may be anything.
        let first = numbers.len();
        numbers.extend(codes.values().iter().map(|&code| of_code.get(code as usize).copied().unwrap_or(UNNUMBERED)));
        if let Some(nulls) = codes.nulls() {
            (!nulls.inner()).set_indices().for_each(|row| numbers[first + row] = UNNUMBERED);
        }
        for (row, number) in numbers[first..].iter_mut().enumerate().filter(|(_, number)| **number == UNNUMBERED) {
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
            Identity::Short(word) => self.short.get(&Packed(*word)).copied(),
            Identity::Long(class, bytes) => self.long[*class as usize].get(&**bytes).copied(),
        }
    }

    fn insert(&mut self, identity: Identity, number: u32) {
        match identity {
            Identity::Short(word) => self.short.insert(Packed(word), number),
            Identity::Long(class, bytes) => self.long[class as usize].insert(bytes.into(), number),
        };
    }

    /// `quick` is an identity that was had without looking at what the cell means.
    #[inline(always)]
    fn find_or_add(&mut self, quick: Identity, chunk: &Chunk, row: usize) -> u32 {
        self.find(&quick).unwrap_or_else(|| {
            let number = self.number_of(chunk.get(row));
            self.insert(quick, number);
            number
        })
    }

    #[inline(never)]
    fn number_of(&mut self, cell: Cell) -> u32 {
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

    /// Each key as a result shows it. Those that would look the same as another are text.
    pub fn shown(&self) -> Mixed {
        let fields = || self.cells().filter(|cell| matches!(cell, Cell::Spelled(..))).map(Cell::resolved);
        let present = fields().filter(|cell| !matches!(cell, Cell::Null)).count();
        let are_words = 2 * fields().filter(|cell| matches!(cell, Cell::Spelled(..))).count() > present;
        let are_bools = fields().all(|cell| matches!(cell, Cell::Null | Cell::Bool(_)));
        let alone = |cell| match cell {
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
