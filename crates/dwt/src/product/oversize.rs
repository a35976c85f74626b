//! Products that the device cannot hold: a GPU streams them, and the rest are refused with their
//! size.

use residuum_device::{Device, GpuInfo};

use super::shape::{device_bytes, modulus_within, shape_of};
use crate::arithmetic::engine::Engine;
use crate::error::Error;
use crate::modulus::Modulus;
use crate::plan::{Operands, Plan};

pub struct Oversize<'a> {
    pub device: &'a Device,
    /// What a plan may take of the device's memory, and what the host has.
    pub device_bytes: u64,
    pub host_bytes: u64,
}

impl Oversize<'_> {
    /// The plan for a product of `bits`, with the greatest modulus that its length holds.
    pub fn at_least(&self, bits: u64) -> Result<Plan, Error> {
        self.choose(bits, Operands::Random, |card, words| {
            self.streamed(card, bits.max(1), words)?;
            let unbounded = Device::Gpu(GpuInfo { max_buffer_bytes: u64::MAX, ..card.clone() });
            let most = Plan::capacity(&unbounded, Engine::Ntt, Operands::Any, words)?;
            self.streamed(card, modulus_within(most), words)
                .filter(|plan| plan.modulus().bits() >= bits)
        })
    }

    /// The plan for this very modulus.
    pub fn exactly(&self, bits: u64) -> Result<Plan, Error> {
        self.choose(bits, Operands::Any, |card, words| {
            self.streamed(card, bits, words).filter(|plan| plan.encoding.modulus.bits() == bits)
        })
    }

    fn streamed(&self, card: &GpuInfo, bits: u64, words: u32) -> Option<Plan> {
        Plan::streamed(card, Modulus::mersenne(bits), words, self.device_bytes)
    }

    /// The shortest plan that fits: time and the host's memory both go by the length.
    fn choose(
        &self,
        bits: u64,
        on_cpu: Operands,
        of_length: impl Fn(&GpuInfo, u32) -> Option<Plan>,
    ) -> Result<Plan, Error> {
        let too_large = || Error::ProductTooLarge { device: self.device.label(), bits };
        let lacking =
            |place, needed, available| Error::ProductNeedsMemory { place, bits, needed, available };
        let modulus = Modulus::mersenne(bits);
        let plans: Vec<_> = match self.device {
            Device::Cpu(_) => {
                Plan::shortest(self.device, &modulus, Engine::Fft, on_cpu.into(), 0).collect()
            }
            Device::Gpu(cards) => {
                let card = cards.members().swap_remove(0);
                Plan::shortest_of(bits, 0, |words| of_length(&card, words)).collect()
            }
        };
        let excess = |plan: &Plan| device_bytes(plan).saturating_sub(self.device_bytes);
        let plan = plans.into_iter().min_by_key(|plan| (excess(plan), plan.words()));
        let plan = plan.ok_or_else(too_large)?;
        if excess(&plan) > 0 {
            return Err(lacking(self.device.label(), device_bytes(&plan), self.device_bytes));
        }
        if !plan.is_streamed() {
            return Err(too_large());
        }
        // The caller holds the operands. The result is made only when a matrix has been given back.
        match shape_of(&plan).host_bytes() + bits / 8 {
            needed if needed > self.host_bytes => {
                Err(lacking("the host".to_owned(), needed, self.host_bytes))
            }
            _ => Ok(plan),
        }
    }
}
