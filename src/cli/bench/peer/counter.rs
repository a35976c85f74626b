//! Programs that count primes: primecount 8.4, primesieve 12.15, and CUDASieve as of commit 53433f4
//! (`main.cpp`, `host.cpp` and `launch.cu`).

use clap::ValueEnum;
use residuum::Device;
use residuum::device::Api;

use super::{Peer, Run, process};
use crate::cli::bench::stopwatch::Stopwatch;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Counter {
    Primecount,
    Primesieve,
    Cudasieve,
}

impl Counter {
    pub fn sieves(self) -> bool {
        self != Self::Primecount
    }

    /// Beside a GPU, the programs for processors take all of the host.
    fn arguments(self, x: u128, device: &Device) -> Vec<String> {
        let mut arguments = match self {
            Self::Primecount => vec![x.to_string(), "--time".to_owned()],
            Self::Primesieve => vec![x.to_string(), "--time".to_owned(), "--quiet".to_owned()],
            Self::Cudasieve => vec!["-t".to_owned(), x.to_string()],
        };
        match (self, device) {
            (Self::Cudasieve, Device::Gpu(gpu)) if gpu.api == Api::Cuda => {
                arguments.extend(["-g".to_owned(), gpu.index.to_string()]);
            }
            (Self::Primecount | Self::Primesieve, Device::Cpu(cpu)) => {
                arguments.push(format!("--threads={}", cpu.threads));
            }
            _ => {}
        }
        arguments
    }

    /// The count, and the time by the program's own clock.
    fn read(self, output: &str) -> Option<(u128, f64)> {
        if self != Self::Cudasieve {
            let count = output.lines().rev().find_map(|line| line.trim().parse().ok())?;
            let seconds = output.lines().rev().find_map(|line| line.strip_prefix("Seconds:"))?;
            return Some((count, seconds.trim().parse().ok()?));
        }
        let (before_count, _) = output.rsplit_once(" primes counted")?;
        // It times the kernels below and above 2^40 apart.
        let times = output.split("kernel time: ").skip(1).map(|rest| {
            let (time, unit) = rest.split_once(' ')?;
            Some(time.parse::<f64>().ok()? * if unit.starts_with("ms") { 1e-3 } else { 1.0 })
        });
        let count = before_count.split_whitespace().next_back()?.parse().ok()?;
        Some((count, times.sum::<Option<f64>>()?))
    }
}

impl Peer<Counter> {
    /// Has it count the primes up to `x`, of which we found `ours`.
    pub fn count(
        &self,
        (x, ours): (u128, u128),
        device: &Device,
        stopwatch: &Stopwatch,
    ) -> Result<Run, String> {
        let arguments = [self.program.arguments(x, device), self.tuning(None)].concat();
        let output = self.run(&arguments, stopwatch)?;
        let unread = |why| Err(process::with_last_lines(why, &output));
        match self.program.read(&output) {
            None => unread("its output has no count and time"),
            Some((count, _)) if count != ours => Err(format!("it counts {count}, and we {ours}")),
            Some((_, seconds)) if !seconds.is_normal() => unread("it is too quick for its clock"),
            Some((_, seconds)) => Ok(Run { version: self.version(stopwatch), arguments, seconds }),
        }
    }

    /// Empty if it does not tell.
    fn version(&self, stopwatch: &Stopwatch) -> String {
        if self.program == Counter::Cudasieve {
            return String::new();
        }
        let output = self.run(&["--version".to_owned()], stopwatch).unwrap_or_default();
        let version = output.strip_prefix(&format!("{self} ")).and_then(|it| it.split_once(','));
        version.unwrap_or_default().0.to_owned()
    }
}
