//! How long the jobs of a work file will take, and what they need and earn.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Progress, saved_status};
use crate::Device;
use crate::device::{self, GPU_START_SECONDS, Selector};
use crate::factor::{Search, smooth};
use crate::gimps::scheduler::{Request, obstacle, shared_disk_bytes, test_cost};
use crate::gimps::{Assignment, Task, WorkFile};
use crate::job::{Result, Status};
use crate::primality::import::{self, Save};
use crate::primality::{Cost, Kind};

/// Exponents within about 1% share a plan, so that a long queue needs few.
const PLANS_PER_DOUBLING: f64 = 64.0;
/// The speed of a job that has run for less than this is mostly its start-up.
const SETTLED: Duration = Duration::from_secs(30);

/// What is still to do of one job, or of many.
#[derive(Clone, Debug, Default)]
pub struct Outlook {
    /// The time until it is done, if a device can do it.
    pub time: Option<Duration>,
    /// The most that it keeps on disk.
    pub disk_bytes: u64,
    /// About the credit that PrimeNet gives for all of it. That of P−1 and ECM is not known, and left out.
    pub ghz_days: f64,
    /// Another program's save that it will continue from, if that passes its check.
    pub save: Option<Save>,
    /// The part of its time that goes to P−1 before a test.
    pub p_minus_1: Option<Duration>,
    /// Why no device can do it, as for lack of memory.
    pub refusal: Option<String>,
}

/// What is still to do in a work file. The times follow the speed of a begun job of about the same
/// size if there is one, and otherwise the planner's estimates.
#[derive(Debug, Default)]
pub struct Forecast {
    /// Each job whose line is sound, by the number of that line.
    pub jobs: HashMap<usize, Outlook>,
    /// All those jobs together, on the scheduler's devices.
    pub total: Outlook,
}

/// Works of one class take the same time for each unit of size. A number is the rough size of p.
#[derive(PartialEq, Eq, Hash)]
enum Class {
    Test(u32),
    Cert(u32),
    Search,
    /// With the curves, the bounds, and the bits of the figures that bounds are chosen from.
    Smooth(u32, [Option<u64>; 5]),
}

/// The work of a line, in a unit whose time can be measured.
enum Work<'a> {
    Test(Cost),
    Search(Search),
    /// P−1 or ECM, and its limits.
    Smooth(&'a Assignment, &'a Request),
}

impl<'a> Work<'a> {
    fn of(line: &'a Assignment, request: &'a Request) -> Option<Self> {
        match line.task {
            Task::Factor { bits_done, bits_to } => {
                Search::bits(line.exponent, bits_done, bits_to).ok().map(Self::Search)
            }
            _ if obstacle(&request.folder, line).is_some() => None,
            Task::PMinus1 { .. } | Task::Ecm { .. } => Some(Self::Smooth(line, request)),
            _ => test_cost(line, request.options).map(Self::Test),
        }
    }

    /// A number that grows as the time does, within a [`class`](Self::class).
    fn size(&self) -> f64 {
        match self {
            Self::Test(cost) => cost.squarings() as f64 * cost.exponent as f64,
            Self::Search(search) => search.ghz_days(),
            Self::Smooth(line, _) => line.exponent as f64,
        }
    }

    /// The work's class, of which there are `steps` for each doubling of the exponent.
    fn class(&self, steps: f64) -> Class {
        let rough = |exponent: u64| ((exponent as f64).log2() * steps) as u32;
        match self {
            Self::Test(cost) if cost.kind == Kind::Cert => Class::Cert(rough(cost.exponent)),
            Self::Test(cost) => Class::Test(rough(cost.exponent)),
            Self::Search(_) => Class::Search,
            Self::Smooth(Assignment { exponent, task, hints, .. }, _) => {
                let curves = if let Task::Ecm { curves, .. } = task { Some(*curves) } else { None };
                let [bits, saved] =
                    [hints.bits_done, hints.tests_saved].map(|it| it.map(f64::to_bits));
                Class::Smooth(rough(*exponent), [curves, hints.b1, hints.b2, bits, saved])
            }
        }
    }

    /// Whether this is the work's own progress, and not that of the P−1 before a test.
    fn is_measured_by(&self, progress: &Progress) -> bool {
        let Self::Test(cost) = self else { return true };
        progress.iterations.is_some_and(|it| it.total == cost.iterations)
    }

