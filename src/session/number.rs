//! Tests of any number, and of files of them.

use super::{Result, Session};
use crate::primality::Probed;
use crate::primality::number::{
    Expression, List, Listed, Number, Options, Probe, Residue, Test, Verdict,
};
use crate::{Calculator, Device, bigint};

impl Session {
    /// Tests the number that an `expression` such as `3*2^20909+1` stands for, and proves it prime
    /// if its form allows.
    pub fn test_number(&mut self, expression: &str) -> Result<Verdict> {
        let number = self.evaluate(&expression.parse()?)?;
        self.test_number_with(number, Residue::default())
    }

    /// Tests a `number`, and gives this `residue` with the verdict.
    pub fn test_number_with(&mut self, number: Number, residue: Residue) -> Result<Verdict> {
        let finished =
            self.run(&Test::new(number, Options { engine: self.options.engine, residue })?)?;
        let verdict = finished.outcome().clone();
        finished.keep_answer().unwrap_or_else(|error| self.relay.tell(error, true));
        Ok(verdict)
    }

    /// Computes an expression. The processor does that, which leaves the cards' memory to the test.
    pub fn evaluate(&mut self, expression: &Expression) -> Result<Number> {
        let device = Some(Device::cpu(self.options.threads));
        let mut calculator = Calculator::new(&bigint::Options { device, ..Default::default() });
        calculator.set_observer(self.relay.clone());
        expression.evaluate(&mut calculator)
    }

    /// Times so many squarings of 3 modulo a `number`, and saves nothing.
    pub fn probe_number(&mut self, number: Number, iterations: u64) -> Result<Probed> {
        let probe = Probe::new(number, iterations, self.options.engine)?;
        let workload = probe.workload();
        let devices = self.timed_devices_for(|it| workload.estimate(it), Some(workload.trial()))?;
        probe.run(&devices, &self.settings, &self.relay)
    }

    /// Tests the candidates of a `list` that have no result yet in the session's folder.
    pub fn test_list(&mut self, mut list: List) -> Result<Listed> {
        list.options.engine = list.options.engine.or(self.options.engine);
        self.run(&list)
    }
}
