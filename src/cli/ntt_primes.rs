//! `residuum ntt-primes`: primes that suit a transform's length, with their roots.

use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use residuum::ntt::{Capacity, NttPrime, PrimeSearch, Sign};
use serde_json::json;

use super::Result;
use super::console::{Console, written};
use super::numbers;

/// The candidates between two looks at the clock: a fraction of a second.
const STRIDE: u64 = 1 << 14;
const NOTE_EVERY: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = "\
Each row's last two columns are for the primes down to that row, joined by the Chinese remainder \
theorem: the bits of each digit, and the decimal digits of the longest exact product.")]
pub struct Args {
    /// Find primes below 2^B, for B from 2 to 128
    #[arg(long, value_name = "B", value_parser = clap::value_parser!(u32).range(2..=128))]
    bits: u32,

    /// The length of the transform, such as 2^24 or 786432; for a negacyclic one, twice that
    #[arg(long, value_name = "N", value_parser = positive)]
    length: u64,

    /// Find primes that are -1 modulo N, not 1; their root is given as z + 1/z
    #[arg(long)]
    minus_one: bool,

    /// Keep only those with an N-th root of 2, which a weighted transform needs
    #[arg(long)]
    root_of_two: bool,

    /// Stop after this many
    #[arg(long, value_name = "K", default_value = "10", value_parser = positive)]
    limit: u64,

    /// List them all
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

fn positive(text: &str) -> Result<u64, String> {
    Some(numbers::count(text)?).filter(|&count| count > 0).ok_or("it must be above 0".to_owned())
}

pub fn run(args: &Args, console: &Console) -> Result {
    let sign = if args.minus_one { Sign::MinusOne } else { Sign::PlusOne };
    let search = PrimeSearch::new(args.bits, args.length, sign, args.root_of_two)?;
    written(list(args, search, console))
}

/// Writes each prime as it is found, so that a long list takes no memory.
fn list(args: &Args, mut search: PrimeSearch, console: &Console) -> io::Result<()> {
    let (mut out, is_json) = (BufWriter::new(io::stdout()), console.json);
    let (mut capacity, mut count) = (Capacity::new(args.length), 0);
    let (total, mut noted) = (search.candidates(), Instant::now());
    if is_json {
        write!(out, r#"{{"bits":{},"length":"{}","primes":["#, args.bits, args.length)?;
    }
    while search.candidates() > 0 && (args.all || count < args.limit) {
        if let Some(prime) = search.next_within(STRIDE) {
            capacity = capacity.with(prime.q);
            match is_json {
                true => write_object(&mut out, &prime, capacity, count == 0)?,
                false => write_row(&mut out, args, &prime, capacity, count == 0)?,
            }
            count += 1;
            continue;
        }
        out.flush()?;
        if noted.elapsed() >= NOTE_EVERY {
            let tried = total - search.candidates();
            console.note(format_args!("ntt-primes: {count} found, {tried} of {total} tried"));
            noted = Instant::now();
        }
    }
    if is_json {
        writeln!(out, "]}}")?;
    } else if count == 0 {
        let (Args { bits, length, .. }, sign) = (args, if args.minus_one { -1 } else { 1 });
        let also = if args.root_of_two { " and has that root of 2" } else { "" };
        console.note(format_args!("no odd prime below 2^{bits} is {sign} modulo {length}{also}"));
    }
    out.flush()
}

fn write_object(
    out: &mut impl Write,
    prime: &NttPrime,
    capacity: Capacity,
    is_first: bool,
) -> io::Result<()> {
    let object = json!({
        "q": prime.q.to_string(),
        "root": prime.root.to_string(),
        "root_of_two": prime.root_of_two.map(|root| root.to_string()),
        "digit_bits": capacity.digit_bits(),
        "product_bits": capacity.product_bits().to_string(),
        "product_digits": capacity.decimal_digits().to_string(),
    });
    write!(out, "{}{object}", if is_first { "" } else { "," })
}

fn write_row(
    out: &mut impl Write,
    args: &Args,
    prime: &NttPrime,
    capacity: Capacity,
    is_first: bool,
) -> io::Result<()> {
    let width = (u128::MAX >> (128 - args.bits)).to_string().len().max("root of 2".len());
    let mut write = |[q, root, root_of_two, bits, digits]: [String; 5]| {
        writeln!(
            out,
            "{q:>width$}  {root:>width$}  {root_of_two:>width$}  {bits:>10}  {digits:>14}"
        )
    };
    if is_first {
        let root = if args.minus_one { "z + 1/z" } else { "root" };
        write(["q", root, "root of 2", "digit bits", "product digits"].map(str::to_owned))?;
    }
    write([
        prime.q.to_string(),
        prime.root.to_string(),
        prime.root_of_two.map_or("-".to_owned(), |root| root.to_string()),
        capacity.digit_bits().to_string(),
        capacity.decimal_digits().to_string(),
    ])
}
