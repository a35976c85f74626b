//! Follows a Jacobi symbol through Euclid's algorithm, from the quotients alone.
//!
//! The symbol is kept as ±(x | y), where y is an odd one of the two numbers. What a step does to
//! that depends only on the numbers and the quotient modulo 4 (Möller, "Efficient computation of
//! the Jacobi symbol"), so steps that were found from leading bits need no look at the rest.

/// The state, from the lowest bit: both numbers modulo 4, which of them is y, and whether the sign is minus.
#[derive(Clone, Copy)]
pub(super) struct Symbol(u8);

const SECOND_IS_Y: u8 = 1 << 4;
const MINUS: u8 = 1 << 5;

/// The next state, indexed by the side that is reduced, the quotient modulo 4 and the state.
static STEPS: [[[u8; 64]; 4]; 2] = {
    let mut table = [[[0; 64]; 4]; 2];
    let mut index = 0;
    while index < 2 * 4 * 64 {
        let (side, quotient, state) = (index / 256, index / 64 % 4, index % 64);
        table[side][quotient][state] = match quotient {
            0 => state as u8,
            _ => subtract(table[side][quotient - 1][state], side),
        };
        index += 1;
    }
    table
};

/// The state after the other number is taken once from the one on `side`. Four such steps leave
/// the symbol as it was.
const fn subtract(mut state: u8, side: usize) -> u8 {
    let (own, other) = (state >> (2 * side) & 3, state >> (2 - 2 * side) & 3);
    if (state & SECOND_IS_Y != 0) == (side == 1) {
        if other % 2 == 1 {
            state ^= SECOND_IS_Y;
        }
        // For an odd x this is reciprocity. For x = 2u with u odd, (x | y − x) differs from
        // (x | y) when y ≡ 3, and for x = 4u it never does.
        if own == 3 && other >= 2 {
            state ^= MINUS;
        }
    }
    state & !(3 << (2 * side)) | (own.wrapping_sub(other) & 3) << (2 * side)
}

impl Symbol {
    /// (x | y) for an odd y, from their lowest bits.
    pub(super) fn new(x: u8, y: u8) -> Self {
        Self(x & 3 | (y & 3) << 2 | SECOND_IS_Y)
    }

    /// Notes that the number on `side` has lost `quotient` times the other, and is not negative.
    #[inline]
    pub(super) fn step(&mut self, side: usize, quotient: u64) {
        self.0 = STEPS[side][quotient as usize % 4][usize::from(self.0) % 64];
    }

    pub(super) fn is_second_y(self) -> bool {
        self.0 & SECOND_IS_Y != 0
    }

    /// The sign before (x | y).
    pub(super) fn sign(self) -> i8 {
        if self.0 & MINUS == 0 { 1 } else { -1 }
    }
}
