//! Transforms whose width is known only at run time, as a binding's is.

use std::any::Any;
use std::fmt;
use std::time::Instant;

use super::words::{narrowed, typed, typed_mut};
use super::{Error, Result, Session, Width};
use crate::device::{Buffer, Device, Queue};
use crate::ntt::{Ntt, NttOptions, NttPrime, PrimeSearch, Resident, Value};

/// A few hundredths of a second of a search for the widest primes.
const CANDIDATES_AT_A_TIME: u64 = 1 << 12;

/// One of a transform's operations, with its second operand.
#[derive(Clone, Copy, Debug)]
pub enum NttStep<T> {
    /// [`Ntt::forward`].
    Forward,
    /// [`Ntt::inverse`].
    Inverse,
    /// [`Ntt::convolve`].
    Convolve(T),
    /// [`Ntt::multiply`].
    Multiply(T),
}

impl<T> NttStep<T> {
    /// The name of the method.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Forward => "forward",
            Self::Inverse => "inverse",
            Self::Convolve(_) => "convolve",
            Self::Multiply(_) => "multiply",
        }
    }

    /// The second operand.
    pub fn other(&self) -> Option<&T> {
        match self {
            Self::Forward | Self::Inverse => None,
            Self::Convolve(other) | Self::Multiply(other) => Some(other),
        }
    }

    /// This step, with something borrowed from its operand.
    pub fn map<'a, U>(&'a self, convert: impl FnOnce(&'a T) -> U) -> NttStep<U> {
        match self {
            Self::Forward => NttStep::Forward,
            Self::Inverse => NttStep::Inverse,
            Self::Convolve(other) => NttStep::Convolve(convert(other)),
            Self::Multiply(other) => NttStep::Multiply(convert(other)),
        }
    }

    /// This step, with something made from its operand.
    pub fn try_map<U, E>(self, convert: impl FnOnce(T) -> Result<U, E>) -> Result<NttStep<U>, E> {
        Ok(match self {
            Self::Forward => NttStep::Forward,
            Self::Inverse => NttStep::Inverse,
            Self::Convolve(other) => NttStep::Convolve(convert(other)?),
            Self::Multiply(other) => NttStep::Multiply(convert(other)?),
        })
    }
}

/// An [`Ntt`] that takes its values as bytes.
pub trait AnyNtt: fmt::Debug + Send + Sync {
    /// [`Ntt::root`].
    fn root(&self) -> u128;
    /// Works in place on a batch.
    fn run(&self, values: &mut [u8], step: NttStep<&[u8]>) -> Result<()>;
    /// [`Ntt::upload`].
    fn upload(&self, values: &[u8]) -> Result<Box<dyn AnyResident>>;
    /// Works in place on a batch that stays on the device.
    fn run_resident(
        &self,
        values: &mut dyn AnyResident,
        step: NttStep<&dyn AnyResident>,
    ) -> Result<()>;
    /// [`Ntt::lift_resident`].
    fn lift_resident(&self, values: &mut dyn AnyResident, digits: &dyn AnyResident) -> Result<()>;
    /// [`Ntt::queue`].
    fn queue(&self) -> Option<&Queue>;
    /// [`Ntt::upload_buffer`].
    fn upload_buffer(&self, values: &Buffer<u32>) -> Result<Box<dyn AnyResident>>;
    /// Works in place on a batch in a buffer of the caller's.
    fn run_in_buffer(&self, values: &Buffer<u32>, step: NttStep<&Buffer<u32>>) -> Result<()>;
}

/// A [`Resident`] that gives its values as bytes.
pub trait AnyResident: Any + Send + Sync {
    /// [`Resident::download`].
    fn download(&self, to: &mut [u8]) -> Result<()>;
    /// [`Resident::buffer`].
    fn buffer(&self) -> Option<(&Queue, &Buffer<u32>)>;
}

/// [`Ntt::new`], for values of this `width`.
#[inline]
pub fn any_ntt_on(
    device: &Device,
    width: Width,
    modulus: u128,
    length: usize,
    options: &NttOptions,
) -> Result<Box<dyn AnyNtt>> {
    Ok(match width {
        Width::U32 => {
            Box::new(Ntt::<u32>::new(device, narrowed(modulus, "modulus")?, length, options)?)
        }
        Width::U64 => {
            Box::new(Ntt::<u64>::new(device, narrowed(modulus, "modulus")?, length, options)?)
        }
        Width::U128 => Box::new(Ntt::new(device, modulus, length, options)?),
    })
}

