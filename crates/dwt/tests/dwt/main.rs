//! Every test that opens a plan. They share one binary, and so one build of the CPU's codelets.

mod cpu;
mod forms;
mod gpu;
mod guards;
mod home_cards;
mod lists;
mod oracle;
mod planner;
mod products;
mod resident;
mod rings;
mod tables;
mod tune;

use residuum_device::testing::cards;
