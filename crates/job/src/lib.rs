//! What all long work shares: progress, stopping, errors, saved state, shards and the status file.
//!
//! A kind of work implements [`Job`], and [`run`] takes it from whatever its folder holds to its
//! answer. `tests/sum.rs` is the smallest whole example.
//!
//! | Module | Holds |
//! |---|---|
//! | `job`, `runner` | What a job must say, and all that is done for it |
//! | `choice` | Which device a job gets |
//! | `checkpointer` | When to save, and which state to fall back on |
//! | `store`, [`files`] | The locked folder, its file format, and durable changes to files |
//! | `progress`, `reporter`, `status` | Progress for the watcher and for other processes |
//! | `shard` | Splitting work over machines |

#[cfg(feature = "signals")]
pub mod allocator;
mod background;
mod checkpointer;
mod choice;
mod error;
pub mod files;
mod job;
#[cfg(feature = "signals")]
pub mod priority;
mod progress;
mod redundant;
mod reporter;
mod runner;
mod settings;
mod shard;
#[cfg(feature = "signals")]
pub mod signals;
mod status;
mod store;
#[cfg(feature = "signals")]
pub mod watchdog;
#[cfg(all(feature = "signals", windows))]
mod windows;

pub use background::Background;
pub use checkpointer::{Checkpointer, save_verified};
pub use choice::{Trial, fastest_device, fastest_in_trial};
pub use error::{Error, ErrorKind, Result};
pub use job::{Job, Run};
pub use progress::{Iterations, Progress, RoughTime, Silent, Speed, Watcher};
pub use redundant::{Checksummed, Redundant};
pub use reporter::{RecentSpeed, Reporter};
pub use residuum_device::{Classify, ErrorClass};
pub use runner::run;
pub use settings::{Load, Settings};
pub use shard::{Shard, gather_shards};
pub use status::{Status, publishing_interval};
pub use store::{Disk, Folder, Format, Retention, StoreError};
