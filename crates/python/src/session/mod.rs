//! `Session`: its signatures and docstrings. The conversions that need more than a line are beside it.

mod arguments;
mod integers;
mod lists;
mod number;
mod pool;
mod smooth;
mod verdict;
mod words;

use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use residuum::dwt::{Operands, RingOptions};
use residuum::factor::smooth::Options as Bounds;
use residuum::ntt::{NttOptions, Order, PrimeSearch, Sign, Wrap};
use residuum::primality::Probe;
use residuum::primality::number::{Candidates, List, Options as Manner};
use residuum::session::{Modular, Options, Width, engine as engine_named};
use residuum::{Calculator, IBig};

use self::integers::{are_brief, is_brief, is_brief_power};
pub use self::number::NumberVerdict;
use self::number::Written;
use self::pool::Pool;
pub use self::verdict::{Verdict, or_none};
use crate::call::{exception, remade_by};
use crate::integer::{Answer, Int, Operand, negative};
use crate::named::{self, AtMost};
use crate::ntt::{Ntt, NttPrime};
use crate::ring::{Given, Ring};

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
        #[pyo3(from_py_with = named::threads)] threads: Option<usize>,
        engine: &str,
        dir: Option<PathBuf>,
        save_every: Option<f64>,
        #[pyo3(from_py_with = named::device_memory)] device_memory: Option<u64>,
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

    /// For `pickle`: by name if it is the default session, and otherwise by its arguments.
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        let py = this.py();
        match py.import("residuum")?.getattr("_session")?.is(this) {
            true => "_session".into_bound_py_any(py),
            false => remade_by(this.get_type().into_any(), &this.get().0.keywords(py)?),
        }
    }

    /// Proves 2**exponent - 1 prime or composite by the Lucas-Lehmer test. To test a number itself,
    /// use `test`.
    ///
    /// Two `chains` check each other; one takes half the time, and misses half of all hardware errors.
    #[pyo3(signature = (exponent, *, chains = 2))]
    fn ll(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::exponent)] exponent: u64,
        #[pyo3(from_py_with = named::chains)] chains: u32,
    ) -> PyResult<Verdict> {
        self.0
            .run(py, |it| it.ll_chains(exponent, chains.try_into()?).map(|it| Verdict::of(it, &[])))
    }

    /// The probable-prime test of 2**exponent - 1, divided by any known factors. To test a number
    /// itself, use `test`.
    ///
    /// A `proof_power`, or "auto", writes a proof.
    #[pyo3(signature = (exponent, *, factors = None, proof_power = None))]
    fn prp(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::exponent)] exponent: u64,
        factors: Option<Vec<Int>>,
        proof_power: Option<Object<'_>>,
    ) -> PyResult<Verdict> {
        let (factors, proof) = (smooth::known(factors)?, arguments::proof(proof_power)?);
        self.0.run(py, |it| {
            it.prp_with(exponent, factors.clone(), proof).map(|it| Verdict::of(it, &factors))
        })
    }

    /// Tests any `number`, an int or an expression such as "3*2^20909+1", and proves it prime if its
    /// form allows. An expression shows more forms than an int. `residue` is as on the command line.
    #[pyo3(signature = (number, *, residue = "auto"))]
    fn test(&self, py: Python<'_>, number: Written, residue: &str) -> PyResult<NumberVerdict> {
        self.0.run(py, |it| {
            let (residue, number) = (residue.parse()?, number.evaluate(it)?);
            it.test_number_with(number, residue).map(NumberVerdict::from)
        })
    }

    /// Tests the candidates of a NewPGen, ABC or ABCD file, or of a list, side by side. The results
    /// are kept in the session's `dir`, and no number is tested twice.
    #[pyo3(signature = (path, *, residue = "auto"))]
    fn test_file(
        &self,
        py: Python<'_>,
        path: PathBuf,
        residue: &str,
    ) -> PyResult<Vec<NumberVerdict>> {
        self.0.run(py, |it| {
            let options = Manner { residue: residue.parse()?, engine: None };
            let listed = it.test_list(List::new(Candidates::read(&path)?, options, None)?)?;
            Ok(listed.verdicts.into_iter().map(NumberVerdict::from).collect())
        })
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
        self.0.run(py, |it| it.verify_cofactor(&path, &factors).map(|it| Verdict::of(it, &factors)))
    }

    /// The res64 after the first iterations of PRP, or of LL, on 2**exponent - 1, and
    /// the seconds that each took.
    #[pyo3(signature = (exponent, iterations, *, ll = false))]
    fn probe(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::exponent)] exponent: u64,
        #[pyo3(from_py_with = named::iterations)] iterations: u64,
        ll: bool,
    ) -> PyResult<(u64, f64)> {
        let probe = if ll { Probe::ll } else { Probe::prp };
        let probed = self.0.run(py, |it| it.probe(&probe(exponent, iterations)?))?;
        Ok((probed.res64.0, probed.seconds_per_iteration))
    }

    /// Runs a Cert job on 2**exponent - 1 from the bytes of its .cert file, and gives
    /// the hash that PrimeNet wants.
    fn cert(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::exponent)] exponent: u64,
        start: &[u8],
        #[pyo3(from_py_with = named::squarings)] squarings: u64,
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
        #[pyo3(from_py_with = named::exponent)] exponent: u64,
        #[pyo3(from_py_with = named::registers)] registers: usize,
        #[pyo3(from_py_with = named::batch)] batch: usize,
        random_operands: bool,
        sums: bool,
        #[pyo3(from_py_with = named::max_multiplier)] max_multiplier: u8,
    ) -> PyResult<Ring> {
        let operands = if random_operands { Operands::Random } else { Operands::Any };
        let options = RingOptions { batch, sums, max_multiplier, ..operands.into() };
        self.0.run(py, |it| Ok(Ring(it.ring_with(exponent, registers, &options)?.into())))
    }

    /// A ring as from `ring`, modulo any odd number from 3 up: an integer, or a tuple `(k, b, n, c)`
    /// for k * b**n + c. If b is no power of two, the tuple gives a faster ring.
    #[pyo3(signature = (modulus, registers = 1, *, batch = 1, random_operands = false, sums = false, max_multiplier = 1))]
    fn ring_modulo(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = Given::of)] modulus: Given,
        #[pyo3(from_py_with = named::registers)] registers: usize,
        #[pyo3(from_py_with = named::batch)] batch: usize,
        random_operands: bool,
        sums: bool,
        #[pyo3(from_py_with = named::max_multiplier)] max_multiplier: u8,
    ) -> PyResult<Ring> {
        let operands = if random_operands { Operands::Random } else { Operands::Any };
        let options = RingOptions { batch, sums, max_multiplier, ..operands.into() };
        self.0.run(py, |it| {
            Ok(Ring(it.ring_modulo(&modulus.modulus()?, registers, &options)?.into()))
        })
    }

    /// Searches 2**exponent - 1 for small factors. To factor a number itself use `factorize`, and to
    /// test one use `test`.
    ///
    /// It gives the prime factors of the divisors q = 2 * k * exponent + 1: with `bits=(A, B)`, those
    /// with 2**A < q < 2**B, and with `k=(A, B)`, those with A <= k <= B. `share=(I, N)` searches one
    /// part of that, and keeps it in the folder.
    #[pyo3(signature = (exponent, *, bits = None, k = None, share = None))]
    fn factor(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::factor_exponent)] exponent: u64,
        #[pyo3(from_py_with = named::factor_bits)] bits: Option<(u32, u32)>,
        #[pyo3(from_py_with = named::k)] k: Option<(u128, u128)>,
        #[pyo3(from_py_with = named::share)] share: Option<(u32, u32)>,
    ) -> PyResult<Vec<u128>> {
        let search = arguments::search(exponent, bits, k)?;
        self.0.run(py, |it| it.factor(search, share.map(arguments::share)))
    }

    /// The factors of 2**exponent - 1 from a search whose shares are all in the folder.
    #[pyo3(signature = (exponent, *, bits = None, k = None))]
    fn merge_factors(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::factor_exponent)] exponent: u64,
        #[pyo3(from_py_with = named::factor_bits)] bits: Option<(u32, u32)>,
        #[pyo3(from_py_with = named::k)] k: Option<(u128, u128)>,
    ) -> PyResult<Vec<u128>> {
        let search = arguments::search(exponent, bits, k)?;
        self.0.run(py, |it| it.merge_factors(&search))
    }

    /// Searches 2**exponent - 1 for new factors by P-1, beside any known `factors`. Bounds that are
    /// not given are chosen from `bits_done` and `tests_saved`. `memory` caps stage 2, in bytes.
    /// Stage 2 begins at `b2_start`, if an earlier run has covered the primes up to there.
    #[pyo3(signature = (
        exponent, *, b1 = None, b2 = None, b2_start = None, factors = None, bits_done = None,
        tests_saved = None, memory = None, keep_stage1 = false
    ))]
    fn pm1(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::exponent)] exponent: u64,
        #[pyo3(from_py_with = named::b1)] b1: Option<u64>,
        #[pyo3(from_py_with = named::b2)] b2: Option<u64>,
        #[pyo3(from_py_with = named::b2_start)] b2_start: Option<u64>,
        factors: Option<Vec<Int>>,
        bits_done: Option<f64>,
        tests_saved: Option<f64>,
        #[pyo3(from_py_with = named::memory)] memory: Option<u64>,
        keep_stage1: bool,
    ) -> PyResult<smooth::Found> {
        let known_factors = smooth::known(factors)?;
        let bounds = Bounds {
            b1,
            b2,
            b2_start,
            known_factors,
            bits_done,
            tests_saved,
            memory,
            keep_stage1,
            ..Bounds::default()
        };
        self.0.run(py, |it| it.pm1(exponent, bounds)).map(|it| smooth::Found::new(exponent, it))
    }

    /// Searches 2**exponent - 1 for new factors by ECM, on Suyama's curves from `sigma` up, or on
    /// random ones. `b2` is 100 times `b1` by default.
    #[pyo3(signature = (exponent, b1, *, b2 = None, curves = 1, sigma = None, factors = None, memory = None))]
    fn ecm(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::exponent)] exponent: u64,
        #[pyo3(from_py_with = named::b1)] b1: u64,
        #[pyo3(from_py_with = named::b2)] b2: Option<u64>,
        #[pyo3(from_py_with = named::curves)] curves: u64,
        #[pyo3(from_py_with = named::sigma)] sigma: Option<u64>,
        factors: Option<Vec<Int>>,
        #[pyo3(from_py_with = named::memory)] memory: Option<u64>,
    ) -> PyResult<smooth::Found> {
        let known_factors = smooth::known(factors)?;
        let bounds = Bounds { b1: Some(b1), b2, known_factors, memory, ..Bounds::default() };
        self.0
            .run(py, |it| it.ecm(exponent, curves, sigma, bounds))
            .map(|it| smooth::Found::new(exponent, it))
    }

    /// The number of primes up to x, which is at most 10**27. With `check`, a second count with
    /// other tuning factors must agree.
    #[pyo3(signature = (x, *, check = false))]
    fn count_primes(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::x)] x: u128,
        check: bool,
    ) -> PyResult<u128> {
        self.0.run(py, |it| it.count_primes(x, check))
    }

    /// Does `share=(I, N)` of that, and keeps it in the folder.
    #[pyo3(signature = (x, share, *, check = false))]
    fn count_share(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::x)] x: u128,
        #[pyo3(from_py_with = named::share)] share: (u32, u32),
        check: bool,
    ) -> PyResult<()> {
        self.0.run(py, |it| it.count_share(x, check, arguments::share(share)))
    }

    /// The count from shares that are all in the folder.
    #[pyo3(signature = (x, *, check = false))]
    fn merge_count(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::x)] x: u128,
        check: bool,
    ) -> PyResult<u128> {
        self.0.run(py, |it| it.merge_count(x, check))
    }

    /// The number of primes from `first` to `last`, by sieving.
    fn count_between(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::first)] first: u64,
        #[pyo3(from_py_with = named::last)] last: u64,
    ) -> PyResult<u64> {
        self.0.run(py, |it| it.count_between(first..=last))
    }

    /// The nth prime, from 1, which gives 2.
    fn nth_prime(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::nth)] n: u64,
    ) -> PyResult<u64> {
        self.0.run(py, |it| it.nth_prime(n))
    }

    /// a * b.
    fn multiply<'py>(&self, py: Python<'py>, a: Operand, b: Operand) -> PyResult<Object<'py>> {
        integers::multiply(&self.0, py, a, b)
    }

    /// a * a, which is faster than a product.
    fn square<'py>(&self, py: Python<'py>, a: Operand) -> PyResult<Object<'py>> {
        integers::multiply(&self.0, py, a, a)
    }

    /// The quotient, rounded down, and the remainder, as from `divmod`.
    fn div_rem<'py>(&self, py: Python<'py>, a: Operand, b: Operand) -> PyResult<Object<'py>> {
        integers::div_rem(&self.0, py, a, b)
    }

    /// The square root, rounded down, and what `a` has more than its square.
    fn sqrt_rem<'py>(&self, py: Python<'py>, a: Operand) -> PyResult<Object<'py>> {
        integers::sqrt_rem(&self.0, py, a)
    }

    /// base**exponent % modulus. A negative exponent gives a power of the inverse. The time shows the
    /// exponent's bits, so it is not for secrets.
    fn pow_mod(&self, py: Python<'_>, base: Int, exponent: Int, modulus: Int) -> PyResult<Answer> {
        let (n, is_brief) = (modulus.magnitude(), is_brief_power([&base, &exponent, &modulus]));
        let power = self.0.calculate(py, is_brief, |it| {
            it.pow_mod_signed(&base.signed(), &exponent.signed(), &n)
        })?;
        let kind = base.kind.or(exponent.kind).or(modulus.kind);
        Ok(match modulus.is_negative && !power.is_zero() {
            true => kind.answer(IBig::from(power) - n),
            false => kind.answer(power),
        })
    }

    /// The x below the modulus with a * x % modulus == 1. It raises `ValueError` if there is none.
    fn inverse_mod(&self, py: Python<'_>, a: Operand, modulus: Operand) -> PyResult<Answer> {
        let (kind, a, n) = (a.kind.or(modulus.kind), a.signed()?, modulus.signed()?);
        let size = n.as_ubig().ok_or_else(|| negative("the modulus"))?;
        let invert = |it: &mut Calculator| it.pow_mod_signed(&a, &IBig::NEG_ONE, size);
        Ok(kind.answer(self.0.calculate(py, are_brief([&a, &n]), invert)?))
    }

    /// The greatest common divisor.
    fn gcd(&self, py: Python<'_>, a: Int, b: Int) -> PyResult<Answer> {
        let gcd = self
            .0
            .calculate(py, is_brief([&a, &b]), |it| it.gcd(&a.magnitude(), &b.magnitude()))?;
        Ok(a.kind.or(b.kind).answer(gcd))
    }

    /// The gcd g, and the least s and t with s * a + t * b == g.
    fn extended_gcd(
        &self,
        py: Python<'_>,
        a: Operand,
        b: Operand,
    ) -> PyResult<(Answer, Answer, Answer)> {
        let (kind, a, b) = (a.kind.or(b.kind), a.signed()?, b.signed()?);
        let (g, s, t) = self.0.calculate(py, are_brief([&a, &b]), |it| it.extended_gcd(&a, &b))?;
        Ok((kind.answer(g), kind.answer(s), kind.answer(t)))
    }

    /// The Jacobi symbol (a | n), for an odd positive n.
    fn jacobi(&self, py: Python<'_>, a: Int, n: Int) -> PyResult<i8> {
        let odd = n.natural("n")?;
        self.0.calculate(py, is_brief([&a, &n]), |it| it.jacobi(&a.signed(), &odd))
    }

    /// Whether n passes the Baillie-PSW test. No composite below 2**64 does, and none is known.
    fn is_probable_prime(&self, py: Python<'_>, n: Int) -> PyResult<bool> {
        let is_brief = is_brief_power([&n; 4]);
        Ok(!n.is_negative
            && self.0.calculate(py, is_brief, |it| it.is_probable_prime(&n.magnitude()))?)
    }

    /// The least probable prime above n.
    fn next_prime(&self, py: Python<'_>, n: Int) -> PyResult<Answer> {
        let start = n.natural("n").unwrap_or_default();
        Ok(n.kind.answer(self.0.calculate(py, false, |it| it.next_prime(&start))?))
    }

    /// The primes whose product is n, in order, for n from 1 to 2**64 - 1.
    fn factorize(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::n)] n: u64,
    ) -> PyResult<Vec<u64>> {
        match n {
            0 => Err(PyValueError::new_err("0 is no product of primes")),
            _ => Ok(py.detach(|| integers::factorize(n))),
        }
    }

    /// n!.
    fn factorial(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::n)] n: u64,
    ) -> PyResult<Answer> {
        self.0.calculate(py, n < 500, |it| it.factorial(n)).map(Answer::of)
    }

    /// The product of any iterable of integers, by a tree.
    fn product(&self, factors: &Object<'_>) -> PyResult<Answer> {
        lists::product(&self.0, factors)
    }

    /// The levels of a product tree, from the leaves to the root. Each has the products of neighbouring
    /// pairs in the one before, and a last number that has no neighbour as it is.
    fn product_tree(&self, leaves: &Object<'_>) -> PyResult<Vec<Vec<Answer>>> {
        lists::product_tree(&self.0, leaves)
    }

    /// x modulo each of the moduli, by a remainder tree.
    fn remainders(&self, x: Int, moduli: &Object<'_>) -> PyResult<Vec<Answer>> {
        lists::remainders(&self.0, &x, moduli)
    }

    /// The exact product of two polynomials, over the integers or modulo any positive number.
    /// Coefficients run from the constant term up, and zeros on top are kept.
    ///
    /// Lists give a list. Arrays are faster, and give an array: of objects, if words may be too short.
    #[pyo3(signature = (a, b, modulus = None))]
    fn poly_multiply<'py>(
        this: &Bound<'py, Self>,
        a: &Object<'py>,
        b: &Object<'py>,
        modulus: Option<Int>,
    ) -> PyResult<Object<'py>> {
        lists::poly_multiply(this, a, b, modulus)
    }

    /// `a` in decimal, at any length.
    fn to_text(&self, py: Python<'_>, a: Int) -> PyResult<String> {
        let digits = self.0.calculate(py, is_brief([&a]), |it| it.decimal(&a.magnitude()))?;
        Ok(if a.is_negative { format!("-{digits}") } else { digits })
    }

    /// Reads decimal, or hex after 0x, with any sign, line breaks and grouping.
    #[allow(clippy::wrong_self_convention, reason = "Python's name")]
    fn from_text(&self, py: Python<'_>, text: &str) -> PyResult<Answer> {
        self.0.run(py, |it| Ok(Answer::of(it.calculator()?.value(&text.parse()?)?)))
    }

    /// "3." and the first `decimals` of pi, cut and not rounded.
    fn pi(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::decimals)] decimals: u64,
    ) -> PyResult<String> {
        self.0.calculate(py, false, |it| it.pi(decimals))
    }

    /// "3." and the first `digits` of pi in hex, cut and not rounded.
    fn pi_hex(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::digits)] digits: u64,
    ) -> PyResult<String> {
        self.0.calculate(py, false, |it| it.pi_hex(digits))
    }

    /// Plans a transform for an odd prime, and a length that is a power of two times an odd number
    /// up to 15. Its values have 32, 64 or 128 `bits`: by default the fewest that hold the prime.
    #[pyo3(signature = (
        modulus, length, *, negacyclic = false, bit_reversed = false, root = None, bits = None,
        limbs24 = false
    ))]
    fn ntt(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = named::ntt_modulus)] modulus: u128,
        #[pyo3(from_py_with = named::ntt_length)] length: usize,
        negacyclic: bool,
        bit_reversed: bool,
        #[pyo3(from_py_with = named::root)] root: Option<u128>,
        #[pyo3(from_py_with = named::bits)] bits: Option<u32>,
        limbs24: bool,
    ) -> PyResult<Ntt> {
        let wrap = if negacyclic { Wrap::Negacyclic } else { Wrap::Cyclic };
        let order = if bit_reversed { Order::BitReversed } else { Order::Natural };
        let fewest = (u128::BITS - modulus.leading_zeros()).next_power_of_two().max(32);
        let width = Width::of_bits(bits.unwrap_or(fewest)).map_err(exception)?;
        let (options, session) = (NttOptions { wrap, order, root, limbs24 }, this.clone().unbind());
        let plan =
            this.get().0.run(this.py(), |it| it.any_ntt(width, modulus, length, &options))?.into();
        Ok(Ntt { plan, on_cards: Default::default(), session, options, width, modulus, length })
    }

    /// The largest primes below 2**bits that are 1 modulo `length`, or -1 if `minus_one`.
    #[pyo3(signature = (bits, length, *, limit = AtMost(10), minus_one = false, root_of_two = false))]
    #[pyo3(
        text_signature = "($self, bits, length, *, limit=10, minus_one=False, root_of_two=False)"
    )]
    fn ntt_primes(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = named::bits)] bits: u32,
        #[pyo3(from_py_with = named::length)] length: u64,
        #[pyo3(from_py_with = named::limit)] limit: AtMost,
        minus_one: bool,
        root_of_two: bool,
    ) -> PyResult<Vec<NttPrime>> {
        let sign = if minus_one { Sign::MinusOne } else { Sign::PlusOne };
        let search = PrimeSearch::new(bits, length, sign, root_of_two).map_err(exception)?;
        let primes = self.0.run(py, |it| it.ntt_primes(search, limit.0))?.into_iter();
        Ok(primes
            .map(|it| NttPrime { q: it.q, root: it.root, root_of_two: it.root_of_two })
            .collect())
    }

    /// Each value times its factor, for any modulus but 0. The result is a new array, or `out`,
    /// which may be an operand.
    ///
    /// Operands are arrays, lists or numbers, and are broadcast. From a modulus of 2**64 on, an array
    /// of uint64 with a last axis of two holds low and high halves. Arrays on a CUDA card are worked on
    /// there, in their library's current stream; `check=False` spares the wait for a check of their signs.
    #[pyo3(signature = (values, factors, modulus, *, out = None, check = true))]
    fn words_mul_mod<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        factors: &Object<'py>,
        #[pyo3(from_py_with = named::modulus)] modulus: u128,
        out: Option<&Object<'py>>,
        check: bool,
    ) -> PyResult<Object<'py>> {
        words::modular(
            this,
            ("words_mul_mod", |it| Modular::Multiply(it)),
            values,
            Some(factors),
            modulus,
            out,
            check,
        )
    }

    /// Each value to its exponent, with arguments as for `words_mul_mod`.
    #[pyo3(signature = (values, exponents, modulus, *, out = None, check = true))]
    fn words_pow_mod<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        exponents: &Object<'py>,
        #[pyo3(from_py_with = named::modulus)] modulus: u128,
        out: Option<&Object<'py>>,
        check: bool,
    ) -> PyResult<Object<'py>> {
        words::modular(
            this,
            ("words_pow_mod", |it| Modular::Power(it)),
            values,
            Some(exponents),
            modulus,
            out,
            check,
        )
    }

    /// Each value's inverse, or 0 where there is none, with arguments as for `words_mul_mod`.
    #[pyo3(signature = (values, modulus, *, out = None, check = true))]
    fn words_inverse_mod<'py>(
        this: &Bound<'py, Self>,
        values: &Object<'py>,
        #[pyo3(from_py_with = named::modulus)] modulus: u128,
        out: Option<&Object<'py>>,
        check: bool,
    ) -> PyResult<Object<'py>> {
        words::modular(
            this,
            ("words_inverse_mod", |_| Modular::Invert),
            values,
            None,
            modulus,
            out,
            check,
        )
    }

    /// The quotients and the remainders of double words. Where a quotient does not fit a word, both
    /// are all ones.
    #[pyo3(signature = (low, high, divisor, *, check = true))]
    fn words_divide<'py>(
        this: &Bound<'py, Self>,
        low: &Object<'py>,
        high: &Object<'py>,
        #[pyo3(from_py_with = named::divisor)] divisor: u128,
        check: bool,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        words::divide(this, low, high, divisor, check)
    }
}
