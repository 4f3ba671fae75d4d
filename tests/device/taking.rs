//! Elements that each lane picks by its own indices.

use crate::arrays::{Twin, assert_cells};
use crate::cases::Case;
use crate::data::Random;
use ndarray::{ArrayD, Dimension};
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::{gpu, layout};

#[test]
fn any_view_gives_each_lane_its_own_picks() {
    let mut random = Random(34);
    for dtype in [Float32, Int8, Float64].into_iter().cycle().take(30) {
        let Case { twin: Twin { gpu, device, host }, axis, .. } = Case::new(&mut random, dtype);
        let (len, mut shape, is_one_for_each) =
            (host.shape()[axis] as i64, host.shape().to_vec(), random.below(2) == 0);
        shape[axis] = if is_one_for_each { 1 } else { random.index(4) };
        let mut any_index = || Some(random.below(2 * len as u64) as i64 - len).filter(|_| random.below(9) > 0);
        let mut indices = ArrayD::from_shape_simple_fn(shape, &mut any_index);
        let picked = Vec::from_iter(indices.indexed_iter().map(|(mut place, index)| {
            place[axis] = (*index)?.rem_euclid(len) as usize;
            host[place.slice()]
        }));
        if is_one_for_each {
            indices = indices.remove_axis(ndarray::Axis(axis));
        }
        let found =
            layout::take_along(&gpu, &device, axis as i64, &gpu::upload_nullable(&gpu, indices.view()).unwrap());
        assert_cells(
            &gpu,
            found,
            indices.shape(),
            picked.into_iter().map(Ok),
            &format!("picks along {axis} of {device:?}"),
        );
    }
}
