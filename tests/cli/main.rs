//! The command line, through the real binary.
#![cfg(feature = "cli")]

mod bench;
mod cards;
mod commands;
mod common;
mod factor;
mod integers;
mod limits;
mod ntt;
mod numbers;
mod primes;
mod restarts;
mod split;
mod watchdog;
mod words;
mod work;
