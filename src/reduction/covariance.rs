//! Computes covariances and correlations between columns. The device multiplies their digits, and the host keeps the
//! totals.
//!
//! A *slice* is a lane of digits that is made from some bits of a column. A column that spans too many bits becomes
//! several slices, and the flags of missing cells are slices too. The host adds up the totals of the slices, and rounds
//! each pair of columns once.

use super::digits::{Factor, Product, Slice, Subproduct};
use super::formulas::Reduction;
use super::formulas::relation::Relation;
use super::groups::Groups;
use super::long::{ELEMENTS_BETWEEN_CHECKS, Elements};
use super::options::{DecimalDictionary, Nan, Options, WithoutChunks};
use super::partition::check_row_groups;
use super::sheets::{Sheets, sheet_type};
use super::task::Request;
use crate::error::{Error, Result};
use crate::exact::{self, Dyadic, Moments, Monomial};
use crate::gpu::{self, Array, Gpu, Job};
use crate::host::{MemoryGuard, Values, cores, with_helpers};
use crate::kernels::bits::UsedBits;
use crate::kernels::digits::split::Term;
use crate::layout;
use crate::plan::tuning::SEGMENT_TABLE_ROWS;
use crate::plan::{Radix, runs_of};
use crate::shape::{DType, Span};
use num_bigint::BigInt;
use std::borrow::Cow;
use std::sync::{Mutex, PoisonError};

/// A thread is worth starting for this many pairs, and finishes about this many at a time.
const PAIRS_FOR_A_THREAD: usize = 1024;

/// The moments of some columns, for each group of their rows, which may come in any number of parts.
pub struct Covariances {
    relation: Relation,
    skips_nan: bool,
    out: DType,
    /// The scale of each column: its elements are decimals times ten to this power.
    scales: Vec<u32>,
    /// The distinct decimals of each column whose decimals are too long for a device.
    dictionaries: Vec<Option<DecimalDictionary>>,
    groups: Vec<Moments>,
    memory_guard: MemoryGuard,
}

/// A column of the input, which is a row of one of the transposed matrices.
#[derive(Clone, Copy)]
struct Column {
    matrix: usize,
    row: usize,
    bits: UsedBits,
}

/// A function that adds to the moments the total of the products of two terms. Each term comes with the number of its
/// column.
type AddTotal = fn(&mut Moments, [(Term, usize); 2], &Dyadic);

/// Some rows of the input, in order of group.
struct Part<'a> {
    matrices: &'a [Array],
    /// The number of each matrix's first column.
    firsts: Vec<usize>,
    /// The groups that have rows in this part.
    groups: &'a [usize],
    /// The row at which each of those groups starts, and then the end of the last group.
    bounds: &'a [usize],
}

fn too_many_pairs(columns: usize, groups: usize) -> Error {
    let within = if groups > 1 { format!(" in {groups} groups") } else { String::new() };
    Error::TooLarge(message!("the pairs of {columns} columns{within} do not fit the host's memory"))
}

impl Covariances {
    /// Makes moments without rows, whose results are typed as the variances of `dtype`. The options of each column say
    /// what its elements stand for.
    pub fn new(relation: Relation, dtype: DType, columns: &[Options], options: &Options) -> Result<Self> {
        dtype.check_real(relation.name())?;
        if options.chunks.is_some() || options.keep_dims {
            return Err(Error::Options(message!("a {} takes no chunks, and keeps no axes", relation.name())));
        }
        let request = Request { types: dtype.into(), masked: false, empty: false, uneven: false, options };
        let out = request.out(&*Reduction::Variance { sample: false }.descriptor())?;
        let skips_nan = options.nan == Some(Nan::Skip);
        let (scales, dictionaries) = columns.iter().map(|own| (own.scale(), own.dictionaries[0].clone())).unzip();
        Ok(Self {
            relation,
            skips_nan,
            out,
            scales,
            dictionaries,
            groups: Vec::new(),
            memory_guard: MemoryGuard::default(),
        })
    }

    /// Fails unless the moments of this many groups fit the host's memory.
    pub fn check_room(&mut self, groups: usize, has_gaps: bool) -> Result<()> {
        let bytes = |groups: usize| Moments::bytes(self.scales.len(), has_gaps).saturating_mul(groups);
        if self.memory_guard.fits(bytes(groups), bytes(self.groups.len())) {
            return Ok(());
        }
        Err(too_many_pairs(self.scales.len(), groups))
    }

