//! Word arithmetic over arrays whose width is known only at run time, as a binding's are.

use bytemuck::{Pod, PodCastError};

use super::{Error, Result, Session};
use crate::device::Buffer;
use crate::lanes::Scalar;
use crate::word::{self, Batch, BufferOperation, Wide, ops};

/// The elements between two looks at the watcher: a fraction of a second of the dearest powers.
const SLICE: u64 = 1 << 17;

/// The bits of each element of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "named for Rust's types")]
pub enum Width {
    U32 = 32,
    U64 = 64,
    U128 = 128,
}

impl Width {
    /// The width of 32, 64 or 128 bits.
    #[inline]
    pub fn of_bits(bits: u32) -> Result<Self> {
        let width = [Self::U32, Self::U64, Self::U128].into_iter().find(|&it| it as u32 == bits);
        width.ok_or_else(|| Error::invalid(format!("values have 32, 64 or 128 bits, not {bits}")))
    }

    /// The bytes of an element.
    #[inline]
    pub fn bytes(self) -> usize {
        self as usize / 8
    }
}

/// What to do with each value of an array.
#[derive(Clone, Copy, Debug)]
pub enum Modular<'a> {
    /// Multiply it by the same one of these.
    Multiply(&'a [u8]),
    /// Raise it to the same one of these.
    Power(&'a [u8]),
    /// Invert it, which gives 0 where there is no inverse.
    Invert,
}

impl Session {
    /// Works in place on `values` of any size, modulo any `modulus` but 0. If it is stopped, only
    /// the first values are done.
    ///
    /// Where the type is known, [`batch`](Self::batch) does the same and much more.
    #[inline]
    pub fn modular(
        &mut self,
        width: Width,
        values: &mut [u8],
        operation: Modular,
        modulus: u128,
    ) -> Result<()> {
        match width {
            Width::U32 => self.modular_as::<u32, 1>(values, operation, modulus),
            Width::U64 => self.modular_as::<u64, 2>(values, operation, modulus),
            Width::U128 => self.modular_as::<u128, 4>(values, operation, modulus),
        }
    }

    /// Divides each double word by `divisor`, leaving its quotient in `low` and its remainder in
    /// `high`. Where the quotient does not fit, both are all ones.
    #[inline]
    pub fn divide(
        &mut self,
        width: Width,
        low: &mut [u8],
        high: &mut [u8],
        divisor: u128,
    ) -> Result<()> {
        match width {
            Width::U32 => self.divide_as::<u32, 1>(low, high, divisor, u32::MAX),
            Width::U64 => self.divide_as::<u64, 2>(low, high, divisor, u64::MAX),
            Width::U128 => self.divide_as::<u128, 4>(low, high, divisor, u128::MAX),
        }
    }

    fn modular_as<T: Word<N>, const N: usize>(
        &mut self,
        values: &mut [u8],
        operation: Modular,
        modulus: u128,
    ) -> Result<()> {
        let (values, modulus) = (typed_mut::<T>(values)?, narrowed::<T>(modulus, "modulus")?);
        let other = match operation {
            Modular::Multiply(other) | Modular::Power(other) => paired(typed(other)?, values)?,
            Modular::Invert => &[],
        };
        self.by_slices(values.len(), |batch, part| {
            let values = &mut values[part.clone()];
            let results = match operation {
                Modular::Multiply(_) => batch.mul_mod(values, &other[part], modulus)?,
                Modular::Power(_) => batch.pow_mod(values, &other[part], modulus)?,
                Modular::Invert => {
                    let operand = |&value: &T| ((value % modulus).into(), modulus.into());
                    let operands = Vec::from_iter(values.iter().map(operand));
                    batch.map::<ops::InverseMod<N>>(&operands)?.into_iter().map(T::from).collect()
                }
            };
            values.copy_from_slice(&results);
            Ok(())
        })
    }

    fn divide_as<T: Word<N>, const N: usize>(
        &mut self,
        low: &mut [u8],
        high: &mut [u8],
        divisor: u128,
        all_ones: T,
    ) -> Result<()> {
        let (low, high) = (typed_mut::<T>(low)?, typed_mut::<T>(high)?);
        let divisor = narrowed::<T>(divisor, "divisor")?;
        self.by_slices(paired(low, high)?.len(), |batch, part| {
            let dividends = Vec::from_iter(part.clone().map(|at| [low[at], high[at]]));
            for (at, division) in part.zip(batch.divide(&dividends, divisor)?) {
                (low[at], high[at]) = division.unwrap_or((all_ones, all_ones));
            }
            Ok(())
        })
    }

    fn by_slices(
        &mut self,
        len: usize,
        mut work: impl FnMut(&Batch, std::ops::Range<usize>) -> Result<()>,
    ) -> Result<()> {
        // A slice's operands and results are copied, at up to 32 bytes each.
        crate::device::check_room(64 * len.min(SLICE as usize))?;
        self.batch()?;
        let batch = self.batch.as_ref().expect("it has just been opened");
        self.relay.in_slices(len as u64, SLICE, |first, count| {
            work(batch, first as usize..(first + count) as usize)
        })
    }
}

/// [`Batch::run_in_buffers`], for words of this `width`.
#[inline]
pub fn words_in_buffers(
    batch: &Batch,
    width: Width,
    values: &Buffer<u32>,
    operation: BufferOperation,
    modulus: u128,
) -> Result<()> {
    Ok(match width {
        Width::U32 => batch.run_in_buffers::<1>(
            values,
            operation,
            narrowed::<u32>(modulus, "modulus")?.into(),
        ),
        Width::U64 => batch.run_in_buffers::<2>(
            values,
            operation,
            narrowed::<u64>(modulus, "modulus")?.into(),
        ),
        Width::U128 => batch.run_in_buffers::<4>(values, operation, modulus.into()),
    }?)
}

/// An integer of `N` limbs.
trait Word<const N: usize>:
    Pod + TryFrom<u128> + std::ops::Rem<Output = Self> + Into<Wide<Scalar, N>> + From<Wide<Scalar, N>>
{
}

impl Word<1> for u32 {}
impl Word<2> for u64 {}
impl Word<4> for u128 {}

fn paired<'a, T>(these: &'a [T], those: &[T]) -> Result<&'a [T]> {
    match these.len() == those.len() {
        true => Ok(these),
        false => Err(word::Error::Lengths(those.len(), these.len()).into()),
    }
}

/// A modulus or a divisor as a `T`.
pub(super) fn narrowed<T: TryFrom<u128>>(value: u128, name: &'static str) -> Result<T> {
    if value == 0 {
        return Err(word::Error::Zero(name).into());
    }
    let bits = 8 * size_of::<T>();
    T::try_from(value)
        .map_err(|_| Error::invalid(format!("the {name} {value} does not fit {bits} bits")))
}

/// The bytes of an array as its values. An empty array need not be aligned.
pub fn typed<T: Pod>(bytes: &[u8]) -> Result<&[T]> {
    if bytes.is_empty() { Ok(&[]) } else { bytemuck::try_cast_slice(bytes).map_err(unfit::<T>) }
}

/// As [`typed`], for writing.
pub fn typed_mut<T: Pod>(bytes: &mut [u8]) -> Result<&mut [T]> {
    match bytes {
        [] => Ok(&mut []),
        _ => bytemuck::try_cast_slice_mut(bytes).map_err(unfit::<T>),
    }
}

fn unfit<T>(_: PodCastError) -> Error {
    let (size, alignment) = (size_of::<T>(), align_of::<T>());
    Error::invalid(format!("an array needs whole values of {size} bytes, aligned to {alignment}"))
}
