//! The kinds of split. Each turns groups of rows into a [`crate::data::split::Resampling`].

pub mod k_fold;
pub mod listed;