    fn estimate(&self, device: &Device) -> Result<f64> {
        match self {
            Self::Test(cost) => cost.workload().estimate(std::slice::from_ref(device)),
            Self::Search(search) => Ok(search.estimated_seconds(device)),
            Self::Smooth(line, Request { memory, options, .. }) => {
                let limits = smooth::Options {
                    memory: *memory,
                    engine: options.engine,
                    ..Default::default()
                };
                let forecast = line.smooth_job(limits)?.forecast(std::slice::from_ref(device))?;
                let is_left_out = line.is_test() && line.leaves_out_p_minus_1(&forecast);
                Ok(if is_left_out { 0.0 } else { forecast.seconds.iter().sum() })
            }
        }
    }
}

/// The seconds for each unit of a work's size.
struct Speeds<'a> {
    request: &'a Request,
    /// One for each job that runs at a time. `None` stands for the fastest for the job.
    slots: Vec<Option<Device>>,
    measured: HashMap<Class, f64>,
    estimated: HashMap<(usize, Class), Option<f64>>,
}

impl Speeds<'_> {
    fn seconds(&mut self, work: &Work, slot: usize) -> Option<f64> {
        let (Request { settings, .. }, size) = (self.request, work.size());
        if let Some(speed) = self.measured.get(&work.class(1.0)) {
            return Some(speed * size);
        } else if size == 0.0 {
            return Some(0.0);
        }
        let estimate = || match &self.slots[slot] {
            Some(device) => work.estimate(device).ok(),
            None => match work.estimate(&Device::cpu(settings.threads)).ok() {
                // A search's class has all sizes, so a short one must not settle its device.
                Some(seconds @ ..GPU_START_SECONDS) if !matches!(work, Work::Search(_)) => {
                    Some(seconds)
                }
                on_cpu => {
                    let cards = device::discover().cards().into_iter().map(Device::Gpu);
                    cards
                        .filter_map(|card| work.estimate(&card).ok())
                        .chain(on_cpu)
                        .reduce(f64::min)
                }
            },
        };
        let speed = self.estimated.entry((slot, work.class(PLANS_PER_DOUBLING)));
        let speed = (*speed.or_insert_with(|| estimate().map(|seconds| seconds / size)))?;
        Some(speed * size * (1.0 + settings.load.rest()))
    }

    /// Why a slot cannot do the work, if none can.
    fn refusal(&mut self, work: &Work) -> Option<String> {
        (0..self.slots.len()).all(|slot| self.seconds(work, slot).is_none()).then_some(())?;
        let cpu = || Device::cpu(self.request.settings.threads);
        Some(work.estimate(&self.slots.first()?.clone().unwrap_or_else(cpu)).err()?.to_string())
    }
}

