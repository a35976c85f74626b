//! What a caller asks of a plan.

use residuum_device::{Api, Device, Fp64, GpuInfo, Vendor};

use crate::arithmetic::encoding::Growth;
use crate::arithmetic::engine::{Engine, Precision};
use crate::arithmetic::form::Form;
use crate::modulus::Modulus;
use crate::table::LEAST_LENGTH;

/// What a ring may assume of the values that it multiplies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operands {
    /// Nothing. The plan is proved: even the worst operands give the right product.
    #[default]
    Any,
    /// Operands look random, as in a primality test. The plan may be statistical, and so up to
    /// twice as fast. The round-off check catches operands that overflow it broadly, and the
    /// product is redone on a proved plan; but operands built to overflow only a few words can slip
    /// past.
    Random,
}

/// What to ask of a ring's plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RingOptions {
    /// The engine to use, or `None` for the fastest.
    pub engine: Option<Engine>,
    /// What the plan may assume.
    pub operands: Operands,
    /// The independent residues in each register, from 1, the default, to
    /// [`MAX_BATCH`](crate::MAX_BATCH).
    pub batch: usize,
    /// Whether to leave room for a sum or difference in both factors of a product, which costs a
    /// word up to one bit. A sum that finds no room is carried first, which is only slower.
    pub sums: bool,
    /// The greatest multiplier to leave room for; 1 by default. One that finds no room costs a
    /// further product.
    pub max_multiplier: u8,
    /// The greatest [length](crate::Convolution::length) of a convolution in the ring's table, or 0
    /// for no table. A length L costs a word about log2(L)/4 bits.
    pub convolution: u16,
}

impl Default for RingOptions {
    fn default() -> Self {
        Operands::default().into()
    }
}

impl From<Operands> for RingOptions {
    fn from(operands: Operands) -> Self {
        Self { engine: None, operands, batch: 1, sums: false, max_multiplier: 1, convolution: 0 }
    }
}

impl RingOptions {
    /// The engines that a planner may take.
    pub(crate) fn engines(
        self,
        device: &Device,
        modulus: &Modulus,
    ) -> impl Iterator<Item = Engine> {
        // Montgomery's method works modulo 2^p + 1.
        let form = modulus.form().unwrap_or(Form::fermat(modulus.bits()));
        // Where FP64 is fast, FP32 has at best drawn level with it. So it has with `ntt` through NVIDIA's OpenCL.
        let suits = |gpu: &GpuInfo| {
            gpu.fp64 != Fp64::Fast && (gpu.api == Api::Cuda || gpu.vendor != Vendor::Nvidia)
        };
        let takes_singles = matches!(device, Device::Gpu(gpu) if suits(&gpu.weakest()));
        let may_win = move |it: Engine| it != Engine::FftDs && (takes_singles || !it.needs_gpu());
        let is_own = move |it: Engine| may_win(it) && self.serves(it, device, form);
        let allows =
            move |&it: &Engine| self.engine.map_or_else(|| is_own(it), |asked| asked == it);
        Engine::ALL.into_iter().filter(allows)
    }

    /// Whether an engine has plans of its own for this work. Otherwise `ntt` takes its place.
    ///
    /// Proved words of float pairs would be too narrow for their carries to die out, and a proof
    /// leaves FP32 only a third of its bits.
    pub(super) fn serves(self, engine: Engine, device: &Device, form: Form) -> bool {
        let is_statistical = self.operands == Operands::Random;
        match engine.precision() {
            None | Some(Precision::Double) => true,
            Some(Precision::Paired) => is_statistical && form.is_mersenne(),
            Some(Precision::Single) => {
                let is_gpu = matches!(device, Device::Gpu(_));
                is_statistical && is_gpu && form.radix == 2 && self.convolution == 0
            }
        }
    }

    pub(super) fn headroom(self) -> Growth {
        let terms = 1 + u32::from(self.sums);
        let growth = Growth::new([terms; 2], terms, self.max_multiplier.max(1).into());
        match usize::from(self.convolution) {
            0 => growth,
            length => growth.with_convolution(length.next_power_of_two().max(LEAST_LENGTH) as u32),
        }
    }
}
