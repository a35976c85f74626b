//! The passes on a CPU. No length has a layout yet, so the planner finds no plan there.

use std::fmt;

use residuum_device::Cpu;

use crate::backend::Backend;
use crate::encoding::Encoding;
use crate::error::Error;

pub(crate) const LEAF: usize = 2;

#[derive(Clone, Debug)]
pub(crate) enum Geometry {}

impl Geometry {
    pub fn new(_: &Encoding, _: &Cpu) -> Option<Self> {
        None
    }

    pub fn seconds(&self) -> f64 {
        match *self {}
    }

    pub fn memory_bytes(&self, _: usize) -> u64 {
        match *self {}
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

pub(crate) fn open(_: &Encoding, geometry: &Geometry, _: f64) -> Result<Box<dyn Backend>, Error> {
    match *geometry {}
}
