//! A finished job as the JSON line that PrimeNet takes.

use std::path::PathBuf;
use std::time::SystemTime;

use dashu_int::UBig;
use residuum_factor::smooth;
use serde::{Deserialize, Serialize};

use crate::assignment::{Assignment, Task};
use crate::smooth::SmoothFields;

/// The name on every result. It is ours: results never pose as another program's.
pub const PROGRAM_NAME: &str = "Residuum";

/// Whom results are credited to. A name that is not given is left out of them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Volunteer {
    /// The PrimeNet user name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The name of the computer.
    #[serde(skip_serializing_if = "Option::is_none")]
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

/// The errors that a job's checks caught.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErrorCounts {
    /// Failed Gerbicz checks.
    pub gerbicz: u64,
    /// Failed Jacobi checks.
    pub jacobi: u64,
    /// Round-off errors.
    pub round_off: u64,
    /// Residues that zeroed memory would give.
    pub zeroed: u64,
}

impl ErrorCounts {
    /// The count of errors of every kind.
    pub fn total(&self) -> u64 {
        [self.gerbicz, self.jacobi, self.round_off, self.zeroed]
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    /// Prime95's `error-code` (`inc_error_count` in commonb.c), in which each count saturates.
    fn code(&self) -> String {
        let code = self.jacobi.min(15) << 4
            | self.round_off.min(63) << 8
            | self.zeroed.min(1) << 14
            | self.gerbicz.min(15) << 20;
        format!("{code:08X}")
    }
}

/// UTC as results and logs write it: `2026-01-02 03:04:05`.
pub fn timestamp(time: SystemTime) -> String {
    // A board whose clock battery is flat can start before 1970, which `humantime` cannot print.
    let time = time.max(SystemTime::UNIX_EPOCH);
    humantime::format_rfc3339_seconds(time).to_string().replace('T', " ").replace('Z', "")
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct ResultLine {
    exponent: u64,
    worktype: &'static str,
    #[serde(flatten)]
    answer: AnswerFields,
    #[serde(flatten)]
    transform: Option<TransformFields>,
    program: Program,
    os: Os,
    timestamp: String,
    #[serde(flatten)]
    volunteer: Volunteer,
    #[serde(skip_serializing_if = "Option::is_none")]
    aid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checksum: Option<Checksum>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct TransformFields {
    fft_length: u64,
    shift_count: u64,
    error_code: String,
}

#[derive(Serialize)]
struct Checksum {
    version: u8,
    checksum: String,
}

impl ResultLine {
    /// mfaktc's checksum, which the servers require of trial factoring: the CRC-32 of sixteen fields.
    fn factoring_checksum(&self) -> Option<Checksum> {
        let AnswerFields::Factor { bitlo, bithi, factors, .. } = &self.answer else { return None };
        let Self { exponent, worktype, timestamp, os: Os { os, architecture }, .. } = self;
        let Program { name, version, kernel, details, .. } = &self.program;
        let (factors, kernel, details) = (factors.join(","), kernel.as_ref()?, details.as_ref()?);
        let text = format!(
            "{exponent};{worktype};{factors};;{bitlo};{bithi};1;;;\
             {name};{version};{kernel};{details};{os};{architecture};{timestamp}"
        );
        Some(Checksum { version: 1, checksum: format!("{:08X}", crc32fast::hash(text.as_bytes())) })
    }
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "kebab-case")]
enum AnswerFields {
    Ll {
        status: char,
        res64: String,
        errors: LlErrors,
    },
    Prp {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        known_factors: Vec<String>,
        status: char,
        res64: String,
        residue_type: u8,
        res2048: String,
        errors: PrpErrors,
        #[serde(skip_serializing_if = "Option::is_none")]
        proof: Option<ProofFields>,
    },
    Cert {
        sha3_hash: String,
        squarings: Option<u64>,
        errors: PrpErrors,
    },
    Factor {
        status: &'static str,
        bitlo: u32,
        bithi: u32,
        rangecomplete: bool,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        factors: Vec<String>,
    },
    Smooth(SmoothFields),
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct LlErrors {
    roundoff: u64,
    jacobi: u64,
}

#[derive(Serialize)]
struct PrpErrors {
    gerbicz: u64,
}

#[derive(Serialize)]
struct ProofFields {
    version: u8,
    power: u32,
    hashsize: u8,
    md5: String,
}

#[derive(Serialize)]
struct Program {
    name: &'static str,
    version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    port: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<String>,
}

#[derive(Serialize)]
struct Os {
    os: &'static str,
    architecture: &'static str,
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
        let (kernel, details) = match &self.answer {
            Answer::Factor { kernel, details, .. } => (Some(kernel.clone()), Some(details.clone())),
            _ => (None, None),
        };
        let mut line = ResultLine {
            exponent: job.exponent,
            worktype: match self.answer {
                Answer::Smooth(_) if job.is_test() => P_MINUS_1,
                _ => worktype(&job.task),
            },
            answer: self.answer_fields(job),
            transform: kernel.is_none().then(|| TransformFields {
                fft_length: self.fft_length,
                shift_count: self.shift,
                error_code: self.errors.code(),
            }),
            program: Program {
                name: PROGRAM_NAME,
                version: env!("CARGO_PKG_VERSION"),
                port,
                kernel,
                details,
            },
            os: Os { os, architecture: std::env::consts::ARCH },
            timestamp: timestamp(time),
            volunteer: volunteer.clone(),
            aid: job.aid.map(|aid| aid.to_string()),
            checksum: None,
        };
        line.checksum = line.factoring_checksum();
        serde_json::to_string(&line).expect("every key is a string")
    }

    fn answer_fields(&self, job: &Assignment) -> AnswerFields {
        let status = |is_prime| if is_prime { 'P' } else { 'C' };
        let errors = PrpErrors { gerbicz: self.errors.gerbicz };
        match &self.answer {
            Answer::Ll { is_prime, res64 } => AnswerFields::Ll {
                status: status(*is_prime),
                res64: format!("{res64:016x}"),
                errors: LlErrors { roundoff: self.errors.round_off, jacobi: self.errors.jacobi },
            },
            Answer::Prp { is_probable_prime, res64, res2048, proof } => AnswerFields::Prp {
                known_factors: job.known_factors().iter().map(ToString::to_string).collect(),
                status: status(*is_probable_prime),
                res64: format!("{res64:016x}"),
                residue_type: if job.known_factors().is_empty() { 1 } else { 5 },
                res2048: res2048.clone(),
                errors,
                proof: proof.as_ref().map(|proof| ProofFields {
                    version: 2,
                    power: proof.power,
                    hashsize: 64,
                    md5: proof.md5.clone(),
                }),
            },
            Answer::Cert { sha3_hash } => AnswerFields::Cert {
                sha3_hash: sha3_hash.clone(),
                squarings: job.cert_squarings(),
                errors,
            },
            Answer::Smooth(answer) => AnswerFields::Smooth(SmoothFields::new(answer, job)),
            Answer::Factor { factors, .. } => {
                let Task::Factor { bits_done: bitlo, bits_to: bithi } = job.task else {
                    panic!("{job} is not answered by trial factoring")
                };
                AnswerFields::Factor {
                    status: if factors.is_empty() { "NF" } else { "F" },
                    bitlo,
                    bithi,
                    rangecomplete: true,
                    factors: factors.iter().map(u128::to_string).collect(),
                }
            }
        }
    }
}

const P_MINUS_1: &str = "P-1";

fn worktype(task: &Task) -> &'static str {
    match task {
        Task::Ll => "LL",
        Task::Prp { .. } => "PRP-3",
        Task::Cert { .. } => "Cert",
        Task::Factor { .. } => "TF",
        Task::PMinus1 { .. } => P_MINUS_1,
        Task::Ecm { .. } => "ECM",
    }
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
        exponent: u64,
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
        && (is_factored || result.worktype == worktype(&job.task))
        && result.aid == aid.to_string()
}
