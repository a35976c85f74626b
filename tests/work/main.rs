//! `work` and `status`, through the real binary.

mod devices;
mod files;
mod jobs;
mod kills;
mod living;
mod oracle;
mod scene;
