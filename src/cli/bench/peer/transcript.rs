//! What a running program has written, in bounded memory.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

const MOST_BYTES: usize = 1 << 24;
/// All that a pipe holds on Linux.
const CHUNK_BYTES: usize = 1 << 16;
/// A process that the program left behind may keep the pipe open for ever.
const WAIT_FOR_THE_END: Duration = Duration::from_secs(5);

/// A thread empties the pipe as fast as it fills, so the program never waits for us.
pub struct Transcript {
    lines: Arc<Mutex<Lines>>,
    /// Hangs up when the thread ends.
    reader: Receiver<()>,
}

impl Transcript {
    /// Also gives the end that the program writes to.
    pub fn open() -> io::Result<(Self, PipeWriter)> {
        let ((pipe, writer), (alive, reader)) = (io::pipe()?, mpsc::channel());
        let lines = Arc::default();
        let target = Arc::downgrade(&lines);
        thread::Builder::new().spawn(move || {
            copy(pipe, &target);
            drop(alive);
        })?;
        Ok((Self { lines, reader }, writer))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.lines.lock().bytes).into_owned()
    }

    /// Whether the rest is being refused.
    pub fn is_full(&self) -> bool {
        self.lines.lock().is_full()
    }

    /// Takes in what an ended program left in the pipe.
    pub fn finish(&self) {
        let _ = self.reader.recv_timeout(WAIT_FOR_THE_END);
    }
}

fn copy(mut pipe: PipeReader, target: &Weak<Mutex<Lines>>) {
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        match (pipe.read(&mut chunk), target.upgrade()) {
            (Err(error), _) if error.kind() == ErrorKind::Interrupted => {}
            (Ok(count @ 1..), Some(lines)) if !lines.lock().is_full() => {
                lines.lock().extend(&chunk[..count]);
            }
            _ => return,
        }
    }
}

/// Text in which only the last of a run of lines that end in a lone CR is kept, as a line of its
/// own. They redraw one line of progress, and CUDASieve writes millions.
#[derive(Default)]
struct Lines {
    bytes: Vec<u8>,
    /// Where the line being written starts.
    start: usize,
    /// The length of the line before it, if that is one of progress.
    redrawn: usize,
}

impl Lines {
    fn is_full(&self) -> bool {
        self.bytes.len() >= MOST_BYTES
    }

    fn extend(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\r' || byte == b'\n') {
            // Only the byte after a CR tells it from half of a CRLF.
            if piece != b"\n" && self.bytes.pop_if(|last| *last == b'\r').is_some() {
                self.redraw();
            }
            self.bytes.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                (self.start, self.redrawn) = (self.bytes.len(), 0);
            }
        }
    }

    fn redraw(&mut self) {
        if self.bytes.len() > self.start {
            self.bytes.push(b'\n');
            let length = self.bytes.len() - self.start;
            self.bytes.drain(self.start - self.redrawn..self.start);
            (self.start, self.redrawn) = (self.bytes.len(), length);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_drawing_of_a_line_is_kept_wherever_the_reads_end() {
        let written = "a\r\n1%\r20%\r\r100%\rb\r\nc\n\r5%\r6%\rend";
        for size in 1..=written.len() {
            let mut lines = Lines::default();
            written.as_bytes().chunks(size).for_each(|chunk| lines.extend(chunk));
            assert_eq!(str::from_utf8(&lines.bytes), Ok("a\r\n100%\nb\r\nc\n6%\nend"));
        }
    }
}
