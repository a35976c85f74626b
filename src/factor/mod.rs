//! Trial factoring: all of `residuum-factor`, and [`Job`], a search that saves and resumes.
//!
//! ```
//! use residuum::factor::{Job, Search, Unwatched};
//! use residuum::{Device, mersenne::Settings};
//!
//! let job = Job::whole(Search::bits(43, 1, 25)?);
//! let answer = job.run(&Device::cpu(None), None, &Settings::default(), &mut Unwatched)?;
//! assert_eq!(answer.factors, [431, 9719, 2_099_863]);
//! # Ok::<(), residuum::factor::JobError>(())
//! ```

mod job;
mod merge;
mod state;

pub use residuum_factor::*;

pub use self::job::{Answer, Job, JobError, JobObserver, Unwatched};
pub use self::merge::merge;
pub use self::state::Saved;
pub use crate::shares::Share;
