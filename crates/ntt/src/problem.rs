//! A transform that has been found possible, and the operations that it can do.

use residuum_passes::bit_reversed;

use crate::field::Field;
use crate::method::{Factor, Method, Modulus};
use crate::options::{MAX_LENGTH, MAX_ODD};
use crate::{Error, NttOptions, Order, Wrap};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Problem {
    pub modulus: Modulus,
    /// The length is `odd`·2^`levels`.
    pub odd: usize,
    pub levels: u32,
    pub wrap: Wrap,
    pub order: Order,
    pub root: u128,
    /// 1/N, and R/N for the inverse transform of a product.
    scales: [Factor; 2],
}

/// What is done to a batch, in place. The last three take a second batch of the same size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Forward,
    Inverse,
    Convolve,
    Multiply,
    /// Subtract, and multiply by the factor.
    Lift(Factor),
}

/// Refuses a length that no transform has, whatever its prime.
pub fn check_length(length: usize) -> Result<(), Error> {
    if !(1..=MAX_LENGTH).contains(&length) || length >> length.trailing_zeros() > MAX_ODD {
        return Err(Error::Length(length));
    }
    Ok(())
}

impl Problem {
    /// Checks a request for values of `size` 32-bit words.
    pub fn new(
        q: u128,
        size: usize,
        length: usize,
        options: &NttOptions,
        on_gpu: bool,
    ) -> Result<Self, Error> {
        check_length(length)?;
        let levels = length.trailing_zeros();
        let field = Field::of(q).ok_or(Error::NotPrime(q))?;
        let modulus = Modulus::new(field, Method::choose(q, size, options.limbs24, on_gpu)?, size);
        let order = (length as u64) << u32::from(options.wrap == Wrap::Negacyclic);
        if !(q - 1).is_multiple_of(order.into()) {
            return Err(Error::NoRoot { modulus: q, order });
        }
        let root = match options.root {
            None => field.root_of_unity(order),
            Some(root) if root < q && field.has_order(root, order) => root,
            Some(root) => return Err(Error::WrongRoot { root, modulus: q, order }),
        };
        let scale = field.inverse(length as u128);
        let scales = [scale, modulus.form(scale)].map(|scale| modulus.factor(scale));
        let NttOptions { wrap, order, .. } = *options;
        Ok(Self { modulus, odd: length >> levels, levels, wrap, order, root, scales })
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.odd << self.levels
    }

    /// The 32-bit words of one transform.
    #[inline]
    pub fn words(&self) -> usize {
        self.length() * self.modulus.size
    }

    /// Whether frequencies have to be moved from where the tree leaves them.
    #[inline]
    pub fn reorders(&self) -> bool {
        self.order == Order::Natural && self.levels > u32::from(self.odd == 1)
    }

    /// The least frequency under the node at `place`, of those `levels` below the top nodes.
    #[inline]
    pub fn frequency_at(&self, place: usize, levels: u32) -> usize {
        (place >> levels) + self.odd * bit_reversed(place as u64, levels) as usize
    }

    /// What an operation's results are multiplied by in the end.
    pub fn scale(&self, operation: Operation) -> Factor {
        match operation {
            Operation::Forward | Operation::Inverse => self.scales[0],
            Operation::Convolve => self.scales[1],
            Operation::Multiply => self.modulus.factor(self.modulus.radix),
            Operation::Lift(factor) => factor,
        }
    }
}
