//! The kernels on every GPU device here, under Oclgrind, and through other cards' compilers.
//!
//! PoCL takes about a second for each kernel, so a few plans are chosen to reach every path.

use std::process::Command;

use residuum_device::testing::{cards, gpus};
use residuum_device::{Device, GpuInfo};
use residuum_lanes::record::{Kernel, OpenClTarget, PtxTarget};
use residuum_lanes::simd::Level;
use residuum_lanes::testing::{assemble, compile_for_amd, is_installed};
use residuum_ntt::{Error, Ntt, NttOptions, Order, PrimeSearch, Sign};

use super::oracle::{By, Case, GOLDILOCKS};

/// Checks a case as if each device had only this much shared memory, which makes short transforms
/// take several passes.
fn check(case: Case, shared_bytes: u32, by: By) {
    for gpu in gpus() {
        case.check(&Device::Gpu(GpuInfo { shared_bytes, ..gpu }), Level::widest(), by);
    }
}

#[test]
fn small_two_passes_of_pairs() {
    check(Case::new((31, false), 1 << 9, 2), 1 << 10, By::Laws);
}

#[test]
fn small_three_passes_with_an_odd_factor() {
    check(Case::new((62, false), 3 << 9, 1), 1 << 10, By::Laws);
}

#[test]
fn small_batches_share_a_block() {
    check(Case::new((30, false), 5 << 4, 3), 4 << 10, By::Definition);
}

#[test]
fn the_shortest_lengths_are_the_naive_ones() {
    for (width, length, variant) in [(64, 1, 1), (32, 7, 1)] {
        let case = Case { products: length < 7, ..Case::new((width, false), length, variant) };
        check(case, 4 << 10, By::Definition);
    }
}

#[test]
fn limbs_of_24_bits_are_the_naive_ones() {
    for (bits, length, variant) in [(24, 4, 1), (48, 4, 1), (72, 3, 0), (96, 2, 1)] {
        let case = Case { products: bits == 96, ..Case::new((bits, true), length, variant) };
        check(case, 4 << 10, By::Definition);
    }
}

/// With the stages of sixteen and of eight that a card gets, and more blocks than one launch takes.
#[test]
fn babybear_and_goldilocks_on_their_widest_stages() {
    for gpu in gpus() {
        let card = GpuInfo { is_processor: false, compute_units: 1, shared_bytes: 3 << 10, ..gpu };
        for (q, bits, length) in [(0x7800_0001, 31, 1 << 16), (GOLDILOCKS, 64, 1 << 15)] {
            let case = Case { q, products: false, ..Case::new((bits, false), length, 0) };
            case.check(&Device::Gpu(card.clone()), Level::widest(), By::Laws);
        }
    }
}

/// Sums and products whose limbs sit at every carry.
#[test]
fn goldilocks_at_the_ends_of_its_limbs() {
    let halves = [0, 1, 2, 1 << 31, (1 << 32) - 2, (1 << 32) - 1_u64];
    let all = halves.iter().flat_map(|high| halves.map(|low| high << 32 | low));
    let edges: Vec<_> = all.filter(|&x| u128::from(x) < GOLDILOCKS).collect();
    let a: Vec<_> = edges.iter().flat_map(|&x| edges.iter().flat_map(move |&y| [x, y])).collect();
    let b: Vec<_> = a.chunks(2).flat_map(|pair| [pair[1], pair[1]]).collect();
    let results = |device| {
        let ntt = Ntt::new(&device, GOLDILOCKS as u64, 2, &NttOptions::default()).unwrap();
        let [mut product, mut spectrum, mut back] = [&a; 3].map(Vec::clone);
        ntt.multiply(&mut product, &b).unwrap();
        ntt.forward(&mut spectrum).unwrap();
        ntt.inverse(&mut back).unwrap();
        [product, spectrum, back]
    };
    for gpu in gpus() {
        // The processor takes this prime as it takes any other.
        let small = GpuInfo { shared_bytes: 1 << 10, ..gpu };
        assert!(results(Device::Gpu(small)) == results(Device::cpu(Some(1))));
    }
}

#[test]
fn residues_are_joined_on_the_device_that_has_them() {
    let devices = gpus().into_iter().map(Device::Gpu).chain([Device::cpu(Some(1))]);
    let (primes, usual) = ([7681_u32, 12289, 40961], NttOptions::default());
    let numbers = [0, 1, 7680, 7681, 123_456_789_012, 7681 * 12289 * 40961 - 1_u64];
    let host = Ntt::new(&Device::cpu(Some(1)), primes[0], 1, &usual).unwrap();
    for device in devices {
        let mut digits = Vec::new();
        for q in primes {
            let ntt = Ntt::new(&device, q, 1, &usual).unwrap();
            let mut values = ntt.upload(&numbers.map(|x| (x % u64::from(q)) as u32)).unwrap();
            digits.iter().for_each(|lower| ntt.lift_resident(&mut values, lower).unwrap());
            digits.push(values);
        }
        let mut left = numbers;
        for (digits, q) in digits.iter().zip(primes.map(u64::from)) {
            assert_eq!(digits.to_vec().unwrap(), left.map(|x| (x % q) as u32));
            left = left.map(|x| x / q);
        }
        let refused = matches!(host.forward_resident(&mut digits[0]), Err(Error::OtherDevice(_)));
        assert_eq!(refused, matches!(device, Device::Gpu(_)));
    }
}

