//! Numbers that stay on a card against `num-bigint`, and the residue that guards them.

use dashu_int::Sign;
use num_bigint::{BigInt, BigUint};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use residuum_device::testing::gpus;
use residuum_device::{Classify, Device, ErrorClass, GpuInfo};
use residuum_dwt::product::shape::device_bytes;
use residuum_dwt::{Card, Error, Multiplier, ProductOptions, Resident};

fn cards() -> impl Iterator<Item = (Multiplier, Card, TestRng)> {
    gpus().into_iter().map(|gpu| {
        let options = ProductOptions { device_memory: Some(1 << 28) };
        let mut multiplier = Multiplier::new(&Device::Gpu(gpu), &options);
        let card = multiplier.card().unwrap();
        (multiplier, card, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
    })
}

fn ones(bits: u64) -> BigUint {
    (BigUint::from(1_u8) << bits) - 1_u8
}

/// Up to `most` bits, which are random or in long runs.
fn number(rng: &mut TestRng, most: u64) -> BigUint {
    let bits = [most, rng.next_u64() % (most + 1), most / 64 * 64][rng.next_u32() as usize % 3];
    let mut bytes = vec![0; bits.div_ceil(8) as usize];
    rng.fill_bytes(&mut bytes);
    match rng.next_u32() % 4 {
        0 => ones(bits),
        1 => (0..3).fold(ones(bits), |all, _| all ^ ones(rng.next_u64() % (bits + 1))),
        _ => BigUint::from_bytes_le(&bytes) & ones(bits),
    }
}

fn upload(card: &Card, number: &BigUint) -> Resident {
    card.upload(&number.to_u64_digits()).unwrap()
}

#[track_caller]
fn expect(found: Result<Resident, Error>, expected: BigUint) {
    let found = found.unwrap();
    assert!(found.most_bits() >= expected.bits());
    assert_eq!(found.bit_len().unwrap(), expected.bits());
    assert!(found.download().unwrap().as_words() == expected.to_u64_digits());
}

#[track_caller]
fn expect_signed(found: Result<(Sign, Resident), Error>, expected: BigInt) {
    let (sign, size) = found.unwrap();
    assert_eq!(sign == Sign::Negative, expected < BigInt::ZERO);
    expect(Ok(size), expected.into_parts().1);
}

/// The longest numbers take three passes of the scan, and many blocks for a residue.
#[test]
fn sums_and_shifts_are_right_at_any_length() {
    for (_, card, mut rng) in cards() {
        for most in [0, 1, 64, 65, 1024, 1100, 70_000].repeat(8).into_iter().chain([4_300_000; 3]) {
            let [a, b] = [(); 2].map(|()| number(&mut rng, most));
            let (x, [start, len]) =
                (upload(&card, &a), [(); 2].map(|()| rng.next_u64() % (most + 70)));
            for b in [b, &a + 1_u8, a.clone(), 1_u8.into()] {
                let y = upload(&card, &b);
                expect(x.add(&y), &a + &b);
                expect(x.add(&y).unwrap().sub(&x), b.clone());
                assert_eq!(x.compare(&y).unwrap(), a.cmp(&b));
                expect_signed(x.difference(&y), BigInt::from(a.clone()) - BigInt::from(b));
            }
            expect(card.power_of_two(start), ones(start) + 1_u8);
            expect(x.shl(start), &a << start);
            expect(x.slice(start..u64::MAX), &a >> start);
            expect(x.add(&x).unwrap().slice(start..start + len), (&a << 1 >> start) & ones(len));
        }
    }
}

#[test]
fn a_long_chain_needs_no_wait() {
    for (_, card, mut rng) in cards() {
        let mut a = number(&mut rng, 5000);
        let mut x = upload(&card, &a);
        for shift in 0..50 {
            x = x.shl(shift).unwrap().add(&x).unwrap().slice(3..4000).unwrap();
            a = (((&a << shift) + a) >> 3) & ones(3997);
        }
        expect(Ok(x), a);
    }
}

#[test]
fn products_and_their_shortfalls_are_right() {
    for (mut multiplier, card, mut rng) in cards() {
        for most in [0, 1, 200, 17_000, 33_000].repeat(4) {
            let [a, b, c] = [most, most, 33_000].map(|most| number(&mut rng, most));
            let ([x, y], product) = ([&a, &b].map(|it| upload(&card, it)), &a * &b);
            if most <= 17_000 {
                expect(multiplier.multiply_resident(&x, &y), product.clone());
                expect(multiplier.multiply_resident(&x, &x), &a * &a);
            }
            for near in [&product + &c, &product - (&c).min(&product), product.clone()] {
                let found = multiplier.shortfall(&upload(&card, &near), [&x, &y], 33_002);
                if near >= product {
                    expect(found, near - &product);
                } else {
                    assert!(matches!(found.unwrap().download(), Err(Error::Faulty { .. })));
                }
            }
        }
    }
}

/// There are more members than one launch takes on a processor.
#[test]
fn a_batch_is_taken_member_by_member() {
    fn members(batch: Resident) -> Vec<Resident> {
        if batch.members() == 1 {
            return vec![batch];
        }
        let [even, odd] = batch.unzip().map(members);
        even.into_iter().zip(odd).flat_map(<[_; 2]>::from).collect()
    }
    for (mut multiplier, card, mut rng) in cards() {
        let numbers = Vec::from_iter((0..128).map(|_| number(&mut rng, 4000)));
        let row =
            |number: &BigUint| number.iter_u64_digits().chain([0; 70]).take(70).collect::<Vec<_>>();
        let batch = card.upload_batch(&Vec::from_iter(numbers.iter().flat_map(row)), 70).unwrap();
        assert!(batch.download().is_err_and(|error| error.to_string().contains("batch")));
        let [x, y] = batch.unzip();
        let found = multiplier.multiply_resident(&x, &y).unwrap().add(&x.shl(77).unwrap()).unwrap();
        for (found, pair) in members(found).into_iter().zip(numbers.chunks(2)) {
            expect(Ok(found), &pair[0] * &pair[1] + (&pair[0] << 77));
        }
    }
}

#[test]
fn a_product_past_the_longest_transform_is_taken_in_parts() {
    for (gpu, (.., mut rng)) in gpus().into_iter().zip(cards()) {
        // A real card keeps numbers only beside far longer transforms.
        let device = Device::Gpu(GpuInfo { is_processor: true, ..gpu });
        let mut roomy = Multiplier::new(&device, &ProductOptions::default());
        let shape = roomy.shape(30_000).unwrap();
        let device_memory = Some(4 * device_bytes(&roomy.shapes.plan(shape).unwrap()));
        let mut multiplier = Multiplier::new(roomy.device(), &ProductOptions { device_memory });
        let card = multiplier.card().unwrap();
        for [a, b] in
            [[ones(51_200), ones(44_800)], [60_000, 50_000].map(|it| number(&mut rng, it))]
        {
            let [x, y] = [&a, &b].map(|it| upload(&card, it));
            expect(multiplier.multiply_resident(&x, &y), &a * &b);
            let found = multiplier.shortfall(&upload(&card, &(&a * &b + 5_u8)), [&x, &y], 70_000);
            expect(found, 5_u8.into());
        }
    }
}

#[test]
fn one_wrong_bit_spoils_all_that_follows_from_it_and_nothing_else() {
    for (mut multiplier, card, _) in cards() {
        let a = ones(9000) / 7_u8;
        let (good, bad) = (upload(&card, &a), upload(&card, &a));
        bad.damage(4321).unwrap();
        let later = bad.slice(8000..8500).unwrap().add(&good).unwrap();
        for ended in [
            bad.download().map(drop),
            later.bit_len().map(drop),
            bad.slice(0..64).unwrap().download().map(drop),
            good.sub(&good.shl(1).unwrap()).unwrap().bit_len().map(drop),
            bad.compare(&good).map(drop),
            good.shl(1).unwrap().compare(&bad).map(drop),
            multiplier.multiply_resident(&good, &bad).unwrap().download().map(drop),
            multiplier
                .shortfall(&upload(&card, &(&a * &a)), [&good, &bad], 20_000)
                .unwrap()
                .bit_len()
                .map(drop),
        ] {
            assert!(matches!(ended, Err(Error::Faulty { .. })));
        }
        for wrong in [0, a.bits() - 1, a.bits() + 1, a.bits() + 900] {
            let sum = good.add(&card.upload(&[]).unwrap()).unwrap();
            sum.misreport(wrong);
            assert!(matches!(sum.bit_len(), Err(Error::Faulty { .. })), "{wrong}");
        }
        expect(good.slice(5..99), (&a >> 5) & ones(94));
    }
}

#[test]
fn numbers_keep_within_their_memory_and_give_it_back() {
    for (mut multiplier, card, _) in cards() {
        let one = card.upload(&[1]).unwrap();
        for shift in [1 << 30, u64::MAX] {
            assert_eq!(one.shl(shift).err().unwrap().class(), ErrorClass::OutOfMemory);
        }
        for bits in [1 << 26, 1 << 29, 1 << 29] {
            assert_eq!(one.shl(bits).unwrap().bit_len().unwrap(), bits + 1);
        }
        assert!(
            !multiplier.expect(1 << 30, 0..=1000, None) && !multiplier.expect(0, 0..=1 << 30, None)
        );
    }
    let mut cpu = Multiplier::new(&Device::cpu(Some(1)), &ProductOptions::default());
    assert!(cpu.card().is_err() && !cpu.expect(0, 0..=1000, None));
}
