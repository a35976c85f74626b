//! A job's folder, and the files in it.

mod checkpoint;
mod disk;
mod folder;
mod record;
mod sealed;

pub(crate) use checkpoint::Checkpoint;
pub use checkpoint::Saved;
pub(crate) use disk::{Disk, RealDisk, sync_folder};
pub(crate) use folder::Folder;
pub use record::{Record, RecordFolder};
pub(crate) use sealed::Format;
