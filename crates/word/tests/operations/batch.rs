//! Batches as a caller sees them, and the range checks.

use std::panic::catch_unwind;

use residuum_device::{Device, testing};
use residuum_lanes::{Scalar, U32Lanes};
use residuum_word::{
    Barrett, Batch, BufferOperation, Error, Limbs24, Montgomery, Shoup, Wide, ops,
};

fn devices() -> impl Iterator<Item = Device> {
    [Device::cpu(Some(3))].into_iter().chain(testing::gpus().into_iter().map(Device::Gpu))
}

#[test]
fn slices_of_any_length_come_back_in_order() {
    let mut random = fastrand::Rng::with_seed(1);
    for device in devices() {
        let batch = Batch::new(&device).unwrap();
        // The last takes two launches, and several threads.
        for len in [0, 1, 129, (1 << 17) + 5] {
            let [a, b] = [(); 2].map(|()| Vec::from_iter((0..len).map(|_| random.u64(..))));
            let n = random.u64(2..) >> 3 << 1;
            let product = |(&a, &b)| (u128::from(a) * u128::from(b) % u128::from(n)) as u64;
            let expected: Vec<_> = a.iter().zip(&b).map(product).collect();
            assert!(batch.mul_mod(&a, &b, n).unwrap() == expected, "{len} on {device}");
        }
        let prime = (1_u128 << 127) - 1;
        let powers = batch.pow_mod(&[3, u128::MAX, 0, 2], &[prime - 1, 5, 0, 130], prime);
        assert_eq!(powers.unwrap(), [1, 1, 1, 8]);
        let divided = batch.divide(&[[7_u64, 0], [0, 1], [0, 3]], 3).unwrap();
        assert_eq!(divided, [Some((2, 1)), Some((u64::MAX / 3, 1)), None]);
    }
}

#[test]
fn bad_operands_are_refused_by_name() {
    let batch = Batch::new(&Device::cpu(None)).unwrap();
    assert!(matches!(batch.mul_mod(&[1_u64], &[1, 2], 5), Err(Error::Lengths(1, 2))));
    assert!(matches!(batch.mul_mod(&[1_u64], &[1], 0), Err(Error::Zero("modulus"))));
    assert!(matches!(batch.divide(&[[1_u64, 0]], 0), Err(Error::Zero("divisor"))));
    let error = batch.map::<ops::MontgomeryNew<2>>(&[7.into(), 8.into()]).err().unwrap();
    let message = "operand 1 of montgomery64_new is out of range: Prepares an odd modulus n.";
    assert_eq!(error.to_string(), message);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds assert ranges")]
fn debug_builds_assert_ranges() {
    fn word(value: u64) -> Wide<Scalar, 2> {
        value.into()
    }
    let mistakes: [fn(); 9] = [
        || _ = (1_u32 << 24).mul24(1),
        || _ = 1_u32.mul24_wide(1 << 24),
        || _ = Limbs24::new(Scalar, [0, 1 << 24]),
        || _ = Montgomery::new(word(8)),
        || _ = Montgomery::new(word(7)).mul(word(u64::MAX), word(8)),
        || _ = Barrett::new(word(8)).mul(word(8), word(1)),
        || _ = Shoup::new(word(1), word(1 << 63)).apply_lazy(word(1)),
        || _ = word(7).add_mod(word(1), word(7)),
        || _ = Wide::divide_fitting([word(0), word(7)], word(7)),
    ];
    for (index, mistake) in mistakes.into_iter().enumerate() {
        let message = catch_unwind(mistake).unwrap_err().downcast::<String>().unwrap();
        assert!(message.starts_with("out of range"), "mistake {index}: {message}");
    }
}

#[test]
fn buffers_give_what_slices_do() {
    let mut random = fastrand::Rng::with_seed(2);
    let limbs =
        |words: &[u64]| Vec::from_iter(words.iter().flat_map(|&it| [it as u32, (it >> 32) as u32]));
    let (host, n) = (Batch::new(&Device::cpu(Some(1))).unwrap(), random.u64(..) >> 3 << 1);
    let [a, b] =
        [(); 2].map(|()| Vec::from_iter((0..300).map(|_| random.u64(..) >> random.u8(..9))));
    let inverses = host
        .map::<ops::InverseMod<2>>(&Vec::from_iter(a.iter().map(|it| ((it % n).into(), n.into()))));
    let divided = host.divide(&Vec::from_iter(a.iter().zip(&b).map(|(&a, &b)| [a, b])), n).unwrap();
    let (quotients, remainders): (_, Vec<_>) =
        divided.iter().map(|it| it.unwrap_or((u64::MAX, u64::MAX))).unzip();
    let inverses = Vec::from_iter(inverses.unwrap().into_iter().map(u64::from));
    for gpu in testing::gpus() {
        let batch = Batch::new(&Device::Gpu(gpu)).unwrap();
        let queue = batch.queue().unwrap();
        let read = |buffer| {
            let mut found = vec![0; 2 * a.len()];
            queue.read(buffer, 0, &mut found).map(|()| found).unwrap()
        };
        let [x, y] = [&a, &b].map(|words| queue.upload(&limbs(words)).unwrap());
        for most in [u64::MAX, u64::MAX / 8 * 7, 0] {
            let expected = a.iter().position(|&it| it > most);
            assert_eq!(batch.first_above(&x, &limbs(&[most])).unwrap(), expected);
        }
        for (operation, expected) in [
            (BufferOperation::Multiply(&y), &host.mul_mod(&a, &b, n).unwrap()),
            (BufferOperation::Power(&y), &host.pow_mod(&a, &b, n).unwrap()),
            (BufferOperation::Invert, &inverses),
            (BufferOperation::Divide(&y), &quotients),
        ] {
            queue.write(&x, 0, &limbs(&a)).unwrap();
            batch.run_in_buffers::<2>(&x, operation, n.into()).unwrap();
            assert!(read(&x) == limbs(expected), "{operation:?}");
        }
        assert!(read(&y) == limbs(&remainders));
        assert!(matches!(host.first_above(&x, &[0]), Err(Error::NoGpu)));
    }
}
