//! Cards that the planners must serve. Those of OpenCL are written as their drivers report them,
//! and then corrected as a real one is. Of all these only the H100 has run Residuum.

use crate::architecture::Family;
use crate::{Api, Architecture, Fp64, GpuInfo, Vendor};

/// Through CUDA: the model, its compute capability, multiprocessors, boost MHz, GiB, L2 in KiB and
/// GB/s, from Wikipedia's list of NVIDIA's GPUs as github.com/voidful/gpu-info-api has it. Shared
/// memory follows from the capability.
#[rustfmt::skip]
const GEFORCE: [(&str, [u32; 6]); 9] = [
    ("GTX 1080 Ti", [61, 28, 1582, 11, 2816, 484]),
    ("RTX 2060", [75, 30, 1680, 6, 3 << 10, 336]),
    ("RTX 2080 Ti", [75, 68, 1545, 11, 5632, 616]),
    ("RTX 3060", [86, 28, 1777, 12, 3 << 10, 360]),
    ("RTX 3090", [86, 82, 1695, 24, 6 << 10, 936]),
    ("RTX 4070", [89, 46, 2475, 12, 36 << 10, 504]),
    ("RTX 4080", [89, 76, 2505, 16, 64 << 10, 717]),
    ("RTX 4090", [89, 128, 2520, 24, 72 << 10, 1008]),
    ("RTX 5090", [120, 170, 2407, 32, 96 << 10, 1792]),
];

const ROCM: &str = "AMD Accelerated Parallel Processing (HSA1.1,LC)";
const WINDOWS: &str = "AMD Accelerated Parallel Processing (PAL,LC)";
const NEO: &str = "Intel(R) OpenCL Graphics";

/// The board and chip, the driver, and its compute units, MHz, GiB, cache and local memory in KiB.
///
/// Units, memory and the L1 cache are from ROCm's `gpu-arch-specs.rst`, and clock rates follow from
/// the FLOPS in FluidX3D's table of devices. ROCm/clr halves RDNA's units and reports L1 as the
/// cache (`rocdevice.cpp`); on Windows it reports 16 KiB, and before RDNA gives a group 32 KiB
/// (`palsettings.cpp`). Mesa's rusticl reports no cache (`api/device.rs`).
#[rustfmt::skip]
const RADEON: [(&str, &str, [u32; 5]); 9] = [
    ("Radeon RX 580 Series Ellesmere", WINDOWS, [36, 1411, 4, 16, 32]),
    ("AMD Radeon VII gfx906:sramecc+:xnack-", ROCM, [60, 1801, 16, 16, 64]),
    ("AMD Radeon RX 5700 XT gfx1010:xnack-", WINDOWS, [20, 1905, 8, 16, 64]),
    ("AMD Radeon RX 6700 XT gfx1031", WINDOWS, [20, 2581, 12, 16, 64]),
    ("AMD Radeon RX 6800 XT (radeonsi, navi21, LLVM 19.1.7)", "rusticl", [72, 2250, 16, 0, 64]),
    ("AMD Radeon RX 7600 gfx1102", WINDOWS, [16, 2655, 8, 16, 64]),
    ("AMD Radeon RX 7900 XTX gfx1100", ROCM, [48, 2500, 24, 32, 64]),
    ("AMD Radeon RX 9070 XT gfx1201", ROCM, [32, 2970, 16, 32, 64]),
    ("AMD Radeon 780M gfx1103", WINDOWS, [6, 2700, 8, 16, 64]),
];

/// The model, the figures as for [`RADEON`], the IP version, the most threads of a group, and
/// whether it has FP64.
///
/// The UHD 630 and B580 are as their owners' runs of OpenCL-Benchmark print them. The others have
/// FluidX3D's FLOPS and memory, and the versions and caches in intel/compute-runtime (`platforms.h`,
/// `hw_info_*.cpp`); the A770's cache is what an A750 prints.
#[rustfmt::skip]
const INTEL: [(&str, [u32; 5], [u32; 3], bool); 5] = [
    ("Intel(R) UHD Graphics 630", [24, 1200, 6, 768, 64], [9, 2, 256], true),
    ("Intel(R) UHD Graphics 770", [32, 1600, 30, 1920, 64], [12, 2, 512], false),
    ("Intel(R) Iris(R) Xe Graphics", [96, 1250, 13, 3840, 64], [12, 0, 512], false),
    ("Intel(R) Arc(TM) A770 Graphics", [512, 2400, 16, 16 << 10, 64], [12, 55, 1024], false),
    ("Intel(R) Arc(TM) B580 Graphics", [160, 2850, 12, 18 << 10, 128], [20, 1, 1024], true),
];

