//! Says how far a window reaches, which may depend on a column of times.

use super::scope::{Scope, has_no_column};
use crate::columnar::{self, Cell, Column, Meaning};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::running::Window;
use crate::shape::Unit;
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use arrow_array::Array;

#[derive(Clone)]
pub enum WindowExtent {
    /// The windows are known without reading any times.
    Known(Window),
    /// Each window reaches back from its row's time, by less than `span`.
    Back { span: i64, unit: Option<Unit>, times: Times },
}

#[derive(Clone)]
pub enum Times {
    Column(String),
    /// A time for each place along the axis.
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    Given(Dataset),
}

impl WindowExtent {
    /// Returns the name of the column of times, if the windows need one.
    pub(super) fn column(&self) -> Option<&String> {
        if let Self::Back { times: Times::Column(name), .. } = self { Some(name) } else { None }
    }

    /// Returns the windows as far as they are known before any time is read, which is enough to check them.
    pub(super) fn without_times(&self) -> Result<Window> {
        match self {
            Self::Known(window) => Ok(window.clone()),
            &Self::Back { span, .. } => Window::of_time(span.max(0) as u64, []),
        }
    }

    /// Returns the windows. `column` is the column of times, if the input is a table that has one.
    pub(super) fn windows(&self, gpu: &Gpu, column: Option<&Column>) -> Result<Window> {
        match (self, column) {
            (Self::Known(window), _) => Ok(window.clone()),
            (&Self::Back { span, unit, .. }, Some(times)) => of_time(span, unit, times),
            (Self::Back { times: Times::Column(name), .. }, None) => Err(has_no_column(name)),
            (Self::Back { span, unit, times: Times::Given(times) }, None) => {
                if times.rank() != 1 {
                    return Err(Error::Shape(
                        "the times are a column's name, or a list with one for each place".into(),
                    ));
                }
                let times = Scope::new().numbers_of(gpu, times, OutputForm::NumbersOrDates)?;
                of_time(*span, *unit, &times.to_column(gpu, "")?)
            }
        }
    }
}

/// Returns the windows that reach back by less than `span`, which is in `unit`, from each of the `times`.
fn of_time(span: i64, unit: Option<Unit>, times: &Column) -> Result<Window> {
    let own = times.number_type()?;
    let in_a_tick = match (own.unit, unit) {
        _ if times.column_type.is_blank || times.cells.len() == 0 => Ok(1),
        (Some(Unit::Date(dates)), Some(Unit::Duration)) => Ok(dates.tick.nanoseconds()),
        (Some(Unit::Date(_)), _) => Err("the window of dates is a duration, such as 5min".into()),
        _ if !own.dtype.is_integer() => Err(message!("times are dates, durations or ints, not {}", own.dtype)),
        (own, unit) if own != unit => {
            Err(message!("each time is a {}, and so the window must be", Unit::describe(own)))
        }
        _ => Ok(1),
    };
    let in_a_tick = in_a_tick.map_err(|problem| Error::Type(problem).in_column(&times.name))?;
    let (mut all, mut has_time) = (Vec::with_capacity(times.cells.len()), Vec::with_capacity(times.cells.len()));
    for chunk in times.cells.chunks().iter().map(|chunk| columnar::numbers(chunk, own)) {
        let ints = if let Meaning::Ints(_) = chunk.meaning {
            columnar::ticks_of(&chunk).clone()
        } else {
            chunk.iter().map(|cell| cell.present().map(as_int).transpose()).collect::<Result<_>>()?
        };
        all.extend_from_slice(ints.values());
        match ints.nulls() {
            Some(nulls) => has_time.extend(nulls),
            None => has_time.resize(all.len(), true),
        }
    }
    Window::of_some_times((span.max(0) as u64).div_ceil(in_a_tick as u64), all, has_time)
}

fn as_int(time: Cell) -> Result<i64> {
    let int = columnar::digits(time, 0).and_then(|digits| digits.to_i128()?.try_into().ok());
    int.ok_or_else(|| Error::Value(message!("the time {time} is not an int64")))
}
