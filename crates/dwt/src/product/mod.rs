//! Products of integers, as residues modulo a 2^e − 1 that they do not reach.

mod chain;
mod checksum;
pub mod cpu;
pub mod device;
pub mod oversize;
mod resident;
pub mod shape;
pub mod shapes;
pub mod slots;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::{Arc, OnceLock};

use dashu_int::UBig;
use residuum_device::Error::OutOfMemory;
use residuum_device::{CopyThreads, Device};

pub use self::chain::ChainModulus;
use self::checksum::{Checksum, Residues};
use self::cpu::CpuProducts;
use self::device::{Kept, Products, Second};
use self::resident::WeakCard;
pub use self::resident::{Card, Resident};
pub use self::shape::Shape;
use self::shape::device_bytes;
use self::shapes::Shapes;
use self::slots::SlotProducts;
use crate::error::Error;
use crate::modulus::Modulus;
use crate::plan::Plan;

/// What to ask of a [`Multiplier`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProductOptions {
    /// The most bytes to take of a GPU's memory. A product that needs more streams from the host.
    pub device_memory: Option<u64>,
}

/// A factor that stays on the device for many products; a CPU keeps it transformed.
pub struct Prepared {
    shape: Shape,
    plan: Arc<Plan>,
    /// To redo a product from.
    #[doc(hidden)]
    pub limbs: Vec<u64>,
    /// For whole products, and for wrapped ones.
    residues: [OnceLock<Residues>; 2],
    #[doc(hidden)]
    pub kept: Kept,
}

impl Prepared {
    /// The shape of its products.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The factor, reduced by the shape's modulus if it was longer.
    pub fn limbs(&self) -> &[u64] {
        &self.limbs
    }

    fn residues(&self, checksum: Checksum, copy_threads: &CopyThreads) -> Residues {
        let residues = &self.residues[usize::from(checksum.is_for_wrapped())];
        *residues.get_or_init(|| checksum.of(&self.limbs, copy_threads))
    }
}

/// Multiplies integers of any size by transforms on one device. Numbers are 64-bit limbs from the
/// lowest up, as in GMP and in [`UBig::as_words`].
///
/// Every product is checked by a residue: modulo a random 61-bit prime, or if it wraps modulo two
/// divisors of its modulus. One that fails is redone on a plan that is proved.
///
/// It keeps its tables, and the memory of its largest product, until it is dropped.
///
/// ```
/// use residuum_device::Device;
/// use residuum_dwt::{Multiplier, ProductOptions, UBig};
///
/// let mut multiplier = Multiplier::new(&Device::cpu(None), &ProductOptions::default());
/// let x = UBig::from(3_u8).pow(100_000);
/// assert_eq!(multiplier.square(x.as_words())?, UBig::from(9_u8).pow(100_000));
/// # Ok::<(), residuum_dwt::Error>(())
/// ```
pub struct Multiplier {
    #[doc(hidden)]
    pub shapes: Shapes,
    #[doc(hidden)]
    pub products: Option<Box<dyn Products>>,
    card: Option<Card>,
    /// Numbers that outlive a [`release`](Self::release) keep their memory, which later ones must share.
    last_card: WeakCard,
    copy_threads: CopyThreads,
    /// The last product.
    limbs: Vec<u64>,
    redone: u64,
}

impl Multiplier {
    /// Opens nothing yet.
    pub fn new(device: &Device, options: &ProductOptions) -> Self {
        let (shapes, copy_threads) =
            (Shapes::new(device, options.device_memory), CopyThreads::default());
        Self {
            shapes,
            products: None,
            card: None,
            last_card: WeakCard::default(),
            copy_threads,
            limbs: Vec::new(),
            redone: 0,
        }
    }

    /// Gives the multiplier threads for its checks, and for its copies to and from a GPU.
    #[must_use]
    pub fn copying_on(self, copy_threads: CopyThreads) -> Self {
        Self { copy_threads, products: None, ..self }
    }

    /// The device.
    pub fn device(&self) -> &Device {
        self.shapes.device()
    }

    /// How many products have failed their check and been redone.
    pub fn redone(&self) -> u64 {
        self.redone
    }

    /// Gives back its tables and memory, apart from what living numbers on a card hold.
    pub fn release(&mut self) {
        (self.card, self.products, self.limbs) = (None, None, Vec::new());
    }

    /// The fastest transform whose modulus has at least `bits`.
    ///
    /// # Errors
    /// [`Error::ProductNeedsMemory`] if the host or the device is too small for it, and
    /// [`Error::ProductTooLarge`] if no transform is so long.
    pub fn shape(&mut self, bits: u64) -> Result<Shape, Error> {
        self.shapes.choose(bits)
    }

    /// `a`·`b`.
    ///
    /// # Errors
    /// If it does not fit the device, or the device fails.
    pub fn multiply(&mut self, a: &[u64], b: &[u64]) -> Result<UBig, Error> {
        self.multiply_limbs(a, b).map(UBig::from_words)
    }

    /// `a`², with the errors of [`multiply`](Self::multiply).
    pub fn square(&mut self, a: &[u64]) -> Result<UBig, Error> {
        self.multiply(a, a)
    }

    /// [`multiply`](Self::multiply) without the copy: the limbs, with no zeros on top, are lent.
    pub fn multiply_limbs(&mut self, a: &[u64], b: &[u64]) -> Result<&[u64], Error> {
        let shape = self.shape(bit_len(a) + bit_len(b))?;
        self.product(shape, a, b, None)
    }

