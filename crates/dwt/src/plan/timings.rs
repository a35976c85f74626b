//! The file of timings, which `docs/devices.md` describes. It changes speed only, so the planner
//! passes over whatever in it cannot be used.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use residuum_device::{Device, cache_folder};
use residuum_lanes::simd::Level;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::plan::{Layout, Plan};
use crate::{cpu, gpu};

const VERSION: u32 = 1;

/// What a layout is rebuilt from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Settings {
    Cpu(cpu::Tuning),
    Gpu(gpu::Tuning),
}

/// The best that one length did on one kind of device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Timing {
    #[serde(flatten)]
    key: Key,
    seconds: f64,
    layout: Settings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Key {
    device: String,
    /// For a processor, the instruction set and the threads allowed.
    driver: String,
    engine: String,
    words: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Timings {
    version: u32,
    timings: Vec<Timing>,
}

impl Key {
    fn of(plan: &Plan) -> Option<Self> {
        let driver = match &plan.device {
            Device::Cpu(cpu) => format!("{}, {} threads", Level::chosen().ok()?, cpu.threads),
            Device::Gpu(card) => format!("{} {}", card.api, card.driver),
        };
        let (device, engine) = (plan.device.name().to_owned(), plan.engine().to_string());
        Some(Self { device, driver, engine, words: plan.encoding.words })
    }
}

impl Plan {
    /// `None` for a plan that is split, which is not tuned.
    pub(crate) fn settings(&self) -> Option<Settings> {
        match &self.layout {
            Layout::Cpu(geometry) => Some(Settings::Cpu(geometry.tuning())),
            Layout::Gpu(geometry) => Some(Settings::Gpu(geometry.tuning)),
            _ => None,
        }
    }
}

impl Timing {
    pub fn of(plan: &Plan, seconds: f64) -> Option<Self> {
        Some(Self { key: Key::of(plan)?, seconds, layout: plan.settings()? })
    }
}

impl Timings {
    pub fn file() -> Option<PathBuf> {
        Some(cache_folder()?.join("tuning.json"))
    }

    pub fn read(file: &Path) -> io::Result<Self> {
        let timings: Self = serde_json::from_slice(&fs::read(file)?)?;
        if timings.version != VERSION {
            return Err(io::Error::other(format!(
                "it has the format {} of a later release",
                timings.version
            )));
        }
        Ok(timings)
    }

    /// The fastest of `plans` that were timed, in its tuned layout. Times are no match for
    /// estimates, so there is none unless the first plan is among them.
    pub fn choose(&self, plans: &[Plan]) -> Option<Plan> {
        self.tuned(plans.first()?)?;
        let tuned = plans.iter().filter_map(|plan| self.tuned(plan));
        tuned.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(plan, _)| plan)
    }

    fn tuned(&self, plan: &Plan) -> Option<(Plan, f64)> {
        let key = Key::of(plan)?;
        let timing = self.timings.iter().find(|timing| timing.key == key)?;
        let layout = match (timing.layout, &plan.layout, &plan.device) {
            (Settings::Cpu(tuning), Layout::Cpu(_), Device::Cpu(cpu)) => {
                Layout::Cpu(cpu::CpuLayout::with(&plan.encoding, cpu, tuning)?)
            }
            (Settings::Gpu(tuning), Layout::Gpu(_), Device::Gpu(card)) if tuning.is_sound() => {
                Layout::Gpu(Box::new(gpu::GpuLayout::with(&plan.encoding, card, tuning)?))
            }
            _ => return None,
        };
        Some((Plan { layout, ..plan.clone() }, timing.seconds))
            .filter(|(plan, _)| plan.is_admitted())
    }

    /// Stores `new`, in order, each in place of an older time of its length.
    pub(crate) fn add(file: &Path, new: &[Timing]) -> Result<(), Error> {
        let add = || -> io::Result<()> {
            let folder = file.parent().unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            // Each card of a machine may be tuned by a process of its own.
            let lock = File::create(file.with_extension("lock"))?;
            lock.lock()?;
            let mut all = match Self::read(file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    Self { version: VERSION, timings: Vec::new() }
                }
                read => read?,
            };
            for timing in new {
                all.timings.retain(|old| old.key != timing.key);
                all.timings.push(timing.clone());
            }
            let mut fresh = tempfile::NamedTempFile::new_in(folder)?;
            fresh.write_all(&serde_json::to_vec_pretty(&all)?)?;
            fresh.as_file().sync_all()?;
            fresh.persist(file)?;
            Ok(())
        };
        add().map_err(|error| Error::Tuning { file: file.to_owned(), reason: error.to_string() })
    }
}
