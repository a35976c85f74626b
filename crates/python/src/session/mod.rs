//! `Session`: its signatures and docstrings. The conversions that need more than a line are beside it.

mod arguments;
mod integers;
mod pool;
mod smooth;
mod verdict;
mod words;

use std::path::PathBuf;

use pyo3::prelude::*;
use residuum::dwt::{Operands, RingOptions};
use residuum::factor::smooth::Options as Bounds;
use residuum::ntt::{NttOptions, Order, PrimeSearch, Sign, Wrap};
use residuum::primality::Probe;
use residuum::session::{Modular, Options, Width, engine as engine_named};

use self::pool::Pool;
pub use self::verdict::{Verdict, or_none};
use crate::call::exception;
use crate::integer::{Answer, Int};
use crate::ntt::{Ntt, NttPrime};
use crate::ring::Ring;

type Object<'py> = Bound<'py, PyAny>;

/// Devices and settings. It keeps threads and plans between calls, and threads may share one.
///
/// `device` and `engine` are as on the command line. Long tests, searches and counts keep their
/// state in `dir`, every `save_every` seconds and when they are stopped. `progress` is called up to
/// ten times a second with the part that is done and the seconds left; what it raises stops the work.
#[pyclass(module = "residuum", frozen)]
pub struct Session(Pool);

