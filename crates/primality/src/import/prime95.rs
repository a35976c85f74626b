//! Prime95's files, as its `commonb.c` and `commonc.c` write them.
//!
//! All numbers are little-endian. A save has 52 bytes that name the number and end in a checksum, then
//! 32-bit fields, and then residues, each a count of 32-bit words and those words. The checksum is the
//! sum of all that follows it, with each count taken twice.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dashu_int::UBig;
use md5::{Digest, Md5};
use residuum_job::files;

use super::search::name_of;
use super::{Check, Contents, Peer, PeerResidues, Reason, Save, nonzero_residue};
use crate::proof::spans;
use crate::{ErrorCounts, Kind, MAX_PROOF_POWER, residue};

const LL_MAGIC: u64 = 0x2c73_30a8;
const PRP_MAGIC: u64 = 0x87f2_a91b;
/// A check's work is bounded by these, since a save names its own.
const LONGEST_BLOCK: u64 = 1 << 16;
const LONGEST_REPLAY: u64 = 10_000_000;
const INCONSISTENT: &str = "its counters disagree with each other";

/// Reads a save's fields in order, and adds them up.
struct Fields<'a> {
    rest: &'a [u8],
    sum: u32,
}

impl<'a> Fields<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], Reason> {
        self.rest.split_off(..count).ok_or_else(|| "it is cut short".into())
    }

    fn words(&mut self, count: usize) -> Result<&'a [u8], Reason> {
        let bytes = self.take(count.saturating_mul(4))?;
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        self.sum = words.fold(self.sum, u32::wrapping_add);
        Ok(bytes)
    }

    fn numbers<const N: usize>(&mut self) -> Result<[u64; N], Reason> {
        let words = self.words(N)?.as_chunks().0;
        Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index]).into()))
    }

    /// Text is added up byte by byte.
    fn skip_text(&mut self, count: usize) -> Result<(), Reason> {
        let bytes = self.take(count)?;
        self.sum = bytes.iter().fold(self.sum, |sum, &byte| sum.wrapping_add(byte.into()));
        Ok(())
    }

    fn residue(&mut self, exponent: u64) -> Result<UBig, Reason> {
        let [count] = self.numbers()?;
        self.sum = self.sum.wrapping_add(count as u32);
        nonzero_residue(self.words(count as usize)?, exponent)
    }
}

/// Where a PRP test stands in its error check.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Between two Gerbicz checks, with two copies of the residue.
    Checked,
    /// In the first of two runs over the same iterations.
    FirstRun,
    /// In the second of two runs over the same iterations.
    SecondRun,
    /// In a block, or just before the product that ends one.
    InBlock,
    /// In the squarings of the Gerbicz check.
    Checking,
    /// Before the last product of the Gerbicz check.
    Comparing,
}

/// The fields of a PRP save that bear on its check and its proof.
struct Prp {
    phase: Phase,
    other_shift: u64,
    block_length: u64,
    counter: u64,
    /// The iterations of the last check, the end of the block, and the next check.
    marks: [u64; 3],
    /// The proof's power, and whether each of its residues has an MD5.
    proof: Result<(u32, bool), &'static str>,
}

/// A save up to its residues.
struct Header<'a> {
    save: Save,
    checksum: u64,
    error_code: u64,
    shift: u64,
    prp: Option<Prp>,
    fields: Fields<'a>,
}

