//! Arithmetic modulo 2^p − 1.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use residuum::session::{self, Result};

use crate::memory::{Array, arrays, claim, create};
use crate::session::{Session, discard, enter};
use crate::status::{Status, guard};

/// Arithmetic modulo 2^p - 1, right for any operands, on registers that stay on the device.
pub struct Ring(Mutex<session::Ring>);

fn on_ring(ring: Option<&Ring>, work: impl FnOnce(&mut session::Ring) -> Result<()>) -> Status {
    guard(|| work(&mut *claim(ring.map(|it| &it.0), "the ring")?))
}

/// Makes a ring whose `registers` are numbered from 0 and hold zero.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_new(
    session: Option<&Session>,
    ring: Option<&mut MaybeUninit<Option<Box<Ring>>>>,
    exponent: u64,
    registers: usize,
) -> Status {
    guard(|| create(ring, || Ok(Ring(enter(session)?.ring(exponent, registers)?.into()))))
}

/// Frees a ring. It takes NULL.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_free(ring: Option<Box<Ring>>) {
    discard(ring);
}

/// Sets register x to a value of any size, reduced.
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

/// The value of register x, from 0 to 2^p - 2.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_ring_read(
    ring: Option<&Ring>,
    x: usize,
    value: *mut u64,
    limbs: usize,
) -> Status {
    on_ring(ring, |ring| {
        arrays!(value[limbs]);
        Array::store([(&value, &ring.read(x)?)])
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

/// The same with Lucas-Lehmer steps, x = x^2 - 2.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_ring_lucas(ring: Option<&Ring>, x: usize, count: u64) -> Status {
    on_ring(ring, |ring| ring.lucas(x, count))
}