    /// Adds some rows. The matrices lie side by side, and together have all the columns.
    pub fn push(&mut self, gpu: &Gpu, matrices: &[Array], groups: Option<&Groups>) -> Result<()> {
        let (width, count) = (self.scales.len(), groups.map_or(1, Groups::count).max(self.groups.len()));
        self.check_room(count, self.skips_nan || matrices.iter().any(Array::is_masked))?;
        self.groups.resize_with(count, || Moments::new(width));
        let rows = matrices.first().map_or(0, |matrix| matrix.shape()[0]);
        if self.dictionaries.iter().any(Option::is_some) {
            return self.add_on_host(gpu, matrices, rows, groups);
        }
        matrices.iter().try_for_each(|matrix| matrix.cache(gpu))?;
        let Some(groups) = groups else { return self.add(gpu, matrices, &[0], &[0, rows]) };
        for some in runs_of(0..rows, (SEGMENT_TABLE_ROWS / width.max(1)).max(gpu.tuning().segment_rows)) {
            let of_rows = &groups.of_rows()[some.clone()];
            let mut order: Vec<usize> = (0..some.len()).collect();
            order.sort_by_key(|&row| of_rows[row]);
            let (mut with_rows, mut bounds) = (Vec::new(), vec![0]);
            for members in order.chunk_by(|&a, &b| of_rows[a] == of_rows[b]) {
                with_rows.push(of_rows[members[0]] as usize);
                bounds.push(bounds[bounds.len() - 1] + members.len());
            }
            let sorted = |matrix: &Array| {
                gpu::take(gpu, &matrix.viewed(matrix.layout.sliced(0, Span::run(some.start, some.len()))), &order)
            };
            self.add(gpu, &matrices.iter().map(sorted).collect::<Result<Vec<_>>>()?, &with_rows, &bounds)?;
        }
        Ok(())
    }

    fn add_on_host(&mut self, gpu: &Gpu, matrices: &[Array], rows: usize, groups: Option<&Groups>) -> Result<()> {
        let columns_of = |matrix: &Array| {
            Vec::from_iter((0..matrix.shape()[1]).map(|at| matrix.viewed(matrix.layout.indexed(1, at))))
        };
        let columns = matrices.iter().flat_map(columns_of).zip(&self.dictionaries);
        let columns = columns
            .map(|(column, dictionary)| Elements::new(gpu, &column, dictionary.as_ref()))
            .collect::<Result<Vec<_>>>()?;
        for row in 0..rows {
            if row % ELEMENTS_BETWEEN_CHECKS.div_ceil(columns.len().pow(2)) == 0 {
                gpu.report_progress(row, rows)?;
            }
            let group = groups.map_or(0, |groups| groups.of_rows()[row] as usize);
            self.groups[group].add_row(&Vec::from_iter(columns.iter().map(|column| column.get(row))), self.skips_nan);
        }
        Ok(())
    }

    fn add(&mut self, gpu: &Gpu, matrices: &[Array], groups: &[usize], bounds: &[usize]) -> Result<()> {
        if self.scales.is_empty() || bounds[groups.len()] == 0 {
            return Ok(());
        }
        let matrices = &Vec::from_iter(matrices.iter().map(layout::transpose));
        let (mut columns, mut firsts) = (Vec::new(), Vec::new());
        for (matrix, array) in matrices.iter().enumerate() {
            firsts.push(columns.len());
            let used = Sheets::of_rows(&[array]).used_bits(gpu, true)?;
            columns.extend(used.into_iter().enumerate().map(|(row, bits)| Column { matrix, row, bits }));
        }
        let (part, radix, skips_nan) =
            (Part { matrices, firsts, groups, bounds }, Radix::new(gpu.tuning().has_64_bits), self.skips_nan);
        let factor = |terms: &[Term]| {
            let longest = columns.iter().map(|column| column.bits.len).max().unwrap_or(0);
            let digits = radix.digits(longest * terms.iter().map(|term| term.degree()).max().unwrap_or(0));
            Factor { matrices, slices: slices(&columns, terms, digits * radix.bits, skips_nan), digits, skips_nan }
        };
        self.multiply(gpu, &part, &factor(&[Term::One, Term::Value]), None, add_total)?;
        let (gaps, specials) = (factor(&[Term::Absence]), factor(&[Term::Absence, Term::Special]));
        if !specials.slices.is_empty() {
            self.multiply(gpu, &part, &specials, Some(&factor(&[Term::One, Term::Absence])), add_total)?;
        }
        if !gaps.slices.is_empty() {
            let terms =
                if self.relation.sums().has(Monomial::A2) { &[Term::Value, Term::Square][..] } else { &[Term::Value] };
            self.multiply(gpu, &part, &factor(terms), Some(&gaps), add_total)?;
        }
        // Only these counts tell a pair that skipping NaN has left without rows from one whose cells are missing.
        let missing = Factor { slices: slices(&columns, &[Term::Absence], 0, false), skips_nan: false, ..gaps };
        if skips_nan && !missing.slices.is_empty() {
            self.multiply(gpu, &part, &missing, Some(&missing), |moments, [(_, a), (_, b)], total| {
                *moments.both_missing.entry([a, b]).or_default() += count_of(total);
            })?;
        }
        Ok(())
    }

