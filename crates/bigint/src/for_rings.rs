//! The calculator as the host's arithmetic for a ring.

use dashu_int::UBig;
use residuum_device::Device;
use residuum_dwt::FastArithmetic;

use crate::{Calculator, Options};

/// For [`Modulus::with_arithmetic`](residuum_dwt::Modulus::with_arithmetic). It takes one thread,
/// since many rings may run side by side.
pub fn arithmetic_for_rings() -> Box<dyn FastArithmetic> {
    Box::new(Calculator::new(&Options { device: Some(Device::cpu(Some(1))), ..Options::default() }))
}

impl FastArithmetic for Calculator<'_> {
    fn multiply(&mut self, a: &UBig, b: &UBig) -> Option<UBig> {
        Calculator::multiply(self, a, b).ok()
    }

    fn div_rem(&mut self, a: &UBig, b: &UBig) -> Option<(UBig, UBig)> {
        Calculator::div_rem(self, a, b).ok()
    }

    fn gcd_with_cofactor(&mut self, a: &UBig, modulus: &UBig) -> Option<(UBig, UBig)> {
        Calculator::gcd_with_cofactor(self, a, modulus).ok()
    }
}
