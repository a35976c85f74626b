//! Tests of whole rings and of the planner, and what the back ends' own tests share.

pub(crate) mod cards;
pub(crate) mod oracle;
mod planner;
mod rings;
mod watch;
