//! Options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use residuum::device::Selector;
use residuum::factor::Share;
use residuum::mersenne::{self, Load, Observer, Settings, Workload};
use residuum::primes::Crew;
use residuum::session::{MOST_THREADS, engine};
use residuum::{Device, Engine};

use super::failure::Result;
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

    /// The devices that were named: none for `auto`.
    pub fn each_named(&self) -> Result<Vec<Device>> {
        Ok(self.device.resolve_each(self.threads)?)
    }

    /// `devices`, with the threads that the host may use beside them.
    pub fn crew<'a>(&self, devices: &'a [Device]) -> Crew<'a> {
        Crew { devices, threads: self.threads }
    }
}

/// What does the arithmetic of a test.
#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceOptions {
    #[command(flatten)]
    choice: DeviceChoice,

    /// auto, fft, ntt, hybrid or fft-ds
    #[arg(long, default_value = "auto", value_parser = engine)]
    engine: EngineChoice,
}

/// `None` leaves it to the planner. The alias keeps clap from reading it as an optional argument.
type EngineChoice = Option<Engine>;

impl DeviceOptions {
    pub fn engine(&self) -> Option<Engine> {
        self.engine
    }

    /// The device that was named, or `None` for `auto`. Several GPUs are joined to share a transform.
    pub fn named(&self) -> Result<Option<Device>> {
        Ok(Device::joined(self.each_named()?)?)
    }

    /// The devices that were named: none for `auto`.
    pub fn each_named(&self) -> Result<Vec<Device>> {
        self.choice.each_named()
    }

    pub fn threads(&self) -> Option<usize> {
        self.choice.threads
    }

    /// The device that was named, or else the fastest for the work.
    pub fn choose(&self, workload: &Workload, observer: &mut dyn Observer) -> Result<Device> {
        match self.named()? {
            Some(device) => Ok(device),
            None => Ok(mersenne::fastest_device(workload, self.engine, self.threads(), observer)?),
        }
    }
}

/// How a job is split over machines.
#[derive(clap::Args)]
pub struct ShareOptions {
    /// Do only share I of N, counted from 0, and keep it under --dir
    #[arg(long, value_name = "I/N", value_parser = share)]
    pub shard: Option<Share>,

    /// Join the shares under --dir, and print their answer
    #[arg(long, conflicts_with = "shard")]
    pub merge: bool,
}

/// How hard the device is worked.
#[derive(clap::Args)]
pub struct LoadOption {
    /// Work the device for this share of the time, and leave it idle for the rest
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
    /// The settings for jobs whose state is under `dir`. The time limit counts from this call.
    pub fn settings(&self, dir: PathBuf, device: &DeviceOptions) -> Settings {
        Settings { engine: device.engine, ..self.settings_without_engine(dir) }
    }

    /// The same, for work that needs no transform.
    pub fn settings_without_engine(&self, dir: PathBuf) -> Settings {
        Settings {
            dir,
            save_every: self.save_every,
            load: self.load.load,
            deadline: residuum_job::watchdog::set_time_limit(self.time_limit),
            ..Settings::default()
        }
    }
}

fn share(text: &str) -> Result<Share, String> {
    let (index, count) = text.split_once('/').ok_or("write I/N, such as 0/4")?;
    let read =
        |text| u32::try_from(numbers::integer(text)?).map_err(|_| "too many shares".to_owned());
    Ok(Share { index: read(index)?, count: read(count)? })
}

fn load(text: &str) -> Result<Load, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.and_then(Load::percent).ok_or("write a whole percentage from 1 to 100")
}
