//! All that a run of P−1 or ECM needs to continue, on any device.

use std::f64::consts::LOG2_E;
use std::sync::Arc;
use std::time::Duration;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_job::Result;
use serde::{Deserialize, Serialize};

use super::{Job, MAX_B1, MAX_B2, Method, Stage2Shape};

/// How far a member has come, and so what its residues are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Phase {
    /// The leading `bits` of the exponent that takes stage 1 `from` one bound to `b1` are done.
    /// P−1 has the power and its base, and ECM has a point's X, Y and Z.
    Stage1 { from: u64, b1: u64, bits: u64 },
    /// Stage 1 is done, and its gcd is not. P−1 has the power x, and ECM has the point.
    Powered { b1: u64 },
    /// Every prime up to `covered` has had its term. P−1 has x, and 1/x or 0 until stage 1 has had its
    /// gcd. ECM has the point. The product of the terms follows.
    Stage2 { b1: u64, covered: u64 },
}

impl Phase {
    /// B1, and the B2 that has been reached.
    pub fn bounds(self) -> [u64; 2] {
        match self {
            Self::Stage1 { b1, .. } | Self::Powered { b1 } => [b1; 2],
            Self::Stage2 { b1, covered } => [b1, covered],
        }
    }
}

/// P−1's power, or one curve.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Member {
    /// The curve's σ, or 0 for P−1.
    pub sigma: u64,
    pub phase: Phase,
    #[serde(skip)]
    pub residues: Vec<Arc<UBig>>,
    /// Taken before the residues are checked, so that it shows any later damage in the host's
    /// memory.
    checksum: u32,
}

impl Member {
    pub fn new(sigma: u64, phase: Phase, residues: Vec<Arc<UBig>>) -> Self {
        let member = Self { sigma, phase, residues, checksum: 0 };
        Self { checksum: member.checksum(), ..member }
    }

    fn checksum(&self) -> u32 {
        let figures = match self.phase {
            Phase::Stage1 { from, b1, bits } => [self.sigma, 0, from, b1, bits],
            Phase::Powered { b1 } => [self.sigma, 1, 0, b1, 0],
            Phase::Stage2 { b1, covered } => [self.sigma, 2, 0, b1, covered],
        };
        checksum([&figures[..]].into_iter().chain(self.residues.iter().map(|it| it.as_words())))
    }

    pub fn is_sound(&self) -> bool {
        self.checksum == self.checksum()
    }

    /// A member that has finished stage 1, at the start of stage 2.
    pub fn at_stage2(&self, job: &Job) -> Result<Self> {
        let (b1, mut residues) = (self.phase.bounds()[0], self.residues.clone());
        if job.method == Method::Pm1 {
            residues = vec![job.number.as_unit(&residues[0])?.into(), UBig::ZERO.into()];
        }
        residues.push(UBig::ONE.into());
        Ok(Self::new(self.sigma, Phase::Stage2 { b1, covered: job.stage2_start(b1) }, residues))
    }

    /// The member later in stage 2.
    pub fn with_product(&self, covered: u64, product: UBig) -> Self {
        let mut residues = self.residues.clone();
        residues.pop();
        residues.push(product.into());
        Self::new(self.sigma, Phase::Stage2 { b1: self.phase.bounds()[0], covered }, residues)
    }

    /// The product of stage 2's terms.
    pub fn product(&self) -> &UBig {
        &self.residues[self.residues.len() - 1]
    }

    fn residue_count(&self, method: Method) -> usize {
        match (method, self.phase) {
            (Method::Pm1, Phase::Stage1 { .. }) => 2,
            (Method::Pm1, Phase::Powered { .. }) => 1,
            (Method::Ecm { .. }, Phase::Stage2 { .. }) => 4,
            _ => 3,
        }
    }
}

/// The CRC-32 of some numbers' limbs.
pub(super) fn checksum<'a>(numbers: impl IntoIterator<Item = &'a [u64]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    numbers.into_iter().for_each(|limbs| hasher.update(bytemuck::cast_slice(limbs)));
    hasher.finalize()
}

/// A divisor of M that the last gcd gave. It may hold known factors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Find {
    /// The member's index.
    pub member: usize,
    /// The divisor in decimal.
    pub divisor: String,
    /// The bound that had been reached.
    pub searched: u64,
}

/// Primes that stage 2 has passed over. Each has a multiple by a power of `multiplier` further on,
/// whose term serves for it if the polynomials' step is prime to `multiplier`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Skipped {
    /// The primes lie above this.
    pub from: u64,
    pub multiplier: u64,
    /// The polynomials must go on to this bound.
    pub due: u64,
}

impl Skipped {
    /// The primes go up to this.
    pub fn end(self) -> u64 {
        self.due / self.multiplier
    }
}

