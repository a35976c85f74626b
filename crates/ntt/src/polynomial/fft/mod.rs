//! Products on a processor by transforms in FP64, which hold more bits for their work than primes do.
//!
//! Each coefficient is cut into a few balanced digits, and each digit of an operand fills a *line*.
//! A real polynomial of 2M terms is a complex one modulo x^M − i (Crandall's right-angle
//! convolution). Between the transforms the operands are multiplied as polynomials in the digits'
//! base, so k and l digits give k + l − 1 lines of *sums*, which are rounded and joined.
//!
//! [`plan`] bounds the round-off. Where the bound is not below 1/2, [`check`] tests the rounded sums.

mod butterflies;
mod check;
mod columns;
mod convolution;
mod join;
mod layout;
mod plan;
mod rows;
mod split;
mod twiddles;

use residuum_lanes::simd::{Level, Simd, WithSimd};

use self::convolution::Convolution;
use self::join::Join;
use self::layout::{Layout, threads_for};
use self::plan::{Plan, Request};
use self::twiddles::Twiddles;
use super::Coefficients;
use super::crt::Finish;
use super::workspace::Workspace;
use crate::Error;
use crate::cpu::Threads;

/// Tables of other lengths are dropped when they have more points than this, of 19 bytes each.
const MOST_SPARE_POINTS: usize = 1 << 22;

/// What is kept from call to call.
#[derive(Default)]
pub(super) struct Multiplier {
    /// The most recently used is last.
    twiddles: Vec<Twiddles>,
    /// The last request and the width of its product.
    last: Option<(Request, usize)>,
    planned: Option<(Plan, Join)>,
}

impl Multiplier {
    /// Plans a product whose longer operand is first, and whose terms have `width` limbs. Returns its
    /// work in levels of one complex point, or `None` if floats cannot take it.
    pub fn plan(
        &mut self,
        level: Level,
        operands: [Coefficients; 2],
        finish: Finish,
        width: usize,
    ) -> Option<f64> {
        let request = Request::new(operands, finish);
        if self.last.replace((request, width)) != Some((request, width)) {
            // Without SIMD there may be no fused product either.
            let plan = (level.width() > 1).then(|| Plan::choose(&request, level.width())).flatten();
            self.planned = plan.map(|plan| (plan, Join::new(&plan, finish, width)));
        }
        self.planned.as_ref().map(|(plan, _)| plan.work)
    }

    /// Does the product that was planned last. Returns `false` if there is none, or if its check fails.
    pub fn run(
        &mut self,
        level: Level,
        workspace: &mut Workspace,
        operands: [Coefficients; 2],
        to: &mut [u64],
    ) -> Result<bool, Error> {
        level.dispatch(Multiply { multiplier: self, workspace, operands, to })
    }

    /// Whether the last plan's round-off is proved to be below 1/2.
    pub fn is_proved(&self) -> bool {
        self.planned.as_ref().is_some_and(|(plan, _)| plan.is_proved)
    }
}

struct Multiply<'a> {
    multiplier: &'a mut Multiplier,
    workspace: &'a mut Workspace,
    operands: [Coefficients<'a>; 2],
    to: &'a mut [u64],
}

impl WithSimd for Multiply<'_> {
    type Output = Result<bool, Error>;

    fn with<S: Simd>(self, simd: S) -> Self::Output {
        if const { S::WIDTH > 1 } { self.run(simd) } else { Ok(false) }
    }
}

impl Multiply<'_> {
    fn run<S: Simd>(self, simd: S) -> Result<bool, Error> {
        let Self { multiplier: Multiplier { twiddles, last, planned }, workspace, operands, to } =
            self;
        let (&Some((ref request, width)), Some((plan, join))) = (&*last, &*planned) else {
            return Ok(false);
        };
        // Threads take whole blocks if there are enough to go round, and otherwise share each.
        let step = 2 * plan.length.points() - plan.overlap.unwrap_or(0);
        let (blocks, threads) =
            (to.len().div_ceil(step * width), threads_for(plan.work, workspace.threads));
        let within = threads_for(plan.work / blocks as f64, threads);
        let (across, within) = if blocks >= 2 * threads || within == 1 {
            (threads.min(blocks), 1)
        } else {
            (1, within)
        };
        let layout = Layout::new(plan.length, S::WIDTH, within);
        let vectors = convolution::lines(request, plan).1 * layout.line;
        let (buffer, mut threads) = workspace.take(across * vectors, across * layout.threads)?;

        match twiddles.iter().rposition(|it| it.length == plan.length) {
            Some(place) => twiddles[place..].rotate_left(1),
            None => {
                while twiddles.iter().map(|it| it.length.points()).sum::<usize>()
                    > MOST_SPARE_POINTS
                {
                    twiddles.remove(0);
                }
                twiddles.push(Twiddles::new(simd, plan.length, &mut threads)?);
            }
        }
        let twiddles = &twiddles[twiddles.len() - 1];
        let convolution =
            Convolution { simd, request, operands, plan, layout, twiddles, join, width };
        let run = |threads: &mut Threads, buffer: &mut _, first: usize, to: &mut [u64]| {
            let mut blocks = to.chunks_mut(step * width).enumerate();
            blocks.all(|(block, to)| {
                convolution.run(threads, buffer, first + block * step, block > 0, to)
            })
        };
        if across == 1 {
            return Ok(run(&mut threads, buffer, 0, to));
        }
        let each = blocks.div_ceil(across) * step;
        let parts = to.chunks_mut(each * width).zip(buffer.chunks_mut(vectors)).enumerate();
        // Blocks are proved, so none fails.
        threads.run(parts, |(part, (to, buffer))| {
            _ = run(&mut Threads::alone(), buffer, *part * each, to)
        });
        Ok(true)
    }
}
