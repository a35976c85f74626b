//! Every instruction set that this processor has, against plain numbers; and the memory views.

use std::panic::catch_unwind;
use std::thread;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use residuum_lanes::simd::{Grid, Level, Line, MAX_WIDTH, Packed, Pages, Simd, WithSimd};
use residuum_lanes::{F32Lanes, F64Lanes, I64Lanes, Number, Scalar, U32Lanes};

type Operands = [[i64; MAX_WIDTH]; 3];

/// The result of every operation on these bits.
#[inline(always)]
fn results<L: Packed>(lanes: L, [a, b, c]: [L::I64; 3]) -> Vec<L::I64> {
    let (x, y, z) = (a.as_float_bits(), b.as_float_bits(), c.as_float_bits());
    let (u, v) = (a.low(), b.high());
    let (short, long) = (c.low() & lanes.u32(31), c.low() & lanes.u32(63));
    let (p, q) = (a.less(b), u.less(v));
    let masks = [p, q, a.equals(b), u.equals(v), x.less(y), x.equals(y), p & q, p | q, !p];
    let floats = [
        [x.plus(y), x.minus(y), x.times(y), -x, x.over(y)],
        // The second is zero unless the operation rounds only once.
        [x.mul_add(y, z), x.mul_add(y, -x.times(y)), x.when(q, y), lanes.f64(-0.1), z],
    ];
    let halves = [
        [u.plus(v), u.minus(v), u.times(v), u.mul_high(v), u.min(v), u.max(v), u.when(p, v)],
        [u & v, u | v, u ^ v, u.shift_left(short), u.shift_right(short), v, lanes.u32(!1)],
    ];
    let mut all = vec![a.plus(b), a.minus(b), a.times(b), a & b, a | b, a ^ b, a.when(q, b)];
    all.extend([a.shift_left(long), a.shift_right(long), a.shift_right_unsigned(long)]);
    all.extend([u.mul_wide(v), u.mul_wide_signed(v), lanes.i64(-2)]);
    all.extend(masks.map(|mask| lanes.i64(1).when(mask, lanes.i64(0))));
    all.extend(halves.as_flattened().iter().map(|half| half.widen()));
    let (u24, v24) = (u & lanes.u32(0xff_ffff), v & lanes.u32(0xff_ffff));
    let counts = [u.leading_zeros(), u.funnel_left(v, short), u.funnel_right(v, short)];
    all.extend(counts.map(|x| x.widen()));
    all.extend([u24.mul24(v24).widen(), u24.mul24_wide(v24)]);
    all.extend([lanes.add_halves(a, b), lanes.subtract_halves(a, b), lanes.min_halves(a, b)]);
    all.extend([lanes.multiply_halves(a, b), lanes.mul_high_halves(a, b), lanes.less_halves(a, b)]);
    all.push(
        lanes
            .lower(a, b.shift_right_unsigned(lanes.u32(1)) | lanes.i64(1 << 62))
            .when(!a.less(lanes.i64(0)), lanes.lower(a, lanes.i64(i64::MIN))),
    );
    let (r, s) = (u.as_float_bits(), v.as_float_bits());
    let singles = [r.plus(s), r.minus(s), -r, r.mul_add(s, -r.times(s)), r.when(r.less(s), s)];
    all.extend(singles.map(|f| f.bits().widen().when(f.equals(f), lanes.i64(-1))));
    // The sign and payload of a NaN are not promised.
    all.extend(floats.as_flattened().iter().map(|f| f.bits().when(f.equals(*f), lanes.i64(-1))));
    all
}

fn load<S: Simd>(simd: S, lanes: &[i64]) -> S::I64 {
    simd.load(bytemuck::from_bytes(bytemuck::cast_slice(&lanes[..S::WIDTH])))
}

struct AgreesWithScalar(Operands);

impl WithSimd for AgreesWithScalar {
    type Output = ();
    fn with<S: Simd>(self, simd: S) {
        let all = simd.vectorize(|| results(simd, self.0.map(|lanes| load(simd, &lanes))));
        for lane in 0..S::WIDTH {
            let found: Vec<_> = all.iter().map(|&x| simd.slots(x).as_ref()[lane]).collect();
            let expected = results(Scalar, self.0.map(|lanes| lanes[lane]));
            assert_eq!(found, expected, "lane {lane} of {}", S::WIDTH);
        }
    }
}

fn bits() -> impl Strategy<Value = i64> {
    let infinity = f64::INFINITY.to_bits() as i64;
    let edges = vec![0, 1, -1, i64::MIN, i64::MAX, 1 << 31, (1 << 32) - 1, 1 << 32, infinity];
    let floats = (-1e6..1e6_f64).prop_map(|x| x.to_bits() as i64);
    prop_oneof![any::<i64>(), prop::sample::select(edges), floats]
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_operation_agrees_with_plain_numbers(
        operands in prop::array::uniform3(prop::array::uniform8(bits())),
    ) {
        for level in Level::all() {
            level.dispatch(AgreesWithScalar(operands));
        }
    }
}