    /// Lends the limbs of `a`·`b` modulo 2^`shape.bits()` − 1, with the errors of
    /// [`multiply`](Self::multiply).
    pub fn wrapped_limbs(&mut self, shape: Shape, a: &[u64], b: &[u64]) -> Result<&[u64], Error> {
        self.product(shape, a, b, None)
    }

    /// Makes `b` ready for [`times`](Self::times), with the errors of [`multiply`](Self::multiply).
    pub fn prepare(&mut self, shape: Shape, b: &[u64]) -> Result<Prepared, Error> {
        let limbs = within(shape, b).into_owned();
        let (plan, kept) = self.in_free_memory(shape, |this, plan| {
            let kept =
                open(&mut this.products, &this.shapes, &this.copy_threads).keep(&plan, &limbs)?;
            Ok((plan, kept))
        })?;
        Ok(Prepared { shape, plan, limbs, residues: Default::default(), kept })
    }

    /// A [wrapped product](Self::wrapped_limbs) with a prepared factor, which saves a CPU a third
    /// of the work and a GPU its copy. It is only slower with one that was prepared for another
    /// device or layout.
    pub fn times(&mut self, a: &[u64], b: &Prepared) -> Result<UBig, Error> {
        self.product(b.shape, a, &b.limbs, Some(b)).map(UBig::from_words)
    }

    fn product(
        &mut self,
        shape: Shape,
        a: &[u64],
        b: &[u64],
        prepared: Option<&Prepared>,
    ) -> Result<&[u64], Error> {
        self.in_free_memory(shape, |this, plan| this.checked(shape, &plan, a, b, prepared))?;
        Ok(trimmed(&self.limbs))
    }

    /// Does `work` on the shape's plan. Other programs may hold part of a card, so each time that it
    /// runs out, plans get half as much memory, and stream if they must.
    fn in_free_memory<T>(
        &mut self,
        shape: Shape,
        mut work: impl FnMut(&mut Self, Arc<Plan>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (mut plan, cap) = (self.shapes.plan(shape)?, self.shapes.memory_bytes);
        loop {
            let bytes = device_bytes(&plan);
            if self.card.is_some() && bytes > self.transform_bytes() {
                self.release();
            }
            let full = match work(self, plan) {
                Err(full @ Error::Device(OutOfMemory { .. })) => full,
                ended => return ended,
            };
            self.products = None;
            self.shapes.cap(bytes / 2);
            let Ok(smaller) = self.shapes.plan(shape) else {
                // The memory may be back for the next product.
                self.shapes.cap(cap);
                return Err(full);
            };
            plan = smaller;
        }
    }

    /// Leaves the product in `limbs`.
    fn checked(
        &mut self,
        shape: Shape,
        plan: &Plan,
        a: &[u64],
        b: &[u64],
        prepared: Option<&Prepared>,
    ) -> Result<(), Error> {
        let (same, a, b) = (std::ptr::eq(a, b), within(shape, a), within(shape, b));
        let wraps = bit_len(&a) + bit_len(&b) > shape.bits()
            || bit_len(&a).max(bit_len(&b)) == shape.bits();
        let checksum = if wraps { Checksum::wrapped(shape.divisor) } else { Checksum::prime() };
        let of = |limbs: &[u64]| checksum.of(limbs, &self.copy_threads);
        let expected = LazyCell::new(|| {
            let first = of(&a);
            let second = match prepared {
                Some(prepared) => prepared.residues(checksum, &self.copy_threads),
                None if same => first,
                None => of(&b),
            };
            checksum.of_product([first, second])
        });

        let products = open(&mut self.products, &self.shapes, &self.copy_threads);
        let mut passes = |plan: &Plan, second| -> Result<bool, Error> {
            let meanwhile = &mut || _ = LazyCell::force(&expected);
            let outcome = products.multiply(plan, &a, second, &mut self.limbs, meanwhile)?;
            Ok(outcome.passed() && of(&self.limbs) == *expected)
        };
        let plain = if same { Second::Same } else { Second::Other(&b, None) };
        let usable = prepared.filter(|prepared| prepared.plan.has_layout_of(plan));
        if !passes(plan, usable.map_or(plain, |it| Second::Other(&b, Some(&it.kept))))? {
            self.redone += 1;
            let proved = self.shapes.proved(shape.bits())?;
            // A proved plan fails only by a fault, which may be a passing one.
            if !passes(&proved, plain)? && !passes(&proved, plain)? {
                return Err(proved.faulty());
            }
        }
        Ok(())
    }
}

fn open<'a>(
    products: &'a mut Option<Box<dyn Products>>,
    shapes: &Shapes,
    copy_threads: &CopyThreads,
) -> &'a mut dyn Products {
    let open = || -> Box<dyn Products> {
        match shapes.device() {
            Device::Cpu(_) => Box::<CpuProducts>::default(),
            Device::Gpu(_) => {
                Box::new(SlotProducts::new(shapes.memory_bytes, copy_threads.clone()))
            }
        }
    };
    products.get_or_insert_with(open).as_mut()
}

fn trimmed(limbs: &[u64]) -> &[u64] {
    &limbs[..limbs.iter().rposition(|&limb| limb != 0).map_or(0, |top| top + 1)]
}

fn bit_len(limbs: &[u64]) -> u64 {
    let limbs = trimmed(limbs);
    limbs.last().map_or(0, |top| 64 * limbs.len() as u64 - u64::from(top.leading_zeros()))
}

/// The residue of `limbs`, with no more bits than the modulus.
fn within(shape: Shape, limbs: &[u64]) -> Cow<'_, [u64]> {
    if bit_len(limbs) <= shape.bits() {
        trimmed(limbs).into()
    } else {
        Modulus::mersenne(shape.bits()).reduce(UBig::from_words(limbs)).as_words().to_vec().into()
    }
}
