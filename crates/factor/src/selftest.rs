//! Every kernel against a known divisor.

use fastrand::Rng;
use residuum_device::Device;

use crate::level::{Batch, CLASSES, Level};
use crate::{Error, Fault, Method, Result, Search, distrust, member};

/// Exponents and divisors from the records of GIMPS, which reach each width of each method.
pub(crate) const KNOWN: [(u64, u128); 7] = [
    (67, 761_838_257_287),
    (60_004_979, 114_230_660_174_396_399),
    (55_016_293, 67_976_100_931_011_032_161),
    (51_703_507, 92_214_280_064_374_038_353_417),
    (53_088_883, 639_385_365_905_243_997_607_657),
    (51_248_731, 447_617_166_462_965_529_991_461_433),
    (86_776_913, 37_703_146_331_648_091_398_500_317_049),
];

/// Has each method find a known divisor under audit, and tells `report` the method, the divisor's
/// length and the outcome. Fails if the device does.
pub fn selftest(device: &Device, mut report: impl FnMut(Method, u32, Result<()>)) -> Result<()> {
    let mut backend = member::open(device, false)?;
    for (exponent, q) in KNOWN {
        let (level, batch) = around(exponent, q, 1 << 16);
        let mut methods = backend.methods.clone();
        methods.retain(|method| method.bits().contains(&level.bits));
        for (&method, loaded) in methods.iter().zip((backend.load)(&level, &methods, false)?) {
            let missed = Error::Audit { method, fault: Fault::MissedPlant { q } };
            let found = loaded.and_then(|kernel| kernel.search(0, &batch, &mut Rng::new()));
            let outcome = found.and_then(|found| found.contains(&q).then_some(()).ok_or(missed));
            report(method, level.bits, outcome.inspect_err(|error| distrust::note(device, error)));
        }
    }
    Ok(())
}

/// The level of q, cut down to `reach` candidates of each class on either side, and q's class in it.
pub(crate) fn around(exponent: u64, q: u128, reach: u128) -> (Level, Batch) {
    let (k, reach) = (q / u128::from(2 * exponent), reach * u128::from(CLASSES));
    let search = Search::multipliers(exponent, k.saturating_sub(reach), k + reach);
    let level = search.ok().and_then(|it| it.levels().find(|it| it.multipliers.contains(&k)));
    let level = level.expect("q is a candidate, and far from the limit");
    let mut cursor = level.cursor(0);
    let mut classes = std::iter::from_fn(|| Some(cursor.take(Batch::MAX_LEN)?.1));
    let class = classes.find(|class| q.abs_diff(class.first).is_multiple_of(class.step.into()));
    (level, class.expect("a divisor lies in an open class"))
}
