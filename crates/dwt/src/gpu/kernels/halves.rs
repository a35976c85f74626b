//! A tile that has shared memory for only one value of each pair. The other waits in the thread's
//! registers, and between two stages they take turns.

use residuum_lanes::record::{Element, Gpu, Shared, Val, Var};
use residuum_passes::block_fft::{BlockFft, Group};
use residuum_passes::tile::{Stage, Tile};

use crate::arithmetic::channel::Pair;

pub struct Halves<E> {
    shared: Shared<E>,
    /// By round: the first values before a stage, and the second ones after it.
    held: Vec<Var<E>>,
}

impl<E: Element> Halves<E> {
    pub fn new(tile: &Tile, shared: Shared<E>, blank: Val<E>) -> Self {
        let each = |&stage: &Stage| tile.groups(stage).div_ceil(tile.threads) * stage.radix;
        let most = tile.stages.iter().map(each).max().unwrap_or(0);
        Self { shared, held: (0..most).map(|_| Gpu.variable(blank)).collect() }
    }

    pub fn load(&self, fft: &BlockFft, stage: Stage, group: Group) -> Vec<Pair<Val<E>>> {
        let seconds = fft.load_shared(self.shared, stage, group);
        self.held(stage, group)
            .zip(seconds)
            .map(|(first, [second])| [first.get(), second])
            .collect()
    }

    pub fn store(&self, fft: &BlockFft, stage: Stage, group: Group, pairs: &[Pair<Val<E>>]) {
        let firsts: Vec<_> = pairs.iter().map(|pair| [pair[0]]).collect();
        fft.store_shared(self.shared, stage, group, &firsts);
        self.held(stage, group).zip(pairs).for_each(|(held, pair)| held.set(pair[1]));
    }

    /// Passes the first values, and then the second ones, from one stage's threads to the next's.
    pub fn exchange(&self, fft: &BlockFft, [from, to]: [Stage; 2], barrier: fn(Gpu)) {
        let seconds: Vec<_> = self.held.iter().map(|held| [held.get()]).collect();
        fft.for_groups(to, |group| {
            let firsts = fft.load_shared(self.shared, to, group);
            self.held(to, group).zip(firsts).for_each(|(held, [first])| held.set(first));
        });
        barrier(Gpu);
        fft.for_groups(from, |group| {
            let own = &seconds[(group.round * from.radix) as usize..][..from.radix as usize];
            fft.store_shared(self.shared, from, group, own);
        });
        barrier(Gpu);
    }

    fn held(&self, stage: Stage, group: Group) -> impl Iterator<Item = &Var<E>> {
        self.held.iter().skip((group.round * stage.radix) as usize).take(stage.radix as usize)
    }
}