/// The cards that volunteers own, with integrated graphics among them.
pub fn of_volunteers() -> Vec<GpuInfo> {
    let geforce = GEFORCE.map(|(model, [capability, units, clock_mhz, gib, l2_kib, speed])| {
        let [shared_bytes, shared_bytes_per_unit] = match capability {
            61 => [48 << 10, 96 << 10],
            75 => [64 << 10, 64 << 10],
            _ => [99 << 10, 100 << 10],
        };
        GpuInfo {
            name: format!("NVIDIA GeForce {model}"),
            memory_bytes: u64::from(gib) << 30,
            max_buffer_bytes: u64::from(gib) << 30,
            memory_gb_per_second: Some(speed),
            compute_units: units,
            architecture: Architecture::nvidia(capability, Fp64::Slow),
            clock_mhz,
            shared_bytes,
            shared_bytes_per_unit,
            l2_bytes: u64::from(l2_kib) << 10,
            fp64: Fp64::Slow,
            ..data_centre()
        }
    });
    let radeon = RADEON.map(|(name, driver, figures)| {
        let family = Family { is_integrated: name.contains("780M"), ..Family::default() };
        reported(Vendor::Amd, name, driver, figures).corrected(family)
    });
    let intel = INTEL.map(|(name, figures, [major, minor, max_threads], has_fp64)| {
        let fp64 = if has_fp64 { Fp64::Slow } else { Fp64::Absent };
        let (ip_version, is_integrated) = (Some(major << 22 | minor << 14), !name.contains("Arc"));
        let card = reported(Vendor::Intel, name, NEO, figures);
        let card = GpuInfo { max_threads, max_buffer_bytes: 3 << 30, fp64, ..card };
        card.corrected(Family { ip_version, is_integrated, capability: None })
    });
    // From `device.cpp` in microsoft/OpenCLOn12.
    let layered =
        reported(Vendor::Nvidia, "NVIDIA GeForce RTX 4070", "OpenCLOn12", [1, 12, 12, 0, 32]);
    let layered = GpuInfo { max_threads: 1024, fp64: Fp64::Absent, ..layered };
    let all = [&geforce[..], &radeon, &intel, &[layered.corrected(Family::default())]].concat();
    let numbered = |(index, card)| GpuInfo { identifier: format!("card-{index}"), ..card };
    all.into_iter().enumerate().map(numbered).collect()
}

/// The first of the [volunteers' cards](of_volunteers) that has `part` in its name or its driver's.
pub fn named(part: &str) -> GpuInfo {
    let is_wanted = |card: &GpuInfo| card.name.contains(part) || card.driver.contains(part);
    of_volunteers().into_iter().find(is_wanted).expect("there is such a card")
}

fn reported(vendor: Vendor, name: &str, driver: &str, figures: [u32; 5]) -> GpuInfo {
    let [compute_units, clock_mhz, gib, cache_kib, local_kib] = figures;
    GpuInfo {
        api: Api::OpenCl,
        name: name.into(),
        vendor,
        driver: driver.into(),
        memory_bytes: u64::from(gib) << 30,
        // AMD's drivers allow 85%.
        max_buffer_bytes: (u64::from(gib) << 30) / 20 * 17,
        memory_gb_per_second: None,
        compute_units,
        clock_mhz,
        max_threads: 256,
        shared_bytes: local_kib << 10,
        shared_bytes_per_unit: 0,
        l2_bytes: u64::from(cache_kib) << 10,
        ..data_centre()
    }
}

/// An H100.
pub fn data_centre() -> GpuInfo {
    GpuInfo {
        api: Api::Cuda,
        index: 0,
        identifier: String::new(),
        name: "data centre".into(),
        vendor: Vendor::Nvidia,
        driver: String::new(),
        is_processor: false,
        memory_bytes: 79 << 30,
        max_buffer_bytes: 79 << 30,
        memory_gb_per_second: Some(3352),
        compute_units: 132,
        architecture: Architecture::nvidia(90, Fp64::Fast),
        clock_mhz: 1980,
        max_threads: 1024,
        shared_bytes: 227 << 10,
        shared_bytes_per_unit: 228 << 10,
        l2_bytes: 50 << 20,
        fp64: Fp64::Fast,
        uuid: None,
        pci_address: None,
        context: 0,
        partners: Vec::new(),
    }
}

/// A home card of NVIDIA's, with slow FP64.
pub fn gaming() -> GpuInfo {
    named("RTX 3090")
}

/// An AMD card with fast FP64.
pub fn radeon() -> GpuInfo {
    named("Radeon VII")
}

/// No real card, but the least that OpenCL lets one have, except for memory.
pub fn least() -> GpuInfo {
    let card = reported(Vendor::Other, "least", "", [8, 1000, 16, 0, 32]);
    GpuInfo { fp64: Fp64::Absent, ..card }.corrected(Family::default())
}