/// Runs the small cases above in a child process, with Oclgrind as its only device.
#[test]
fn oclgrind_finds_no_race() {
    const LIBRARY: &str = "/usr/lib/oclgrind/liboclgrind-rt.so";
    if !is_installed("Oclgrind", std::path::Path::new(LIBRARY).exists()) {
        return;
    }
    let run = Command::new(std::env::current_exe().unwrap())
        .args(["gpu::small_", "--test-threads=1"])
        .env("OPENCL_DYLIB_PATH", LIBRARY)
        .envs([("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNIFORM_WRITES", "1")])
        .envs([("RESIDUUM_REQUIRE_TOOLS", "1"), ("RESIDUUM_KERNEL_CACHE", "0")])
        .env("CUDA_VISIBLE_DEVICES", "")
        .output()
        .unwrap();
    let [results, complaints] = [&run.stdout, &run.stderr].map(|it| String::from_utf8_lossy(it));
    let passed = run.status.success() && results.contains("3 passed");
    assert!(passed && complaints.is_empty(), "{results}{complaints:.3000}");
}

fn card(compute_units: u32, shared_bytes: u32, max_threads: u32) -> GpuInfo {
    let (shared_bytes_per_unit, card) = (shared_bytes + 1024, cards::data_centre());
    GpuInfo { compute_units, max_threads, shared_bytes, shared_bytes_per_unit, ..card }
}

/// The kernels whose names start with `prefix`.
fn kernels(card: GpuInfo, q: u128, levels: u32, prefix: &str) -> Vec<Kernel> {
    let options = NttOptions { order: Order::BitReversed, ..NttOptions::default() };
    let all = residuum_ntt::testing::kernels(&card, q, 1 << levels, &options).unwrap();
    all.into_iter().filter(|kernel| kernel.name().starts_with(prefix)).collect()
}

#[test]
fn every_length_has_tiles_that_fit_every_card() {
    let cards = [card(132, 227 << 10, 1024), card(20, 48 << 10, 1024), card(8, 32 << 10, 256)];
    let lengths = (1..=15).step_by(2).flat_map(|odd| (0..=30).map(move |levels| odd << levels));
    for length in lengths.filter(|&length| length <= residuum_ntt::MAX_LENGTH) {
        for bits in [32, 64, 96] {
            let mut primes = PrimeSearch::new(bits, length as u64, Sign::PlusOne, false).unwrap();
            let Some(prime) = primes.next() else { continue };
            for card in &cards {
                let mut roots = 1;
                for (tile, span, shared) in
                    residuum_ntt::testing::tiles(card, prime.q, length).unwrap()
                {
                    let fits = shared <= card.shared_bytes && tile.threads <= card.max_threads;
                    let reads_sectors =
                        span == 1 || tile.width * bits.next_power_of_two().max(64) >= 256;
                    let tiles = tile.roots == roots && span.is_multiple_of(tile.width);
                    assert!(fits && reads_sectors && tiles, "{length}, {bits} bits: {tile:?}");
                    roots *= tile.length;
                }
            }
        }
    }
}

#[test]
fn long_transforms_take_few_passes_and_assemble() {
    for (q, levels, passes) in
        [(0x7800_0001, 20, 2), (0x7800_0001, 24, 2), (GOLDILOCKS, 20, 2), (GOLDILOCKS, 24, 3)]
    {
        let kernels = kernels(card(132, 227 << 10, 1024), q, levels, "ntt_forward");
        assert_eq!(kernels.len(), passes);
        for kernel in kernels {
            assemble(kernel.to_ptx(PtxTarget { sm: 90, version: (7, 8) }), 90);
        }
    }
}

#[test]
fn a_long_transform_compiles_for_amd() {
    for kernel in kernels(card(60, 64 << 10, 256), 0x7800_0001, 22, "ntt_inverse") {
        compile_for_amd(&kernel.to_opencl(OpenClTarget { nvidia: false }), "gfx906");
    }
}

/// A caller's buffer has no room for a last block to run into.
#[test]
fn buffers_of_any_number_of_transforms() {
    let (q, options) =
        (998_244_353_u32, NttOptions { order: Order::BitReversed, ..NttOptions::default() });
    let mut random = fastrand::Rng::with_seed(3);
    for gpu in gpus() {
        let devices = [Device::Gpu(GpuInfo { shared_bytes: 4 << 10, ..gpu }), Device::cpu(Some(1))];
        let [ntt, host] = devices.map(|device| Ntt::new(&device, q, 4, &options).unwrap());
        let queue = ntt.queue().unwrap();
        for len in [0, 4, 1024, 2060] {
            let [mut a, b] = [(); 2].map(|()| Vec::from_iter((0..len).map(|_| random.u32(..q))));
            let [x, y] = [&a, &b].map(|values| queue.upload(values).unwrap());
            ntt.convolve_buffer(&x, &y)
                .and(ntt.multiply_buffer(&x, &x))
                .and(ntt.forward_buffer(&x))
                .unwrap();
            host.convolve(&mut a, &b).unwrap();
            let copy = a.clone();
            host.multiply(&mut a, &copy).and(host.forward(&mut a)).unwrap();
            assert!(ntt.upload_buffer(&x).unwrap().to_vec().unwrap() == a, "{len}");
        }
        let partial = ntt.inverse_buffer(&queue.allocate(6).unwrap());
        assert!(matches!(partial, Err(Error::PartialBatch { values: 6, length: 4 })));
    }
}
