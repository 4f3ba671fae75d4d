//! Computes the spread `count × Σ|a|² - |Σa|²` exactly, from which a variance is made.

use super::band::{self, Band};
use super::leading;
use super::tally::NetSum;
use super::terms::Sums;
use crate::exact::Monomial;
use crate::kernels::number::real::{self, FINITE, NAN, Real};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

/// Returns the spread of the sums in a band.
#[cube]
pub fn of_band(band: &Band, count: &Wide, #[comptime] sums: Sums, #[comptime] digits: usize) -> Real {
    let parts = comptime!(sums.parts(Monomial::A));
    let first_part = comptime!(sums.index_of(Monomial::A));
    let of_squares = comptime!(sums.index_of(Monomial::A2));
    let squares = band::total(band, sums, of_squares);
    // Both sums are anchored to the same exponent, so the square of one lines up with the other.
    let mut spread = wide::multiply(&squares.magnitude, &wide::slice(count, 0usize, 1usize));
    #[unroll]
    for part in first_part..comptime!(first_part + parts) {
        let magnitude = band::total(band, sums, part).magnitude;
        let square = wide::slice(&wide::multiply(&magnitude, &magnitude), 0usize, comptime!(spread.len()));
        let rest = wide::subtract(&spread, &square);
        wide::assign(&mut spread, &rest);
    }
    let scale = i32::reinterpret(squares.exponent) + comptime!(sums.get(of_squares).least_exponent());
    real::new(false, &spread, scale, FINITE, digits)
}

#[cube]
fn add_product(column: &mut Wide, a: u32, b: u32, #[comptime] subtracts: bool) {
    let product = wide::multiply(&wide::filled(a, 1usize), &wide::filled(b, 1usize));
    let next = wide::add_signed(&*column, &wide::slice(&product, 0usize, 3usize), subtracts);
    wide::assign(column, &next);
}

/// Returns the spread of the sums in a tally, by long multiplication, a column of words at a time (Comba's method). The
/// sums must have been netted in place.
#[cube]
pub fn of_tally(
    slots: &[u32],
    net_sums: &Sequence<NetSum>,
    count: &Wide,
    #[comptime] sums: Sums,
    #[comptime] digits: usize,
) -> Real {
    let parts = comptime!(sums.parts(Monomial::A));
    let first_part = comptime!(sums.index_of(Monomial::A));
    let of_squares = comptime!(sums.index_of(Monomial::A2));
    let squares = net_sums.index(of_squares);
    let mut first = squares.low;
    #[unroll]
    for part in first_part..comptime!(first_part + parts) {
        let sum = net_sums.index(part);
        first = select(sum.high == 0, first, min(first, 2 * sum.low));
    }
    let mut spread = leading::new(digits);
    let mut column = wide::zero(3usize);
    let mut previous = 0u32;
    for index in first..squares.high + 2 {
        let mut word = 0u32;
        if index < squares.high {
            word = slots[squares.at + index as usize];
        }
        add_product(&mut column, word, count[0], false);
        add_product(&mut column, previous, count[1], false);
        previous = word;
        #[unroll]
        for part in first_part..comptime!(first_part + parts) {
            let sum = net_sums.index(part);
            let from = max(sum.low + sum.high, index + 1) - sum.high;
            for i in from..min(sum.high, max(index + 1, sum.low) - sum.low) {
                add_product(&mut column, slots[sum.at + i as usize], slots[sum.at + (index - i) as usize], true);
            }
        }
        leading::feed(&mut spread, index, column[0]);
        let carried = wide::sign_extended(&wide::slice(&column, 1usize, 2usize), 3usize);
        wide::assign(&mut column, &carried);
    }
    let kind = select(squares.value.kind == FINITE, FINITE, NAN);
    leading::to_real(&spread, false, kind, comptime!(sums.get(of_squares).least_exponent()))
}
