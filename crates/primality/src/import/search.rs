//! Finds other programs' saves by their names.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Peer, Reason, Save};

/// The files of other programs' work in a folder.
#[derive(Debug, Default)]
pub struct Found {
    /// The saves of PRP and LL tests, of which a test may have several.
    pub saves: Vec<Save>,
    /// The files that are named like saves, and cannot be imported.
    pub unusable: Vec<Unusable>,
}

/// A file that cannot be imported.
#[derive(Clone, Debug)]
pub struct Unusable {
    /// The file.
    pub path: PathBuf,
    /// Why not.
    pub reason: String,
}

impl Unusable {
    /// Whether the file may be of this exponent. Prime95 spells only the last four digits plainly.
    pub fn may_be_of(&self, exponent: u64) -> bool {
        let name = name_of(&self.path);
        let stem = name.split(['.', '-', '_']).next().unwrap_or_default();
        stem == exponent.to_string()
            || stem.starts_with('p') && stem.ends_with(&format!("{:04}", exponent % 10_000))
    }
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot import {}: {}", self.path.display(), self.reason)
    }
}

/// Reads the headers of the saves in a program's folder, or of the one file that `path` names.
pub fn find(path: &Path) -> Found {
    let mut found = Found::default();
    if !path.is_dir() {
        let peer = if is_prpll_name(name_of(path)) { Peer::Prpll } else { Peer::Prime95 };
        found.add(path, Ok(peer));
        return found;
    }
    for entry in list(path) {
        let name = name_of(&entry);
        let is_test_folder = is_number(name.strip_prefix("ll-").unwrap_or(name)) && entry.is_dir();
        for file in if is_test_folder { list(&entry) } else { vec![entry] } {
            classify(name_of(&file)).into_iter().for_each(|peer| found.add(&file, peer));
        }
    }
    found
}

impl Found {
    fn add(&mut self, path: &Path, peer: Result<Peer, Reason>) {
        match peer.and_then(|peer| Save::open(path, peer)) {
            Ok(save) => self.saves.push(save),
            Err(reason) => self.unusable.push(Unusable { path: path.to_owned(), reason }),
        }
    }
}

/// The program whose test a file of this name would hold, or why such a file is not imported.
fn classify(name: &str) -> Option<Result<Peer, Reason>> {
    let (stem, ending) = name.split_once('.').unwrap_or((name, ""));
    let refusal = |what: &str| Some(Err(format!("it is {what}, so finish that work there")));
    let (letter, number) = stem.split_at_checked(1)?;
    // Prime95 puts one capital among the digits of an exponent from 10 to 80 million.
    let is_prime95_stem = number.len() >= 7
        && is_number(&number.replacen(|c: char| c.is_ascii_uppercase(), "", 1).replace('_', ""));
    let is_backup = ending.strip_prefix("bu").is_some_and(|it| it.is_empty() || is_number(it));
    match (letter, ending) {
        _ if is_prpll_name(name) => Some(Ok(Peer::Prpll)),
        ("p", _) if is_prime95_stem && (ending.is_empty() || is_backup) => Some(Ok(Peer::Prime95)),
        ("m" | "n" | "e" | "f" | "c", "") if is_prime95_stem => {
            refusal("Prime95's save of factoring or of a Cert, and not of a PRP or LL test")
        }
        (_, "owl" | "ll.owl") => refusal("a save of an old GpuOwl"),
        ("M", "ckp") => refusal("a save of mfaktc or mfakto"),
        _ => None,
    }
}

fn is_prpll_name(name: &str) -> bool {
    name.split_once('-').is_some_and(|(exponent, _)| is_number(exponent))
        && (name.ends_with(".prp") || name.ends_with(".ll"))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn list(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort();
    paths
}
