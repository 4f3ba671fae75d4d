//! The code that runs on the device, and the methods of [`Launch`](launch::Launch) that queue it.
//!
//! Apart from the Fourier transform, the kernels need only 32-bit integers. Their float operations are exact, except
//! for the single roundings in `number/native.rs` and `comparison/gap.rs`, and the guesses in `order/bins.rs`.
//!
//! A `#[cube]` function is traced into a shader. Its `#[comptime]` arguments and `comptime!` expressions are settled
//! then, and each value of them gives another shader. Conditions at run time are mostly joined without branching:
//! `select(a, b, false)` is `a && b`, and `select(a, true, b)` is `a || b`.
//!
//! Kernels reach every backend through CubeCL's WGSL compiler and wgpu. CubeCL's `vulkan` and `spirv` features must
//! stay off: that compiler breaks shared memory on drivers without `VK_KHR_workgroup_memory_explicit_layout`.

#![expect(clippy::collapsible_if, reason = "the outer condition is settled at compile time, and the inner is not")]

pub mod bits;
pub mod comparison;
pub mod digits;
pub mod fourier;
pub mod launch;
pub mod map;
pub mod memory;
pub mod number;
pub mod order;
pub mod place;
pub mod reduce;
pub mod running;
pub mod sheet;
pub mod state;
pub mod status;
pub mod take;
