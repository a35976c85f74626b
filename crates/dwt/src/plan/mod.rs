//! Choosing an engine, a length and a layout for a modulus on a device.

mod methods;
mod options;
pub mod timings;

use std::fmt;

use residuum_device::{Device, Fp64, GpuInfo};

pub use self::options::{Operands, RingOptions};
use self::timings::Timings;
use crate::arithmetic::channel::odd::MAX_ODD;
use crate::arithmetic::channel::prime::MAX_LEAF;
use crate::arithmetic::encoding::{BITS_OUT_OF_REACH, Encoding, Growth, MIN_BITS, ROUNDOFF_LIMIT};
use crate::arithmetic::engine::Engine;
use crate::arithmetic::form::Form;
use crate::backend::Backend;
use crate::error::{Error, MAX_BATCH};
use crate::method::{Method, montgomery};
use crate::modulus::{MAX_EXPONENT, Modulus};
use crate::{cpu, gpu};

/// Phases are added in 32 bits.
pub(crate) const MAX_WORDS: u32 = 1 << 30;
const MIN_POWER_OF_TWO: u32 = 1 << 6;

/// The registers that a plan must have room for: a test's residue and three for its check.
const ADMITTED_REGISTERS: usize = 4;

#[derive(Clone, Debug)]
pub enum Layout {
    Cpu(cpu::CpuLayout),
    Gpu(Box<gpu::GpuLayout>),
    Joined(Box<gpu::Joined>),
    Streamed(Box<gpu::Streamed>),
}

/// A way to multiply modulo some number on one device. It is plain data: making one opens nothing.
#[derive(Clone, Debug)]
pub struct Plan {
    #[doc(hidden)]
    pub device: Device,
    pub(crate) modulus: Modulus,
    pub(crate) method: Method,
    pub(crate) options: RingOptions,
    /// For Montgomery's method, the negacyclic one.
    #[doc(hidden)]
    pub encoding: Encoding,
    #[doc(hidden)]
    pub layout: Layout,
}

impl Plan {
    /// The fastest plan that fits the device's memory: by the times that [`tune`](crate::tune())
    /// has stored for these lengths, or else by estimate.
    ///
    /// # Errors
    /// If the exponent is out of range or too large for the device, or the engine cannot run there.
    pub fn choose(device: &Device, exponent: u64, options: &RingOptions) -> Result<Self, Error> {
        Self::for_modulus(device, &Modulus::mersenne(exponent), options)
    }

    /// [`choose`](Self::choose) for any modulus, by whichever method is fastest. Of several joined
    /// cards, all moduli but 2^p − 1 take only the first.
    ///
    /// # Errors
    /// If the modulus is too large for the device, or the engine cannot run there.
    pub fn for_modulus(
        device: &Device,
        modulus: &Modulus,
        options: &RingOptions,
    ) -> Result<Self, Error> {
        let device = match modulus.mersenne_exponent() {
            Some(_) => device,
            None => &device.members().swap_remove(0),
        };
        let mut plans = Self::candidates_for(device, modulus, options)?;
        if !plans[0].settles() {
            return Self::for_modulus(device, modulus, options);
        }
        // Stored times say nothing of the method.
        let method = plans[0].method;
        plans.retain(|plan| plan.method == method);
        let timings = Timings::file().and_then(|file| Timings::read(&file).ok());
        // The stored times are those of single residues.
        let timings = timings.filter(|_| options.batch == 1);
        Ok(timings.and_then(|timings| timings.choose(&plans)).unwrap_or_else(|| plans.remove(0)))
    }

    /// The shortest plans of each engine and odd factor that fit, by estimated time. There is at
    /// least one.
    #[doc(hidden)]
    pub fn candidates(
        device: &Device,
        exponent: u64,
        options: &RingOptions,
    ) -> Result<Vec<Self>, Error> {
        Self::candidates_for(device, &Modulus::mersenne(exponent), options)
    }

