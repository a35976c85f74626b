//! The top of the tree: from x^2m − 1 to its `odd` nodes, in one step.
//!
//! A lane holds `odd` evenly spaced pairs, which are 2·`odd` real values. The step is their real
//! Fourier transform: node k gets the frequency θ = πk/`odd`, and the spine gets the two real
//! frequencies, as the sums of the even and of the odd values. Mirrored inputs are folded first,
//! which leaves about `odd`/2 products a value.

use super::{Channel, Pair, unrolled};

/// The greatest odd factor of a length.
pub const MAX_ODD: usize = 15;
const HALF: usize = MAX_ODD / 2;

/// cos θ, sin θ, −1/sin θ and cot θ for θ = πm/`odd`, at index m − 1.
pub type OddConstants<C> = [[<C as Channel>::Constant; 4]];

/// The inputs folded for the frequencies of one parity: the first value, then for each n from 1
/// the factors of cos nθ and of sin nθ.
struct Folded<V> {
    first: V,
    mirrored: [Pair<V>; HALF],
}

/// Takes `odd` pairs of the whole to one pair of each top node.
#[inline(always)]
pub fn descend<C: Channel>(channel: C, pairs: &mut [Pair<C::Value>], constants: &OddConstants<C>) {
    let odd = pairs.len();
    let [low, high] = pairs[0];
    let mut folded = [
        Folded { first: channel.add(low, high), mirrored: [pairs[0]; HALF] },
        Folded { first: channel.sub(low, high), mirrored: [pairs[0]; HALF] },
    ];
    let mut spine = pairs[0];
    unrolled::<C, HALF>(
        1..odd / 2 + 1,
        #[inline(always)]
        |n| {
            // Values n and 2·odd − n mirror each other, as do odd + n and odd − n.
            let ([a, b], [c, d]) = (pairs[n], pairs[odd - n]);
            let (outer, inner) =
                (sum_and_difference(channel, a, d), sum_and_difference(channel, b, c));
            let cosines = sum_and_difference(channel, outer[0], inner[0]);
            let sines = sum_and_difference(channel, outer[1], inner[1]);
            folded[0].mirrored[n - 1] = [cosines[0], sines[0]];
            folded[1].mirrored[n - 1] = [cosines[1], sines[1]];
            spine[n % 2] = channel.add(spine[n % 2], outer[0]);
            spine[1 - n % 2] = channel.add(spine[1 - n % 2], inner[0]);
        },
    );
    pairs[0] = spine;
    unrolled::<C, MAX_ODD>(
        1..odd,
        #[inline(always)]
        |turn| {
            // One parity after the other, so that only half the folded inputs need be in registers.
            let k = if 2 * turn < odd { 2 * turn } else { 2 * turn - odd };
            let Folded { first, mirrored } = &folded[k % 2];
            let (cos, sin) = (cosine::<C>(constants, k), constants[k.min(odd - k) - 1][1]);
            let mut re = channel.accumulate(*first, mirrored[0][0], cos.0, cos.1);
            let mut im = channel.scale(mirrored[0][1], sin);
            for n in 2..odd / 2 + 1 {
                [re, im] = accumulate_rotated(channel, [re, im], mirrored[n - 1], constants, k * n);
            }
            let [_, _, cosecant, cotangent] = constants[k - 1];
            pairs[k] = channel.enter_node([re, im], [cosecant, cotangent]);
        },
    );
}

/// The transpose of [`descend`], which undoes it but for a factor of `odd`.
#[inline(always)]
pub fn climb<C: Channel>(channel: C, pairs: &mut [Pair<C::Value>], constants: &OddConstants<C>) {
    let odd = pairs.len();
    let spine = pairs[0];
    let mut nodes = [spine; MAX_ODD];
    for k in 1..odd {
        let [_, _, cosecant, cotangent] = constants[k - 1];
        nodes[k] = channel.leave_node(pairs[k], [cosecant, cotangent]);
    }
    let mut firsts = [nodes[2][0], nodes[1][0]];
    for k in 3..odd {
        firsts[k % 2] = channel.add(firsts[k % 2], nodes[k][0]);
    }
    let firsts = sum_and_difference(channel, firsts[0], firsts[1]);
    pairs[0] = [channel.add(spine[0], firsts[0]), channel.add(spine[1], firsts[1])];
    unrolled::<C, HALF>(
        1..odd / 2 + 1,
        #[inline(always)]
        |n| {
            let sums = [
                gather(channel, &nodes, constants, n, 2),
                gather(channel, &nodes, constants, n, 1),
            ];
            let cosines = sum_and_difference(channel, sums[0][0], sums[1][0]);
            let sines = sum_and_difference(channel, sums[0][1], sums[1][1]);
            let [a, d] =
                sum_and_difference(channel, channel.add(cosines[0], spine[n % 2]), sines[0]);
            let [b, c] =
                sum_and_difference(channel, channel.add(cosines[1], spine[1 - n % 2]), sines[1]);
            (pairs[n], pairs[odd - n]) = ([a, b], [c, d]);
        },
    );
}

/// What every other frequency from `first` on gives to the values `n` from the start.
#[inline(always)]
fn gather<C: Channel>(
    channel: C,
    nodes: &[Pair<C::Value>; MAX_ODD],
    constants: &OddConstants<C>,
    n: usize,
    first: usize,
) -> Pair<C::Value> {
    let [cos, sin, ..] = constants[first * n - 1];
    let mut sum = [channel.scale(nodes[first][0], cos), channel.scale(nodes[first][1], sin)];
    for later in 1..constants.len() / 2 {
        let k = first + 2 * later;
        sum = accumulate_rotated(channel, sum, nodes[k], constants, k * n);
    }
    sum
}

#[inline(always)]
fn sum_and_difference<C: Channel>(channel: C, a: C::Value, b: C::Value) -> Pair<C::Value> {
    [channel.add(a, b), channel.sub(a, b)]
}

/// |cos θ| for θ = πm/`odd` with 0 < m < `odd`, and whether cos θ is negative. Keeping to the
/// first quadrant halves the constants that are live.
#[inline(always)]
fn cosine<C: Channel>(constants: &OddConstants<C>, m: usize) -> (C::Constant, bool) {
    let odd = constants.len() + 1;
    (constants[m.min(odd - m) - 1][0], 2 * m > odd)
}

/// `sum` + (`x[0]`·cos θ, `x[1]`·sin θ) for θ = πm/`odd`.
#[inline(always)]
fn accumulate_rotated<C: Channel>(
    channel: C,
    sum: Pair<C::Value>,
    x: Pair<C::Value>,
    constants: &OddConstants<C>,
    m: usize,
) -> Pair<C::Value> {
    let odd = constants.len() + 1;
    let (half_turn, m) = (m / odd % 2 == 1, m % odd);
    if m == 0 {
        return [
            if half_turn { channel.sub(sum[0], x[0]) } else { channel.add(sum[0], x[0]) },
            sum[1],
        ];
    }
    let (cos, negative) = cosine::<C>(constants, m);
    let sin = constants[m.min(odd - m) - 1][1];
    [
        channel.accumulate(sum[0], x[0], cos, negative != half_turn),
        channel.accumulate(sum[1], x[1], sin, half_turn),
    ]
}
