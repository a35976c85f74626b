//! PRPLL's files, as its `Saver.cpp` and `Proof.cpp` write them.
//!
//! A save is a line of text and then ⌈p/32⌉ little-endian words. Their CRC-32 comes just before them,
//! or in the older versions ends the line. A proof residue is the CRC and the words alone.

use std::path::{Path, PathBuf};
use std::time::Duration;

use dashu_int::UBig;

use super::search::name_of;
use super::{Check, Contents, Peer, PeerResidues, Reason, Save, nonzero_residue, read_start};
use crate::{ErrorCounts, Kind, Res64};

/// PRPLL's block length divides this.
const LONGEST_BLOCK: u64 = 10_000;

/// The first line of a save.
#[derive(Default)]
struct Header {
    is_ll: bool,
    exponent: u64,
    iteration: u64,
    block_length: u64,
    res64: u64,
    errors: u32,
    seconds: f64,
    crc: Option<u32>,
}

impl Header {
    fn parse(line: &str) -> Option<Self> {
        fn field<T: std::str::FromStr>(word: &str, label: &str) -> Option<T> {
            word.strip_prefix(label)?.parse().ok()
        }
        let exponent_in = |number: &str| field(number.strip_suffix("-1")?, "N=1*2^");
        let hex = |word: &str, label| u64::from_str_radix(word.strip_prefix(label)?, 16).ok();
        let (mut header, words) = (Self::default(), Vec::from_iter(line.split_whitespace()));
        match words[..] {
            ["OWL", "PRP", "13", number, k, block, res64, errors, time] => {
                (header.exponent, header.iteration) = (exponent_in(number)?, field(k, "k=")?);
                (header.block_length, header.res64) =
                    (field(block, "block=")?, hex(res64, "res64=")?);
                (header.errors, header.seconds) = (field(errors, "err=")?, field(time, "time=")?);
            }
            ["OWL", "PRP", "12", exponent, k, block, res64, errors, crc] => {
                (header.exponent, header.iteration) = (field(exponent, "")?, field(k, "")?);
                (header.block_length, header.res64) = (field(block, "")?, hex(res64, "")?);
                (header.errors, header.crc) = (field(errors, "")?, Some(field(crc, "")?));
            }
            ["OWL", "LL", "13", number, k, time] => {
                (header.exponent, header.iteration) = (exponent_in(number)?, field(k, "k=")?);
                header.seconds = field(time, "time=")?;
            }
            ["OWL", "LL", "1", exponent, k, crc] => {
                (header.exponent, header.iteration) = (field(exponent, "E=")?, field(k, "k=")?);
                header.crc = Some(field(crc, "CRC=")?);
            }
            _ => return None,
        }
        Some(Self { is_ll: words[1] == "LL", ..header })
    }
}

/// The save, its header, and the bytes after that.
fn split<'a>(path: &Path, bytes: &'a [u8]) -> Result<(Save, Header, &'a [u8]), Reason> {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let header = parts.next().and_then(|line| Header::parse(str::from_utf8(line).ok()?));
    let header = header.ok_or("its first line is not that of a known version of PRPLL")?;
    let Header { is_ll, exponent, iteration, block_length, .. } = header;
    // No checksum covers the line, but the file's name repeats the iteration.
    let in_name = name_of(path).split(['-', '.']).nth(1).and_then(|it| it.parse::<u64>().ok());
    let in_name = in_name.ok_or("nothing vouches for its iteration, so a numbered save is used")?;
    let has_whole_blocks =
        (1..=LONGEST_BLOCK).contains(&block_length) && iteration.is_multiple_of(block_length);
    if in_name != iteration || !(is_ll || has_whole_blocks) {
        return Err("its iteration disagrees with its name or its block length".into());
    }
    let kind = if is_ll { Kind::Ll } else { Kind::Prp };
    let save = Save { path: path.to_owned(), peer: Peer::Prpll, kind, exponent, iteration };
    Ok((save.validated()?, header, parts.next().unwrap_or_default()))
}

pub(super) fn describe(path: &Path, head: &[u8]) -> Result<Save, Reason> {
    Ok(split(path, head)?.0)
}

pub(super) fn read(path: &Path, bytes: &[u8]) -> Result<Contents, Reason> {
    let (save, header, body) = split(path, bytes)?;
    let Header { exponent, block_length, .. } = header;
    let check = match header.is_ll {
        true => Check::Jacobi,
        false => Check::FromProduct { block_length, res64: Res64(header.res64) },
    };
    Ok(Contents {
        save,
        residue: checked_residue(body, header.crc, exponent)?,
        shift: 0,
        check,
        errors: ErrorCounts { gerbicz: header.errors, ..ErrorCounts::default() },
        elapsed: Duration::try_from_secs_f64(header.seconds).unwrap_or_default(),
        proof: Ok(Box::new(ProofFolder { path: path.with_file_name("proof"), exponent })),
    })
}

fn word_bytes(exponent: u64) -> u64 {
    4 * exponent.div_ceil(32)
}

/// The residue in `body`, which starts with its CRC unless that is given.
fn checked_residue(body: &[u8], crc: Option<u32>, exponent: u64) -> Result<UBig, Reason> {
    let leading = || body.split_first_chunk().map(|(crc, words)| (u32::from_le_bytes(*crc), words));
    match crc.map(|crc| (crc, body)).or_else(leading) {
        Some((crc, words)) if words.len() as u64 == word_bytes(exponent) => {
            if crc != crc32fast::hash(words) {
                return Err("its checksum is wrong".into());
            }
            nonzero_residue(words, exponent)
        }
        _ => Err("it has the wrong length".into()),
    }
}

/// A folder with a file for each proof residue, named by its iteration.
struct ProofFolder {
    path: PathBuf,
    exponent: u64,
}

impl PeerResidues for ProofFolder {
    fn power(&self) -> Option<u32> {
        None
    }

    fn has(&self, iteration: u64) -> bool {
        self.path.join(iteration.to_string()).exists()
    }

    fn read(&self, iteration: u64) -> Result<UBig, Reason> {
        let path = self.path.join(iteration.to_string());
        // One byte more shows a file that is too long.
        read_start(&path, 4 + word_bytes(self.exponent) + 1)
            .and_then(|bytes| checked_residue(&bytes, None, self.exponent))
            .map_err(|reason| format!("cannot use {}: {reason}", path.display()))
    }
}