fn header<'a>(path: &Path, bytes: &'a [u8]) -> Result<Header<'a>, Reason> {
    let mut fields = Fields { rest: bytes, sum: 0 };
    let Ok([magic @ (LL_MAGIC | PRP_MAGIC), version]) = fields.numbers() else {
        return Err("it is not a PRP or LL save of Prime95 or PRPLL".into());
    };
    let [k_low, k_high, base, exponent, c, _, _, _, _, _, checksum] = fields.numbers()?;
    if (f64::from_bits(k_high << 32 | k_low), base, c as i32) != (1.0, 2, -1) {
        return Err("its number is not a Mersenne number".into());
    }
    fields.sum = 0;
    let [error_code, counter] = fields.numbers()?;
    let (kind, iteration, shift, prp) = match (magic, version) {
        (LL_MAGIC, 1) => (Kind::Ll, counter.saturating_sub(2), fields.numbers::<1>()?[0], None),
        (PRP_MAGIC, 4..=7) => {
            let (iteration, shift, prp) = prp_fields(&mut fields, version, counter)?;
            (Kind::Prp, iteration, shift, Some(prp))
        }
        _ => return Err(format!("its format version {version} is not known")),
    };
    let save = Save { path: path.to_owned(), peer: Peer::Prime95, kind, exponent, iteration };
    if shift >= exponent || prp.as_ref().is_some_and(|prp| prp.other_shift >= exponent) {
        return Err("its shift is out of range".into());
    }
    Ok(Header { save: save.validated()?, checksum, error_code, shift, prp, fields })
}

/// The iteration and the shift of a PRP save's first residue, and the other fields.
fn prp_fields(fields: &mut Fields, version: u64, counter: u64) -> Result<(u64, u64, Prp), Reason> {
    let [base, shift, only_squares, _residue_type, _check_type, state] = fields.numbers()?;
    let [other_shift, block_length, start, block_end, end] = fields.numbers()?;
    if base != 3 {
        return Err(format!("its test has the base {base}, not 3"));
    } else if only_squares == 0 {
        return Err("its test is not a chain of squarings (PRPStraightForward, or a cofactor \
                    without residue type 5)"
            .into());
    }
    // Prime95 winds its counter back for the steps of a check.
    let (phase, iteration) = match state {
        0 => return Err("its test runs without an error check".into()),
        10 => (Phase::FirstRun, counter),
        11 => (Phase::SecondRun, end),
        22 => (Phase::Checked, counter),
        23 => (Phase::InBlock, counter),
        24 => (Phase::InBlock, counter + 1),
        25 | 26 => (Phase::Checking, end),
        27 => (Phase::Comparing, end),
        _ => return Err(format!("its state {state} is not known")),
    };
    let (mut power, mut parts, mut has_md5, mut proof_version) = (0, 1, 0, 1);
    if version >= 5 {
        [power, _, _, _] = fields.numbers()?;
        fields.skip_text(512 + 16)?;
    }
    if version >= 6 {
        [parts, has_md5] = fields.numbers()?;
    }
    if version >= 7 {
        [proof_version] = fields.numbers()?;
    }
    let proof = match (power as u32, parts, proof_version) {
        (0, ..) => Err("Prime95 began the test without one"),
        (power @ ..=MAX_PROOF_POWER, 1, 2) => Ok((power, has_md5 != 0)),
        _ => Err("Prime95 was making one in several parts or in an old format; to keep it, \
                  finish the test there"),
    };
    let marks = [start, block_end, end];
    Ok((iteration, shift, Prp { phase, other_shift, block_length, counter, marks, proof }))
}

pub(super) fn describe(path: &Path, head: &[u8]) -> Result<Save, Reason> {
    Ok(header(path, head)?.save)
}

pub(super) fn read(path: &Path, bytes: &[u8]) -> Result<Contents, Reason> {
    let Header { save, checksum, error_code, shift, prp, mut fields } = header(path, bytes)?;
    let exponent = save.exponent;
    let residue = fields.residue(exponent)?;
    let check = match &prp {
        Some(prp) => prp.check(&save, shift, &mut fields)?,
        None => Check::Jacobi,
    };
    if u64::from(fields.sum) != checksum {
        return Err("its checksum is wrong".into());
    }
    let stem = name_of(path).split('.').next().unwrap_or_default();
    let path = path.with_file_name(format!("{stem}.residues"));
    let proof = prp.map_or(Err("LL has none"), |prp| prp.proof).and_then(|(power, has_md5)| {
        let missing = "Prime95's .residues file is not beside its save";
        let file = path.exists().then_some(ResiduesFile { path, exponent, power, has_md5 });
        Ok(Box::new(file.ok_or(missing)?) as _)
    });
    let (errors, elapsed) = (error_counts(error_code as u32), Duration::ZERO);
    Ok(Contents { save, residue, shift, check, errors, elapsed, proof })
}

