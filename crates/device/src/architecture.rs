//! What drivers leave out or misstate about a card, from what is published about its family.
//!
//! `docs/cards.md` lists each correction with its source.

use crate::{Fp64, GpuInfo, Vendor};

/// The part of a card that runs a block, with 65,536 registers or more and its own shared memory:
/// NVIDIA's multiprocessor, AMD's compute unit or Intel's Xe core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Architecture {
    /// The 32-bit operations that a compute unit starts in a cycle.
    pub lanes: u32,
    /// The double-precision operations that it starts in a cycle, if it has any.
    pub fp64_lanes: u32,
    /// How many of the 32-bit operations a 32-bit product counts for.
    pub product_cost: u32,
    /// The threads that keep it busy while some of them wait.
    pub busy_threads: u32,
    /// Whether the cache has two halves, each of which copies what its units read from the other.
    pub has_split_cache: bool,
    /// Whether the family is unknown, so that these figures may be far off.
    pub is_guess: bool,
}

impl Architecture {
    /// The card that every estimate was fitted on.
    pub const H100: Self = Self { has_split_cache: true, ..Self::new(128, 64, 1) };
    const UNKNOWN: Self = Self { is_guess: true, ..Self::new(32, 1, 4) };

    const fn new(lanes: u32, fp64_lanes: u32, product_cost: u32) -> Self {
        Self {
            lanes,
            fp64_lanes,
            product_cost,
            busy_threads: 512,
            has_split_cache: false,
            is_guess: false,
        }
    }

    /// By compute capability, such as 90 for 9.0, after the CUDA Programming Guide's table of
    /// throughputs. From 7.0 to 8.0 half of the lanes take only integers, and before that a
    /// product is made of 16-bit ones.
    pub(crate) fn nvidia(capability: u32, fp64: Fp64) -> Self {
        match (capability, fp64) {
            (60, _) => Self::new(64, 32, 4),
            (..70, _) => Self::new(128, 4, 4),
            (70..80, Fp64::Fast) => Self::new(128, 32, 1),
            (80..90, Fp64::Fast) => Self { fp64_lanes: 32, ..Self::H100 },
            (_, Fp64::Fast) => Self::H100,
            _ => Self::new(128, 2, 1),
        }
    }

    /// A compute unit's speed beside an H100's at the same clock rate.
    pub fn width(self) -> f64 {
        f64::from(self.lanes) / f64::from(Self::H100.lanes)
    }

    /// How much longer modular arithmetic takes than on an H100's lanes. A third of it is products.
    pub fn integer_slowdown(self) -> f64 {
        f64::from(self.product_cost + 2) / 3.0
    }
}

/// The answers of an OpenCL driver that tell a card's family.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Family {
    /// The compute capability, from NVIDIA's driver.
    pub capability: Option<u32>,
    /// The version of the graphics IP, from Intel's.
    pub ip_version: Option<u32>,
    /// Whether the device uses the host's memory.
    pub is_integrated: bool,
}

/// Two channels of DDR4-3200.
const INTEGRATED_GB_PER_SECOND: u32 = 51;

/// AMD's chips: the name that its own drivers use, the name that Mesa uses, the least compute
/// units of the row, the last cache in MiB, and the memory's GB/s.
#[rustfmt::skip]
const AMD_CHIPS: [(&str, &str, u32, u64, u32); 25] = [
    ("gfx803", "polaris", 0, 2, 256),
    ("ellesmere", "polaris", 0, 2, 256),
    ("gfx900", "vega10", 0, 4, 484),
    ("gfx906", "vega20", 0, 4, 1024),
    ("gfx1010", "navi10", 0, 4, 448),
    ("gfx1012", "navi14", 0, 2, 224),
    ("gfx1030", "navi21", 0, 128, 512),
    ("gfx1031", "navi22", 40, 96, 384),
    ("gfx1031", "navi22", 0, 80, 320),
    ("gfx1032", "navi23", 0, 32, 224),
    ("gfx1034", "navi24", 0, 16, 144),
    ("gfx1100", "navi31", 96, 96, 960),
    ("gfx1100", "navi31", 84, 80, 800),
    ("gfx1100", "navi31", 0, 64, 576),
    ("gfx1101", "navi32", 60, 64, 624),
    ("gfx1101", "navi32", 54, 48, 432),
    ("gfx1101", "navi32", 0, 64, 624),
    ("gfx1102", "navi33", 0, 32, 288),
    ("gfx1103", "phoenix", 0, 2, 102),
    ("gfx1150", "gfx1150", 0, 2, 102),
    ("gfx1151", "gfx1151", 0, 32, 256),
    ("gfx1152", "gfx1152", 0, 1, 102),
    ("gfx1200", "navi44", 0, 32, 320),
    ("gfx1201", "navi48", 56, 64, 640),
    ("gfx1201", "navi48", 0, 48, 432),
];

