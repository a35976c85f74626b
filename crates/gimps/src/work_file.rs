//! A work file's lines, kept byte for byte beside their readings.

use std::collections::{HashSet, VecDeque};
use std::io::Read;
use std::path::Path;

use encoding_rs::Encoding;

use crate::assignment::{Assignment, Task};
use crate::error::{Context, Error};
use crate::line::{Reading, read_line};
use crate::refusal::Mistake;
use crate::{disk, encoding};

/// The limits of a work file.
const MOST_LINES: usize = 1_000_000;
const MOST_BYTES: usize = 128 << 20;
/// The memory that a job's line takes, apart from copies of its text.
const BYTES_PER_LINE: usize = 400;

/// The contents of a work file at one moment.
#[derive(Clone, Debug)]
pub struct WorkFile {
    encoding: &'static Encoding,
    lines: VecDeque<Line>,
    /// The numbers of the Cert lines, which would otherwise be searched for before every job.
    certs: Vec<usize>,
    /// The exponents of the tests that the file has had, so that a factor seldom needs a search for one.
    tested: HashSet<u64>,
    /// How many lines at the top are known never to run, and need no look before every job.
    passed_over: usize,
    /// The bytes from a change of encoding on. The last line stands for them.
    undecoded: Vec<u8>,
    /// Whether more may be coming for a last line that has no line end.
    pub(crate) is_being_written: bool,
}

/// One line of a work file.
#[derive(Clone, Debug)]
pub struct Line {
    /// The line's place in the file, from 1.
    pub number: usize,
    /// What the line means.
    pub reading: Reading,
    /// The text with its line end. A comment may be in a code page, so this is not a string.
    bytes: Vec<u8>,
}

impl Line {
    /// The job, if the line is one.
    pub fn job(&self) -> Option<&Assignment> {
        match &self.reading {
            Reading::Job(job) => Some(job),
            _ => None,
        }
    }

    /// The line as text, without its line end.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes.trim_ascii_end()).into_owned()
    }

    fn is_cert(&self) -> bool {
        self.job().is_some_and(|job| matches!(job.task, Task::Cert { .. }))
    }
}

