//! Transforms against the naive one and against their laws, on every back end.

mod cpu;
mod gpu;
mod oracle;
mod polynomial;
mod refusals;
mod search;
