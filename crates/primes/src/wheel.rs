//! How every sieve here stores numbers: only those prime to 30, eight to a byte.
//!
//! Bit j of byte i stands for 30·i + `RESIDUES[j]`, so a 64-bit *word* spans 240 numbers. Places in
//! a sieve are counted in words or bytes, which cannot overflow at 2^64.

use residuum_lanes::{Lanes, Number, U32Lanes};

const _: () = assert!(cfg!(target_endian = "little"), "sieves are read as bytes and as words");

/// The numbers that a word spans.
pub const SPAN: u64 = 240;
/// The numbers that a 32-bit half of a word spans.
pub const HALF_SPAN: u32 = 120;
/// The primes that have no bit.
pub const WHEEL_PRIMES: [u64; 3] = [2, 3, 5];
pub const RESIDUES: [u32; 8] = [1, 7, 11, 13, 17, 19, 23, 29];

/// What each bit of a word adds to the word's first number.
pub const OFFSETS: [u8; 64] = {
    let mut offsets = [0; 64];
    let mut bit = 0;
    while bit < 64 {
        offsets[bit] = (bit as u32 / 8 * 30 + RESIDUES[bit % 8]) as u8;
        bit += 1;
    }
    offsets
};

/// The bits whose offset is at most the index. Its length lets any byte index it.
pub static UP_TO: [u64; 256] = {
    let mut masks = [0; 256];
    let mut bit = 0;
    while bit < 64 {
        let mut offset = OFFSETS[bit] as usize;
        while offset < 256 {
            masks[offset] |= 1 << bit;
            offset += 1;
        }
        bit += 1;
    }
    masks
};

/// The bits of word number `word` that stand for numbers from `least` to `greatest`.
pub fn mask(word: u64, least: u64, greatest: u64) -> u64 {
    let up_to = |bound: Option<u64>| match bound.and_then(|it| it.checked_sub(word * SPAN)) {
        Some(offset) => UP_TO[offset.min(SPAN) as usize],
        None => 0,
    };
    up_to(Some(greatest)) & !up_to(least.checked_sub(1))
}

/// The numbers whose bits are set in word number `word`, ascending.
#[derive(Clone, Debug, Default)]
pub struct Numbers {
    pub word: u64,
    pub bits: u64,
}

impl Iterator for Numbers {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        let offset = OFFSETS.get(self.bits.trailing_zeros() as usize)?;
        self.bits &= self.bits - 1;
        Some(self.word * SPAN + u64::from(*offset))
    }
}

/// The numbers from `least` to `greatest` that are set in `words`, which start at word `first`.
#[inline(always)]
pub fn numbers(first: u64, words: &[u64], least: u64, greatest: u64) -> impl Iterator<Item = u64> {
    let (low, high) = (least / SPAN, greatest / SPAN);
    let index = |word: u64| word.saturating_sub(first).min(words.len() as u64) as usize;
    let within = &words[index(low)..index(high + 1).max(index(low))];
    (first.max(low)..).zip(within).flat_map(move |(word, &bits)| {
        let is_edge = word == low || word == high;
        Numbers { word, bits: if is_edge { bits & mask(word, least, greatest) } else { bits } }
    })
}

#[inline(always)]
pub fn count_ones(words: &[u64]) -> u64 {
    words.iter().map(|word| u64::from(word.count_ones())).sum()
}

/// The quotient and remainder of `number` by 30.
#[inline(always)]
pub fn split<L: Lanes>(lanes: L, number: L::U32) -> (L::U32, L::U32) {
    let byte = number.mul_high(lanes.u32(0x8888_8889)).shift_right(lanes.u32(4));
    (byte, number.minus(byte.times(lanes.u32(30))))
}

/// Where the multiples `prime · k` with k ≡ `residue` (mod 30) fall: always on the same bit, every
/// `prime` bytes. Gives the first such byte, counted from one whose own number is `phase` modulo
/// `prime`, and the bit.
#[inline(always)]
pub fn first_multiple<L: Lanes>(
    lanes: L,
    prime: L::U32,
    residue: L::U32,
    phase: L::U32,
) -> (L::U32, L::U32) {
    let (turns, rest) = split(lanes, prime);
    let (carry, rest) = split(lanes, rest.times(residue));
    let byte = turns.times(residue).plus(carry);
    let distance = byte.minus(phase);
    // 17/64 is near enough to 8/30 to give each residue's place among the eight.
    let bit = rest.times(lanes.u32(17)).shift_right(lanes.u32(6));
    (distance.plus(prime).when(byte.less(phase), distance), bit)
}

#[cfg(test)]
mod tests {
    use residuum_lanes::Scalar;

    use super::*;

    #[test]
    fn first_multiples_are_multiples_of_the_right_class() {
        let mut random = fastrand::Rng::with_seed(1);
        for prime in [7, 11, 13, 17, 19, 23, 29, 31, 65_537, 4_294_967_291] {
            for residue in RESIDUES {
                let start = random.u64(..1 << 59);
                let phase = (start % u64::from(prime)) as u32;
                let (byte, bit) = first_multiple(Scalar, prime, residue, phase);
                let number = 30 * (start + u64::from(byte)) + u64::from(RESIDUES[bit as usize]);
                assert!(byte < prime);
                assert_eq!(number % (30 * u64::from(prime)), u64::from(prime) * u64::from(residue));
            }
        }
    }

    #[test]
    fn numbers_keep_within_their_bounds() {
        let has_bit = |n: &u64| WHEEL_PRIMES.iter().all(|prime| !n.is_multiple_of(*prime));
        for (least, greatest) in [(0, 2000), (241, 241), (479, 721), (500, 400), (990, 1000)] {
            let expected = (240..960).filter(|n| (least..=greatest).contains(n)).filter(has_bit);
            assert!(numbers(1, &[u64::MAX; 3], least, greatest).eq(expected));
        }
        let last = numbers(u64::MAX / SPAN, &[u64::MAX], 0, u64::MAX);
        assert!(last.eq((u64::MAX - 15..=u64::MAX).filter(has_bit)));
    }
}
