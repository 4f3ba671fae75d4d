//! Plain kernels: the ceiling for reductions, and the yardsticks for copies and arithmetic.

use crate::timing::{Contender, quickest, sync};
use cubecl::prelude::*;
use cubecl::server::Handle;
use nu_plugin_gpu::gpu::{Array, Gpu};
use nu_plugin_gpu::internals::{self, Buffer};

type Quad = Vector<f32, Const<4>>;
type Pair = Vector<u64, Const<2>>;
const THREADS: usize = 256;

/// A thread's first vector, and the distance to its next.
#[cube]
fn share(per_thread: usize, #[comptime] interleaved: bool) -> (usize, usize) {
    let group = (CUBE_POS_Y * CUBE_COUNT_X + CUBE_POS_X) as usize * THREADS * per_thread;
    let step = comptime!(if interleaved { THREADS } else { 1 }).runtime();
    (group + UNIT_POS as usize * if comptime!(interleaved) { 1usize.runtime() } else { per_thread }, step)
}

/// Four floats in one load.
#[cube]
trait Load: CubePrimitive + Send + Sync {
    fn floats(loaded: Self) -> Quad;
}

#[cube]
impl Load for Quad {
    fn floats(loaded: Self) -> Quad {
        loaded
    }
}

#[cube]
impl Load for Pair {
    fn floats(loaded: Self) -> Quad {
        let mut floats = Quad::new(0.0f32);
        #[unroll]
        for k in 0..4usize {
            let word = loaded.extract(comptime!(k / 2)) >> comptime!(k as u64 % 2 * 32);
            floats.insert(k, f32::reinterpret(u32::cast_from(word)));
        }
        floats
    }
}

#[cube(launch_unchecked)]
fn read_and_add<L: Load>(x: &[L], out: &mut [Quad], len: usize, per_thread: usize, #[comptime] interleaved: bool) {
    let mine = share(per_thread, interleaved);
    let mut sum = Quad::new(0.0f32);
    if mine.0 + (per_thread - 1) * mine.1 < len {
        for batch in 0..per_thread / 4 {
            #[unroll]
            for load in 0..4usize {
                sum += L::floats(x[mine.0 + (4 * batch + load) * mine.1]);
            }
        }
    }
    out[ABSOLUTE_POS] = sum;
}

#[cube(launch_unchecked)]
fn copy_or_add(a: &[Quad], b: &[Quad], out: &mut [Quad], per_thread: usize, #[comptime] adds: bool) {
    let first = share(per_thread, false).0;
    for index in first..first + per_thread {
        out[index] = if comptime!(adds) { a[index] + b[index] } else { a[index] };
    }
}

fn bind(handle: &Handle) -> BufferArg {
    // SAFETY: the length is the buffer's own.
    unsafe { BufferArg::from_raw_parts(handle.clone(), quads(handle)) }
}

fn quads(handle: &Handle) -> usize {
    handle.size_in_used() as usize / 16
}

/// The fastest of several ways to read an array's bytes and add them as floats, with no merge of the threads' sums.
pub fn ceiling<'a>(gpu: &'a Gpu, array: &Array) -> Contender<'a> {
    let by_pairs = internals::is_wide(gpu).then(|| readers::<Pair>(gpu, array));
    quickest(readers::<Quad>(gpu, array).into_iter().chain(by_pairs.into_iter().flatten()).collect())
        .expect("there are variants")
}

fn readers<'a, L: Load>(gpu: &'a Gpu, array: &Array) -> [Contender<'a>; 5] {
    let (client, buffers) = (internals::client(gpu), internals::buffers(gpu, array).expect("the array is resident"));
    let variant = |(per_thread, interleaved): (usize, bool)| -> Contender<'a> {
        let (buffers, groups) =
            (buffers.clone(), move |buffer: &Buffer| quads(&buffer.handle).div_ceil(THREADS * per_thread));
        let client = client.clone();
        let out = client.empty(groups(&buffers[0]) * THREADS * 16);
        Box::new(move || {
            for buffer in &buffers {
                let (count, dim) = (CubeCount::Static(groups(buffer) as u32, 1, 1), CubeDim::new_1d(THREADS as u32));
                // SAFETY: the kernel checks its reads against the length, and `out` has a vector for each thread.
                unsafe {
                    read_and_add::launch_unchecked::<L>(
                        &client,
                        count,
                        dim,
                        bind(&buffer.handle),
                        bind(&out),
                        quads(&buffer.handle),
                        per_thread,
                        interleaved,
                    )
                }
            }
            sync(&client);
        })
    };
    [(16, true), (64, true), (32, false), (128, false), (512, false)].map(variant)
}

/// The fastest plain copy of `a`, or sum with `b`, into a new buffer as a result would be. Each is one buffer of 64 MiB.
pub fn elementwise<'a>(gpu: &'a Gpu, a: &Array, b: Option<&Array>) -> Contender<'a> {
    let client = internals::client(gpu);
    let [x, y] = [a, b.unwrap_or(a)]
        .map(|array| internals::buffers(gpu, array).expect("the array is resident").remove(0).handle);
    let variant = |per_thread: usize| -> Contender<'a> {
        let (client, x, y, adds) = (client.clone(), x.clone(), y.clone(), b.is_some());
        Box::new(move || {
            let out = internals::result_buffer(gpu, 16 * quads(&x)).expect("the device has room");
            let (count, dim) =
                (CubeCount::Static((quads(&x) / THREADS / per_thread) as u32, 1, 1), CubeDim::new_1d(THREADS as u32));
            // SAFETY: the three buffers are equally long, and the workgroups cover no more than that.
            unsafe {
                copy_or_add::launch_unchecked(
                    &client,
                    count,
                    dim,
                    bind(&x),
                    bind(&y),
                    bind(&out.handle),
                    per_thread,
                    adds,
                )
            }
            sync(&client);
        })
    };
    quickest([1, 16, 64].map(variant).into()).expect("there are variants")
}