/// The state of P−1 or ECM. Without its residues it is a checkpoint's header.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    /// The name of its [`Form`](super::Form).
    pub(super) number: String,
    pub(super) method: Method,
    /// The bounds that were given or chosen.
    pub(super) b1: u64,
    pub(super) b2: u64,
    /// Stage 1's part of a member's time.
    pub(super) stage1_part: f64,
    /// The curves that have been through both stages, and found nothing.
    pub(super) finished: u64,
    /// The members under way, the furthest first.
    pub(super) members: Vec<Member>,
    /// The bound that the first member had reached at its last gcd, or 0.
    pub(super) searched: u64,
    pub(super) finds: Vec<Find>,
    /// What the first member counts as covered, and is not yet.
    pub(super) skipped: Option<Skipped>,
    /// A range whose primes had their terms before the first member went back for skipped ones.
    pub(super) ahead: Option<[u64; 2]>,
    pub(super) words: u64,
    pub(super) stage2: Option<Stage2Shape>,
    pub(super) errors: u64,
    pub(super) elapsed: Duration,
}

impl State {
    /// The part of the job that is done once the first `count` members are at `phase`.
    pub(super) fn fraction(&self, count: usize, phase: Option<Phase>) -> f64 {
        let part = |phase| match phase {
            Phase::Stage1 { from, b1, bits } => {
                // E has a little more or less than 1.44·B1 bits, and the known order adds up to 33.
                let all = LOG2_E * (b1 - from) as f64 + 4.0 * (b1 as f64).sqrt() + 40.0;
                self.stage1_part * (bits as f64 / all).min(1.0)
            }
            Phase::Powered { .. } => self.stage1_part,
            Phase::Stage2 { covered, .. } if covered >= self.b2 => 1.0,
            Phase::Stage2 { b1, covered } => {
                let done = (covered - b1) as f64 / (self.b2 - b1) as f64;
                self.stage1_part + (1.0 - self.stage1_part) * done
            }
        };
        let phases = self.members.iter().enumerate();
        let phases = phases.map(|(index, it)| phase.filter(|_| index < count).unwrap_or(it.phase));
        let done = self.finished as f64 + phases.map(part).sum::<f64>();
        (done / self.method.members() as f64).min(1.0)
    }

    /// How many of the first members are at the first one's phase.
    pub(super) fn leading_members(&self) -> usize {
        self.members.iter().take_while(|it| it.phase == self.members[0].phase).count()
    }

    /// The residues, each after its length in eight bytes.
    pub(super) fn body(&self) -> Vec<u8> {
        let mut body = Vec::new();
        for residue in self.members.iter().flat_map(|member| &member.residues) {
            let bytes = residue.to_le_bytes();
            body.extend((bytes.len() as u64).to_le_bytes());
            body.extend_from_slice(&bytes);
        }
        body
    }

    /// The header with the residues of its `body`, if that makes a sound state of the job's number.
    pub(super) fn with_body(mut self, mut body: &[u8], job: &Job) -> Option<Self> {
        for member in &mut self.members {
            for _ in 0..member.residue_count(job.method) {
                let length = u64::from_le_bytes(body.split_off(..8)?.try_into().ok()?);
                let residue = UBig::from_le_bytes(body.split_off(..length.try_into().ok()?)?);
                (residue.bit_len() as u64 <= job.number.bits() + 1).then_some(())?;
                member.residues.push(residue.into());
            }
        }
        let is_find = |find: &Find| {
            find.member < self.members.len()
                && find.divisor.parse().is_ok_and(|it| job.is_divisor(&it))
        };
        let is_sound = self.number == job.form().to_string()
            && (self.method == Method::Pm1) == (job.method == Method::Pm1)
            && body.is_empty()
            && self.is_in_range()
            && self.members.iter().all(Member::is_sound)
            && self.finds.iter().all(is_find);
        is_sound.then_some(self)
    }

    pub(super) fn is_in_range(&self) -> bool {
        let is_in_order = |member: &Member| match member.phase {
            Phase::Stage1 { from, b1, .. } => from < b1 && b1 == self.b1,
            Phase::Powered { b1 } => b1 == self.b1,
            Phase::Stage2 { b1, covered } => b1 == self.b1 && (b1..=MAX_B2).contains(&covered),
        };
        (2..=MAX_B1).contains(&self.b1)
            && (self.b1..=MAX_B2).contains(&self.b2)
            && self.members.iter().all(is_in_order)
            && self
                .skipped
                .is_none_or(|it| (self.b1..=MAX_B2).contains(&it.from) && it.multiplier > 1)
            && self.ahead.is_none_or(|[from, to]| self.b1 <= from && from <= to && to <= MAX_B2)
    }
}
