//! The channels of a column tile: their FFTs, and where the carry step finds them.
//!
//! They take their stages one after the other, which spreads the block's loads and stores over its
//! time. Usually each has its own part of shared memory. In a low-shared block they take turns in
//! one part, and only the floats stay there. The primes then wait in the tile's own part of the
//! source matrix, which has just been read and so is likely to be in the cache.

use residuum_device::Vendor;
use residuum_lanes::record::{Element, Global, Gpu, Shared, Val};
use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};
use residuum_passes::block_fft::{Action, BlockChannel, BlockFft, Frame, Storage, in_shared};
use residuum_passes::tile::Axis;

use super::KernelGenerator;
use super::channel::{Memory, TileChannel, float_channel};
use super::twiddles::FloatTables;
use crate::arithmetic::carry::Values;
use crate::arithmetic::channel::Pair;
use crate::arithmetic::channel::prime::Prime;
use crate::gpu::layout::matrix::{Kind, Side};

pub struct ColumnChannels<'a> {
    generator: &'a KernelGenerator<'a>,
    fft: BlockFft<'a>,
    tables: Global<u32>,
    /// The source and the target, which may be the same.
    matrices: [Global<u32>; 2],
    shared: Shared<u32>,
    /// The tile's own part of the source matrix, with each band turned over, so that the carry step's
    /// threads use adjacent addresses.
    turned: Frame,
    /// Where a low-shared block's primes wait.
    waiting: Option<Frame>,
}

/// The place of one pair.
#[derive(Clone, Copy)]
enum Place {
    Shared(Shared<u32>),
    Global(Global<u32>),
}

impl Place {
    fn load<E: Element, const N: usize>(self) -> [Val<E>; N] {
        match self {
            Self::Shared(pointer) => pointer.cast().load(0),
            Self::Global(pointer) => pointer.cast().load(0),
        }
    }

    fn store<E: Element, const N: usize>(self, values: [Val<E>; N]) {
        match self {
            Self::Shared(pointer) => pointer.cast().store(0, values),
            Self::Global(pointer) => pointer.cast().store(0, values),
        }
    }
}

impl<'a> ColumnChannels<'a> {
    /// `tile` counts among the stored ones.
    pub fn new(
        generator: &'a KernelGenerator<'a>,
        tables: Global<u32>,
        matrices: [Global<u32>; 2],
        tile: Val<u32>,
    ) -> Self {
        let (layout, slab) = (generator.layout, generator.layout.column_slab());
        let frames = [Side::Columns, Side::Rows].map(|side| Frame {
            origin: tile * layout.column_axis(side).outer,
            positions: layout.row_axis(slab, side),
            sequences: Axis::evenly(1),
        });
        let band = layout.band(Side::Columns);
        let turned = Frame {
            positions: Axis { run: band, inner: 1, ..frames[0].positions },
            sequences: Axis::evenly(band),
            ..frames[0]
        };
        let waiting = layout.tuning.columns.low_shared.then_some(turned);
        let fft = BlockFft {
            tile: &layout.column_tile,
            frames,
            halo: None,
            recomputes_addresses: false,
            is_cyclic: generator.encoding.tree().is_cyclic.into(),
            dependent_launch: false,
            cache: layout.cache(),
        };
        let shared = Gpu.shared(layout.column_tile_bytes() / 4);
        Self { generator, fft, tables, matrices, shared, turned, waiting }
    }

    /// The same tile in the transform of a paired `generator`, on its way to `target`.
    pub fn paired(
        &self,
        generator: &'a KernelGenerator<'a>,
        tables: Global<u32>,
        target: Global<u32>,
    ) -> Self {
        let fft = BlockFft { is_cyclic: generator.encoding.tree().is_cyclic.into(), ..self.fft };
        Self { generator, fft, tables, matrices: [self.matrices[0], target], ..*self }
    }

