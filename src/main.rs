//! The `residuum` command.
#![forbid(unsafe_code)]

use residuum::job::allocator::HugePageAllocator;

#[global_allocator]
static ALLOCATOR: HugePageAllocator = HugePageAllocator;

fn main() -> std::process::ExitCode {
    residuum::cli::main(std::env::args_os().collect()).into()
}
