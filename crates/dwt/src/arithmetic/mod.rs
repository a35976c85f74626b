//! The arithmetic of the IBDWT, written once against the lane traits for SIMD lanes and GPU threads.

pub mod carry;
pub mod channel;
pub mod constants;
pub mod digits;
pub mod divisor;
pub mod encoding;
pub mod engine;
pub mod field;
pub mod form;
pub mod precise;
pub mod tree;
pub mod weights;
pub mod wrap;