    /// [`candidates`](Self::candidates) for any modulus. Only those of a special form can be opened as
    /// they are.
    #[doc(hidden)]
    pub fn candidates_for(
        device: &Device,
        modulus: &Modulus,
        options: &RingOptions,
    ) -> Result<Vec<Self>, Error> {
        if !(2..=MAX_EXPONENT).contains(&modulus.bits()) {
            return Err(Error::Exponent(modulus.bits()));
        }
        if !(1..=MAX_BATCH).contains(&options.batch) {
            return Err(Error::Batch(options.batch));
        }
        if options.batch > 1 && matches!(device, Device::Gpu(gpu) if !gpu.partners.is_empty()) {
            return Err(Error::BatchOnJoined { device: device.label() });
        }
        if let (Device::Gpu(gpu), Some(engine)) = (device, options.engine)
            && engine.needs_fp64()
            && gpu.weakest().fp64 == Fp64::Absent
        {
            return Err(Error::NeedsDoublePrecision { device: device.label(), engine });
        }
        let mut plans: Vec<Self> = options
            .engines(device, modulus)
            .flat_map(|engine| Self::shortest(device, modulus, engine, *options, 0))
            .map(|plan| plan.shrunk_for(ADMITTED_REGISTERS))
            .collect();
        let needed = |plan: &Self| plan.memory_bytes(ADMITTED_REGISTERS);
        let smallest = plans.iter().min_by_key(|plan| needed(plan));
        let smallest = smallest
            .ok_or_else(|| Error::NoPlan { device: device.label(), subject: modulus.subject() })?;
        smallest.check_room(needed(smallest))?;
        plans.retain(Self::is_admitted);
        plans.sort_by(|a, b| a.estimated_seconds().total_cmp(&b.estimated_seconds()));
        Ok(plans)
    }

    pub(crate) fn is_admitted(&self) -> bool {
        self.has_room_for(ADMITTED_REGISTERS)
    }

    /// Refuses a ring on this plan if the bytes `needed` are more than the device's memory.
    ///
    /// # Errors
    /// [`Error::TooLarge`].
    pub fn check_room(&self, needed: u64) -> Result<(), Error> {
        let available = self.device.memory_bytes();
        if needed > available {
            return Err(Error::TooLarge {
                device: self.device.label(),
                subject: self.modulus.subject(),
                needed,
                available,
            });
        }
        Ok(())
    }

    /// Refuses to make so many `residues` on the host if that would pass a limit on the process.
    pub(crate) fn check_host_room(&self, residues: usize) -> Result<(), Error> {
        // Other moduli pass through the host as digits, twice over.
        let digits = if self.encoding.modulus.is_mersenne() { 0 } else { 16 * self.words() };
        let bytes = residues as u64 * (self.encoding.modulus.bits() / 8) + digits;
        Ok(residuum_device::check_room(bytes as usize)?)
    }

    pub(crate) fn has_room_for(&self, registers: usize) -> bool {
        self.memory_bytes(registers) <= self.device.memory_bytes()
    }

    /// The plan, in a smaller layout if with so many registers it would leave a card's driver and
    /// display less than a quarter. The slowest layout is taken only to leave them an eighth.
    fn shrunk_for(self, registers: usize) -> Self {
        let memory = self.device.memory_bytes();
        let is_tight = self.memory_bytes(registers) > memory / 4 * 3;
        if is_tight { self.shrunk_to(memory / 8 * 7, registers) } else { self }
    }

    /// The first of a card's smaller layouts that takes at most `bytes`, or else the least.
    pub(crate) fn shrunk_to(self, bytes: u64, registers: usize) -> Self {
        let (Layout::Gpu(geometry), Device::Gpu(card)) = (&self.layout, &self.device) else {
            return self;
        };
        let laid_out = |geometry| Self { layout: Layout::Gpu(Box::new(geometry)), ..self.clone() };
        let plans = geometry.smaller(&self.encoding, card).map(laid_out).chain([self.clone()]);
        plans.min_by_key(|plan| plan.memory_bytes(registers).max(bytes)).unwrap_or(self)
    }