impl GpuInfo {
    /// Completes and corrects what an OpenCL driver has said. Its `fp64` tells only whether there is any.
    pub(crate) fn corrected(mut self, family: Family) -> Self {
        self.architecture = match (self.vendor, family.capability) {
            _ if self.is_processor => Architecture::H100,
            // It gives every card one compute unit at 12 MHz.
            _ if self.is_on_direct3d() => Architecture::UNKNOWN,
            (Vendor::Nvidia, Some(capability)) => self.correct_nvidia(capability),
            (Vendor::Amd, _) => self.correct_amd(),
            (Vendor::Intel, _) => self.correct_intel(family.ip_version),
            (Vendor::Apple, _) => Architecture { is_guess: true, ..Architecture::new(128, 1, 4) },
            _ => Architecture::UNKNOWN,
        };
        self.shared_bytes_per_unit = self.shared_bytes_per_unit.max(self.shared_bytes);
        if self.fp64 != Fp64::Absent {
            let Architecture { lanes, fp64_lanes, .. } = self.architecture;
            self.fp64 = if 4 * fp64_lanes >= lanes { Fp64::Fast } else { Fp64::Slow };
        }
        if family.is_integrated && !self.is_processor {
            self.memory_gb_per_second.get_or_insert(INTEGRATED_GB_PER_SECOND);
        }
        self
    }

    /// OpenCL does not tell a multiprocessor's shared memory. The CUDA Programming Guide does, and
    /// a capability that it does not list gets the least.
    fn correct_nvidia(&mut self, capability: u32) -> Architecture {
        let kibibytes = match capability {
            ..50 => 48,
            52 | 61 | 70 | 72 => 96,
            80 | 87 => 164,
            86 | 89 | 120 | 121 => 100,
            90 | 100 | 103 | 110 => 228,
            _ => 64,
        };
        self.shared_bytes_per_unit = kibibytes << 10;
        // P100, V100, A100, H100 and B200, with their relatives.
        let is_fast = matches!(capability, 60 | 70 | 80 | 90 | 100);
        Architecture::nvidia(capability, if is_fast { Fp64::Fast } else { Fp64::Slow })
    }

    /// AMD's drivers give the L1 cache as the cache, and Mesa gives none. From RDNA on, AMD's
    /// count pairs of compute units.
    fn correct_amd(&mut self) -> Architecture {
        let name = self.name.to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if has(&["gfx1"]) && !self.is_mesas() {
            self.compute_units *= 2;
        }
        self.shared_bytes_per_unit = self.shared_bytes_per_unit.max(64 << 10);
        let mut chips = AMD_CHIPS.into_iter().filter(|chip| has(&[chip.0, chip.1]));
        if let Some((.., mebibytes, speed)) = chips.find(|chip| self.compute_units >= chip.2) {
            (self.l2_bytes, self.memory_gb_per_second) = (mebibytes << 20, Some(speed));
        }
        let fp64_lanes = match () {
            () if has(&["gfx90a", "gfx94", "gfx950"]) => 64,
            () if has(&["gfx908"]) => 32,
            () if has(&["gfx906", "vega20", "radeon vii"]) => 16,
            () if has(&["gfx11", "gfx12", "navi3", "navi4", "phoenix"]) => 2,
            () => 4,
        };
        // On RDNA that is four waves for each SIMD, as NVIDIA's figure is; on GCN two.
        let busy_threads = if has(&["gfx1", "navi", "phoenix"]) { 256 } else { 512 };
        Architecture { busy_threads, ..Architecture::new(64, fp64_lanes, 4) }
    }

