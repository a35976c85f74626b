//! Residuum as a Python extension: `residuum::session` with Python's types.
//!
//! Doc comments here are Python's docstrings. `python/residuum/_native.pyi` has the types.
#![allow(clippy::too_many_arguments, reason = "Python takes them by keyword")]

mod array;
mod call;
mod card;
mod digits;
mod dlpack;
mod integer;
mod mpz;
mod named;
mod ntt;
mod primes;
mod ring;
mod session;

use std::ffi::OsString;
use std::io::{self, Write};

use pyo3::prelude::*;
use residuum::job::allocator::HugePageAllocator;

#[global_allocator]
static ALLOCATOR: HugePageAllocator = HugePageAllocator;

/// A (name, model) pair for the processor and for each GPU. The name is one for `Session`.
#[pyfunction]
fn devices(py: Python<'_>) -> Vec<(String, String)> {
    let found = py.detach(residuum::session::devices);
    found.iter().map(|device| (device.label(), device.name().to_owned())).collect()
}

/// Runs the `residuum` command, and gives its exit status. It may end the process.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| residuum::cli::main(arguments));
    // Rust flushes this only at the end of a `main` of its own.
    let _ = io::stdout().flush();
    status
}

#[pymodule]
mod _native {
    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::call::{Error, InvalidProofError};
    #[pymodule_export]
    use crate::card::Card;
    #[pymodule_export]
    use crate::dlpack::Tensor;
    #[pymodule_export]
    use crate::ntt::{Ntt, NttPrime, Resident};
    #[pymodule_export]
    use crate::primes::Primes;
    #[pymodule_export]
    use crate::ring::Ring;
    #[pymodule_export]
    use crate::session::{NumberVerdict, Session, Verdict};
    #[pymodule_export]
    use crate::{command, devices};
}
