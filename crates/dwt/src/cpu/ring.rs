//! The memory of a ring on the CPU.

use residuum_lanes::simd::{Pages, Simd};

use super::balance::Cut;
use super::crew::Crew;
use super::passes::Passes;
use super::transform::RowWork;
use super::{Geometry, allocate};
use crate::arithmetic::carry::decode_roundoff;
use crate::arithmetic::encoding::{Encoding, ROUNDOFF_LIMIT};
use crate::backend::{Backend, Outcome, Subtrahend};
use crate::error::Error;

/// A product's first channel is worked in the slot that will hold its digits.
pub(super) struct CpuBackend<S: Simd> {
    geometry: Geometry,
    passes: Passes<S>,
    crew: Crew,
    /// How each step of a batch dealt its tiles. That can decide a digit at a tie, and so all the
    /// next round-offs. A batch that fails its round-off check leaves these, so that it repeats exactly.
    cuts: Vec<Cut>,
    slots: Vec<Pages>,
    /// The channels after the first.
    later: Vec<Pages>,
    /// Every channel of a second factor.
    second: Vec<Pages>,
}

impl<S: Simd> CpuBackend<S> {
    pub fn new(simd: S, encoding: &Encoding, geometry: &Geometry) -> Result<Self, Error> {
        let buffers = |count| (0..count).map(|_| allocate(geometry.layout.bytes())).collect();
        let [later, second]: [Result<_, _>; 2] =
            [geometry.channels() - 1, geometry.channels()].map(buffers);
        Ok(Self {
            geometry: geometry.clone(),
            passes: Passes::new(simd, encoding, geometry.layout),
            crew: Crew::default(),
            cuts: Vec::new(),
            slots: Vec::new(),
            later: later?,
            second: second?,
        })
    }

    /// Multiplies `from` by `other` or by itself, then squares that for each step after the first.
    fn product(
        &mut self,
        to: usize,
        from: usize,
        other: Option<usize>,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error> {
        let (before, rest) = self.slots.split_at_mut(to);
        let (target, after) = rest.split_first_mut().expect("the slot exists");
        let digits =
            |slot: usize| if slot < to { before[slot].view() } else { after[slot - to - 1].view() };
        let mut work: Vec<_> =
            std::iter::once(target).chain(&mut self.later).map(Pages::view_mut).collect();
        let mut second = Vec::new();
        let mut workers = self.crew.on(&self.passes, &self.geometry)?;
        workers.enter(&mut work, Some(digits(from)));
        if let Some(other) = other {
            second.extend(self.second.iter_mut().map(Pages::view_mut));
            workers.enter(&mut second, Some(digits(other)));
        }
        let mut roundoff = 0;
        for (index, &subtrahend) in steps.iter().enumerate() {
            workers.rows(RowWork::Multiply, &mut work, &mut std::mem::take(&mut second));
            if index == self.cuts.len() {
                self.cuts.push(workers.cut_tiles());
            }
            let again = index + 1 < steps.len();
            roundoff = roundoff.max(workers.carry(&mut work, &self.cuts[index], subtrahend, again));
        }
        let roundoff = decode_roundoff(self.geometry.engine, roundoff);
        if roundoff < ROUNDOFF_LIMIT {
            self.cuts.clear();
        }
        Ok(Outcome::Done { roundoff })
    }
}

impl<S: Simd> Backend for CpuBackend<S> {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.slots.push(allocate(self.geometry.layout.bytes())?);
        Ok(())
    }

    fn write(&mut self, slot: usize, _member: usize, limbs: &[u64]) -> Result<(), Error> {
        self.crew.on(&self.passes, &self.geometry)?.unpack(self.slots[slot].view_mut(), limbs);
        Ok(())
    }

    fn read(&mut self, slot: usize, _member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        self.crew.on(&self.passes, &self.geometry)?.pack(self.slots[slot].view_mut(), limbs);
        Ok(())
    }

    fn copy(&mut self, to: usize, from: usize) -> Result<(), Error> {
        if to != from {
            let [to, from] = self.slots.get_disjoint_mut([to, from]).expect("the slots exist");
            to.view_mut::<i64>().copy_from_slice(from.view());
        }
        Ok(())
    }

    fn square(
        &mut self,
        to: usize,
        from: usize,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error> {
        self.product(to, from, None, steps)
    }

    fn multiply(&mut self, to: usize, [first, second]: [usize; 2]) -> Result<Outcome, Error> {
        self.product(to, first, Some(second), &[None])
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        let name = |pass| format!("{} {} {pass}", self.geometry.level, self.geometry.engine);
        [vec![name("columns"), name("square rows")], vec![name("multiply rows")]]
    }
}
