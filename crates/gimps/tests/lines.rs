//! How work lines are read.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use residuum_gimps::{Assignment, Foreign, Mistake, Reading, Task, WorkFile, read_line};

const AID: &str = "0123456789ABCDEF0123456789ABCDEF";

fn job(line: &str) -> Assignment {
    match read_line(line) {
        Reading::Job(job) => *job,
        other => panic!("{line} was read as {other:?}"),
    }
}

fn complaint(line: &str) -> String {
    match read_line(line) {
        Reading::Bad(mistake) => mistake.to_string(),
        other => panic!("{line} was read as {other:?}"),
    }
}

#[test]
fn bounds_may_have_a_power_of_ten() {
    for line in
        ["ECM2=1,2,1277,-1,5e4,2.5E7,3", "Pminus1=1,2,1277,-1,5e4,25e6", "B1=5e4,B2=2.5e7;PRP=1277"]
    {
        assert_eq!((job(line).hints.b1, job(line).hints.b2), (Some(50_000), Some(25_000_000)));
    }
    for (bound, cause) in
        [("1.25e1", "whole"), ("e5", "whole"), ("-1e5", "whole"), ("1e20", "smaller")]
    {
        assert!(complaint(&format!("ECM2=1,2,1277,-1,{bound}")).contains(cause), "{bound}");
    }
}

#[test]
fn every_spelling_of_no_aid() {
    for none in ["", ",", "0,", "N/A,", "n/a,", &format!("{},", "0".repeat(32))] {
        let job = job(&format!("Test={none}521,60,1"));
        assert_eq!((job.aid, job.exponent, job.hints.bits_done), (None, 521, Some(60.0)), "{none}");
    }
}

#[test]
fn an_aid_may_lack_letters_and_is_reported_in_upper_case() {
    for aid in [AID.to_lowercase(), "00000000000000000000000000000127".into()] {
        assert_eq!(job(&format!("PRP={aid},521")).aid.unwrap().to_string(), aid.to_uppercase());
    }
}

#[test]
fn other_programs_extras_leave_the_work_the_same() {
    let plain = job("PRP=1,2,521,-1");
    for line in [
        "PRP=521",
        "prpdc = M521",
        "PRP=FFT=4K,1,2,521,-1",
        "PRP=N/A,FFT2=4480K,1.0,2,521,-1,70.5,.5",
        "B1=9;PRP=1,2,521,-1,70,1",
        "b1 = 9 , B2=90 ; PRP=1,2,521,-1 # why not, \"soon\"",
        r"B2=90;PRP=1,2,521,-1,70,0,3,5 \\ type 5 without factors",
    ] {
        assert!(job(line).is_same_work(&plain), "{line}");
    }
    for line in [
        "Factor=M521, 10, 20",
        "Factor=521,10,20 for Ann, later",
        "Factor=521,10,20// soon",
        "Factor=521,10,20; soon",
    ] {
        assert_eq!(job(line).task, Task::Factor { bits_done: 10, bits_to: 20 }, "{line}");
    }
}

#[test]
fn the_short_and_old_forms_of_other_programs() {
    for id in ["bla", "my run 7", "12345", "an-id-of-exactly-thirty-two-char"] {
        let job = job(&format!("Factor={id},3321932839,50,61"));
        let task = Task::Factor { bits_done: 50, bits_to: 61 };
        assert_eq!((job.aid, job.exponent, job.task), (None, 3321932839, task), "{id}");
    }
    assert!(job("PFactor=94020917").is_same_work(&job("Pfactor=1,2,94020917,-1,76,1")));
    for first_test in ["521", " 521 # bare", "AdvancedTest=521", "Test=521"].map(job) {
        assert!(first_test.is_same_work(&job("Test=521")) && !first_test.is_double_check());
    }
    assert!(job("DoubleCheck=521").is_double_check());
}

#[test]
fn a_slip_of_the_hand_never_makes_another_job_or_a_note() {
    for line in [
        "Factor=150,900019,75,76",
        "Factor=2,000003,1,40",
        "Factor=67,1,4(",
        "Factor=67,1,4;O",
        "[Worker #1]Test=521",
        "7",
    ] {
        assert!(matches!(read_line(line), Reading::Bad(_)), "{line}");
    }
}

#[test]
fn a_finished_double_check_does_not_stand_for_a_first_test() {
    let work = WorkFile::from_bytes(b"Test=521\nDoubleCheck=521\n");
    assert_eq!(work.find(&job("DoubleCheck=521")).unwrap().number, 2);
}

