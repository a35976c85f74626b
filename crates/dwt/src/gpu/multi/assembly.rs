//! Conversions between a residue's limbs and its column slabs. A slab has one *segment* of each row of words.
//!
//! On the card each segment's limbs have a place of their own, [`segment_pitch`] apart.

use std::ops::Range;

use super::slabs::Slabs;
use crate::arithmetic::digits::ripple;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::form::Form;
use crate::error::Error;
use crate::gpu::kernels::limbs::{add_spills_from, packed_spills, segment_pitch};
use crate::gpu::run::device_plan::{DevicePlan, LIMBS};

/// The limb in which a word starts.
fn limb_of(encoding: &Encoding, word: u32) -> usize {
    (encoding.start(word) / 64) as usize
}

impl DevicePlan {
    /// Sets a slot to this plan's column slab of a residue.
    pub fn write_slab(&self, slot: usize, limbs: &[u64]) -> Result<(), Error> {
        let Self { encoding, layout, .. } = self;
        // Each segment has the limb before it, and then its own.
        let pitch = segment_pitch(encoding, layout);
        let mut gathered = vec![0; 2 * layout.rows as usize * pitch];
        for (row, segment) in (0..).zip(gathered.chunks_mut(pitch)) {
            let (source, segment) =
                match limb_of(encoding, row * layout.columns + self.first_column) {
                    0 => {
                        segment[0] = encoding.modulus.limb_before(limbs);
                        (limbs, &mut segment[1..])
                    }
                    first => (limbs.get(first - 1..).unwrap_or_default(), segment),
                };
            let len = source.len().min(segment.len());
            segment[..len].copy_from_slice(&source[..len]);
        }
        self.queue.write(&self.matrices[LIMBS], 0, bytemuck::cast_slice(&gathered))?;
        self.unpack(slot, 0, None, gathered.len() - 1)
    }

    /// Fills this plan's segments of a residue from a slot.
    pub fn read_slab(&self, slot: usize, segments: Vec<Segment>) -> Result<(), Error> {
        let Self { encoding, layout, .. } = self;
        let pitch = segment_pitch(encoding, layout);
        let count = segments.len() * pitch;
        self.pack(slot, 0, count)?;
        let mut packed = vec![0; count + packed_spills(layout.held_words())];
        self.read_limbs(&mut packed)?;
        let (limbs, spills) = packed.split_at(count);
        let sources = limbs.chunks(pitch).zip(spills.chunks(packed_spills(layout.held.columns)));
        for (segment, (limbs, spills)) in segments.into_iter().zip(sources) {
            segment.limbs.copy_from_slice(&limbs[..segment.limbs.len()]);
            *segment.carry = add_spills_from(encoding, segment.first_word, segment.limbs, spills);
        }
        Ok(())
    }
}

/// A residue that is being put together. Its segments can be filled in any order, or at once.
pub struct Assembly<'a> {
    modulus: Form,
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
    pub fn new(
        encoding: &Encoding,
        Slabs { layout, columns, .. }: &Slabs,
        limbs: &'a mut Vec<u64>,
    ) -> Self {
        let rows = (0..encoding.words).step_by(layout.columns as usize);
        let starts = || rows.clone().flat_map(|row| columns.iter().map(move |at| row + at.start));
        let ends = starts().skip(1).chain([encoding.words]);
        let segment = |(start, end)| (start, limb_of(encoding, start)..limb_of(encoding, end), 0);
        // Closing may add a limb.
        *limbs = vec![0; limb_of(encoding, encoding.words) + 1];
        limbs.pop();
        let (modulus, slabs) = (encoding.modulus, columns.len());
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
