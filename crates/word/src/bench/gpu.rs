//! The chains on a GPU: one for each thread.

use std::time::Duration;

use residuum_device::{Api, GpuInfo, Launch, Program, Queue};
use residuum_lanes::Number;
use residuum_lanes::record::Kernel;

use super::cases::Case;
use super::problems::Problems;
use super::{Measurement, Method, OPERATORS_SOURCE, Options};
use crate::Error;
use crate::batch::{TILE, read_tile, write_tile};

/// The steps in a loop's body, here and in the source of the compiler's operators.
pub(super) const UNROLLED: u32 = 4;
const WARP: u32 = 32;
/// As many threads as any card's compute unit holds.
const BLOCKS_A_UNIT: u32 = 16;

pub(super) fn measure(
    cases: &[Case],
    info: &GpuInfo,
    options: &Options,
) -> Result<Vec<Measurement>, Error> {
    let queue = Queue::open(info)?;
    let (cases, kernels): (Vec<_>, Vec<_>) =
        cases.iter().filter_map(|case| Some((case, kernel(case, info.api, options)?))).unzip();
    let programs = queue.compile(&kernels)?;
    cases
        .iter()
        .zip(&programs)
        .map(|(case, program)| time(case, program, &queue, options))
        .collect()
}

fn kernel(case: &Case, api: Api, options: &Options) -> Option<Kernel> {
    let [taken, given] = case.recipe.limbs;
    let is_ours = case.method != Method::Compiler;
    let name =
        if is_ours { case.recipe.name.clone() } else { format!("{}{}", case.work, case.bits) };
    let kernel = Kernel::record(&name, TILE as u32, 1, |gpu| {
        let (input, output) = (gpu.input(), gpu.buffer());
        let (rounds, active) = (gpu.parameter::<u32>(), gpu.parameter::<u32>());
        // For the compiler's operators only the parameters are recorded.
        gpu.when((gpu.thread() % WARP).less(active) & is_ours.into(), || {
            let operands = read_tile(input, 0.into(), taken);
            let state: Vec<_> = operands[..given].iter().map(|&limb| gpu.variable(limb)).collect();
            let present = || state.iter().map(|limb| limb.get()).collect::<Vec<_>>();
            gpu.repeat(0.into(), rounds, UNROLLED, |_| {
                let step =
                    |limbs: Vec<_>, _| case.recipe.record(&[&limbs, &operands[given..]].concat());
                let results = (0..UNROLLED).fold(present(), step);
                state.iter().zip(results).for_each(|(limb, result)| limb.set(result));
            });
            write_tile(output, &present());
        });
    });
    match api {
        _ if is_ours => Some(kernel),
        Api::Cuda => Some(kernel.with_source(options.operators_ptx.as_ref()?)),
        Api::OpenCl => (case.bits == 32).then(|| kernel.with_source(OPERATORS_SOURCE)),
    }
}

fn time(
    case: &Case,
    program: &Program,
    queue: &Queue,
    options: &Options,
) -> Result<Measurement, Error> {
    let problems = Problems::new(case, options.rounds);
    let input = queue.upload(&problems.tile)?;
    // The seconds for a step, and the chains that take it side by side.
    let run = |blocks: u32, active: u32| {
        let elements = blocks as usize * TILE;
        let mut results = vec![0; elements * case.recipe.limbs[1]];
        let output = queue.allocate::<u32>(results.len())?;
        let best = |rounds: u32| {
            let args = [(&input).into(), (&output).into(), rounds.into(), active.into()];
            let launches = vec![Launch::new(program, blocks, &args); options.repeats as usize];
            Ok::<_, Error>(queue.time(&launches)?.into_iter().min().unwrap_or_default())
        };
        // A launch of no steps shows what launching, loading and storing cost.
        let (overhead, whole) = (best(0)?, best(options.rounds)?);
        queue.read(&output, 0, &mut results)?;
        problems
            .check(&results, (0..elements).filter(|&element| element as u32 % WARP < active))?;
        let steps = whole.saturating_sub(overhead).max(Duration::from_nanos(1));
        Ok::<_, Error>((
            steps.as_secs_f64() / f64::from(options.rounds),
            elements as u32 / WARP * active,
        ))
    };
    let info = queue.info();
    let blocks = info.compute_units * if info.is_processor { 1 } else { BLOCKS_A_UNIT };
    let rate = |active| run(blocks, active).map(|(seconds, chains)| f64::from(chains) / seconds);
    // The full device goes first, which brings its clock up.
    let (throughput, half_warp_throughput) = (rate(WARP)?, Some(rate(WARP / 2)?));
    let Case { work, method, bits, .. } = *case;
    Ok(Measurement {
        work,
        method,
        bits,
        latency: run(1, WARP)?.0,
        throughput,
        half_warp_throughput,
    })
}