#[pymethods]
impl Session {
    #[new]
    #[pyo3(signature = (
        device = "auto", *, threads = None, engine = "auto", dir = None, save_every = None,
        device_memory = None, progress = None
    ))]
    fn new(
        py: Python<'_>,
        device: &str,
        threads: Option<usize>,
        engine: &str,
        dir: Option<PathBuf>,
        save_every: Option<f64>,
        device_memory: Option<u64>,
        progress: Option<Object<'_>>,
    ) -> PyResult<Self> {
        let (device, engine) =
            (device.parse().map_err(exception)?, engine_named(engine).map_err(exception)?);
        let save_every = save_every.map(arguments::seconds).transpose()?;
        let options = Options {
            device,
            threads,
            engine,
            dir,
            save_every,
            device_memory,
            ..Options::default()
        };
        Pool::open(py, options, progress).map(Self)
    }

    /// Proves 2**exponent - 1 prime or composite by the Lucas-Lehmer test. Two `chains` check each
    /// other; one takes half the time, and misses half of all hardware errors.
    #[pyo3(signature = (exponent, *, chains = 2))]
    fn ll(&self, py: Python<'_>, exponent: u64, chains: u32) -> PyResult<Verdict> {
        self.0.run(py, |it| it.ll_chains(exponent, chains.try_into()?).map(Verdict::from))
    }

    /// The probable-prime test of 2**exponent - 1, divided by any known factors. A `proof_power`, or
    /// "auto", writes a proof.
    #[pyo3(signature = (exponent, *, factors = None, proof_power = None))]
    fn prp(
        &self,
        py: Python<'_>,
        exponent: u64,
        factors: Option<Vec<Int>>,
        proof_power: Option<Object<'_>>,
    ) -> PyResult<Verdict> {
        let (factors, proof) = (smooth::known(factors)?, arguments::proof(proof_power)?);
        self.0.run(py, |it| it.prp_with(exponent, factors, proof).map(Verdict::from))
    }

    /// What the proof in a file establishes: with `factors`, of the cofactor that they leave.
    #[pyo3(signature = (path, *, factors = None))]
    fn verify(
        &self,
        py: Python<'_>,
        path: PathBuf,
        factors: Option<Vec<Int>>,
    ) -> PyResult<Verdict> {
        let factors = smooth::known(factors)?;
        self.0.run(py, |it| it.verify_cofactor(&path, &factors).map(Verdict::from))
    }

    /// The res64 after the first iterations of PRP, or of LL, and the seconds that each took.
    #[pyo3(signature = (exponent, iterations, *, ll = false))]
    fn probe(
        &self,
        py: Python<'_>,
        exponent: u64,
        iterations: u64,
        ll: bool,
    ) -> PyResult<(u64, f64)> {
        let probe = if ll { Probe::ll } else { Probe::prp };
        let probed = self.0.run(py, |it| it.probe(&probe(exponent, iterations)?))?;
        Ok((probed.res64.0, probed.seconds_per_iteration))
    }

    /// Runs a Cert job from the bytes of its .cert file, and gives the hash that PrimeNet wants.
    fn cert(
        &self,
        py: Python<'_>,
        exponent: u64,
        start: &[u8],
        squarings: u64,
    ) -> PyResult<String> {
        self.0.run(py, |it| it.cert(exponent, start, squarings))
    }

    /// A ring modulo 2**exponent - 1, whose registers hold `batch` residues each, all zero.
    ///
    /// `random_operands` promises that operands look random, which makes products up to twice as
    /// fast. `sums` and `max_multiplier` leave room for what `Ring.run` would otherwise do apart.
    #[pyo3(signature = (exponent, registers = 1, *, batch = 1, random_operands = false, sums = false, max_multiplier = 1))]
    fn ring(
        &self,
        py: Python<'_>,
        exponent: u64,
        registers: usize,
        batch: usize,
        random_operands: bool,
        sums: bool,
        max_multiplier: u8,
    ) -> PyResult<Ring> {
        let operands = if random_operands { Operands::Random } else { Operands::Any };
        let options = RingOptions { batch, sums, max_multiplier, ..operands.into() };
        self.0.run(py, |it| Ok(Ring(it.ring_with(exponent, registers, &options)?.into())))
    }

    /// The prime factors of the divisors q = 2kp + 1 of 2**p - 1: with `bits=(A, B)`, those with
    /// 2**A < q < 2**B, and with `k=(A, B)`, those with A <= k <= B. `share=(I, N)` searches one
    /// part of that, and keeps it in the folder.
    #[pyo3(signature = (exponent, *, bits = None, k = None, share = None))]
    fn factor(
        &self,
        py: Python<'_>,
        exponent: u64,
        bits: Option<(u32, u32)>,
        k: Option<(u128, u128)>,
        share: Option<(u32, u32)>,
    ) -> PyResult<Vec<u128>> {
        let search = arguments::search(exponent, bits, k)?;
        self.0.run(py, |it| it.factor(search, share.map(arguments::share)))
    }

    /// The factors of a search whose shares are all in the folder.
    #[pyo3(signature = (exponent, *, bits = None, k = None))]
    fn merge_factors(
        &self,
        py: Python<'_>,
        exponent: u64,
        bits: Option<(u32, u32)>,
        k: Option<(u128, u128)>,
    ) -> PyResult<Vec<u128>> {
        let search = arguments::search(exponent, bits, k)?;
        self.0.run(py, |it| it.merge_factors(&search))
    }

    /// Searches 2**exponent - 1 for new factors by P-1, beside any known `factors`. Bounds that are
    /// not given are chosen from `bits_done` and `tests_saved`. `memory` caps stage 2, in bytes.
    #[pyo3(signature = (
        exponent, *, b1 = None, b2 = None, factors = None, bits_done = None, tests_saved = None,
        memory = None, keep_stage1 = false
    ))]
    fn pm1(
        &self,
        py: Python<'_>,
        exponent: u64,
        b1: Option<u64>,
        b2: Option<u64>,
        factors: Option<Vec<Int>>,
        bits_done: Option<f64>,
        tests_saved: Option<f64>,
        memory: Option<u64>,
        keep_stage1: bool,
    ) -> PyResult<smooth::Found> {
        let known_factors = smooth::known(factors)?;
        let bounds = Bounds {
            b1,
            b2,
            known_factors,
            bits_done,
            tests_saved,
            memory,
            engine: None,
            keep_stage1,
        };
        self.0.run(py, |it| it.pm1(exponent, bounds)).map(Into::into)
    }

    /// Searches 2**exponent - 1 for new factors by ECM, on Suyama's curves from `sigma` up, or on
    /// random ones. `b2` is 100 times `b1` by default.
    #[pyo3(signature = (exponent, b1, *, b2 = None, curves = 1, sigma = None, factors = None, memory = None))]
    fn ecm(
        &self,
        py: Python<'_>,
        exponent: u64,
        b1: u64,
        b2: Option<u64>,
        curves: u64,
        sigma: Option<u64>,
        factors: Option<Vec<Int>>,
        memory: Option<u64>,
    ) -> PyResult<smooth::Found> {
        let known_factors = smooth::known(factors)?;
        let bounds = Bounds { b1: Some(b1), b2, known_factors, memory, ..Bounds::default() };
        self.0.run(py, |it| it.ecm(exponent, curves, sigma, bounds)).map(Into::into)
    }

    /// The number of primes up to x, which is at most 10**27. With `check`, a second count with
    /// other tuning factors must agree.
    #[pyo3(signature = (x, *, check = false))]
    fn count_primes(&self, py: Python<'_>, x: u128, check: bool) -> PyResult<u128> {
        self.0.run(py, |it| it.count_primes(x, check))
    }

    /// Does `share=(I, N)` of that, and keeps it in the folder.
    #[pyo3(signature = (x, share, *, check = false))]
    fn count_share(&self, py: Python<'_>, x: u128, share: (u32, u32), check: bool) -> PyResult<()> {
        self.0.run(py, |it| it.count_share(x, check, arguments::share(share)))
    }

    /// The count from shares that are all in the folder.
    #[pyo3(signature = (x, *, check = false))]
    fn merge_count(&self, py: Python<'_>, x: u128, check: bool) -> PyResult<u128> {
        self.0.run(py, |it| it.merge_count(x, check))
    }

    /// The number of primes from `first` to `last`, by sieving.
    fn count_between(&self, py: Python<'_>, first: u64, last: u64) -> PyResult<u64> {
        self.0.run(py, |it| it.count_between(first..=last))
    }

    /// The nth prime, from 1, which gives 2.
    fn nth_prime(&self, py: Python<'_>, n: u64) -> PyResult<u64> {
        self.0.run(py, |it| it.nth_prime(n))
    }

    /// a * b.
    fn multiply(&self, py: Python<'_>, a: Int, b: Int) -> PyResult<Answer> {
        self.0.run(py, |it| integers::multiply(it.calculator()?, &a, &b))
    }

    /// a * a, which is faster than a product.
    fn square(&self, py: Python<'_>, a: Int) -> PyResult<Answer> {
        self.0.run(py, |it| integers::multiply(it.calculator()?, &a, &a))
    }

    /// The quotient, rounded down, and the remainder, as from `divmod`.
    fn div_rem(&self, py: Python<'_>, a: Int, b: Int) -> PyResult<(Answer, Answer)> {
        self.0.run(py, |it| integers::div_rem(it.calculator()?, a, b))
    }

    /// The square root, rounded down, and what `a` has more than its square.
    fn sqrt_rem(&self, py: Python<'_>, a: Int) -> PyResult<(Answer, Answer)> {
        let a = a.natural("the number")?;
        let (root, remainder) = self.0.run(py, |it| Ok(it.calculator()?.sqrt_rem(&a)?))?;
        Ok((Answer::of(root), Answer::of(remainder)))
    }

    /// base**exponent % modulus. Its time shows the exponent's bits, so it is not for secrets.
    fn pow_mod(&self, py: Python<'_>, base: Int, exponent: Int, modulus: Int) -> PyResult<Answer> {
        let (exponent, modulus) =
            (exponent.natural("the exponent")?, modulus.natural("the modulus")?);
        self.0.run(py, |it| integers::pow_mod(it.calculator()?, &base, &exponent, &modulus))
    }

    /// The greatest common divisor.
    fn gcd(&self, py: Python<'_>, a: Int, b: Int) -> PyResult<Answer> {
        self.0.run(py, |it| Ok(Answer::of(it.calculator()?.gcd(&a.magnitude(), &b.magnitude())?)))
    }

    /// The Jacobi symbol (a | n), for an odd positive n.
    fn jacobi(&self, py: Python<'_>, a: Int, n: Int) -> PyResult<i8> {
        let n = n.natural("n")?;
        self.0.run(py, |it| Ok(it.calculator()?.jacobi(&a.signed(), &n)?))
    }

    /// `a` in decimal, at any length.
    fn to_text(&self, py: Python<'_>, a: Int) -> PyResult<String> {
        let digits = self.0.run(py, |it| Ok(it.calculator()?.decimal(&a.magnitude())?))?;
        Ok(if a.is_negative { format!("-{digits}") } else { digits })
    }

    /// Reads decimal, or hex after 0x, with any sign, line breaks and grouping.
    #[allow(clippy::wrong_self_convention, reason = "Python's name")]
    fn from_text(&self, py: Python<'_>, text: &str) -> PyResult<Answer> {
        self.0.run(py, |it| Ok(Answer::of(it.calculator()?.value(&text.parse()?)?)))
    }

    /// "3." and the first `decimals` of pi, cut and not rounded.
    fn pi(&self, py: Python<'_>, decimals: u64) -> PyResult<String> {
        self.0.run(py, |it| Ok(it.calculator()?.pi(decimals)?))
    }

    /// Plans a transform for an odd prime, and a length that is a power of two times an odd number
    /// up to 15. Its values have 32, 64 or 128 `bits`: by default the fewest that hold the prime.
    #[pyo3(signature = (
        modulus, length, *, negacyclic = false, bit_reversed = false, root = None, bits = None,
        limbs24 = false
    ))]
    fn ntt(
        &self,
        py: Python<'_>,
        modulus: u128,
        length: usize,
        negacyclic: bool,
        bit_reversed: bool,
        root: Option<u128>,
        bits: Option<u32>,
        limbs24: bool,
    ) -> PyResult<Ntt> {
        let wrap = if negacyclic { Wrap::Negacyclic } else { Wrap::Cyclic };
        let order = if bit_reversed { Order::BitReversed } else { Order::Natural };
        let fewest = (u128::BITS - modulus.leading_zeros()).next_power_of_two().max(32);
        self.0.run(py, |it| {
            let width = Width::of_bits(bits.unwrap_or(fewest))?;
            let options = NttOptions { wrap, order, root, limbs24 };
            Ok(Ntt { plan: it.any_ntt(width, modulus, length, &options)?, width, modulus, length })
        })
    }

    /// The largest primes below 2**bits that are 1 modulo `length`, or -1 if `minus_one`.
    #[pyo3(signature = (bits, length, *, limit = 10, minus_one = false, root_of_two = false))]
    fn ntt_primes(
        &self,
        py: Python<'_>,
        bits: u32,
        length: u64,
        limit: usize,
        minus_one: bool,
        root_of_two: bool,
    ) -> PyResult<Vec<NttPrime>> {
        let sign = if minus_one { Sign::MinusOne } else { Sign::PlusOne };
        let search = PrimeSearch::new(bits, length, sign, root_of_two).map_err(exception)?;
        let primes = self.0.run(py, |it| it.ntt_primes(search, limit))?.into_iter();
        Ok(primes
            .map(|it| NttPrime { q: it.q, root: it.root, root_of_two: it.root_of_two })
            .collect())
    }

    /// Each value times its factor, for any modulus but 0. From a modulus of 2**64 on, values are
    /// pairs of uint64. The result is a new array, or `out`, which may be an operand.
    #[pyo3(signature = (values, factors, modulus, *, out = None))]
    fn words_mul_mod<'py>(
        &self,
        values: &Object<'py>,
        factors: &Object<'py>,
        modulus: u128,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        words::modular(&self.0, values, Some(factors), |it| Modular::Multiply(it), modulus, out)
    }

    /// Each value to its exponent, with arguments as for `words_mul_mod`.
    #[pyo3(signature = (values, exponents, modulus, *, out = None))]
    fn words_pow_mod<'py>(
        &self,
        values: &Object<'py>,
        exponents: &Object<'py>,
        modulus: u128,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        words::modular(&self.0, values, Some(exponents), |it| Modular::Power(it), modulus, out)
    }

    /// Each value's inverse, or 0 where there is none, with arguments as for `words_mul_mod`.
    #[pyo3(signature = (values, modulus, *, out = None))]
    fn words_inverse_mod<'py>(
        &self,
        values: &Object<'py>,
        modulus: u128,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        words::modular(&self.0, values, None, |_| Modular::Invert, modulus, out)
    }

    /// The quotients and the remainders of double words. Where a quotient does not fit a word, both
    /// are all ones.
    fn words_divide<'py>(
        &self,
        low: &Object<'py>,
        high: &Object<'py>,
        divisor: u128,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        words::divide(&self.0, low, high, divisor)
    }
}
