//! The passes of a Stockham fast Fourier transform, which needs no reordering. They compute in the device's own floats.

use super::launch::{Buffer, Launch, bind, grid_for, thread_index, workgroup};
use super::status::report_workgroup;
use cubecl::prelude::*;
use std::f64::consts::TAU;

type Pair<F> = Vector<F, Const<2>>;

#[derive(CubeType)]
struct Complex<F: Float> {
    re: F,
    im: F,
}

#[cube]
fn load<F: Float>(buffer: &[Pair<F>], index: u32) -> Complex<F> {
    let pair = buffer[index as usize];
    Complex::<F> { re: pair.extract(0usize), im: pair.extract(1usize) }
}

#[cube]
fn store<F: Float>(buffer: &mut [Pair<F>], index: u32, re: F, im: F) {
    let mut pair = Pair::<F>::new(re);
    pair.insert(1usize, im);
    buffer[index as usize] = pair;
}

#[cube]
fn times<F: Float>(a: &Complex<F>, b: &Complex<F>) -> Complex<F> {
    Complex::<F> { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re }
}

/// Returns a constant at the full precision of `F`, as the sum of three `float32` parts.
#[cube]
fn constant<F: Float>(#[comptime] value: f64) -> F {
    let high = comptime!(value as f32);
    let middle = comptime!((value - f64::from(high)) as f32);
    let low = comptime!((value - f64::from(high) - f64::from(middle)) as f32);
    F::new(high) + (F::new(middle) + F::new(low))
}

/// Returns `z × exp(-2πi × turns / whole)`.
#[cube]
fn rotated<F: Float>(z: &Complex<F>, #[comptime] turns: usize, #[comptime] whole: usize) -> Complex<F> {
    let turns = comptime!(turns % whole);
    if comptime!(turns == 0) {
        Complex::<F> { re: z.re, im: z.im }
    } else if comptime!(4 * turns == whole) {
        Complex::<F> { re: z.im, im: -z.re }
    } else if comptime!(2 * turns == whole) {
        Complex::<F> { re: -z.re, im: -z.im }
    } else if comptime!(4 * turns == 3 * whole) {
        Complex::<F> { re: -z.im, im: z.re }
    } else {
        let angle = comptime!(-TAU * turns as f64 / whole as f64);
        times::<F>(
            z,
            &Complex::<F> { re: constant::<F>(comptime!(angle.cos())), im: constant::<F>(comptime!(angle.sin())) },
        )
    }
}

/// Returns the Fourier transform of a few numbers in registers. An even length is halved, as Cooley and Tukey do, and
/// an odd length is transformed by the definition.
#[cube]
fn butterfly<F: Float>(x: &Sequence<Complex<F>>) -> Sequence<Complex<F>> {
    let len = comptime!(x.len());
    let radix = comptime!(if len.is_multiple_of(2) { 2 } else { len });
    let part_len = comptime!(len / radix);
    let mut parts = Sequence::<Sequence<Complex<F>>>::new();
    #[unroll]
    for part in 0..radix {
        let mut every = Sequence::<Complex<F>>::new();
        #[unroll]
        for i in 0..part_len {
            every.push(rotated::<F>(x.index(comptime!(i * radix + part)), 0usize, 1usize));
        }
        parts.push(if comptime!(part_len > 1) { butterfly::<F>(&every) } else { every });
    }
    let mut out = Sequence::<Complex<F>>::new();
    #[unroll]
    for k in 0..len {
        let mut sum = rotated::<F>(parts.index(0usize).index(comptime!(k % part_len)), 0usize, 1usize);
        #[unroll]
        for part in 1..radix {
            let term = rotated::<F>(parts.index(part).index(comptime!(k % part_len)), comptime!(part * k), len);
            sum.re += term.re;
            sum.im += term.im;
        }
        out.push(sum);
    }
    out
}

/// The arguments of one [`Step`]. A pass takes rows of `length` whose transforms of length `done` are complete.
#[derive(CubeLaunch, CubeType)]
struct Stage {
    threads: u32,
    length: u32,
    done: u32,
    /// Whether the numbers that are read, and those that are written, are conjugated. An inverse transform conjugates
    /// both.
    conjugate_in: u32,
    conjugate_out: u32,
    divisor: u32,
}

#[cube]
fn conjugated_if<F: Float>(flag: u32, z: &Complex<F>) -> Complex<F> {
    Complex::<F> { re: z.re, im: select(flag != 0, -z.im, z.im) }
}