    fn multiply(
        &mut self,
        gpu: &Gpu,
        part: &Part,
        rows: &Factor,
        columns: Option<&Factor>,
        add_total: AddTotal,
    ) -> Result<()> {
        let (product, is_symmetric) = (Product { rows, columns, bounds: part.bounds }, columns.is_none());
        let factors = [rows, columns.unwrap_or(rows)];
        let exponent = |slice: Slice| {
            let least = sheet_type(part.matrices[slice.matrix].dtype()).least_exponent();
            slice.lowest_bit as i32 + least * slice.term.degree() as i32
        };
        let mut job = Job::new(gpu, product.work())?;
        product.for_each_subproduct(&mut job, |job, Subproduct { parts, rows, columns, totals }| {
            let bytes = job.read(vec![totals.buffer])?.remove(0);
            let mut cells = bytes.chunks_exact(4 * totals.words);
            for (&group, row) in part.groups[parts].iter().flat_map(|group| rows.clone().map(move |row| (group, row))) {
                for (column, cell) in columns.clone().zip(&mut cells) {
                    if is_symmetric && column < row || cell.iter().all(|&byte| byte == 0) {
                        continue;
                    }
                    let slices = [factors[0].slices[row], factors[1].slices[column]];
                    let [a, b] = slices.map(|slice| part.firsts[slice.matrix] + slice.row);
                    // Two slices of one column meet twice, and only one of those times lies above the diagonal.
                    let is_twice = is_symmetric && a == b && row != column && slices[0].term == Term::Value;
                    let power = exponent(slices[0]) + exponent(slices[1]) + i32::from(is_twice);
                    let total = Dyadic::new(BigInt::from_signed_bytes_le(cell), power);
                    add_total(&mut self.groups[group], [(slices[0].term, a), (slices[1].term, b)], &total);
                }
            }
            job.advance_on_host(0)
        })?;
        job.finish().map(drop)
    }

    /// Returns a matrix for each group. `order` gives the input column that each row and column of a matrix stands for.
    pub fn finish(&self, gpu: &Gpu, order: &[usize]) -> Result<Array> {
        self.finish_from(gpu, order, self.groups.len(), |group| Cow::Borrowed(&self.groups[group]))
    }

    /// Works as [`Self::finish`] does, with moments that were found elsewhere.
    pub fn finish_from<'a>(
        &self,
        gpu: &Gpu,
        order: &[usize],
        groups: usize,
        moments_of: impl Fn(usize) -> Cow<'a, Moments> + Sync,
    ) -> Result<Array> {
        let (width, size) = (order.len(), self.out.bytes());
        let mut results = Values::try_zeroed(self.out, groups.saturating_mul(width * width))?;
        let (cells, step) = ((width * width).max(1), PAIRS_FOR_A_THREAD.div_ceil((width * width).max(1)));
        let parts = results.bytes.chunks_mut(step * cells * size).zip(results.missing.chunks_mut(step * cells));
        let (threads, parts) = (cores().min(parts.len()), Mutex::new(parts.enumerate()));
        let next = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
        let finish_parts = || {
            while let Some((part, (bytes, missing))) = next() {
                let matrices = bytes.chunks_mut(cells * size).zip(missing.chunks_mut(cells));
                for (group, (bytes, missing)) in (part * step..).zip(matrices) {
                    let moments = moments_of(group);
                    for (row, &a) in order.iter().enumerate() {
                        gpu.report_progress(group * width + row, groups * width)?;
                        for (column, &b) in order.iter().enumerate().skip(row) {
                            let (result, is_missing) = self.of_pair(&moments, a, b);
                            for cell in [row * width + column, column * width + row] {
                                bytes[cell * size..][..size].copy_from_slice(&result);
                                missing[cell] = is_missing;
                            }
                        }
                    }
                }
            }
            Ok(())
        };
        with_helpers(threads.saturating_sub(1), finish_parts, finish_parts)?;
        Ok(Array::lazy(gpu, results.into_unread(&[groups, width, width])))
    }

    /// Returns the bytes of a pair's result, and whether the result is missing.
    fn of_pair(&self, moments: &Moments, a: usize, b: usize) -> (Vec<u8>, bool) {
        let pair = moments.pair(a, b);
        let result = self.relation.of(&pair.state(self.relation.sums(), [self.scales[a], self.scales[b]]));
        let rows = if self.skips_nan { pair.count_with_nan() } else { pair.count };
        (exact::encode(&[result], self.out).expect("a float holds any number"), rows == 0)
    }
}

