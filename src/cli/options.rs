//! Options that several commands share.

use std::path::Path;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use residuum::device::Selector;
use residuum::job::{Load, Shard, watchdog};
use residuum::session::{MOST_THREADS, Options, engine};
use residuum::{Device, Engine};

use super::Result;
use super::numbers;

/// Where the work is done.
#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceChoice {
    /// auto, cpu, cuda:N, opencl:N, or an identifier that `devices` prints; where several can
    /// share the work, also a list with commas, or all for every card
    #[arg(long, default_value = "auto")]
    device: Selector,

    /// Threads for the CPU [default: all that this process may use]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_THREADS as u64))]
    pub threads: Option<usize>,
}

impl DeviceChoice {
    /// The device that was named, or `None` for `auto`.
    pub fn named(&self) -> Result<Option<Device>> {
        Ok(self.device.resolve(self.threads)?)
    }

    pub fn options(&self) -> Options {
        Options { device: self.device.clone(), threads: self.threads, ..Options::default() }
    }
}

/// What does the arithmetic of a test.
#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceOptions {
    #[command(flatten)]
    pub choice: DeviceChoice,

    /// auto, fft, ntt, hybrid, hybrid32, hybrid32-wide, hybrid32-narrow or fft-ds
    #[arg(long, default_value = "auto", value_parser = engine)]
    pub engine: EngineChoice,
}

/// `None` leaves it to the planner. The alias keeps clap from reading it as an optional argument.
type EngineChoice = Option<Engine>;

impl DeviceOptions {
    /// The device that was named, or `None` for `auto`. Several GPUs are joined to share a transform.
    pub fn named(&self) -> Result<Option<Device>> {
        Ok(Device::joined(self.choice.device.resolve_each(self.choice.threads)?)?)
    }

    pub fn options(&self) -> Options {
        Options { engine: self.engine, ..self.choice.options() }
    }
}

/// How a job is split over machines.
#[derive(clap::Args)]
pub struct ShardOptions {
    /// Do only part I of N, counted from 0, and keep it under --dir
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<Shard>,

    /// Join the shards under --dir, and print their answer
    #[arg(long, conflicts_with = "shard")]
    pub merge: bool,
}

/// How hard the device is worked.
#[derive(clap::Args)]
pub struct LoadOption {
    /// Work the device for this part of the time, and leave it idle for the rest
    #[arg(long, value_name = "PERCENT", default_value = "100", value_parser = load)]
    pub load: Load,
}

/// How a long run is paced and saved.
#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct RunOptions {
    /// Save and stop after this long: seconds, or a time such as 90m or 12h
    #[arg(long, value_name = "TIME", value_parser = numbers::duration)]
    time_limit: Option<Duration>,

    /// The time between checkpoints
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = numbers::duration)]
    save_every: Duration,

    #[command(flatten)]
    load: LoadOption,
}

impl RunOptions {
    /// The `device` options, for jobs whose state is under `dir`. The time limit counts from this call.
    pub fn options(&self, dir: &Path, device: Options) -> Options {
        Options {
            dir: Some(dir.to_owned()),
            save_every: Some(self.save_every),
            load: self.load.load,
            deadline: watchdog::set_time_limit(self.time_limit),
            ..device
        }
    }
}

fn shard(text: &str) -> Result<Shard, String> {
    let (index, count) = text.split_once('/').ok_or("write I/N, such as 0/4")?;
    let read =
        |text| u32::try_from(numbers::integer(text)?).map_err(|_| "too many shards".to_owned());
    Ok(Shard { index: read(index)?, count: read(count)? })
}

fn load(text: &str) -> Result<Load, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.and_then(Load::percent).ok_or("write a whole percentage from 1 to 100")
}
