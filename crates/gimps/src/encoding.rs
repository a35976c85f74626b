//! The text of work files and add files: UTF-8, or UTF-16 after a byte order mark.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use crate::line::{Reading, read_line};

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The encoding that a file's first bytes announce.
pub fn of(file: &[u8]) -> &'static Encoding {
    Encoding::for_bom(file).map_or(UTF_8, |(encoding, _)| encoding)
}

/// Splits text after each LF, CRLF or CR. The last line needs no line end.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&byte, &next| !(byte == b'\n' || (byte == b'\r' && next != b'\n')))
}

/// Gives the text up to the first line in another encoding, and the bytes from that line on.
/// UTF-8 is passed on unchecked, so that a comment in a code page survives a rewrite.
pub fn decode<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> (Cow<'a, [u8]>, &'a [u8]) {
    if encoding == UTF_8 {
        let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let line_start =
            |at: usize| bytes[..at].iter().rposition(is_line_end).map_or(0, |end| end + 1);
        let length = start_of_wide_text(bytes).map_or(bytes.len(), line_start);
        return (bytes[..length].into(), &bytes[length..]);
    }
    let (text, is_malformed) = encoding.decode_without_bom_handling(bytes);
    let good_lines = lines(text.as_bytes()).map(String::from_utf8_lossy);
    let is_spoilt = |line: &str| is_malformed && line.contains(char::REPLACEMENT_CHARACTER);
    let text: String =
        good_lines.take_while(|it| !is_spoilt(it) && !is_misread_as_utf16(it)).collect();
    let rest = &bytes[2 * text.encode_utf16().count()..];
    (text.into_bytes().into(), rest)
}

/// Where zero bytes start to alternate with others, as they do in UTF-16 text of Latin letters.
fn start_of_wide_text(bytes: &[u8]) -> Option<usize> {
    let search =
        || bytes.windows(6).position(|it| matches!(it, [1..=255, 0, 1..=255, 0, 1..=255, 0]));
    bytes.contains(&0).then(search)?
}

/// UTF-16 reads two bytes of UTF-8 as one character, so the `=` of a work line is half of a character.
fn is_misread_as_utf16(line: &str) -> bool {
    let hides_equals = |unit: u16| unit > 0xff && unit.to_le_bytes().contains(&b'=');
    start_of_wide_text(line.as_bytes()).is_some()
        || (line.encode_utf16().any(hides_equals) && matches!(read_line(line), Reading::Bad(_)))
}

/// The bytes of a whole file with this text. A file without text gets no byte order mark, so that
/// the next program to append may choose the encoding.
pub fn encode(text: Vec<u8>, encoding: &'static Encoding) -> Vec<u8> {
    if encoding == UTF_8 || text.is_empty() {
        return text;
    }
    let text = String::from_utf8_lossy(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text));
    let to_bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(to_bytes).collect()
}
