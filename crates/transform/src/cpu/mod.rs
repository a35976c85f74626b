//! The passes on a CPU: SIMD lanes, tiles that fit the caches, and a team of threads.
//!
//! `layout` says where the words lie and `geometry` chooses among layouts. This file holds the
//! memory and deals it to the threads; `passes` is what each then does, through `transform` and
//! `codelets` for the butterflies and `carries` between them.

mod carries;
mod codelets;
mod geometry;
mod layout;
mod passes;
mod spine;
mod tables;
#[cfg(test)]
mod tests;
mod transform;

pub(crate) use geometry::Geometry;
use residuum_device::Team;
use residuum_lanes::U32Lanes;
use residuum_lanes::simd::{Grid, Level, Pages, Simd, WithSimd};

use self::carries::Sweep;
use self::layout::{Layout, RUN, Unit, part};
use self::passes::{ColumnShare, Passes, RowShare};
use crate::backend::{Backend, Outcome, Subtrahend};
use crate::carry::risk_fraction;
use crate::channel::prime::MAX_LEAF;
use crate::encoding::Encoding;
use crate::engine::Engine;
use crate::error::Error;

/// The pairs in a leaf of the prime channels. Smaller leaves save no work, and need more twiddles.
pub(crate) const LEAF: usize = RUN;
const _: () = assert!(LEAF == MAX_LEAF, "an encoding may come with any larger leaf");

/// Every risk is reported, so there is no use for a floor.
pub(crate) fn open(
    encoding: &Encoding,
    geometry: &Geometry,
    _: f64,
) -> Result<Box<dyn Backend>, Error> {
    struct Open<'a>(&'a Encoding, &'a Geometry);
    impl WithSimd for Open<'_> {
        type Output = Result<Box<dyn Backend>, Error>;
        fn with<S: Simd>(self, simd: S) -> Self::Output {
            Ok(Box::new(CpuBackend::new(simd, self.0, self.1)?))
        }
    }
    // A geometry cannot report a misspelt cap, so that is done here.
    Level::chosen()?;
    geometry.level.dispatch(Open(encoding, geometry))
}

fn allocate(bytes: usize) -> Result<Pages, Error> {
    Pages::new(bytes).map_err(|source| Error::Host {
        wanted: format!("{} MiB of memory", bytes.div_ceil(1 << 20)),
        source,
    })
}

/// A product's first channel is worked in the slot that will hold its digits.
struct CpuBackend<S: Simd> {
    engine: Engine,
    level: Level,
    slots: Vec<Pages>,
    /// The channels after the first.
    later: Vec<Pages>,
    /// Every channel of a second factor.
    second: Vec<Pages>,
    workers: Workers<S>,
}

struct Workers<S: Simd> {
    simd: S,
    layout: Layout,
    passes: Passes<S>,
    team: Team,
    /// One set for each thread.
    carries: Vec<Pages>,
}

impl<S: Simd> CpuBackend<S> {
    fn new(simd: S, encoding: &Encoding, geometry: &Geometry) -> Result<Self, Error> {
        let Geometry { layout, threads, level, .. } = *geometry;
        let buffers =
            |count, bytes| (0..count).map(|_| allocate(bytes)).collect::<Result<Vec<_>, _>>();
        Ok(Self {
            engine: encoding.engine,
            level,
            slots: Vec::new(),
            later: buffers(geometry.channels() - 1, layout.bytes())?,
            second: buffers(geometry.channels(), layout.bytes())?,
            workers: Workers {
                simd,
                layout,
                passes: Passes::new(simd, encoding, layout),
                team: Team::new(threads).map_err(|source| Error::Host {
                    wanted: format!("{threads} threads"),
                    source,
                })?,
                carries: buffers(threads, geometry.carry_bytes())?,
            },
        })
    }

