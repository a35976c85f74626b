//! A transform for integer products, and what it costs.

use super::checksum::wrap_divisor;
use crate::plan::{Layout, Plan};

/// A GPU's slots for two factors and their product. Kept factors take further slots.
pub(super) const SLOTS: usize = 3;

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
    pub(super) words: u32,
    bits: u64,
    /// What lengths are ranked by. The rest goes by the operands, and not by their padding.
    pub(super) transform_seconds: f64,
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
