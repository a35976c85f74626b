//! The twiddles and weights of a plan, packed into one buffer.
//!
//! Where each table starts depends on the layout alone, and is compiled into the kernels. The
//! tables' contents depend on the exponent.

use residuum_lanes::Scalar;
use residuum_passes::tile::Tile;

use super::matrix::GpuLayout;
use crate::arithmetic::channel::prime::{MAX_ODD_CONSTANTS, Prime, prime_words};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;
use crate::arithmetic::field::Field;
use crate::arithmetic::precise::root_of_unity;
use crate::arithmetic::tree::path_angle;
use crate::arithmetic::weights::{Direction, WeightFactor, Weights};

/// The offsets of the tables, in 32-bit words.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    pub column_twiddles: FloatTwiddles,
    pub middle_twiddles: FloatTwiddles,
    pub row_twiddles: FloatTwiddles,
    /// For each prime, `prime_stride` apart: its [`prime_words`], at `odd_constants` those of
    /// the odd-radix stage with their quotients, and from [`HEAP`] on its twiddles.
    pub primes: u32,
    pub prime_stride: u32,
    /// A negacyclic tree has too many to fit before the twiddles, so they follow them.
    pub odd_constants: u32,
    /// The words at [`HEAP`] that hold the top of the heap again with the twiddles themselves. That
    /// saves a product for each; only the last stage's are too many to store so.
    pub stored_twiddles: u32,
    /// By row: its phase.
    pub row_phases: u32,
    /// By direction, then row: its weight factor as a float.
    pub row_floats: u32,
    /// By direction, prime, then row: its weight factor, with its Shoup quotient.
    pub row_factors: u32,
    /// By tile: its bit offsets by column, then half; then its weight factors by direction,
    /// column, then half, with a 64-bit word for each channel.
    pub column_factors: u32,
}

const ODD_CONSTANTS: u32 = 8;
pub const HEAP: u32 = (ODD_CONSTANTS + 2 * MAX_ODD_CONSTANTS as u32).next_multiple_of(32);

/// The float twiddles of one pass. Each is one entry or the product of two, since every further
/// factor would add to the round-off.
#[derive(Clone, Debug, Default)]
pub struct FloatTwiddles {
    pub is_cyclic: bool,
    /// For each stage, by [first child](first_children), then node: its twiddles, if the pass has one
    /// root. Otherwise by level, then node: the first of them in the sequence that starts on the
    /// cyclic branch, and then the paths to those from any other root.
    pub paths: Vec<u32>,
    /// For each stage, by root, then first child: what the paths are multiplied by.
    pub roots: Vec<u32>,
}

/// The level and the number there of a stage's node, and of each first child below it.
pub fn first_children(levels: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..levels).flat_map(|level| (0..1 << level).step_by(2).map(move |child| (level, child)))
}

/// The 64-bit words of a tile's bit offsets, and of all its part of [`Tables::column_factors`].
pub fn tile_words(engine: Engine, width: u32) -> [u32; 2] {
    let offsets = 2 * (width + 1);
    [offsets, offsets + 4 * width * engine.channels() as u32]
}

const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Inverse];

#[derive(Default)]
struct Packer(Vec<u32>);

impl Packer {
    /// Appends a table on a cache line of its own, and says where.
    fn words(&mut self, words: impl IntoIterator<Item = u32>) -> u32 {
        let start = self.0.len().next_multiple_of(32);
        self.0.resize(start, 0);
        self.0.extend(words);
        start as u32
    }

    /// Appends a table of floats that each take so many `bytes`.
    fn floats(&mut self, bytes: u32, floats: impl IntoIterator<Item = i64>) -> u32 {
        self.words(
            floats.into_iter().flat_map(|it| halves(it).into_iter().take(bytes as usize / 4)),
        )
    }

    /// Appends a prime's tables. Says where they start, and where its odd constants lie in them.
    fn prime(&mut self, encoding: &Encoding, field: Field, stored: u32) -> [u32; 2] {
        let circle = field.circle(encoding.tree(), encoding.words / encoding.leaf as u32);
        let start = self.words(prime_words(field.prime));
        self.0.resize((start + HEAP) as usize, 0);
        let quotients = circle.twiddle_quotients();
        let prime = Prime::new(Scalar, field.prime);
        self.0.extend(
            quotients[..stored as usize / 2]
                .iter()
                .flat_map(|&quotient| [prime.factor(quotient).value, quotient]),
        );
        self.0.extend(quotients);
        let constants = circle.odd_constants().into_iter();
        let constants = constants.flat_map(|value| [value, field.quotient(value)]);
        if !encoding.tree().is_cyclic {
            return [start, self.words(constants) - start];
        }
        let room = &mut self.0[(start + ODD_CONSTANTS) as usize..];
        room.iter_mut().zip(constants).for_each(|(word, constant)| *word = constant);
        [start, ODD_CONSTANTS]
    }

