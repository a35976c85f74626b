//! From the residues at the end of a stage to divisors of M.
//!
//! A gcd g of a and M comes with an s such that s·a ≡ g. That proves that every common factor
//! divides g, whatever went wrong on the way to it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use dashu_int::UBig;
use dashu_int::ops::Gcd;
use residuum_bigint::{self as bigint, Calculator};
use residuum_device::{Cpu, Device};
use residuum_dwt::Modulus;
use residuum_job::Progress;

use super::context::{Checked, Context, require};
use super::state::{Find, Member, Phase};
use super::{Job, Method};

/// No larger number of these forms is known to have only factors within any method's reach.
pub(super) const MOST_BITS_ALL_SMOOTH: u64 = 4096;

/// The [stage](Progress::stage) of P−1's last gcd after work on a GPU, which is then free for the
/// next job.
pub const GCD_ON_HOST: &str = "gcd on the host";

/// The time between two reports while a gcd on another thread is waited for.
const POLL: Duration = Duration::from_millis(20);

struct Host<'a> {
    calculator: Calculator<'a>,
    modulus: Modulus,
}

impl<'a> Host<'a> {
    fn new(job: &Job, calculator: Calculator<'a>) -> Checked<Self> {
        Ok(Self { calculator, modulus: job.number.modulus()?.clone() })
    }

    /// Begins a gcd that nothing else runs beside.
    fn begin(context: &mut Context<'_, 'a>) -> Checked<Self> {
        let (job, state) = (context.job, &context.state);
        let is_last = job.method == Method::Pm1 && state.members[0].phase.bounds()[1] >= state.b2;
        // A GPU could take only the few longest products.
        if is_last && matches!(context.run.devices[0], Device::Gpu(_)) {
            context.begin(GCD_ON_HOST);
            context.report();
            return Self::new(
                job,
                context.calculator_on(&Device::cpu(context.run.settings.threads)),
            );
        }
        context.begin("gcd");
        Self::new(job, context.calculator())
    }

    fn multiply(&mut self, a: &UBig, b: &UBig) -> Checked<UBig> {
        let product = self.calculator.multiply(a, b)?;
        Ok(match self.modulus.mersenne_exponent() {
            Some(_) => self.modulus.reduce(product),
            None => self.calculator.div_rem(&product, &self.modulus.value())?.1,
        })
    }

    fn product(&mut self, values: &[UBig]) -> Checked<UBig> {
        values.iter().try_fold(UBig::ONE, |product, value| self.multiply(&product, value))
    }

    /// The gcd of M and the product of what `values` gives, and its cofactor. The proof takes its
    /// values afresh.
    fn gcd(&mut self, job: &Job, values: impl Fn() -> Vec<UBig>) -> Checked<(UBig, UBig)> {
        let product = self.product(&values())?;
        require(
            !product.is_zero() || job.number.bits() <= MOST_BITS_ALL_SMOOTH,
            "the check for a product of zero",
        )?;
        let (gcd, cofactor) = self.calculator.gcd_with_cofactor(&product, &self.modulus.value())?;
        let product = self.product(&values())?;
        let is_common = gcd.is_one() || job.is_divisor(&gcd) && (&product % &gcd).is_zero();
        let is_greatest = self.multiply(&cofactor, &product)? == self.modulus.reduce(gcd.clone());
        require(is_common && is_greatest, "the proof of the gcd").map(|()| (gcd, cofactor))
    }

    /// The gcd of P−1's stage 1, and 1/`x`.
    fn first_gcd(&mut self, job: &Job, x: &UBig) -> Checked<(UBig, UBig)> {
        require(!x.is_zero(), "the check for a power of zero")?;
        // x is a unit, so x·(x − 1) has the same gcd as x − 1, and its inverse gives that of x.
        let (gcd, cofactor) = self.gcd(job, || vec![x - 1u8, x.clone()])?;
        let inverse = match gcd.is_one() {
            true => self.multiply(&cofactor, &(x - 1u8))?,
            false => self.gcd(job, || vec![x.clone()])?.1,
        };
        require(self.multiply(x, &inverse)?.is_one(), "the check of the inverse")?;
        Ok((gcd, inverse))
    }
}

/// The part of a divisor of M that is not known.
pub(super) fn new_part(job: &Job, divisor: &UBig) -> UBig {
    divisor / divisor.gcd(&job.known())
}

