//! Running a plan on one card.

pub mod arena;
pub mod device_plan;
pub mod integers;
pub mod linear;
pub mod liveness;
mod montgomery;
pub mod single;
pub mod table;
