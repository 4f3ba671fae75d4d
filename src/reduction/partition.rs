//! Turns options into lanes: along axes, in chunks or by groups.

use super::groups::Groups;
use super::options::Options;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::resolve_axes;

/// How an array's elements form lanes.
pub enum Partition<'a> {
    Along(Split),
    /// The lanes are runs of `len` elements along an axis.
    Chunks {
        axis: usize,
        len: usize,
        result: Vec<usize>,
    },
    Groups(&'a Groups),
}

/// An array's axes, split into those that are reduced and those that are kept.
pub struct Split {
    /// The reduced axes, in rising order.
    pub axes: Vec<usize>,
    /// The shape without the reduced axes.
    pub kept: Vec<usize>,
    pub result: Vec<usize>,
    /// The number of elements in a lane.
    pub length: usize,
}

impl Split {
    pub fn new(shape: &[usize], options: &Options) -> Result<Self> {
        let mut axes =
            options.axes.as_ref().map_or_else(|| Ok((0..shape.len()).collect()), |axes| resolve_axes(axes, shape))?;
        axes.sort_unstable();
        let lengths = |reduced_length: Option<usize>| {
            (0..shape.len())
                .filter_map(|axis| if axes.contains(&axis) { reduced_length } else { Some(shape[axis]) })
                .collect()
        };
        let (kept, result) = (lengths(None), lengths(options.keep_dims.then_some(1)));
        Ok(Self { kept, result, length: axes.iter().map(|&axis| shape[axis]).product(), axes })
    }

    /// Returns the reduced axes, or `None` if all axes are reduced.
    pub fn axes_unless_all(&self) -> Option<Vec<usize>> {
        (!self.kept.is_empty()).then(|| self.axes.clone())
    }
}

/// Fails unless an array of this shape can be reduced by the groups, with these options.
pub fn check_groups(shape: &[usize], groups: &Groups, options: &Options) -> Result<()> {
    groups.check_shape(shape)?;
    if options.chunks.is_some() || Split::new(shape, options)?.axes != [0] {
        return Err(rows_only());
    }
    Ok(())
}

/// Fails unless the groups divide the places along axis 0 of this shape, and the options name no other axis.
pub fn check_row_groups(shape: &[usize], groups: &Groups, options: &Options) -> Result<()> {
    groups.check_shape(&shape[..shape.len().min(1)])?;
    if options.axes.is_some() && Split::new(shape, options)?.axes != [0] {
        return Err(rows_only());
    }
    Ok(())
}

pub fn rows_only() -> Error {
    Error::Options(Remedy::GroupRowsOnly.after("the rows of each group are what is reduced"))
}

impl<'a> Partition<'a> {
    pub fn new(shape: &[usize], options: &'a Options) -> Result<Self> {
        if let Some(groups) = &options.groups {
            check_groups(shape, groups, options)?;
            return Ok(Self::Groups(groups));
        }
        let Some(len) = options.chunks else { return Split::new(shape, options).map(Self::Along) };
        let [axis] = options.axes_or(0, shape)?[..] else {
            return Err(Error::Options(Remedy::ChunkOneAxis.after("chunks run along exactly one axis")));
        };
        if len == 0 {
            return Err(Error::Options(Remedy::LengthenChunks.after("a chunk cannot be empty")));
        }
        let mut result = shape.to_vec();
        result[axis] = shape[axis].div_ceil(len);
        Ok(Self::Chunks { axis, len, result })
    }

    pub fn result_shape(&self) -> Vec<usize> {
        match self {
            Self::Along(Split { result, .. }) | Self::Chunks { result, .. } => result.clone(),
            Self::Groups(groups) => vec![groups.count()],
        }
    }
}
