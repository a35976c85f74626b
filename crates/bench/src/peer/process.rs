//! Runs a peer in a folder of its own, for a limited time.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::Peer;
use super::transcript::Transcript;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A process that the peer left behind may keep the pipe open for ever.
const WAIT_FOR_THE_END: Duration = Duration::from_secs(5);
/// All that a pipe holds on Linux.
const CHUNK_BYTES: usize = 1 << 16;
const QUOTED_LINES: usize = 6;
const QUOTED_CHARACTERS: usize = 200;

/// One run of a peer.
#[derive(Default)]
pub struct Invocation<'a> {
    pub arguments: &'a [String],
    /// The name and text of a file for the peer's folder.
    pub file: Option<(&'a str, &'a str)>,
    /// Ends a long run once the peer has written enough.
    pub is_enough: Option<&'a dyn Fn(&str) -> bool>,
}

impl Peer<'_> {
    /// What the peer wrote to both its streams, or why it failed.
    pub fn run(self, arguments: &[String]) -> Result<String, String> {
        self.invoke(&Invocation { arguments, ..Invocation::default() })
    }

    pub fn invoke(self, invocation: &Invocation) -> Result<String, String> {
        let (started, limit) = (Instant::now(), self.bench.settings.peers.time_limit);
        let is_done =
            |it: &Transcript| invocation.is_enough.is_some_and(|enough| enough(&it.text()));
        let ended = self.capture(invocation, |it| {
            let is_allowed = started.elapsed() < limit && self.bench.stopwatch.poll().is_continue();
            is_allowed && !it.is_full() && !is_done(it)
        });
        let (status, transcript) =
            ended.map_err(|error| format!("cannot run {}: {error}", self.path.display()))?;
        let why = match status {
            _ if transcript.is_full() => "it wrote too much".to_owned(),
            Some(status) if status.success() => return Ok(transcript.text().into()),
            Some(status) => format!("it failed ({status})"),
            None if is_done(&transcript) => return Ok(transcript.text().into()),
            None => format!("it passed the --peer-time-limit of {limit:?}"),
        };
        Err(with_last_lines(&why, &transcript.text()))
    }

    /// The status is `None` if the peer was ended because it `may_go_on` no longer.
    fn capture(
        self,
        invocation: &Invocation,
        may_go_on: impl Fn(&Transcript) -> bool,
    ) -> io::Result<(Option<ExitStatus>, Transcript)> {
        let folder = tempfile::Builder::new().prefix("residuum-peer-").tempdir()?;
        invocation
            .file
            .map(|(name, text)| fs::write(folder.path().join(name), text))
            .transpose()?;
        let ((reader, writer), (sender, chunks)) = (io::pipe()?, mpsc::sync_channel(1));
        thread::Builder::new().spawn(move || forward(reader, &sender))?;
        // The command is dropped at once, since it holds the pipe open.
        let mut child = Command::new(self.path)
            .args(invocation.arguments)
            .current_dir(folder.path())
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;

        let mut transcript = Transcript::default();
        while child.try_wait()?.is_none() {
            if !may_go_on(&transcript) {
                child.kill()?;
                return child.wait().map(|_| (None, transcript));
            }
            match chunks.recv_timeout(POLL_INTERVAL) {
                Ok(chunk) => transcript.extend(&chunk),
                Err(RecvTimeoutError::Disconnected) => thread::sleep(POLL_INTERVAL),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        let ended = Instant::now();
        while let Some(left) = WAIT_FOR_THE_END.checked_sub(ended.elapsed())
            && let Ok(chunk) = chunks.recv_timeout(left)
            && !transcript.is_full()
        {
            transcript.extend(&chunk);
        }
        Ok((Some(child.wait()?), transcript))
    }
}

/// Sends on what arrives in a pipe, which cannot itself be read with a time limit.
fn forward(mut pipe: PipeReader, chunks: &SyncSender<Vec<u8>>) {
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        match pipe.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(count @ 1..) if chunks.send(chunk[..count].to_vec()).is_ok() => {}
            _ => return,
        }
    }
}

/// `why` a run failed, and the end of its output, which usually says more.
pub fn with_last_lines(why: &str, output: &str) -> String {
    let lines = output.lines().rev().filter(|line| !line.trim().is_empty()).take(QUOTED_LINES);
    let quoted = lines.map(|line| match line.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("\n  | {}…", &line[..end]),
        None => format!("\n  | {line}"),
    });
    why.to_owned() + &quoted.fold(String::new(), |later, line| line + &later)
}
