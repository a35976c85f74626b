//! What a running program has written, in bounded memory.

use std::borrow::Cow;

const MOST_BYTES: usize = 1 << 24;

/// Text in which only the last of a run of lines that end in a lone CR is kept, as a line of its
/// own. Such lines redraw one line of progress, and CUDASieve writes millions.
#[derive(Default)]
pub struct Transcript {
    bytes: Vec<u8>,
    /// Where the line being written starts.
    start: usize,
    /// The length of the line before it, if that is one of progress.
    redrawn: usize,
}

impl Transcript {
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    /// Whether the program has written more than is kept.
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= MOST_BYTES
    }

    pub fn extend(&mut self, bytes: &[u8]) {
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
            let mut lines = Transcript::default();
            written.as_bytes().chunks(size).for_each(|chunk| lines.extend(chunk));
            assert_eq!(str::from_utf8(&lines.bytes), Ok("a\r\n100%\nb\r\nc\n6%\nend"));
        }
    }
}
