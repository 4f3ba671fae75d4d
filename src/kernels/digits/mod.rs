//! Exact products of matrices by plain multiply-adds, as in the Ozaki scheme.
//!
//! Each lane is aligned to a bit of its own, and cut into digits so small that many of their products fit one int. A
//! cell's total is a long int in two's complement, whose last bit is worth the product of the two lanes' last bits.

pub mod multiply;
mod round;
pub mod split;
