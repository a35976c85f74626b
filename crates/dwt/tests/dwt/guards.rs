//! The guards: the model of round-off that statistical plans rest on, and the known answer.

use residuum_device::Device;
use residuum_device::testing::gpus;

use crate::oracle::{Oracle, fullest, plan_of};
use residuum_dwt::backend::{Backend, Outcome, Subtrahend};

use residuum_dwt::ring::known_answer::{self, Failure};
use residuum_dwt::{Engine, Error, Operands, Plan};

fn open(plan: &Plan) -> Box<dyn Backend> {
    let mut backend = plan.open(0.0).unwrap();
    (0..known_answer::SLOTS).for_each(|_| backend.add_slot().unwrap());
    backend
}

/// The greatest round-off among `total` words of the fullest plan of this length, in the model's deviations.
fn worst_roundoff(device: &Device, engine: Engine, words: u32, total: u32) -> (f64, Plan) {
    let plan = fullest(device, engine, Operands::Random, words).unwrap();
    let (mut backend, start) = (open(&plan), Oracle::new(plan.modulus().bits()).random());
    backend.write(0, 0, &start.to_u64_digits()).unwrap();
    let outcome = backend.square(1, 0, &vec![None; (total / words) as usize]).unwrap();
    let Outcome::Done { roundoff } = outcome else { panic!("{outcome:?}") };
    (roundoff / plan.encoding.roundoff_deviation(), plan)
}

/// The greatest of a million normal errors is about 4.5 deviations, when only the words with the
/// least weight come near the model's.
#[test]
fn the_worst_roundoff_is_what_the_model_says() {
    for engine in Engine::ALL {
        // A bias in the squares would add up in one word, and outgrow the model at the last length.
        for words in [1 << 13, (engine.max_odd() as u32) << 12, 1 << 20] {
            let (deviations, plan) = worst_roundoff(&Device::cpu(Some(2)), engine, words, 1 << 20);
            assert!((2.5..5.3).contains(&deviations), "{deviations} deviations with {plan}");
        }
    }
}

/// That of 2^28 is about 5.5.
#[test]
#[ignore = "squares at the record's lengths; run it on a real card"]
fn the_worst_roundoff_on_a_card_is_what_the_model_says() {
    for (gpu, engine) in gpus().iter().take(1).flat_map(|gpu| Engine::ALL.map(|it| (gpu, it))) {
        for words in [1 << 16, (engine.max_odd() as u32) << 16, 1 << 22, 5 << 21] {
            let (deviations, plan) =
                worst_roundoff(&Device::Gpu(gpu.clone()), engine, words, 1 << 28);
            println!("{deviations:.2} deviations with {plan}");
            assert!((2.5..6.5).contains(&deviations));
        }
    }
}

/// A back end that flips a bit of each square, or of each product.
struct Spoiler(Box<dyn Backend>, Failure);

impl Spoiler {
    fn spoil(&mut self, slot: usize, failure: Failure) -> Result<(), Error> {
        let mut limbs = Vec::new();
        self.0.read(slot, 0, &mut limbs)?;
        limbs[77] ^= u64::from(failure == self.1);
        self.0.write(slot, 0, &limbs)
    }
}

impl Backend for Spoiler {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.0.add_slot()
    }

    fn write(&mut self, slot: usize, _member: usize, limbs: &[u64]) -> Result<(), Error> {
        self.0.write(slot, 0, limbs)
    }

    fn read(&mut self, slot: usize, _member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        self.0.read(slot, 0, limbs)
    }

    fn copy(&mut self, to: usize, from: usize) -> Result<(), Error> {
        self.0.copy(to, from)
    }

    fn square(
        &mut self,
        to: usize,
        from: usize,
        steps: &[Option<Subtrahend>],
    ) -> Result<Outcome, Error> {
        let outcome = self.0.square(to, from, steps)?;
        self.spoil(to, Failure::Square).map(|()| outcome)
    }

    fn multiply(&mut self, to: usize, factors: [usize; 2]) -> Result<Outcome, Error> {
        let outcome = self.0.multiply(to, factors)?;
        self.spoil(to, Failure::Multiply).map(|()| outcome)
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.0.kernels()
    }
}

#[test]
fn the_known_answer_blames_the_operation_that_is_wrong() {
    let plan =
        plan_of(&Device::cpu(Some(1)), 44_497, Engine::Fft, Operands::Random, 1 << 12).unwrap();
    assert_eq!(known_answer::check(open(&plan).as_mut(), &plan.encoding).unwrap(), None);
    for failure in [Failure::Square, Failure::Multiply] {
        let found = known_answer::check(&mut Spoiler(open(&plan), failure), &plan.encoding);
        assert_eq!(found.unwrap(), Some(failure));
    }
}
