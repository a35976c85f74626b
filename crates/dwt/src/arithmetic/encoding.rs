//! How the IBDWT cuts a residue into words, and how many bits a word can safely take.
//!
//! Word j of N starts at bit ⌈p·j/N⌉ and has the weight 2^(e/N), where its *phase* e is −p·j mod N
//! (Crandall and Fagin, 1994). Its digit is balanced, so with b = p/N the weighted digit is at most
//! 2^(b−1) times the next word's weight. The squares of the weights average at most 3/(2·ln 2).
//!
//! Other [forms](crate::arithmetic::form) share their digits among the words in the same way.

use crate::arithmetic::carry::hybrid32;
use crate::arithmetic::channel::prime::MAX_LEAF;
use crate::arithmetic::engine::{Engine, Precision};
use crate::arithmetic::field::Field;
use crate::arithmetic::form::Form;
use crate::arithmetic::tree::Tree;

pub const MAX_PRIMES: usize = 3;

/// A list whose [round-off](crate::arithmetic::carry::decode_roundoff) passes this is thrown away.
/// A wrong word goes unseen only if its error passes 1 − `ROUNDOFF_LIMIT`.
pub const ROUNDOFF_LIMIT: f64 = 0.4375;

/// The standard deviations of its worst words that a statistical plan keeps below the limit.
const DEVIATIONS: f64 = 8.0;

/// A float coefficient's error in standard deviations, over 2^−53·√(log2 N) times the coefficient's
/// own. Measured at up to 1.55 on a CPU and 1.5 on a GPU; a test holds the transform to it.
const ROUND_OFF: f64 = 1.6;

/// What a float's error is taken to be larger by, where all words have the least weight. Its tail is
/// heavier than a normal one: the worst of 2^24 such words lay 6.4 deviations out, and not 5.4.
const EVEN_WORDS_MARGIN: f64 = 1.2;

/// [`ROUND_OFF`] for pairs of FP32, in the same units, and the most that one of their operations can
/// lose: 20·2^−48 of its operands, whose norm is at most twice the result's.
const PAIRED_ROUND_OFF: f64 = 56.0;
const PAIRED_ROUNDING: f64 = 40.0 * 32.0;

/// FP32's unit of rounding over FP64's. Its transform takes the same operations, and so has the same
/// bound. Its digits are rounded too, and the worst errors were 3% larger than [`ROUND_OFF`] allows for.
const SINGLE_ROUNDING: f64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) as f64;
const SINGLE_ROUND_OFF: f64 = 1.7;

/// The fewest bits in a word. With fewer, carries would not die out.
pub const MIN_BITS: u64 = 5;
/// The fewest where a [`Divisor`](super::divisor::Divisor) balances digits, which leaves up to 40 over.
const MIN_DIVIDED_BITS: f64 = 12.0;
/// The most bits in a word, and in one of `hybrid32-wide`.
const MAX_BITS: f64 = 45.0;
const MAX_WIDE_BITS: f64 = 51.0;
/// No engine holds this many bits a word.
pub const BITS_OUT_OF_REACH: u64 = 52;

/// The bits that a digit or a carry may reach once it is multiplied: a float's rounder takes 51, and
/// the carries that a GPU's blocks trade have 61.
const FLOAT_CARRY_BITS: f64 = 50.0;
const INTEGER_CARRY_BITS: f64 = 60.0;
/// In another radix, `hybrid` divides a rounded coefficient. Such a quotient is off by 1/64 at most.
const ROUNDED_CARRY_BITS: f64 = 46.0;

/// What the squared norm may gain from each run's last digit, which keeps a carry of up to 1/16 of
/// its base, and from the one digit that a Lucas–Lehmer step subtracts from.
const UNBALANCED: f64 = 1.25;

/// How far a product's coefficients and carries outgrow those of two carried, unrelated factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Growth {
    /// The products of carried residues that it expands to, which multiply the worst coefficient.
    pub terms: u32,
    /// What a random coefficient's variance is multiplied by: the terms, and as many again as
    /// repeat each other's products of digits, as x·x and x·y + y·x do.
    pub variance: u32,
    /// The small multiplier. It is applied after rounding, so it enlarges only the carries.
    pub multiplier: u32,
    /// The length of the [convolution](crate::table) that sums the products, or 0.
    pub convolution: u32,
}

