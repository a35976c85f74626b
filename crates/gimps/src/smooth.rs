//! P−1 and ECM: the job that a line asks for, and P−1 before a test.
//!
//! A test's P−1 runs in a folder inside the test's, and both folders get a marker file. Committing
//! the result renames the inner folder away, so the outer marker alone shows that it is written.

use std::path::PathBuf;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_factor::smooth::{self, Job, Method, Options};
use residuum_job::Job as _;

use crate::assignment::{Assignment, Task};
use crate::claim::Claim;
use crate::disk;
use crate::error::Error;
use crate::line::{Reading, read_line};

const MARKER: &str = "pm1-begun";
/// The tests that Prime95 takes a factor to save on `Test=` and `DoubleCheck=` lines.
const TESTS_SAVED: [f64; 2] = [1.3, 1.0];

impl Assignment {
    /// The line's ECM, or else its P−1, within the `limits` of memory and engine.
    pub fn smooth_job(&self, limits: Options) -> residuum_job::Result<Job> {
        let (method, b1) = match self.task {
            Task::Ecm { curves, sigma, .. } => (Method::Ecm { curves, sigma }, self.hints.b1),
            _ => (Method::Pm1, self.hints.b1.filter(|&b1| b1 > 0)),
        };
        // To Prime95 a B2 of 0 is the default, and any other up to B1 means no stage 2.
        let b2 = self.hints.b2.filter(|&b2| b2 > 0).map(|b2| b2.max(b1.unwrap_or(0)));
        // A start means nothing beside bounds that are left to us.
        let b2_start = self.hints.b2_start.filter(|&it| b1.zip(b2).is_some_and(|(b1, _)| it > b1));
        let of_ll =
            (self.task == Task::Ll).then(|| TESTS_SAVED[usize::from(self.is_double_check())]);
        let (bits_done, tests_saved) = (self.hints.bits_done, self.hints.tests_saved.or(of_ll));
        let known_factors = self.known_factors().to_vec();
        Job::of_form(
            self.number(),
            method,
            Options { b1, b2, b2_start, known_factors, bits_done, tests_saved, ..limits },
        )
    }

    /// Whether a test goes without a P−1 of this `forecast`, since that would cost more time than it
    /// saves. Bounds on the line overrule that.
    pub fn leaves_out_p_minus_1(&self, forecast: &smooth::Forecast) -> bool {
        self.hints.b1.is_none() && !forecast.is_worthwhile
    }

    /// Whether this is a test whose number has one of the `factors` as a proper divisor.
    pub(crate) fn is_settled_by(&self, factors: &[UBig]) -> bool {
        let known = || self.known_factors().iter().product::<UBig>();
        let is_proper = |factor: &UBig| ((known() * factor).bit_len() as u64) < self.exponent;
        self.is_test() && factors.iter().any(|it| !(known() % it).is_zero() && is_proper(it))
    }

    /// The line for the P−1 that came before this test and had this `answer`.
    pub(crate) fn p_minus_1_line(&self, answer: &smooth::Answer) -> Self {
        match read_line(&format!("Pminus1=1,2,{},-1,{},{}", self.exponent, answer.b1, answer.b2)) {
            Reading::Job(job) => *job,
            other => unreachable!("a line of our own is {}", other.name()),
        }
    }
}

impl Claim {
    /// The folder of the P−1 that comes before the claimed test.
    pub(crate) fn p_minus_1_dir(&self) -> Option<PathBuf> {
        Some(self.dir().join(self.job().smooth_job(Options::default()).ok()?.name()))
    }

    /// The markers of unfinished P−1. A folder is named by its B1, which a user may edit.
    fn inner_markers(&self) -> Result<Vec<PathBuf>, Error> {
        let markers = disk::list(self.dir())?.into_iter().map(|dir| dir.join(MARKER));
        Ok(markers.filter(|marker| marker.exists()).collect())
    }

    /// Whether P−1 has begun, and if so whether its result is still to be written.
    pub(crate) fn is_p_minus_1_unfinished(&self) -> Result<Option<bool>, Error> {
        let has_begun = self.dir().join(MARKER).exists();
        has_begun.then(|| Ok(!self.inner_markers()?.is_empty())).transpose()
    }

    /// Marks P−1 with the line's present bounds as under way, in place of any with other bounds.
    pub(crate) fn begin_p_minus_1(&self) -> Result<(), Error> {
        let Some(dir) = self.p_minus_1_dir() else { return Ok(()) };
        disk::create_dir(&dir)?;
        // The runner removes a folder that it leaves empty.
        disk::write_checksummed(&dir.join(MARKER), b"")?;
        for stale in self.inner_markers()?.iter().filter(|marker| !marker.starts_with(&dir)) {
            disk::remove(stale)?;
            disk::sync_parent(stale)?;
        }
        disk::write_checksummed(&self.dir().join(MARKER), b"")
    }
}
