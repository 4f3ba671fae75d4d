//! Timing contenders against each other.

use cubecl::prelude::Client;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const LEAST_ROUNDS: usize = 11;
/// Quick contenders go on for this long.
const LEAST_TIME: Duration = Duration::from_millis(100);
/// A contender that takes this long in all has had enough rounds, if it has had three.
const PATIENCE: Duration = Duration::from_secs(2);

pub type Contender<'a> = Box<dyn Fn() + 'a>;

/// The median seconds of each. They take turns, so that a busy moment of the machine falls on all alike.
pub fn race(contenders: &[&dyn Fn()]) -> Vec<f64> {
    contenders.iter().for_each(|warm_up| warm_up());
    let mut times = vec![Vec::new(); contenders.len()];
    let start = Instant::now();
    for _ in (0..).take_while(|&round| round < LEAST_ROUNDS || start.elapsed() < LEAST_TIME) {
        for (run, times) in contenders.iter().zip(&mut times) {
            if times.len() < 3 || times.iter().sum::<Duration>() < PATIENCE {
                let started = Instant::now();
                run();
                times.push(started.elapsed());
            }
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    times.iter().map(|times| times[times.len() / 2].as_secs_f64()).collect()
}

/// The quickest of some variants, by their best of a few runs.
pub fn quickest(variants: Vec<Contender>) -> Option<Contender> {
    let time = |run: &Contender| {
        let started = Instant::now();
        run();
        started.elapsed()
    };
    variants.into_iter().min_by_key(|run| (0..4).map(|_| time(run)).min())
}

pub fn sync(client: &Client) {
    cubecl::future::block_on(client.sync()).expect("the device works");
}

/// The most device memory that `work` takes beyond what was in use before it, sampled from another thread.
pub fn peak_bytes(gpu: &Gpu, work: impl FnOnce()) -> usize {
    let in_use = || internals::bytes_in_use(gpu);
    let (before, finished) = (in_use(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let sampler =
            scope.spawn(|| std::iter::repeat_with(in_use).take_while(|_| !finished.load(Ordering::SeqCst)).max());
        work();
        finished.store(true, Ordering::SeqCst);
        sampler.join().expect("sampling does not panic").unwrap_or(0).saturating_sub(before)
    })
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