    /// The fastest longer plan with the same engine that has room for `registers`. A form may have
    /// only one good length, so for it another engine's proved plan also serves.
    pub(crate) fn safer(&self, operands: Operands, registers: usize) -> Option<Self> {
        let of = |engine, operands, above| {
            let options = RingOptions { operands, ..self.options };
            Self::shortest(&self.device, &self.modulus, engine, options, above)
        };
        let may_change = self.modulus.mersenne_exponent().is_none() && !self.is_proved();
        let others = self
            .options
            .engines(&self.device, &self.modulus)
            .filter(|&it| may_change && it != self.engine());
        let plans = of(self.engine(), operands, self.encoding.words)
            .chain(others.flat_map(|engine| of(engine, Operands::Any, 0)))
            .map(|plan| plan.shrunk_for(registers));
        let plan = Self::fastest(plans.filter(|plan| plan.has_room_for(registers)))?;
        if plan.settles() { Some(plan) } else { self.safer(operands, registers) }
    }

    pub(crate) fn fastest(plans: impl Iterator<Item = Self>) -> Option<Self> {
        plans.min_by(|a, b| a.estimated_seconds().total_cmp(&b.estimated_seconds()))
    }

    /// For each method and odd factor, the shortest plan of more than `above` words. One must
    /// [settle](Self::settles) before it is opened.
    pub(crate) fn shortest(
        device: &Device,
        modulus: &Modulus,
        engine: Engine,
        options: RingOptions,
        above: u32,
    ) -> impl Iterator<Item = Self> {
        methods::forms(modulus).flat_map(move |way| {
            let of_length = move |words| Self::by(way, device, modulus, engine, options, words);
            Self::shortest_of(modulus.bits(), above, of_length)
        })
    }

    /// For each odd factor, the shortest plan of more than `above` words that `of_length` makes.
    pub(crate) fn shortest_of(
        bits: u64,
        above: u32,
        of_length: impl Fn(u32) -> Option<Self>,
    ) -> impl Iterator<Item = Self> {
        (1..=MAX_ODD as u32).step_by(2).filter_map(move |odd| {
            std::iter::successors(Some(odd * MIN_POWER_OF_TWO), |words| {
                Some(2 * words).filter(|&words| words <= MAX_WORDS)
            })
            .filter(|&words| words > above && u64::from(words) * BITS_OUT_OF_REACH > bits)
            .find_map(&of_length)
        })
    }

    /// The weighted plan of this length.
    #[doc(hidden)]
    pub fn of_length(
        device: &Device,
        modulus: Modulus,
        engine: Engine,
        options: RingOptions,
        words: u32,
    ) -> Option<Self> {
        Self::by((Method::Weighted, modulus.form()?), device, &modulus, engine, options, words)
    }

    fn by(
        (method, form): (Method, Form),
        device: &Device,
        modulus: &Modulus,
        engine: Engine,
        options: RingOptions,
        words: u32,
    ) -> Option<Self> {
        if method == Method::Montgomery
            && form.multiple_with_bits(MIN_BITS * u64::from(words)) != form
        {
            return None;
        }
        let proved = options.operands == Operands::Any;
        let engine = if options.serves(engine, device, form) { engine } else { Engine::Ntt };
        let headroom = method.growth(options.headroom());
        let fit = |leaf| Encoding::fit(engine, form, words, leaf, proved, headroom);
        let (encoding, layout) = match device {
            Device::Cpu(processor) => {
                let encoding = fit(cpu::LEAF)?;
                let layout = cpu::CpuLayout::new(&encoding, processor, options.batch)?;
                (encoding, Layout::Cpu(layout))
            }
            Device::Gpu(cards) if !cards.partners.is_empty() => {
                let encoding = fit(gpu::LEAF)?;
                let joined = gpu::Joined::new(&encoding, cards)?;
                (encoding, Layout::Joined(Box::new(joined)))
            }
            Device::Gpu(card) => {
                let encoding = fit(gpu::LEAF)?;
                let geometry = gpu::GpuLayout::new(&encoding, card, options.batch as u32)?;
                (encoding, Layout::Gpu(Box::new(geometry)))
            }
        };
        Some(Self {
            device: device.clone(),
            modulus: modulus.clone(),
            method,
            options,
            encoding,
            layout,
        })
    }

