//! How a length is laid out on a GPU, as plain data.

pub mod estimate;
pub mod matrix;
pub mod table;
pub mod tables;
pub mod tuning;
pub mod variants;