/// Returns the slices that some terms of the columns need, each of `bits_in_each` bits. A column that spans more bits
/// gets several slices.
fn slices(columns: &[Column], terms: &[Term], bits_in_each: usize, skips_nan: bool) -> Vec<Slice> {
    let mut slices = Vec::new();
    for &term in terms {
        for (number, &Column { matrix, row, bits }) in columns.iter().enumerate() {
            let count = match term {
                Term::One => usize::from(number == 0),
                Term::Absence => usize::from(bits.has_missing || skips_nan && bits.has_nan),
                Term::Special => usize::from(bits.has_infinity || !skips_nan && bits.has_nan),
                Term::Value | Term::Square => (term.degree() * bits.len).div_ceil(bits_in_each),
            };
            let lowest_bit = |place: usize| term.degree() * bits.lowest + place * bits_in_each;
            slices.extend((0..count).map(|place| Slice { matrix, row, term, lowest_bit: lowest_bit(place) }));
        }
    }
    slices
}

fn count_of(flags: &Dyadic) -> u64 {
    flags.in_units(0).and_then(|count| u64::try_from(count).ok()).expect("flags add up to a count")
}

/// Adds a total to the part of the moments that its two terms stand for. This is the usual [`AddTotal`].
fn add_total(moments: &mut Moments, [(term, a), (other, b)]: [(Term, usize); 2], total: &Dyadic) {
    let count = || count_of(total);
    let totals = match (term, other) {
        (Term::One, Term::One) => return moments.rows += count(),
        (Term::One, _) => return moments.columns[b].sums.get_mut(Monomial::A).finite.add(total),
        (_, Term::Value) => return moments.add_products(a, b, total),
        (_, Term::One) => &mut moments.columns[a],
        _ => moments.beside_gaps.entry([a, b]).or_default(),
    };
    match term {
        Term::Value | Term::Square => totals.sums.get_mut(Monomial::new(term.degree(), 0)).finite.add(total),
        Term::Special => totals.special += count(),
        Term::Absence | Term::One => totals.absent += count(),
    }
}

/// Returns the covariances or correlations between the columns of a matrix, or between its rows if the options name
/// axis 1.
pub fn relate(gpu: &Gpu, array: &Array, relation: Relation, options: &Options) -> Result<Array> {
    let (shape, name) = (array.shape(), relation.name());
    if shape.len() != 2 {
        return Err(Error::Shape(message!(
            "a {name} is between the columns of a matrix, and this has shape {shape:?}"
        )));
    }
    let matrix = if options.one_axis(0, shape, name)? == 0 { array.clone() } else { layout::transpose(array) };
    let (rows, width) = (matrix.shape()[0], matrix.shape()[1]);
    match &options.groups {
        Some(groups) => check_row_groups(shape, groups, options)?,
        None if rows == 0 => return Err(Error::Empty(name)),
        None => {}
    }
    if !MemoryGuard::default().fits(Moments::bytes(width, false), 0) {
        return Err(too_many_pairs(width, 1));
    }
    let mut covariances = Covariances::new(relation, array.dtype(), &vec![options.clone(); width], options)?;
    covariances.push(gpu, &[matrix], options.groups.as_ref())?;
    let matrices = covariances.finish(gpu, &Vec::from_iter(0..width))?;
    if options.groups.is_some() { Ok(matrices) } else { layout::index(&matrices, 0, 0) }
}

/// Returns the exact covariance of each pair of a matrix's columns, rounded once, over the rows in which neither is
/// missing. It is typed as a variance, and divides by `n - 1` if `sample` is set.
///
/// A pair without such rows is missing. It is NaN if it has a value that is not finite, or if skipping NaN leaves it no
/// row. With groups, there is a matrix for each.
///
/// ```
/// use nu_plugin_gpu::gpu;
/// use nu_plugin_gpu::reduction::{self, Options};
///
/// let gpu = gpu::open_named(None)?;
/// let x = gpu::upload_array(&gpu, ndarray::array![[1e15, 1.0], [1e15 + 2.0, 5.0]])?;
/// let covariances = reduction::covariance(&gpu, &x, false, &Options::new())?;
/// assert_eq!(gpu::download_array::<f64>(&gpu, &covariances)?, ndarray::array![[1.0, 2.0], [2.0, 4.0]].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn covariance<Lanes: WithoutChunks>(
    gpu: &Gpu,
    matrix: &Array,
    sample: bool,
    options: &Options<Lanes>,
) -> Result<Array> {
    relate(gpu, matrix, Relation::Covariance { sample }, &options.unmarked())
}

/// Returns Pearson's correlation of each pair of a matrix's columns, as exact as [`covariance`] and over the same rows.
/// The correlation of a constant column is NaN.
pub fn correlation<Lanes: WithoutChunks>(gpu: &Gpu, matrix: &Array, options: &Options<Lanes>) -> Result<Array> {
    relate(gpu, matrix, Relation::Correlation, &options.unmarked())
}
