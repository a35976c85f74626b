//! Running a plan on one card.

pub mod integers;
pub mod launches;
pub mod station;