    pub fn inverse(&self) {
        let (fft, mut floats) = (self.fft, self.floats());
        let record = |floats: Option<Box<dyn BlockChannel + '_>>| {
            floats.inspect(|it| {
                fft.record(&**it, Action::Inverse, Storage::Coalesced, Storage::Shared)
            });
        };
        // PoCL aborts if idle threads can leave the primes' loop straight for the floats' barrier.
        let is_looped = self.generator.encoding.fields.len() > 1 && self.waiting.is_none();
        if is_looped && fft.tile.groups(fft.tile.last_stage()) < fft.tile.threads {
            record(floats.take());
        }
        self.for_primes(Side::Columns, |prime, _| match self.waiting {
            None => fft.record(prime, Action::Inverse, Storage::Coalesced, Storage::Shared),
            Some(waiting) => {
                let fft = BlockFft { frames: [fft.frames[0], waiting], ..fft };
                fft.record(prime, Action::Inverse, Storage::Coalesced, Storage::Natural);
                Gpu.barrier();
            }
        });
        record(floats);
    }

    /// If the kernel `ends` with this, the last channel lets the next kernel start.
    pub fn forward(&self, ends: bool) {
        let recomputes_addresses =
            self.has_singles() && self.generator.layout.vendor == Vendor::Amd;
        let fft = BlockFft { recomputes_addresses, ..self.fft };
        let primes = self.generator.encoding.fields.len() as u32;
        let dependent_launch = ends && self.generator.layout.tuning.dependent_launch;
        if let Some(floats) = self.floats() {
            let fft = BlockFft { dependent_launch: dependent_launch && primes == 0, ..fft };
            fft.record(&*floats, Action::Forward, Storage::Shared, Storage::Coalesced);
        }
        self.for_primes(Side::Rows, |prime, index| {
            Gpu.when(index.equals((primes - 1).into()) & dependent_launch.into(), || {
                Gpu.release_successor()
            });
            match self.waiting {
                None => fft.record(prime, Action::Forward, Storage::Shared, Storage::Coalesced),
                Some(waiting) => {
                    self.barrier();
                    let fft = BlockFft { frames: [waiting, fft.frames[1]], ..fft };
                    fft.record(prime, Action::Forward, Storage::Natural, Storage::Coalesced);
                }
            }
        });
    }

    /// Separates the carry step from the stages.
    pub fn barrier(&self) {
        Gpu.barrier();
        if self.waiting.is_some() {
            Gpu.widen_barrier();
        }
    }

    pub fn load(&self, row: Val<u32>, column: u32) -> Pair<Values<Gpu>> {
        let (mut values, (float, primes)) = ([Values::zero(Gpu); 2], self.places(row, column));
        if let Some(place) = float {
            [values[0].float, values[1].float] = if self.has_singles() {
                place.load::<u32, 2>().map(U32Lanes::widen)
            } else {
                place.load()
            };
        }
        for (index, place) in primes.into_iter().enumerate() {
            [values[0].residues[index], values[1].residues[index]] =
                self.at_root::<false>(index, place.load());
        }
        values
    }

    pub fn store(&self, row: Val<u32>, column: u32, values: Pair<Values<Gpu>>) {
        let (float, primes) = self.places(row, column);
        match float {
            Some(place) if self.has_singles() => place.store(values.map(|it| it.float.low())),
            Some(place) => place.store(values.map(|it| it.float)),
            None => {}
        }
        for (index, place) in primes.into_iter().enumerate() {
            place.store(self.at_root::<true>(index, values.map(|values| values.residues[index])));
        }
    }

    /// A prime's pair through the top stage of a negacyclic tree with no odd factor. The tile's
    /// stages lack that one, which only swaps and negates.
    fn at_root<const FORWARD: bool>(&self, index: usize, pair: Pair<Val<u32>>) -> Pair<Val<u32>> {
        let (encoding, mut pairs) = (self.generator.encoding, [pair]);
        if encoding.odd == 1 && !encoding.tree().is_cyclic {
            Prime::new(Gpu, encoding.fields[index].prime)
                .negacyclic_stage::<FORWARD>(&mut pairs, &[]);
        }
        pairs[0]
    }

    /// Lets a column's two digits wait in its float pair, or in the pairs of two channels of 32 bits.
    pub fn park<D: Element>(&self, row: Val<u32>, column: u32, digits: Pair<Val<D>>) {
        match self.places(row, column) {
            (Some(both), _) if !self.has_singles() => both.store(digits),
            (float, primes) => {
                float.into_iter().chain(primes).zip(digits).for_each(|(at, it)| at.store([it]))
            }
        }
    }

    pub fn unpark<D: Element>(&self, row: Val<u32>, column: u32) -> Pair<Val<D>> {
        match self.places(row, column) {
            (Some(both), _) if !self.has_singles() => both.load(),
            (float, primes) => {
                let places = Vec::from_iter(float.into_iter().chain(primes));
                [0, 1].map(|half| places[half].load::<D, 1>()[0])
            }
        }
    }

    fn has_singles(&self) -> bool {
        self.generator.encoding.engine.float_bytes() == 4
    }

    /// Room for a column's two digits in the tile's own part of a `matrix`: a pair of floats' worth.
    pub fn room_in<D: Element>(
        &self,
        matrix: Global<i64>,
        row: Val<u32>,
        column: u32,
    ) -> Global<D> {
        let Frame { origin, positions, sequences } = self.turned;
        let first = matrix.offset((origin + positions.at(row)) * 2);
        first.offset((2 * sequences.of(column)).into()).cast()
    }

    /// The places of a pair of floats, and of each prime's pair.
    fn places(&self, row: Val<u32>, column: u32) -> (Option<Place>, Vec<Place>) {
        let (engine, tile) = (self.generator.encoding.engine, self.fft.tile);
        let narrow = |shared| {
            let (first, offset) = in_shared::<u32, 2>(shared, tile, row, Gpu.u32(0));
            Place::Shared(first.offset(offset(0, column).into()))
        };
        let float = engine.has_float().then(|| {
            if self.has_singles() {
                return narrow(self.shared);
            }
            let (first, offset) = in_shared::<i64, 2>(self.shared.cast(), tile, row, Gpu.u32(0));
            Place::Shared(first.offset(offset(0, column).into()).cast())
        });
        let prime = |index: u32| match self.waiting {
            Some(Frame { origin, positions, sequences }) => {
                let first = self.stored(index.into())[0]
                    .hinted(self.fft.cache)
                    .offset((origin + positions.at(row)) * 2);
                Place::Global(first.offset((2 * sequences.of(column)).into()))
            }
            None => narrow(self.shared_prime(index.into())),
        };
        (float, (0..engine.primes() as u32).map(prime).collect())
    }

    fn floats(&self) -> Option<Box<dyn BlockChannel + '_>> {
        let KernelGenerator { encoding, tables, .. } = self.generator;
        let (offsets, root) = (&tables.column_twiddles, Gpu.u32(0));
        let floats = FloatTables { tables: self.tables, offsets, root };
        let memory = Memory::new(self.shared, self.matrices);
        encoding
            .engine
            .has_float()
            .then(|| float_channel(encoding.engine, floats, self.fft.tile, memory))
    }

    /// Records `work` for each prime and its index. Several take a loop, since their code unrolled
    /// would not fit the instruction cache; NVIDIA's holds two, which gains 2%.
    /// What is stored is for the `next` pass.
    fn for_primes(&self, next: Side, work: impl Fn(&dyn BlockChannel, Val<u32>)) {
        let work = |index| {
            let twiddles = self.generator.residues(self.tables, index, Gpu.u32(0));
            let shared =
                if self.waiting.is_some() { self.shared } else { self.shared_prime(index) };
            let [source, target] = self.stored(index);
            let memory =
                Memory::new(shared, [source, if next == Side::Rows { target } else { source }]);
            work(&TileChannel::new(twiddles, self.fft.tile, memory), index);
        };
        match self.generator.encoding.fields.len() as u32 {
            0 => {}
            1 => work(Gpu.u32(0)),
            2 if self.generator.layout.vendor == Vendor::Nvidia && self.waiting.is_none() => {
                (0..2).for_each(|it| work(it.into()))
            }
            count => Gpu.repeat(Gpu.u32(0), count.into(), 1, work),
        }
    }

    /// A prime's own part of shared memory, after the floats'.
    fn shared_prime(&self, index: Val<u32>) -> Shared<u32> {
        let words = |kind| self.generator.layout.channel_bytes(kind) / 4;
        let floats = Kind::Float.channels(self.generator.encoding.engine) * words(Kind::Float);
        self.shared.offset(floats.into()).offset(index * words(Kind::Primes))
    }

    fn stored(&self, prime: Val<u32>) -> [Global<u32>; 2] {
        let slab = self.generator.layout.column_slab();
        self.matrices.map(|matrix| self.generator.stored_prime(slab, matrix, prime))
    }
}
