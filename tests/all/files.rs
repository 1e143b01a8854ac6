//! A guest tries to break each rule about files.

mod confinement;
mod driver;
mod hidden;
mod limits;
mod phases;
mod prier;
mod writing;
