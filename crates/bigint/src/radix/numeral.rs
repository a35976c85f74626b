//! Reads one integer as people save it.

use std::f64::consts::LOG2_10;
use std::io::{self, ErrorKind, Read};
use std::str::FromStr;

use dashu_int::Sign;
use residuum_device::{Classify, ErrorClass, check_room};

const CHUNK_BYTES: usize = 1 << 16;
/// A longer stretch of a stream without a digit is refused, since it may never end.
const LONGEST_GAP_BYTES: usize = 64 << 20;

/// An integer as text, checked but not yet converted: see
/// [`Calculator::value`](crate::Calculator::value).
///
/// It is decimal, or hex in either case after `0x`, with or without a sign. Spaces and line ends
/// may stand anywhere around and among the digits, and so may a backslash at the end of a line.
/// `_` and `'` may stand between digits, and commas between thousands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numeral {
    pub(super) sign: Sign,
    radix: u32,
    pub(super) digits: Vec<u8>,
}

/// Why a text is not a [`Numeral`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum TextError {
    /// Lines and columns count from 1, and columns count characters.
    #[error("line {line}, column {column}: {reason}")]
    Character { line: u64, column: u64, reason: String },
    #[error("it has no digits")]
    NoDigits,
    #[error("it has more than {0} digits, which is more than the available memory can work on")]
    TooLong(u64),
    #[error("it has {} MiB in a row without a digit", LONGEST_GAP_BYTES as u64 / bytesize::MIB)]
    LongGap,
    #[error(transparent)]
    Memory(#[from] residuum_device::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Classify for TextError {
    fn class(&self) -> ErrorClass {
        match self {
            Self::TooLong(_) | Self::Memory(_) => ErrorClass::TooLarge,
            Self::Io(_) => ErrorClass::Storage,
            _ => ErrorClass::Invalid,
        }
    }
}

impl Numeral {
    /// Reads UTF-8, or UTF-16 after a byte order mark, up to its end or its first fault.
    pub fn read(mut source: impl Read, most_digits: u64) -> Result<Self, TextError> {
        let (mut decoder, mut scanner) = (encoding_rs::UTF_8.new_decoder(), Scanner::new());
        // A byte becomes three at most, and the decoder may hold back a few.
        let (mut bytes, mut text) = (vec![0; CHUNK_BYTES], String::with_capacity(4 * CHUNK_BYTES));
        let mut gap = 0;
        loop {
            let count = match source.read(&mut bytes) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                count => count?,
            };
            text.clear();
            let _ = decoder.decode_to_string(&bytes[..count], &mut text, count == 0);
            let before = scanner.numeral.digits.len();
            scanner.scan(&text)?;
            let digits = scanner.numeral.digits.len();
            gap = if digits == before { gap + count } else { 0 };
            if digits as u64 > most_digits {
                return Err(TextError::TooLong(most_digits));
            } else if gap >= LONGEST_GAP_BYTES {
                return Err(TextError::LongGap);
            } else if count == 0 {
                return scanner.finish();
            }
        }
    }

    /// About how many bits the number has.
    pub fn bits(&self) -> u64 {
        (self.digits.len() as f64 * if self.is_hex() { 4.0 } else { LOG2_10 }) as u64
    }

    /// Whether it was written in hex.
    pub fn is_hex(&self) -> bool {
        self.radix == 16
    }
}

impl FromStr for Numeral {
    type Err = TextError;

    fn from_str(text: &str) -> Result<Self, TextError> {
        let mut scanner = Scanner::new();
        scanner.scan(text.strip_prefix('\u{feff}').unwrap_or(text))?;
        scanner.finish()
    }
}

#[derive(Clone, Copy)]
struct Place {
    line: u64,
    column: u64,
}

impl Place {
    fn fault<T>(self, reason: impl ToString) -> Result<T, TextError> {
        let Self { line, column } = self;
        Err(TextError::Character { line, column, reason: reason.to_string() })
    }
}

struct Scanner {
    numeral: Numeral,
    /// The place of the last character.
    place: Place,
    previous: char,
    has_sign: bool,
    /// A separator that no digit has followed yet.
    separator: Option<Place>,
    /// The last comma, and the number of digits before it.
    comma: Option<(Place, usize)>,
}

const THOUSANDS: &str = "a comma may only separate thousands of a decimal integer";
const LONE_BACKSLASH: &str = "a backslash may only end a line";
const LONE_SEPARATOR: &str = "a separator must stand between digits";