impl Session {
    /// Plans a transform on the session's [`device`](Self::device), as [`Ntt::new`] does.
    pub fn ntt<T: Value>(&self, modulus: T, length: usize, options: &NttOptions) -> Result<Ntt<T>> {
        Ok(Ntt::new(&self.device()?, modulus, length, options)?)
    }

    /// Plans a transform as [`ntt`](Self::ntt) does, for values of this `width`.
    #[inline]
    pub fn any_ntt(
        &self,
        width: Width,
        modulus: u128,
        length: usize,
        options: &NttOptions,
    ) -> Result<Box<dyn AnyNtt>> {
        any_ntt_on(&self.device()?, width, modulus, length, options)
    }

    /// The first `limit` primes of a search, or all if there are fewer.
    pub fn ntt_primes(&mut self, mut search: PrimeSearch, limit: usize) -> Result<Vec<NttPrime>> {
        let (began, mut primes) = (Instant::now(), Vec::new());
        while primes.len() < limit && search.candidates() > 0 {
            self.relay.go_on(began, primes.len() as f64 / limit as f64)?;
            primes.extend(search.next_within(CANDIDATES_AT_A_TIME));
        }
        Ok(primes)
    }
}

impl<T: Value> AnyNtt for Ntt<T> {
    fn root(&self) -> u128 {
        Ntt::root(self).into()
    }

    fn run(&self, values: &mut [u8], step: NttStep<&[u8]>) -> Result<()> {
        let values = typed_mut(values)?;
        Ok(match step {
            NttStep::Forward => self.forward(values),
            NttStep::Inverse => self.inverse(values),
            NttStep::Convolve(other) => self.convolve(values, typed(other)?),
            NttStep::Multiply(other) => self.multiply(values, typed(other)?),
        }?)
    }

    fn upload(&self, values: &[u8]) -> Result<Box<dyn AnyResident>> {
        Ok(Box::new(Ntt::upload(self, typed(values)?)?))
    }

    fn run_resident(
        &self,
        values: &mut dyn AnyResident,
        step: NttStep<&dyn AnyResident>,
    ) -> Result<()> {
        let values = resident_mut(values)?;
        Ok(match step {
            NttStep::Forward => self.forward_resident(values),
            NttStep::Inverse => self.inverse_resident(values),
            NttStep::Convolve(other) => self.convolve_resident(values, resident(other)?),
            NttStep::Multiply(other) => self.multiply_resident(values, resident(other)?),
        }?)
    }

    fn lift_resident(&self, values: &mut dyn AnyResident, digits: &dyn AnyResident) -> Result<()> {
        Ok(Ntt::lift_resident(self, resident_mut(values)?, resident(digits)?)?)
    }

    fn queue(&self) -> Option<&Queue> {
        Ntt::queue(self)
    }

    fn upload_buffer(&self, values: &Buffer<u32>) -> Result<Box<dyn AnyResident>> {
        Ok(Box::new(Ntt::upload_buffer(self, values)?))
    }

    fn run_in_buffer(&self, values: &Buffer<u32>, step: NttStep<&Buffer<u32>>) -> Result<()> {
        Ok(match step {
            NttStep::Forward => self.forward_buffer(values),
            NttStep::Inverse => self.inverse_buffer(values),
            NttStep::Convolve(other) => self.convolve_buffer(values, other),
            NttStep::Multiply(other) => self.multiply_buffer(values, other),
        }?)
    }
}

impl<T: Value> AnyResident for Resident<T> {
    fn download(&self, to: &mut [u8]) -> Result<()> {
        Ok(Resident::download(self, typed_mut(to)?)?)
    }

    fn buffer(&self) -> Option<(&Queue, &Buffer<u32>)> {
        Resident::buffer(self)
    }
}

fn resident<T: Value>(values: &dyn Any) -> Result<&Resident<T>> {
    values.downcast_ref().ok_or_else(other_width::<T>)
}

fn resident_mut<T: Value>(values: &mut dyn Any) -> Result<&mut Resident<T>> {
    values.downcast_mut().ok_or_else(other_width::<T>)
}

fn other_width<T>() -> Error {
    Error::invalid(format!("these values do not have the transform's {} bits", 8 * size_of::<T>()))
}
