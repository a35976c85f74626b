//! Which kernels do each job, and from which buffer to which.

use std::collections::HashSet;

use residuum_device::GpuInfo;
use residuum_lanes::record::Kernel;

use super::geometry::Geometry;
use super::kernels::{Design, Work};
use super::recorded::{Recorded, recorder};
use crate::problem::{Job, Problem};
use crate::tables::{Layout, Tables};

/// The kernels of a transform on some device, which need not be here.
pub(crate) struct Blueprint {
    pub(super) problem: Problem,
    pub(super) geometry: Geometry,
    layouts: [Layout; 2],
}

/// Which of a job's buffers a kernel reads or writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Data,
    Other,
    Scratch,
}

/// A kernel with its source and its target.
pub(super) type Call = (Work, Place, Place);

impl Blueprint {
    /// With the tables of both directions.
    pub fn new(problem: &Problem, gpu: &GpuInfo) -> (Self, [Vec<u32>; 2]) {
        let geometry = Geometry::new(problem, gpu);
        let [down, up] = Tables::both(problem, geometry.twist);
        let layouts = [down.layout, up.layout];
        (Self { problem: *problem, geometry, layouts }, [down.words, up.words])
    }

    pub(super) fn calls(&self, job: Job) -> Vec<Call> {
        use Place::{Data, Other, Scratch};
        let (passes, reorders) = (self.geometry.passes.len(), self.problem.reorders());
        // The first pass down and the last pass up may move the values as they go.
        let descend = |passes, from, to| {
            (0..passes)
                .map(move |pass| (Work::Descend(pass), if pass == 0 { from } else { to }, to))
        };
        let climb = |passes, from| {
            let call = move |pass| (Work::Climb(pass), from, if pass == 0 { Data } else { from });
            (0..passes).rev().map(call)
        };
        match job {
            Job::Forward if reorders => {
                descend(passes, Data, Scratch).chain([(Work::ToNatural, Scratch, Data)]).collect()
            }
            Job::Forward => descend(passes, Data, Data).collect(),
            Job::Inverse if reorders => [(Work::FromNatural, Data, Scratch)]
                .into_iter()
                .chain(climb(passes, Scratch))
                .collect(),
            Job::Inverse => climb(passes, Data).collect(),
            Job::Convolve if passes > 0 => descend(passes, Other, Scratch)
                .chain(descend(passes - 1, Data, Data))
                .chain([(Work::Convolve, Data, Data)])
                .chain(climb(passes - 1, Data))
                .collect(),
            Job::Convolve | Job::Multiply => vec![(Work::Multiply, Data, Data)],
            Job::Lift(_) => vec![(Work::Lift, Data, Data)],
        }
    }

    pub(super) fn kernels(&self, works: &[Work]) -> Vec<Kernel> {
        let (Self { problem, geometry, layouts }, recorder) =
            (self, recorder(&self.problem.modulus));
        let design = Design { problem, geometry, layouts, arithmetic: Recorded(&recorder) };
        works.iter().map(|&work| design.kernel(work)).collect()
    }

    /// The kernels of some jobs, for tools that look at them without a device.
    pub fn kernels_of(&self, jobs: &[Job]) -> Vec<Kernel> {
        self.kernels(&distinct(jobs.iter().flat_map(|&job| self.calls(job)).map(|call| call.0)))
    }
}

pub(super) fn distinct(works: impl Iterator<Item = Work>) -> Vec<Work> {
    let mut seen = HashSet::new();
    works.filter(|&work| seen.insert(work)).collect()
}
