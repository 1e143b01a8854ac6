//! A guest tries to break each rule about files.

mod confinement;
mod driver;
mod file_probe;
mod hidden;
mod limits;
mod phases;
mod writing;
