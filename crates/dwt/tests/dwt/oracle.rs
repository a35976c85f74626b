//! Checks a ring against `num-bigint`.

use dashu_int::UBig;
use num_bigint::BigUint;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use residuum_device::Device;

use residuum_dwt::{
    Engine, MersenneRing, Modulus, Operand, Operands, Operation, Plan, Recovery, Sign,
};

pub struct Oracle {
    exponent: u64,
    pub modulus: BigUint,
    is_mersenne: bool,
    rng: TestRng,
}

impl Oracle {
    pub fn new(exponent: u64) -> Self {
        Self::modulo((BigUint::from(1_u8) << exponent) - 1_u8)
    }

    pub fn modulo(modulus: BigUint) -> Self {
        let exponent = modulus.bits();
        let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &exponent.to_le_bytes().repeat(4));
        Self { exponent, is_mersenne: modulus.count_ones() == exponent, modulus, rng }
    }

    pub fn random(&mut self) -> BigUint {
        let mut bytes = vec![0; self.exponent as usize / 8 + 1];
        self.rng.fill_bytes(&mut bytes);
        self.reduce(BigUint::from_bytes_le(&bytes))
    }

    pub fn reduce(&self, mut x: BigUint) -> BigUint {
        if !self.is_mersenne {
            return x % &self.modulus;
        }
        while x > self.modulus {
            x = (&x & &self.modulus) + (x >> self.exponent);
        }
        if x == self.modulus { BigUint::ZERO } else { x }
    }

    /// Squares `x`, multiplies by `y`, and takes Lucas–Lehmer steps from there with a random shift,
    /// if the modulus takes one.
    pub fn check(&mut self, ring: &mut MersenneRing, x: &BigUint, y: &BigUint) {
        let plan = ring.plan().clone();
        let [first, second] = [x, y].map(|value| {
            let register = ring.register().unwrap();
            ring.write(register, &UBig::from_le_bytes(&value.to_bytes_le())).unwrap();
            register
        });
        let expect = |ring: &mut MersenneRing, register, value: &BigUint, what: &str| {
            let found = BigUint::from_bytes_le(&ring.read(register).unwrap().to_le_bytes());
            assert!(
                found == *value,
                "wrong {what} for {} on {}: {plan}",
                plan.modulus(),
                plan.device
            );
        };

        ring.multiply(second, first).unwrap();
        let product = self.reduce(x * y);
        expect(ring, second, &product, "product");
        ring.square(first, 1).unwrap();
        expect(ring, first, &self.reduce(x * x), "square");

        ring.copy(first, second).unwrap();
        let shifts = if self.is_mersenne { self.exponent } else { 1 };
        let (mut shift, mut term) = (self.rng.next_u64() % shifts, product.clone());
        let found_shift = ring.lucas(first, 3, shift).unwrap();
        for _ in 0..3 {
            shift = 2 * shift % self.exponent;
            let two = self.reduce(BigUint::from(2_u8) << shift);
            term = self.reduce(&term * &term + &self.modulus - two);
        }
        assert_eq!(found_shift, shift);
        expect(ring, first, &term, "Lucas–Lehmer term");
        expect(ring, second, &product, "bystander");
        ring.release(first);
        ring.release(second);
    }

    pub fn check_random(&mut self, ring: &mut MersenneRing) {
        let (x, y) = (self.random(), self.random());
        self.check(ring, &x, &y);
        let recoveries = ring.take_recoveries();
        assert!(
            recoveries.iter().all(|it| *it == Recovery::Unfused),
            "{}: {recoveries:?}",
            ring.plan()
        );
    }

    /// Runs a list on registers that hold the `values` of each member, and checks them all.
    pub fn check_list(
        &self,
        ring: &mut MersenneRing,
        mut values: Vec<Vec<BigUint>>,
        list: &[Operation<usize>],
    ) {
        let registers: Vec<_> = values[0].iter().map(|_| ring.register().unwrap()).collect();
        for (member, values) in values.iter().enumerate() {
            for (&register, value) in registers.iter().zip(values) {
                ring.write_member(register, member, &UBig::from_le_bytes(&value.to_bytes_le()))
                    .unwrap();
            }
        }
        // Kept transforms must last from one call to the next, and no longer than their values.
        for part in list.chunks(list.len().div_ceil(2)) {
            ring.run(&part.iter().map(|it| it.map(|at| registers[at])).collect::<Vec<_>>())
                .unwrap();
        }
        for (member, values) in values.iter_mut().enumerate() {
            list.iter().for_each(|&operation| self.apply(operation, values));
            for (at, (&register, value)) in registers.iter().zip(&*values).enumerate() {
                let found = BigUint::from_bytes_le(
                    &ring.read_member(register, member).unwrap().to_le_bytes(),
                );
                assert!(
                    found == self.reduce(value.clone()),
                    "register {at} of member {member} with {}: {list:?}",
                    ring.plan()
                );
            }
        }
        registers.into_iter().for_each(|register| ring.release(register));
    }

    fn apply(&self, operation: Operation<usize>, values: &mut [BigUint]) {
        let value = |Operand { slot, other }: Operand| match other {
            None => values[slot].clone(),
            Some((Sign::Plus, other)) => &values[slot] + &values[other],
            Some((Sign::Minus, other)) => &values[slot] + &self.modulus - &values[other],
        };
        match operation {
            Operation::Multiply { to, left, right, multiplier } => {
                values[to] = self.reduce(value(left) * value(right) * multiplier);
            }
            Operation::Set { to, from } => values[to] = self.reduce(value(from)),
            Operation::Transform(_) | Operation::Table(_) => {}
        }
    }

    /// So many operations of every kind on five registers.
    pub fn random_list(&mut self, len: usize) -> Vec<Operation<usize>> {
        let mut below = |bound: usize| self.rng.next_u32() as usize % bound;
        let mut last = 0;
        let mut operation = || {
            // Half the time, a result is worked on again at once.
            last = if below(2) == 0 { last } else { below(5) };
            let [left, right] = [last, below(5)].map(|near| {
                let a = if below(2) == 0 { near } else { below(5) };
                match below(4) {
                    0 => Operand::sum(a, below(5)),
                    1 => Operand::difference(a, (a + 1 + below(4)) % 5),
                    _ => a.into(),
                }
            });
            let multiplier = [1, 1, 1, 1, 2, 3, 255, u32::MAX][below(8)];
            match below(10) {
                0 | 1 => Operation::square(last, left, multiplier),
                2 => Operation::set(last, Operand::sum(below(5), below(5))),
                3 => Operation::set(last, Operand::difference(below(2), 2 + below(3))),
                4 | 5 => Operation::Transform(below(5)),
                6 => Operation::Multiply { to: last, left: right, right: left, multiplier },
                _ => Operation::Multiply { to: last, left, right, multiplier },
            }
        };
        (0..len).map(|_| operation()).collect()
    }

    /// Checks a random list on random values in every member.
    pub fn check_random_list(&mut self, ring: &mut MersenneRing, len: usize) {
        let member = |_| (0..5).map(|_| self.random()).collect();
        let (values, list) =
            ((0..ring.plan().batch()).map(member).collect(), self.random_list(len));
        self.check_list(ring, values, &list);
    }

    /// The operands that are worst for the words of this plan.
    pub fn hostile(&mut self, plan: &Plan) -> Vec<BigUint> {
        let (encoding, one) = (&plan.encoding, BigUint::from(1_u8));
        let words = 0..encoding.words;
        let mut top_bits = |wanted: &mut dyn FnMut(u32, &mut TestRng) -> bool| {
            let mut bits = BigUint::ZERO;
            for word in words.clone().rev().filter(|&word| wanted(word, &mut self.rng)) {
                bits.set_bit(encoding.start(word + 1) - 1, true);
            }
            bits
        };
        let half_range = top_bits(&mut |_, _| true);
        let alternate = top_bits(&mut |word, _| word % 2 == 0);
        let scattered = top_bits(&mut |_, rng| rng.next_u32() % 2 == 0);
        let all = [
            self.modulus.clone(),
            &self.modulus - 1_u8,
            &half_range - 1_u8,
            half_range,
            alternate,
            scattered,
            &one << (self.exponent - 1),
            // Their squares carry, or borrow, along half the number.
            (&one << (self.exponent / 2)) - 1_u8,
            &self.modulus - (&one << (self.exponent / 3)),
        ];
        all.into_iter().map(|x| if x > self.modulus { self.reduce(x) } else { x }).collect()
    }
}

/// The plan of this length for the greatest exponent that it takes.
pub fn fullest(device: &Device, engine: Engine, operands: Operands, words: u32) -> Option<Plan> {
    plan_of(device, Plan::capacity(device, engine, operands, words)?, engine, operands, words)
}

/// The plan of this length for an exponent, if it takes that.
pub fn plan_of(
    device: &Device,
    exponent: u64,
    engine: Engine,
    operands: Operands,
    words: u32,
) -> Option<Plan> {
    Plan::of_length(device, Modulus::mersenne(exponent), engine, operands.into(), words)
}
