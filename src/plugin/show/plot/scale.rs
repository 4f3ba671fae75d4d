//! Where a value lies between the least and the greatest, and the labels of those two.

use crate::columnar::{Cell, Date};
use crate::plugin::show::cells::{Digits, rounded, written};
use crate::shape::DType;
use chrono::NaiveTime;
use std::cmp::Ordering;

/// The significant digits of a label, unless it takes more to tell the ends of a scale apart.
pub const LABEL_DIGITS: usize = 3;
/// These tell any two `float64` apart.
const MOST_DIGITS: usize = 17;

/// A finite number, a filesize, a duration or a date.
pub type Point = Cell<'static>;

/// Returns the int that a point counts as, unless it is a float. A float would not tell large neighbours apart.
pub fn whole(point: Point) -> Option<i128> {
    match point {
        Cell::Bool(value) => Some(value.into()),
        Cell::Int(value) | Cell::Measure(value, _) => Some(value.into()),
        Cell::Large(value) => Some(value.into()),
        Cell::Date(date) => Some(date.since_1970()),
        _ => None,
    }
}

pub fn as_float(point: Point) -> f64 {
    if let Cell::Float(value) = point { value } else { whole(point).map_or(f64::NAN, |int| int as f64) }
}

pub fn order(a: Point, b: Point) -> Ordering {
    whole(a).zip(whole(b)).map_or_else(|| as_float(a).total_cmp(&as_float(b)), |(a, b)| a.cmp(&b))
}

/// Writes a point briefly.
pub fn label(point: Point, digits: usize) -> String {
    match point {
        Cell::Float(_) | Cell::Int(_) | Cell::Large(_) if as_float(point).is_finite() && digits < MOST_DIGITS => {
            rounded(as_float(point), digits)
        }
        Cell::Measure(..) if digits < MOST_DIGITS => written(point, DType::Float64, Digits::Significant(digits)),
        other => written(other, DType::Float64, Digits::All),
    }
}

#[derive(Clone, Copy)]
pub struct Scale {
    pub least: Point,
    pub greatest: Point,
}

impl Scale {
    /// Returns the scale that just holds some points, if there are any.
    pub fn of(points: impl IntoIterator<Item = Point>) -> Option<Self> {
        let points = Vec::from_iter(points);
        let least = points.iter().copied().min_by(|&a, &b| order(a, b))?;
        Some(Self { least, greatest: points.into_iter().max_by(|&a, &b| order(a, b))? })
    }

    /// Whether its ends are one value. The two zeros are.
    pub fn is_flat(self) -> bool {
        order(self.least, self.greatest).is_eq() || [self.least, self.greatest].iter().all(|&end| as_float(end) == 0.0)
    }

    /// Returns 0 for the least and 1 for the greatest. On a flat scale everything lies in the middle.
    pub fn fraction(self, point: Point) -> f64 {
        let points = [self.least, point, self.greatest];
        let fraction = match (points.map(whole), points.map(as_float)) {
            _ if self.is_flat() => 0.5,
            ([Some(least), Some(own), Some(greatest)], _) => (own - least) as f64 / (greatest - least) as f64,
            (_, [least, own, greatest]) => {
                // Halves cannot overflow, but the least floats have none.
                let factor = if (greatest - least).is_finite() { 1.0 } else { 0.5 };
                (own * factor - least * factor) / (greatest * factor - least * factor)
            }
        };
        // A mean is a float, which beside large ints may lie outside them.
        if fraction.is_nan() { 0.5 } else { fraction.clamp(0.0, 1.0) }
    }

    /// Returns the fewest digits that place each end to within a hundredth of the scale.
    pub fn digits(self) -> usize {
        let [least, greatest] = [self.least, self.greatest].map(as_float);
        let is_close = |end: f64, digits| {
            let error = (rounded(end, digits).parse::<f64>().expect("it is a number") - end).abs();
            error <= (greatest / 100.0 - least / 100.0).abs()
        };
        let suffices = |&digits: &usize| least < greatest && is_close(least, digits) && is_close(greatest, digits);
        if self.is_flat() {
            2 * LABEL_DIGITS
        } else {
            (LABEL_DIGITS..MOST_DIGITS).find(suffices).unwrap_or(MOST_DIGITS)
        }
    }

    /// Returns the labels of the least and of the greatest.
    pub fn labels(self) -> [String; 2] {
        let at_midnight = |end: Point| end.date().map(Date::instant).filter(|instant| instant.time() == NaiveTime::MIN);
        match [self.least, self.greatest].map(at_midnight) {
            [Some(first), Some(last)] => [first, last].map(|day| day.date_naive().to_string()),
            _ => [self.least, self.greatest].map(|end| label(end, self.digits())),
        }
    }

    /// Returns the roundest number in the middle half of the scale, with its label, if the scale is of plain numbers that a
    /// float can tell apart.
    pub fn middle(self) -> Option<(Point, String)> {
        let is_plain = matches!(self.least, Cell::Float(_) | Cell::Int(_) | Cell::Large(_));
        let [least, greatest] = [self.least, self.greatest].map(as_float);
        let (centre, reach) = (least.midpoint(greatest), greatest / 4.0 - least / 4.0);
        // The greatest power of ten that is no more than that half has a multiple in it.
        let power = 10f64.powf((2.0 * reach).log10().floor());
        let multiples = [10.0, 5.0, 1.0].map(|factor| (centre / (factor * power)).round() * factor * power + 0.0);
        let roundest = multiples.into_iter().find(|multiple| (multiple - centre).abs() <= reach)?;
        (is_plain && self.digits() < MOST_DIGITS).then(|| (Cell::Float(roundest), rounded(roundest, self.digits())))
    }
}
