//! The digits and the length of a product's transforms, and the bound of their round-off.

use super::butterflies::{LEVEL_ERROR, LONE_LEVEL_ERROR, odd_stage_error};

use crate::polynomial::Coefficients;
use crate::polynomial::crt::Finish;

/// The product of the digits takes time as the square of this.
pub(super) const MOST_DIGITS: usize = 20;
/// A stage of any larger odd factor is slower than the next length that has a smaller one.
pub(super) const MOST_ODD: usize = 9;
/// No digit's products with another's would fit a float.
const MOST_DIGIT_BITS: u32 = 48;
/// A plan without a proof keeps the join's limit this many deviations from a sum of random digits.
/// Measured on such plans up to 2^17 terms, the greatest round-off was then 0.25.
const DEVIATIONS: f64 = 8.0;
/// A block of a long operand is this many times the short one, so little of it overlaps the next.
const BLOCK_RATIO: usize = 8;
const LEAST_BLOCK: usize = 1024;

/// Work is counted in levels of one complex point. These are for each line, apart from its levels.
const CONVERSION_WORK: f64 = 3.0;
const CHECK_WORK: f64 = 2.5;
/// For each pair of digits.
const PRODUCT_WORK: f64 = 0.7;
/// For each check: the powers of its point.
const CHECK_START_WORK: f64 = 40_000.0;

/// What a plan needs to know of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operand {
    pub terms: usize,
    /// The bits that hold each coefficient with its sign.
    pub bits: u32,
    /// Whether no coefficient is negative, so that sums of products do not cancel.
    pub is_biased: bool,
}

/// A product, with its longer operand first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Request {
    pub operands: [Operand; 2],
    pub is_square: bool,
    pub finish: Finish,
}

/// The complex points of a transform: `odd`·2^`levels`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Length {
    pub odd: usize,
    pub levels: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub length: Length,
    /// If the long operand goes in blocks, the terms at the start of each that the wrap spoils.
    pub overlap: Option<usize>,
    /// The digits of each operand.
    pub digits: [usize; 2],
    /// The bits of every digit but an operand's last.
    pub base: u32,
    /// If the base to the power of the larger count of digits is a small number modulo the modulus,
    /// that number. The high sums are then added to the low ones, times it, before the inverse transforms.
    pub fold: Option<i32>,
    /// Whether the round-off is below 1/2 for any operands. If not, the product is checked.
    pub is_proved: bool,
    pub work: f64,
}

impl Request {
    pub fn new(operands: [Coefficients; 2], finish: Finish) -> Self {
        let describe = |it: Coefficients| {
            let (terms, bits) = (it.terms(), u32::try_from(it.bits() + 1).unwrap_or(u32::MAX));
            let half = if let Finish::Modulo(modulus) = finish { Some(modulus / 2) } else { None };
            // Residues above half the modulus are taken as negative.
            match half.map(|half| u64::BITS + 1 - half.leading_zeros()).filter(|&it| it <= bits) {
                Some(bits) => Operand { terms, bits, is_biased: false },
                None => Operand { terms, bits, is_biased: !it.has_negative() },
            }
        };
        Self { operands: operands.map(describe), is_square: operands[0].is(&operands[1]), finish }
    }
}

impl Length {
    /// The length of least work that holds so many real `terms`, and fills squares of `lanes`.
    fn holding(terms: usize, lanes: usize) -> Self {
        let with_factor = |odd: usize| {
            let power = terms.div_ceil(2 * odd).next_power_of_two().max(lanes * lanes);
            Self { odd, levels: power.ilog2() }
        };
        let work = |it: &Self| it.points() as f64 * (it.work() + CONVERSION_WORK);
        let lengths = (1..=MOST_ODD).step_by(2).map(with_factor);
        lengths.min_by(|a, b| work(a).total_cmp(&work(b))).expect("1 is odd")
    }

    pub fn points(self) -> usize {
        self.odd << self.levels
    }

    /// For each point of one transform.
    fn work(self) -> f64 {
        f64::from(self.levels) + if self.odd == 1 { 0.0 } else { 1.0 + self.odd as f64 / 4.0 }
    }

    /// The relative error δ of one transform, in u. It has at most four stages of radix 2.
    fn error(self) -> f64 {
        f64::from(self.levels) * LEVEL_ERROR + 4.0 * LONE_LEVEL_ERROR + odd_stage_error(self.odd)
    }
}

impl Plan {
    /// The plan of least work, if the coefficients are narrow enough for any.
    pub fn choose(request: &Request, lanes: usize) -> Option<Self> {
        let [long, short] = request.operands;
        if long.bits.max(short.bits) > MOST_DIGITS as u32 * MOST_DIGIT_BITS {
            return None;
        }
        let whole = Length::holding(long.terms + short.terms - 1, lanes);
        let block = (BLOCK_RATIO * short.terms).next_power_of_two().max(LEAST_BLOCK);
        let blocks = (block < long.terms).then(|| Length { odd: 1, levels: block.ilog2() - 1 });
        let shapes = [Some((whole, None)), blocks.map(|it| (it, Some(short.terms - 1)))];
        let mut best = None::<Self>;
        for (length, overlap) in shapes.into_iter().flatten() {
            // More lines are more work, so nothing beats the first plan that needs no check.
            let counts = (2..=2 * MOST_DIGITS).flat_map(|sum| (1..sum).map(move |a| [a, sum - a]));
            let choices = counts.flat_map(|digits| [(digits, true), (digits, false)]);
            for plan in choices.filter_map(|it| Self::new(request, length, overlap, it.0, it.1)) {
                best = best.filter(|best| best.work <= plan.work).or(Some(plan));
                if plan.is_proved {
                    break;
                }
            }
        }
        best
    }