    /// Multiplies `from` by `other` or by itself, then squares that for each step after the first.
    fn product(
        &mut self,
        to: usize,
        from: usize,
        other: Option<usize>,
        steps: &[Option<Subtrahend>],
    ) -> Outcome {
        let (before, rest) = self.slots.split_at_mut(to);
        let (target, after) = rest.split_first_mut().expect("the slot exists");
        let digits =
            |slot: usize| if slot < to { before[slot].view() } else { after[slot - to - 1].view() };
        let mut work: Vec<_> =
            std::iter::once(target).chain(&mut self.later).map(Pages::view_mut).collect();
        let mut second = Vec::new();
        let workers = &mut self.workers;
        workers.columns(&mut work, &|passes, share| passes.enter(share, digits(from)));
        if let Some(other) = other {
            second.extend(self.second.iter_mut().map(Pages::view_mut));
            workers.columns(&mut second, &|passes, share| passes.enter(share, digits(other)));
        }
        let mut risk = 0;
        for (index, &subtrahend) in steps.iter().enumerate() {
            let again = index + 1 < steps.len();
            workers.rows(&mut work, &mut std::mem::take(&mut second));
            risk = Ord::max(
                risk,
                workers.columns(&mut work, &|passes, share| passes.carry(share, subtrahend, again)),
            );
            workers.carries.rotate_right(1);
            workers.columns(&mut work, &|passes, share| passes.absorb(share, again));
        }
        Outcome::Done { risk: risk_fraction(self.engine, risk) }
    }
}

type ColumnStep<'a, S> = &'a (dyn Fn(&Passes<S>, &mut ColumnShare<S>) + Sync);

impl<S: Simd> Workers<S> {
    /// Deals out the tiles for `step`, and gives the greatest risk.
    fn columns(&mut self, work: &mut [&mut [Unit<S>]], step: ColumnStep<S>) -> u32 {
        let (simd, layout, threads) = (self.simd, &self.layout, self.carries.len());
        let mut work = work.iter_mut();
        let mut rest =
            std::array::from_fn(|_| work.next().map(|units| &mut **units).unwrap_or_default());
        let mut shares = Vec::with_capacity(threads);
        for (thread, carries) in self.carries.iter_mut().enumerate() {
            let tiles = part(layout.tiles, thread, threads);
            let units = ..tiles.len() * layout.pitch();
            let channels =
                rest.each_mut().map(|rest| rest.split_off_mut(units).unwrap_or_default());
            shares.push(ColumnShare {
                tiles,
                channels,
                sweep: Sweep { carries: carries.view_mut(), risk: simd.u32(0) },
            });
        }
        self.team.run(&mut shares, |share| step(&self.passes, share));
        let risks = shares.iter().map(|share| simd.slots(share.sweep.risk.widen()));
        risks.fold(0, |most, lanes| {
            lanes.as_ref().iter().fold(most, |most, &risk| Ord::max(most, risk as u32))
        })
    }

    fn rows(&mut self, work: &mut [&mut [Unit<S>]], second: &mut [&mut [Unit<S>]]) {
        let (layout, threads) = (&self.layout, self.carries.len());
        let mut rest: Vec<_> =
            work.iter_mut().map(|units| Grid::new(units, layout.pitch())).collect();
        let mut others: Vec<_> =
            second.iter_mut().map(|units| Grid::new(units, layout.pitch())).collect();
        let mut shares = Vec::with_capacity(threads);
        for thread in 0..threads {
            let groups = part(layout.groups(), thread, threads);
            let width =
                layout.position(groups.end * S::WIDTH) - layout.position(groups.start * S::WIDTH);
            shares.push(RowShare {
                groups,
                grids: rest.iter_mut().map(|grid| grid.split_off(width)).collect(),
                others: others.iter_mut().map(|grid| grid.split_off(width)).collect(),
            });
        }
        self.team.run(&mut shares, |share| self.passes.multiply_rows(share));
    }
}

impl<S: Simd> Backend for CpuBackend<S> {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.slots.push(allocate(self.workers.layout.bytes())?);
        Ok(())
    }

    fn write(&mut self, slot: usize, digits: &[i64]) -> Result<(), Error> {
        let stored = self.slots[slot].view_mut();
        self.workers.layout.for_each_word(|word, place| stored[place] = digits[word]);
        Ok(())
    }

    fn read(&mut self, slot: usize, digits: &mut Vec<i64>) -> Result<(), Error> {
        let stored = self.slots[slot].view();
        digits.resize(self.workers.layout.words(), 0);
        self.workers.layout.for_each_word(|word, place| digits[word] = stored[place]);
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
        Ok(self.product(to, from, None, steps))
    }

    fn multiply(&mut self, to: usize, [first, second]: [usize; 2]) -> Result<Outcome, Error> {
        Ok(self.product(to, first, Some(second), &[None]))
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        let name = |pass| format!("{} {} {pass}", self.level, self.engine);
        [vec![name("columns"), name("square rows")], vec![name("multiply rows")]]
    }
}
