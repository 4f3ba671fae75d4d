//! Downloads many views with one wait for each storage, such as each column's part of a table's results.

use super::array::Array;
use super::context::Gpu;
use super::download::download_values;
use crate::error::Result;
use crate::host::Values;
use std::collections::HashMap;

pub struct Downloads<'a> {
    gpu: &'a Gpu,
    /// All of some storages, by their ids. The array keeps its id from being used again.
    storages: HashMap<usize, (Array, Values)>,
}

impl<'a> Downloads<'a> {
    /// Downloads whole each storage that several of the views share, unless it is large and most of it is not wanted.
    pub fn new<'b>(gpu: &'a Gpu, views: impl IntoIterator<Item = &'b Array>) -> Result<Self> {
        let mut sharing = HashMap::<usize, Vec<&Array>>::new();
        views.into_iter().for_each(|view| sharing.entry(view.storage_id()).or_default().push(view));
        let mut storages = HashMap::new();
        for (id, views) in sharing.into_iter().filter(|(_, views)| views.len() > 1) {
            let (whole, wanted) = (views[0].whole_storage(), views.iter().map(|view| view.len()).sum::<usize>());
            if whole.len() <= gpu.portion_len(whole.dtype()).max(2 * wanted) && !whole.is_computed() {
                let values = download_values(gpu, &whole)?;
                storages.insert(id, (whole, values));
            }
        }
        Ok(Self { gpu, storages })
    }

    /// The elements of any array, in row-major order.
    pub fn values(&self, view: &Array) -> Result<Values> {
        match self.storages.get(&view.storage_id()) {
            Some((_, whole)) => Ok(whole.select((0..view.len()).map(|index| view.layout.locate(index)))),
            None => download_values(self.gpu, view),
        }
    }
}