impl Forecast {
    /// The forecast for a scheduler with this request. It changes nothing and opens no device, though
    /// it may load the drivers to list them. A named device that is missing leaves the times unknown.
    pub fn new(request: &Request, work: &WorkFile) -> Self {
        let folder = &request.folder;
        let begun: HashSet<_> = folder.job_dirs().unwrap_or_default().into_iter().collect();
        let progress_of = |line: &Assignment| {
            let dir = Some(folder.job_dir(line)).filter(|dir| begun.contains(dir))?;
            let (_, status, is_running) = statuses_in(&dir).max_by_key(|(_, it, _)| it.time)?;
            Some((status.progress, is_running))
        };
        let jobs = work.queue().filter_map(|(number, line)| {
            let work = Work::of(line, request)?;
            let mut progress = progress_of(line).map(Box::new);
            let of_p_minus_1 = progress.take_if(|it| !work.is_measured_by(&it.0));
            // A test that is under way has had its P−1, or has gone without.
            let p_minus_1 = (line.wants_p_minus_1_first() && progress.is_none())
                .then(|| (line, 1.0 - of_p_minus_1.map_or(0.0, |it| it.0.fraction)));
            Some((number, work, progress, p_minus_1))
        });
        let jobs = Vec::from_iter(jobs);

        let mut slots = match &request.devices {
            Selector::Auto => vec![None],
            named => {
                let devices = named.resolve_each(request.settings.threads).unwrap_or_default();
                devices.into_iter().map(Some).collect()
            }
        };
        // A worker may have been given more devices on its command line.
        let mut begun =
            Vec::from_iter(jobs.iter().filter_map(|(_, work, it, _)| Some((work, it.as_deref()?))));
        let running = begun.iter().filter(|(_, (_, is_running))| *is_running).count();
        slots.resize(slots.len().max(running), None);
        // The speed of a running job comes last, and replaces that of a paused one.
        begun.sort_by_key(|(_, (_, is_running))| *is_running);
        let measured = begun.iter().filter_map(|(work, (progress, _))| {
            let pace = progress
                .pace
                .filter(|_| progress.stage.is_none() && progress.elapsed >= SETTLED)?;
            Some((work.class(1.0), pace / work.size()))
        });
        let (measured, estimated) = (measured.collect(), HashMap::new());
        let mut speeds = Speeds { request, slots, measured, estimated };

        let saves = import::find(folder.dir()).saves;
        let (mut forecast, mut ends) = (Self::default(), vec![0f64; speeds.slots.len()]);
        for (number, work, progress, p_minus_1) in &jobs {
            let progress = progress.as_deref().map(|(progress, _)| progress);
            let (mut outlook, left) = outlook_of(work, progress, &saves);
            // Each job goes to the device that is free first.
            if let Some(slot) = (0..ends.len()).min_by(|&a, &b| ends[a].total_cmp(&ends[b])) {
                let own = progress.filter(|_| outlook.save.is_none()).and_then(|it| it.time_left);
                let seconds = own.map(|time| time.as_secs_f64());
                let seconds = seconds.or_else(|| Some(speeds.seconds(work, slot)? * left));
                let before =
                    p_minus_1.filter(|_| outlook.save.is_none()).and_then(|(line, left)| {
                        Some(speeds.seconds(&Work::Smooth(line, request), slot)? * left)
                    });
                let seconds = seconds.map(|it| it + before.unwrap_or_default());
                ends[slot] += seconds.unwrap_or_default();
                outlook.time = seconds.map(duration);
                outlook.p_minus_1 = before.filter(|&it| it > 0.0).map(duration);
            }
            if outlook.time.is_none()
                && let refusal @ Some(_) = speeds.refusal(work)
            {
                outlook = Outlook { refusal, ..Outlook::default() };
            }
            forecast.total.ghz_days += outlook.ghz_days;
            forecast.jobs.insert(*number, outlook);
        }
        let mut disks = Vec::from_iter(forecast.jobs.values().map(|job| job.disk_bytes));
        disks.sort_unstable();
        forecast.total.disk_bytes = disks.iter().rev().take(ends.len().max(1)).sum();
        let shared = shared_disk_bytes(request, work);
        let is_on_cpu = || match &speeds.slots[..] {
            [None] => device::discover().cards().is_empty(),
            slots => matches!(slots, [Some(Device::Cpu(_))]),
        };
        if shared > forecast.total.disk_bytes && is_on_cpu() {
            forecast.total.disk_bytes = shared;
        }
        let is_known = forecast.jobs.values().any(|job| job.time.is_some());
        forecast.total.time = ends.into_iter().reduce(f64::max).filter(|_| is_known).map(duration);
        forecast
    }
}

/// A job's outlook but for its time, and the part of the job that is left.
fn outlook_of(work: &Work, progress: Option<&Progress>, saves: &[Save]) -> (Outlook, f64) {
    let done = progress.map_or(0.0, |it| if it.is_finishing { 1.0 } else { it.fraction });
    let Work::Test(cost) = work else {
        let ghz_days = if let Work::Search(search) = work { search.ghz_days() } else { 0.0 };
        return (Outlook { ghz_days, ..Outlook::default() }, 1.0 - done);
    };
    let fraction = |save: &Save| save.iteration as f64 / cost.iterations as f64;
    let ours = saves.iter().filter(|save| (save.kind, save.exponent) == (cost.kind, cost.exponent));
    let save = ours.max_by_key(|save| save.iteration).filter(|save| fraction(save) > done).cloned();
    let left = 1.0 - save.as_ref().map_or(done, fraction);
    let (disk_bytes, ghz_days) = (cost.disk_bytes(), cost.ghz_days());
    (Outlook { disk_bytes, ghz_days, save, ..Outlook::default() }, left)
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

/// Each folder in `dir` that holds a job, with its status and whether it is running.
pub fn statuses_in(dir: &Path) -> impl Iterator<Item = (PathBuf, Status, bool)> + use<> {
    let mut folders =
        Vec::from_iter(dir.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
    folders.sort();
    folders.into_iter().filter_map(|folder| {
        let running = Status::of_running(&folder);
        let is_running = running.is_some();
        Some((folder.clone(), running.or_else(|| saved_status(&folder))?, is_running))
    })
}
