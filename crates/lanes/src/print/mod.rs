//! The printers that turn a recorded kernel into text for a driver.

use std::fmt::{self, Display};

/// Appends a formatted line to a `String`, which cannot fail.
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{
        use std::fmt::Write as _;
        let _ = writeln!($text, $($format)*);
    }};
}

mod chain;
mod opencl;
mod ptx;
mod snippet;
#[cfg(test)]
mod tests;

pub use opencl::OpenClTarget;
pub(crate) use opencl::opencl;
pub use ptx::PtxTarget;
pub(crate) use ptx::ptx;
pub use snippet::Dialect;
pub(crate) use snippet::snippet;

/// Shows items with commas between them.
struct Commas<I>(I);

impl<I: Iterator<Item: Display> + Clone> Display for Commas<I> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.clone().enumerate() {
            if index > 0 {
                out.write_str(", ")?;
            }
            item.fmt(out)?;
        }
        Ok(())
    }
}
