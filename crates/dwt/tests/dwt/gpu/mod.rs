//! The GPU's kernels and back ends.

mod compilers;
mod integers;
mod kernels;
mod slabs;
