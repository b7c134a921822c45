//! The engine's tests, in one program so that it is linked once.

mod blocks;
mod designs;
mod elementary;
mod families;
mod layers;
mod linalg;
mod plan;
mod search;
mod solvers;
mod splits;
mod summary;
mod support;
