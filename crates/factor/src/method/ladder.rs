//! The chain of squarings that leads to a power of two.

/// Starts from 2^`start`. Each step squares, divides by the method's radix, and perhaps doubles.
///
/// The chain need not end at 2^p: q divides 2^p − 1 just when 2^(c ± p) ≡ 2^c. A small c is chosen
/// to save doublings, and to leave the last step without one. A method with a radix heads for the
/// negative power, so that it never has to convert a number to Montgomery's form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ladder {
    /// The length of q.
    pub bits: u32,
    /// The first exponent: below `bits`, and with no radix at least half of that.
    pub start: u32,
    pub steps: u32,
    /// Bit i is set if step i doubles.
    pub doublings: u32,
    /// The exponent at the end: c ± p.
    pub power: i64,
    /// 2^c, which is below q/4.
    pub target: u32,
}

impl Ladder {
    /// The shortest ladder for 34 ≤ `bits` ≤ p, and a radix of 2^`radix_bits` ≤ 4^`bits`.
    pub fn new(exponent: u64, bits: u32, radix_bits: u32) -> Self {
        let exponent = if radix_bits == 0 { exponent as i64 } else { -(exponent as i64) };
        // Both the radix and the last power are even, as p is odd.
        let ladders = (1..30).step_by(2).map(|c| Self::to(exponent + c, 1 << c, bits, radix_bits));
        let cost = |ladder: &Self| (ladder.steps, ladder.doublings.count_ones());
        ladders.min_by_key(cost).expect("there are offsets to try")
    }

    fn to(power: i64, target: u32, bits: u32, radix_bits: u32) -> Self {
        let (mut start, mut steps, mut doublings) = (power, 0, 0);
        while !(0..bits.into()).contains(&start) {
            start += i64::from(radix_bits);
            doublings = doublings << 1 | (start & 1) as u32;
            start >>= 1;
            steps += 1;
        }
        Self { bits, start: start as u32, steps, doublings, power, target }
    }

    /// For each step, whether it doubles.
    #[inline(always)]
    pub fn doubles(self) -> impl Iterator<Item = bool> {
        (0..self.steps).map(move |step| self.doublings >> step & 1 == 1)
    }
}
