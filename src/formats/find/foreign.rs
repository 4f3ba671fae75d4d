//! Recognises formats that are not read, and says how to convert each.

use crate::error::{Error, Result};
use std::path::Path;

/// The name of each format, its extensions, and a line of Python that converts it.
const FOREIGN: [(&str, &[&str], &str); 4] = [
    ("HDF5", &["h5", "hdf5", "hdf", "he5"], "numpy.save('x.npy', h5py.File(path)[name])"),
    ("NetCDF", &["nc", "nc4", "cdf", "netcdf"], "numpy.save('x.npy', xarray.open_dataset(path)[name])"),
    ("Zarr", &["zarr"], "numpy.save('x.npy', zarr.open_array(path))"),
    ("a spreadsheet", &["xlsx", "xlsm", "xlsb", "xls", "ods"], "pandas.read_excel(path).to_parquet('x.parquet')"),
];
/// A folder with one of these is a Zarr store, whatever its name.
const ZARR_FILES: [&str; 3] = [".zarray", ".zgroup", "zarr.json"];

/// Fails if a file or a folder is in one of the [`FOREIGN`] formats.
pub fn check(path: &Path) -> Result<()> {
    let is_zarr = ZARR_FILES.iter().any(|name| path.join(name).is_file());
    let extension =
        if is_zarr { "zarr".into() } else { path.extension().unwrap_or_default().to_string_lossy().to_lowercase() };
    match FOREIGN
        .iter()
        .find(|row| row.1.contains(&&*extension))
        .filter(|_| path.is_file() || path.is_dir() && extension == "zarr")
    {
        Some((format, _, line)) => {
            Err(Error::file(path, format!("it is {format}, which is not read; convert it, as in Python with {line}")))
        }
        None => Ok(()),
    }
}
