//! The passes on a CPU: SIMD lanes, tiles that fit the caches, and a team of threads.
//!
//! | Module | Holds |
//! |---|---|
//! | `tiling`, `layout` | Where each word lies; choosing a tiling and the threads |
//! | `slots` | A ring's memory, and the order of its passes |
//! | `threads`, `balance`, `stealing`, `runs` | Dividing each pass among the threads |
//! | `passes` | Each pass on one tile, or on some lines |
//! | `walk`, `carries`, `top`, `limbs` | The order of the butterflies; the carry step and its wrap; conversion to limbs |
//! | `codelets`, `leaves`, `stages` | The loops that run in registers |
//! | `table`, `convolution` | A ring's table of transforms; the transform along its entries |
//! | `tables`, `twiddles`, `column`, `prefetch` | How those loops get their data |
//!
//! Each loop is compiled for every instruction set and channel. The compiler spends as long on code
//! that it inlines and then finds dead as on live code, so choices are made with `if const`.

mod balance;
mod carries;
mod codelets;
mod column;
mod convolution;
mod layout;
mod leaves;
mod limbs;
mod passes;
mod prefetch;
mod runs;
mod slots;
mod stages;
mod stealing;
mod table;
mod tables;
mod threads;
mod tiling;
mod top;
mod twiddles;
mod walk;

pub use layout::{CpuLayout, Tuning};
pub use passes::{Finish, RowPass, SecondFactor};
pub use slots::CpuBackend;
pub use threads::{Threads, Transform, allocate, transform};
pub use tiling::{LEAF, Tiling};
