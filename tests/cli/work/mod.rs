//! `work` and `status`, through the real binary.

mod desktop;
mod devices;
mod files;
mod jobs;
mod kills;
mod living;
mod oracle;
mod scene;
mod smooth;