    fn float_twiddles(&mut self, encoding: &Encoding, tile: &Tile) -> FloatTwiddles {
        let (engine, tree) = (encoding.engine, encoding.tree());
        let root = |angle| root_of_unity(angle).map(|part| engine.encode(part));
        let angle =
            |nodes: u32, node| tree.twiddle_angle((tile.roots * nodes / tree.odd).ilog2(), node);
        let mut twiddles = FloatTwiddles { is_cyclic: tree.is_cyclic, ..Default::default() };
        for stage in &tile.stages {
            let children = || first_children(stage.radix.trailing_zeros());
            let ends = || {
                let kept = children().filter(|&(_, child)| tile.roots == 1 || child == 0);
                kept.flat_map(|(level, child)| {
                    (0..stage.nodes)
                        .map(move |node| (stage.nodes << level, (node << level) + child))
                })
            };
            let cyclic = ends().map(|(nodes, node)| angle(nodes, node));
            let paths = ends()
                .filter(|_| tile.roots > 1)
                .map(|(nodes, node)| path_angle(nodes.ilog2(), node));
            twiddles
                .paths
                .push(self.floats(engine.float_bytes(), cyclic.chain(paths).flat_map(root)));

            let factors = (0..tile.roots).filter(|_| tile.roots > 1).flat_map(|root| {
                children().map(move |(level, child)| match (root, stage.nodes << level) {
                    (0, nodes) if tree.is_cyclic => path_angle(nodes.ilog2(), child),
                    (_, nodes) => angle(nodes, root * nodes + child),
                })
            });
            twiddles.roots.push(self.floats(engine.float_bytes(), factors.flat_map(root)));
        }
        twiddles
    }
}

fn halves(bits: i64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

impl Tables {
    /// The offsets, and the buffer's contents.
    pub fn build(encoding: &Encoding, layout: &GpuLayout) -> (Self, Vec<u32>) {
        let (mut tables, mut packer) = (Self::default(), Packer::default());
        if encoding.engine.has_float() {
            tables.column_twiddles = packer.float_twiddles(encoding, &layout.column_tile);
            tables.row_twiddles = packer.float_twiddles(encoding, &layout.float_rows.row);
            if let Some(tile) = &layout.float_rows.middle {
                tables.middle_twiddles = packer.float_twiddles(encoding, tile);
            }
        }
        let rows = &layout.prime_rows.row;
        tables.stored_twiddles = 2 * rows.roots * rows.last_stage().nodes;
        tables.primes = packer.words([]);
        for &field in &encoding.fields {
            let [start, odd_constants] = packer.prime(encoding, field, tables.stored_twiddles);
            (tables.prime_stride, tables.odd_constants) = (packer.words([]) - start, odd_constants);
        }
        tables.add_weights(&mut packer, encoding, layout);
        (tables, packer.0)
    }

    fn add_weights(&mut self, packer: &mut Packer, encoding: &Encoding, layout: &GpuLayout) {
        let (weights, primes) = (Weights::new(encoding), encoding.fields.len());
        let rows = DIRECTIONS.map(|direction| -> Vec<WeightFactor> {
            (0..layout.rows).map(|row| weights.row(row * layout.columns, direction)).collect()
        });
        self.row_phases =
            packer.words((0..layout.rows).map(|row| encoding.phase(row * layout.columns)));
        self.row_floats = packer.floats(8, rows.iter().flatten().map(|factor| factor.float));
        self.row_factors = packer.words(rows.iter().flat_map(|rows| {
            (0..primes).flat_map(|prime| rows.iter().flat_map(move |factor| factor.primes[prime]))
        }));

        self.column_factors = packer.words([]);
        let width = layout.width();
        for first in (0..layout.columns).step_by(width as usize) {
            let firsts = [first, first + encoding.words / 2];
            let words =
                |count| (0..count).flat_map(move |j| firsts.map(|first| (first, first + j)));
            packer
                .0
                .extend(words(width + 1).flat_map(|(first, word)| weights.bit_offset(first, word)));
            for direction in DIRECTIONS {
                for factor in
                    words(width).map(|(first, word)| weights.column(first, word, direction))
                {
                    if encoding.engine.has_float() {
                        packer.0.extend(halves(factor.float));
                    }
                    packer.0.extend(factor.primes[..primes].as_flattened());
                }
            }
        }
    }
}
