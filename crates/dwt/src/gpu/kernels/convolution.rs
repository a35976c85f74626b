//! The convolution along the entries of a [table](crate::table), in one pass over its memory.
//!
//! A block takes a few leaves of every entry. Each 64-bit word of a leaf makes a sequence, whose
//! point j pairs that word at the positions j and L/2 + j. The block transforms the kernel's
//! sequences and keeps their real parts, transforms the window's, multiplies leaf by leaf, and
//! transforms back.
//!
//! The kernel takes the plan's tables, the [twiddles](Regions::twiddle_words), the
//! [buffer](TableBuffer::declare), the [convolution](arguments), and the number of the launch's first
//! block.

use residuum_device::GpuInfo;
use residuum_lanes::record::{Element, Global, Gpu, Kernel, Pointer, Shared, Val};
use residuum_lanes::{Lanes, Number, U32Lanes};
use residuum_passes::block_fft::in_shared;
use residuum_passes::occupancy::Occupancy;
use residuum_passes::tile::{Stage, Tile};

use super::KernelGenerator;
use super::table::TableBuffer;
use super::twiddles::{FloatTables, Floats, Twiddle, Twiddles};
use crate::arithmetic::channel::format::{Native, Paired};
use crate::arithmetic::channel::stage::{self, MAX_RADIX, parent_of_leaf};
use crate::arithmetic::channel::{Channel, Pair};
use crate::arithmetic::engine::Engine;
use crate::gpu::layout::matrix::Kind;
use crate::gpu::layout::table::{Regions, convolution_bytes};
use crate::table::Convolution;

/// Gives one point of one of a tile's sequences.
type Source<'a, T> = dyn Fn(Val<u32>, Val<u32>) -> Elements<T> + 'a;

/// What a thread needs for eight points and their twiddles.
const REGISTERS: u32 = 80;
const MAX_BLOCKS_PER_UNIT: u32 = 8;

type Value<T> = <<T as Twiddles>::Channel as Channel>::Value;
/// The elements of one 64-bit word, or of two.
type Elements<T> = Vec<Val<<T as Twiddles>::Element>>;

/// What the kernel takes for a convolution.
pub fn arguments(convolution: &Convolution) -> [u32; 6] {
    let Convolution { first, cycle, inputs, outputs, ref kernel } = *convolution;
    [first, cycle, inputs, outputs, kernel.start, convolution.degree()].map(|it| it as u32)
}

impl KernelGenerator<'_> {
    /// The kernel for convolutions of one length, and its blocks for each region.
    pub fn convolution_kernel(&self, kind: Kind, length: u32, card: &GpuInfo) -> (Kernel, u32) {
        let (layout, regions) = (self.layout, self.layout.regions(kind));
        let mut tile = layout.convolution_tile(kind, length, card);
        let occupancy = Occupancy {
            shared_bytes: convolution_bytes(&tile),
            registers: REGISTERS,
            unit_shared_bytes: card.shared_bytes_per_unit,
            max_threads: card.max_threads,
            max_blocks: MAX_BLOCKS_PER_UNIT,
        };
        let resident;
        (tile.threads, resident) = occupancy.fit(tile.threads);
        let leaves = tile.width / regions.leaf_words;
        let blocks = regions.leaves() / leaves;
        let name = format!("convolve_{length}_{}", kind.name());
        let kernel = Kernel::record(&name, tile.threads, resident, |_| {
            let (tables, twiddles) = (Gpu.input::<u32>(), Gpu.input::<i64>());
            let table = TableBuffer::declare(regions);
            let arguments = [(); 6].map(|()| Gpu.parameter());
            let (_, block) = self.member(0);
            let (region, place) = (block / blocks, block % blocks * leaves);
            let (channel, root) = (region / regions.each, self.root_of_row(region % regions.each));
            let longest = self.encoding.headroom.convolution;
            let block = Block {
                tile: &tile,
                regions,
                twiddles: twiddles.offset(channel * regions.twiddle_words(longest)),
                leaves: table.leaf(region, place),
                entry_step: table.entry_step(),
                is_cyclic: self.encoding.tree().is_cyclic,
                root,
                place,
                arguments,
                window: Gpu.shared(tile.shared_bytes(16) / 8),
                kernel: Gpu.shared(tile.shared_bytes(8) / 8),
            };
            let floats = FloatTables { tables, offsets: &self.tables.row_twiddles, root };
            match (kind, layout.engine) {
                (Kind::Primes, _) => block.record(&self.residues(tables, channel, root)),
                (_, Engine::FftDs) => block.record(&Floats(floats, Paired)),
                _ => block.record(&Floats(floats, Native)),
            }
        });
        (kernel, blocks)
    }
}

