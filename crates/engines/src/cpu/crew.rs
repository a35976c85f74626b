//! Deals each step of a product to the threads.

use std::ops::Range;

use residuum_device::Team;
use residuum_lanes::U32Lanes;
use residuum_lanes::simd::{Grid, Pages, Simd};

use super::carries::Sweep;
use super::layout::{Unit, part};
use super::limbs::{Output, Rows};
use super::passes::{ColumnShare, Passes, RowShare};
use super::transform::RowWork;
use super::{Geometry, allocate};
use crate::backend::Subtrahend;
use crate::digits::{close, ripple};
use crate::error::Error;

/// Threads, each with room for the carries that it holds. It grows to serve any geometry.
#[derive(Default)]
pub(super) struct Crew {
    team: Option<Team>,
    carries: Vec<Pages>,
}

impl Crew {
    /// Sets as many threads to work on `passes` as their `geometry` wants.
    pub fn on<'a, S: Simd>(
        &'a mut self,
        passes: &'a Passes<S>,
        geometry: &Geometry,
    ) -> Result<Workers<'a, S>, Error> {
        let (threads, bytes) = (geometry.threads, geometry.carry_bytes());
        let team = match self.team.take().filter(|team| team.threads() >= threads) {
            Some(team) => team,
            None => Team::new(threads)
                .map_err(|source| Error::Host { wanted: format!("{threads} threads"), source })?,
        };
        let team = self.team.insert(team);
        self.carries.retain(|carries| carries.view::<u8>().len() >= bytes);
        while self.carries.len() < threads {
            self.carries.push(allocate(bytes)?);
        }
        Ok(Workers { passes, team, carries: &mut self.carries[..threads] })
    }
}

pub(super) struct Workers<'a, S: Simd> {
    passes: &'a Passes<S>,
    team: &'a mut Team,
    carries: &'a mut [Pages],
}

/// Every channel of a residue.
type Work<'a, 'b, S> = &'a mut [&'b mut [Unit<S>]];

type ColumnStep<'a, S> = &'a (dyn Fn(&Passes<S>, &mut ColumnShare<S>) + Sync);

impl<S: Simd> Workers<'_, S> {
    /// From digits to rows. Without `digits`, they lie in the first channel.
    pub fn enter(&mut self, work: Work<S>, digits: Option<&[Unit<S>]>) {
        self.columns(work, &|passes, share| passes.enter(share, digits));
    }

    /// From the rows of a product to digits, and on to rows `again`. Gives the greatest risk.
    pub fn carry(&mut self, work: Work<S>, subtrahend: Option<Subtrahend>, again: bool) -> u32 {
        let risk = self.columns(work, &|passes, share| passes.carry(share, subtrahend, again));
        self.carries.rotate_right(1);
        self.columns(work, &|passes, share| passes.absorb(share, again));
        risk
    }

    /// Deals out the tiles for `step`, and gives the greatest risk.
    fn columns(&mut self, work: Work<S>, step: ColumnStep<S>) -> u32 {
        let (Passes { simd, layout, .. }, threads) = (self.passes, self.carries.len());
        let mut work = work.iter_mut();
        let mut rest =
            std::array::from_fn(|_| work.next().map(|units| &mut **units).unwrap_or_default());
        let mut shares = Vec::with_capacity(threads);
        for (thread, carries) in self.carries.iter_mut().enumerate() {
            let tiles = part(layout.tiles, thread, threads);
            let units = ..tiles.len() * layout.pitch();
            let channels =
                rest.each_mut().map(|rest| rest.split_off_mut(units).unwrap_or_default());
            let carries = &mut carries.view_mut()[..2 * layout.rows()];
            shares.push(ColumnShare {
                tiles,
                channels,
                sweep: Sweep { carries, risk: simd.u32(0) },
            });
        }
        self.team.run(&mut shares, |share| step(self.passes, share));
        let risks = shares.iter().map(|share| simd.slots(share.sweep.risk.widen()));
        risks.fold(0, |most, lanes| {
            lanes.as_ref().iter().fold(most, |most, &risk| Ord::max(most, risk as u32))
        })
    }

    /// The row pass. `second` is empty unless there are two factors.
    pub fn rows(&mut self, task: RowWork, work: Work<S>, second: Work<S>) {
        let pitch = self.passes.layout.pitch();
        let mut rest: Vec<_> = work.iter_mut().map(|units| Grid::new(units, pitch)).collect();
        let mut others: Vec<_> = second.iter_mut().map(|units| Grid::new(units, pitch)).collect();
        let share = |(rows, width)| RowShare {
            rows,
            grids: rest.iter_mut().map(|grid| grid.split_off(width)).collect(),
            others: others.iter_mut().map(|grid| grid.split_off(width)).collect(),
        };
        let mut shares: Vec<_> = self.row_ranges(1).map(share).collect();
        self.team.run(&mut shares, |share| self.passes.rows(task, share));
    }

    /// Fills `digits` from `limbs`, which are below 2^exponent.
    pub fn unpack(&mut self, digits: &mut [Unit<S>], limbs: &[u64]) {
        let mut shares: Vec<_> = self.deal_rows(digits).collect();
        self.team.run(&mut shares, |share| self.passes.converter.unpack(share, limbs));
    }

    /// Sets `limbs` to the residue that has these `digits`, which are left as they are.
    pub fn pack(&mut self, digits: &mut [Unit<S>], limbs: &mut Vec<u64>) {
        let Passes { converter, layout, .. } = self.passes;
        limbs.resize(converter.first_limb(layout.rows(), 1), 0);
        let mut halves: [_; 2] = limbs.split_at_mut(converter.first_limb(0, 1)).into();
        let mut shares = Vec::with_capacity(self.carries.len());
        for share in self.deal_rows(digits) {
            let outputs = [0, 1].map(|half| {
                let [start, end] =
                    [share.rows.start, share.rows.end].map(|row| converter.first_limb(row, half));
                Output {
                    limbs: halves[half].split_off_mut(..end - start).unwrap_or_default(),
                    carry: 0,
                }
            });
            shares.push((share, outputs));
        }
        self.team.run(&mut shares, |(share, outputs)| converter.pack(share, outputs));
        let mut carry = 0;
        for half in 0..2 {
            for (_, outputs) in &mut shares {
                carry = ripple(outputs[half].limbs, carry) + outputs[half].carry;
            }
        }
        close(limbs, converter.exponent(), carry);
    }

    /// Each thread's rows, a multiple of `bundle`, and the positions that they take in a tile.
    fn row_ranges(&self, bundle: usize) -> impl Iterator<Item = (Range<usize>, usize)> + use<S> {
        let (layout, threads) = (self.passes.layout, self.carries.len());
        (0..threads).map(move |thread| {
            let bundles = part(layout.rows() / bundle, thread, threads);
            let [start, end] = [bundles.start * bundle, bundles.end * bundle];
            (start..end, layout.position(end) - layout.position(start))
        })
    }

    fn deal_rows<'b>(
        &self,
        digits: &'b mut [Unit<S>],
    ) -> impl Iterator<Item = Rows<'b, S>> + use<'b, S> {
        let mut rest = Grid::new(digits, self.passes.layout.pitch());
        self.row_ranges(S::WIDTH)
            .map(move |(rows, width)| Rows { rows, grid: rest.split_off(width) })
    }
}