#[test]
fn work_is_the_same_whatever_the_order_of_its_factors() {
    let cofactor = job(r#"PRP=1,2,29,-1,"233,1103""#);
    assert!(cofactor.is_same_work(&job(r#"PRPDC=1,2,29,-1,99,0,3,5,"1103, 0233""#)));
    for other in [r#"PRP=1,2,29,-1,"233""#, "PRP=29", "Test=29"] {
        assert!(!cofactor.is_same_work(&job(other)), "{other}");
    }
}

#[test]
fn exponents_have_64_bits() {
    assert_eq!(job("Test=18446744073709551557").exponent, u64::MAX - 58);
    assert!(complaint("Test=18446744073709551629").contains("a smaller number"));
    // 2^32 + 3, which is 3 if cut to 32 bits.
    assert_eq!(read_line("Test=4294967299"), Reading::Bad(Mistake::CompositeExponent(4294967299)));
}

#[test]
fn notes() {
    for line in [
        "",
        " \t",
        "\u{feff}",
        "[Worker #1]",
        "[Worker #2] ; x",
        "# x",
        ";Test=521",
        "// x",
        r"\\ x",
        "  ; x",
    ] {
        assert_eq!(read_line(line), Reading::Note, "{line}");
    }
}

#[test]
fn foreign_lines_say_why() {
    for (line, reason) in [
        ("Cert=1,2,521,1,9", Foreign::NotMersenne),
        ("PRP=1,2,521,-1,70,0,2,1", Foreign::Base(2)),
        ("PRP=1,2,521,-1,70,0,3,4", Foreign::ResidueType(4)),
        (r#"PRP=1,2,11,-1,70,0,3,1,"23""#, Foreign::TypeOneWithFactors),
    ] {
        assert_eq!(read_line(line), Reading::Foreign(reason), "{line}");
    }
}

#[test]
fn bad_lines_name_the_cause() {
    for (line, cause) in [
        ("521 607", "has no '='"),
        ("Pminus1=123456789012345678901234567890123,2,10,-1,5,9", "k is"),
        (r#"ECM=1,2,16,1,50000,"23""#, "F4: 23 is not a factor"),
        ("Factor=67,1,4O", "bits_to is \"4O\""),
        ("Factor=67,1,4 O", "bits_to is \"4 O\""),
        ("Factor=67,1,4oo", "bits_to is \"4oo\""),
        ("Factor=71,1,4e1", "bits_to is \"4e1\""),
        ("Factor=67,1,3-40", "bits_to is \"3-40\""),
        ("Factor=67,1,3 to 40", "bits_to is \"3 to 40\""),
        ("Factor=67,1,4 0", "bits_to is \"4 0\""),
        ("Factor=150900019,75,76Factor=137700001,75,76", "two jobs"),
        ("Factor=150900019,75,76 Factor=137700001,75,76", "two jobs"),
        ("Test=521Test=607", "two jobs"),
        ("Test=11,213", "bits_done is \"213\""),
        ("DoubleCheck=2,003", "bits_done is \"003\""),
        ("Factor=2,281,1,40", "do not fit"),
        (&format!("Factor={},521,1,40", &AID[1..]), "not 32 hex digits"),
        ("Tset=521", "\"Tset\" is not a kind"),
        ("Test=", "do not fit Test="),
        ("Test=1", "1 is not prime"),
        ("Test=-521", "the exponent is \"-521\""),
        ("Test=1e3", "the exponent is \"1e3\""),
        ("Test=521;x", "the exponent is \"521;x\""),
        ("Test=521,inf", "bits_done is \"inf\""),
        ("Test=2,976,221", "pm1_done is \"221\""),
        ("Test=521,60,1,", "do not fit"),
        (r#"Test=11,"23""#, "do not fit"),
        (&format!("Test={}G,521", &AID[1..]), "not 32 hex digits"),
        (&format!("Test=+{},521", &AID[1..]), "not 32 hex digits"),
        (&format!("Test={AID}0,521"), "not 32 hex digits"),
        ("PRP=1,2,521,-1,70,0,3", "do not fit PRP="),
        ("PRP=1,2,521,-1,70,0,3,6", "1 to 5"),
        ("PRP=3,2,x,-1", "the exponent is \"x\""),
        (r#"PRP=1,2,11,-1,"23"#, "double quotes"),
        (r#"PRP=1,2,11,-1,"""#, "a known factor is"),
        (r#"PRP=1,2,11,-1,"0""#, "0 is not a factor"),
        (r#"PRP=1,2,11,-1,"1""#, "1 is not a factor"),
        (r#"PRP=1,2,11,-1,"23,23""#, "not a proper divisor"),
        (r#"PRP=1,2,11,-1,"23,89""#, "not a proper divisor"),
        (&format!("PRP=1,2,11,-1,\"{}\"", "7".repeat(1_000_000)), "not a proper divisor"),
        ("Cert=1,2,521,-1,0", "at least 1"),
        ("Factor=521,20,10", "nothing between"),
        ("Factor=521,10,20,30", "do not fit"),
        ("Factor=521,10,20.5", "bits_to is \"20.5\""),
        ("Pfactor=521,70,0", "do not fit"),
        ("B1=9,B3=9;PRP=521", "do not fit B1="),
        ("T\0e\0s\0t\0=\0", "UTF-8"),
        ("Test=\u{1b}[2J", r"\u{1b}[2J"),
    ] {
        let message = complaint(line);
        assert!(message.contains(cause) && message.len() < 150, "{line:.60}: {message}");
    }
}

#[test]
fn a_stray_zero_byte_spoils_only_its_line() {
    let work = WorkFile::from_bytes(b"Test=521\0\n\0\0\0\nTest=607\n");
    assert_eq!(Vec::from_iter(work.lines().map(|line| line.reading.name())), ["bad", "bad", "job"]);
}

#[test]
fn certs_run_first() {
    let work = WorkFile::from_bytes(b"Test=521\n# x\nPRP=607\nCert=1,2,127,-1,9\nCert=1,2,89,-1,9");
    assert_eq!(work.queue().map(|(line, _)| line).collect::<Vec<_>>(), [4, 5, 1, 3]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    /// Against plain 128-bit division.
    #[test]
    fn a_factor_is_accepted_exactly_when_it_divides(p in prop::sample::select(&[11u32, 23, 29, 37, 43, 113][..]), k in 0..40u128) {
        let (factor, number) = (2 * k * u128::from(p) + 1, (1u128 << p) - 1);
        let is_job = matches!(read_line(&format!("PRP=1,2,{p},-1,\"{factor}\"")), Reading::Job(_));
        prop_assert_eq!(is_job, factor > 1 && factor < number && number % factor == 0);
    }

    /// The finish journal keeps a job as its text, so the text must always give the job back.
    #[test]
    fn a_damaged_line_never_panics(at in 0..=68usize, cut in 0..4usize, insert in "[,\"=;#M0-9a-f .+é-]{0,3}") {
        let mut line: Vec<char> = format!("B1=9;PRP={AID},1,2,29,-1,70,0,3,5,\"233,1103\"").chars().collect();
        line.splice(at..at + cut, insert.chars());
        let reading = read_line(&line.iter().collect::<String>());
        if let Reading::Job(job) = &reading {
            prop_assert_eq!(&read_line(&job.text), &reading);
        }
    }
}

/// A line's reading in the columns of `expected.csv`, from `reading` to `squarings`.
fn columns(reading: &Reading) -> String {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let Reading::Job(job) = reading else { return format!("{}{}", reading.name(), ",".repeat(12)) };
    let (mut bits_done, mut bits_to, mut prp, mut count) = (job.hints.bits_done, None, ",", None);
    match job.task {
        Task::Factor { bits_done: from, bits_to: to } => {
            (bits_done, bits_to) = (Some(from.into()), Some(to))
        }
        Task::Prp { .. } | Task::FormPrp { .. } => {
            prp = if job.known_factors().is_empty() { "3,1" } else { "3,5" }
        }
        Task::Cert { squarings } => count = Some(squarings),
        _ => {}
    }
    let factors: Vec<_> = job.known_factors().iter().map(ToString::to_string).collect();
    let what = ["job".into(), job.keyword.name().into(), cell(job.aid), job.exponent.to_string()];
    let effort = [
        cell(bits_done),
        cell(bits_to),
        cell(job.hints.tests_saved),
        prp.into(),
        factors.join(";"),
    ];
    [&what[..], &effort, &[cell(job.hints.b1), cell(job.hints.b2), cell(count)]].concat().join(",")
}

#[test]
fn volunteers_files_read_the_same_however_they_are_saved() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/vectors/worktodo");
    let Ok(expected) = std::fs::read_to_string(dir.join("expected.csv")) else {
        return eprintln!("skipped: {} is not there", dir.display());
    };
    let respellings: [fn(&str) -> String; 7] = [
        |text| text.into(),
        |text| text.replace("\r\n", "\n").replace('\n', "\r\n"),
        |text| text.replace("\r\n", "\n").replace('\n', "\r"),
        |text| format!("\u{feff}{}", text.trim_end()),
        str::to_uppercase,
        str::to_lowercase,
        |text| {
            text.replace(',', " ,\t")
                .replace('=', " = ")
                .replace('"', " \" ")
                .replace('\n', "\n \u{a0}")
        },
    ];
    for row in expected.lines().skip(1) {
        // The vectors still have ECM and other numbers as another program's work.
        let row = row
            .replace("foreign,,,,,,,,,,,,,accepts,ECM", "job,ecm2,,1277,,,,,,,250000,25000000,")
            .replace("foreign,,,,,,,,,,,,,accepts,Fermat", "job,prp,,65536,,,,3,1,,,,,")
            .replace("foreign,,,,,,,,,,,,,accepts,k is", "job,prp,,1000003,,,,3,1,,,,,");
        let row: Vec<_> = row.split(',').collect();
        let text = std::fs::read_to_string(dir.join(row[0])).unwrap();
        for (variant, respell) in respellings.iter().enumerate() {
            let work = WorkFile::from_bytes(respell(&text).as_bytes());
            let line = work.lines().nth(row[1].parse::<usize>().unwrap() - 1).unwrap();
            assert_eq!(
                columns(&line.reading),
                row[2..15].join(","),
                "variant {variant} of {row:?}"
            );
        }
    }
}
