//! The front door: what the bindings' own tests do not reach from Rust.

use std::ops::ControlFlow;
use std::sync::Arc;

use residuum::device::testing::gpus;
use residuum::factor::Search;
use residuum::session::{ErrorKind, Options, Progress, Session};
use residuum::{Device, UBig, mersenne, primes};

fn open(device: &str, folder: &tempfile::TempDir) -> Session {
    let dir = Some(folder.path().to_owned());
    Session::open(&Options { device: device.parse().unwrap(), dir, ..Options::default() }).unwrap()
}

#[test]
fn a_stopped_test_goes_on_to_the_same_answer() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = open("cpu", &folder);
    let expected = session.prp(9973).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    session.watch(|_: Progress| ControlFlow::Break(()));
    let error = session.prp(9973).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Stopped);
    assert!(error.to_string().starts_with("PRP M9973: stopped and saved"), "{error}");
    assert_eq!(open("auto", &folder).prp(9973).unwrap(), expected);
}

#[test]
fn the_search_for_an_nth_prime_can_be_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = open("cpu", &folder);
    assert_eq!(session.nth_prime(1_000_000).unwrap(), 15_485_863);
    session.watch(|_: Progress| ControlFlow::Break(()));
    assert_eq!(session.nth_prime(10_u64.pow(14)).unwrap_err().kind(), ErrorKind::Stopped);
}

#[test]
fn a_new_watcher_reaches_a_calculator_that_is_open() {
    let mut session = Session::open(&Options::default()).unwrap();
    let large = UBig::ones(100_000);
    session.calculator().unwrap().square(&large).unwrap();
    session.watch(|_: Progress| ControlFlow::Break(()));
    let error = residuum::Error::from(session.calculator().unwrap().square(&large).unwrap_err());
    assert_eq!(error.kind(), ErrorKind::Stopped);
}

#[test]
fn a_list_of_devices_shares_searches_and_no_other_work() {
    let folder = tempfile::tempdir().unwrap();
    let mut session = open("cpu,cpu", &folder);
    assert_eq!(session.factor(Search::bits(43, 1, 14).unwrap(), None).unwrap(), [431, 9719]);
    assert_eq!(session.ll(127).unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(session.device().unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn a_named_gpu_does_the_work() {
    let folder = tempfile::tempdir().unwrap();
    for gpu in gpus().into_iter().take(1) {
        let mut session = open(&gpu.label(), &folder);
        assert_eq!(session.batch().unwrap().mul_mod(&[6_u32], &[7], 10).unwrap(), [2]);
        assert_eq!(session.device().unwrap().label(), gpu.label());
        assert_eq!(session.calculator().unwrap().gpu().unwrap().label(), gpu.label());
    }
}

#[test]
fn primes_take_whatever_derefs_to_their_devices() {
    let (device, go_on) = (Arc::new(Device::cpu(Some(1))), ControlFlow::Continue(()));
    let devices: Arc<[Device]> = Arc::new([Device::clone(&device)]);
    assert_eq!(primes::write_between(0..=100, &device, &mut Vec::new()).unwrap(), 25);
    let crew = primes::Crew { devices: &devices, threads: None };
    assert_eq!(primes::count_between_by(0..=100, crew, |_| go_on).unwrap(), 25);

    let mut count = primes::Count::new(primes::Parameters::tuned(100, &device).unwrap());
    count.run_by(crew, 0.0, |_, _| go_on).unwrap();
    assert_eq!(primes::Count::merge(&[count]).unwrap(), 25);

    let folder = tempfile::tempdir().unwrap();
    let settings = mersenne::Settings { dir: folder.path().into(), ..Default::default() };
    let answer = primes::Job::new(100).run(&device, &settings, &mersenne::Silent).unwrap();
    assert_eq!(answer.count, Some(25));
}
