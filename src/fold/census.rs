//! Counts a strip's cells by kind.

use super::partial::{Census, Partial, Partials};
use super::strip::{Flags, Strip};

/// The cells of a strip by kind. Each cell is flagged in exactly one of the fields.
pub struct Classified {
    pub finite: Flags,
    pub missing: Flags,
    pub nan: Flags,
    pub inf: Flags,
    pub minus_inf: Flags,
}

impl Classified {
    /// Adds the census of each of the strip's lanes to `partials`.
    #[inline(always)]
    pub fn report(&self, strip: &Strip, partials: &mut Partials) {
        strip.for_each_lane(
            #[inline(always)]
            |lane, columns| {
                let census = Census {
                    missing: self.missing.count(&columns).into(),
                    nan: self.nan.count(&columns).into(),
                    inf: self.inf.count(&columns).into(),
                    minus_inf: self.minus_inf.count(&columns).into(),
                };
                partials.0.push((lane, Partial::Census(census)));
            },
        );
    }
}