    fn new(
        request: &Request,
        length: Length,
        overlap: Option<usize>,
        digits: [usize; 2],
        folds: bool,
    ) -> Option<Self> {
        let &Request { operands: [long, short], is_square, finish } = request;
        let (bits, counts) = ([long.bits, short.bits], digits.map(|count| count as u32));
        let least_base =
            |side: usize| if counts[side] > 1 { bits[side].div_ceil(counts[side]) } else { 1 };
        let base = least_base(0).max(least_base(1));
        let tops = [0, 1].map(|side| bits[side].saturating_sub(base * (counts[side] - 1)));
        let widths = [0, 1].map(|side| if counts[side] > 1 { base } else { tops[side] });
        if tops.contains(&0)
            || widths[0].max(widths[1]) > MOST_DIGIT_BITS
            || digits[0].max(digits[1]) > MOST_DIGITS
            || is_square && digits[0] != digits[1]
        {
            return None;
        }
        let fold = match finish {
            _ if !folds => None,
            Finish::Modulo(modulus) if digits[0].min(digits[1]) > 1 => {
                Some(i32::try_from(balanced_power(base * counts[0].max(counts[1]), modulus)).ok()?)
            }
            _ => return None,
        };
        let mut plan = Self { length, overlap, digits, base, fold, is_proved: false, work: 0.0 };
        // A sum has so many `pairs` of digits, and fewer from the fold, which `gain` multiplies.
        let (sums, pairs) = (plan.sums(), digits[0].min(digits[1]) as f64);
        let gain = f64::from(fold.unwrap_or(0)).abs();
        let product = |[a, b]: [u32; 2]| (1_u64 << a) as f64 * (1_u64 << b) as f64;
        let (points, limit) = (length.points(), (1_u64 << limit_bits(finish, sums)) as f64);

        // Percival's argument (2003): each forward transform is within δ in the Euclidean norm, so by
        // Cauchy's inequality the products are within 2δ·‖a‖·‖b‖ on average, and the inverse adds δ of
        // the same. Between them lie 2·`pairs` fused sums in each part and the fold, and last the rounded scale.
        let norms = (pairs + gain * (pairs - 1.0)) * product(widths) / 4.0
            * (long.terms.min(2 * points) as f64 * short.terms as f64).sqrt();
        let error = (3.0 * length.error() + 2.83 * pairs + 3.0) * norms * f64::EPSILON / 2.0;
        let is_proved = error < 0.5 && norms < limit;

        let deviation = ((pairs + gain * gain * (pairs - 1.0)) * short.terms as f64).sqrt()
            * product(widths)
            / 12.0;
        let mean = match long.is_biased && short.is_biased {
            true => gain.max(1.0) * short.terms as f64 * product(tops) / 16.0,
            false => 0.0,
        };
        // The wrap of a block is not a product of polynomials, so it cannot be checked as one.
        if !is_proved && (overlap.is_some() || DEVIATIONS * (deviation + mean) > limit) {
            return None;
        }

        let blocks = overlap.map_or(1, |it| (long.terms + it).div_ceil(2 * points - it));
        let lines = blocks * (digits[0] + sums) + if is_square { 0 } else { digits[1] };
        let each = length.work() + CONVERSION_WORK + if is_proved { 0.0 } else { CHECK_WORK };
        let products = (blocks * digits[0] * digits[1]) as f64 * PRODUCT_WORK;
        plan.work = points as f64 * (lines as f64 * each + products)
            + if is_proved { 0.0 } else { CHECK_START_WORK };
        Some(Self { is_proved, ..plan })
    }

    /// The digits of the product, before any carry.
    pub fn sums(&self) -> usize {
        let [a, b] = self.digits;
        if self.fold.is_some() { a.max(b) } else { a + b - 1 }
    }
}

/// The number of least size that is congruent to 2^`exponent`, for an exponent below 128.
pub(super) fn balanced_power(exponent: u32, modulus: u64) -> i64 {
    let power = ((1_u128 << exponent) % u128::from(modulus)) as u64;
    if power > modulus / 2 { power.wrapping_sub(modulus) } else { power }.cast_signed()
}

/// The [join](super::join) takes so many `sums` of a size up to 2 to this power.
pub(super) fn limit_bits(finish: Finish, sums: usize) -> u32 {
    match finish {
        Finish::Signed => 50,
        Finish::Modulo(_) => ((1_u64 << 53) / (sums * (sums + 8)) as u64).ilog2(),
    }
}
