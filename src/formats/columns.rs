//! What the readers of tables share.

use crate::error::Result;
use crate::host::{OpenFile, memory_to_spare};
use crate::remedy::Remedy;

/// Is told how much of a file has been read, and may stop the reading.
pub type Progress<'a> = &'a dyn Fn(usize, usize) -> Result<()>;

/// The indices of the wanted columns, in the order wanted.
pub fn choose_columns(file: &OpenFile, names: &[String], wanted: Option<&[String]>) -> Result<Vec<usize>> {
    let mut indices = std::collections::HashMap::<&str, Vec<usize>>::new();
    names.iter().enumerate().for_each(|(index, name)| indices.entry(name).or_default().push(index));
    let find = |name: &String| match indices.remove(name.as_str()).as_deref() {
        Some(&[index]) => Ok(index),
        _ if names.contains(name) => {
            Err(file.error(Remedy::RenameColumn.after(format!("the column name `{name}` is repeated"))))
        }
        _ => Err(file.error(format!("there is no column `{name}`; it has {:.300}", names.join(", ")))),
    };
    wanted.unwrap_or(names).iter().map(find).collect()
}

/// Refuses a table that the host could not hold, at nine bytes a cell and as many again while a column grows.
pub fn check_room(file: &OpenFile, rows: usize, columns: usize) -> Result<()> {
    let cells = rows.saturating_mul(columns);
    if cells > 1 << 20 && cells.saturating_mul(18) > memory_to_spare() {
        return Err(file
            .error(Remedy::ReadFewerColumns.after(format!("{rows} rows of {columns} columns do not fit in memory"))));
    }
    Ok(())
}
