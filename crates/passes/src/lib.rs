//! The way through a factor tree, whatever its butterfly.
//!
//! A transform splits a polynomial modulo the two factors of its modulus, again and again: node n
//! of one depth has the children 2n and 2n + 1. [`stage`] takes the points that one lane holds
//! through a few levels. [`walk`] orders the stages for a processor's caches, and [`tile`] and
//! [`sweep`] deal them to the threads of a GPU's block.

#![forbid(unsafe_code)]

pub mod stage;
pub mod sweep;
pub mod tile;
pub mod walk;
