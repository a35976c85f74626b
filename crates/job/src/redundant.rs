//! State that survives a flipped bit, by triple modular redundancy.

use std::hint::black_box;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

/// Three copies of a value. Each change is made to all three, and a majority repairs the odd one.
///
/// A [`Checksummed`] value is serialised with the checksum of a second copy. That catches a bit
/// that flips on the way to a file, before the file's own checksum is taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Redundant<T> {
    copies: [T; 3],
    is_damaged: bool,
}

/// A value that is stored with a checksum of its own.
pub trait Checksummed {
    /// Every number that bears on the answer, in an order that later releases keep.
    fn figures(&self) -> Vec<u128>;

    /// The field that holds the checksum in a file. Files of release 0.1.0 lack it.
    fn checksum(&mut self) -> &mut Option<u32>;
}

fn checksum_of(value: &impl Checksummed) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    value.figures().iter().for_each(|figure| hasher.update(&figure.to_le_bytes()));
    hasher.finalize()
}

impl<T: Clone + PartialEq> Redundant<T> {
    /// Three copies of `value`.
    pub fn new(value: T) -> Self {
        Self { copies: [value.clone(), value.clone(), value], is_damaged: false }
    }

    /// The majority's value. Ask [`is_sound`](Self::is_sound) before an answer rests on it.
    pub fn get(&self) -> &T {
        self.majority().map_or(&self.copies[0], |[value, _]| value)
    }

    /// Whether two copies have always agreed, and the checksum matched if they were read from a file.
    pub fn is_sound(&self) -> bool {
        self.majority().is_some()
    }

    /// Repairs the copies, applies `change` to each, and gives the majority's result.
    pub fn update<R: PartialEq>(&mut self, change: impl FnMut(&mut T) -> R) -> R {
        // Hidden from the compiler, which would otherwise keep one copy for all three.
        let [a, b, c] = black_box(&mut self.copies);
        match (a == b, b == c) {
            (true, true) => {}
            (true, false) => c.clone_from(a),
            (false, true) => a.clone_from(c),
            _ if a == c => b.clone_from(a),
            _ => self.is_damaged = true,
        }
        let [first, second, third] = black_box(&mut self.copies).each_mut().map(change);
        if first == second { first } else { third }
    }

    fn majority(&self) -> Option<[&T; 2]> {
        let [a, b, c] = black_box(&self.copies);
        [[a, b], [a, c], [b, c]].into_iter().find(|[one, other]| !self.is_damaged && one == other)
    }
}

impl<T: Clone + PartialEq + Checksummed + Serialize> Serialize for Redundant<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let damaged = || ser::Error::custom("the state in memory is damaged");
        let [value, witness] = self.majority().ok_or_else(damaged)?;
        let mut stored = value.clone();
        *stored.checksum() = Some(checksum_of(witness));
        stored.serialize(to)
    }
}

impl<'de, T: Clone + PartialEq + Checksummed + Deserialize<'de>> Deserialize<'de> for Redundant<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut value = T::deserialize(from)?;
        let stored = value.checksum().take();
        let mut read = Self::new(value);
        read.is_damaged = stored.is_some_and(|stored| stored != checksum_of(read.get()));
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flip_in_any_copy_is_outvoted_and_repaired() {
        let mut sum = Redundant::new(0u64);
        for step in 0..192 {
            sum.copies[step % 3] ^= 1 << (step / 3);
            assert_eq!(*sum.get(), step as u64);
            assert_eq!(sum.update(|sum| std::mem::replace(sum, *sum + 1)), step as u64);
            assert!(sum.is_sound() && sum.copies == [step as u64 + 1; 3]);
        }
    }

    #[test]
    fn copies_that_all_differ_stay_unsound() {
        let mut sum = Redundant { copies: [1, 2, 3], is_damaged: false };
        assert!(!sum.is_sound());
        sum.update(|sum| *sum = 0);
        assert!(!sum.is_sound());
    }
}