impl WorkFile {
    /// Reads the file without taking its lock. A missing file has no lines.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = read_bytes(path)?;
        let lines = count_lines(&bytes);
        check_size(path, lines, bytes.len())?;
        check_memory(path, lines, bytes.len()).map(|()| Self::from_bytes(&bytes))
    }

    /// Reads UTF-8, or UTF-16 after a byte order mark, with lines that end in LF, CRLF or CR.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (encoding, lines) = (encoding::of(bytes), VecDeque::new());
        let mut work = Self {
            encoding,
            lines,
            certs: Vec::new(),
            tested: HashSet::new(),
            passed_over: 0,
            undecoded: Vec::new(),
            is_being_written: false,
        };
        work.push_bytes(bytes, 1);
        work
    }

    /// Reads more of the file's bytes, which start with the line of this number.
    pub(crate) fn push_bytes(&mut self, bytes: &[u8], first_number: usize) {
        let (text, undecoded) = encoding::decode(bytes, self.encoding);
        let lines = encoding::lines(&text).map(|it| (read_line(&String::from_utf8_lossy(it)), it));
        let rest = (Reading::Bad(Mistake::MixedEncodings), &[][..]);
        let lines = lines.chain((!undecoded.is_empty()).then_some(rest));
        for ((reading, bytes), number) in lines.zip(first_number..) {
            let line = Line { number, reading, bytes: bytes.to_vec() };
            self.certs.extend(line.is_cert().then_some(number));
            self.tested.extend(line.job().filter(|job| job.is_test()).map(|job| job.exponent));
            self.lines.push_back(line);
        }
        self.undecoded = undecoded.to_vec();
    }

    /// Every line in the file's order, except a last one that is still being written.
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.range(..self.lines.len() - usize::from(self.unfinished_line().is_some()))
    }

    pub(crate) fn unfinished_line(&self) -> Option<&Line> {
        self.lines.back().filter(|_| self.is_being_written && self.lacks_last_line_end())
    }

    /// The jobs and their line numbers in the order they should run: Certs first, since they are short
    /// and soon expire, and AutoPrimeNet appends them last.
    pub fn queue(&self) -> impl Iterator<Item = (usize, &Assignment)> {
        let unfinished = self.unfinished_line().map(|line| line.number);
        let certs = self.certs.iter().filter(move |&&number| Some(number) != unfinished);
        let certs = certs.filter_map(|&number| self.lines.get(self.index_of(number)?));
        let lines = certs.chain(self.lines().skip(self.passed_over).filter(|line| !line.is_cert()));
        lines.filter_map(|line| Some((line.number, line.job()?)))
    }

    /// Has [`queue`](Self::queue) leave out the lines at the top whose jobs can never run. Certs
    /// are not asked about, since their start values may yet come.
    pub(crate) fn pass_over(&mut self, cannot_run: impl Fn(&Assignment) -> bool) {
        let is_passed = |line: &&Line| line.is_cert() || line.job().is_none_or(&cannot_run);
        self.passed_over += self.lines().skip(self.passed_over).take_while(is_passed).count();
    }

    fn index_of(&self, number: usize) -> Option<usize> {
        self.lines.binary_search_by_key(&number, |line| line.number).ok()
    }

    /// The line that now stands for `job`. AutoPrimeNet respells lines and adds AIDs while a job runs,
    /// so it is found by meaning: the first with the same work, preferring the same AID and keyword.
    pub fn find(&self, job: &Assignment) -> Option<&Line> {
        let difference =
            |line: &&Line| line.job().map(|it| (it.aid != job.aid, it.keyword != job.keyword));
        let same = self.same_work(job).find(|line| difference(line) == Some((false, false)));
        same.or_else(|| self.same_work(job).min_by_key(difference))
    }

    pub(crate) fn same_work(&self, job: &Assignment) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.job().is_some_and(|it| it.is_same_work(job)))
    }

    /// The lines that ask for a test of this exponent.
    pub(crate) fn tests_of(&self, exponent: u64) -> impl Iterator<Item = &Line> {
        let lines = self.tested.contains(&exponent).then(|| self.lines()).into_iter().flatten();
        lines.filter(move |line| {
            line.job().is_some_and(|it| it.is_test() && it.exponent == exponent)
        })
    }

    /// Drops the line that stands for `job`. The other lines keep their numbers.
    pub(crate) fn remove(&mut self, job: &Assignment) {
        if let Some(index) = self.find(job).and_then(|line| self.index_of(line.number)) {
            self.lines.remove(index);
            self.passed_over -= usize::from(index < self.passed_over);
        }
    }

    pub(crate) fn lacks_last_line_end(&self) -> bool {
        self.lines.back().and_then(|line| line.bytes.last()).is_some_and(|&last| last != b'\n')
    }

    pub(crate) fn has_mixed_encodings(&self) -> bool {
        !self.undecoded.is_empty()
    }

    /// Numbers the lines afresh, ends the last one, and gives the bytes of the file that holds them
    /// and then the text `added`. AutoPrimeNet appends without looking, so the line end matters.
    pub(crate) fn rebuild(&mut self, added: &[u8]) -> Vec<u8> {
        self.end_last_line();
        self.certs.clear();
        for (line, number) in self.lines.iter_mut().zip(1..) {
            line.number = number;
            self.certs.extend(line.is_cert().then_some(number));
        }
        if !added.is_empty() {
            let encoding = std::mem::replace(&mut self.encoding, encoding_rs::UTF_8);
            self.push_bytes(added, self.lines.len() + 1);
            self.encoding = encoding;
            self.end_last_line();
        }
        let text = Vec::from_iter(self.lines.iter().map(|line| &line.bytes[..])).concat();
        let mut bytes = encoding::encode(text, self.encoding);
        bytes.extend(&self.undecoded);
        bytes
    }

    fn end_last_line(&mut self) {
        if self.lacks_last_line_end() {
            let uses_crlf = self.lines.iter().any(|line| line.bytes.ends_with(b"\r\n"));
            let last = &mut self.lines.back_mut().expect("a line lacks its end").bytes;
            last.extend((uses_crlf && !last.ends_with(b"\r")).then_some(b'\r'));
            last.push(b'\n');
        }
    }
}

/// The bytes of a work file or an add file; none if it is missing.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    disk::open(path)?.map_or(Ok(Vec::new()), |file| read_open(&file, path))
}

pub(crate) fn read_open(file: &std::fs::File, path: &Path) -> Result<Vec<u8>, Error> {
    let length = file.metadata().to("read", path)?.len();
    let size = usize::try_from(length).unwrap_or(usize::MAX);
    check_size(path, 0, size).and_then(|()| check_memory(path, 0, size))?;
    let mut bytes = Vec::with_capacity(size);
    file.take(length).read_to_end(&mut bytes).to("read", path).map(|_| bytes)
}

/// Refuses lines that would not fit under the process's resource limits. Their text is held several
/// times over while the file is changed.
pub(crate) fn check_memory(path: &Path, lines: usize, bytes: usize) -> Result<(), Error> {
    let room = residuum_device::check_room(lines * BYTES_PER_LINE + bytes.saturating_mul(6));
    room.map_err(|cause| Error::NoMemory { path: path.to_owned(), cause })
}

/// Counts the lines of a file.
pub(crate) fn count_lines(bytes: &[u8]) -> usize {
    encoding::lines(&encoding::decode(bytes, encoding::of(bytes)).0).count()
}

/// Refuses a file past the limits.
pub(crate) fn check_size(path: &Path, lines: usize, bytes: usize) -> Result<(), Error> {
    let too_large = |limit, unit| Err(Error::TooLarge { path: path.to_owned(), limit, unit });
    if lines > MOST_LINES {
        too_large(MOST_LINES, "lines")
    } else if bytes > MOST_BYTES {
        too_large(MOST_BYTES >> 20, "MiB")
    } else {
        Ok(())
    }
}
