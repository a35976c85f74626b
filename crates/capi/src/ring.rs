//! Arithmetic modulo 2^p − 1 or any other odd number.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use residuum::dwt::{self, Modulus, Operands, Sign};
use residuum::session::{self, Error, Result};

use crate::memory::{Array, arrays, claim, create, given};
use crate::session::{Session, discard, enter};
use crate::status::{Status, guard};

/// Arithmetic modulo 2^p - 1 or any other odd number, on registers that stay on the device. By
/// default it is right for any operands.
pub struct Ring(Mutex<session::Ring>);

/// How a ring is planned. Zero in any field gives its default.
#[repr(C)]
pub struct RingOptions {
    /// The independent residues in each register, up to 65536.
    pub batch: usize,
    /// Promises that operands look random, which makes products up to twice as fast.
    pub random_operands: bool,
    /// Leaves room for a sum in both factors of a product. One that finds no room is only slower.
    pub sums: bool,
    /// The greatest multiplier to leave room for. One that finds no room costs a further product.
    pub max_multiplier: u8,
}

/// Register a, plus `sign` times register b. The sign is 1, -1 or 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RingOperand {
    pub a: usize,
    pub sign: i32,
    pub b: usize,
}

/// to = multiplier * left * right.
pub const RESIDUUM_RING_MULTIPLY: u32 = 1;
/// to = left.
pub const RESIDUUM_RING_SET: u32 = 2;
/// Keeps the transform of register `to` until it next changes, which speeds up its products.
pub const RESIDUUM_RING_TRANSFORM: u32 = 3;

/// One step of a list. Its kind says which of the other fields it reads.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RingOperation {
    /// RESIDUUM_RING_MULTIPLY, RESIDUUM_RING_SET or RESIDUUM_RING_TRANSFORM.
    pub kind: u32,
    pub to: usize,
    pub left: RingOperand,
    pub right: RingOperand,
    /// Zero stands for 1.
    pub multiplier: u32,
}

impl RingOperand {
    fn checked(self) -> Result<dwt::Operand> {
        let sign = match self.sign {
            0 => None,
            1 => Some(Sign::Plus),
            -1 => Some(Sign::Minus),
            sign => {
                return Err(Error::invalid(format!("an operand's sign is 1, -1 or 0, not {sign}")));
            }
        };
        Ok(dwt::Operand { slot: self.a, other: sign.map(|sign| (sign, self.b)) })
    }
}

impl RingOperation {
    fn checked(&self) -> Result<dwt::Operation<usize>> {
        let Self { kind, to, left, right, multiplier } = *self;
        Ok(match kind {
            RESIDUUM_RING_MULTIPLY => {
                let (left, right) = (left.checked()?, right.checked()?);
                dwt::Operation::Multiply { to, left, right, multiplier: multiplier.max(1) }
            }
            RESIDUUM_RING_SET => dwt::Operation::set(to, left.checked()?),
            RESIDUUM_RING_TRANSFORM => dwt::Operation::Transform(to),
            _ => return Err(Error::invalid(format!("there is no operation of kind {kind}"))),
        })
    }
}

fn open(
    session: Option<&Session>,
    modulus: &Modulus,
    registers: usize,
    options: Option<&RingOptions>,
) -> Result<Ring> {
    let options = options.map(|&RingOptions { batch, random_operands, sums, max_multiplier }| {
        let operands = if random_operands { Operands::Random } else { Operands::Any };
        dwt::RingOptions { batch: batch.max(1), sums, max_multiplier, ..operands.into() }
    });
    Ok(Ring(enter(session)?.ring_modulo(modulus, registers, &options.unwrap_or_default())?.into()))
}

fn on_ring(ring: Option<&Ring>, work: impl FnOnce(&mut session::Ring) -> Result<()>) -> Status {
    guard(|| work(&mut *claim(ring.map(|it| &it.0), "the ring")?))
}

/// Makes a ring modulo 2^exponent - 1, whose `registers` are numbered from 0 and hold zero.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_new(
    session: Option<&Session>,
    ring: Option<&mut MaybeUninit<Option<Box<Ring>>>>,
    exponent: u64,
    registers: usize,
) -> Status {
    create(ring, || Ok(Ring(enter(session)?.ring(exponent, registers)?.into())))
}