impl Prp {
    /// Reads the residues after the first, and makes the check that Prime95 would have made next.
    fn check(&self, save: &Save, shift: u64, fields: &mut Fields) -> Result<Check, Reason> {
        let Self {
            phase, other_shift, block_length, counter, marks: [start, block_end, _], ..
        } = *self;
        let Save { exponent, iteration, .. } = *save;
        let mut next = || fields.residue(exponent);
        let distance = |from: u64, to: u64, most| {
            to.checked_sub(from).filter(|&distance| distance <= most).ok_or(INCONSISTENT)
        };
        let (start_value, ahead) = match phase {
            Phase::Checked | Phase::FirstRun | Phase::SecondRun => {
                let from = if phase == Phase::FirstRun { start } else { counter };
                let earlier = residue::rotate(&next()?, exponent - other_shift, exponent);
                let squarings = distance(from, iteration, LONGEST_REPLAY)?;
                return Ok(Check::Replay { earlier, squarings });
            }
            Phase::Comparing => return Ok(Check::Product { expected: next()?, product: next()? }),
            Phase::Checking => (next().and_then(|_half_squared| next())?, 0),
            Phase::InBlock => {
                // The Gerbicz check sees neither the shift nor the iteration, but each squaring
                // doubles the shift.
                let doublings = distance(start, iteration, exponent)?;
                if residue::doubled_shift(other_shift, doublings, exponent) != shift {
                    return Err(INCONSISTENT.into());
                }
                (next()?, distance(iteration, block_end, block_length)?)
            }
        };
        let block_length = distance(0, block_length, LONGEST_BLOCK)?;
        Ok(Check::Gerbicz { start: start_value, product: next()?, block_length, ahead })
    }
}

/// The counts in an `error-code`. A round-off error that repeated was not the hardware's.
fn error_counts(code: u32) -> ErrorCounts {
    ErrorCounts {
        jacobi: code >> 4 & 15,
        roundoff: (code >> 8 & 63).saturating_sub(code >> 24 & 63),
        zeroed: (code >> 14 & 3).min(1),
        gerbicz: code >> 20 & 15,
        mismatch: 0,
    }
}

/// One file with a place for each proof residue: its MD5 if it has one, and its bytes.
struct ResiduesFile {
    path: PathBuf,
    exponent: u64,
    power: u32,
    has_md5: bool,
}

impl ResiduesFile {
    /// The bits of a residue's number, which counts from 1, say which spans add up to its iteration.
    fn place(&self, iteration: u64) -> Option<u64> {
        let spans = spans(self.exponent).take(self.power as usize);
        let (number, left) = spans.fold((0u64, iteration), |(number, left), span| {
            left.checked_sub(span).map_or((2 * number, left), |left| (2 * number + 1, left))
        });
        number.checked_sub(1).filter(|_| left == 0)
    }
}

impl PeerResidues for ResiduesFile {
    fn power(&self) -> Option<u32> {
        Some(self.power)
    }

    fn has(&self, iteration: u64) -> bool {
        self.place(iteration).is_some()
    }

    fn read(&self, iteration: u64) -> Result<UBig, Reason> {
        let md5_bytes = if self.has_md5 { 16 } else { 0 };
        let mut record = vec![0; md5_bytes + residue::byte_length(self.exponent)];
        let offset = self.place(iteration).unwrap_or_default() * record.len() as u64;
        let read = files::open_regular(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut record)
        });
        let (md5, bytes) = record.split_at(md5_bytes);
        let value = match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err("the file is cut short".into())
            }
            Err(error) => Err(error.to_string()),
            Ok(()) if self.has_md5 && Md5::digest(bytes)[..] != *md5 => {
                Err("its MD5 is wrong".into())
            }
            Ok(()) => nonzero_residue(bytes, self.exponent),
        };
        let path = self.path.display();
        value.map_err(|reason| format!("cannot use iteration {iteration} of {path}: {reason}"))
    }
}
