//! The interface of the transform's products, on dashu's until that is there.

use dashu_int::UBig;
use residuum_device::Device;
use residuum_transform::{Error, reduce};

#[derive(Default)]
pub struct ProductOptions {
    #[allow(dead_code)]
    pub device_memory: Option<u64>,
}
pub struct Multiplier;
#[derive(Clone, Copy)]
pub struct Shape(u64);
pub struct Prepared(Shape, UBig);

impl Shape {
    pub fn bits(&self) -> u64 {
        self.0
    }
    pub fn seconds(&self) -> f64 {
        self.0 as f64 * 3e-9
    }
    pub fn host_bytes(&self) -> u64 {
        self.0
    }
}

impl Multiplier {
    pub fn new(_: &Device, _: &ProductOptions) -> Self {
        Self
    }
    pub fn multiply(&mut self, a: &[u64], b: &[u64]) -> Result<UBig, Error> {
        Ok(UBig::from_words(a) * UBig::from_words(b))
    }
    pub fn square(&mut self, a: &[u64]) -> Result<UBig, Error> {
        Ok(UBig::from_words(a).sqr())
    }
    pub fn shape(&self, bits: u64) -> Result<Shape, Error> {
        Ok(Shape(bits.next_multiple_of(64)))
    }
    pub fn prepare(&mut self, shape: Shape, b: &[u64]) -> Result<Prepared, Error> {
        Ok(Prepared(shape, UBig::from_words(b)))
    }
    pub fn times(&mut self, a: &[u64], b: &Prepared) -> Result<UBig, Error> {
        Ok(reduce(&(UBig::from_words(a) * &b.1), b.0.0))
    }
}
