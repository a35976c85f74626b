//! An open GPU, and its compiled kernels.

use std::sync::Arc;

use residuum_device::{Arg, GpuInfo, Launch, Program, Queue};
use residuum_lanes::record::Kernel;

use super::quotient::Divider;
use super::sizes::BlockSizes;
use super::{b, easy, hard_kernels, sieve_kernels, table, uploads};
use crate::Error;
use crate::gourdon::{Parameters, Term};

/// The kernels in the order of [`record`]. A plain sieve has only the first four.
#[derive(Clone, Copy)]
pub enum Name {
    Phases,
    Cross,
    Large,
    Count,
    HardStart,
    HardLeaves,
    HardJoin,
    Table,
    Easy,
    B,
    Checksum,
}

/// Every kernel of a count, with these divisions for the easy and the hard leaves.
pub fn record(sizes: &BlockSizes, easy: Divider, hard: Divider) -> Vec<Kernel> {
    let mut kernels = Vec::from(sieve_kernels::all(sizes));
    kernels.extend(hard_kernels::all(sizes, hard));
    kernels.extend([table::kernel(), easy::kernel(easy), b::kernel(), uploads::kernel()]);
    kernels
}

#[derive(Clone)]
pub struct Kernels {
    pub queue: Arc<Queue>,
    pub(super) sizes: BlockSizes,
    programs: Vec<Program>,
}

impl Kernels {
    pub fn for_sieve(gpu: &GpuInfo) -> Result<Self, Error> {
        Self::open(gpu, |sizes| sieve_kernels::all(sizes).into())
    }

    pub fn for_count(gpu: &GpuInfo, parameters: &Parameters) -> Result<Self, Error> {
        let divider = |term: Term| Divider::choose(gpu, term.end(parameters));
        Self::open(gpu, |sizes| record(sizes, divider(Term::A), divider(Term::D)))
    }

    fn open(gpu: &GpuInfo, record: impl Fn(&BlockSizes) -> Vec<Kernel>) -> Result<Self, Error> {
        let (sizes, queue) = (BlockSizes::of(gpu)?, Arc::new(Queue::open(gpu)?));
        Ok(Self { programs: queue.compile(&record(&sizes))?, queue, sizes })
    }

    pub(super) fn launch(&self, name: Name, blocks: u32, args: &[Arg]) -> Launch {
        Launch::new(&self.programs[name as usize], blocks, args)
    }

    pub(super) fn run(&self, name: Name, blocks: u32, args: &[Arg]) -> Result<(), Error> {
        Ok(self.queue.run(&[self.launch(name, blocks, args)])?)
    }
}
