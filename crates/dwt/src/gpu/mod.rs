//! The passes on a GPU: their layout, their kernels, and the launches that run them.

pub mod kernels;
pub mod layout;
pub mod multi;
pub mod run;

pub use layout::matrix::GpuLayout;
pub use layout::tuning::{LEAF, Tuning};
pub use multi::joined::{Joined, JoinedBackend};
pub use multi::streamed::{Streamed, StreamedBackend};
pub use run::integers::IntegerBackend;
pub use run::single::GpuBackend;
