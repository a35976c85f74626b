//! From the residues at the end of a stage to divisors of M.
//!
//! A gcd g of a and M comes with an s such that s·a ≡ g. That proves that every common factor
//! divides g, whatever went wrong on the way to it.

use dashu_int::UBig;
use dashu_int::ops::Gcd;
use residuum_bigint::Calculator;
use residuum_dwt::Modulus;

use super::context::{Checked, Context, require};
use super::state::{Find, Member, Phase};
use super::{Job, Method};

/// No larger Mersenne number is known to have only factors within any method's reach.
pub(super) const MOST_BITS_ALL_SMOOTH: u64 = 4096;

struct Host<'a> {
    calculator: Calculator<'a>,
    modulus: Modulus,
}

impl Host<'_> {
    fn multiply(&mut self, a: &UBig, b: &UBig) -> Checked<UBig> {
        Ok(self.modulus.reduce(self.calculator.multiply(a, b)?))
    }

    fn product(&mut self, values: &[UBig]) -> Checked<UBig> {
        values.iter().try_fold(UBig::ONE, |product, value| self.multiply(&product, value))
    }

    /// The gcd of M and the product of what `values` gives, and its cofactor. The proof takes its
    /// values afresh.
    fn gcd(&mut self, job: &Job, values: impl Fn() -> Vec<UBig>) -> Checked<(UBig, UBig)> {
        let product = self.product(&values())?;
        require(
            !product.is_zero() || job.exponent <= MOST_BITS_ALL_SMOOTH,
            "the check for a product of zero",
        )?;
        let (gcd, cofactor) = self.calculator.gcd_with_cofactor(&product, &job.modulus())?;
        let product = self.product(&values())?;
        let is_common = gcd.is_one() || job.is_divisor(&gcd) && (&product % &gcd).is_zero();
        let is_greatest = self.multiply(&cofactor, &product)? == self.modulus.reduce(gcd.clone());
        require(is_common && is_greatest, "the proof of the gcd").map(|()| (gcd, cofactor))
    }
}

/// The part of a divisor of M that is not known.
pub(super) fn new_part(job: &Job, divisor: &UBig) -> UBig {
    divisor / divisor.gcd(&job.known())
}

/// Takes the gcd for the first `count` members, which are at the end of a stage. After stage 1 it
/// readies them for stage 2.
pub(super) fn take(context: &mut Context, count: usize) -> Checked {
    context.begin("gcd");
    let (job, members) = (context.job, context.state.members[..count].to_vec());
    let mut host =
        Host { calculator: context.calculator(), modulus: Modulus::mersenne(job.exponent) };
    let (phase, is_pm1) = (members[0].phase, job.method == Method::Pm1);
    let is_powered = matches!(phase, Phase::Powered { .. });
    // The residue that is zero modulo a factor.
    let value = |member: &Member| match is_powered {
        true if is_pm1 => &*member.residues[0] - 1u8,
        true => UBig::clone(&member.residues[0]),
        false => member.product().clone(),
    };
    // x is a unit, so x·(x − 1) has the same gcd, and its inverse gives that of x.
    let x = (is_powered && is_pm1).then(|| &*members[0].residues[0]);
    require(x.is_none_or(|x| !x.is_zero()), "the check for a power of zero")?;
    let (gcd, cofactor) =
        host.gcd(job, || members.iter().map(value).chain(x.cloned()).collect())?;

    let [b1, searched] = phase.bounds();
    let mut next = members.clone();
    for member in next.iter_mut().filter(|_| is_powered) {
        let mut residues = member.residues.clone();
        if let Some(x) = x {
            let inverse = match gcd.is_one() {
                true => host.multiply(&cofactor, &(x - 1u8))?,
                false => host.gcd(job, || vec![x.clone()])?.1,
            };
            residues.push(inverse.into());
        }
        residues.push(UBig::ONE.into());
        *member = Member::new(
            member.sigma,
            Phase::Stage2 { b1, covered: b1.max(job.timed_from) },
            residues,
        );
        if let Some(x) = x {
            require(host.multiply(x, &member.residues[1])?.is_one(), "the check of the inverse")?;
        }
    }
    // A later run of P−1 may know other factors, so all of its gcd is kept.
    let sought = if is_pm1 { gcd } else { new_part(job, &gcd) };
    let divisors = members
        .iter()
        .map(|it| if sought.is_one() { UBig::ONE } else { (value(it) % &sought).gcd(&sought) });
    let finds = divisors.enumerate().filter(|(_, divisor)| !divisor.is_one());
    let finds = Vec::from_iter(finds.map(|(member, divisor)| Find {
        member,
        divisor: divisor.to_string(),
        searched,
    }));
    require(sought.is_one() == finds.is_empty(), "the proof of the gcd")?;
    require(members.iter().all(Member::is_sound), "the checksum of the residues on the host")?;

    let state = &mut context.state;
    state.members.splice(..count, next);
    // Stage 2's product does not hold what stage 1 found.
    state.finds.extend(finds);
    state.searched = searched;
    if !is_pm1 && state.finds.is_empty() && searched >= state.b2 {
        state.members.drain(..count);
        state.finished += count as u64;
        state.searched = b1;
    }
    context.failures = 0;
    context.commit()
}
