//! What a result must say, from the definitions and an independent big-integer library.

use num_bigint::BigUint;
use serde_json::Value;

fn mersenne(p: u64) -> BigUint {
    (BigUint::from(1u8) << p) - 1u8
}

/// The start value 3, as the bytes of `M1009.cert`.
pub fn cert_start() -> Vec<u8> {
    [vec![3], vec![0; 126]].concat()
}

/// PrimeNet's hash of that value after 500 squarings.
const CERT_HASH: &str = "990b145557c1ba225644139f8bac38ee157ca1eece93967a68e7433b702c17bf";

/// Checks every field that the mathematics fixes.
pub fn assert_right(result: &Value) {
    let p = result["exponent"].as_u64().unwrap();
    let (number, three) = (mersenne(p), BigUint::from(3u8));
    let (residue, is_prime) = match result["worktype"].as_str().unwrap() {
        "Cert" => return assert_eq!(result["sha3-hash"], CERT_HASH),
        "LL" => {
            let last = (2..p).fold(BigUint::from(4u8), |s, _| (&s * &s + &number - 2u8) % &number);
            let is_prime = last == BigUint::ZERO;
            (last, is_prime)
        }
        "PRP-3" => {
            let factors = result["known-factors"].as_array().into_iter().flatten();
            let known: BigUint =
                factors.map(|f| f.as_str().unwrap().parse::<BigUint>().unwrap()).product();
            let cofactor = &number / known;
            let residue = three.modpow(&(&number - 1u8), &number);
            assert_eq!(
                result["res2048"],
                format!("{:0512x}", &residue & mersenne(2048)),
                "{result}"
            );
            (residue, three.modpow(&(&cofactor - 1u8), &cofactor) == BigUint::from(1u8))
        }
        other => panic!("unknown worktype {other}"),
    };
    assert_eq!(result["res64"], format!("{:016x}", residue & mersenne(64)), "{result}");
    assert_eq!(result["status"], if is_prime { "P" } else { "C" }, "{result}");
}