    /// Intel's drivers count vector engines, of which a core has 8 or 16. Mesa counts cores, but
    /// gives each 400 MHz.
    fn correct_intel(&mut self, ip_version: Option<u32>) -> Architecture {
        let version = ip_version.map_or((0, 0), |it| (it >> 22, it >> 14 & 0xff));
        let (engines, lanes, fp64_lanes) = match version {
            _ if self.name.contains("Data Center GPU Max") => (8, 128, 128),
            (20.., _) => (8, 128, 8),
            (12.., _) => (16, 128, 4),
            _ if self.is_mesas() => (1, 128, 4),
            _ => (8, 64, 8),
        };
        self.compute_units = self.compute_units.div_ceil(engines);
        self.shared_bytes_per_unit = lanes << 10;
        Architecture { is_guess: self.is_mesas(), ..Architecture::new(lanes, fp64_lanes, 4) }
    }

    fn is_mesas(&self) -> bool {
        ["rusticl", "Clover"].iter().any(|platform| self.driver.starts_with(platform))
    }

    /// Whether the driver is Microsoft's OpenCLOn12, which offers every card of a PC once more.
    pub fn is_on_direct3d(&self) -> bool {
        self.driver.starts_with("OpenCLOn12")
    }

    /// The cycles a second of as many of an H100's compute units as have this card's lanes.
    pub fn unit_cycles_per_second(&self) -> f64 {
        // Some drivers give no clock rate, or a token one.
        let clock_mhz = if self.clock_mhz < 100 { 1000 } else { self.clock_mhz };
        f64::from(self.compute_units.max(1))
            * f64::from(clock_mhz)
            * 1e6
            * self.architecture.width()
    }

    /// The memory's bytes a second. Where that is unknown, it follows from the lanes: a gaming
    /// card has about a byte for 16 of their cycles, and one with fast FP64 for 10.
    pub fn memory_bytes_per_second(&self) -> f64 {
        let per_byte = if self.fp64 == Fp64::Fast { 10.0 } else { 16.0 };
        let guess = self.unit_cycles_per_second() * f64::from(Architecture::H100.lanes) / per_byte;
        self.memory_gb_per_second.map_or(guess, |speed| f64::from(speed) * 1e9)
    }

    /// The most data that stay in the cache from one pass to the next, beside the tables.
    pub fn cached_bytes(&self) -> u64 {
        if self.architecture.has_split_cache {
            self.l2_bytes / 3 * 2
        } else {
            self.l2_bytes / 8 * 7
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::cards::{named, of_volunteers};
    use crate::{Discovery, Fp64};

    /// The makers' figures: shaders, the last cache in KiB, and FP64.
    #[test]
    fn corrected_cards_have_their_published_figures() {
        for (name, shaders, cache, fp64) in [
            ("RX 580", 2304, 2 << 10, Fp64::Slow),
            ("Radeon VII", 3840, 4 << 10, Fp64::Fast),
            ("RX 5700 XT", 2560, 4 << 10, Fp64::Slow),
            ("RX 6700 XT", 2560, 96 << 10, Fp64::Slow),
            ("RX 6800 XT", 4608, 128 << 10, Fp64::Slow),
            ("RX 7600", 2048, 32 << 10, Fp64::Slow),
            ("RX 7900 XTX", 6144, 96 << 10, Fp64::Slow),
            ("RX 9070 XT", 4096, 64 << 10, Fp64::Slow),
            ("780M", 768, 2 << 10, Fp64::Slow),
            ("UHD Graphics 630", 192, 768, Fp64::Slow),
            ("UHD Graphics 770", 256, 1920, Fp64::Absent),
            ("Iris(R) Xe", 768, 3840, Fp64::Absent),
            ("A770", 4096, 16 << 10, Fp64::Absent),
            ("B580", 2560, 18 << 10, Fp64::Slow),
        ] {
            let card = named(name);
            let lanes = card.compute_units * card.architecture.lanes;
            assert_eq!((lanes, card.l2_bytes >> 10, card.fp64), (shaders, cache, fp64), "{card}");
            assert!(
                card.shared_bytes_per_unit >= 64 << 10 && !card.architecture.is_guess,
                "{card}"
            );
        }
    }

    #[test]
    fn direct3d_offers_only_the_cards_that_no_other_driver_does() {
        let (layered, radeon) = (named("OpenCLOn12"), named("RX 7600"));
        let cards = |gpus: &[_]| Discovery { gpus: gpus.to_vec(), problems: Vec::new() }.cards();
        assert_eq!(cards(&[layered.clone(), named("RTX 4070")]), [named("RTX 4070")]);
        assert_eq!(cards(&[radeon.clone(), layered.clone()]), [radeon, layered]);
        assert_eq!(cards(&of_volunteers()).len(), of_volunteers().len() - 1);
    }
}
