//! Conversions between a residue's limbs and its column slabs. A slab has one *segment* of each row of words.
//!
//! On the card each segment's limbs have a place of their own, [`segment_pitch`] apart.

use std::ops::Range;

use crate::arithmetic::encoding::Encoding;
use crate::gpu::kernels::limbs::{add_spills_from, packed_spills, segment_pitch};
use crate::gpu::layout::matrix::GpuLayout;
use crate::modulus::{Modulus, ripple};

/// The limb in which a word starts.
fn limb_of(encoding: &Encoding, word: u32) -> usize {
    (encoding.start(word) / 64) as usize
}

/// The limbs of the column slab that starts at `first_column`: for each segment the limb before
/// it, and then its own.
pub fn gather(
    encoding: &Encoding,
    layout: &GpuLayout,
    first_column: u32,
    limbs: &[u64],
) -> Vec<u64> {
    let pitch = segment_pitch(encoding, layout);
    let mut gathered = vec![0; 2 * layout.rows as usize * pitch];
    for (row, segment) in (0..).zip(gathered.chunks_mut(pitch)) {
        let (source, segment) = match limb_of(encoding, row * layout.columns + first_column) {
            0 => {
                segment[0] = encoding.modulus.limb_before(limbs);
                (limbs, &mut segment[1..])
            }
            first => (limbs.get(first - 1..).unwrap_or_default(), segment),
        };
        let len = source.len().min(segment.len());
        segment[..len].copy_from_slice(&source[..len]);
    }
    gathered
}

/// A residue that is being put together. Its segments can be filled in any order, or at once.
pub struct Assembly<'a> {
    modulus: Modulus,
    limbs: &'a mut Vec<u64>,
    slabs: usize,
    /// In order: each segment's first word, its whole limbs, and what it owes to the next limb.
    segments: Vec<(u32, Range<usize>, i128)>,
}

pub struct Segment<'a> {
    first_word: u32,
    limbs: &'a mut [u64],
    carry: &'a mut i128,
}

impl<'a> Assembly<'a> {
    /// For the slabs that start at `first_columns`.
    pub fn new(
        encoding: &Encoding,
        layout: &GpuLayout,
        first_columns: &[u32],
        limbs: &'a mut Vec<u64>,
    ) -> Self {
        let rows = (0..encoding.words).step_by(layout.columns as usize);
        let starts = || rows.clone().flat_map(|row| first_columns.iter().map(move |at| row + at));
        let ends = starts().skip(1).chain([encoding.words]);
        let segment = |(start, end)| (start, limb_of(encoding, start)..limb_of(encoding, end), 0);
        // Closing may add a limb.
        *limbs = vec![0; limb_of(encoding, encoding.words) + 1];
        limbs.pop();
        let (modulus, slabs) = (encoding.modulus, first_columns.len());
        Self { modulus, limbs, slabs, segments: starts().zip(ends).map(segment).collect() }
    }

    /// The segments of each slab.
    pub fn slabs(&mut self) -> Vec<Vec<Segment<'_>>> {
        let mut slabs: Vec<Vec<_>> = (0..self.slabs).map(|_| Vec::new()).collect();
        let mut rest = &mut self.limbs[..];
        for (index, (first_word, range, carry)) in self.segments.iter_mut().enumerate() {
            let limbs = rest.split_off_mut(..range.len()).expect("the segments fill the limbs");
            slabs[index % self.slabs].push(Segment { first_word: *first_word, limbs, carry });
        }
        slabs
    }

    /// Carries from each segment into the next, which leaves the residue.
    pub fn close(self) {
        let carry = self
            .segments
            .into_iter()
            .fold(0, |carry, (_, range, owed)| ripple(&mut self.limbs[range], carry) + owed);
        self.modulus.wrap_top(self.limbs, carry);
    }
}

/// Fills a slab's segments from all that the packing kernel wrote.
pub fn scatter(encoding: &Encoding, layout: &GpuLayout, packed: &[u64], slab: Vec<Segment>) {
    let pitch = segment_pitch(encoding, layout);
    let (limbs, spills) = packed.split_at(slab.len() * pitch);
    let sources = limbs.chunks(pitch).zip(spills.chunks(packed_spills(layout.held.columns)));
    for (segment, (limbs, spills)) in slab.into_iter().zip(sources) {
        segment.limbs.copy_from_slice(&limbs[..segment.limbs.len()]);
        *segment.carry = add_spills_from(encoding, segment.first_word, segment.limbs, spills);
    }
}