struct Block<'a> {
    tile: &'a Tile,
    regions: Regions,
    twiddles: Global<i64>,
    /// Its first leaf in entry 0, and the words from there to the next entry's.
    leaves: Global<i64>,
    entry_step: u32,
    /// Whether the words' own tree has a cyclic branch.
    is_cyclic: bool,
    /// The node of its row, and the place of its first leaf in that row's region.
    root: Val<u32>,
    place: Val<u32>,
    arguments: [Val<u32>; 6],
    window: Shared<i64>,
    kernel: Shared<i64>,
}

/// The points that a thread takes through a stage.
struct Group<T: Twiddles> {
    sequence: Val<u32>,
    /// The position of each point.
    positions: Vec<Val<u32>>,
    twiddles: [Twiddle<T>; MAX_RADIX],
    /// For each element of a word, its pairs.
    pairs: Vec<Vec<Pair<Value<T>>>>,
}

impl Block<'_> {
    fn record<T: Twiddles>(&self, channel: &T) {
        let [first, cycle, inputs, outputs, centre, degree] = self.arguments;
        let (half, stages) = (self.tile.length, &self.tile.stages);
        let word = |sequence, entry| self.leaves.offset(entry * self.entry_step + sequence);
        let entry = |index: Val<u32>| (first + index).min(first + index - cycle);
        // A position past the end reads the last entry, which saves a branch.
        let padded = |index: Val<u32>, count: Val<u32>, at: &dyn Fn(Val<u32>) -> Global<i64>| {
            let zero = Val::from(T::Element::default());
            let elements = load::<T::Element, _>(at(index.min(count - 1)), 0, 1).into_iter();
            Vec::from_iter(elements.map(|it| it.when(index.less(count), zero)))
        };

        let taps = |sequence, position: Val<u32>| {
            let tap = |at| padded(at, degree + 1, &|at| word(sequence, centre + at));
            [tap(Gpu.u32(half) - position), tap(position)].concat()
        };
        self.forward(channel, &taps, &|stage, group| {
            let (reals, offset) = self.reals(group.positions[0], group.sequence);
            let real = |pair: Pair<_>| channel.channel().over_gain(pair[1], half.ilog2());
            for k in 0..stage.radix {
                let elements = group.pairs.iter().map(|it| T::element(real(it[k as usize])));
                store(reals, offset(k, 0), &Vec::from_iter(elements));
            }
        });
        let window = |sequence, position: Val<u32>| {
            let input = |at| padded(at, inputs, &|at| word(sequence, entry(at)));
            [input(position), input(position + half)].concat()
        };
        self.forward(channel, &window, &|stage, mut group| {
            for (k, pair) in group.pairs.iter_mut().flat_map(|it| it.iter_mut().enumerate()) {
                let parent = group.twiddles[parent_of_leaf(stage.radix as usize, k)];
                *pair = channel.channel().dual(*pair, parent, k % 2 == 1);
            }
            self.store_group(stage, &group);
        });
        self.multiply(channel);

        for (at, &stage) in stages.iter().enumerate().rev() {
            Gpu.barrier();
            if at == 0 {
                // The outputs replace inputs that other threads loaded.
                Gpu.widen_barrier();
            }
            self.each_group::<T>(stage, None, &|mut group| {
                for pairs in &mut group.pairs {
                    stage::inverse(channel.channel(), pairs, &group.twiddles, 1, false);
                }
                if at > 0 {
                    return self.store_group(stage, &group);
                }
                for (k, &position) in group.positions.iter().enumerate() {
                    for part in 0..2 {
                        let index = position + part as u32 * half - degree;
                        let elements = group.pairs.iter().map(|it| T::element(it[k][part]));
                        let elements = Vec::from_iter(elements);
                        let to = word(group.sequence, entry(index));
                        Gpu.when(index.less(outputs), || store(to, 0, &elements));
                    }
                }
            });
        }
    }

    /// Transforms the points that `source` gives for a sequence and a position, as far as single
    /// pairs, which `finish` takes.
    fn forward<T: Twiddles>(
        &self,
        channel: &T,
        source: &dyn Fn(Val<u32>, Val<u32>) -> Elements<T>,
        finish: &dyn Fn(Stage, Group<T>),
    ) {
        for (at, &stage) in self.tile.stages.iter().enumerate() {
            self.each_group::<T>(stage, (at == 0).then_some(source), &|mut group| {
                for pairs in &mut group.pairs {
                    stage::forward(channel.channel(), pairs, &group.twiddles, 1, false);
                }
                match at + 1 == self.tile.stages.len() {
                    true => finish(stage, group),
                    false => self.store_group(stage, &group),
                }
            });
            Gpu.barrier();
        }
    }

    /// Multiplies both parts of each of the window's leaves by the kernel's leaf.
    fn multiply<T: Twiddles>(&self, channel: &T) {
        let Regions { leaf_words, groups, group_leaves, .. } = self.regions;
        let (pairs, leaves) = (self.tile.length, self.tile.width / leaf_words);
        self.each(leaves * pairs, &|item| {
            let (position, own) = (item % pairs, if leaves > 1 { item / pairs } else { 0.into() });
            let (place, sequence) = (self.place + own, own * leaf_words);
            let leaf = (self.root * groups + place % groups) * group_leaves + place / groups;
            let root = self.twiddle::<T>(leaf, 0);
            let (points, offset) = self.points(position, sequence);
            let (reals, real_offset) = self.reals(position, sequence);
            let words = 0..leaf_words;
            let x = Vec::from_iter(words.clone().map(|at| load(points, offset(0, at), 2)));
            let y = words.flat_map(|at| load(reals, real_offset(0, at), 1));
            let (y, each) = (as_pairs::<T>(y), x[0].len() / 2);
            let product = |cyclic: bool| {
                let parts = [0, 1].map(|part| {
                    let mut x =
                        as_pairs::<T>(x.iter().flat_map(|it| it[part * each..][..each].to_vec()));
                    match cyclic {
                        true => channel.channel().multiply_cyclic_leaf(&mut x, Some(&y)),
                        false => channel.channel().multiply_leaf(&mut x, Some(&y), root, false),
                    }
                    Vec::from_iter(x.into_iter().flatten().map(T::element))
                });
                for (at, (a, b)) in (0..).zip(parts[0].chunks(each).zip(parts[1].chunks(each))) {
                    store(points, offset(0, at), &[a, b].concat());
                }
            };
            let is_cyclic = if self.is_cyclic { leaf.equals(Gpu.u32(0)) } else { false.into() };
            Gpu.either(is_cyclic, || product(true), || product(false));
        });
    }

    /// Records `work` for each group of a stage, with its points from `source` or from the window.
    fn each_group<T: Twiddles>(
        &self,
        stage: Stage,
        source: Option<&Source<T>>,
        work: &dyn Fn(Group<T>),
    ) {
        self.each(self.tile.groups(stage), &|item| {
            let (sequence, index) = (item % self.tile.width, item / self.tile.width);
            let node = if stage.nodes == 1 { Gpu.u32(0) } else { index / stage.stride };
            let first = index + node * (stage.stride * (stage.radix - 1));
            let positions = Vec::from_iter((0..stage.radix).map(|k| first + k * stage.stride));
            let (shared, offset) = self.points(first, sequence);
            let point = |(k, &position)| match source {
                Some(source) => source(sequence, position),
                None => load(shared, offset(k * stage.stride, 0), 2),
            };
            let points: Vec<Elements<T>> = (0..).zip(&positions).map(point).collect();
            let each = points[0].len() / 2;
            let pairs =
                |at| points.iter().map(|it| [it[at], it[each + at]].map(T::value)).collect();

            let (heap, node) = (self.regions.each * self.regions.leaves(), node + stage.nodes);
            let mut twiddles = [self.twiddle::<T>(node, heap); MAX_RADIX];
            for at in 2..stage.radix {
                let level = at.ilog2();
                let sibling = T::sibling(twiddles[at as usize - 1]).filter(|_| at % 2 == 1);
                twiddles[at as usize] = sibling.unwrap_or_else(|| {
                    self.twiddle::<T>(node * (1 << level), heap + at - (1 << level))
                });
            }
            work(Group { sequence, positions, twiddles, pairs: (0..each).map(pairs).collect() });
        });
    }

    fn store_group<T: Twiddles>(&self, stage: Stage, group: &Group<T>) {
        let (shared, offset) = self.points(group.positions[0], group.sequence);
        for k in 0..stage.radix {
            let part =
                |part: usize| group.pairs.iter().map(move |it| T::element(it[k as usize][part]));
            store(shared, offset(k * stage.stride, 0), &Vec::from_iter(part(0).chain(part(1))));
        }
    }

    /// Records `work` for each of so many items, which the threads take in turn.
    fn each(&self, items: u32, work: &dyn Fn(Val<u32>)) {
        match self.tile.threads {
            threads if threads == items => work(Gpu.thread()),
            threads => Gpu.repeat(Gpu.thread(), items.into(), threads, work),
        }
    }

    /// The twiddle numbered `index` + `more`.
    fn twiddle<T: Twiddles>(&self, index: Val<u32>, more: u32) -> Twiddle<T> {
        T::twiddle(self.twiddles.cast().offset(index * 2).load(2 * more))
    }

    fn points(
        &self,
        position: Val<u32>,
        sequence: Val<u32>,
    ) -> (Shared<i64>, impl Fn(u32, u32) -> u32) {
        in_shared::<i64, 2>(self.window, self.tile, position, sequence)
    }

    fn reals(
        &self,
        position: Val<u32>,
        sequence: Val<u32>,
    ) -> (Shared<i64>, impl Fn(u32, u32) -> u32) {
        in_shared::<i64, 1>(self.kernel, self.tile, position, sequence)
    }
}

fn as_pairs<T: Twiddles>(elements: impl Iterator<Item = Val<T::Element>>) -> Vec<Pair<Value<T>>> {
    let values = Vec::from_iter(elements.map(T::value));
    values.chunks(2).map(|pair| [pair[0], pair[1]]).collect()
}

/// The elements of one or two 64-bit `words`, from the word `at` on.
fn load<E: Element, S: Copy>(from: Pointer<i64, S>, at: u32, words: usize) -> Vec<Val<E>> {
    let from = from.offset(at.into()).cast::<E>();
    match 8 * words / size_of::<E>() {
        1 => from.load::<1>(0).into(),
        2 => from.load::<2>(0).into(),
        _ => from.load::<4>(0).into(),
    }
}

/// Stores the elements of one or two 64-bit words, from the word `at` on.
fn store<E: Element, S: Copy>(to: Pointer<i64, S>, at: u32, elements: &[Val<E>]) {
    let to = to.offset(at.into()).cast::<E>();
    match *elements {
        [a] => to.store(0, [a]),
        [a, b] => to.store(0, [a, b]),
        [a, b, c, d] => to.store(0, [a, b, c, d]),
        _ => unreachable!("two words have at most four elements"),
    }
}
