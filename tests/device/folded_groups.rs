//! The processor's route for groups gives the bits of the oracle.

use crate::arrays::{Twin, assert_cells, assert_reduces, cells_of, devices};
use crate::data::{Cell, KINDS, Kind, Random};
use crate::fold::FOLDED;
use crate::oracle::{self, Overflow};
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{self, Accumulator, Groups, Nan, Options, Reduction, Reduction::*};

fn folding() -> Gpu {
    let gpu = internals::folding(&devices()[0]);
    internals::with_tuning(&gpu, Tuning { lot_bytes: 4 << 10, host_lanes: usize::MAX, ..internals::tuning(&gpu) })
}

fn expected(
    twin: &Twin,
    of_row: &[u32],
    count: u32,
    reduction: Reduction,
    nan: Option<Nan>,
) -> Vec<Result<Cell, Overflow>> {
    let dtype = twin.device.dtype();
    let lane =
        |group: u32| Vec::from_iter(twin.host.iter().zip(of_row).map(|(cell, &of)| cell.filter(|_| of == group)));
    (0..count)
        .map(|group| oracle::reduce(reduction, dtype, oracle::result_type(reduction, dtype), nan, &lane(group)))
        .collect()
}

#[track_caller]
fn check(twin: &Twin, of_row: &[u32], count: u32, reduction: Reduction, nan: Option<Nan>) {
    let options = Options::new().groups(Groups::new(of_row.into(), count as usize).unwrap());
    let options = nan.map_or(options.clone(), |nan| options.nan(nan));
    let found = reduction::reduce(&twin.gpu, &twin.device, reduction, &options);
    let what = format!("the folded {reduction:?} ({nan:?}) of groups of {:?}", twin.device);
    assert_cells(&twin.gpu, found, &[count as usize], expected(twin, of_row, count, reduction, nan), &what);
    assert!(!internals::is_cached(&twin.device), "{:?} went to the kernels", twin.device);
}

/// Group 0 is large, some have a row or two, and the last has none.
fn skewed(rows: usize, count: u32) -> Vec<u32> {
    let mut random = Random(5);
    (0..rows).map(|row| if row % 20 > 0 { 0 } else { random.below(u64::from(count) - 1) as u32 }).collect()
}

#[test]
fn every_kind_of_data_under_each_policy() {
    let (gpu, of_row) = (folding(), skewed(700, 20));
    for (dtype, kind) in [Float64, Int64, Uint64].into_iter().flat_map(|dtype| KINDS.map(|kind| (dtype, kind))) {
        for twin in [Twin::random(&gpu, dtype, &[700], kind), Twin::gappy(&gpu, dtype, &[700], kind)] {
            let policies =
                if kind == Kind::Special { &[None, Some(Nan::Skip), Some(Nan::Propagate)][..] } else { &[None] };
            policies
                .iter()
                .for_each(|&nan| FOLDED.into_iter().for_each(|reduction| check(&twin, &of_row, 20, reduction, nan)));
        }
    }
}

/// The first element sets the step. The rest lie at each distance from it, and at the largest they fill the total.
#[test]
fn elements_at_the_edges_of_a_groups_steps() {
    let gpu = folding();
    for (distance, sign) in (-43..=-38).chain(20..=25).flat_map(|distance| [(distance, 1.0), (distance, -1.0)]) {
        let large = sign * 2f64.next_down() * 2f64.powi(distance);
        // Cancelling them shows a lost bit, and leaving them a total that has wrapped around.
        for cancelled in [0, 9000] {
            let values = [1.0].into_iter().chain([large; 9000]).chain(std::iter::repeat_n(-large, cancelled));
            let (twin, of_row) =
                (Twin::of_values(&gpu, Float64, &[9001 + cancelled], values), vec![0; 9001 + cancelled]);
            [Sum, Variance { sample: false }]
                .into_iter()
                .for_each(|reduction| check(&twin, &of_row, 1, reduction, None));
        }
    }
}

#[test]
fn quick_folded_groups_are_finished_on_the_device_and_move_there() {
    let (gpu, of_row) = (folding(), skewed(3000, 90));
    let twin = Twin::gappy(&gpu, Float64, &[3000], Kind::WholeRange);
    let groups = Groups::new(of_row.clone(), 90).unwrap();
    let reduce = |gpu: &Gpu| reduction::reduce(gpu, &twin.device, Mean, &Options::new().groups(groups.clone()));
    assert_reduces(&gpu, reduce, &[90], expected(&twin, &of_row, 90, Mean, None), "folded means");

    let mut sums = Accumulator::new(&gpu, Sum, &Options::new()).unwrap();
    sums.push_groups(&twin.device, &groups).unwrap();
    let uploaded = gpu::upload_array(&gpu, ndarray::array![2.5]).unwrap();
    sums.push_groups(&uploaded, &Groups::new(vec![90], 91).unwrap()).unwrap();
    let folded = expected(&twin, &of_row, 90, Sum, None).into_iter().map(Result::unwrap);
    assert_eq!(cells_of(&gpu, &sums.finish().unwrap()), Vec::from_iter(folded.chain([Some([2.5f64.to_bits(), 0])])));
}
