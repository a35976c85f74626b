//! Reads an expression by recursive descent. Nothing large is computed.
//!
//! ```text
//! sum     = product {("+" | "-") product}
//! product = signed {("*" | "/") signed}
//! signed  = ("+" | "-") signed | postfix ["^" signed]
//! postfix = atom {"!" | "!!" | "!" digits | "#"}
//! atom    = literal | "(" sum ")" | "M" digits | "F" digits | "Phi(" sum "," sum ")"
//! ```

use dashu_int::{IBig, UBig};
use residuum_bigint::Numeral;

use super::expression::{ExpressionError, Node};

type Result<T> = std::result::Result<T, ExpressionError>;

/// Operations inside one another. It bounds the stack of every walk over the tree.
const DEEPEST: usize = 100;
/// A longer literal is converted only when the whole is evaluated.
const MOST_DIGITS_AT_ONCE: usize = 1000;

/// The tree of a `text`, and the text in ASCII without spaces and separators.
pub(super) fn parse(text: &str) -> Result<(Node, String)> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut parser = Parser { text, rest: text, plain: String::new(), depth: 0, in_call: false };
    let root = parser.sum()?;
    match parser.peek() {
        None => Ok((root, parser.plain)),
        Some(_) => Err(parser.unexpected("an operator")),
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    plain: String,
    depth: usize,
    /// Among a function's arguments, a comma always separates them.
    in_call: bool,
}

