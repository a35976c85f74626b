//! Arithmetic modulo one odd prime on the host, for constants and checks.

use num_modular::{ModularCoreOps, ModularPow, ModularUnaryOps};
use residuum_word::is_prime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub q: u128,
}

impl Field {
    /// The field, if `q` is an odd prime: proved below 2^64, and above by Baillie and PSW's test.
    pub fn of(q: u128) -> Option<Self> {
        (is_prime(q) && q != 2).then_some(Self { q })
    }

    pub fn add(self, a: u128, b: u128) -> u128 {
        if a >= self.q - b { a - (self.q - b) } else { a + b }
    }

    pub fn sub(self, a: u128, b: u128) -> u128 {
        if a >= b { a - b } else { a + (self.q - b) }
    }

    pub fn mul(self, a: u128, b: u128) -> u128 {
        a.mulm(b, &self.q)
    }

    pub fn pow(self, base: u128, exponent: u128) -> u128 {
        base.powm(exponent, &self.q)
    }

    /// The inverse of a residue that is not zero.
    pub fn inverse(self, value: u128) -> u128 {
        value.invm(&self.q).expect("only zero has no inverse modulo a prime")
    }

    /// Whether `root` has exactly this order.
    pub fn has_order(self, root: u128, order: u64) -> bool {
        self.pow(root, order.into()) == 1
            && prime_factors(order).iter().all(|p| self.pow(root, (order / p).into()) != 1)
    }

    /// g^((q − 1)/`order`), for an `order` that divides q − 1.
    ///
    /// Below 2^64, g is the least primitive root, as in most libraries. Above, where q − 1 may be
    /// slow to factor, it is the least number that gives the order.
    pub fn root_of_unity(self, order: u64) -> u128 {
        let factors = prime_factors(u64::try_from(self.q - 1).unwrap_or(order));
        self.pow(self.least_non_power(&factors), (self.q - 1) / u128::from(order))
    }

    /// The least residue that is no p-th power for any of these prime factors p of q − 1.
    pub fn least_non_power(self, factors: &[u64]) -> u128 {
        (2..self.q)
            .find(|&g| factors.iter().all(|&p| self.pow(g, (self.q - 1) / u128::from(p)) != 1))
            .expect("a prime has a primitive root")
    }
}

pub(crate) fn prime_factors(number: u64) -> Vec<u64> {
    residuum_word::prime_factors(number.into()).into_iter().map(|factor| factor as u64).collect()
}