impl Growth {
    /// The growth of a plain square, which every encoding holds.
    pub const SQUARE: Self = Self::new([1, 1], 1, 1);

    /// For factors that are sums of so many `terms`, of which `shared` occur in both.
    pub const fn new(terms: [u32; 2], shared: u32, multiplier: u32) -> Self {
        let terms = terms[0] * terms[1];
        Self { terms, variance: terms + shared * shared, multiplier, convolution: 0 }
    }

    /// The growth once an unrelated product is added, as in Montgomery's reduction.
    pub const fn plus_product(self) -> Self {
        Self { terms: self.terms + 1, variance: self.variance + 1, ..self }
    }

    /// The growth of a convolution of this `length`, which is at least 8, and so beyond any other.
    ///
    /// An output sums up to so many products. The transform along the entries adds its levels to the
    /// float channel's. That at most doubles the proved error, for a length of up to 16N, and adds
    /// about half to the variance.
    pub const fn with_convolution(self, length: u32) -> Self {
        Self { terms: 2 * length, variance: length / 2 * 3, convolution: length, ..self }
    }
}

/// The arithmetic of a plan, which is the same on every device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub engine: Engine,
    /// The modulus that was asked for, or a multiple of it if that is too small to fill the words.
    pub modulus: Form,
    /// The length N: `odd` times a power of two.
    pub words: u32,
    pub odd: u32,
    /// The primes of the exact channels.
    pub fields: Vec<Field>,
    /// The pairs in a leaf of the exact channels.
    pub leaf: usize,
    /// The growth that it was fitted for.
    pub headroom: Growth,
}

impl Encoding {
    /// The encoding of this length with leaves of at least `leaf` pairs, if it can hold the
    /// modulus with this `headroom`: for any operands if `proved`, and otherwise for random-looking
    /// ones.
    pub fn fit(
        engine: Engine,
        modulus: Form,
        words: u32,
        leaf: usize,
        proved: bool,
        headroom: Growth,
    ) -> Option<Self> {
        let modulus = modulus.multiple_with_bits(MIN_BITS * u64::from(words));
        let odd = Some(words >> words.trailing_zeros())
            .filter(|&odd| odd as usize <= engine.max_odd())?;
        let bare = Self { engine, modulus, words, odd, fields: Vec::new(), leaf, headroom };
        let is_divided = engine == Engine::Ntt && modulus.radix != 2;
        let least = if is_divided { MIN_DIVIDED_BITS } else { MIN_BITS as f64 };
        let longest = bare.short_bits() + if bare.is_uneven() { modulus.digit_bits() } else { 0.0 };
        let most = if engine == Engine::Hybrid32Wide { MAX_WIDE_BITS } else { MAX_BITS };
        if bare.short_bits() < least || longest > most {
            return None;
        }
        // Larger leaves need roots of a lower order, which more primes have.
        (leaf.ilog2()..=MAX_LEAF.ilog2())
            .map(|log| {
                let order =
                    bare.tree().order(words >> log).max(2 * headroom.convolution * bare.odd);
                let fields = Field::with_roots_of_order(order)
                    .filter(|&field| bare.radicands(field).iter().all(|&it| field.is_square(it)));
                Self { fields: fields.take(engine.primes()).collect(), leaf: 1 << log, ..bare }
            })
            .filter(|encoding| encoding.fields.len() == engine.primes())
            .find(|encoding| encoding.holds(headroom) && (encoding.is_proved() || !proved))
    }

    pub fn tree(&self) -> Tree {
        Tree { odd: self.odd, is_cyclic: self.modulus.is_cyclic() }
    }

