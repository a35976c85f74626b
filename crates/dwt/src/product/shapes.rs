//! Choosing the transform for a product of a given size.
//!
//! Each length serves with one modulus, the greatest that it holds, so its tables are made once.

use std::collections::HashMap;
use std::sync::Arc;

use residuum_device::Device;

use super::ProductOptions;
use super::checksum::wrap_divisor;
use super::oversize::Oversize;
use crate::arithmetic::engine::Engine;
use crate::error::Error;
use crate::modulus::Modulus;
use crate::plan::{Layout, MAX_WORDS, Operands, Plan};

/// A GPU's slots for two factors and their product. Kept factors take further slots.
pub(super) const SLOTS: usize = 3;

const MIN_WORDS: u64 = 1 << 8;

/// Below this a GPU takes only powers of two: its time goes to the copies, which padding does not
/// lengthen, and every length costs a second to compile.
const FINE_GPU_WORDS: u32 = 1 << 24;

/// Limbs in, limbs out, and the host's check of them, at about 8 GB/s in all.
const GPU_SECONDS_PER_BIT: f64 = 3e-11;
const GPU_LATENCY_SECONDS: f64 = 1e-4;
/// What more threads do not shorten: the check, and the traffic with memory. Products on 16 cores
/// of Sapphire Rapids take 8e-11 or more beyond their transforms' estimate.
const CPU_SECONDS_PER_BIT: f64 = 6e-11;

/// The three transforms of a product, with the way from limbs and back, in squarings.
const SQUARINGS_PER_PRODUCT: f64 = 2.0;

/// A transform that multiplies modulo 2^[`bits`](Self::bits) − 1, for the multiplier that gave it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    words: u32,
    bits: u64,
    /// What lengths are ranked by. The rest goes by the operands, and not by their padding.
    transform_seconds: f64,
    other_seconds: f64,
    host_bytes: u64,
    takes_chains: bool,
    /// What its wrapped products are checked by.
    pub(super) divisor: u64,
}

impl Shape {
    /// The exponent of the modulus, a multiple of 64.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The estimated time of a product, comparable between devices.
    pub fn seconds(self) -> f64 {
        self.transform_seconds + self.other_seconds
    }

    /// The host's memory that a product takes, beside its operands and its result.
    pub fn host_bytes(self) -> u64 {
        self.host_bytes
    }

    /// Whether one card holds it whole, as a [chain](super::Multiplier::chain) needs.
    pub fn takes_chains(self) -> bool {
        self.takes_chains
    }
}

pub struct Shapes {
    device: Device,
    /// What a plan may take of the device's memory.
    pub memory_bytes: u64,
    by_words: HashMap<u32, Option<(Shape, Arc<Plan>)>>,
}

