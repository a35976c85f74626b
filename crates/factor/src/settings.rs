//! How a search is run.

use crate::{Geometry, Method};

/// How a search is run. None of it changes the answer.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The only kernel to use; by default, the fastest at each bit level.
    pub method: Option<Method>,
    /// How long the device rests for each second of work.
    pub rest: f64,
    /// The shape of the work on a GPU; by default, [`Geometry::of`] the device.
    pub geometry: Option<Geometry>,
}

impl Settings {
    pub(crate) fn rests(&self) -> bool {
        self.rest > 0.0
    }
}
