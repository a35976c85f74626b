//! Every operation at every width, on every back end, through one set of samples.
//!
//! Big integers judge the results on plain lanes, where ranges are enforced. SIMD, each GPU device
//! and the exported headers must then give the same bits.

mod batch;
mod floats;
mod header;
mod integers;
mod primality;
mod sample;

use std::collections::HashMap;
use std::slice::Chunks;
use std::sync::LazyLock;

use residuum_device::{Fp64, Launch, Queue, testing};
use residuum_lanes::record::Kernel;
use residuum_lanes::simd::Level;
use residuum_lanes::{Number, Scalar};
use residuum_word::operation::{Operation, Recipe, Visitor, evaluate};
use residuum_word::value::Value;
use residuum_word::{Batch, Double, Single, ops};

/// The samples of each operation.
const SAMPLES: u32 = 512;
/// The samples that run on SIMD lanes, which are slow in a debug build.
const SIMD_SAMPLES: usize = 256;
/// The limbs between samples in a device's memory.
const STRIDE: u32 = 32;

type Limbs = Vec<u32>;

/// Operands, and results that the oracle has accepted.
struct Checked {
    inputs: Vec<Limbs>,
    outputs: Vec<Limbs>,
}

fn visit_all(visitor: &mut impl Visitor) {
    macro_rules! visit {
        ($($family:ident[$($argument:tt)+])+) => { $($(ops::$family::<$argument>(visitor);)+)+ };
    }
    visit!(words[2 3 4 6 8] divisions[1 2 3 4] moduli[1 2 3 4] narrow[2 3 4] pairs[Single Double]);
}

type Lazy = LazyLock<Checked, Box<dyn FnOnce() -> Checked + Send>>;

static CHECKED: LazyLock<HashMap<String, Lazy>> = LazyLock::new(|| {
    struct Check(HashMap<String, Lazy>);
    impl Visitor for Check {
        fn visit<O: Operation>(&mut self) {
            let check = || {
                sample::check(&Recipe::of::<O>(), |input, output| {
                    evaluate::<O, _>(Scalar, &mut input.iter(), &mut output.iter_mut());
                    O::accepts(O::Input::read(Scalar, &mut input.iter()))
                })
            };
            self.0.insert(O::name(), Lazy::new(Box::new(check)));
        }
    }
    let mut all = Check(HashMap::new());
    visit_all(&mut all);
    all.0
});

fn compare(name: &str, place: &str, found: Chunks<u32>) {
    let Checked { inputs, outputs } = &*CHECKED[name];
    assert!(found.len() >= SIMD_SAMPLES);
    for ((input, expected), found) in inputs.iter().zip(outputs).zip(found) {
        assert_eq!(&found[..expected.len()], expected, "{name} of {input:x?} on {place}");
    }
}

#[test]
fn plain_lanes_agree_with_big_integers() {
    for recipe in ops::recipes().into_iter().flat_map(|(_, recipes)| recipes) {
        LazyLock::force(&CHECKED[&recipe.name]);
    }
}

#[test]
fn every_instruction_set_agrees() {
    struct Compare;
    impl Visitor for Compare {
        fn visit<O: Operation>(&mut self) {
            let name = O::name();
            let mut inputs = Vec::new();
            for limbs in &CHECKED[&name].inputs[..SIMD_SAMPLES] {
                inputs.push(O::Input::read(Scalar, &mut limbs.iter()));
            }
            for level in Level::all() {
                let mut found = vec![0; inputs.len() * O::Output::LIMBS];
                let mut sink = found.iter_mut();
                for output in Batch::on_cpu(level, 1).map::<O>(&inputs).unwrap() {
                    O::Output::write(Scalar, output, &mut sink);
                }
                compare(&name, &level.to_string(), found.chunks(O::Output::LIMBS));
            }
        }
    }
    visit_all(&mut Compare);
}

/// A kernel in which each run of [`SAMPLES`] threads applies one recipe.
fn kernel(recipes: &[Recipe], threads: u32) -> Kernel {
    Kernel::record("family", threads, 1, |gpu| {
        let position = (gpu.block() * threads + gpu.thread()) * STRIDE;
        let (input, output) = (gpu.input().offset(position), gpu.buffer().offset(position));
        for (index, recipe) in (0_u32..).zip(recipes) {
            gpu.when((gpu.block() / (SAMPLES / threads)).equals(index.into()), || {
                let operands: Vec<_> =
                    (0..).take(recipe.limbs[0]).map(|at| input.load::<1>(at)[0]).collect();
                (0..).zip(recipe.record(&operands)).for_each(|(at, limb)| output.store(at, [limb]));
            });
        }
    })
}

fn queues() -> impl Iterator<Item = Queue> {
    testing::gpus().into_iter().map(|gpu| Queue::open(&gpu).unwrap())
}

/// Runs one such kernel for each family, with the code that `source` gives if it gives any.
fn compare_on(queue: &Queue, how: &str, source: impl Fn(usize) -> Option<String>) {
    // PoCL compiles far sooner when it has no block to vectorise.
    let (families, threads) = (ops::recipes(), if queue.info().is_processor { 1 } else { 64 });
    let kernels = families.iter().enumerate().filter_map(|(index, (_, recipes))| {
        let recorded = kernel(recipes, threads);
        let can_run = !recorded.uses_f64() || queue.info().fp64 != Fp64::Absent;
        let replaced = source(index).map(|source| recorded.clone().with_source(&source));
        can_run.then_some((recipes, replaced.unwrap_or(recorded)))
    });
    let (families, kernels): (Vec<_>, Vec<_>) = kernels.unzip();
    for (recipes, program) in families.into_iter().zip(queue.compile(&kernels).unwrap()) {
        let mut data = vec![0; recipes.len() * (SAMPLES * STRIDE) as usize];
        let inputs = recipes.iter().flat_map(|recipe| &CHECKED[&recipe.name].inputs);
        for (place, limbs) in data.chunks_mut(STRIDE as usize).zip(inputs) {
            place[..limbs.len()].copy_from_slice(limbs);
        }
        let (input, output) = (queue.upload(&data).unwrap(), queue.allocate(data.len()).unwrap());
        let blocks = recipes.len() as u32 * SAMPLES / threads;
        queue.run(&[Launch::new(&program, blocks, &[(&input).into(), (&output).into()])]).unwrap();
        queue.read(&output, 0, &mut data).unwrap();
        let place = format!("{}, {how}", queue.info().label());
        for (recipe, found) in recipes.iter().zip(data.chunks((SAMPLES * STRIDE) as usize)) {
            compare(&recipe.name, &place, found.chunks(STRIDE as usize));
        }
    }
}

#[test]
fn every_gpu_agrees() {
    queues().for_each(|queue| compare_on(&queue, "recorded", |_| None));
}
