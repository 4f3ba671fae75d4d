//! The plugin in a real Nushell, which `$NU` or the path gives, through `plugin add`.

mod cases;
mod faults;
mod files;
mod manual;
mod shell;
mod tables;
mod terminal;