impl Parser<'_> {
    fn sum(&mut self) -> Result<Node> {
        let mut terms = vec![self.product()?];
        while let Some(operator) = self.take("+-") {
            let term = self.product()?;
            terms.push(if operator == '-' { Node::Negative(term.into()) } else { term });
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { Node::Sum(terms) })
    }

    fn product(&mut self) -> Result<Node> {
        let (mut factors, mut divisors) = (vec![self.signed()?], Vec::new());
        while let Some(operator) = self.take("*/") {
            if operator == '*' { &mut factors } else { &mut divisors }.push(self.signed()?);
        }
        let is_single = factors.len() == 1 && divisors.is_empty();
        Ok(if is_single { factors.remove(0) } else { Node::Product { factors, divisors } })
    }

    fn signed(&mut self) -> Result<Node> {
        let depth = self.depth;
        self.descend()?;
        let node = match self.take("+-") {
            Some('-') => Node::Negative(self.signed()?.into()),
            Some(_) => self.signed()?,
            None => match (self.postfix()?, self.take("^")) {
                (base, Some(_)) => {
                    Node::Power(base.into(), self.signed()?.argument("an exponent")?)
                }
                (node, None) => node,
            },
        };
        self.depth = depth;
        Ok(node)
    }

    fn postfix(&mut self) -> Result<Node> {
        let mut node = self.atom()?;
        while let Some(operator) = self.take("!#") {
            if operator == '#' {
                node = Node::Primorial(node.argument("the argument of #")?);
                continue;
            }
            let (n, mut step) = (node.argument("the argument of !")?, 1);
            while self.rest.starts_with('!') {
                step += u64::from(self.take("!").is_some());
            }
            if step == 1 && self.rest.starts_with(|it: char| ('1'..='9').contains(&it)) {
                step = self.index()?;
            }
            node = Node::Factorial { n, step };
        }
        Ok(node)
    }

    fn atom(&mut self) -> Result<Node> {
        let small = |value: i8| Node::Value(value.into());
        let power_of_two = |n, c| Node::Sum(vec![Node::Power(small(2).into(), n), small(c)]);
        if self.take("(").is_some() {
            let node = self.sum()?;
            return self.expect(")").map(|()| node);
        } else if self.peek().is_some_and(|it| it.is_ascii_digit()) {
            return self.literal();
        }
        let name = &self.rest[..self.rest.bytes().take_while(u8::is_ascii_alphabetic).count()];
        let has_index = self.rest[name.len()..].starts_with(|it: char| it.is_ascii_digit());
        match (&*name.to_ascii_lowercase(), has_index) {
            ("m", true) => self.word("M").index().map(|p| power_of_two(p, -1)),
            ("f", true) => {
                let m = self.word("F").index()?;
                Ok(power_of_two(if m < 64 { 1 << m } else { u64::MAX }, 1))
            }
            ("phi", false) => {
                self.word("Phi").expect("(")?;
                let outer = std::mem::replace(&mut self.in_call, true);
                let n = self.sum()?.argument("the order of Phi")?;
                let x = self.expect(",").and_then(|()| self.sum())?;
                self.in_call = outer;
                self.expect(")").map(|()| Node::Cyclotomic(n, x.into()))
            }
            _ => Err(self.unexpected("a number")),
        }
    }

    /// Digits, hex after `0x`, or scientific notation such as `1.5e9`.
    fn literal(&mut self) -> Result<Node> {
        if self.rest.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("0x")) {
            let digits = self.word("0x").digits(16)?;
            return Ok(integer(&digits, 16));
        }
        let (mut digits, mut decimals) = (self.digits(10)?, 0);
        if self.rest.starts_with('.') {
            let fraction = self.word(".").digits(10)?;
            (decimals, digits) = (fraction.len() as u64, digits + &fraction);
            if !self.rest.starts_with(['e', 'E']) {
                return Err(
                    self.fault("a point needs a power of ten, as in 1.5e9; a product needs *")
                );
            }
        }
        if !self.rest.starts_with(['e', 'E']) {
            return Ok(integer(&digits, 10));
        }
        self.word("e").take("+");
        let power_of_ten = |n| Node::Power(Node::Value(10.into()).into(), n);
        let (n, mantissa) = (self.index()?, integer(&digits, 10));
        Ok(match n.checked_sub(decimals) {
            Some(n) => Node::Product { factors: vec![mantissa, power_of_ten(n)], divisors: vec![] },
            None => Node::Product {
                factors: vec![mantissa],
                divisors: vec![power_of_ten(decimals - n)],
            },
        })
    }

    fn index(&mut self) -> Result<u64> {
        self.digits(10)?.parse().map_err(|_| ExpressionError::TooLarge)
    }

    /// One or more digits, without the underscores or thousands commas between them.
    fn digits(&mut self, radix: u32) -> Result<String> {
        let run =
            |text: &str| text.bytes().take_while(|&it| char::from(it).is_digit(radix)).count();
        let (mut digits, mut length) = (String::new(), run(self.rest));
        if length == 0 {
            return Err(self.unexpected("a digit"));
        }
        loop {
            digits += &self.rest[..length];
            self.rest = &self.rest[length..];
            let takes_comma = radix == 10 && !self.in_call && length <= 3;
            length = self.rest.get(1..).map_or(0, run);
            match self.rest.as_bytes() {
                [b'_', ..] if length > 0 => self.rest = &self.rest[1..],
                [b',', ..] if length == 3 && takes_comma => self.rest = &self.rest[1..],
                _ => break,
            }
        }
        self.plain += &digits.to_ascii_lowercase();
        Ok(digits)
    }

    /// Passes over a word that stands next, in any case.
    fn word(&mut self, word: &str) -> &mut Self {
        self.plain += word;
        self.rest = &self.rest[word.len()..];
        self
    }

    /// The next character after any spaces, in its ASCII spelling, and its length in bytes.
    fn symbol(&mut self) -> Option<(char, usize)> {
        self.rest = self.rest.trim_start();
        let next = self.rest.chars().next()?;
        let symbol = match next {
            '*' if self.rest.starts_with("**") => return Some(('^', 2)),
            '×' | '·' | '⋅' | 'x' => '*',
            '−' | '–' => '-',
            '[' | '{' => '(',
            ']' | '}' => ')',
            other => other,
        };
        Some((symbol, next.len_utf8()))
    }

    fn peek(&mut self) -> Option<char> {
        self.symbol().map(|(symbol, _)| symbol)
    }

    /// Passes over the next character, if it is one of these.
    fn take(&mut self, symbols: &str) -> Option<char> {
        let (symbol, length) = self.symbol().filter(|&(symbol, _)| symbols.contains(symbol))?;
        self.plain.push(symbol);
        self.rest = &self.rest[length..];
        Some(symbol)
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        self.take(symbol).map(drop).ok_or_else(|| self.unexpected(&format!("'{symbol}'")))
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        match self.depth {
            ..=DEEPEST => Ok(()),
            _ => Err(self.fault(&format!("operations are nested more than {DEEPEST} deep"))),
        }
    }

    fn unexpected(&self, wanted: &str) -> ExpressionError {
        self.fault(&match self.rest.chars().next() {
            Some(found) => format!("{found:?} stands where {wanted} should"),
            None => format!("it ends where {wanted} should follow"),
        })
    }

    fn fault(&self, reason: &str) -> ExpressionError {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        ExpressionError::Malformed { column, reason: reason.to_owned() }
    }
}

fn integer(digits: &str, radix: u32) -> Node {
    const CHECKED: &str = "the digits have been checked";
    if digits.len() <= MOST_DIGITS_AT_ONCE {
        return Node::Value(IBig::from(UBig::from_str_radix(digits, radix).expect(CHECKED)));
    }
    let prefix = if radix == 16 { "0x" } else { "" };
    Node::Numeral(format!("{prefix}{digits}").parse::<Numeral>().expect(CHECKED))
}
