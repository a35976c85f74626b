//! What a transform must give, by big integers and by no code of this crate.

use num_bigint::BigUint;
use residuum_device::Device;
use residuum_lanes::simd::Level;
use residuum_ntt::{Ntt, NttOptions, Order, PrimeSearch, Sign, Value, Wrap};

pub const GOLDILOCKS: u128 = (1 << 64) - (1 << 32) + 1;

/// The greatest prime of each arithmetic, which has the least slack, as its bits and whether it is
/// on 24-bit limbs.
pub const WIDTHS: [(u32, bool); 10] = [
    (30, false),
    (31, false),
    (32, false),
    (62, false),
    (63, false),
    (64, false),
    (24, true),
    (48, true),
    (72, true),
    (96, true),
];

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub q: u128,
    pub length: usize,
    pub options: NttOptions,
    /// Whether to check products too, which on a GPU have kernels of their own.
    pub products: bool,
}

/// Either check, in the narrowest type that holds the prime.
#[derive(Clone, Copy)]
pub enum By {
    /// The naive transform and convolution, on a batch of three.
    Definition,
    /// Linearity, impulses and shifts, and [`residuum_ntt::check`].
    Laws,
}

impl Case {
    /// With the greatest prime of a width. The low bits of `variant` choose the wrap and the order.
    pub fn new((bits, limbs24): (u32, bool), length: usize, variant: usize) -> Self {
        let wrap = [Wrap::Cyclic, Wrap::Negacyclic][variant % 2];
        let order = [Order::BitReversed, Order::Natural][variant / 2 % 2];
        let search = PrimeSearch::new(bits, (length << (variant % 2)) as u64, Sign::PlusOne, false);
        let q = search.unwrap().next().unwrap().q;
        Self { q, length, options: NttOptions { wrap, order, limbs24, root: None }, products: true }
    }

    pub fn check(&self, device: &Device, level: Level, by: By) {
        match self.q.ilog2() {
            ..32 => self.check_in::<u32>(device, level, by),
            32..64 => self.check_in::<u64>(device, level, by),
            _ => self.check_in::<u128>(device, level, by),
        }
    }

    pub fn check_in<T: Value>(&self, device: &Device, level: Level, by: By) {
        let plan = residuum_ntt::testing::on_level(
            device,
            T::truncated(self.q),
            self.length,
            &self.options,
            level,
        );
        match by {
            By::Definition => self.by_definition(&plan.unwrap()),
            By::Laws => self.by_laws(&plan.unwrap()),
        }
    }

    fn mul(&self, a: u128, b: u128) -> u128 {
        match a.checked_mul(b) {
            Some(product) => product % self.q,
            None => (BigUint::from(a) * b % self.q).try_into().unwrap(),
        }
    }

    fn powers(&self, base: u128, count: usize) -> Vec<u128> {
        std::iter::successors(Some(1), |&x| Some(self.mul(x, base))).take(count).collect()
    }

    /// The powers of the root, and for each place the exponent of its point.
    fn points(&self, root: u128) -> (Vec<u128>, Vec<usize>) {
        let (even, doubles) =
            (1 << self.length.trailing_zeros(), self.options.wrap != Wrap::Cyclic);
        let mut order = vec![0];
        while order.len() < even {
            order = [0, 1].iter().flat_map(|bit| order.iter().map(move |r| 2 * r + bit)).collect();
        }
        let frequency = |place: usize| match self.options.order {
            Order::Natural => place,
            Order::BitReversed => place / even + self.length / even * order[place % even],
        };
        let exponents =
            (0..self.length).map(frequency).map(|f| if doubles { 2 * f + 1 } else { f });
        let powers = self.powers(root, self.length << usize::from(doubles));
        assert_eq!(self.mul(root, powers[powers.len() - 1]), 1);
        assert!(!powers[1..].contains(&1));
        (powers, exponents.collect())
    }

