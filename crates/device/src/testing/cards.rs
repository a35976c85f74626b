//! Cards that the planners must serve, as their drivers describe them.

use crate::{Api, Fp64, GpuInfo, Vendor};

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
        compute_units: 132,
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
    GpuInfo {
        name: "gaming".into(),
        memory_bytes: 24 << 30,
        compute_units: 82,
        shared_bytes: 99 << 10,
        shared_bytes_per_unit: 100 << 10,
        l2_bytes: 6 << 20,
        fp64: Fp64::Slow,
        ..data_centre()
    }
}

/// An AMD card, through OpenCL.
pub fn radeon() -> GpuInfo {
    GpuInfo {
        api: Api::OpenCl,
        name: "radeon".into(),
        vendor: Vendor::Amd,
        memory_bytes: 16 << 30,
        compute_units: 60,
        max_threads: 256,
        shared_bytes: 64 << 10,
        shared_bytes_per_unit: 64 << 10,
        l2_bytes: 4 << 20,
        ..data_centre()
    }
}

/// The least that OpenCL lets a card have, but for memory.
pub fn least() -> GpuInfo {
    GpuInfo {
        name: "least".into(),
        vendor: Vendor::Other,
        compute_units: 8,
        shared_bytes: 32 << 10,
        shared_bytes_per_unit: 32 << 10,
        l2_bytes: 0,
        fp64: Fp64::Absent,
        ..radeon()
    }
}
