//! The guards: the model of round-off that statistical plans rest on, and the known answer.

use residuum_device::Device;
use residuum_device::testing::gpus;

use crate::oracle::{Oracle, fullest, plan_of};
use residuum_dwt::backend::{Backend, Instruction, Outcome, Product};

use residuum_dwt::ring::known_answer;
use residuum_dwt::{Engine, Error, Operand, Operands, Plan, RingOptions};

fn open(plan: &Plan) -> Box<dyn Backend> {
    let mut backend = plan.open(0.0).unwrap();
    (0..known_answer::ALL_SLOTS).for_each(|_| backend.add_slot().unwrap());
    backend
}

/// The greatest round-off among `total` words of the fullest plan of this length, in the model's deviations.
fn worst_roundoff(device: &Device, engine: Engine, words: u32, total: u32) -> (f64, Plan) {
    let plan = fullest(device, engine, Operands::Random, words).unwrap();
    (worst_roundoff_of(&plan, total), plan)
}

pub fn worst_roundoff_of(plan: &Plan, total: u32) -> f64 {
    let (mut backend, start) = (open(plan), Oracle::new(plan.modulus().bits()).random());
    backend.write(0, 0, &start.to_u64_digits()).unwrap();
    let list =
        vec![Instruction::Product(Product::square(0, 0)); (total / plan.encoding.words) as usize];
    let outcome = backend.run(&list, &[0]).unwrap();
    let Outcome::Done { roundoff } = outcome else { panic!("{outcome:?}") };
    roundoff / plan.encoding.roundoff_deviation()
}

/// The greatest of a million normal errors is about 4.5 deviations, when only the words with the
/// least weight come near the model's.
#[test]
fn the_worst_roundoff_is_what_the_model_says() {
    for engine in Engine::ON_CPU {
        // A bias in the squares would add up in one word, and outgrow the model at the last length.
        for words in [1 << 13, (engine.max_odd() as u32) << 12, 1 << 20] {
            let (deviations, plan) = worst_roundoff(&Device::cpu(Some(2)), engine, words, 1 << 20);
            assert!((2.5..5.3).contains(&deviations), "{deviations} deviations with {plan}");
        }
    }
}

/// The greatest of 2^28 normal errors is about 5.5 deviations.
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

/// A back end that flips a bit of the last member's result, in lists that have a kind of instruction.
struct Spoiler(Box<dyn Backend>, usize, fn(&Instruction) -> bool);

impl Backend for Spoiler {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.0.add_slot()
    }

    fn write(&mut self, slot: usize, member: usize, limbs: &[u64]) -> Result<(), Error> {
        self.0.write(slot, member, limbs)
    }

    fn read(&mut self, slot: usize, member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        self.0.read(slot, member, limbs)
    }

    fn run(&mut self, list: &[Instruction], _: &[usize]) -> Result<Outcome, Error> {
        for instruction in list {
            let outputs = Vec::from_iter(instruction.target());
            assert!(matches!(self.0.run(&[*instruction], &outputs)?, Outcome::Done { .. }));
            for slot in outputs.into_iter().filter(|_| self.2(instruction)) {
                let mut limbs = Vec::new();
                self.0.read(slot, self.1, &mut limbs)?;
                limbs[77] ^= 1;
                self.0.write(slot, self.1, &limbs)?;
            }
        }
        Ok(Outcome::Done { roundoff: 0.0 })
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.0.kernels()
    }
}

#[test]
fn the_known_answer_blames_the_operation_that_is_wrong() {
    let plan =
        plan_of(&Device::cpu(Some(1)), 44_497, Engine::Fft, Operands::Random, 1 << 12).unwrap();
    known_answer::check_plain(&mut Spoiler(open(&plan), 0, |_| false), &plan).unwrap();
    let kinds: [fn(&Instruction) -> bool; 2] = [
        |it| matches!(it, Instruction::Product(Product { right: None, .. })),
        |it| matches!(it, Instruction::Product(Product { right: Some(_), .. })),
    ];
    for (kind, blamed) in kinds.into_iter().zip(open(&plan).kernels()) {
        let found = known_answer::check_plain(&mut Spoiler(open(&plan), 0, kind), &plan);
        assert!(matches!(found, Err(Error::WrongAnswer { kernels, .. }) if kernels == blamed));
    }
}

#[test]
fn the_second_known_answer_sees_every_kind_of_instruction_in_every_member() {
    let options =
        RingOptions { batch: 2, sums: true, max_multiplier: 3, ..Operands::Random.into() };
    let plan = Plan::choose(&Device::cpu(Some(1)), 44_497, &options).unwrap();
    let check =
        |kind| known_answer::check_all(&mut Spoiler(open(&plan), 1, kind), &plan, &[3, 1, 0, 2]);
    check(|_| false).unwrap();
    let kinds: [fn(&Instruction) -> bool; 6] = [
        |it| matches!(it, Instruction::Copy { .. }),
        |it| matches!(it, Instruction::Sum { .. }),
        |it| matches!(it, Instruction::Product(it) if it.multiplier > 1),
        |it| matches!(it, Instruction::Product(it) if it.growth().terms == 2),
        |it| matches!(it, Instruction::Product(it) if it.growth().terms == 4 && it.right.is_some()),
        |it| matches!(it, Instruction::Product(it) if it.growth().terms == 4 && it.right.is_none()),
    ];
    for kind in kinds {
        assert!(matches!(check(kind), Err(Error::WrongAnswer { .. })));
    }
}

/// A plan with room for sums is as near its limit when it squares them as others are without.
#[test]
fn the_worst_roundoff_of_sums_is_what_the_model_says() {
    let options = RingOptions { sums: true, ..Operands::Random.into() };
    for engine in [Engine::Fft, Engine::Ntt] {
        let plan = crate::lists::fullest_with(&Device::cpu(Some(1)), engine, options, 1 << 13);
        let (mut backend, mut oracle) = (open(&plan), Oracle::new(plan.modulus().bits()));
        (0..2).for_each(|slot| backend.write(slot, 0, &oracle.random().to_u64_digits()).unwrap());
        let square = |to| {
            Instruction::Product(Product { left: Operand::sum(0, 1), ..Product::square(to, 0) })
        };
        let outcome = backend.run(&[square(0), square(1)].repeat(64), &[0, 1]).unwrap();
        let Outcome::Done { roundoff } = outcome else { panic!("{outcome:?}") };
        let deviations = roundoff / plan.encoding.roundoff_deviation();
        assert!((2.5..5.3).contains(&deviations), "{deviations} deviations with {plan}");
    }
}
