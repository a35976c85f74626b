//! The primes of the exact channels, and the constants that a transform needs modulo each.
//!
//! A prime q ≡ −1 (mod n), with 8 | n, has 2 among its squares, and these form a group of odd
//! order prime to n: so every square has a root of each order that a transform asks for. Its roots
//! of unity lie on the circle cos² + sin² = 1 over GF(q), which has q + 1 points.

use num_modular::{ModularCoreOps, ModularPow, ModularUnaryOps};
use residuum_word::is_prime;

use crate::arithmetic::channel::prime::odd_constant_angles;
use crate::arithmetic::tree::{Tree, Turn};

/// Lazy sums reach 4q, which must fit 32 bits.
const PRIME_LIMIT: u32 = 1 << 30;
/// The Chinese remainder step estimates 1/q in 32 bits, and digits must be small beside 2^32·q.
const PRIME_FLOOR: u32 = 1 << 24;

/// Arithmetic modulo one prime, on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub prime: u32,
}

impl Field {
    /// The fields with roots of unity of order `order`, a multiple of 8, largest first.
    pub fn with_roots_of_order(order: u32) -> impl Iterator<Item = Self> {
        (PRIME_FLOOR / order + 1..=PRIME_LIMIT / order)
            .rev()
            .map(move |multiple| multiple * order - 1)
            .filter(|&prime| is_prime(prime.into()))
            .map(|prime| Self { prime })
    }

    pub fn mul(self, a: u32, b: u32) -> u32 {
        a.mulm(b, &self.prime)
    }

    pub fn pow(self, base: u32, exponent: u32) -> u32 {
        base.powm(exponent, &self.prime)
    }

    pub fn inverse(self, value: u32) -> u32 {
        self.pow(value, self.prime - 2)
    }

    /// ⌊`value`·2^32 / q⌋, for Shoup's product by a `value` below q.
    pub fn quotient(self, value: u32) -> u32 {
        ((u64::from(value) << 32) / u64::from(self.prime)) as u32
    }

    pub fn reduce(self, value: u64) -> u32 {
        (value % u64::from(self.prime)) as u32
    }

    /// Whether `value` is a square other than zero.
    pub fn is_square(self, value: u32) -> bool {
        self.pow(value, self.prime / 2) == 1
    }

    /// The square r with r^`order` = `square`.
    pub fn root(self, square: u32, order: u32) -> u32 {
        let exponent = order.invm(&(self.prime / 2));
        self.pow(square, exponent.expect("the order's primes divide q + 1, so not (q − 1)/2"))
    }

    /// The circle for a tree whose leaves have so many `roots` in all.
    pub fn circle(self, tree: Tree, roots: u32) -> Circle {
        let (q, order) = (self.prime, tree.order(roots));
        // (1 + it)/(1 − it) runs over the circle; a power of it has an order dividing `order`.
        let step = (1..q)
            .map(|t| {
                let scale = self.inverse(self.mul(t, t).addm(1, &q));
                let point = [1_u32.subm(self.mul(t, t), &q), t.addm(t, &q)];
                self.rotation(point.map(|x| self.mul(x, scale)), (q + 1) / order)
            })
            .find(|&point| {
                let mut factors =
                    [2, 3, 5, 7, 11, 13].into_iter().filter(|f| order.is_multiple_of(*f));
                factors.all(|factor| self.rotation(point, order / factor) != [1, 0])
            })
            .expect("the circle is cyclic, and `order` divides its size");
        Circle { field: self, tree, roots, order, step }
    }

    /// The point at `multiple` times the angle of `point`.
    fn rotation(self, point: [u32; 2], multiple: u32) -> [u32; 2] {
        let q = &self.prime;
        let add = |[a, b]: [u32; 2], [c, d]: [u32; 2]| {
            [self.mul(a, c).subm(self.mul(b, d), q), self.mul(a, d).addm(self.mul(b, c), q)]
        };
        (0..u32::BITS - multiple.leading_zeros()).rev().fold([1, 0], |sum, bit| {
            let doubled = add(sum, sum);
            if multiple >> bit & 1 == 1 { add(doubled, point) } else { doubled }
        })
    }
}

/// Cosines and sines modulo a prime, of the multiples of one angle.
pub struct Circle {
    field: Field,
    tree: Tree,
    roots: u32,
    order: u32,
    /// The point that stands for the angle 2π/`order`.
    step: [u32; 2],
}

impl Circle {
    /// Shoup's quotients of every twiddle 2·cos(θ/2), as a heap: node n of depth d is at
    /// `odd`·2^d + n. The deepest level, the parents of the leaves, has a quarter as many nodes as
    /// the leaves have roots.
    pub fn twiddle_quotients(&self) -> Vec<u32> {
        let (field, q, odd) = (self.field, &self.field.prime, self.tree.odd);
        let half = self.order as usize / 2;
        // Chebyshev's recurrence gives 2·cos over a quarter turn; the rest is by symmetry.
        let first = self.step[0].addm(self.step[0], q);
        let mut cosines = vec![0; half + 1];
        let (mut current, mut next) = (2, first);
        for k in 0..=half / 2 {
            cosines[half - k] = field.quotient(current.negm(q));
            cosines[k] = field.quotient(current);
            (current, next) = (next, field.mul(first, next).subm(current, q));
        }
        let mut heap = vec![0; odd as usize];
        heap.reserve(self.roots as usize / 2);
        for depth in 0..(self.roots / 2 / odd).ilog2() {
            let unit = u64::from((self.roots / (4 * odd)) >> depth);
            heap.extend((0..odd << depth).map(|node| {
                let k = (self.tree.twiddle_angle(depth, node).numerator * unit) as usize;
                cosines[k.min(2 * half - k)]
            }));
        }
        heap
    }

    /// The table of the odd-radix stage: sin nθ / sin θ, for θ = πk/(2·`odd`).
    pub fn odd_constants(&self) -> Vec<u32> {
        let (field, turn) = (self.field, 4 * self.tree.odd);
        let sine = |m: u32| self.point(Turn { numerator: m.into(), denominator: turn.into() })[1];
        let ratio = |[k, n]: [u32; 2]| field.mul(sine(k * n % turn), field.inverse(sine(k)));
        odd_constant_angles(self.tree).map(ratio).collect()
    }

    fn point(&self, angle: Turn) -> [u32; 2] {
        let multiple = angle.numerator * u64::from(self.order) / angle.denominator;
        self.field.rotation(self.step, multiple as u32)
    }
}
