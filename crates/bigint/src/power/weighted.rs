//! Powers modulo k·2^n + c, on the ring whose weighted transform reduces for nothing.

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_device::{Classify, ErrorClass};
use residuum_dwt::{ModularRing, Modulus, Operation, Plan, Register, RingOptions};

use super::{Ring, WORK_PER_BIT, chain_length, power};
use crate::Result;
use crate::worker::Worker;

/// The bits of exponent that pay for opening a ring: on a CPU its tables and its check, and on a GPU
/// its kernels too.
const LEAST_EXPONENT_BITS: [usize; 2] = [256, 1 << 14];

/// `base`^`exponent`, if the modulus has such a form and the ring is the faster way.
pub(super) fn pow_mod(
    worker: &mut Worker,
    base: &UBig,
    exponent: &UBig,
    modulus: &UBig,
) -> Result<Option<UBig>> {
    let Some(plan) = plan(worker, exponent, modulus)? else { return Ok(None) };
    let found = ModularRing::open(plan).map_err(Into::into).and_then(|mut ring| {
        let x = ring.register()?;
        power(&mut WeightedRing { worker, ring, x }, base.clone(), exponent)
    });
    match found {
        // Barrett's products can stream, or move to the CPU.
        Err(error) if matches!(error.class(), ErrorClass::OutOfMemory | ErrorClass::TooLarge) => {
            Ok(None)
        }
        found => found.map(Some),
    }
}

fn plan(worker: &mut Worker, exponent: &UBig, modulus: &UBig) -> Result<Option<Plan>> {
    let bits = modulus.bit_len();
    if bits < worker.crossovers.reused_transform || exponent.bit_len() < LEAST_EXPONENT_BITS[0] {
        return Ok(None);
    }
    let Some(modulus) = Modulus::new(modulus.clone()).ok().filter(|it| it.form().is_some()) else {
        return Ok(None);
    };
    let modulus = modulus.with_arithmetic(crate::arithmetic_for_rings);
    let on_gpu = worker.gpu_shape(2 * bits)?.is_some();
    let multiplier = match &mut worker.gpu {
        Some(_) if on_gpu && exponent.bit_len() < LEAST_EXPONENT_BITS[1] => return Ok(None),
        Some(gpu) if on_gpu => &mut gpu.multiplier,
        _ => &mut *worker.cpu,
    };
    // Barrett's way takes more than two whole products.
    let most_seconds = multiplier.shape(2 * bits as u64).map_or(0.0, |it| 2.0 * it.seconds());
    let table = 1 << (WeightedRing::WIDEST_WINDOW - 1);
    let plan = Plan::for_modulus(multiplier.device(), &modulus, &RingOptions::default());
    Ok(plan.ok().filter(|plan| {
        plan.estimated_seconds() < most_seconds
            && plan.memory_bytes(table + 2) <= multiplier.shapes.memory_bytes
    }))
}

/// The table stays in registers. The running power goes to the host and back once for each chain.
struct WeightedRing<'w, 'a, 'o> {
    worker: &'w mut Worker<'a, 'o>,
    ring: ModularRing,
    x: Register,
}

impl Ring for WeightedRing<'_, '_, '_> {
    type Residue = UBig;
    type Ready = Register;
    const WIDEST_WINDOW: usize = 4;

    fn ready(&mut self, x: UBig) -> Result<Register> {
        let register = self.ring.register()?;
        self.ring.write(register, &x)?;
        self.ring.run(&[Operation::Transform(register)])?;
        Ok(register)
    }

    fn chain(&mut self, start: UBig, factors: &[Option<&Register>]) -> Result<UBig> {
        let (x, bits) = (self.x, self.ring.exponent() as usize);
        self.ring.write(x, &start)?;
        for factors in factors.chunks(chain_length(bits)) {
            self.worker.count(factors.len() * WORK_PER_BIT * bits)?;
            let product = |factor: &Option<&Register>| Operation::Multiply {
                to: x,
                left: x.into(),
                right: factor.map_or(x, |it| *it).into(),
                multiplier: 1,
            };
            self.ring.run(&Vec::from_iter(factors.iter().map(product)))?;
        }
        Ok(self.ring.read(x)?)
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;

    use super::*;
    use crate::context::Context;
    use crate::progress::{Meter, Reporter};
    use crate::{Options, Silent};

    #[test]
    fn special_forms_take_the_ring_and_others_do_not() {
        let options = Options { threads: Some(1), ..Options::default() };
        let (mut context, meter, mut reporter) =
            (Context::new(&options), Meter::new(1.0), Reporter::new(Silent));
        let worker = &mut Worker::new(&mut context, &meter, &mut reporter, false);
        let oracle = |x: &UBig| BigUint::from_bytes_le(&x.to_le_bytes());
        let (power, exponent) = (UBig::ONE << 9000, UBig::from(7u8).pow(110));
        for modulus in [&power - 1u8, &power + 1u8, &power * 1155u16 - 1u8, &power * 3u8 + 7u8] {
            for base in [UBig::from(3u8), UBig::from(5u8).pow(3000), &modulus - 1u8] {
                let found = pow_mod(worker, &base, &exponent, &modulus).unwrap().unwrap();
                assert!(
                    oracle(&found) == oracle(&base).modpow(&oracle(&exponent), &oracle(&modulus))
                );
            }
        }
        assert!(plan(worker, &exponent, &UBig::from(3u8).pow(6000)).unwrap().is_none());
    }
}
