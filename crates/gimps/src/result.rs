//! A finished job as the JSON line that PrimeNet takes.

use std::path::PathBuf;
use std::time::SystemTime;

use dashu_int::UBig;
use residuum_factor::smooth;
use residuum_primality::{ErrorCounts, Form};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::assignment::{Assignment, Task};

/// The name on every result. It is ours: results never pose as another program's.
pub const PROGRAM_NAME: &str = "Residuum";

/// Whom results are credited to. A name that is not given is left out of them.
#[derive(Clone, Debug, Default)]
pub struct Volunteer {
    /// The PrimeNet user name.
    pub user: Option<String>,
    /// The name of the computer.
    pub computer: Option<String>,
}

/// What a finished job found, and how the run went.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The answer.
    pub answer: Answer,
    /// The length of the transform, in words.
    pub fft_length: u64,
    /// The residue's last shift.
    pub shift: u64,
    /// The errors met on the way.
    pub errors: ErrorCounts,
}

/// The answer to each kind of job.
#[derive(Clone, Debug)]
pub enum Answer {
    /// A Lucas–Lehmer test.
    Ll {
        /// Whether S(p−2) is zero.
        is_prime: bool,
        /// The low 64 bits of S(p−2).
        res64: u64,
    },
    /// A probable-prime test.
    Prp {
        /// The verdict, on the cofactor if the job has known factors.
        is_probable_prime: bool,
        /// The low 64 bits of 3^(M−1) mod M.
        res64: u64,
        /// The low 2048 bits of 3^(M−1) mod M, as 512 hex digits.
        res2048: String,
        /// The verified proof, if one was made.
        proof: Option<Proof>,
    },
    /// A certification.
    Cert {
        /// SHA3-256 of the last value, in hex with its bytes reversed.
        sha3_hash: String,
    },
    /// Trial factoring of a whole range. Its result reports no FFT length, shift or errors.
    Factor {
        /// The prime factors, in ascending order.
        factors: Vec<u128>,
        /// The kernels that ran.
        kernel: String,
        /// The device.
        details: String,
    },
    /// ECM, or P−1 for a line of its own or before a test.
    Smooth(smooth::Answer),
}

impl Answer {
    /// The factors that the job found.
    pub(crate) fn factors(&self) -> Vec<UBig> {
        match self {
            Self::Factor { factors, .. } => factors.iter().map(|&factor| factor.into()).collect(),
            Self::Smooth(answer) => answer.factors.clone(),
            _ => Vec::new(),
        }
    }
}

/// A verified proof that waits in its job's folder.
#[derive(Clone, Debug)]
pub struct Proof {
    /// The file, relative to the job's folder.
    pub file: PathBuf,
    /// The proof's power.
    pub power: u32,
    /// The MD5 of the whole file, in hex.
    pub md5: String,
}

/// Prime95's `error-code` (`inc_error_count` in commonb.c), in which each count saturates.
fn error_code(errors: ErrorCounts) -> String {
    // No `..`, so that a new kind of error cannot go unreported.
    let ErrorCounts { gerbicz, roundoff, zeroed, jacobi, mismatch } = errors;
    // Prime95 too counts a failed comparison of two chains with the Gerbicz errors.
    let gerbicz = gerbicz.saturating_add(mismatch);
    let code =
        jacobi.min(15) << 4 | roundoff.min(63) << 8 | zeroed.min(1) << 14 | gerbicz.min(15) << 20;
    format!("{code:08X}")
}

/// UTC as results and logs write it: `2026-01-02 03:04:05`.
pub fn timestamp(time: SystemTime) -> String {
    // A board whose clock battery is flat can start before 1970, which `humantime` cannot print.
    let time = time.max(SystemTime::UNIX_EPOCH);
    humantime::format_rfc3339_seconds(time).to_string().replace('T', " ").replace('Z', "")
}

