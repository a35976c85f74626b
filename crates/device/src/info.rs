//! Descriptions of devices. Nothing here opens one.

use std::fmt;

use crate::Cpu;

/// Something to compute on. It displays as its label and name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Device {
    /// The host's processor, through native code.
    Cpu(Cpu),
    /// A device behind CUDA or OpenCL.
    Gpu(GpuInfo),
}

impl Device {
    /// The host's processor. By default it gets every thread that the process may use.
    pub fn cpu(threads: Option<usize>) -> Self {
        Self::Cpu(Cpu::detect(threads))
    }

    /// The short selector: `cpu`, `cuda:0` or `opencl:1`.
    pub fn label(&self) -> String {
        match self {
            Self::Cpu(_) => "cpu".to_owned(),
            Self::Gpu(gpu) => gpu.label(),
        }
    }

    /// The maker's name for the model.
    pub fn name(&self) -> &str {
        match self {
            Self::Cpu(cpu) => &cpu.name,
            Self::Gpu(gpu) => &gpu.name,
        }
    }

    /// A selector that keeps its meaning when other devices come and go.
    pub fn identifier(&self) -> String {
        match self {
            Self::Cpu(_) => self.label(),
            Self::Gpu(gpu) => gpu.identifier.clone(),
        }
    }

    /// All the memory that the device offers, whether in use or not.
    pub fn memory_bytes(&self) -> u64 {
        match self {
            Self::Cpu(cpu) => cpu.memory_bytes,
            Self::Gpu(gpu) => gpu.memory_bytes,
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.label(), self.name())
    }
}

/// The way to a GPU. It displays as in a selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// NVIDIA's driver API.
    Cuda,
    /// OpenCL 1.2 or later.
    OpenCl,
}

impl Api {
    /// Every API, the preferred one first.
    pub const ALL: [Self; 2] = [Self::Cuda, Self::OpenCl];
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
        })
    }
}

/// Who made a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "names of companies")]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Apple,
    Other,
}

/// How well a device does double precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fp64 {
    /// Not at all.
    Absent,
    /// At less than a quarter of its single-precision rate.
    Slow,
    /// At a quarter of its single-precision rate or more.
    Fast,
}

/// Where a card sits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the parts of an address, as PCI names them")]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
}

/// A device as one API reports it. It displays as its label and name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GpuInfo {
    /// The API that reported it.
    pub api: Api,
    /// Its place among that API's devices.
    pub index: usize,
    /// See [`Device::identifier`]. It holds only lower-case letters, digits and hyphens.
    pub identifier: String,
    /// The maker's name for the model.
    pub name: String,
    /// The maker of a card; `Other` for a processor.
    pub vendor: Vendor,
    /// The driver and its version.
    pub driver: String,
    /// Whether it is an OpenCL CPU device or a simulator, and no card.
    pub is_processor: bool,
    /// All its memory.
    pub memory_bytes: u64,
    /// The size of the largest buffer.
    pub max_buffer_bytes: u64,
    /// Multiprocessors, or compute units.
    pub compute_units: u32,
    /// The highest clock rate.
    pub clock_mhz: u32,
    /// The most threads in one block.
    pub max_threads: u32,
    /// The most shared memory for one block.
    pub shared_bytes: u32,
    /// The shared memory that the blocks on one compute unit divide among them.
    pub shared_bytes_per_unit: u32,
    /// The cache in front of its memory; 0 if unknown.
    pub l2_bytes: u64,
    /// Its speed in double precision: reported under CUDA, inferred from the model under OpenCL.
    pub fp64: Fp64,
    /// Its UUID, if the driver has one that tells cards apart.
    pub uuid: Option<[u8; 16]>,
    /// Its address, if the driver tells.
    pub pci_address: Option<PciAddress>,
}

impl GpuInfo {
    /// The short selector: `cuda:0` or `opencl:1`.
    pub fn label(&self) -> String {
        format!("{}:{}", self.api, self.index)
    }

    /// Whether two entries are known to be one card, seen through two APIs or drivers.
    pub fn is_same_card(&self, other: &Self) -> bool {
        match (self.uuid, other.uuid, self.pci_address, other.pci_address) {
            (Some(ours), Some(theirs), ..) => ours == theirs,
            (.., Some(ours), Some(theirs)) => ours == theirs,
            _ => self.identifier == other.identifier,
        }
    }
}

impl fmt::Display for GpuInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.label(), self.name)
    }
}