#[test]
fn squares_transpose() {
    struct Transposes;
    impl WithSimd for Transposes {
        type Output = ();
        fn with<S: Simd>(self, simd: S) {
            let numbers: Vec<i64> = (0..80).collect();
            let mut square = std::array::from_fn(|row| load(simd, &numbers[10 * row..]));
            simd.transpose(&mut square);
            for (row, &value) in square[..S::WIDTH].iter().enumerate() {
                let column: Vec<_> = (0..S::WIDTH).map(|lane| numbers[10 * lane + row]).collect();
                assert_eq!(simd.slots(value).as_ref(), column);
            }
        }
    }
    Level::all().into_iter().for_each(|level| level.dispatch(Transposes));
}

#[test]
fn halves_repeat_and_zip() {
    struct Shuffles;
    impl WithSimd for Shuffles {
        type Output = ();
        fn with<S: Simd>(self, simd: S) {
            let (numbers, count): (Vec<u32>, _) = ((0..32).collect(), 2 * S::WIDTH);
            let halves = |pair: [S::I64; 2]| -> Vec<u32> {
                bytemuck::cast_slice(&pair.map(|value| simd.slots(value))).to_vec()
            };
            for period in (0..=count.ilog2()).map(|log| 1 << log) {
                let found = halves([simd.repeat(&numbers[..period]); 2]);
                assert_eq!(found, numbers[..period].repeat(2 * count / period));
            }
            let sources = [&numbers[..count], &numbers[count..2 * count]];
            let [a, b] = sources.map(|source| simd.repeat(source));
            for (bits, item) in [(32, 1), (64, 2)] {
                let [even, odd] = simd.zip(a, b, bits);
                let turns = sources[0].chunks(item).zip(sources[1].chunks(item));
                let expected: Vec<_> = turns.flat_map(|(a, b)| [a, b].concat()).collect();
                assert_eq!(halves([even, odd]), expected);
                assert_eq!(halves(simd.unzip(even, odd, bits)), sources.concat());
            }
        }
    }
    Level::all().into_iter().for_each(|level| level.dispatch(Shuffles));
}

#[test]
fn a_name_caps_the_level() {
    for level in Level::all() {
        assert_eq!(Level::up_to(&level.to_string()).unwrap().width(), level.width());
    }
    assert_eq!(Level::up_to("AVX512").unwrap().width(), Level::widest().width());
    assert!(Level::up_to("sse").unwrap_err().to_string().contains("RESIDUUM_SIMD is \"sse\""));
}

#[test]
fn pages_are_zeroed_and_aligned() {
    for bytes in [0, 8, 3 << 20] {
        let pages = Pages::new(bytes).unwrap();
        assert_eq!(pages.view::<u64>(), vec![0; bytes / 8]);
        assert_eq!(pages.view::<u8>().as_ptr().addr() % 4096, 0);
    }
    assert!(Pages::new(usize::MAX).is_err());
}

#[test]
fn threads_write_their_own_parts_of_a_grid() {
    let mut data = [0; 10];
    let mut back = Grid::new(&mut data, 3);
    let mut front = back.split_off(1);
    thread::scope(|scope| {
        scope.spawn(move || *front.line(0).spaced(0, 2, 2).item(1) = 1);
        scope.spawn(move || back.tile(1).fill(2));
    });
    assert_eq!(data, [0, 0, 0, 0, 2, 2, 1, 0, 0, 0]);
}

#[test]
fn views_refuse_to_reach_outside() {
    let refuses = |reach: fn(&mut Grid<u8>)| {
        catch_unwind(|| reach(&mut Grid::new(&mut [0; 13], 3).split_off(2))).is_err()
    };
    assert!(!refuses(|grid| *grid.line(1).spaced(1, 2, 2).item(1) = grid.tile(3)[1]));
    assert!(refuses(|grid| _ = grid.split_off(3)));
    assert!(refuses(|grid| _ = grid.tile(4)));
    assert!(refuses(|grid| _ = grid.line(2)));
    assert!(refuses(|grid| _ = grid.line(0).item(4)));
    assert!(refuses(|grid| _ = grid.line(0).spaced(2, 2, 2)));
    assert!(refuses(|grid| _ = grid.line(0).spaced(0, 0, 2)));
    assert!(refuses(|grid| _ = grid.line(0).spaced(0, 1 << (usize::BITS - 1), 3)));
    assert!(refuses(|grid| _ = Line::from(grid.tile(0)).item(2)));
}
