//! The oracle for integers, on `num-bigint`.

use fastrand::Rng;
use num_bigint::BigUint as Big;

use crate::sample::Sample;

/// Lists numbers, and the members of prepared ones.
macro_rules! list {
    ($($number:expr),* $(; $members:expr)?) => {
        [$(Big::from(($number).to_owned())),*].into_iter()$(.chain($members))?.collect::<Vec<Big>>()
    };
}

fn power(bits: u64) -> Big {
    Big::from(1_u8) << bits
}

/// Draws numbers that favour the edges: of the range, of limbs, and of lengths.
struct Draw<'a> {
    random: &'a mut Rng,
    limb_bits: u64,
}

impl Draw<'_> {
    fn word(&mut self, bits: u64) -> Big {
        let (random, top) = (&mut *self.random, 1_u64 << self.limb_bits);
        let is_plain = random.u8(..4) == 0;
        let limbs = (0..bits.div_ceil(self.limb_bits)).fold(Big::ZERO, |high, _| {
            let edges = [0, 0, 1, top / 2 - 1, top / 2, top - 2, top - 1, top - 1];
            let edge = edges.get(random.usize(..12)).filter(|_| !is_plain);
            (high << self.limb_bits) + edge.copied().unwrap_or(random.u64(..top))
        }) % power(bits);
        match random.u8(..16) {
            0 => random.u8(..3).into(),
            1 => power(bits) - random.u8(1..3),
            2 => power(random.u64(..bits)) - random.u8(..2),
            3..8 => limbs >> random.u64(..bits),
            _ => limbs,
        }
    }

    fn below(&mut self, bound: &Big) -> Big {
        let word = self.word(bound.bits() + 1) % bound;
        if self.random.bool() { word } else { bound - word - 1_u8 }
    }
}

fn exactly(operands: Vec<Big>, expected: Vec<Big>) -> Sample {
    Sample { operands, judge: Box::new(move |results| results == expected) }
}

/// A result in [0, 2n).
fn lazily(operands: Vec<Big>, residue: Big, n: Big) -> Sample {
    let judge = move |results: &[Big]| results == [residue.clone()] || results == [&residue + &n];
    Sample { operands, judge: Box::new(judge) }
}

/// A sample for the operation called `name`, such as `u96_add` or `montgomery_n48_mul`.
pub fn sample(name: &str, random: &mut Rng) -> Sample {
    let (kind, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap());
    let (bits, operation) = rest.split_once('_').unwrap();
    let bits = bits.parse().unwrap();
    let draw = &mut Draw { random, limb_bits: if kind.ends_with('n') { 24 } else { 32 } };
    match (kind, operation) {
        ("divisor", _) | (_, "divide") => division(kind, operation, bits, draw),
        ("montgomery" | "montgomery_n", _) => montgomery(operation, bits, draw),
        ("barrett" | "shoup", _) | (_, "add_mod" | "sub_mod" | "inverse_mod") => {
            modular(kind, operation, bits, draw)
        }
        _ => words(kind, operation, bits, draw),
    }
}

fn words(kind: &str, operation: &str, bits: u64, draw: &mut Draw) -> Sample {
    let (r, a) = (power(bits), draw.word(bits));
    let b = if draw.random.u8(..8) == 0 { a.clone() } else { draw.word(bits) };
    let halves = |whole: Big| list![&whole % &r, &whole / &r];
    let carry = if kind == "u" { draw.random.u8(..2) } else { 0 };
    let with_carry = if kind == "u" { list![a, b, carry] } else { list![a, b] };
    let count = [draw.random.u64(..bits + 2), draw.random.u64(..10) * 32, u32::MAX.into()];
    let count = count[draw.random.usize(..9) / 4];
    match operation {
        "add" => exactly(with_carry, halves(&a + &b + carry)),
        "sub" => exactly(with_carry, list![(&r + &a - &b - carry) % &r, a < &b + carry]),
        "shift_left" => exactly(list![a, count], list![(&a << count.min(bits)) % &r]),
        "shift_right" => exactly(list![a, count], list![&a >> count]),
        "less" => exactly(list![a, b], list![a < b]),
        "equal" => exactly(list![a, b], list![a == b]),
        "leading_zeros" => exactly(list![a], list![bits - a.bits()]),
        "mul_low" => exactly(list![a, b], list![&a * &b % &r]),
        "mul_high" => exactly(list![a, b], list![&a * &b / &r]),
        "mul_full" | "mul_full_karatsuba" => exactly(list![a, b], halves(&a * &b)),
        "square_full" => exactly(list![a], halves(&a * &a)),
        "isqrt" => {
            let square = a.sqrt().pow(2);
            let a = [a, &square % &r, (square + &r - 1_u8) % &r][draw.random.usize(..3)].clone();
            exactly(list![a], list![a.sqrt()])
        }
        "from_u96" => {
            let wide = draw.word(96);
            exactly(list![wide], list![&wide % &r])
        }
        "to_u96" => exactly(list![a], list![a]),
        _ => panic!("no oracle for {operation}"),
    }
}

