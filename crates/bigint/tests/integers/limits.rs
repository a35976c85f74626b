use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use residuum_bigint::{Calculator, Error, IBig, Numeral, Options, Progress, Task, TextError, UBig};

use super::Numbers;

#[test]
fn bad_requests_are_typed_errors() {
    let mut calculator = Calculator::default();
    let (zero, two) = (UBig::ZERO, UBig::from(2u8));
    assert!(matches!(calculator.div_rem(&two, &zero), Err(Error::DivisionByZero)));
    assert!(matches!(calculator.pow_mod(&two, &two, &zero), Err(Error::DivisionByZero)));
    assert!(matches!(calculator.jacobi(&IBig::ONE, &two), Err(Error::EvenModulus)));
    assert!(matches!(calculator.jacobi(&IBig::ONE, &zero), Err(Error::EvenModulus)));
    let short = calculator.multiply_into(&mut [0; 2], &[1, 1], &[1]);
    assert!(matches!(short, Err(Error::ShortBuffer { needed: 3, available: 2 })));
}

#[test]
fn what_the_host_cannot_hold_is_refused_with_its_size() {
    let mut small = Calculator::new(&Options { host_memory: Some(1 << 20), ..Options::default() });
    let refused = small.square(&UBig::ones(1 << 22)).unwrap_err();
    assert!(matches!(refused, Error::TooLarge { needed: 2_000_000.., available: 0x10_0000 }));
    assert_eq!(small.pi(3).unwrap(), "3.141");

    let mut calculator = Calculator::default();
    for huge in [1 << 50, u64::MAX] {
        assert!(matches!(calculator.pi(huge), Err(Error::TooLarge { .. })));
        assert!(matches!(calculator.check(Task::Print(huge)), Err(Error::TooLarge { .. })));
    }
}

#[test]
fn an_endless_stream_is_refused() {
    let digits = Numeral::read(io::repeat(b'7'), 100_000);
    assert!(matches!(digits, Err(TextError::TooLong(100_000))));
    assert!(matches!(Numeral::read(io::repeat(b' '), 100_000), Err(TextError::LongGap)));
}

#[test]
fn an_observer_stops_any_operation_from_the_calling_thread() {
    let (is_stopping, caller) = (AtomicBool::new(true), thread::current().id());
    let mut calculator = Calculator::new(&Options { threads: Some(3), ..Options::default() });
    calculator.set_observer(|progress: Progress| {
        assert!((0.0..1.0).contains(&progress.fraction) && thread::current().id() == caller);
        match is_stopping.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    let numbers = &mut Numbers::new(0, 0);
    let [long, short, tiny] = [1 << 20, 1 << 18, 2000].map(|bits| numbers.uniform(bits) | 1u8);
    let ends = [
        calculator.div_rem(&long, &short).err(),
        calculator.sqrt_rem(&long).err(),
        calculator.pow_mod(&long, &long, &tiny).err(),
        calculator.gcd(&long, &short).err(),
        calculator.decimal(&long).err(),
        calculator.value(&"7".repeat(300_000).parse().unwrap()).err(),
        calculator.pi(1_000_000).err(),
    ];
    assert!(ends.iter().all(|end| matches!(end, Some(Error::Stopped))), "{ends:?}");

    is_stopping.store(false, Ordering::Relaxed);
    assert!(calculator.pi(10_000).unwrap().ends_with("375678"));
}
