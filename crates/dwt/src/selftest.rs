//! Runs every kind of kernel that a device would use against a known answer.

use std::ops::ControlFlow;

use residuum_device::Device;

use crate::arithmetic::engine::Engine;
use crate::error::Error;
use crate::modulus::Modulus;
use crate::plan::{Operands, Plan, RingOptions};
use crate::ring::known_answer::open_checked;

/// From the shortest plan to one past the present front of the search, where most cards need a
/// middle pass.
const EXPONENTS: [u64; 6] = [521, 216_091, 1_257_787, 20_996_011, 136_279_841, 332_220_523];

/// The modulus at which every odd factor is tried.
static ODD_FACTORS_MODULUS: Modulus = Modulus::mersenne(2_976_221);

/// The plan that streams from the host, as large integer products do.
const STREAMED_MODULUS: Modulus = Modulus::mersenne(20_996_011);
const STREAMED_WORDS: u32 = 5 << 17;

/// Plans estimated to take longer than this for one squaring are left out: a test would take months.
const LONGEST_SECONDS: f64 = 0.1;

/// The verdict on the kernels of one plan.
#[derive(Debug)]
pub struct KernelCheck {
    /// The plan that was run.
    pub plan: Plan,
    /// The names of its kernels, if they passed; the error names them otherwise.
    pub kernels: Vec<String>,
    /// Whether they gave the known answer.
    pub outcome: Result<(), Error>,
}

/// Checks one engine or all that the device can run, at lengths from the least to the present
/// record, with every odd factor, and on a GPU also streamed. `report` gets each verdict, and may
/// stop the test.
pub fn selftest(
    device: &Device,
    engine: Option<Engine>,
    mut report: impl FnMut(KernelCheck) -> ControlFlow<()>,
) {
    let runs = |each: Engine| !each.needs_gpu() || matches!(device, Device::Gpu(_));
    let is_wanted = |&each: &Engine| engine.map_or(runs(each), |asked| asked == each);
    let (engines, is_whole) = (Engine::ALL.into_iter().filter(is_wanted), engine.is_none());
    let mut plans = engines.flat_map(|engine| {
        let options = RingOptions {
            engine: Some(engine),
            operands: Operands::Random,
            ..RingOptions::default()
        };
        let sizes = EXPONENTS
            .into_iter()
            .filter_map(move |exponent| Plan::choose(device, exponent, &options).ok());
        // With any number of primes, FP32 has the same odd-radix stages.
        let is_covered = is_whole && engine.needs_gpu() && engine != Engine::Hybrid32;
        let odd_factors = Plan::shortest(device, &ODD_FACTORS_MODULUS, engine, options, 0)
            .take_while(move |_| !is_covered);
        let streamed = match device {
            Device::Gpu(card) if engine == Engine::Ntt && card.partners.is_empty() => {
                Plan::streamed(card, STREAMED_MODULUS, STREAMED_WORDS, card.memory_bytes)
            }
            _ => None,
        };
        let sizes = sizes.filter(|plan| plan.estimated_seconds() < LONGEST_SECONDS);
        odd_factors.chain(sizes).chain(streamed)
    });
    let _ = plans.try_for_each(|plan| {
        let (kernels, outcome) = match open_checked(&plan) {
            Ok(backend) => (backend.kernels().concat(), Ok(())),
            Err(error) => (Vec::new(), Err(error)),
        };
        report(KernelCheck { plan, kernels, outcome })
    });
}
