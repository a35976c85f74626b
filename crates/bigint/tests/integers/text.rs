use num_bigint::{BigInt, BigUint};
use residuum_bigint::{Calculator, Crossovers, IBig, Numeral, TextError, UBig, hex};

use super::{LOW, calculator, oracle, trials};

fn check_both_ways(calculator: &mut Calculator, value: &UBig) {
    let (decimal, in_hex) = (oracle(value).to_string(), format!("{:x}", oracle(value)));
    assert!(calculator.decimal(value).unwrap() == decimal, "{} digits", decimal.len());
    assert!(hex(value) == in_hex);
    for text in [decimal, format!("0x{in_hex}"), format!("0X{}", in_hex.to_uppercase())] {
        assert!(calculator.value(&text.parse().unwrap()).unwrap() == *value.as_ibig());
    }
}

#[test]
fn decimal_and_hex() {
    trials(|calculator, numbers| check_both_ways(calculator, &numbers.any()));
}

/// The fractions of such numbers are as near as can be to a wrong digit.
#[test]
fn long_runs_of_nines_and_zeros() {
    trials(|calculator, numbers| {
        let [long, short] = [(); 2].map(|()| UBig::from(10u8).pow(numbers.length() / 4));
        for value in [&long - 1u8, &long * &short - &short, &long + &short, long] {
            check_both_ways(calculator, &value);
        }
    });
}

/// By Machin's formula.
fn decimals_of_pi(count: u32) -> String {
    let one = BigInt::from(BigUint::from(10u8).pow(count + 20));
    let arc_cotangent = |x: i32| {
        let powers = std::iter::successors(Some(&one / x), |power| Some(power / -(x * x)));
        let terms = powers.take_while(|power| power.bits() > 0).zip((1u32..).step_by(2));
        terms.map(|(power, odd)| power / odd).sum::<BigInt>()
    };
    let pi: BigInt = 16 * arc_cotangent(5) - 4 * arc_cotangent(239);
    format!("3.{}", &pi.to_string()[1..=count as usize])
}

/// The lengths around 762 end before, in and after six nines.
#[test]
fn pi() {
    let expected = decimals_of_pi(30_000);
    for (crossovers, threads) in [(LOW, 1), (LOW, 3), (Crossovers::default(), 2)] {
        let mut calculator = calculator(crossovers, threads);
        for count in (0..150).chain(750..775).chain([1000, 4095, 17_533, 30_000]) {
            assert!(calculator.pi(count as u64).unwrap() == expected[..2 + count], "{count}");
        }
    }
}

fn read(bytes: &[u8]) -> Result<IBig, TextError> {
    // One byte at a time splits every character and line end.
    struct Trickle<'a>(&'a [u8]);
    impl std::io::Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(&mut buffer[..1])
        }
    }
    let (numeral, trickled) = (Numeral::read(bytes, 100), Numeral::read(Trickle(bytes), 100));
    assert_eq!(format!("{numeral:?}"), format!("{trickled:?}"));
    Ok(Calculator::default().value(&numeral?).unwrap())
}

#[test]
fn numbers_are_read_as_people_save_them() {
    for text in [
        "1234567",
        "+1234567\n",
        "\u{feff}1234567\r\n\r\n",
        "  1234\r\n  567",
        "1234\r567",
        "1234\\\n567",
        "1,234,567",
        "1,234,\n567",
        "1,2\n34,567",
        "1 234\u{a0}567",
        "1\u{202f}234\t567",
        "12_34'567",
        "0001234567",
        "0x12d687",
        "0X12_D6 87",
    ] {
        assert_eq!(read(text.as_bytes()).unwrap(), IBig::from(1_234_567), "{text:?}");
    }
    for text in ["-255", "- 255", "−255", "-0xfF"] {
        assert_eq!(read(text.as_bytes()).unwrap(), IBig::from(-255), "{text:?}");
    }
    assert_eq!(read(b"-0").unwrap().to_string(), "0");
    assert_eq!(read(b"\xff\xfe4\x002\0\r\0\n\0").unwrap(), IBig::from(42));
    assert_eq!(read(b"\xfe\xff\x004\x002").unwrap(), IBig::from(42));
}

#[test]
fn a_fault_is_named_with_its_place() {
    for (text, start) in [
        (&b"12x4"[..], "line 1, column 3: 'x' is no decimal digit"),
        (b"12\r\n34\r\n5.6", "line 3, column 2: '.'"),
        (b"\xef\xbb\xbf12ab", "line 1, column 3: 'a' is no decimal digit; hex needs 0x"),
        (b"0x12g", "line 1, column 5: 'g' is no hex digit"),
        (b"0x0x1", "line 1, column 4"),
        (b"0 x1", "line 1, column 3"),
        (b"0x-1", "line 1, column 3"),
        (b"--1", "line 1, column 2"),
        (b"1-1", "line 1, column 2"),
        (b"1,5", "line 1, column 2: a comma"),
        (b"1,2345z", "line 1, column 2: a comma"),
        (b"1234,567", "line 1, column 5: a comma"),
        (b"1,23,456", "line 1, column 2: a comma"),
        (b"_1", "line 1, column 1: a separator"),
        (b"1__2", "line 1, column 3: a separator"),
        (b"12_\n", "line 1, column 3: a separator"),
        (b"1\\2", "line 1, column 2: a backslash"),
        (b"1\xff2", "line 1, column 2: this is not text"),
        (b"1\0", "line 1, column 2: '\\0'"),
        (b"", "it has no digits"),
        (b"-0x\n", "it has no digits"),
        (&[b'7'; 101], "it has more than 100 digits"),
    ] {
        let message = read(text).unwrap_err().to_string();
        assert!(message.starts_with(start), "{}: {message}", text.escape_ascii());
    }
}