/// Takes the gcd of P−1's stage 1, whose member is in stage 2.
pub(super) fn take_first(context: &mut Context) -> Checked {
    let (job, x) = (context.job, context.state.members[0].residues[0].clone());
    let found = Host::begin(context)?.first_gcd(job, &x)?;
    accept_first(context, found)
}

/// Takes that gcd on the host while a GPU does `stage2`, which is told once a new factor is found.
pub(super) fn take_first_beside(
    context: &mut Context,
    stage2: impl FnOnce(&mut Context, &dyn Fn() -> bool) -> Checked,
) -> Checked {
    let (job, x) = (context.job, context.state.members[0].residues[0].clone());
    // One thread is left to feed the GPU.
    let threads = Some(Cpu::detect(context.run.settings.threads).threads.max(2) - 1);
    let options =
        bigint::Options { device: Some(Device::cpu(threads)), threads, ..Default::default() };
    let (is_dropped, has_factor) = (&AtomicBool::new(false), &AtomicBool::new(false));
    let work = || {
        let mut calculator = Calculator::new(&options);
        calculator.set_observer(|_: Progress| match is_dropped.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        });
        let found = Host::new(job, calculator)?.first_gcd(job, &x)?;
        has_factor.store(!new_part(job, &found.0).is_one(), Ordering::Relaxed);
        Checked::Ok(found)
    };
    thread::scope(|scope| {
        let Ok(gcd) = thread::Builder::new().name("gcd".into()).spawn_scoped(scope, work) else {
            return take_first(context);
        };
        let mut ended = stage2(context, &|| has_factor.load(Ordering::Relaxed));
        if ended.is_ok() && !gcd.is_finished() {
            context.begin("gcd");
        }
        while ended.is_ok() && !gcd.is_finished() {
            thread::sleep(POLL);
            context.report();
            ended = context.stop_if_asked();
        }
        is_dropped.store(true, Ordering::Relaxed);
        let found = gcd.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        ended.and_then(|()| accept_first(context, found?))
    })
}

fn accept_first(context: &mut Context, (gcd, inverse): (UBig, UBig)) -> Checked {
    let Member { phase, ref residues, .. } = context.state.members[0];
    let residues = vec![residues[0].clone(), Arc::new(inverse), residues[2].clone()];
    let (next, b1) = (Member::new(0, phase, residues), phase.bounds()[0]);
    require(context.state.members[0].is_sound(), "the checksum of the residues on the host")?;
    let state = &mut context.state;
    state.finds.extend((!gcd.is_one()).then(|| Find {
        member: 0,
        divisor: gcd.to_string(),
        searched: b1,
    }));
    (state.members[0], state.searched) = (next, b1);
    context.failures = 0;
    context.commit()
}

/// Takes the gcd for the first `count` members, which are curves at the end of either stage, or
/// P−1's at the end of stage 2. After stage 1 it readies them for stage 2.
pub(super) fn take(context: &mut Context, count: usize) -> Checked {
    let (job, members) = (context.job, context.state.members[..count].to_vec());
    let (phase, is_pm1) = (members[0].phase, job.method == Method::Pm1);
    let is_powered = matches!(phase, Phase::Powered { .. });
    // The residue that is zero modulo a factor.
    let value = |member: &Member| match is_powered {
        true => UBig::clone(&member.residues[0]),
        false => member.product().clone(),
    };
    let mut host = Host::begin(context)?;
    let (gcd, _) = host.gcd(job, || members.iter().map(value).collect())?;

    let [b1, searched] = phase.bounds();
    let sought = match is_pm1 {
        // A later run may know other factors, so all that no earlier gcd held is kept.
        true => {
            let earlier =
                context.state.finds.iter().filter_map(|it| it.divisor.parse::<UBig>().ok());
            earlier.fold(gcd, |gcd, earlier| &gcd / (&gcd).gcd(earlier))
        }
        false => new_part(job, &gcd),
    };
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
    let next = members.iter().filter(|_| is_powered).map(|it| it.at_stage2(job));
    let next = next.collect::<Result<Vec<_>, _>>()?;
    require(members.iter().all(Member::is_sound), "the checksum of the residues on the host")?;

    let state = &mut context.state;
    state.members.splice(..next.len(), next);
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
