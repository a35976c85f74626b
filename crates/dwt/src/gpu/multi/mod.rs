//! Transforms in slabs: over several cards, or streamed through one.

pub mod assembly;
pub mod exchange;
pub mod joined;
pub mod slabs;
pub mod streamed;
