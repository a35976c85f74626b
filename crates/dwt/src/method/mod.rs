//! Back ends for any modulus but 2^p − 1, built on a device's passes.
//!
//! Their callers see true values. What a slot really holds, and its conversion to and from digits on
//! the host, stays in here.

mod digits;
pub mod host;
pub mod montgomery;
pub mod weighted;

use crate::arithmetic::encoding::Growth;

/// How a plan reduces its products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The transform wraps round at the modulus, by the weights of its
    /// [form](crate::arithmetic::form).
    Weighted,
    /// [Montgomery's](montgomery), for any odd number.
    Montgomery,
}

impl Method {
    /// What the words must hold for a product of this `growth`.
    pub fn growth(self, growth: Growth) -> Growth {
        if self == Self::Montgomery { growth.plus_product() } else { growth }
    }
}
