//! Stopping, saving, resuming and sharing a count.

use std::ops::ControlFlow::{Break, Continue};

use residuum_device::Classify;
use residuum_device::Device;
use residuum_primes::{Count, Crew, Error, Parameters};

use crate::{cpu, devices};

const X: u128 = 10u128.pow(13);
const PI_X: u128 = 346_065_536_839;

fn saved_and_loaded(count: &Count) -> Count {
    serde_json::from_str(&serde_json::to_string(count).unwrap()).unwrap()
}

fn shares(parameters: Parameters, shares: u32, devices: &[Device]) -> Vec<Count> {
    let run = |(index, device)| {
        let mut share = Count::share(parameters, index, shares).unwrap();
        share.run(device, |_, _| Continue(())).unwrap();
        assert_eq!(share.faults(), []);
        saved_and_loaded(&share)
    };
    (0..shares).zip(devices.iter().cycle()).map(run).collect()
}

#[test]
fn a_count_resumes_on_any_device() {
    let mut count = Count::new(Parameters::for_shares(X).unwrap());
    let (mut runs, mut done) = (0, 0.0);
    for device in devices().iter().cycle() {
        runs += 1;
        let ended = count.run(device, |count, _| {
            assert!(done < count.fraction() && count.fraction() <= 1.0);
            done = count.fraction();
            Break(())
        });
        count = saved_and_loaded(&count);
        if ended.is_ok() {
            break;
        }
        assert!(matches!(ended, Err(Error::Stopped)));
        assert!(Count::merge(std::slice::from_ref(&count)).is_err());
    }
    assert!(runs >= 4 && done == 1.0);
    assert_eq!(Count::merge(&[count]).unwrap(), PI_X);
}

#[test]
fn shares_from_different_devices_merge_in_any_order() {
    let mut made = shares(Parameters::for_shares(X).unwrap(), 4, &devices());
    made.swap(0, 2);
    assert_eq!(Count::merge(&made).unwrap(), PI_X);
    for (x, expected) in [(0, 0), (1000, 168), (1_000_000, 78_498)] {
        let made = shares(Parameters::for_shares(x).unwrap(), 30, &[cpu()]);
        assert_eq!(Count::merge(&made).unwrap(), expected);
    }
}

#[test]
fn shares_that_make_no_whole_are_refused() {
    let parameters = Parameters::for_shares(1 << 32).unwrap();
    let [a, b, c] = <[Count; 3]>::try_from(shares(parameters, 3, &[cpu()])).unwrap();
    let foreign = shares(parameters.other(), 3, &[cpu()]).remove(1);
    let of_two = shares(parameters, 2, &[cpu()]).remove(1);
    let unfinished = Count::share(parameters, 1, 3).unwrap();
    for (given, cause) in [
        (vec![], "no shares"),
        (vec![&a, &c], "1/3 is missing"),
        (vec![&a, &b], "2/3 is missing"),
        (vec![&a, &b, &b, &c], "1/3 is repeated"),
        (vec![&a, &foreign, &c], "another count"),
        (vec![&a, &of_two, &c], "another count"),
        (vec![&a, &unfinished, &c], "not finished"),
    ] {
        let error = Count::merge(&given.into_iter().cloned().collect::<Vec<_>>()).unwrap_err();
        assert!(error.is_bad_request() && error.to_string().contains(cause), "{error}");
    }
    assert!(Count::share(parameters, 3, 3).is_err());
}

#[test]
fn a_count_that_contradicts_itself_gives_no_answer() {
    let whole = shares(Parameters::for_shares(1 << 32).unwrap(), 1, &[cpu()]).remove(0);
    for (field, value) in [
        ("/parameters/y", 5.into()),
        ("/started/sweeps/3/start", 1.into()),
        ("/started/sweeps/0/left/end", u64::MAX.into()),
        ("/started/sweeps/1/tally/sum", "0".into()),
    ] {
        // With no checksum, as release 0.1.0 saved it.
        let mut json = serde_json::to_value(&whole).unwrap();
        json["checksum"].take();
        *json.pointer_mut(field).unwrap() = value;
        let merged = Count::merge(&[serde_json::from_value(json).unwrap()]);
        assert!(matches!(merged, Err(Error::Damaged | Error::Implausible(_))), "{field}");
    }
}

#[test]
fn devices_share_a_count_that_one_began() {
    let mut count = Count::new(Parameters::for_shares(X).unwrap());
    assert!(count.run(&cpu(), |_, _| Break(())).is_err());
    count.run_by(Crew { devices: &devices(), threads: None }, 0.0, |_, _| Continue(())).unwrap();
    assert_eq!(Count::merge(&[count]).unwrap(), PI_X);
}