impl Scanner {
    fn new() -> Self {
        let numeral = Numeral { sign: Sign::Positive, radix: 10, digits: Vec::new() };
        let place = Place { line: 1, column: 0 };
        Self { numeral, place, previous: ' ', has_sign: false, separator: None, comma: None }
    }

    fn scan(&mut self, mut text: &str) -> Result<(), TextError> {
        let digits = &mut self.numeral.digits;
        if digits.capacity() - digits.len() < text.len() {
            let more = text.len().max(digits.len() / 2);
            check_room(digits.len() + more)?;
            digits.reserve_exact(more);
        }
        while let Some(first) = text.chars().next() {
            if self.previous == '\\' && !matches!(first, '\r' | '\n') {
                return self.place.fault(LONE_BACKSLASH);
            }
            let is_digit = |byte: &u8| DIGIT_VALUES[usize::from(*byte)] < self.numeral.radix as u8;
            let (run, rest) = text.split_at(text.bytes().take_while(is_digit).count());
            if let Some(last) = run.chars().next_back() {
                self.numeral.digits.extend_from_slice(run.as_bytes());
                self.place.column += run.len() as u64;
                (text, self.previous, self.separator) = (rest, last, None);
            } else {
                self.place.column += 1;
                self.take(first)?;
                (text, self.previous) = (&text[first.len_utf8()..], first);
            }
        }
        Ok(())
    }

    /// Takes a character that is not a digit.
    fn take(&mut self, character: char) -> Result<(), TextError> {
        let Numeral { sign, radix, digits } = &mut self.numeral;
        let is_at_start = digits.is_empty() && *radix == 10;
        match character {
            '\n' if self.previous == '\r' => self.place.column = 0,
            '\n' | '\r' => self.place = Place { line: self.place.line + 1, column: 0 },
            _ if character.is_whitespace() || character == '\\' => {}
            '+' | '-' | '−' if is_at_start && !self.has_sign => {
                (*sign, self.has_sign) = (Sign::from(character != '+'), true);
            }
            'x' | 'X' if *radix == 10 && digits == b"0" && self.previous == '0' => {
                (*radix, *digits) = (16, Vec::new());
            }
            '_' | '\'' | '’' | ',' => {
                if digits.is_empty() || self.separator.replace(self.place).is_some() {
                    return self.place.fault(LONE_SEPARATOR);
                }
                if character == ',' {
                    if *radix == 16 || self.comma.is_none() && digits.len() > 3 {
                        return self.place.fault(THOUSANDS);
                    }
                    self.end_thousand()?;
                    self.comma = Some((self.place, self.numeral.digits.len()));
                }
            }
            _ => {
                let kind = if *radix == 16 { "hex" } else { "decimal" };
                let fault = match character {
                    char::REPLACEMENT_CHARACTER => "this is not text in UTF-8".to_owned(),
                    'a'..='f' | 'A'..='F' => {
                        format!("{character:?} is no decimal digit; hex needs 0x")
                    }
                    _ => format!("{character:?} is no {kind} digit"),
                };
                self.reject_earlier_comma()?;
                return self.place.fault(fault);
            }
        }
        Ok(())
    }

    /// A comma with too many digits after it comes before whatever fault follows them.
    fn reject_earlier_comma(&self) -> Result<(), TextError> {
        match self.comma {
            Some((_, before)) if self.numeral.digits.len() > before + 3 => self.end_thousand(),
            _ => Ok(()),
        }
    }

    fn end_thousand(&self) -> Result<(), TextError> {
        match self.comma {
            Some((place, before)) if self.numeral.digits.len() != before + 3 => {
                place.fault(THOUSANDS)
            }
            _ => Ok(()),
        }
    }

    fn finish(mut self) -> Result<Numeral, TextError> {
        self.numeral.digits.shrink_to_fit();
        self.end_thousand()?;
        match self.separator {
            Some(place) => place.fault(LONE_SEPARATOR),
            None if self.previous == '\\' => self.place.fault(LONE_BACKSLASH),
            None if self.numeral.digits.is_empty() => Err(TextError::NoDigits),
            None => Ok(self.numeral),
        }
    }
}

/// The value of each byte as a digit, or 16. It is a table because branches on random hex are mispredicted.
static DIGIT_VALUES: [u8; 256] = {
    let (mut values, mut byte) = ([16; 256], 0);
    while byte < 256 {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};
