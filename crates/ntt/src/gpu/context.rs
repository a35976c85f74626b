//! What all the kernels of a plan are specialised to, on a device that need not be here.

use residuum_device::GpuInfo;
use residuum_lanes::record::{Global, Val};

use super::layout::PassLayout;
use super::recorded::{Number, Recorded, Recorder, number, recorder, words};
use crate::problem::Problem;
use crate::tables::{Offsets, Tables};

pub(crate) struct Context {
    pub problem: Problem,
    pub layout: PassLayout,
    /// Of the forward and of the inverse tables, which differ only in their constants.
    pub offsets: [Offsets; 2],
    recorder: Recorder,
}

impl Context {
    /// Also gives the words of the forward and of the inverse tables.
    pub fn new(problem: &Problem, gpu: &GpuInfo) -> (Self, [Vec<u32>; 2]) {
        let (layout, recorder) = (PassLayout::new(problem, gpu), recorder(&problem.modulus));
        let [forward, inverse] = Tables::both(problem, layout.twist);
        let offsets = [forward.offsets, inverse.offsets];
        (Self { problem: *problem, layout, offsets, recorder }, [forward.words, inverse.words])
    }

    pub(super) fn arithmetic(&self) -> Recorded<'_> {
        Recorded(&self.recorder)
    }

    /// The `count` values from `start` + `index` on, where `count` is a power of two that divides both.
    pub(super) fn load(
        &self,
        from: Global<u32>,
        start: usize,
        index: Val<u32>,
        count: u32,
    ) -> Vec<Number> {
        let size = self.problem.modulus.size as u32;
        let (from, start) = (from.offset(index * size), start as u32 * size);
        let words = match count * size {
            1 => from.load::<1>(start).to_vec(),
            2 => from.load::<2>(start).to_vec(),
            all => (0..all).step_by(4).flat_map(|at| from.load::<4>(start + at)).collect(),
        };
        words.chunks(size as usize).map(number).collect()
    }

    pub(super) fn store(&self, to: Global<u32>, start: usize, index: Val<u32>, value: Number) {
        let size = self.problem.modulus.size as u32;
        let (to, start, words) = (to.offset(index * size), start as u32 * size, words(value));
        match size {
            1 => to.store(start, [words[0]]),
            2 => to.store(start, [words[0], words[1]]),
            _ => to.store(start, words),
        }
    }
}
