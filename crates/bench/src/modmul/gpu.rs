//! The chains on a GPU: one for each thread.

use std::fs;
use std::time::Duration;

use residuum_device::{Api, GpuInfo, Launch, Program, Queue};
use residuum_job::Error;
use residuum_lanes::Number;
use residuum_lanes::record::Kernel;
use residuum_word::tile::{TILE, read_tile, write_tile};

use super::cases::{COMPILER, Case};
use super::problems::Problems;
use super::{Figure, REPEATS};
use crate::peer::{Invocation, Peer};
use crate::{Bench, Result};

/// The chains on the compiler's own operators, as CUDA or as OpenCL C.
const OPERATORS_SOURCE: &str = include_str!("operators.c");
/// The steps in a loop's body, here and in the source of the compiler's operators.
pub const UNROLLED: u32 = 4;
const WARP: u32 = 32;
/// As many threads as any card's compute unit holds.
const BLOCKS_A_UNIT: u32 = 16;

/// The figures of each case that the device has.
pub fn measure<'a>(
    bench: &Bench,
    info: &GpuInfo,
    cases: &'a [Case],
    steps: u32,
    nvcc: Option<Peer>,
) -> Result<Vec<(&'a Case, Figure)>> {
    let (ptx, queue) = (nvcc.map(compile_operators).transpose()?, Queue::open(info)?);
    let (cases, kernels): (Vec<_>, Vec<_>) = cases
        .iter()
        .filter_map(|case| Some((case, kernel(case, info.api, ptx.as_deref())?)))
        .unzip();
    let figure = |(case, program)| {
        bench.stopwatch.go_on()?;
        Ok((case, time(case, &program, &queue, steps)?))
    };
    cases.into_iter().zip(queue.compile(&kernels)?).map(figure).collect()
}

fn compile_operators(nvcc: Peer) -> Result<String> {
    let folder = tempfile::tempdir().map_err(Error::failed)?;
    let ptx = folder.path().join("operators.ptx");
    let arguments = &["-ptx", "operators.cu", "-o", &ptx.to_string_lossy()].map(str::to_owned);
    let file = Some(("operators.cu", OPERATORS_SOURCE));
    let ended = nvcc.invoke(&Invocation { arguments, file, is_enough: None });
    let text = ended.and_then(|_| fs::read_to_string(ptx).map_err(|error| error.to_string()));
    text.map_err(|why| Error::failed(format!("nvcc made no PTX: {why}")))
}

fn kernel(case: &Case, api: Api, operators_ptx: Option<&str>) -> Option<Kernel> {
    let ([taken, given], is_ours) = (case.recipe.limbs, case.method != COMPILER);
    let name = if is_ours {
        case.recipe.name.clone()
    } else {
        format!("{}{}", case.work.name(), case.bits)
    };
    let kernel = Kernel::record(&name, TILE as u32, 1, |gpu| {
        let (input, output) = (gpu.input(), gpu.buffer());
        let (steps, active) = (gpu.parameter::<u32>(), gpu.parameter::<u32>());
        // For the compiler's operators only the parameters are recorded.
        gpu.when((gpu.thread() % WARP).less(active) & is_ours.into(), || {
            let operands = read_tile(input, 0.into(), taken);
            let state: Vec<_> = operands[..given].iter().map(|&limb| gpu.variable(limb)).collect();
            let present = || state.iter().map(|limb| limb.get()).collect::<Vec<_>>();
            gpu.repeat(0.into(), steps, UNROLLED, |_| {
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
        Api::Cuda => Some(kernel.with_source(operators_ptx?)),
        Api::OpenCl => (case.bits == 32).then(|| kernel.with_source(OPERATORS_SOURCE)),
    }
}

fn time(case: &Case, program: &Program, queue: &Queue, steps: u32) -> Result<Figure> {
    let problems = Problems::new(case, steps);
    let input = queue.upload(&problems.tile)?;
    // The seconds for a step, and the chains that take it side by side.
    let run = |blocks: u32, active: u32| -> Result<_> {
        let elements = blocks as usize * TILE;
        let mut results = vec![0; elements * case.recipe.limbs[1]];
        let output = queue.allocate::<u32>(results.len())?;
        let best = |steps: u32| -> Result<_> {
            let args = [(&input).into(), (&output).into(), steps.into(), active.into()];
            let launches = vec![Launch::new(program, blocks, &args); REPEATS];
            Ok(queue.time(&launches)?.into_iter().min().unwrap_or_default())
        };
        // A launch of no steps shows what launching, loading and storing cost.
        let (overhead, whole) = (best(0)?, best(steps)?);
        queue.read(&output, 0, &mut results)?;
        problems
            .check(&results, (0..elements).filter(|&element| element as u32 % WARP < active))?;
        let time = whole.saturating_sub(overhead).max(Duration::from_nanos(1));
        Ok((time.as_secs_f64() / f64::from(steps), elements as u32 / WARP * active))
    };
    let info = queue.info();
    let blocks = info.compute_units * if info.is_processor { 1 } else { BLOCKS_A_UNIT };
    let rate = |active| run(blocks, active).map(|(seconds, chains)| f64::from(chains) / seconds);
    // The full device goes first, which brings its clock up.
    let (throughput, half_warp_throughput) = (rate(WARP)?, Some(rate(WARP / 2)?));
    Ok(Figure { latency: run(1, WARP)?.0, throughput, half_warp_throughput })
}