    /// The two numbers whose roots make the weights: the radix, unless all phases are 0, and ρ.
    pub fn radicands(&self, field: Field) -> [u32; 2] {
        let Form { k, radix, c, .. } = self.modulus;
        let above = field.reduce(self.modulus.scale() * u64::from(c.unsigned_abs()));
        let ratio = field.mul(above, field.inverse(field.reduce(k.into())));
        [if self.is_uneven() { field.reduce(radix) } else { 1 }, ratio]
    }

    pub fn bits_per_word(&self) -> f64 {
        self.modulus.digits() as f64 / f64::from(self.words) * self.modulus.digit_bits()
    }

    /// The bits of a short word, and the number of words with one more. Here and below, the digits
    /// of another radix take the place of bits.
    pub fn widths(&self) -> [u32; 2] {
        let words = u64::from(self.words);
        [(self.modulus.digits() / words) as u32, (self.modulus.digits() % words) as u32]
    }

    fn is_uneven(&self) -> bool {
        self.widths()[1] > 0
    }

    /// Whether the model counts the phases' spread. For 2^p − 1 it always does, so that a length takes
    /// every exponent up to its greatest.
    fn has_phases(&self) -> bool {
        self.is_uneven() || self.modulus.is_mersenne()
    }

    /// The true bits of a short word.
    fn short_bits(&self) -> f64 {
        f64::from(self.widths()[0]) * self.modulus.digit_bits()
    }

    /// What a unit of the word after `word` is worth in it.
    pub fn base(&self, word: u32) -> i64 {
        self.modulus.radix.pow((self.start(word + 1) - self.start(word)) as u32).cast_signed()
    }

    /// The bit at which `word` starts.
    pub fn start(&self, word: u32) -> u64 {
        let ([bits, long_words], word) = (self.widths().map(u64::from), u64::from(word));
        bits * word + (long_words * word).div_ceil(self.words.into())
    }

    pub fn phase(&self, word: u32) -> u32 {
        let start = self.start(word) as u32;
        start
            .wrapping_mul(self.words)
            .wrapping_sub((self.modulus.digits() as u32).wrapping_mul(word))
    }

    /// The word that holds `bit`. The top word also holds those above.
    fn word_of(&self, bit: u64) -> u32 {
        // The search for a length's capacity tries exponents far past 2^32.
        let word = u128::from(bit) * u128::from(self.words) / u128::from(self.modulus.digits());
        word.min(u128::from(self.words - 1)) as u32
    }

    /// The word that holds `bit`, and the bit's value there.
    pub fn locate(&self, bit: u64) -> (u32, i64) {
        let word = self.word_of(bit);
        (word, self.modulus.radix.pow((bit - self.start(word)) as u32).cast_signed())
    }

    /// Whether products with this growth are as safe as the plan promises, and their carries fit.
    pub fn holds(&self, growth: Growth) -> bool {
        let (is_safe, coefficient) = if self.is_proved() {
            (self.proves(growth), self.coefficient_bound(growth))
        } else {
            let deviation = self.coefficient_deviation(growth);
            (DEVIATIONS * self.roundoff_of(deviation) < ROUNDOFF_LIMIT, DEVIATIONS * deviation)
        };
        let (base, radix) = (self.short_bits().exp2(), self.modulus.radix);
        let digit = base * if self.is_uneven() { radix as f64 } else { 2.0 };
        let scaled = (coefficient / base).max(digit) * f64::from(growth.multiplier);
        let carry_bits = match self.engine {
            Engine::Hybrid if radix != 2 => ROUNDED_CARRY_BITS,
            Engine::Fft | Engine::Hybrid => FLOAT_CARRY_BITS,
            _ => INTEGER_CARRY_BITS,
        };
        let is_plain =
            growth.multiplier <= 1 && growth.convolution == 0 && self.modulus.is_mersenne();
        is_safe
            && (is_plain || scaled.log2() < carry_bits)
            && growth.convolution / 16 <= self.words
            && self.carry_run_of(growth) <= self.carry_run()
    }

    /// The fewest adjacent words in which a carry falls to 1/16 of a word's base: the worst carry
    /// if the plan is proved, and otherwise one of two standard deviations. They also cover the
    /// [wrap](super::wrap)'s remainder.
    pub fn carry_run(&self) -> u32 {
        self.carry_run_of(self.headroom)
    }

