//! Support for this crate's tests, which then need no second build of its codelets.

use residuum_device::{Device, GpuInfo};
use residuum_lanes::record::Kernel;
use residuum_lanes::simd::Level;
use residuum_passes::tile::Tile;

use crate::gpu::{Context, PassLayout, calls};
pub use crate::polynomial::Transform;
use crate::problem::{Operation, Problem};
use crate::{Error, Ntt, NttOptions, PolynomialMultiplier, Value};

/// [`Ntt::new`], with no instruction set wider than `level`.
pub fn on_level<T: Value>(
    device: &Device,
    modulus: T,
    length: usize,
    options: &NttOptions,
    level: Level,
) -> Result<Ntt<T>, Error> {
    Ntt::on_level(device, modulus, length, options, level)
}

/// A processor's multiplier on this `level`, which declines what the `only` kind of transform cannot do.
pub fn polynomials(threads: usize, level: Level, only: Option<Transform>) -> PolynomialMultiplier {
    PolynomialMultiplier::on_level(threads, level, only)
}

/// Whether the last product in FP64 went without a check, as its round-off has a proof.
pub fn was_proved(multiplier: &PolynomialMultiplier) -> bool {
    multiplier.has_proved_floats()
}

fn problem(modulus: u128, length: usize, options: &NttOptions) -> Result<Problem, Error> {
    let size = (modulus.ilog2() as usize / 32 + 1).next_power_of_two();
    Problem::new(modulus, size, length, options, true)
}

/// Each pass's tile on a card, with the points between its positions and its shared memory.
pub fn tiles(card: &GpuInfo, modulus: u128, length: usize) -> Result<Vec<(Tile, u32, u32)>, Error> {
    let passes = PassLayout::new(&problem(modulus, length, &NttOptions::default())?, card).passes;
    Ok(passes.into_iter().map(|pass| (pass.tile, pass.span, pass.shared_bytes)).collect())
}

/// The kernels of a transform and of its inverse, for a card that need not be here.
pub fn kernels(
    card: &GpuInfo,
    modulus: u128,
    length: usize,
    options: &NttOptions,
) -> Result<Vec<Kernel>, Error> {
    let (context, _) = Context::new(&problem(modulus, length, options)?, card);
    let calls = [Operation::Forward, Operation::Inverse]
        .map(|operation| calls(&context.problem, &context.layout, operation));
    Ok(calls.concat().into_iter().map(|call| context.kernel(call.0)).collect())
}

/// Makes a plan misstate its root, so that it computes the wrong transform.
pub fn misstate_root<T: Value>(ntt: &mut Ntt<T>) {
    ntt.problem.root = ntt.problem.modulus.field.inverse(ntt.problem.root);
}
