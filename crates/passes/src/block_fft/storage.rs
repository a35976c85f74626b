//! Records a group's loads and stores. A point is `N` adjacent elements.

use residuum_lanes::Number;
use residuum_lanes::record::{Element, Global, Gpu, Shared, Val};

use super::{BlockFft, Frame, Group, Storage};
use crate::tile::{Stage, Tile};

/// The point at `position` of `sequence` in shared memory, and the offset from there of the point
/// so many positions and sequences on.
pub fn in_shared<E: Element, const N: usize>(
    shared: Shared<E>,
    tile: &Tile,
    position: Val<u32>,
    sequence: Val<u32>,
) -> (Shared<E>, impl Fn(u32, u32) -> u32 + use<E, N>) {
    let padded = tile.padded((N * size_of::<E>()) as u32);
    let first = padded.positions.at(position) + sequence * padded.pitch;
    (shared.offset(first * N as u32), move |positions, sequences| {
        N as u32 * (padded.positions.of(positions) + sequences * padded.pitch)
    })
}

impl BlockFft<'_> {
    /// A group's points. In global memory they lie in `frame`.
    pub fn load<E: Element, const N: usize>(
        &self,
        shared: Shared<E>,
        (stored, frame): (Global<E>, Frame),
        storage: Storage,
        stage: Stage,
        group: Group,
    ) -> Vec<[Val<E>; N]> {
        if storage == Storage::Shared {
            return self.load_shared(shared, stage, group);
        }
        let (first, offsets) = self.stored(frame, storage, stage, group);
        let pointer = stored.hinted(self.cache).offset(first * N as u32);
        offsets.map(|offset| pointer.load(N as u32 * offset)).collect()
    }

    /// Writes a group's points.
    pub fn store<E: Element, const N: usize>(
        &self,
        (shared, stored): (Shared<E>, Global<E>),
        storage: Storage,
        stage: Stage,
        group: Group,
        points: &[[Val<E>; N]],
    ) {
        if storage == Storage::Shared {
            return self.store_shared(shared, stage, group, points);
        }
        let (first, offsets) = self.stored(self.frames[1], storage, stage, group);
        let pointer = stored.hinted(self.cache).offset(first * N as u32);
        offsets.zip(points).for_each(|(offset, &point)| pointer.store(N as u32 * offset, point));
        if let (Storage::Natural, Some(halo)) = (storage, self.halo) {
            let column = halo.column + group.first * halo.span + group.sequence;
            Gpu.when(column.less(halo.width.into()), || {
                pointer.store(N as u32 * halo.distance, points[0]);
            });
        }
    }

    /// A group's points in shared memory.
    pub fn load_shared<E: Element, const N: usize>(
        &self,
        shared: Shared<E>,
        stage: Stage,
        group: Group,
    ) -> Vec<[Val<E>; N]> {
        let (pointer, offset) = in_shared::<E, N>(shared, self.tile, group.first, group.sequence);
        (0..stage.radix).map(|k| pointer.load(offset(k * stage.stride, 0))).collect()
    }

    /// Writes a group's points to shared memory.
    pub fn store_shared<E: Element, const N: usize>(
        &self,
        shared: Shared<E>,
        stage: Stage,
        group: Group,
        points: &[[Val<E>; N]],
    ) {
        let (pointer, offset) = in_shared::<E, N>(shared, self.tile, group.first, group.sequence);
        (0..).zip(points).for_each(|(k, &point)| pointer.store(offset(k * stage.stride, 0), point));
    }

    /// The offset of a group's first stored point, and the further offsets of all its points.
    fn stored(
        &self,
        Frame { origin, positions, sequences }: Frame,
        storage: Storage,
        stage: Stage,
        group: Group,
    ) -> (Val<u32>, impl Iterator<Item = u32> + use<>) {
        let (first, stride) = match storage {
            Storage::Coalesced => (group.index, self.tile.length / stage.radix),
            _ => (group.first, stage.stride),
        };
        let offsets = (0..stage.radix).map(move |k| positions.of(k * stride));
        (origin + positions.at(first) + sequences.at(group.sequence), offsets)
    }
}
