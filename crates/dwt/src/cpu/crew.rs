//! Deals each step of a product to the threads.

use std::ops::Range;
use std::time::{Duration, Instant};

use residuum_device::Team;
use residuum_lanes::U32Lanes;
use residuum_lanes::simd::{Grid, Pages, Simd};

use super::balance::{Balance, Cut};
use super::carries::Sweep;
use super::layout::Unit;
use super::limbs::{Output, Rows};
use super::passes::{ColumnShare, Passes, RowShare};
use super::transform::RowWork;
use super::{Geometry, allocate};
use crate::backend::Subtrahend;
use crate::error::Error;
use crate::modulus::ripple;

/// Threads, each with room for the carries that it holds. It grows to serve any geometry.
#[derive(Default)]
pub(super) struct Crew {
    team: Option<Team>,
    carries: Vec<Pages>,
    tiles: Balance,
    lines: Balance,
}

impl Crew {
    /// Sets as many threads to work on `passes` as their `geometry` wants.
    pub fn on<'a, S: Simd>(
        &'a mut self,
        passes: &'a Passes<S>,
        geometry: &Geometry,
    ) -> Result<Workers<'a, S>, Error> {
        let (threads, bytes) = (geometry.threads, geometry.carry_bytes());
        self.team.take_if(|team| team.threads() < threads);
        let team = self.team.get_or_insert_with(|| Team::new(threads));
        self.carries.retain(|carries| carries.view::<u8>().len() >= bytes);
        while self.carries.len() < threads {
            self.carries.push(allocate(bytes)?);
        }
        Ok(Workers {
            passes,
            team,
            carries: &mut self.carries[..threads],
            tiles: &mut self.tiles,
            lines: &mut self.lines,
        })
    }
}

pub(super) struct Workers<'a, S: Simd> {
    passes: &'a Passes<S>,
    team: &'a mut Team,
    carries: &'a mut [Pages],
    tiles: &'a mut Balance,
    lines: &'a mut Balance,
}

/// Every channel of a residue.
type Work<'a, 'b, S> = &'a mut [&'b mut [Unit<S>]];

type ColumnStep<'a, S> = &'a (dyn Fn(&Passes<S>, &mut ColumnShare<S>) + Sync);

impl<S: Simd> Workers<'_, S> {
    /// The tiles that each thread should take now.
    pub fn cut_tiles(&mut self) -> Cut {
        self.tiles.cut(self.passes.layout.tiles, self.carries.len())
    }

    /// From digits to rows. Without `digits`, they lie in the first channel.
    pub fn enter(&mut self, work: Work<S>, digits: Option<&[Unit<S>]>) {
        let tiles = self.cut_tiles();
        self.columns(work, &tiles, &|passes, share| passes.enter(share, digits));
    }

    /// From the rows of a product to digits, and on to rows `again`. Gives the greatest round-off.
    pub fn carry(
        &mut self,
        work: Work<S>,
        tiles: &Cut,
        subtrahend: Option<Subtrahend>,
        again: bool,
    ) -> u32 {
        let (roundoff, times) =
            self.columns(work, tiles, &|passes, share| passes.carry(share, subtrahend, again));
        self.tiles.record(tiles, &times);
        self.carries.rotate_right(1);
        self.columns(work, tiles, &|passes, share| passes.carry_in(share, again));
        roundoff
    }

    /// Deals out these `tiles` for `step`, and gives the greatest round-off and each thread's time.
    fn columns(&mut self, work: Work<S>, tiles: &Cut, step: ColumnStep<S>) -> (u32, Vec<Duration>) {
        let Passes { simd, layout, .. } = self.passes;
        let mut work = work.iter_mut();
        let mut rest =
            std::array::from_fn(|_| work.next().map(|units| &mut **units).unwrap_or_default());
        let mut shares = Vec::with_capacity(tiles.len());
        for (tiles, carries) in tiles.iter().cloned().zip(&mut *self.carries) {
            let units = ..tiles.len() * layout.pitch();
            let channels =
                rest.each_mut().map(|rest| rest.split_off_mut(units).unwrap_or_default());
            let carries = &mut carries.view_mut()[..2 * layout.rows()];
            shares.push(ColumnShare {
                tiles,
                channels,
                sweep: Sweep { carries, roundoff: simd.u32(0) },
            });
        }
        let times = timed(self.team, &mut shares, |share| step(self.passes, share));
        let roundoffs = shares.iter().map(|share| simd.slots(share.sweep.roundoff.widen()));
        let roundoff = roundoffs.fold(0, |most, lanes| {
            lanes.as_ref().iter().fold(most, |most, &roundoff| Ord::max(most, roundoff as u32))
        });
        (roundoff, times)
    }

    /// The row pass. `second` is empty unless there are two factors.
    pub fn rows(&mut self, task: RowWork, work: Work<S>, second: Work<S>) {
        let layout = &self.passes.layout;
        let (pitch, lines) = (layout.pitch(), self.lines.cut(layout.rows(), self.carries.len()));
        let mut rest: Vec<_> = work.iter_mut().map(|units| Grid::new(units, pitch)).collect();
        let mut others: Vec<_> = second.iter_mut().map(|units| Grid::new(units, pitch)).collect();
        let share = |rows: &Range<usize>| RowShare {
            rows: rows.clone(),
            grids: rest.iter_mut().map(|grid| grid.split_off(layout.span(rows))).collect(),
            others: others.iter_mut().map(|grid| grid.split_off(layout.span(rows))).collect(),
        };
        let mut shares: Vec<_> = lines.iter().map(share).collect();
        let times = timed(self.team, &mut shares, |share| self.passes.rows(task, share));
        self.lines.record(&lines, &times);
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
        converter.modulus().wrap_top(limbs, carry);
    }

    /// Whole groups for each thread.
    fn deal_rows<'b>(
        &self,
        digits: &'b mut [Unit<S>],
    ) -> impl Iterator<Item = Rows<'b, S>> + use<'b, S> {
        let (layout, threads) = (self.passes.layout, self.carries.len());
        let mut rest = Grid::new(digits, layout.pitch());
        (0..threads).map(move |thread| {
            let [start, end] =
                [thread, thread + 1].map(|thread| layout.groups() * thread / threads * S::WIDTH);
            Rows { rows: start..end, grid: rest.split_off(layout.span(&(start..end))) }
        })
    }
}

/// [`Team::run`], which gives the time of each share if there are several.
fn timed<T: Send>(
    team: &mut Team,
    shares: &mut [T],
    work: impl Fn(&mut T) + Sync,
) -> Vec<Duration> {
    if let [only] = shares {
        work(only);
        return Vec::new();
    }
    let mut shares: Vec<_> = shares.iter_mut().map(|share| (share, Duration::ZERO)).collect();
    team.run(&mut shares, |(share, time)| {
        let start = Instant::now();
        work(share);
        *time = start.elapsed();
    });
    shares.into_iter().map(|(_, time)| time).collect()
}
