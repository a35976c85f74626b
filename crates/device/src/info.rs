//! Descriptions of devices. Nothing here opens one.

use std::fmt;

use crate::{Architecture, Cpu, Error};

/// Something to compute on. It displays as its label and name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Device {
    /// The host's processor, through native code.
    Cpu(Cpu),
    /// A device behind CUDA or OpenCL.
    Gpu(GpuInfo),
}

impl Device {
    /// The devices that this one stands for: itself, or each of the GPUs that are joined in it.
    pub fn members(&self) -> Vec<Self> {
        match self {
            Self::Gpu(gpu) => gpu.members().into_iter().map(Self::Gpu).collect(),
            Self::Cpu(_) => vec![self.clone()],
        }
    }

    /// The host's processor. By default it gets every thread that the process may use.
    pub fn cpu(threads: Option<usize>) -> Self {
        Self::Cpu(Cpu::detect(threads))
    }

    /// Several GPUs as one device, among which a transform is split. One that is given twice is
    /// opened twice. A single device stays as it is, and none gives `None`.
    ///
    /// # Errors
    /// If the processor is one of several.
    pub fn joined(mut devices: Vec<Self>) -> Result<Option<Self>, Error> {
        if devices.len() < 2 {
            return Ok(devices.pop());
        }
        let mut gpus: Vec<GpuInfo> = Vec::new();
        for device in &devices {
            let Self::Gpu(joined) = device else {
                return Err(Self::cannot_combine(&devices, "only GPUs can share one test"));
            };
            for gpu in joined.members() {
                let context =
                    gpus.iter().filter(|other| other.identifier == gpu.identifier).count();
                gpus.push(GpuInfo { context, ..gpu });
            }
        }
        let partners = gpus.split_off(1);
        Ok(gpus.pop().map(|first| Self::Gpu(GpuInfo { partners, ..first })))
    }

    pub(crate) fn cannot_combine(devices: &[Self], reason: &str) -> Error {
        let labels: Vec<_> = devices.iter().map(Self::label).collect();
        Error::CannotCombine { devices: labels.join(","), reason: reason.to_owned() }
    }

    /// The short selector: `cpu`, `cuda:0`, or `opencl:0,opencl:1` for joined GPUs.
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
            Self::Gpu(gpu) => gpu.list(|member| member.identifier.clone()),
        }
    }

    /// All the memory that the device offers, whether in use or not. For joined GPUs it is the least
    /// that any has.
    pub fn memory_bytes(&self) -> u64 {
        match self {
            Self::Cpu(cpu) => cpu.memory_bytes,
            Self::Gpu(gpu) => gpu.weakest().memory_bytes,
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.label(), self.name())
    }
}

/// The API through which a GPU is reached. It displays as in a selector.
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
    /// The API that reported the device.
    pub api: Api,
    /// The device's place among that API's devices.
    pub index: usize,
    /// See [`Device::identifier`]. It holds only lower-case letters, digits and hyphens.
    pub identifier: String,
    /// The maker's name for the model.
    pub name: String,
    /// The maker of a card; `Other` for a processor.
    pub vendor: Vendor,
    /// The driver and its version.
    pub driver: String,
    /// Whether this is an OpenCL CPU device, an emulator or a simulator, and not a card.
    pub is_processor: bool,
    /// All the device's memory.
    pub memory_bytes: u64,
    /// The size of the largest buffer.
    pub max_buffer_bytes: u64,
    /// The memory's bandwidth, if the driver or the model tells it.
    pub memory_gb_per_second: Option<u32>,
    /// NVIDIA's multiprocessors, AMD's compute units or Intel's Xe cores.
    pub compute_units: u32,
    /// What a compute unit is made of.
    pub architecture: Architecture,
    /// The highest clock rate.
    pub clock_mhz: u32,
    /// The most threads in one block.
    pub max_threads: u32,
    /// The most shared memory for one block.
    pub shared_bytes: u32,
    /// The shared memory that the blocks on one compute unit divide among them.
    pub shared_bytes_per_unit: u32,
    /// The last cache before the device's memory, which may be AMD's Infinity Cache; 0 if unknown.
    pub l2_bytes: u64,
    /// The speed in double precision: reported under CUDA, inferred from the model under OpenCL.
    pub fp64: Fp64,
    /// The card's UUID, if the driver has one that tells cards apart.
    pub uuid: Option<[u8; 16]>,
    /// The card's address, if the driver tells.
    pub pci_address: Option<PciAddress>,
    /// Which of this process's contexts on it to use. Each is like a card of its own; 0 is the usual.
    pub context: usize,
    /// The GPUs that are [joined](Device::joined) to it. Work that cannot be split leaves them idle.
    pub partners: Vec<GpuInfo>,
}

