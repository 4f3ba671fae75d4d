//! The plugin in a real Nushell, which `$NU` or the path gives, through `plugin add`.

mod cards;
mod cases;
mod closures;
mod cluster;
mod faults;
mod files;
mod layers;
mod leaving;
mod manual;
mod schemas;
mod seeing;
mod shell;
mod streamed;
mod tables;
mod terminal;
mod unfinished;
