//! Choosing the transform for a product of a given size.
//!
//! Each length serves with one modulus, the greatest that it holds, so its tables are made once.

use std::collections::HashMap;
use std::sync::Arc;

use residuum_device::Device;

use super::oversize::Oversize;
use super::shape::{SLOTS, Shape, device_bytes, modulus_within, shape_of};
use crate::arithmetic::engine::Engine;
use crate::error::Error;
use crate::modulus::Modulus;
use crate::plan::{MAX_WORDS, Operands, Plan, RingOptions};

pub(super) const MIN_WORDS: u64 = 1 << 8;

/// Below this a GPU takes only powers of two: its time goes to the copies, which padding does not
/// lengthen, and every length costs a second to compile.
const FINE_GPU_WORDS: u32 = 1 << 24;

pub struct Shapes {
    device: Device,
    /// What a plan may take of the device's memory.
    pub memory_bytes: u64,
    by_words: HashMap<u32, Option<(Shape, Arc<Plan>)>>,
    /// By words and members.
    batched: HashMap<[u32; 2], Option<Arc<Plan>>>,
}

impl Shapes {
    pub fn new(device: &Device, cap: Option<u64>) -> Self {
        let memory_bytes = match device {
            Device::Cpu(cpu) => cpu.memory_bytes,
            // The driver and the display need some of a card.
            Device::Gpu(_) => (device.memory_bytes() / 8 * 7).min(cap.unwrap_or(u64::MAX)),
        };
        Self {
            device: device.clone(),
            memory_bytes,
            by_words: HashMap::new(),
            batched: HashMap::new(),
        }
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
                self.of_length(words as u32).filter(|(shape, _)| shape.bits() >= bits)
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
        match self.of_length(shape.words).filter(|(own, _)| own.bits() == shape.bits()) {
            Some((_, plan)) => Ok(Arc::clone(plan)),
            None => self.proved(shape.bits()).map(Arc::new),
        }
    }

    /// The plan of this length for so many members, if the device holds it and it has at least `bits`.
    pub fn whole(&mut self, words: u32, members: u32, bits: u64) -> Option<Arc<Plan>> {
        let (engine, operands, out_of_reach) = self.arithmetic();
        if u64::from(words) * out_of_reach < bits {
            return None;
        }
        let (_, plan) = self.of_length(words).filter(|(shape, _)| shape.bits() >= bits)?.clone();
        if members == 1 {
            return Some(plan);
        }
        let options = RingOptions { batch: members as usize, ..operands.into() };
        let batched =
            || Plan::of_length(&self.device, plan.modulus().clone(), engine, options, words);
        self.batched.entry([words, members]).or_insert_with(|| batched().map(Arc::new)).clone()
    }

    /// The fastest plan for this very modulus that is right for any operands.
    pub fn proved(&self, bits: u64) -> Result<Plan, Error> {
        let modulus = Modulus::mersenne(bits);
        let plans =
            Plan::shortest(&self.device, &modulus, self.arithmetic().0, Operands::Any.into(), 0);
        let exact = plans.filter(|plan| plan.encoding.modulus.bits() == bits);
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
        let modulus = Modulus::mersenne(modulus_within(most));
        Plan::of_length(&self.device, modulus, engine, operands.into(), words)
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
