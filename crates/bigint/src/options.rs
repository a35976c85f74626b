//! How a calculator works. No option changes a result.

use residuum_device::Device;

/// How a calculator works. No option changes a result.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The device for the large products. With `None` the CPU does, until there is work enough to pay
    /// for opening a GPU; only then is a driver loaded.
    pub device: Option<Device>,
    /// Threads of the host, unless `device` is a CPU with its own count. By default, all that the
    /// process may use.
    pub threads: Option<usize>,
    /// The most bytes to take on a GPU. Larger products stream from the host.
    pub device_memory: Option<u64>,
    /// Operations that would need more bytes than this are refused. By default it is the
    /// machine's memory, or the control group's limit. Resource limits count in any case.
    pub host_memory: Option<u64>,
    /// Where one method gives way to the next.
    pub crossovers: Crossovers,
}

/// The sizes, in bits, from which each method is used. Any values give right results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crossovers {
    /// The length of two equal operands from which a transform replaces dashu's product.
    pub transform: usize,
    /// The length from which a transform is used, if one operand's transform serves several products.
    pub reused_transform: usize,
    /// The length of a product from which a GPU replaces the CPU.
    pub gpu: usize,
    /// The length of an equal divisor and quotient from which a reciprocal replaces dashu's division.
    pub reciprocal: usize,
    /// The bits to take off a gcd's numbers from which the half-gcd replaces Lehmer's steps.
    pub half_gcd: usize,
    /// The length from which a part of a decimal number is split, and not taken limb by limb.
    pub radix: usize,
}

/// The crossovers were measured on Zen 5. As for `gpu`, an H100 passes 16 cores between 2^20 and 2^22 bits.
impl Default for Crossovers {
    fn default() -> Self {
        Self {
            transform: 9_000,
            reused_transform: 6_000,
            gpu: 1 << 21,
            reciprocal: 30_000,
            half_gcd: 10_000,
            radix: 8_000,
        }
    }
}

/// Whether operands of these lengths are past a `crossover` that holds for two alike. A long one
/// shares the fixed costs among its parts, so the other may be down to a third of the length.
pub(crate) fn are_past(crossover: usize, a: usize, b: usize) -> bool {
    3 * a.min(b) >= crossover.max(1) && a.saturating_mul(b) >= crossover.saturating_mul(crossover)
}