impl GpuInfo {
    /// The short selector: `cuda:0` or `opencl:1`, followed by those of its partners.
    pub fn label(&self) -> String {
        self.list(|member| format!("{}:{}", member.api, member.index))
    }

    fn list(&self, name: impl Fn(&Self) -> String) -> String {
        std::iter::once(self).chain(&self.partners).map(name).collect::<Vec<_>>().join(",")
    }

    /// This GPU on its own, then its partners.
    pub fn members(&self) -> Vec<Self> {
        [&[Self { partners: Vec::new(), ..self.clone() }], &self.partners[..]].concat()
    }

    /// A GPU with the limits that all the members meet. Members on one card divide its memory.
    pub fn weakest(&self) -> Self {
        let members = self.members();
        let mut least = members[0].clone();
        for gpu in &members {
            let sharers = members.iter().filter(|other| other.is_same_card(gpu)).count() as u64;
            least.memory_bytes = least.memory_bytes.min(gpu.memory_bytes / sharers);
            least.max_buffer_bytes = least.max_buffer_bytes.min(gpu.max_buffer_bytes);
            least.memory_gb_per_second = least.memory_gb_per_second.min(gpu.memory_gb_per_second);
            if gpu.architecture.fp64_lanes < least.architecture.fp64_lanes {
                least.architecture = gpu.architecture;
            }
            least.compute_units = least.compute_units.min(gpu.compute_units);
            least.clock_mhz = least.clock_mhz.min(gpu.clock_mhz);
            least.max_threads = least.max_threads.min(gpu.max_threads);
            least.shared_bytes = least.shared_bytes.min(gpu.shared_bytes);
            least.shared_bytes_per_unit =
                least.shared_bytes_per_unit.min(gpu.shared_bytes_per_unit);
            least.l2_bytes = least.l2_bytes.min(gpu.l2_bytes);
            least.fp64 = least.fp64.min(gpu.fp64);
        }
        least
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

/// What a search for GPUs found.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// The devices. A card appears once for each API that reaches it.
    pub gpus: Vec<GpuInfo>,
    /// Why an API gave nothing, or left a device out.
    pub problems: Vec<String>,
}

impl Discovery {
    /// The real cards, each through the first API that reaches it. Processors and simulators are
    /// left out.
    pub fn cards(&self) -> Vec<GpuInfo> {
        let mut cards: Vec<GpuInfo> = Vec::new();
        // OpenCLOn12 tells no address, but a maker's own driver offers all that maker's cards.
        let is_repeat = |gpu: &GpuInfo| {
            let is_native =
                |it: &GpuInfo| it.vendor == gpu.vendor && !it.is_processor && !it.is_on_direct3d();
            gpu.is_on_direct3d() && self.gpus.iter().any(is_native)
        };
        for gpu in self.gpus.iter().filter(|gpu| !gpu.is_processor && !is_repeat(gpu)) {
            if !cards.iter().any(|card| card.is_same_card(gpu)) {
                cards.push(gpu.clone());
            }
        }
        cards
    }
}
