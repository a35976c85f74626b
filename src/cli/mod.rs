//! The command line: a file for each command, and the plumbing that they share.

mod bench;
mod count_primes;
mod devices;
mod digits;
mod export;
mod factor;
mod generate;
mod import;
mod ll;
mod mul;
mod ntt_primes;
mod pi;
mod primes;
mod prp;
mod report;
mod selftest;
mod smooth;
mod status;
mod stress;
mod test;
mod tune;
mod verify;
mod work;

mod console;
mod integers;
mod mersenne;
mod numbers;
mod options;
mod outlook;
mod watcher;

use clap::{Parser, Subcommand};
use residuum::Error;
use residuum::job::watchdog;

use self::console::Console;

type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Tests Mersenne numbers 2^P - 1, and any others, for primality, on GPUs and CPUs
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print the result as one JSON object
    #[arg(long, global = true, display_order = 900)]
    json: bool,
}

const AFTER_HELP: &str = "\
Exit status: 0 done, whether prime or not; 1 a run or a verification failed; 2 bad usage or input; \
75 stopped and saved, so that the same command continues.";

#[derive(Subcommand)]
enum Command {
    /// Test 2^P - 1, or a cofactor of it, for being a probable prime
    Prp(prp::Args),
    /// Prove 2^P - 1 prime or composite by the Lucas-Lehmer test
    Ll(ll::Args),
    /// Test any number or a sieve file, and prove a prime where its form allows
    Test(test::Args),
    /// Search 2^P - 1 for small factors
    Factor(factor::Args),
    /// Search 2^P - 1 for factors by Pollard's P-1 method
    Pm1(smooth::Pm1Args),
    /// Search 2^P - 1 for factors by the elliptic curve method
    Ecm(smooth::EcmArgs),
    /// Run the jobs of a GIMPS work file, and wait for more
    Work(work::Args),
    /// Show each job's progress, speed, errors and time left
    Status(status::Args),
    /// Take over the unfinished tests of PRPLL or Prime95
    Import(import::Args),
    /// Check a PRP proof
    Verify(verify::Args),
    /// Count the primes up to X
    CountPrimes(count_primes::Args),
    /// List or count the primes in a range below 2^64
    Primes(primes::Args),
    /// Multiply the integers in two files
    Mul(mul::Args),
    /// Print 2^P - 1 in decimal
    Digits(digits::Args),
    /// Print the first N decimals of pi
    Pi(pi::Args),
    /// Find primes for a number-theoretic transform, with their roots
    NttPrimes(ntt_primes::Args),
    /// List the processor and the GPUs
    Devices,
    /// Run every kernel against known answers
    Selftest(selftest::Args),
    /// Test and time your cards, and print a report to paste into an issue
    Report(report::Args),
    /// Load a device with checked work, and say whether it is stable
    Stress(stress::Args),
    /// Find a device's fastest plans by timing, and remember them
    Tune(tune::Args),
    /// Measure the speed, beside other programs if you have them
    Bench(Box<bench::Args>),
    /// Print the word arithmetic as a header for CUDA or OpenCL kernels
    Export(export::Args),
    /// Make the manual pages or a shell's completions
    Generate(generate::Args),
}

/// Runs the command line, whose first argument is the program's name, and gives the exit status.
pub fn main(arguments: Vec<std::ffi::OsString>) -> u8 {
    residuum::device::Cpu::limit_malloc_arenas();
    let cli = Cli::parse_from(&arguments);
    let console = Console::open(cli.json);
    let run = || match &cli.command {
        Command::Prp(args) => prp::run(args, &console),
        Command::Ll(args) => ll::run(args, &console),
        Command::Test(args) => test::run(args, &console),
        Command::Factor(args) => factor::run(args, &console),
        Command::Pm1(args) => smooth::pm1(args, &console),
        Command::Ecm(args) => smooth::ecm(args, &console),
        Command::Work(args) => work::run(args, &arguments, &console),
        Command::Status(args) => status::run(args, &console),
        Command::Import(args) => import::run(args, &console),
        Command::Verify(args) => verify::run(args, &console),
        Command::CountPrimes(args) => count_primes::run(args, &console),
        Command::Primes(args) => primes::run(args, &console),
        Command::Mul(args) => mul::run(args, &console),
        Command::Digits(args) => digits::run(args, &console),
        Command::Pi(args) => pi::run(args, &console),
        Command::NttPrimes(args) => ntt_primes::run(args, &console),
        Command::Devices => devices::run(&console),
        Command::Selftest(args) => selftest::run(args, &console),
        Command::Report(args) => report::run(args, &console),
        Command::Stress(args) => stress::run(args, &console),
        Command::Tune(args) => tune::run(args, &console),
        Command::Bench(args) => bench::run(args, &console),
        Command::Export(args) => export::run(args, &console),
        Command::Generate(args) => generate::run(args, &console),
    };
    let ended = watchdog::start().and_then(|()| run());
    let status = match &ended {
        Ok(()) => 0,
        // EX_TEMPFAIL of sysexits.h: try again later.
        Err(error) if error.is_stop() => 75,
        Err(error) => 1 + u8::from(error.is_bad_request()),
    };
    if let Err(error) = ended {
        console.note(format_args!("{}{error}", if error.is_stop() { "" } else { "error: " }));
    }
    console.flush();
    watchdog::finish(status)
}