    /// The proved plan of this length that streams from the host. It takes at most `bytes` of the
    /// card if that can be done, and otherwise as little as it can.
    #[doc(hidden)]
    pub fn streamed(card: &GpuInfo, modulus: Modulus, words: u32, bytes: u64) -> Option<Self> {
        // The tables stay on the card, and the largest leaves have the smallest.
        let encoding =
            Encoding::fit(Engine::Ntt, modulus.form()?, words, MAX_LEAF, true, Growth::SQUARE)?;
        let layout = Layout::Streamed(Box::new(gpu::Streamed::new(&encoding, card, bytes)?));
        Some(Self {
            device: Device::Gpu(card.clone()),
            modulus,
            method: Method::Weighted,
            options: RingOptions::default(),
            encoding,
            layout,
        })
    }

    #[doc(hidden)]
    pub fn is_streamed(&self) -> bool {
        matches!(self.layout, Layout::Streamed(_))
    }

    /// The greatest exponent that a length takes, if it takes any.
    #[doc(hidden)]
    pub fn capacity(
        device: &Device,
        engine: Engine,
        operands: Operands,
        words: u32,
    ) -> Option<u64> {
        let takes = |bits| {
            Self::of_length(device, Modulus::mersenne(bits), engine, operands.into(), words)
                .is_some()
        };
        let (mut fits, mut too_large) =
            (8 * u64::from(words), BITS_OUT_OF_REACH * u64::from(words));
        while too_large - fits > 1 {
            let middle = fits.midpoint(too_large);
            *(if takes(middle) { &mut fits } else { &mut too_large }) = middle;
        }
        takes(fits).then_some(fits)
    }

    /// Whether what one plan has transformed means the same to the other.
    pub(crate) fn has_layout_of(&self, other: &Self) -> bool {
        self.encoding == other.encoding
            && match (&self.layout, &other.layout) {
                (Layout::Cpu(own), Layout::Cpu(other)) => own.tiling == other.tiling,
                _ => self.device == other.device,
            }
    }

    /// The error for a proved plan that keeps failing its checks.
    pub(crate) fn faulty(&self) -> Error {
        Error::Faulty { device: self.device.label(), plan: self.to_string() }
    }

    /// The error for a plan that gave a wrong answer in one of these `kernels`.
    pub(crate) fn wrong_answer(&self, kernels: Vec<String>) -> Error {
        Error::WrongAnswer { device: self.device.label(), plan: self.to_string(), kernels }
    }

    /// Opens the plan for work, with this many slots.
    pub(crate) fn open_with_slots(&self, slots: usize) -> Result<Box<dyn Backend>, Error> {
        // Only round-offs near the limit are of interest, and reporting the rest would cost atomics.
        let mut backend = self.open(0.9 * ROUNDOFF_LIMIT)?;
        (0..slots).try_for_each(|_| backend.add_slot())?;
        Ok(backend)
    }

    /// Compiles the plan and allocates all but its slots.
    #[doc(hidden)]
    pub fn open(&self, roundoff_floor: f64) -> Result<Box<dyn Backend>, Error> {
        let encoding = &self.encoding;
        if !encoding.modulus.is_mersenne() {
            return self.open_by_digits(roundoff_floor);
        }
        Ok(match (&self.layout, &self.device) {
            (Layout::Cpu(layout), _) => Box::new(cpu::CpuBackend::open(encoding, layout)?),
            (Layout::Gpu(geometry), Device::Gpu(card)) => {
                Box::new(gpu::GpuBackend::open(encoding, geometry, card, roundoff_floor)?)
            }
            (Layout::Joined(joined), Device::Gpu(cards)) => {
                Box::new(gpu::JoinedBackend::open(encoding, joined, cards, roundoff_floor)?)
            }
            (Layout::Streamed(streamed), Device::Gpu(card)) => {
                Box::new(gpu::StreamedBackend::open(encoding, streamed, card, roundoff_floor)?)
            }
            (_, Device::Cpu(_)) => unreachable!("a layout is made for its device"),
        })
    }

