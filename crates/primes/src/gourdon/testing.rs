//! The terms by their definitions, with none of the code that computes them.

use residuum_device::testing::gpus;
use residuum_device::{Fp64, GpuInfo};
use residuum_lanes::simd::Level;

use super::{Leaves, Parameters, Piece, Tally, Term, Worker};
use crate::cpu::CpuWorker;
use crate::gpu::{GpuWorker, Kernels};
use crate::host::Host;

/// x, α_y and α_z. They reach both ends of y's and z's ranges, and both forms of x*.
const CASES: [(u64, f64, f64); 9] = [
    (100_000, 1.0, 1.0),
    (100_003, 99.0, 1.0),
    (7_890_481, 1.0, 99.0),
    (23_456_789, 2.5, 1.7),
    (23_456_789, 99.0, 99.0),
    (1_000_000_000, 1.3, 1.0),
    (1_000_000_000, 2.0, 16.0),
    (4_294_967_297, 6.0, 3.0),
    (4_294_967_297, 25.0, 1.2),
];

pub struct Definitions {
    pub x: u64,
    pub y: u64,
    pub z: u64,
    pub x_star: u64,
    pub cube_root: u64,
    pub parameters: Parameters,
    pub leaves: Leaves,
    pub host: Host,
    sieve: primal::Sieve,
}

pub fn cases() -> impl Iterator<Item = Definitions> {
    CASES.into_iter().map(|(x, alpha_y, alpha_z)| {
        let parameters = Parameters::with_factors(x.into(), alpha_y, alpha_z).unwrap();
        let (y, z) = (parameters.y(), parameters.z());
        let cube_root = (1..).take_while(|root| root * root * root <= x).count() as u64;
        let host = Host::new(2, Level::widest());
        Definitions {
            x_star: x.isqrt().isqrt().max(x / (y * y)).min(cube_root),
            leaves: Leaves::new(parameters, &host),
            sieve: primal::Sieve::new((x / y) as usize + 1),
            x,
            y,
            z,
            cube_root,
            parameters,
            host,
        }
    })
}

impl Definitions {
    pub fn pi(&self, n: u64) -> i128 {
        self.sieve.prime_pi(n as usize) as i128
    }

    /// The primes above `low`, up to `high`.
    pub fn primes(&self, low: u64, high: u64) -> impl Iterator<Item = u64> {
        let primes = self.sieve.primes_from(low as usize + 1).map(|prime| prime as u64);
        primes.take_while(move |&prime| prime <= high)
    }

    /// μ(m) if its prime factors are all above `low` and at most y, and otherwise 0.
    pub fn mu(&self, m: u64, low: u64) -> i128 {
        let sign = |&(prime, power): &(usize, usize)| {
            -i128::from(power == 1 && (low + 1..=self.y).contains(&(prime as u64)))
        };
        self.sieve.factor(m as usize).unwrap().iter().map(sign).product()
    }

    /// φ(n, 8), by inclusion and exclusion.
    pub fn phi_of_presieved(&self, n: u64) -> i128 {
        fn phi(n: u64, primes: &[u64]) -> i128 {
            match primes {
                [prime, rest @ ..] if n > 0 => phi(n, rest) - phi(n / prime, rest),
                _ => n.into(),
            }
        }
        phi(n, &[19, 17, 13, 11, 7, 5, 3, 2])
    }

    /// The sum of the leaves that are `wanted`, which is told their p and whether they are easy.
    pub fn sum_of_leaves(&self, wanted: impl Fn(u64, bool) -> bool) -> i128 {
        let Self { x, z, .. } = *self;
        let mut factors: Vec<_> = (2..=z).filter(|&m| self.mu(m, 19) != 0).collect();
        let mut unsieved: Vec<_> = (1..=x / z).collect();
        let mut sum = 0;
        for p in self.primes(0, self.y) {
            factors.retain(|m| !m.is_multiple_of(p));
            // Later leaves are smaller than x/p², since m > p.
            unsieved.truncate(unsieved.partition_point(|&n| n <= x / (p * p)));
            for &m in factors.iter().filter(|&&m| p > 19 && m * p > z) {
                let n = x / (p * m);
                let is_prime = self.sieve.is_prime(m as usize);
                if wanted(p, is_prime && n < p * p) {
                    let mu = if is_prime { -1 } else { self.mu(m, p) };
                    sum -= mu * unsieved.partition_point(|&it| it <= n) as i128;
                }
            }
            unsieved.retain(|n| !n.is_multiple_of(p));
        }
        sum
    }

    pub fn on_cpu(&self, term: Term) -> i128 {
        in_pieces(&mut CpuWorker(&self.leaves), &self.leaves, term)
    }
}

/// The term from pieces of seeded lengths.
fn in_pieces(worker: &mut impl Worker, leaves: &Leaves, term: Term) -> i128 {
    let (mut random, mut tally) = (fastrand::Rng::with_seed(3), Tally::default());
    let (mut start, end) = (0, leaves.end(term));
    while start < end {
        let words = start..end.min(start + random.u64(1..=start + 9));
        start = words.end;
        tally.append(&worker.tally(term, &Piece { words, leaves: 1 << 24 }).unwrap());
    }
    tally.value(term.head_start())
}

/// Each GPU as it is, and as the least card would be: no FP64, and 32 KiB of local memory.
fn gpus_and_lesser() -> impl Iterator<Item = GpuInfo> {
    gpus().into_iter().flat_map(|gpu| {
        let (shared_bytes, shared_bytes_per_unit) = (32 << 10, 32 << 10);
        [GpuInfo { fp64: Fp64::Absent, shared_bytes, shared_bytes_per_unit, ..gpu.clone() }, gpu]
    })
}

/// Compares a term with `definition` in every case, on every instruction set and GPU.
pub fn check_term(term: Term, definition: impl Fn(&Definitions) -> i128) {
    let mut cases: Vec<_> = cases().map(|it| (definition(&it), it)).collect();
    for (expected, it) in &mut cases {
        for level in Level::all() {
            it.leaves.sieving.level = level;
            assert_eq!(it.on_cpu(term), *expected, "{level}, {:?}", it.parameters);
        }
    }
    for gpu in gpus_and_lesser() {
        let kernels = Kernels::for_count(&gpu, &cases[0].1.parameters).unwrap();
        for (expected, it) in &cases {
            let worker = &mut GpuWorker::new(kernels.clone(), &it.leaves, &it.host).unwrap();
            assert_eq!(
                in_pieces(worker, &it.leaves, term),
                *expected,
                "{gpu:?}, {:?}",
                it.parameters
            );
        }
    }
}
