//! P−1 and ECM.

use super::{Result, Session};
use crate::factor::smooth::{Answer, Job, Method, Options};

impl Session {
    /// Searches 2^`exponent` − 1 for factors by P−1. Bounds that are not given are chosen.
    pub fn pm1(&mut self, exponent: u64, options: Options) -> Result<Answer> {
        self.run_smooth(exponent, Method::Pm1, options)
    }

    /// Searches 2^`exponent` − 1 for factors by ECM, on up to so many `curves`. They are Suyama's,
    /// from `sigma` up or else at random.
    pub fn ecm(
        &mut self,
        exponent: u64,
        curves: u64,
        sigma: Option<u64>,
        options: Options,
    ) -> Result<Answer> {
        self.run_smooth(exponent, Method::Ecm { curves, sigma }, options)
    }

    fn run_smooth(&mut self, exponent: u64, method: Method, options: Options) -> Result<Answer> {
        let engine = options.engine.or(self.options.engine);
        self.run(&Job::new(exponent, method, Options { engine, ..options })?)
    }
}