/// The members of a prepared divisor other than zero.
fn prepared(divisor: &Big, bits: u64) -> Vec<Big> {
    let shift = bits - divisor.bits();
    let normalised = divisor << shift;
    list![normalised, (power(2 * bits) - 1_u8) / &normalised - power(bits), shift]
}

fn division(kind: &str, operation: &str, bits: u64, draw: &mut Draw) -> Sample {
    let (r, divisor) = (power(bits), draw.word(bits));
    let nonzero = divisor.clone().max(1_u8.into());
    let dividend = match draw.random.u8(..8) {
        0 => draw.word(2 * bits),
        1 => draw.word(bits) + &divisor * &r,
        2..5 => draw.word(bits) + draw.below(&nonzero) * &r,
        _ => draw.word(bits) * &divisor + draw.below(&nonzero),
    };
    let (low, high) = (&dividend % &r, &dividend / &r);
    let outcome = match high < divisor {
        true => list![&dividend / &divisor, &dividend % &divisor],
        false => list![&r - 1_u8, &r - 1_u8],
    };
    match (kind, operation) {
        ("u", _) => exactly(list![low, high, divisor], outcome),
        (_, "new") => exactly(list![nonzero], prepared(&nonzero, bits)),
        // A prepared zero is known by its first member alone.
        _ if divisor == Big::ZERO => exactly(list![low, high, 0_u8, low, bits], outcome),
        _ => exactly(list![low, high; prepared(&divisor, bits)], outcome),
    }
}

fn modular(kind: &str, operation: &str, bits: u64, draw: &mut Draw) -> Sample {
    let n = draw.word(bits - u64::from(operation == "mul_lazy")).max(1_u8.into());
    let (a, b, any) = (draw.below(&n), draw.below(&n), draw.word(bits));
    let (ring, factor) = (prepared(&n, bits), list![a, (&a << bits) / &n, n]);
    match (kind, operation) {
        ("u", "add_mod") => exactly(list![a, b, n], list![(&a + &b) % &n]),
        ("u", "sub_mod") => exactly(list![a, b, n], list![(&a + &n - &b) % &n]),
        ("u", "inverse_mod") => exactly(list![a, n], list![a.modinv(&n).unwrap_or_default()]),
        ("barrett", "new") => exactly(list![n], ring),
        ("barrett", "reduce") => exactly(list![any, a; ring], list![((&a << bits) + &any) % &n]),
        ("barrett", "mul") => exactly(list![a, any; ring], list![&a * &any % &n]),
        ("barrett", "pow") => exactly(list![a, any; ring], list![a.modpow(&any, &n)]),
        ("shoup", "new") => exactly(list![a, n], factor),
        ("shoup", "mul") => exactly(list![any; factor], list![&a * &any % &n]),
        ("shoup", "mul_lazy") => lazily(list![any; factor], &a * &any % &n, n),
        _ => panic!("no oracle for {kind} {operation}"),
    }
}

fn montgomery(operation: &str, bits: u64, draw: &mut Draw) -> Sample {
    let n = draw.word(bits - 2 * u64::from(operation == "mul_lazy")) | Big::from(1_u8);
    let (a, any, limb) = (draw.below(&n), draw.word(bits), power(draw.limb_bits));
    let ring = list![n, &limb - n.modinv(&limb).unwrap()];
    let inverse_of_r = power(bits).modinv(&n).unwrap();
    let (form, plain) = (|x: Big| (x << bits) % &n, |x: &Big| x * &inverse_of_r % &n);
    match operation {
        "new" => exactly(list![n], ring),
        "to_form" => exactly(list![a; ring], list![form(a)]),
        "to_plain" => exactly(list![any; ring], list![plain(&any)]),
        "mul" | "mul_karatsuba" => exactly(list![a, any; ring], list![plain(&(a * any))]),
        "square" => exactly(list![a; ring], list![plain(&(&a * &a))]),
        "pow" => exactly(list![a, any; ring], list![form(plain(&a).modpow(&any, &n))]),
        "inverse" => exactly(list![a; ring], list![form(plain(&a).modinv(&n).unwrap_or_default())]),
        "mul_lazy" => {
            let [a, b] = [(); 2].map(|()| draw.below(&(&n * 2_u8)));
            lazily(list![a, b; ring], plain(&(a * b)), n.clone())
        }
        _ => panic!("no oracle for Montgomery's {operation}"),
    }
}
