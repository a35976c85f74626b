//! A log file of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use residuum_job::files;

use crate::timestamp;

/// A first test logs about 100 kB a day, so this and the file before it cover a holiday.
const MOST_BYTES: u64 = 2 << 20;
/// A line is cut here, which is longer than any message unless it quotes a huge known factor.
const MOST_LINE_BYTES: usize = 4096;

pub struct Log(PathBuf);

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Appends a line with the time in UTC. A full log first replaces `<name>.1`.
    ///
    /// The file is opened for each line, so that a user may move or delete it at any time.
    pub fn append(&mut self, message: &str) -> io::Result<File> {
        let kept = message.char_indices().take_while(|(at, _)| *at < MOST_LINE_BYTES);
        let message: String = kept.map(|(_, c)| if c.is_control() { ' ' } else { c }).collect();
        let line = format!("{} {message}\n", timestamp(SystemTime::now()));
        match fs::metadata(&self.0) {
            // Opening a pipe would wait for its reader.
            Ok(about) if !about.is_file() => {
                return Err(io::Error::other("it is not a regular file"));
            }
            Ok(about) if about.len() + line.len() as u64 > MOST_BYTES => {
                // If another program holds the log open, it grows until that lets go.
                fs::rename(&self.0, self.0.with_extension("log.1"))
                    .or_else(|error| if files::is_refusal(&error) { Ok(()) } else { Err(error) })?;
            }
            _ => {}
        }
        let mut file = File::options().append(true).create(true).open(&self.0)?;
        file.write_all(line.as_bytes())?;
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_bounded_files_hold_the_latest_lines() {
        let dir = tempfile::tempdir().unwrap();
        let mut log = Log::new(dir.path().join("residuum.log"));
        for number in 0..1200 {
            log.append(&format!("{number} one\nline {}", "é".repeat(3000))).unwrap();
        }
        let read = |name| fs::read_to_string(dir.path().join(name)).unwrap();
        let files = ["residuum.log.1", "residuum.log"].map(read);
        assert!(files.iter().all(|text| text.len() as u64 <= MOST_BYTES));
        assert_eq!(dir.path().read_dir().unwrap().count(), 2);
        let number = |line: &str| line.split(' ').nth(2).unwrap().parse().unwrap();
        let numbers: Vec<usize> = files.concat().lines().map(number).collect();
        assert!(numbers.len() > 500);
        assert_eq!(numbers, Vec::from_iter(1200 - numbers.len()..1200));
    }
}
