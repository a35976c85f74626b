//! A card that the automatic choice took, and that then has no room.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::mpsc::{Sender, channel};

use num_bigint::BigUint;
use residuum_device::testing::{exhaust, gpus};
use residuum_device::{Cpu, GpuInfo};

use super::*;
use crate::product::Factor;
use crate::{Crossovers, Progress};

/// Tells whether its result is right.
type Operation<'a> = &'a dyn Fn(&mut Calculator) -> Result<bool>;

struct Log(Sender<String>);

impl Watcher for Log {
    fn progress(&self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn message(&self, line: &dyn Display, _: bool) {
        self.0.send(line.to_string()).unwrap();
    }
}

fn random(bits: usize) -> BigUint {
    let mut source = fastrand::Rng::with_seed(bits as u64);
    BigUint::new((0..bits / 32).map(|_| source.u32(..)).collect())
}

fn ours(x: &BigUint) -> UBig {
    UBig::from_words(&x.to_u64_digits())
}

#[test]
fn the_cpu_takes_over_from_a_full_card_unless_that_was_named() {
    let (a, b) = (random(1 << 20), random(1 << 20 | 64));
    let (x, y, product) = (ours(&a), ours(&b), ours(&(&a * &b)));
    let remainder = ours(&(&a * &a % &b));
    for gpu in gpus() {
        // So fast by the estimates that it is given the work.
        let gpu = GpuInfo { context: 100, compute_units: 1000, clock_mhz: 2000, ..gpu };
        exhaust(&gpu);
        let crossovers = Crossovers { gpu: 1 << 20, ..Crossovers::default() };
        let options = Options { threads: Some(1), crossovers, ..Options::default() };
        let operations: [Operation; 3] = [
            &|it| Ok(it.multiply(&x, &y)? == product),
            &|it| Ok(it.div_rem(&product, &x)? == (y.clone(), UBig::ZERO)),
            &|it| Ok(it.pow_mod(&x, &2u8.into(), &y)? == remainder),
        ];
        for operation in operations {
            let (mut calculator, (log, lines)) = (Calculator::new(&options), channel());
            calculator.set_observer(Log(log));
            calculator.context.adopt(Device::Gpu(gpu.clone()), false);
            assert!(operation(&mut calculator).unwrap() && calculator.gpu().is_none());
            assert_eq!(lines.try_iter().filter(|line| line.contains("out of memory")).count(), 1);

            calculator.context.adopt(Device::Gpu(gpu.clone()), true);
            assert!(operation(&mut calculator).unwrap_err().to_string().contains("out of memory"));
        }
    }
}

#[test]
fn the_cpu_takes_over_for_good_from_a_faulty_card_unless_that_was_named() {
    for (gpu, is_named) in gpus().into_iter().flat_map(|gpu| [(gpu.clone(), false), (gpu, true)]) {
        let (mut calculator, (log, lines)) = (Calculator::default(), channel());
        calculator.set_observer(Log(log));
        calculator.context.adopt(Device::Gpu(gpu), is_named);
        let faulty = residuum_dwt::Error::Faulty { device: String::new(), plan: String::new() };
        let ended =
            calculator.run(Task::Product(0), |worker| worker.attempt::<()>(true, |_| Err(faulty)));
        assert_eq!((ended.is_err(), calculator.gpu().is_some()), (is_named, is_named));
        assert_eq!(lines.try_iter().any(|line| line.contains("faulty")), !is_named);
    }
}

#[test]
fn work_begins_again_when_the_cards_numbers_fail_a_check_or_do_not_fit() {
    let a = random(3008);
    // A real card keeps numbers only beside transforms that take more than this memory.
    for gpu in gpus().into_iter().map(|gpu| GpuInfo { is_processor: true, ..gpu }) {
        let (device, device_memory) = (Some(Device::Gpu(gpu)), Some(1 << 24));
        let crossovers = Crossovers { gpu: 3000, ..Crossovers::default() };
        let options = Options { device, device_memory, crossovers, ..Options::default() };
        let (mut calculator, (log, lines)) = (Calculator::new(&options), channel());
        calculator.set_observer(Log(log));
        let (long, square) = (UBig::ONE << (1 << 26), ours(&(&a * &a)));
        // Sums and shifts that the card has no room for go to the host.
        let shifted = calculator.keep(&UBig::ONE).unwrap().shl(1 << 26).unwrap();
        assert!(!shifted.is_on_gpu() && !calculator.keep(&long).unwrap().is_on_gpu());
        assert!(
            calculator.keep(&square).unwrap().add(&shifted).unwrap().into_ubig().unwrap()
                == &long + &square
        );
        for (reason, beside) in [("do not fit", &long), ("faulty", &square)] {
            let found = calculator.run_on_card(Task::Product(6016), |worker| {
                let (x, _beside) = (worker.place(ours(&a), 6016)?, worker.place(beside, 6016)?);
                x.resident().map(|it| it.damage(1234)).transpose()?;
                worker.mul(&x, &x)?.into_ubig()
            });
            assert!(found.unwrap() == square);
            assert!(lines.try_iter().last().unwrap().contains(reason));
            // Only a fault is remembered.
            assert_eq!(calculator.keep(&square).unwrap().is_on_gpu(), reason != "faulty");
        }
    }
}

#[test]
fn the_cpu_takes_over_a_factor_that_the_card_held_without_room_for_its_shape() {
    let (a, b, long) = (random(3008), random(1504), random(40_000));
    for gpu in gpus().into_iter().map(|gpu| GpuInfo { context: 101, ..gpu }) {
        let crossovers =
            Crossovers { gpu: 0, reused_transform: 0, transform: 1 << 20, ..Crossovers::default() };
        let device = Some(Device::Cpu(Cpu { memory_bytes: 1000, ..Cpu::detect(Some(1)) }));
        let mut calculator = Calculator::new(&Options { device, crossovers, ..Options::default() });
        calculator.context.adopt(Device::Gpu(gpu.clone()), true);
        let ended = calculator.run(Task::Product(0), |worker| {
            let factor = worker.exact_factor(ours(&b), 3008)?;
            let Factor::Transformed { prepared, on_gpu: true } = &factor else { panic!() };
            let modulus = (BigUint::from(1u8) << prepared.shape().bits()) - 1u8;
            assert!(&long * &b > modulus);
            worker.gpu.as_mut().unwrap().is_named = false;
            exhaust(&gpu);
            assert!(worker.times(&ours(&a).into(), &factor)?.into_ubig()? == ours(&(&a * &b)));
            assert!(
                worker.times(&ours(&long).into(), &factor)?.into_ubig()?
                    == ours(&(&long * &b % modulus))
            );
            Ok(())
        });
        ended.unwrap();
        assert!(calculator.gpu().is_none());
    }
}