impl Shapes {
    pub fn new(device: &Device, options: &ProductOptions) -> Self {
        let memory_bytes = match device {
            Device::Cpu(cpu) => cpu.memory_bytes,
            // The driver and the display need some of a card.
            Device::Gpu(_) => {
                (device.memory_bytes() / 8 * 7).min(options.device_memory.unwrap_or(u64::MAX))
            }
        };
        Self { device: device.clone(), memory_bytes, by_words: HashMap::new() }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Takes later plans within `bytes` of the device's memory.
    pub fn cap(&mut self, bytes: u64) {
        self.memory_bytes = bytes;
        self.by_words.clear();
    }

    /// A CPU is fastest in floats, and its products are checked. A GPU has time to spare for a
    /// proved plan, and may lack floats. With each come more bits than any of its words holds.
    fn arithmetic(&self) -> (Engine, Operands, u64) {
        match self.device {
            Device::Cpu(_) => (Engine::Fft, Operands::Random, 23),
            _ => (Engine::Ntt, Operands::Any, 42),
        }
    }

    /// The fastest shape with at least `bits`, from the shortest to twice its length; or if the
    /// device holds none, one that streams.
    pub fn choose(&mut self, bits: u64) -> Result<Shape, Error> {
        let (mut words, mut last) =
            ((bits / self.arithmetic().2).max(MIN_WORDS), u64::from(MAX_WORDS));
        let mut best: Option<Shape> = None;
        while words <= last {
            // A length has four significant bits.
            words = words.next_multiple_of(1 << (words.ilog2() - 3));
            if let Some(&(shape, _)) =
                self.of_length(words as u32).filter(|(shape, _)| shape.bits >= bits)
            {
                last = last.min(2 * words - 1);
                best = best
                    .filter(|best| best.transform_seconds <= shape.transform_seconds)
                    .or(Some(shape));
            }
            words += 1;
        }
        best.map_or_else(|| self.oversize().at_least(bits).map(|plan| shape_of(&plan)), Ok)
    }

    /// The plan of a shape, which another multiplier may have given.
    pub fn plan(&mut self, shape: Shape) -> Result<Arc<Plan>, Error> {
        match self.of_length(shape.words).filter(|(own, _)| own.bits == shape.bits) {
            Some((_, plan)) => Ok(Arc::clone(plan)),
            None => self.proved(shape.bits).map(Arc::new),
        }
    }

    /// The fastest plan for this very modulus that is right for any operands.
    pub fn proved(&self, bits: u64) -> Result<Plan, Error> {
        let modulus = Modulus::mersenne(bits);
        let plans =
            Plan::shortest(&self.device, modulus, self.arithmetic().0, Operands::Any.into(), 0);
        let exact = plans.filter(|plan| plan.encoding.modulus == modulus);
        let fastest = Plan::fastest(exact.filter_map(|plan| self.fitted(plan)));
        fastest.map_or_else(|| self.oversize().exactly(bits), Ok)
    }

    fn of_length(&mut self, words: u32) -> Option<&(Shape, Arc<Plan>)> {
        if !self.by_words.contains_key(&words) {
            let plan = self.fullest(words).and_then(|plan| self.fitted(plan));
            self.by_words.insert(words, plan.map(|plan| (shape_of(&plan), Arc::new(plan))));
        }
        self.by_words[&words].as_ref()
    }

    fn fullest(&self, words: u32) -> Option<Plan> {
        let (engine, operands, _) = self.arithmetic();
        if engine == Engine::Ntt && words < FINE_GPU_WORDS && !words.is_power_of_two() {
            return None;
        }
        let most = Plan::capacity(&self.device, engine, operands, words)?;
        Plan::of_length(
            &self.device,
            Modulus::mersenne(modulus_within(most)),
            engine,
            operands.into(),
            words,
        )
    }

    /// The plan, or a smaller layout of it, within the device's memory.
    fn fitted(&self, plan: Plan) -> Option<Plan> {
        let fits = |plan: &Plan| device_bytes(plan) <= self.memory_bytes;
        Some(if fits(&plan) { plan } else { plan.shrunk_to(self.memory_bytes, SLOTS - 1) })
            .filter(fits)
    }

    fn oversize(&self) -> Oversize<'_> {
        let host_bytes = Device::cpu(None).memory_bytes();
        Oversize { device: &self.device, device_bytes: self.memory_bytes, host_bytes }
    }
}

/// The modulus has an odd number of limbs. A transform's errors come at distances of N/2^k words,
/// and so fall on different bits of the checksum's limb, where they cannot cancel. It also has a
/// [`wrap_divisor`], as one of the nearest few does.
pub(super) fn modulus_within(bits: u64) -> u64 {
    let mut moduli = (0..=(bits - 64) / 128).rev().map(|pairs| 128 * pairs + 64);
    moduli.find(|&bits| wrap_divisor(bits).is_some()).expect("3 divides 2^64 − 1")
}

/// The device's memory that a product takes.
pub fn device_bytes(plan: &Plan) -> u64 {
    match &plan.layout {
        Layout::Cpu(layout) => layout.memory_bytes(1),
        _ => plan.memory_bytes(SLOTS - 1),
    }
}

pub(super) fn shape_of(plan: &Plan) -> Shape {
    let bits = plan.modulus().bits();
    let on_host = CPU_SECONDS_PER_BIT * bits as f64;
    let (other_seconds, work_bytes) = match &plan.layout {
        Layout::Cpu(_) => (on_host, device_bytes(plan)),
        Layout::Streamed(streamed) => (on_host, streamed.host_bytes()),
        _ => (GPU_LATENCY_SECONDS + GPU_SECONDS_PER_BIT * bits as f64, 0),
    };
    Shape {
        words: plan.encoding.words,
        bits,
        transform_seconds: SQUARINGS_PER_PRODUCT * plan.estimated_seconds(),
        other_seconds,
        host_bytes: work_bytes + bits / 8,
        takes_chains: matches!(plan.layout, Layout::Gpu(_)),
        divisor: wrap_divisor(bits).expect("the modulus was chosen to have one"),
    }
}
