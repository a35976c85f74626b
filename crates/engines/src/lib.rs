//! The inside of `residuum-transform`: each engine's arithmetic (`channel`, `carry`), written once
//! against the lane traits, and the passes that run it on a CPU. `docs/architecture.md` has the map.
//!
//! The CPU's codelets take minutes to compile. They stand apart so that the planner and the GPU's
//! passes can be changed and tested without them; for the same reason no unit test here runs them.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "only `residuum-transform` uses this crate")]

pub mod backend;
pub mod carry;
pub mod channel;
pub mod cpu;
pub mod digits;
pub mod encoding;
pub mod engine;
pub mod error;
pub mod field;
pub mod precise;
pub mod tree;
pub mod weights;