/// Makes a ring as residuum_ring_new() does, with options.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_new_with(
    session: Option<&Session>,
    ring: Option<&mut MaybeUninit<Option<Box<Ring>>>>,
    exponent: u64,
    registers: usize,
    options: Option<&RingOptions>,
) -> Status {
    create(ring, || {
        open(session, &Modulus::mersenne(exponent), registers, Some(given(options, "options")?))
    })
}

/// Makes a ring modulo any odd number from 3 up. The options may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ring_new_modulo(
    session: Option<&Session>,
    ring: Option<&mut MaybeUninit<Option<Box<Ring>>>>,
    modulus: *const u64,
    limbs: usize,
    registers: usize,
    options: Option<&RingOptions>,
) -> Status {
    create(ring, || {
        arrays!(modulus[limbs]);
        open(session, &Modulus::new(modulus.value()?)?, registers, options)
    })
}

/// Makes a ring modulo k * b^n + c, which must be odd. If b is no power of two, it is faster than
/// one from residuum_ring_new_modulo(). The options may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_new_form(
    session: Option<&Session>,
    ring: Option<&mut MaybeUninit<Option<Box<Ring>>>>,
    k: u64,
    b: u64,
    n: u64,
    c: i64,
    registers: usize,
    options: Option<&RingOptions>,
) -> Status {
    create(ring, || {
        open(session, &Modulus::of_form(k.into(), b.into(), n, c.into())?, registers, options)
    })
}

/// Frees a ring. It takes NULL.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_free(ring: Option<Box<Ring>>) {
    discard(ring);
}

/// Sets register x to a value of any size, reduced, in every member of the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ring_write(
    ring: Option<&Ring>,
    x: usize,
    value: *const u64,
    limbs: usize,
) -> Status {
    on_ring(ring, |ring| {
        arrays!(value[limbs]);
        ring.write(x, &value.value()?)
    })
}

/// The value of register x, below the modulus, in the first member of the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ring_read(
    ring: Option<&Ring>,
    x: usize,
    value: *mut u64,
    limbs: usize,
) -> Status {
    // SAFETY: the caller makes the same promises.
    unsafe { residuum_ring_read_member(ring, x, 0, value, limbs) }
}

/// Sets register x in one member of the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ring_write_member(
    ring: Option<&Ring>,
    x: usize,
    member: usize,
    value: *const u64,
    limbs: usize,
) -> Status {
    on_ring(ring, |ring| {
        arrays!(value[limbs]);
        ring.write_member(x, member, &value.value()?)
    })
}

/// The value of register x in one member of the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ring_read_member(
    ring: Option<&Ring>,
    x: usize,
    member: usize,
    value: *mut u64,
    limbs: usize,
) -> Status {
    on_ring(ring, |ring| {
        arrays!(value[limbs]);
        Array::store([(&value, &ring.read_member(x, member)?)])
    })
}

/// Does the operations in order. An invalid list changes nothing. If it is stopped or fails, the
/// registers are as they were after some first part of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ring_run(
    ring: Option<&Ring>,
    operations: *const RingOperation,
    count: usize,
) -> Status {
    on_ring(ring, |ring| {
        arrays!(operations[count]);
        let operations = operations.as_slice().iter().map(RingOperation::checked);
        ring.run(&operations.collect::<Result<Vec<_>>>()?)
    })
}

/// Sets register `to` to the value of register `from`.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_copy(ring: Option<&Ring>, to: usize, from: usize) -> Status {
    on_ring(ring, |ring| ring.copy(to, from))
}

/// Multiplies register x by register `by`.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_multiply(ring: Option<&Ring>, x: usize, by: usize) -> Status {
    on_ring(ring, |ring| ring.multiply(x, by))
}

/// Squares register x, `count` times. If it is stopped, x is as it was.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_square(ring: Option<&Ring>, x: usize, count: u64) -> Status {
    on_ring(ring, |ring| ring.square(x, count))
}

/// Takes `count` Lucas-Lehmer steps, x = x^2 - 2. If it is stopped, x is as it was.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_lucas(ring: Option<&Ring>, x: usize, count: u64) -> Status {
    on_ring(ring, |ring| ring.lucas(x, count))
}
