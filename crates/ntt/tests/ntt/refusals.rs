//! Bad requests get errors that say why, and change nothing.

use residuum_device::Classify;
use residuum_device::Device;
use residuum_ntt::{Error, Ntt, NttOptions, Value, Wrap};

fn plan<T: Value>(modulus: T, length: usize, options: NttOptions) -> Result<Ntt<T>, Error> {
    Ntt::new(&Device::cpu(Some(2)), modulus, length, &options)
}

fn message<T: std::fmt::Debug>(refused: Result<T, Error>) -> String {
    let error = refused.unwrap_err();
    assert!(error.is_bad_request());
    error.to_string()
}

#[test]
fn a_modulus_must_be_an_odd_prime_that_fits() {
    let (usual, limbs) =
        (NttOptions::default(), NttOptions { limbs24: true, ..Default::default() });
    // The last two pass Miller and Rabin's test to the base 2.
    for modulus in [0, 1, 2, 4, u128::MAX, 2047, (1 << 64) + 1] {
        assert_eq!(
            message(plan(modulus, 1, usual)),
            format!("the modulus {modulus} is not an odd prime")
        );
    }
    assert!(message(plan(998_244_353_u32, 4, limbs)).contains("more than the 24 bits"));
    assert!(message(plan((1_u64 << 61) - 1, 2, limbs)).contains("more than the 48 bits"));
    assert!(message(plan((1_u128 << 107) - 1, 2, usual)).contains("more than the 96 bits"));
}

#[test]
fn a_length_must_have_its_root() {
    let usual = NttOptions::default();
    for length in [0, 17, 21 << 4, 1 << 31, usize::MAX] {
        assert!(matches!(plan(998_244_353_u32, length, usual), Err(Error::Length(_))));
    }
    assert!(plan(7681_u32, 512, usual).is_ok());
    assert_eq!(
        message(plan(7681_u32, 512, NttOptions { wrap: Wrap::Negacyclic, ..usual })),
        "the prime 7681 has no root of unity of order 1024, which does not divide 7680 = 15 · 2^9"
    );
    for root in [0, 1, 16, 2, 4 + 17] {
        let options = NttOptions { root: Some(root), ..usual };
        assert!(matches!(plan(17_u32, 4, options), Err(Error::WrongRoot { order: 4, .. })));
    }
}

#[test]
fn values_must_be_whole_batches_of_residues() {
    let ntt = plan(7681_u64, 64, NttOptions::default()).unwrap();
    let good = vec![7680; 1 << 16];
    for (index, value) in [(0, 7681), (good.len() - 1, u64::MAX)] {
        let (mut bad, mut values) = (good.clone(), good.clone());
        bad[index] = value;
        let expected = format!("the value {value} at index {index} is not below the modulus 7681");
        assert_eq!(message(ntt.convolve(&mut values, &bad)), expected);
        assert_eq!(message(ntt.upload(&bad)), expected);
        assert_eq!(message(ntt.inverse(&mut bad)), expected);
        bad[index] = 7680;
        assert!(values == good && bad == good);
    }
    assert!(matches!(ntt.forward(&mut [0; 65]), Err(Error::PartialBatch { .. })));
    assert!(matches!(ntt.multiply(&mut [0; 64], &[]), Err(Error::Mismatch(64, 0))));
    assert!(matches!(ntt.upload(&good).unwrap().download(&mut []), Err(Error::Mismatch(0, _))));
}

#[test]
fn an_empty_batch_is_no_error() {
    let devices = residuum_device::testing::gpus().into_iter().map(Device::Gpu);
    for device in devices.chain([Device::cpu(Some(2))]) {
        let ntt = Ntt::new(&device, 17_u32, 1, &NttOptions::default()).unwrap();
        ntt.forward(&mut []).unwrap();
        let [mut values, other] = [(); 2].map(|()| ntt.upload(&[]).unwrap());
        ntt.multiply_resident(&mut values, &other).unwrap();
        assert!(values.to_vec().unwrap().is_empty());
    }
}

#[test]
fn resident_values_keep_to_their_prime() {
    let [small, large] = [17_u32, 97].map(|q| plan(q, 4, NttOptions::default()).unwrap());
    let [mut low, mut high] = [&small, &large].map(|ntt| ntt.upload(&[1, 2, 3, 4]).unwrap());
    for refused in [
        small.forward_resident(&mut high),
        large.convolve_resident(&mut high, &low),
        small.lift_resident(&mut low, &high),
    ] {
        assert!(matches!(refused, Err(Error::OtherModulus { .. })));
    }
}
