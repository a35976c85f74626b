//! Residuum as a C library: `residuum::session` behind checked pointers.
//!
//! The comments on exported items are those of `include/residuum.h`, whose opening states the one
//! safety contract of all these functions.
#![allow(unsafe_code, reason = "this crate is called from C")]
#![allow(clippy::missing_safety_doc, reason = "the header's opening is the contract of all")]
#![allow(clippy::too_many_arguments, reason = "each array is a pointer and a length")]

mod integers;
mod memory;
mod ntt;
mod number;
mod number_theory;
mod polynomials;
mod primality;
mod resident;
mod ring;
mod searches;
mod session;
mod smooth;
mod status;
mod words;
