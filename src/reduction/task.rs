//! What a reduction is asked for, and how it answers: a recipe, and the results to make from it.

use super::options::{Nan, Options};
use crate::error::{Error, Result};
use crate::kernels::reduce::{Counter, Finish, Finisher, Goal, NanPolicy, Recipe};
use crate::shape::DType;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub name: &'static str,
    pub dtype: DType,
    pub masked: bool,
    /// Whether the lanes have no elements.
    pub empty: bool,
    /// Whether the lanes have no common length, so that each must count its own.
    pub uneven: bool,
    pub options: &'a Options,
}

pub struct Task {
    pub recipe: Recipe,
    pub results: Vec<(Finisher, Goal)>,
}

impl Task {
    pub fn of<F: Finish>(goal: Goal) -> Result<Self> {
        Ok(Self { recipe: goal.recipe, results: vec![(Finisher::of::<F>(), goal)] })
    }
}

/// A goal whose result is never null.
pub fn goal(recipe: Recipe, out: DType, digits: usize) -> Goal {
    Goal { recipe, out, digits, spread: false, fewest: 0, variant: 0 }
}

impl Request<'_> {
    /// A recipe with nothing in it, which propagates NaN unless asked not to.
    pub fn recipe(&self) -> Recipe {
        let nan = if self.options.nan == Some(Nan::Skip) { NanPolicy::Skip } else { NanPolicy::Propagate };
        Recipe::new(self.dtype, self.masked, nan)
    }

    /// A recipe for ordering values, which treats NaN as `skipping` says unless asked to propagate it.
    pub fn ordering_recipe(&self, skipping: NanPolicy) -> Result<Recipe> {
        if self.dtype.is_complex() {
            return Err(Error::Type(format!(
                "complex numbers have no order, and so no {}; take `gpu abs` first",
                self.name
            )));
        }
        let nan = if self.options.nan == Some(Nan::Propagate) { NanPolicy::Propagate } else { skipping };
        Ok(Recipe::new(self.dtype, self.masked, nan))
    }

    /// The recipe with a count of its elements, unless the length of the lanes gives that.
    pub fn counted(&self, recipe: Recipe) -> Recipe {
        if recipe.may_skip() || self.uneven { recipe.counting(Counter::Kept) } else { recipe }
    }

    /// The same goal, null for a lane that skipping leaves empty.
    pub fn or_null(&self, goal: Goal) -> Goal {
        let fewest = u32::from(goal.recipe.may_skip() && !self.empty);
        Goal { recipe: self.counted(goal.recipe), fewest: fewest.max(goal.fewest), ..goal }
    }

    pub fn refuse_empty(&self) -> Result<()> {
        if self.empty { Err(Error::Empty(self.name)) } else { Ok(()) }
    }

    /// The result type: the one asked for if it suits, else `natural`.
    pub fn rounded_to(&self, natural: DType) -> Result<DType> {
        match self.options.out_dtype {
            None => Ok(natural),
            Some(out) if out.is_integer() => {
                Err(Error::Options(format!("--out-dtype must be a float or complex type, not {out}")))
            }
            Some(out) if natural.is_complex() && !out.is_complex() => {
                Err(Error::Options(format!("the {} is complex, so --out-dtype cannot be {out}", self.name)))
            }
            Some(out) => Ok(out),
        }
    }

    /// The result type of a mean or a standard deviation.
    pub fn fraction_of(&self, natural: DType) -> Result<DType> {
        if self.options.truncate { Ok(DType::Int64) } else { self.rounded_to(natural) }
    }

    /// The type of a result that is not rounded.
    pub fn exactly(&self, out: DType) -> Result<DType> {
        match self.options.out_dtype {
            Some(_) => {
                Err(Error::Options(format!("--out-dtype does not apply: {} gives {out} and rounds nothing", self.name)))
            }
            None => Ok(out),
        }
    }
}