    /// What the products are taken modulo.
    pub fn modulus(&self) -> &Modulus {
        &self.modulus
    }

    /// The independent residues in each register.
    pub fn batch(&self) -> usize {
        self.options.batch
    }

    /// Whether a product with this growth can be one instruction.
    pub(crate) fn takes(&self, growth: Growth) -> bool {
        // Several cards have no buffers for a factor's second term.
        let fuses_sums = matches!(self.layout, Layout::Cpu(_) | Layout::Gpu(_));
        let is_plain = growth.terms == 1 && growth.multiplier == 1;
        let has_room = self.encoding.holds(self.method.growth(growth));
        is_plain || (fuses_sums || growth.terms == 1) && has_room
    }

    /// The engine.
    pub fn engine(&self) -> Engine {
        self.encoding.engine
    }

    /// The length of the transform.
    pub fn words(&self) -> u64 {
        self.encoding.words.into()
    }

    /// Whether even the worst operands give the right product. Otherwise the plan is statistical:
    /// right for operands that look random, with every round-off checked.
    pub fn is_proved(&self) -> bool {
        self.encoding.is_proved()
    }

    /// The device's memory that a ring with this many registers takes: of joined GPUs, the most
    /// that any one gives.
    pub fn memory_bytes(&self, registers: usize) -> u64 {
        // A product goes to a spare slot, so that it can be redone.
        let (slots, constants) = match self.method {
            Method::Weighted => (registers + 1, 0),
            Method::Montgomery => (
                montgomery::OWN_SLOTS + registers + 1,
                montgomery::TRANSFORMS * self.matrix_bytes(),
            ),
        };
        constants
            + match &self.layout {
                Layout::Cpu(layout) => layout.memory_bytes(slots),
                Layout::Gpu(geometry) => geometry.memory_bytes(slots),
                Layout::Joined(joined) => joined.memory_bytes(slots),
                Layout::Streamed(streamed) => streamed.memory_bytes(),
            }
    }

    /// The further memory of each register that is [kept transformed](crate::Operation::Transform).
    pub fn transform_bytes(&self) -> u64 {
        let keeps_both = self.is_montgomery() && matches!(self.layout, Layout::Cpu(_));
        self.matrix_bytes() << u32::from(keeps_both)
    }

    /// The memory of one transform of the batch.
    fn matrix_bytes(&self) -> u64 {
        match &self.layout {
            Layout::Cpu(layout) => layout.transform_bytes(),
            Layout::Gpu(layout) => 8 * layout.batched(layout.matrix_len()) as u64,
            _ => self.words() * u64::from(self.engine().word_bytes()) * self.batch() as u64,
        }
    }

    /// The estimated time of one squaring of the whole batch, comparable between devices.
    pub fn estimated_seconds(&self) -> f64 {
        let squarings = if self.is_montgomery() { montgomery::SQUARINGS } else { 1.0 };
        squarings
            * match &self.layout {
                Layout::Cpu(layout) => layout.seconds(),
                Layout::Gpu(geometry) => geometry.seconds(),
                Layout::Joined(joined) => joined.seconds(),
                Layout::Streamed(streamed) => streamed.seconds(),
            }
    }
}

/// The alternate form adds every choice that tuning can change.
impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout: &dyn fmt::Display = match &self.layout {
            Layout::Cpu(layout) => layout,
            Layout::Gpu(geometry) => geometry,
            Layout::Joined(joined) => joined,
            Layout::Streamed(streamed) => streamed,
        };
        let kind = if self.is_proved() { "proved" } else { "statistical" };
        let (engine, words, bits) = (self.engine(), self.words(), self.encoding.bits_per_word());
        write!(formatter, "{engine}, {words} words ({layout}) of {bits:.2} bits, {kind}")?;
        formatter.write_str(if self.is_montgomery() { ", Montgomery's reduction" } else { "" })?;
        match &self.layout {
            Layout::Gpu(geometry) if formatter.alternate() => {
                write!(formatter, "; {}", geometry.tuning)
            }
            _ => Ok(()),
        }
    }
}
