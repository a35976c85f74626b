//! Runs a program in a folder of its own, for a limited time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::Peer;
use crate::cli::bench::stopwatch::Stopwatch;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const MOST_OUTPUT_BYTES: u64 = 1 << 24;
const QUOTED_LINES: usize = 6;

/// One run of a peer.
pub struct Task<'a> {
    pub arguments: &'a [String],
    /// The name and text of a file for its folder.
    pub file: Option<(&'a str, &'a str)>,
    /// Ends a long run once it has written this much.
    pub is_enough: Option<&'a dyn Fn(&str) -> bool>,
}

/// All that the peer wrote to either stream, or why it failed.
pub fn run<P>(peer: &Peer<P>, task: &Task, stopwatch: &Stopwatch) -> Result<String, String> {
    let (started, limit) = (Instant::now(), peer.time_limit);
    let ended = capture(Command::new(&peer.path).args(task.arguments), task.file, |output| {
        let has_room = output.metadata().is_ok_and(|file| file.len() < MOST_OUTPUT_BYTES);
        let is_done = task.is_enough.is_some_and(|test| read(output).is_ok_and(|it| test(&it)));
        has_room && !is_done && started.elapsed() < limit && stopwatch.go_on().is_ok()
    });
    let (status, output) =
        ended.map_err(|error| format!("cannot run {}: {error}", peer.path.display()))?;
    let why = match status {
        Some(status) if status.success() => return Ok(output),
        Some(status) => format!("it failed ({status})"),
        None if task.is_enough.is_some_and(|test| test(&output)) => return Ok(output),
        None if started.elapsed() < limit => "it wrote too much".to_owned(),
        None => format!("it passed the --peer-time-limit of {}", humantime::format_duration(limit)),
    };
    Err(with_last_lines(&why, &output))
}

/// `why` a run failed, and the end of its output, which usually says more.
pub fn with_last_lines(why: &str, output: &str) -> String {
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = &lines[lines.len().saturating_sub(QUOTED_LINES)..];
    [&[why], last].concat().join("\n  | ")
}

/// The status is `None` if the program was ended because it `may_go_on` no longer.
fn capture(
    command: &mut Command,
    file: Option<(&str, &str)>,
    may_go_on: impl Fn(&Path) -> bool,
) -> io::Result<(Option<ExitStatus>, String)> {
    let folder = tempfile::Builder::new().prefix("residuum-peer-").tempdir()?;
    file.map(|(name, text)| fs::write(folder.path().join(name), text)).transpose()?;
    // Unlike a pipe, a file cannot fill up and stall the program.
    let (output, path) = tempfile::NamedTempFile::new()?.into_parts();
    command.current_dir(folder.path()).stdin(Stdio::null());
    let mut child = command.stdout(output.try_clone()?).stderr(output).spawn()?;
    Ok((wait(&mut child, || may_go_on(&path))?, read(&path)?))
}

fn read(output: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(output)?.take(MOST_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn wait(child: &mut Child, may_go_on: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    while may_go_on() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(POLL_INTERVAL);
    }
    child.kill()?;
    child.wait().map(|_| None)
}
