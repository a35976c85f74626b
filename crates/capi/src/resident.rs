//! Transforms of values that stay on the device.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard};

use residuum::session::{AnyResident, NttStep, Result, Width};

use crate::memory::{arrays, bytes, claim, create, given};
use crate::ntt::Ntt;
use crate::session::discard;
use crate::status::{Status, guard};

/// Values that stay on a transform's device from one call to the next. They serve one call at a
/// time, as one of its operands.
pub struct Resident {
    values: Mutex<Box<dyn AnyResident>>,
    width: Width,
}

fn take<'a>(
    values: Option<&'a Resident>,
    name: &str,
) -> Result<MutexGuard<'a, Box<dyn AnyResident>>> {
    claim(values.map(|it| &it.values), name)
}

fn run(ntt: Option<&Ntt>, values: Option<&Resident>, step: NttStep<Option<&Resident>>) -> Status {
    guard(|| {
        let (ntt, mut values) = (given(ntt, "ntt")?, take(values, "values")?);
        let step = step.try_map(|other| take(other, "other"))?;
        ntt.plan.run_resident(values.as_mut(), step.map(|other| other.as_ref()))
    })
}

/// Copies `count` values to the transform's device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_resident_new(
    ntt: Option<&Ntt>,
    resident: Option<&mut MaybeUninit<Option<Box<Resident>>>>,
    values: *const c_void,
    count: usize,
) -> Status {
    create(resident, || {
        let (Ntt { plan, width }, values) = (given(ntt, "ntt")?, values.cast::<u8>());
        arrays!(values[bytes(*width, count)]);
        Ok(Resident { values: plan.upload(values.as_slice())?.into(), width: *width })
    })
}

/// Frees resident values. It takes NULL.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_resident_free(resident: Option<Box<Resident>>) {
    discard(resident);
}

/// Waits for the work on resident values, and copies all `count` back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_resident_download(
    resident: Option<&Resident>,
    values: *mut c_void,
    count: usize,
) -> Status {
    guard(|| {
        let (width, values) = (given(resident, "resident")?.width, values.cast::<u8>());
        arrays!(values[bytes(width, count)]);
        values.write(|values| take(resident, "resident")?.download(values))
    })
}

/// `residuum_ntt_forward` on the device.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_resident_forward(
    ntt: Option<&Ntt>,
    values: Option<&Resident>,
) -> Status {
    run(ntt, values, NttStep::Forward)
}

/// `residuum_ntt_inverse` on the device.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_resident_inverse(
    ntt: Option<&Ntt>,
    values: Option<&Resident>,
) -> Status {
    run(ntt, values, NttStep::Inverse)
}

/// `residuum_ntt_convolve` on the device.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_resident_convolve(
    ntt: Option<&Ntt>,
    values: Option<&Resident>,
    other: Option<&Resident>,
) -> Status {
    run(ntt, values, NttStep::Convolve(other))
}

/// `residuum_ntt_multiply` on the device.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_resident_multiply(
    ntt: Option<&Ntt>,
    values: Option<&Resident>,
    other: Option<&Resident>,
) -> Status {
    run(ntt, values, NttStep::Multiply(other))
}

/// One step of Garner's method: from each value subtracts the same one of `digits`, which are kept
/// modulo a smaller prime p, and divides by p.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_resident_lift(
    ntt: Option<&Ntt>,
    values: Option<&Resident>,
    digits: Option<&Resident>,
) -> Status {
    guard(|| {
        let (mut values, digits) = (take(values, "values")?, take(digits, "digits")?);
        given(ntt, "ntt")?.plan.lift_resident(values.as_mut(), digits.as_ref())
    })
}
