//! The groups of both methods, as operations on a ring's registers.
//!
//! P−1's elements are pairs (x, 1/x). ECM's are points (X : Y : Z : T) with XY = ZT on the twisted
//! Edwards curve a·x² + y² = 1 + d·x²y², by the formulas of Hisil, Wong, Carter and Dawson (2008).
//! Where a formula does not apply modulo a factor, it gives zeros there, which the gcd then finds.

use dashu_int::ops::RemEuclid;
use dashu_int::{IBig, UBig};
use residuum_dwt::{Operand, Operation, Register, Sign};

use super::Method;
use super::context::{Checked, require};
use super::machine::Machine;
use super::state::Member;

/// Suyama's curve By² = x³ + Ax² + x for one σ, in integers.
pub(super) struct Suyama {
    /// (A + 2)/4, as a numerator and a denominator.
    pub a24: [IBig; 2],
    /// The start point's x, as a numerator and a denominator.
    pub x: [IBig; 2],
}

/// The Edwards form of a Suyama curve and its start point. Each number has under 3,000 bits.
pub(super) struct Edwards {
    pub a: IBig,
    pub d: IBig,
    pub start: [IBig; 4],
}

impl Suyama {
    pub fn new(sigma: u64) -> Self {
        let (u, v) = (IBig::from(sigma).pow(2) - 5u8, IBig::from(sigma) * 4u8);
        let a24 = [(&v - &u).pow(3) * (&u * 3u8 + &v), u.pow(3) * &v * 16u8];
        Self { a24, x: [u.pow(3), v.pow(3)] }
    }

    /// The map has y = (x − 1)/(x + 1) and a : d = (A + 2) : (A − 2). The common factor of a and d
    /// is chosen to make the start point rational, so no inverse is needed.
    pub fn edwards(&self) -> Edwards {
        let ([plus, denominator], [u, v]) = (&self.a24, &self.x);
        let (minus, top, bottom) = (plus - denominator, u - v, u + v);
        let w = plus * bottom.pow(2) - &minus * top.pow(2);
        let scale = (bottom.pow(2) - top.pow(2)) * &w;
        let start = [bottom.clone(), &top * &w, bottom * &w, top];
        Edwards { a: &scale * plus, d: scale * minus, start }
    }
}

/// Sets a register to one signed value for each member.
pub(super) fn write_signed<'v>(
    machine: &mut Machine,
    register: Register,
    values: impl Iterator<Item = &'v IBig>,
) -> Checked {
    let modulus = IBig::from(machine.context.job.number.modulus()?.value());
    let residues = Vec::from_iter(values.map(|value| -> UBig { value.rem_euclid(&modulus) }));
    machine.write(register, &residues)
}

/// The registers of one element: two for P−1, and four for ECM.
pub(super) type Point = Vec<Register>;

/// The registers that a curve's formulas overwrite.
pub(super) const CURVE_SCRATCH: usize = 6;

#[derive(Clone, Copy)]
pub(super) enum Group {
    Units,
    Curve { a: Register, scratch: [Register; CURVE_SCRATCH] },
}

impl Group {
    /// The group of the `members`. It shares the scratch registers of an `earlier` one.
    pub fn open(machine: &mut Machine, members: &[Member], earlier: Option<Self>) -> Checked<Self> {
        let scratch = match (machine.context.job.method, earlier) {
            (Method::Pm1, _) => return Ok(Self::Units),
            (_, Some(Self::Curve { scratch, .. })) => scratch,
            _ => machine.registers()?,
        };
        let (a, curves) = (machine.register()?, curves(members));
        write_signed(machine, a, curves.iter().map(|curve| &curve.a))?;
        machine.push(Operation::Transform(a));
        Ok(Self::Curve { a, scratch })
    }

    pub fn point(self, machine: &mut Machine) -> Checked<Point> {
        machine.table(if let Self::Units = self { 2 } else { 4 })
    }

    /// Sets `point` to the one in each member's residues.
    pub fn load(self, machine: &mut Machine, point: &Point, members: &[Member]) -> Checked {
        for (index, &register) in point.iter().take(3).enumerate() {
            machine.write(register, members.iter().map(|member| &*member.residues[index]))?;
        }
        if let [x, y, z, t] = point[..] {
            machine.multiply(t, x, y);
            [x, y, z].into_iter().for_each(|it| machine.multiply(it, it, z));
        }
        Ok(())
    }

    pub fn copy(self, machine: &mut Machine, to: &Point, from: &Point) {
        to.iter().zip(from).for_each(|(&to, &from)| machine.set(to, from));
    }

