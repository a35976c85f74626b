//! Adding the spills to packed limbs on the card, for a modulus of whole limbs. That leaves the
//! very limbs of the residue there, to be read in part or taken up by the next product.
//!
//! A stretch that has added its spill passes on a carry of −1, 0 or 1, which depends on the carry
//! that reaches it only if it is all zeros or all ones. Such stretches can fill most of a number, so
//! each writes its `Rule`, and a scan composes the rules.

use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use super::limbs::{LimbPass, Numbers, THREADS, locate};

/// The rules that a thread composes in one pass of the scan.
const SCAN_RADIX: u32 = 64;

/// The carry out for each carry in, both plus 1, in two bits each.
#[derive(Clone, Copy)]
struct Rule(Val<u32>);

impl Rule {
    fn of([less, same, more]: [Val<u32>; 3]) -> Self {
        Self(less | same << 2 | more << 4)
    }

    fn apply(self, carry: Val<u32>) -> Val<u32> {
        self.0 >> (carry * 2) & 3
    }
}

/// One thread's part in carrying through a number.
#[derive(Clone, Copy)]
pub struct Stretch {
    /// The number's limbs, and this stretch's first and the one after its last.
    pub limbs: Global<i64>,
    pub range: [Val<u32>; 2],
    /// The number's tables of rules: one to read, and one to write.
    pub tables: [Global<u32>; 2],
    /// Its place among the number's stretches, and their count.
    pub index: Val<u32>,
    pub count: Val<u32>,
}

impl Stretch {
    /// Writes the rule of a stretch that passes on the carry `out` if none reaches it, from the bits
    /// that `all` and `any` of its limbs have.
    pub fn write_rule(self, [out, all, any]: [Val<i64>; 3]) {
        let is = |limb: Val<i64>, value| Gpu.u32(1).when(limb.equals(Gpu.i64(value)), Gpu.u32(0));
        let out = out.low() + 1;
        self.write(Rule::of([out - is(any, 0), out, out + is(all, -1)]));
    }

    /// Does [`ScanPass::Scan`].
    pub fn scan(self, stride: Val<u32>) {
        // Most rules give one carry whatever reaches them, and then no earlier rule matters.
        let own = self.rule(self.index);
        self.write(own);
        Gpu.when(!own.apply(Gpu.u32(0)).equals(own.apply(Gpu.u32(2))), || {
            let mut carries = [0, 1, 2].map(|carry| Gpu.u32(carry));
            for distance in (0..SCAN_RADIX).rev().map(|steps| stride * steps) {
                let rule = self.rule(self.index - U32Lanes::min(distance, self.index));
                carries = carries.map(|it| it.when(self.index.less(distance), rule.apply(it)));
            }
            self.write(Rule::of(carries));
        });
    }

    /// Does [`ScanPass::Carry`].
    pub fn carry(self) {
        // What leaves the top comes in at the bottom. Only zero has two such carries, and
        // the greater makes it all zeros and not all ones.
        let whole = self.rule(self.count - 1);
        let around = whole.apply(whole.apply(Gpu.u32(2)));
        let carry = self.rule(self.before()).apply(around).widen().minus(Gpu.i64(1));
        Gpu.when(!carry.equals(Gpu.i64(0)), || {
            ripple(self.limbs, self.range[0], self.range[1], carry);
        });
    }

    fn before(self) -> Val<u32> {
        self.count.when(self.index.equals(Gpu.u32(0)), self.index) - 1
    }

    fn rule(self, at: Val<u32>) -> Rule {
        Rule(self.tables[0].offset(at).load::<1>(0)[0])
    }

    fn write(self, rule: Rule) {
        self.tables[1].offset(self.index).store(0, [rule.0]);
    }
}

/// Each kernel takes the packed limbs, two tables of rules among them by their offsets in 32-bit words, a
/// stride, and the numbers of [`LimbPass::Pack`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScanPass {
    /// Adds each spill within the next stretch, and writes the second table.
    Spill,
    /// Sets each rule of the second table to that of the first after those at strides below it.
    Scan,
    /// Adds the carries that the first table gives, once each of its rules starts at the lowest limb.
    Carry,
}

impl ScanPass {
    pub const ALL: [Self; 3] = [Self::Spill, Self::Scan, Self::Carry];

    pub fn kernel(self) -> Kernel {
        let name = ["limbs_absorb", "limbs_scan", "limbs_carry"][self as usize];
        Kernel::record(name, THREADS, 1, |_| self.record())
    }

    /// The passes that carry through so many stretches, each with its stride. The two tables change
    /// places after each.
    pub fn sequence(stretches: u32) -> impl Iterator<Item = (Self, u32)> {
        let strides = std::iter::successors(Some(1_u32), |stride| stride.checked_mul(SCAN_RADIX));
        let scans = strides.take_while(move |&it| it < stretches).map(|it| (Self::Scan, it));
        [(Self::Spill, 0)].into_iter().chain(scans).chain([(Self::Carry, 0)])
    }

    fn record(self) {
        let limbs = Gpu.buffer::<i64>();
        let [from, to, stride] = [(); 3].map(|()| Gpu.parameter::<u32>());
        let Numbers { widths, count, has_work, member_limbs, stretch, start, end, .. } =
            Numbers::declare(LimbPass::Pack);
        let (limbs, [first, filled], [end, _]) =
            (limbs.offset(member_limbs), locate(start), locate(end));
        let stretch = Stretch {
            limbs,
            range: [first, end],
            tables: [from, to].map(|table| limbs.cast::<u32>().offset(table)),
            index: stretch,
            count: widths.words / LimbPass::Pack.stretch(),
        };
        Gpu.when(has_work, || match self {
            Self::Spill => {
                let [limb, carry] =
                    [0, 1].map(|at| limbs.offset(count + stretch.before() * 2).load::<1>(at)[0]);
                let [lowest] = limbs.offset(first).load(0);
                let sum = lowest.plus(limb | carry.shift_left(filled));
                limbs.offset(first).store(0, [sum]);
                let high = carry.shift_right(Gpu.u32(1)).shift_right(filled ^ 63);
                let [out, all, any] =
                    ripple(limbs, first + 1, end, high.plus(overflow(lowest, sum)));
                stretch.write_rule([out, all & sum, any | sum]);
            }
            Self::Scan => stretch.scan(stride),
            Self::Carry => stretch.carry(),
        });
    }
}

/// 1 if an unsigned `sum` has wrapped round to below its `term`, and otherwise 0.
pub fn overflow(term: Val<i64>, sum: Val<i64>) -> Val<i64> {
    let top = Gpu.i64(i64::MIN);
    Gpu.i64(1).when((sum ^ top).less(term ^ top), Gpu.i64(0))
}

/// Adds a signed carry to some limbs. Gives the carry out, and the bits that all and any then have.
fn ripple(limbs: Global<i64>, first: Val<u32>, end: Val<u32>, carry: Val<i64>) -> [Val<i64>; 3] {
    let [carry, all, any] = [carry, Gpu.i64(-1), Gpu.i64(0)].map(|value| Gpu.variable(value));
    Gpu.repeat(first, end, 1, |at| {
        let ([limb], added) = (limbs.offset(at).load(0), carry.get());
        let sum = limb.plus(added);
        Gpu.when(!added.equals(Gpu.i64(0)), || limbs.offset(at).store(0, [sum]));
        carry.set(added.shift_right(Gpu.u32(63)).plus(overflow(limb, sum)));
        all.set(all.get() & sum);
        any.set(any.get() | sum);
    });
    [carry, all, any].map(|variable| variable.get())
}