#[cube(launch_unchecked)]
fn pass<F: Float>(
    from: &[Pair<F>],
    to: &mut [Pair<F>],
    roots: &[Pair<F>],
    stage: &Stage,
    status: &mut [Atomic<u32>],
    #[comptime] key: PassKey,
) {
    let thread = thread_index();
    if thread < stage.threads {
        let radix = comptime!(key.radix as u32);
        let stride = stage.length / radix;
        let column = if comptime!(key.power_of_two) { thread & (stride - 1) } else { thread % stride };
        let phase = if comptime!(key.power_of_two) { column & (stage.done - 1) } else { column % stage.done };
        let row = (thread - column) * radix;
        let mut x = Sequence::<Complex<F>>::new();
        #[unroll]
        for i in 0..radix {
            let z = load::<F>(from, row + column + i * stride);
            x.push(if comptime!(key.first) {
                conjugated_if::<F>(stage.conjugate_in, &z)
            } else if comptime!(i == 0) {
                z
            } else {
                times::<F>(&z, &load::<F>(roots, phase * comptime!(radix - 1) + comptime!(i - 1)))
            });
        }
        let y = butterfly::<F>(&x);
        let first = row + (column - phase) * radix + phase;
        let divisor = F::cast_from(stage.divisor);
        #[unroll]
        for i in 0..key.radix {
            let z = conjugated_if::<F>(stage.conjugate_out, y.index(i));
            store::<F>(to, first + comptime!(i as u32) * stage.done, z.re / divisor, z.im / divisor);
        }
    }
    report_workgroup(&*status);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct PassKey {
    radix: usize,
    first: bool,
    power_of_two: bool,
}

/// Multiplies rows of length `done` by the factors, and cuts them or pads them with zeros to `length`. Bluestein's
/// method needs this around its transforms.
#[cube(launch_unchecked)]
fn modulate<F: Float>(
    from: &[Pair<F>],
    to: &mut [Pair<F>],
    factors: &[Pair<F>],
    stage: &Stage,
    status: &mut [Atomic<u32>],
) {
    let thread = thread_index();
    if thread < stage.threads {
        let column = thread % stage.length;
        let mut re = F::new(0.0f32);
        let mut im = F::new(0.0f32);
        if column < stage.done {
            let z =
                conjugated_if::<F>(stage.conjugate_in, &load::<F>(from, thread / stage.length * stage.done + column));
            let product = conjugated_if::<F>(stage.conjugate_out, &times::<F>(&z, &load::<F>(factors, column)));
            re = product.re / F::cast_from(stage.divisor);
            im = product.im / F::cast_from(stage.divisor);
        }
        store::<F>(to, thread, re, im);
    }
    report_workgroup(&*status);
}

/// One dispatch over packed rows of complex numbers.
#[derive(Clone)]
pub struct Step {
    /// The radix of a pass. Without one, the step multiplies by its table.
    pub radix: Option<usize>,
    /// The length of the rows that the step writes.
    pub length: usize,
    /// For a pass, the length of the transforms that are already complete. Otherwise, the length of the rows that the
    /// step reads.
    pub done: usize,
    /// The factors to multiply by. A pass has the twiddle factors `exp(-2πi × k × j / (done × radix))`, for each `k` in
    /// `0..done` and each `j` in `1..radix`.
    pub table: Buffer,
    pub conjugate_in: bool,
    pub conjugate_out: bool,
    pub divisor: usize,
}

impl Launch<'_> {
    pub fn fourier<F: Float>(&self, step: &Step, rows: usize, from: &Buffer, to: &Buffer) {
        let threads = rows * step.length / step.radix.unwrap_or(1);
        let (conjugate_in, conjugate_out) = (step.conjugate_in.into(), step.conjugate_out.into());
        let [threads32, length, done, divisor] = [threads, step.length, step.done, step.divisor].map(|n| n as u32);
        let stage = StageLaunch::new(threads32, length, done, conjugate_in, conjugate_out, divisor);
        let (client, count) = (self.client, grid_for(threads));
        let (from, to, table, status) = (bind(from), bind(to), bind(&step.table), bind(self.status));
        let key = |radix| PassKey { radix, first: step.done == 1, power_of_two: step.length.is_power_of_two() };
        // SAFETY: both buffers hold `rows` rows, and the table was made for this step.
        unsafe {
            match step.radix {
                Some(radix) => {
                    pass::launch_unchecked::<F>(client, count, workgroup(), from, to, table, stage, status, key(radix))
                }
                None => modulate::launch_unchecked::<F>(client, count, workgroup(), from, to, table, stage, status),
            }
        }
    }
}