    /// Random values, with the ends of the range among them.
    pub fn random<T: Value>(&self, count: usize, seed: u64) -> Vec<T> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut next =
            || [0, self.q - 1].get(random.usize(..8)).copied().unwrap_or(random.u128(..self.q));
        (0..count).map(|_| T::truncated(next())).collect()
    }

    fn by_definition<T: Value>(&self, ntt: &Ntt<T>) {
        let (n, (powers, exponents)) = (self.length, self.points(ntt.root().into()));
        let [mut a, mut b] = [1, 2].map(|seed| self.random::<T>(3 * n, seed));
        a[n..2 * n].fill(T::truncated(self.q - 1));
        b[n..2 * n].fill(T::truncated(self.q - 1));
        let sum =
            |term: &dyn Fn(usize) -> u128| T::truncated((0..n).map(term).sum::<u128>() % self.q);
        let (mut spectrum, mut convolution) = (Vec::new(), Vec::new());
        for (a, b) in a.chunks(n).zip(b.chunks(n)) {
            for (k, exponent) in exponents.iter().enumerate() {
                spectrum.push(sum(&|j| self.mul(a[j].into(), powers[j * exponent % powers.len()])));
                convolution.push(sum(&|j| {
                    let term = self.mul(a[j].into(), b[(n + k - j) % n].into());
                    if j > k && self.options.wrap != Wrap::Cyclic { self.q - term } else { term }
                }));
            }
        }
        let mut values = a.clone();
        ntt.forward(&mut values).unwrap();
        assert_eq!(values, spectrum, "{ntt:?}");
        ntt.inverse(&mut values).unwrap();
        assert_eq!(values, a, "{ntt:?}");
        if !self.products {
            return;
        }
        ntt.convolve(&mut values, &b).unwrap();
        assert_eq!(values, convolution, "{ntt:?}");

        let [mut x, mut y] = [&a, &b].map(|values| ntt.upload(values).unwrap());
        ntt.convolve_resident(&mut x, &y).unwrap();
        assert_eq!([x.to_vec().unwrap(), y.to_vec().unwrap()], [convolution.clone(), b], "{ntt:?}");
        ntt.forward_resident(&mut y).unwrap();
        ntt.multiply_resident(&mut y, &ntt.upload(&spectrum).unwrap()).unwrap();
        ntt.inverse_resident(&mut y).unwrap();
        assert_eq!(y.to_vec().unwrap(), convolution, "{ntt:?}");
    }

    fn by_laws<T: Value>(&self, ntt: &Ntt<T>) {
        let (n, (powers, exponents)) = (self.length, self.points(ntt.root().into()));
        let transformed = |values: &[T]| {
            let mut values = values.to_vec();
            ntt.forward(&mut values).unwrap();
            values
        };
        let (a, at, weight) = (self.random::<T>(n, 3), (n / 3) | 1, self.q / 3);
        let combined = |a: &[T], b: &[T]| -> Vec<T> {
            let term = |(&a, &b): (&T, &T)| (self.mul(a.into(), weight) + b.into()) % self.q;
            a.iter().zip(b).map(term).map(T::truncated).collect()
        };
        let mut impulse = vec![T::zeroed(); n];
        impulse[at] = T::truncated(1);
        let wave: Vec<_> =
            exponents.iter().map(|e| T::truncated(powers[at * e % powers.len()])).collect();
        assert!(transformed(&impulse) == wave, "an impulse in {ntt:?}");

        let (mut shifted, spectrum) = (a.clone(), transformed(&a));
        shifted.rotate_right(at);
        if self.options.wrap == Wrap::Negacyclic {
            shifted[..at]
                .iter_mut()
                .for_each(|x| *x = T::truncated((self.q - (*x).into()) % self.q));
        }
        let turned = spectrum.iter().zip(&wave).map(|(&x, &w)| self.mul(x.into(), w.into()));
        let turned: Vec<_> = turned.map(T::truncated).collect();
        assert!(transformed(&shifted) == turned, "a shift in {ntt:?}");
        let sum = transformed(&combined(&a, &shifted));
        assert!(sum == combined(&spectrum, &turned), "a sum in {ntt:?}");
        if self.products {
            residuum_ntt::check(ntt).unwrap();
        }
    }
}
