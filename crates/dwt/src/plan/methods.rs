//! What a plan does for a modulus that is not 2^p − 1.

use residuum_device::Device;

use super::{Layout, Plan};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::form::Form;
use crate::backend::{Backend, DigitBackend, Subtrahend};
use crate::cpu::CpuBackend;
use crate::error::Error;
use crate::gpu::GpuBackend;
use crate::method::Method;
use crate::method::montgomery::{Montgomery, Reduction};
use crate::method::weighted::Weighted;
use crate::modulus::{MAX_EXPONENT, Modulus};

/// The methods that could serve a modulus, each with the form that its transform would have.
pub(super) fn forms(modulus: &Modulus) -> impl Iterator<Item = (Method, Form)> + use<> {
    let exponent = modulus.reduction_exponent().filter(|&exponent| exponent <= MAX_EXPONENT);
    let general = exponent.map(|exponent| (Method::Montgomery, Form::fermat(exponent)));
    modulus.form().map(|form| (Method::Weighted, form)).into_iter().chain(general)
}

impl Plan {
    /// Whether it reduces by Montgomery's method, as a modulus of no special form must. A squaring
    /// then takes three to four times as long.
    pub fn is_montgomery(&self) -> bool {
        self.method == Method::Montgomery
    }

    /// Makes the constants that the plan needs, and tells whether they are the ones that it was made
    /// for. If not, the same call as before now gives a plan that settles.
    pub(crate) fn settles(&self) -> bool {
        self.reduction().is_none_or(|reduction| reduction.exponent == self.encoding.modulus.n)
    }

    fn reduction(&self) -> Option<&std::sync::Arc<Reduction>> {
        self.is_montgomery().then(|| self.modulus.reduction()).flatten()
    }

    /// What its back end works modulo: a multiple of the modulus, if that is too small to fill the
    /// words.
    pub(crate) fn working_modulus(&self) -> Modulus {
        let form = self.encoding.modulus;
        match self.reduction() {
            Some(reduction) => Modulus::unchecked(reduction.modulus.clone(), None),
            None if form.is_mersenne() => Modulus::mersenne(form.n),
            None if self.modulus.form() == Some(form) => self.modulus.clone(),
            None => Modulus::unchecked(form.value(), Some(form)),
        }
    }

    /// The subtrahend, if the plan's products take one.
    pub(crate) fn subtracting(&self, subtrahend: Option<Subtrahend>) -> Option<Subtrahend> {
        subtrahend.filter(|_| !self.is_montgomery())
    }

    pub(super) fn open_by_digits(&self, roundoff_floor: f64) -> Result<Box<dyn Backend>, Error> {
        let (encoding, reduction) = (&self.encoding, self.reduction());
        // The cyclic transform needs no more room, and can use the same primes.
        let cyclic = reduction
            .map(|it| Encoding { modulus: Form::mersenne(it.exponent), ..encoding.clone() });
        let inner: Box<dyn DigitBackend> = match (&self.layout, &self.device) {
            (Layout::Cpu(layout), _) => Box::new(match &cyclic {
                Some(cyclic) => CpuBackend::paired([encoding, cyclic], layout)?,
                None => CpuBackend::open(encoding, layout)?,
            }),
            (Layout::Gpu(layout), Device::Gpu(card)) => Box::new(match &cyclic {
                Some(cyclic) => {
                    GpuBackend::paired([encoding, cyclic], layout, card, roundoff_floor)?
                }
                None => GpuBackend::open(encoding, layout, card, roundoff_floor)?,
            }),
            _ => unreachable!("only a plan modulo 2^p − 1 is split"),
        };
        Ok(match reduction {
            Some(reduction) => {
                Box::new(Montgomery::open(inner, encoding, reduction, self.batch())?)
            }
            None => Box::new(Weighted::new(
                inner,
                encoding,
                self.working_modulus().value(),
                self.modulus.arithmetic(),
            )),
        })
    }
}
