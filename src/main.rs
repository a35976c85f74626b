//! The `residuum` command.
#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    residuum::cli::main(std::env::args_os().collect()).into()
}