    fn carry_run_of(&self, growth: Growth) -> u32 {
        let coefficient = if self.is_proved() {
            self.coefficient_bound(growth)
        } else {
            2.0 * self.coefficient_deviation(growth)
        };
        // The carry has already lost one word's bits, and the run's last word takes none from it.
        let (scaled, bits) = (coefficient * f64::from(growth.multiplier), self.short_bits());
        let top_words = self.words - self.word_of(self.modulus.n);
        (((scaled.log2() + 4.0 - bits) / bits).ceil() as u32).max(2).max(top_words)
    }

    /// Whether the worst operands stay within the limit.
    ///
    /// The float bound is Percival's (2003) argument with our butterflies' constants, in units of
    /// 2^−53: a twiddle is at most two products of rounded roots, wrong by 7, and a butterfly adds
    /// at most 4 in the 2-norm, so the three transforms lose 33 a level. The odd-radix stages,
    /// weights and leaves lose less than 140, and the cyclic branch's uneven norm is allowed a
    /// factor of 2.
    pub fn is_proved(&self) -> bool {
        self.proves(self.headroom)
    }

    fn proves(&self, growth: Growth) -> bool {
        let rounding = if self.engine == Engine::FftDs { PAIRED_ROUNDING } else { 1.0 };
        let float_error = 2.0 * rounding * (33.0 * f64::from(self.words).log2() + 140.0);
        self.coefficient_bound(growth) * self.relative(float_error)
            < ROUNDOFF_LIMIT * self.prime_product()
    }

    /// The standard deviation of the round-off in the words with the least weight, for random
    /// operands that use all the headroom.
    pub fn roundoff_deviation(&self) -> f64 {
        self.roundoff_of(self.coefficient_deviation(self.headroom))
    }

    fn roundoff_of(&self, coefficient: f64) -> f64 {
        let roundoff = match self.engine.precision() {
            Some(Precision::Paired) => PAIRED_ROUND_OFF,
            Some(Precision::Single) => SINGLE_ROUND_OFF,
            _ => ROUND_OFF,
        };
        let margin = if self.has_phases() { 1.0 } else { EVEN_WORDS_MARGIN };
        let float_error = margin * roundoff * f64::from(self.words).log2().sqrt();
        coefficient * self.relative(float_error) / self.prime_product()
    }

    /// The standard deviation of the coefficients with the least weight, for random operands. A
    /// uniform digit has a twelfth of its base squared as variance.
    fn coefficient_deviation(&self, growth: Growth) -> f64 {
        let products = f64::from(growth.variance) * f64::from(self.words);
        products.sqrt() * self.weight_growth() / 12.0 * self.base_squared()
    }

    /// No coefficient is larger than this, by the Cauchy–Schwarz inequality.
    fn coefficient_bound(&self, growth: Growth) -> f64 {
        let products = f64::from(growth.terms) * f64::from(self.words);
        products * self.weight_growth() / 4.0 * UNBALANCED * self.base_squared()
    }

    fn weight_growth(&self) -> f64 {
        let form = self.modulus;
        form.growth(self.has_phases()) + form.top_growth() / f64::from(self.words)
    }

    /// The part of a coefficient that the primes must settle: the float channel's error, given in
    /// units of 2^−53 as FP64 would make it, or all of it. With FP32 it is at least what the
    /// coefficient's size counts as.
    fn relative(&self, float_error: f64) -> f64 {
        let error = float_error * f64::EPSILON / 2.0;
        match self.engine.precision() {
            None => 1.0,
            Some(Precision::Double | Precision::Paired) => error,
            Some(Precision::Single) => (error * SINGLE_ROUNDING)
                .max(hybrid32::size_roundoff(self.engine.primes(), self.bits_per_word())),
        }
    }

    fn base_squared(&self) -> f64 {
        (2.0 * self.bits_per_word()).exp2()
    }

    pub fn prime_product(&self) -> f64 {
        self.fields.iter().map(|field| f64::from(field.prime)).product()
    }
}
