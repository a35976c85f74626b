//! Expressions and sieve files, as people write them.

use dashu_int::UBig;

use crate::number::{Candidates, Expression, Number};

fn value(text: &str) -> UBig {
    text.parse::<Number>().unwrap_or_else(|error| panic!("{text}: {error}")).value().clone()
}

fn rows(text: &str) -> Vec<String> {
    Candidates::parse("sieve", text).unwrap().rows().map(str::to_owned).collect()
}

#[test]
fn expressions_have_their_usual_values() {
    for (text, expected) in [
        (" 3 * 2^5 + 1 ", 97u128),
        ("3×2**5 − 1", 95),
        ("3x2^{2+3}+1", 97),
        ("2^3^2", 512),
        ("-2^2+11", 7),
        ("(-2)^3*-1", 8),
        ("100-10-1", 89),
        ("120/4/3*2", 20),
        ("1/2*6", 3),
        ("2*15^4/(5^3)-1", 809),
        ("136,279,841", 136_279_841),
        ("1_000+0xFf", 1255),
        ("1.25E+2+1e3", 1125),
        ("20!+0!", 2_432_902_008_176_640_001),
        ("9!!+10!3", 945 + 280),
        ("2^3!", 64),
        ("12#+1#", 2311),
        ("m7+F3", 127 + 257),
        ("Phi(3,100)", 10_101),
        ("phi(30,-2)+Phi(1,4)", 151 + 3),
        ("1^(2^63)+0^0", 2),
    ] {
        assert_eq!(value(text), expected.into(), "{text}");
    }
    let digits = "1234567890".repeat(300);
    assert_eq!(value(&digits), digits.parse().unwrap());
    assert_eq!(value("700!"), (1..=700u32).map(UBig::from).product());
    assert_eq!(value("6*12^3000"), UBig::from(12u8).pow(3000) * 6u8);
    assert_eq!(" 1,001 × 2**{5} − 1".parse::<Expression>().unwrap().text(), "1001*2^(5)-1");
}

#[test]
fn a_bad_expression_names_its_cause() {
    let (nested, signs) = ("(".repeat(100_000) + "7", "-".repeat(100_000) + "7");
    let many = ["2^1100000000"; 9].join("+");
    for (cause, texts) in [
        ("character 1: it ends", &[""][..]),
        ("character 5: it ends where a number", &["2^5+"]),
        ("character 3: '2' stands where an operator", &["1 2"]),
        ("where ')' should", &["(2+3"]),
        (
            "malformed",
            &["2(3)", "1,23", "1234,567", "3.2^5", "１２", "0x", "n", "F", "M(7)", "1e-3", "7_"],
        ),
        ("nested", &[&nested, &signs]),
        ("too large", &["9^9^9", "2^(2^32)", "F32", "F99", "1e9999999999", "9999999999!"]),
        (
            "too large",
            &["5000000000#", "2^2^2^2^2^2", "Phi(9999999967,2)", "2^5000000000*0+7", &many],
        ),
        ("not whole", &["7/2", "(2^1008+1)/3", "2^-1", "1.25e1", "(-3)!", "2^(1/2)"]),
        ("by zero", &["7/0", "7/(3-3)"]),
        ("Phi(n,x) needs", &["Phi(0,5)", "Phi(3,1)"]),
        ("below 2", &["0", "1", "-7", "2^5-2^6"]),
    ] {
        for text in texts {
            let error = text.parse::<Number>().unwrap_err();
            assert!(
                error.is_bad_request() && error.to_string().contains(cause),
                "{text:.40}: {error}"
            );
        }
    }
    // The limit itself is read at once, since nothing is computed.
    assert_eq!("2^1199999999+1".parse::<Expression>().unwrap().bits(), 1_200_000_000);
}

#[test]
fn a_form_gives_a_multiple_to_compute_modulo() {
    for (text, multiple) in [
        ("(2^1009+1)/3", "2^1009+1"),
        ("((2^2048+1)/319489)/974849", "F11"),
        ("-1+7^300*10/5", "2*7^300-1"),
        ("(10^1031-1)/9", "10^1031-1"),
        // An even multiple, a fractional k, and a multiple that is far longer.
        ("(3^541-1)/2", "(3^541-1)/2"),
        ("2*15^100/5^43-1", "2*15^100/5^43-1"),
        ("(2^900-1)/((2^900-1)/(2^300-1))", "M300"),
    ] {
        let modulus = text.parse::<Number>().unwrap().modulus().unwrap();
        assert_eq!(modulus.value(), value(multiple), "{text}");
    }
}

#[test]
fn every_kind_of_sieve_file_gives_the_same_candidates() {
    for file in [
        "1000000:M:1:2:258\n5 600\n5 604\n",
        "1e6:m:1:2\n5\t600\n\n1000:M:1:2:1282\n5   604\n5 600",
        "ABC $a*2^$b$c // Sieved to 1000000\n5 600 -1\n5 604 -1\n",
        "ABCD 5*2^$a-1 [600] // Sieved to 1000000\n4\n",
        "ABCD $a*2^$b$c [5 600 -1]\nabcd 5*2^$a-1 [604]\n",
        "# mine\n5*2^600 - 1 # the first\n\"5*2^6\\\n04-1\",\n; the end\n",
    ] {
        let marked = format!("\u{feff}{}", file.replace('\n', " \r\n"));
        for text in [file, &marked.replace("\\ ", "\\"), &file.replace('\n', "\r")] {
            assert_eq!(rows(text), ["5*2^600-1", "5*2^604-1"], "{text:?}");
        }
    }
    assert_eq!(rows("ABCD $a#$b [11 -1]\n2 2"), ["11#-1", "13#+1"]);
    assert_eq!(rows("9:T:0:2:3\n3 6"), rows("ABC $a*2^6+1 & $a*2^6-1\n3"));
}

#[test]
fn a_bad_row_is_named_before_any_test() {
    for (file, cause) in [
        ("// nothing\n", "holds no candidate"),
        ("7\n\n2^\n", "line 3: the expression is malformed"),
        ("7\r\n(2^1008+1)/3\r\n", "line 2: the number is not whole"),
        ("7\n2^1000-2^1001", "line 2: the number is below 2"),
        ("9:P:1:2\n3 5\n3", "line 3: the header asks for a row of integers, 2 in number"),
        ("9:P:1:2\n3 99999999999", "line 2: the number is too large"),
        ("9:S:1:2:10\n3 5", "line 1: of NewPGen's types"),
        ("ABC 2^$\n3", "line 1: the header needs"),
        ("ABCD 2^$a+1\n3", "line 1: ABCD needs"),
        ("ABC2 2^$a+1\na: from 1 to 9", "line 1: ABC2"),
    ] {
        let error = Candidates::parse("sieve", file).unwrap_err();
        assert!(error.is_bad_request() && error.to_string().contains(cause), "{file:?}: {error}");
    }
}
