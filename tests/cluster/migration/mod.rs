//! The worked example's Migration, on a whole legacy installation.

mod faults;
mod operator;
mod references;
mod rights;
mod shop;
mod stages;
mod unreadable;
mod world;
