//! Number-theoretic transforms.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use residuum::ntt::{self, Order, PrimeSearch, Sign, Wrap};
use residuum::session::{AnyNtt, NttStep, Width};

use crate::memory::{U128, arrays, bytes, create, give, given};
use crate::session::{Session, discard, enter};
use crate::status::{Status, guard};

/// What a transform is. Zero in the last four fields gives their defaults.
#[repr(C)]
pub struct NttOptions {
    /// Of each value: 32, 64, or 128 for a prime below 2^96.
    pub bits: u32,
    /// An odd prime q.
    pub modulus: U128,
    /// A power of two times an odd number up to 15. It divides q - 1, and so does twice it if
    /// negacyclic.
    pub length: usize,
    /// Products are modulo x^length + 1, not x^length - 1.
    pub negacyclic: bool,
    /// Frequencies are in bit-reversed order, which saves a pass.
    pub bit_reversed: bool,
    /// Multiply on 24-bit limbs.
    pub limbs24: bool,
    /// The root of unity, to match another library's.
    pub root: U128,
}

/// A planned transform. It works in place on `count` values below q: any whole number of transforms,
/// end to end.
pub struct Ntt {
    pub plan: Box<dyn AnyNtt>,
    pub width: Width,
}

/// A prime that suits a length.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct NttPrime {
    pub q: U128,
    /// A root of unity of that order; for q = -1 modulo the length, z + 1/z for such a root z.
    pub root: U128,
    /// A root of 2 of that order, or 0 if there is none.
    pub root_of_two: U128,
}

/// Plans a transform on the session's device: the CPU, unless another was named.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ntt_new(
    session: Option<&Session>,
    ntt: Option<&mut MaybeUninit<Option<Box<Ntt>>>>,
    options: Option<&NttOptions>,
) -> Status {
    create(ntt, || {
        let &NttOptions { bits, modulus, length, negacyclic, bit_reversed, limbs24, root } =
            given(options, "options")?;
        let options = ntt::NttOptions {
            wrap: if negacyclic { Wrap::Negacyclic } else { Wrap::Cyclic },
            order: if bit_reversed { Order::BitReversed } else { Order::Natural },
            root: Some(root.into()).filter(|&root| root != 0),
            limbs24,
        };
        let width = Width::of_bits(bits)?;
        Ok(Ntt { plan: enter(session)?.any_ntt(width, modulus.into(), length, &options)?, width })
    })
}

/// Frees a transform. It takes NULL.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ntt_free(ntt: Option<Box<Ntt>>) {
    discard(ntt);
}

/// A transform's root of unity, whose order is the length, or twice that if negacyclic.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ntt_root(
    ntt: Option<&Ntt>,
    root: Option<&mut MaybeUninit<U128>>,
) -> Status {
    give(root, "root", || Ok(given(ntt, "ntt")?.plan.root().into()))
}

/// # Safety
/// As the header says, for `count` values of the transform's width.
unsafe fn run(
    ntt: Option<&Ntt>,
    values: *mut c_void,
    count: usize,
    step: NttStep<*const c_void>,
) -> Status {
    guard(|| {
        let (Ntt { plan, width }, values) = (given(ntt, "ntt")?, values.cast::<u8>());
        arrays!(values[bytes(*width, count)]);
        let step = step.try_map(|other| {
            let other = other.cast::<u8>();
            arrays!(other[bytes(*width, count)]);
            Ok::<_, residuum::Error>(other)
        })?;
        let step = step.map(|other| other.apart_from(&values)).try_map(|copy| copy)?;
        values.write(|values| plan.run(values, step.map(|other| &**other)))
    })
}

/// Takes each polynomial's coefficients to its values at the roots.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ntt_forward(
    ntt: Option<&Ntt>,
    values: *mut c_void,
    count: usize,
) -> Status {
    // SAFETY: the header asks this of every pointer and length.
    unsafe { run(ntt, values, count, NttStep::Forward) }
}

/// Undoes `residuum_ntt_forward`, the division by the length included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ntt_inverse(
    ntt: Option<&Ntt>,
    values: *mut c_void,
    count: usize,
) -> Status {
    // SAFETY: the header asks this of every pointer and length.
    unsafe { run(ntt, values, count, NttStep::Inverse) }
}

/// Multiplies each polynomial by the same one of `other`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ntt_convolve(
    ntt: Option<&Ntt>,
    values: *mut c_void,
    other: *const c_void,
    count: usize,
) -> Status {
    // SAFETY: the header asks this of every pointer and length.
    unsafe { run(ntt, values, count, NttStep::Convolve(other)) }
}

/// Multiplies each value by the same one of `other`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ntt_multiply(
    ntt: Option<&Ntt>,
    values: *mut c_void,
    other: *const c_void,
    count: usize,
) -> Status {
    // SAFETY: the header asks this of every pointer and length.
    unsafe { run(ntt, values, count, NttStep::Multiply(other)) }
}

/// Finds the largest primes below 2^bits that are 1 modulo `length`, or -1 if `minus_one`. It gives
/// `count` of them: `capacity`, or all if there are fewer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ntt_primes(
    session: Option<&Session>,
    primes: *mut NttPrime,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
    bits: u32,
    length: u64,
    minus_one: bool,
    needs_root_of_two: bool,
) -> Status {
    guard(|| {
        arrays!(primes[capacity]);
        let sign = if minus_one { Sign::MinusOne } else { Sign::PlusOne };
        let (count, search) =
            (given(count, "count")?, PrimeSearch::new(bits, length, sign, needs_root_of_two)?);
        let found = enter(session)?.ntt_primes(search, capacity)?;
        count.write(found.len());
        primes.write(|primes| {
            for (place, ntt::NttPrime { q, root, root_of_two }) in primes.iter_mut().zip(found) {
                let root_of_two = root_of_two.unwrap_or(0).into();
                *place = NttPrime { q: q.into(), root: root.into(), root_of_two };
            }
        });
        Ok(())
    })
}