    /// Doubles a point. Unless it `needs_t`, its T is left stale, and only a doubling may follow.
    pub fn double(self, machine: &mut Machine, point: &Point, needs_t: bool) {
        let (Self::Curve { a, scratch: [e, yy, f, h, xy, _] }, &[x, y, z, t]) = (self, &point[..])
        else {
            return point.iter().for_each(|&it| machine.multiply(it, it, it));
        };
        machine.share([x, y]);
        machine.push(Operation::Multiply {
            to: xy,
            left: x.into(),
            right: y.into(),
            multiplier: 2,
        });
        machine.multiply(e, x, x);
        machine.multiply(e, e, a);
        machine.multiply(yy, y, y);
        machine.push(Operation::square(h, z, 2));
        machine.set(f, e + yy);
        machine.share([f, h].into_iter().chain([xy, e, yy].into_iter().filter(|_| needs_t)));
        machine.multiply(x, xy, f - h);
        machine.multiply(y, f, e - yy);
        machine.multiply(z, f, f - h);
        if needs_t {
            machine.multiply(t, xy, e - yy);
        }
    }

    /// Adds `other` to a point, or on a curve subtracts it. A curve's two points must differ.
    pub fn add(
        self,
        machine: &mut Machine,
        point: &Point,
        sign: Sign,
        other: &Point,
        needs_t: bool,
    ) {
        let (
            Self::Curve { a, scratch: [xx, yy, zt, tz, xy, yx] },
            &[x, y, z, t],
            &[x2, y2, z2, t2],
        ) = (self, &point[..], &other[..])
        else {
            return point.iter().zip(other).for_each(|(&it, &by)| machine.multiply(it, it, by));
        };
        machine.share([x, y, x2, y2, z2, t2]);
        for (to, left, right) in
            [(yy, y, y2), (zt, z, t2), (tz, t, z2), (xy, x, y2), (yx, y, x2), (xx, x, x2)]
        {
            machine.multiply(to, left, right);
        }
        machine.multiply(xx, xx, a);
        let opposite = if sign == Sign::Plus { Sign::Minus } else { Sign::Plus };
        let [e, f, g, h] = [(tz, sign, zt), (xy, opposite, yx), (yy, sign, xx), (tz, opposite, zt)]
            .map(|(slot, sign, other)| Operand { slot, other: Some((sign, other)) });
        machine.share([tz, zt, xy, yx, yy, xx]);
        machine.multiply(x, e, f);
        machine.multiply(y, g, h);
        machine.multiply(z, f, g);
        if needs_t {
            machine.multiply(t, e, h);
        }
    }

    /// Checks that the points of these `curves` have (aX² + Y² − Z²)·Z² = dX²Y².
    pub fn check(self, machine: &mut Machine, point: &Point, curves: &[Edwards]) -> Checked {
        let (Self::Curve { scratch: [a, d, xx, yy, zz, _], .. }, &[x, y, z, _]) =
            (self, &point[..])
        else {
            unreachable!("only a curve has an equation");
        };
        write_signed(machine, a, curves.iter().map(|curve| &curve.a))?;
        write_signed(machine, d, curves.iter().map(|curve| &curve.d))?;
        [(xx, x), (yy, y), (zz, z)].into_iter().for_each(|(to, it)| machine.multiply(to, it, it));
        machine.multiply(a, a, xx);
        machine.set(a, a + yy);
        machine.multiply(a, a - zz, zz);
        machine.multiply(d, d, xx);
        machine.multiply(d, d, yy);
        let (left, right) = (machine.read_all(a)?, machine.read_all(d)?);
        require(left == right, "the check of the curve's equation")?;
        machine.context.require_nonzero(left.iter().any(UBig::is_zero))
    }

    /// Sets `to` to `count` times `point`.
    pub fn multiple(self, machine: &mut Machine, to: &Point, point: &Point, count: u64) -> Checked {
        let Some(top) = count.checked_ilog2() else {
            let identity: &[u8] = if let Self::Units = self { &[1, 1] } else { &[0, 1, 1, 0] };
            return to.iter().zip(identity).try_for_each(|(&to, &it)| machine.fill(to, &it.into()));
        };
        self.copy(machine, to, point);
        for bit in (0..top).rev() {
            let is_set = count >> bit & 1 == 1;
            self.double(machine, to, is_set || bit == 0);
            if is_set {
                self.add(machine, to, Sign::Plus, point, bit == 0);
            }
        }
        Ok(())
    }
}

pub(super) fn curves(members: &[Member]) -> Vec<Edwards> {
    Vec::from_iter(members.iter().map(|member| Suyama::new(member.sigma).edwards()))
}