/// A JSON object whose fields stay in the order in which they were put.
#[derive(Default)]
struct Object(Vec<(&'static str, Box<RawValue>)>);

impl Object {
    /// Adds a field, unless its value is `None` or an empty list.
    fn put(&mut self, name: &'static str, value: impl Serialize) -> &mut Self {
        let value = to_raw_value(&value).expect("every key is a string");
        if !matches!(value.get(), "null" | "[]") {
            self.0.push((name, value));
        }
        self
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl Outcome {
    /// The result of `job` as one line of JSON, without a line end.
    pub fn result_line(&self, job: &Assignment, volunteer: &Volunteer, time: SystemTime) -> String {
        // PrimeNet's numbers for the 64-bit systems.
        let (os, port) = match std::env::consts::OS {
            "windows" => ("Windows", Some(4)),
            "linux" => ("Linux", Some(8)),
            "macos" => ("macOS", Some(10)),
            other => (other, None),
        };
        let (version, architecture) = (env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
        let (exponent, timestamp) = (job.exponent, timestamp(time));
        let worktype = match self.answer {
            Answer::Smooth(_) if job.is_test() => P_MINUS_1.into(),
            _ => worktype(&job.task),
        };
        let (mut line, mut program, mut checksum) = (Object::default(), Object::default(), None);
        program.put("name", PROGRAM_NAME).put("version", version).put("port", port);
        match job.form {
            Some(Form { k, b, n, c }) => line.put("k", k).put("b", b).put("n", n).put("c", c),
            None => line.put("exponent", exponent),
        }
        .put("worktype", &worktype);
        self.put_answer(&mut line, job);
        if let Answer::Factor { factors, kernel, details } = &self.answer {
            program.put("kernel", kernel).put("details", details);
            // mfaktc's checksum, which the servers require: the CRC-32 of sixteen fields.
            let (factors, (bitlo, bithi)) = (decimals(factors).join(","), bit_range(job));
            let text = format!(
                "{exponent};{worktype};{factors};;{bitlo};{bithi};1;;;\
                 {PROGRAM_NAME};{version};{kernel};{details};{os};{architecture};{timestamp}"
            );
            let crc = format!("{:08X}", crc32fast::hash(text.as_bytes()));
            checksum.insert(Object::default()).put("version", 1).put("checksum", crc);
        } else {
            line.put("fft-length", self.fft_length)
                .put("shift-count", self.shift)
                .put("error-code", error_code(self.errors));
        }
        line.put("program", program)
            .put("os", Object::default().put("os", os).put("architecture", architecture))
            .put("timestamp", timestamp)
            .put("user", &volunteer.user)
            .put("computer", &volunteer.computer)
            .put("aid", job.aid.map(|aid| aid.to_string()))
            .put("checksum", checksum);
        serde_json::to_string(&line).expect("every key is a string")
    }

    fn put_answer(&self, line: &mut Object, job: &Assignment) {
        let primality = |is_prime: bool| if is_prime { "P" } else { "C" };
        let ErrorCounts { gerbicz, roundoff, jacobi, .. } = self.errors;
        match &self.answer {
            Answer::Ll { is_prime, res64 } => {
                line.put("status", primality(*is_prime)).put("res64", format!("{res64:016x}")).put(
                    "errors",
                    Object::default().put("Roundoff", roundoff).put("Jacobi", jacobi),
                );
            }
            Answer::Prp { is_probable_prime, res64, res2048, proof } => {
                line.put("known-factors", decimals(job.known_factors()))
                    .put("status", primality(*is_probable_prime))
                    .put("res64", format!("{res64:016x}"))
                    .put("residue-type", job.residue_type())
                    .put("res2048", res2048)
                    .put("errors", Object::default().put("gerbicz", gerbicz));
                if let Some(Proof { power, md5, .. }) = proof {
                    let mut proof = Object::default();
                    proof.put("version", 2).put("power", power).put("hashsize", 64).put("md5", md5);
                    line.put("proof", proof);
                }
            }
            Answer::Cert { sha3_hash } => {
                line.put("sha3-hash", sha3_hash)
                    .put("squarings", job.cert_squarings())
                    .put("errors", Object::default().put("gerbicz", gerbicz));
            }
            Answer::Factor { factors, .. } => {
                let (bitlo, bithi) = bit_range(job);
                line.put("status", if factors.is_empty() { "NF" } else { "F" })
                    .put("bitlo", bitlo)
                    .put("bithi", bithi)
                    .put("rangecomplete", true)
                    .put("factors", decimals(factors));
            }
            Answer::Smooth(answer) => put_smooth_answer(line, answer, job),
        }
    }
}

/// Adds the fields of a result of P−1 or ECM, as Prime95 has them.
fn put_smooth_answer(line: &mut Object, answer: &smooth::Answer, job: &Assignment) {
    let is_ecm = matches!(job.task, Task::Ecm { .. });
    line.put("status", if answer.factors.is_empty() { "NF" } else { "F" })
        .put("factors", decimals(&answer.factors))
        .put("b1", answer.b1)
        .put("b2", (is_ecm || answer.b2 > answer.b1).then_some(answer.b2));
    if is_ecm {
        line.put("curves", answer.curves).put("stage", answer.stage());
    } else if let Some(shape) = answer.stage2 {
        line.put("d", shape.step);
        if let Some([first, second]) = shape.polynomials {
            line.put("poly1-size", first).put("poly2-size", second);
            line.put("stage2-fft-length", shape.words);
        }
    }
    line.put("sigma", answer.sigma).put("known-factors", decimals(job.known_factors()));
}

fn decimals(numbers: &[impl ToString]) -> Vec<String> {
    numbers.iter().map(ToString::to_string).collect()
}

fn bit_range(job: &Assignment) -> (u32, u32) {
    match job.task {
        Task::Factor { bits_done, bits_to } => (bits_done, bits_to),
        _ => panic!("{job} is not answered by trial factoring"),
    }
}

const P_MINUS_1: &str = "P-1";

fn worktype(task: &Task) -> String {
    let name = match task {
        Task::FormPrp { test, .. } => return format!("PRP-{}", test.base),
        Task::Ll => "LL",
        Task::Prp { .. } => "PRP-3",
        Task::Cert { .. } => "Cert",
        Task::Factor { .. } => "TF",
        Task::PMinus1 { .. } => P_MINUS_1,
        Task::Ecm { .. } => "ECM",
    };
    name.to_owned()
}

/// Whether `line` is our own result for the assignment `job`. A job with no AID has none: a user who
/// queues it again means it to run again.
pub(crate) fn answers_assignment(line: &[u8], job: &Assignment) -> bool {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Identity {
        aid: String,
        #[serde(alias = "n")]
        exponent: u64,
        k: Option<u64>,
        b: Option<u64>,
        c: Option<i64>,
        residue_type: Option<u8>,
        worktype: String,
        #[serde(default)]
        known_factors: Vec<String>,
        #[serde(default)]
        factors: Vec<String>,
        b1: Option<u64>,
        squarings: Option<u64>,
        bitlo: Option<u32>,
        bithi: Option<u32>,
        program: Named,
    }
    let Some(aid) = job.aid else { return false };
    let Ok(mut result) = serde_json::from_slice::<Identity>(line) else { return false };
    result.known_factors.sort();
    let is_same_task = match job.task {
        Task::Ll | Task::Prp { .. } => result.known_factors == job.sorted_factors(),
        Task::FormPrp { .. } => {
            (result.known_factors, result.residue_type)
                == (job.sorted_factors(), job.residue_type())
        }
        Task::Cert { squarings } => result.squarings == Some(squarings),
        // One factoring assignment can have many results, each for a range of its own.
        Task::Factor { bits_done, bits_to } => {
            result.bitlo.zip(result.bithi) == Some((bits_done, bits_to))
        }
        Task::PMinus1 { .. } | Task::Ecm { .. } => {
            job.hints.b1.is_none_or(|b1| result.b1 == Some(b1))
        }
    };
    // A factor from the P−1 before a test answers the test's assignment.
    let is_factored = job.is_test() && result.worktype == P_MINUS_1 && !result.factors.is_empty();
    is_same_task
        && result.program.name == PROGRAM_NAME
        && result.exponent == job.exponent
        && result.k.zip(result.b).zip(result.c) == job.form.map(|it| ((it.k, it.b), it.c))
        && (is_factored || result.worktype == worktype(&job.task))
        && result.aid == aid.to_string()
}
