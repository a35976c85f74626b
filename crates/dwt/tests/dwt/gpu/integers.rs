//! The kernels that carry through limbs on the card.

use dashu_int::UBig;
use num_bigint::BigUint;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use residuum_device::testing::gpus;
use residuum_device::{CopyThreads, Device};
use residuum_dwt::backend::Backend;
use residuum_dwt::gpu::kernels::linear;
use residuum_dwt::gpu::kernels::scan::ScanPass;
use residuum_dwt::gpu::run::integers::IntegerBackend;
use residuum_dwt::plan::Layout;
use residuum_dwt::{Engine, Operands};
use residuum_lanes::record::{OpenClTarget, PtxTarget};
use residuum_lanes::testing::{assemble, compile_for_amd};

#[test]
fn the_kernels_compile_for_cards() {
    let passes = [ScanPass::kernel, linear::sum].map(|kernel| ScanPass::ALL.map(kernel));
    for kernel in passes.into_iter().flatten().chain([linear::shift(), linear::summary()]) {
        assemble(kernel.to_ptx(PtxTarget { sm: 90, version: (7, 8) }), 90);
        compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), "gfx906");
    }
}

/// No product is launched, so a length that takes three passes of the scan is quick.
#[test]
fn carries_cross_any_run_of_zeros_or_ones_and_wrap_round() {
    let (mut rng, words) = (TestRng::deterministic_rng(RngAlgorithm::ChaCha), 1 << 19);
    let bits = 33 * u64::from(words) + 64 * 1001;
    let modulus = (BigUint::from(1_u8) << bits) - 1_u8;
    for gpu in gpus() {
        let device = Device::Gpu(gpu.clone());
        let plan =
            crate::oracle::plan_of(&device, bits, Engine::Ntt, Operands::Any, words).unwrap();
        let Layout::Gpu(layout) = &plan.layout else { panic!("{plan}") };
        let copy_threads = CopyThreads::new(3);
        let mut card = IntegerBackend::open(&plan.encoding, layout, &gpu, &copy_threads).unwrap();
        assert!(!card.slots.kernels().concat().contains(&"columns_fused".to_owned()));
        (0..2).for_each(|_| card.slots.add_slot().unwrap());

        let mut bytes = vec![0; bits as usize / 8];
        rng.fill_bytes(&mut bytes);
        let (random, one) = (BigUint::from_bytes_le(&bytes), BigUint::from(1_u8));
        let mut runs = || {
            let ones = |_| (&one << (rng.next_u64() % bits)) - 1_u8;
            (0..5).map(ones).fold(BigUint::ZERO, |all, ones| all ^ ones)
        };
        let sums =
            [runs(), runs(), &modulus - 1_u8, BigUint::ZERO, one.clone(), &one << (bits - 1)];
        for sum in sums {
            for term in [&random, &modulus, &runs()] {
                card.slots.write(0, 0, &term.to_u64_digits()).unwrap();
                let rest = if sum < *term { &sum + &modulus - term } else { &sum - term };
                card.slots.write(1, 0, &rest.to_u64_digits()).unwrap();
                card.add(0, [0, 1]).unwrap();
                card.settle(0).unwrap();
                let read = |count| {
                    let mut limbs = vec![7; 9];
                    card.read(count, &mut limbs).unwrap();
                    BigUint::from_bytes_le(&UBig::from_words(&limbs).to_le_bytes())
                };
                assert!(read(usize::MAX) == sum);
                card.take(1, 1000, 200_000).unwrap();
                card.settle(1).unwrap();
                assert!(read(200_009) == (&sum >> 64_000) & ((&one << 12_800_000) - 1_u8));
            }
        }
    }
}
