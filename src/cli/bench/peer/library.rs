//! Libraries of huge integers. They have no command line, so the user brings a program that times
//! one: `PROGRAM OPERATION SIZE THREADS` ends with a line of its best seconds and its version.

use clap::ValueEnum;

use super::{Peer, Run};
use crate::cli::bench::stopwatch::Stopwatch;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Library {
    Flint,
    Gmp,
}

impl Peer<Library> {
    pub fn time(&self, request: [String; 3], stopwatch: &Stopwatch) -> Result<Run, String> {
        let arguments = [request.to_vec(), self.tuning(None)].concat();
        let output = self.run(&arguments, stopwatch)?;
        let mut words = output.trim_end().lines().next_back().unwrap_or("").split_whitespace();
        let seconds = words.next().and_then(|word| word.parse().ok());
        let seconds = seconds.filter(|&seconds: &f64| seconds > 0.0 && seconds.is_finite());
        let seconds = seconds.ok_or("its last line does not begin with a time in seconds")?;
        Ok(Run { version: Vec::from_iter(words).join(" "), arguments, seconds })
    }
}
