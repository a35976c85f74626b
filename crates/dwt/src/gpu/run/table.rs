//! A ring's [table](crate::table) on one card: its buffers, and the launches that use them.

use std::ops::Range;

use residuum_device::{Arg, Buffer, Launch, Program};
use residuum_lanes::Scalar;

use super::device_plan::DevicePlan;
use crate::arithmetic::channel::prime::Prime;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::precise::root_of_unity;
use crate::arithmetic::tree::Tree;
use crate::error::Error;
use crate::gpu::kernels::Pass;
use crate::gpu::kernels::convolution::arguments;
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::layout::matrix::Kind;
use crate::gpu::layout::table::Regions;
use crate::table::{Convolution, LEAST_LENGTH, part_of};

/// The entries that the blocks of one launch convolve on each compute unit. That takes 2 ms on an
/// H100, and under 50 ms for floats at 1/64 rate.
const ENTRIES_PER_UNIT: u32 = 1 << 18;

pub struct TableBuffers {
    entries: u32,
    kinds: Vec<Channels>,
}

/// The table of one kind of channel.
struct Channels {
    /// Each buffer with its regions.
    buffers: Vec<(Range<u32>, Buffer<i64>)>,
    twiddles: Buffer<i64>,
    /// For each length from the least: its kernel, and the blocks of a region.
    convolutions: Vec<(Program, u32)>,
}

impl TableBuffers {
    pub fn open(plan: &mut DevicePlan, entries: usize) -> Result<Self, Error> {
        plan.compile(&RowPass::OF_TABLE.map(Pass::Rows))?;
        let (card, generator) = (plan.queue.info(), plan.generator());
        let logs = LEAST_LENGTH.ilog2()..=plan.encoding.headroom.convolution.ilog2();
        let kinds = Kind::all_of(plan.layout.engine);
        let each = |kind| logs.clone().map(move |log| (kind, 1 << log));
        let (kernels, blocks): (Vec<_>, Vec<_>) = kinds
            .flat_map(each)
            .map(|(kind, length)| generator.convolution_kernel(kind, length, card))
            .unzip();
        let mut programs = plan.queue.compile(&kernels)?.into_iter().zip(blocks);

        let channels = |kind| {
            let regions = plan.layout.regions(kind);
            let count = regions.count().div_ceil(regions.per_buffer(card, entries)) as usize;
            let buffer = |part| {
                let own = part_of(regions.count() as usize, [part, count]);
                let buffer = plan.queue.allocate(own.len() * regions.words(entries) as usize)?;
                Ok((own.start as u32..own.end as u32, buffer))
            };
            Ok(Channels {
                twiddles: plan.queue.upload(&twiddles(&plan.encoding, kind, regions))?,
                buffers: (0..count).map(buffer).collect::<Result<_, Error>>()?,
                convolutions: programs.by_ref().take(logs.clone().count()).collect(),
            })
        };
        let kinds = Kind::all_of(plan.layout.engine).map(channels).collect::<Result<_, Error>>()?;
        Ok(Self { entries: entries as u32, kinds })
    }

    /// The launches of a row pass on an `entry`, to and from these `matrices`.
    pub fn rows(
        &self,
        plan: &DevicePlan,
        pass: RowPass,
        matrices: [usize; 2],
        entry: usize,
    ) -> Vec<Launch> {
        let (mut launches, most) = (Vec::new(), plan.launch_blocks());
        let [to, from] = matrices.map(|matrix| Arg::from(&plan.matrices[matrix]));
        for (channels, (program, _)) in self.kinds.iter().zip(plan.programs(Pass::Rows(pass))) {
            for (regions, buffer) in &channels.buffers {
                let mut args = vec![plan.tables().into(), to.clone(), from.clone(), buffer.into()];
                args.extend([regions.start, self.entries, entry as u32].map(Arg::from));
                launches.extend(DevicePlan::split(program, regions.clone(), most, &args));
            }
        }
        launches
    }

    pub fn convolve(
        &self,
        plan: &DevicePlan,
        convolution: &Convolution,
        length: usize,
        part: [usize; 2],
    ) -> Result<(), Error> {
        let most = plan.queue.launch_blocks((ENTRIES_PER_UNIT / length as u32).min(1 << 12));
        for Channels { buffers, twiddles, convolutions } in &self.kinds {
            let (program, each) = &convolutions[(length / LEAST_LENGTH).ilog2() as usize];
            for (regions, buffer) in buffers {
                let mut args = vec![plan.tables().into(), twiddles.into(), buffer.into()];
                args.extend([regions.start, self.entries].map(Arg::from));
                args.extend(arguments(convolution).map(Arg::from));
                let Range { start, end } = part_of(regions.len() * *each as usize, part);
                let [start, end] = [start, end].map(|block| regions.start * each + block as u32);
                plan.run(&Vec::from_iter(DevicePlan::split(program, start..end, most, &args)))?;
            }
        }
        Ok(plan.queue.finish()?)
    }

    pub fn damage(&self, plan: &DevicePlan, seed: u64) -> Result<(), Error> {
        let (rest, kinds) = (seed as usize / 64, self.kinds.len());
        let (buffer, mut word) = (&self.kinds[rest % kinds].buffers[0].1, [0]);
        let at = rest / kinds % buffer.len();
        plan.queue.read(buffer, at, &mut word)?;
        Ok(plan.queue.write(buffer, at, &[word[0] ^ 1 << (seed % 64)])?)
    }
}

/// The [twiddles](Regions::twiddle_words) of every channel of one kind. A leaf's root is its parent's
/// twiddle, negated for a second child.
fn twiddles(encoding: &Encoding, kind: Kind, regions: Regions) -> Vec<i64> {
    let (tree, pairs) = (encoding.tree(), encoding.headroom.convolution / 2);
    let parents = regions.each * regions.leaves() / 2;
    // The heap of x^L + 1 has at 2^d + n what the whole tree has as node 2^d + n of depth d + 1.
    let along = (0..pairs).map(|at| (at.max(1).ilog2() + 1, at));
    if kind == Kind::Float {
        let roots = (0..parents).flat_map(|node| {
            let [re, im] = root_of_unity(tree.twiddle_angle((parents / tree.odd).ilog2(), node));
            [re, im, -re, -im]
        });
        let heap =
            along.flat_map(|(depth, node)| root_of_unity(Tree::BINARY.twiddle_angle(depth, node)));
        return roots.chain(heap).map(|part| encoding.engine.encode(part)).collect();
    }
    let mut words = Vec::new();
    for field in &encoding.fields {
        let prime = Prime::new(Scalar, field.prime);
        let roots = field.circle(tree, 4 * parents).twiddle_quotients();
        let roots = roots[parents as usize..].iter().map(|&quotient| prime.factor(quotient));
        let heap = field.circle(Tree::BINARY, 4 * pairs).twiddle_quotients();
        let heap =
            along.clone().map(|(depth, node)| prime.factor(heap[((1 << depth) + node) as usize]));
        let factors = roots.flat_map(|root| [root, prime.negative(root)]).chain(heap);
        words.extend(factors.map(|it| i64::from(it.value) | i64::from(it.quotient) << 32));
    }
    words
}
