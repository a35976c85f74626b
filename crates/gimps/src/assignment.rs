//! What a work line asks for.

use std::fmt;

use dashu_int::UBig;
use residuum_primality::{Form, FormPrp};

/// One work line about 2^p − 1, or for a PRP test, P−1 or ECM about k·b^n + c.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// The word before `=`.
    pub keyword: Keyword,
    /// PrimeNet's name for the assignment.
    pub aid: Option<Aid>,
    /// p, or n.
    pub exponent: u64,
    /// The number, unless it is 2^p − 1.
    pub form: Option<Form>,
    /// The computation.
    pub task: Task,
    /// What the line says of earlier and wanted factoring.
    pub hints: Hints,
    /// The line, without the white space around it.
    pub text: String,
}

/// The keywords of Mersenne work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    /// A first Lucas–Lehmer test. A line that holds only an exponent is one too.
    Test,
    /// A first Lucas–Lehmer test, as Prime95's Advanced menu queues it.
    AdvancedTest,
    /// A Lucas–Lehmer test that repeats someone else's.
    DoubleCheck,
    /// A first probable-prime test.
    Prp,
    /// A probable-prime test that repeats someone else's.
    PrpDc,
    /// The certification of someone's proof.
    Cert,
    /// Trial factoring.
    Factor,
    /// P−1 factoring with given bounds.
    Pminus1,
    /// P−1 factoring with bounds left to the program.
    Pfactor,
    /// Factoring by elliptic curves.
    Ecm,
    /// The spelling of [`Ecm`](Self::Ecm) that PrimeNet sends.
    Ecm2,
}

impl Keyword {
    const NAMES: [(Self, &str); 11] = [
        (Self::Test, "test"),
        (Self::AdvancedTest, "advancedtest"),
        (Self::DoubleCheck, "doublecheck"),
        (Self::Prp, "prp"),
        (Self::PrpDc, "prpdc"),
        (Self::Cert, "cert"),
        (Self::Factor, "factor"),
        (Self::Pminus1, "pminus1"),
        (Self::Pfactor, "pfactor"),
        (Self::Ecm, "ecm"),
        (Self::Ecm2, "ecm2"),
    ];

    /// The keyword in lower case.
    pub fn name(self) -> &'static str {
        let entry = Self::NAMES.iter().find(|(keyword, _)| *keyword == self);
        entry.expect("every keyword has a name").1
    }

    pub(crate) fn named(word: &str) -> Option<Self> {
        Some(Self::NAMES.iter().find(|(_, name)| word.eq_ignore_ascii_case(name))?.0)
    }
}

/// An assignment id: 32 hex digits, not all zero, shown in upper case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Aid(pub(crate) u128);

impl fmt::Display for Aid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032X}", self.0)
    }
}

/// The computation that a job asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Task {
    /// The Lucas–Lehmer test.
    Ll,
    /// The base-3 probable-prime test: residue type 1, or type 5 when factors are known.
    Prp {
        /// The factors to divide out, in the line's order. Their product is a proper divisor of 2^p − 1.
        known_factors: Vec<UBig>,
    },
    /// Prime95's probable-prime test of a number that is no Mersenne number.
    FormPrp {
        /// The number, the base and the residue type.
        test: FormPrp,
        /// The factors to divide out, in the line's order.
        known_factors: Vec<UBig>,
    },
    /// Repeated squaring of a start value that the server supplies.
    Cert {
        /// How many squarings.
        squarings: u64,
    },
    /// Trial factoring from 2^`bits_done` to 2^`bits_to`.
    Factor {
        /// The bit level already searched.
        bits_done: u32,
        /// The bit level to reach.
        bits_to: u32,
    },
    /// Pollard's P−1 method.
    PMinus1 {
        /// The factors that are not to be reported again.
        known_factors: Vec<UBig>,
    },
    /// The elliptic curve method. The bounds are among the [`Hints`].
    Ecm {
        /// How many curves.
        curves: u64,
        /// The first curve's σ, if the curves are not random.
        sigma: Option<u64>,
        /// The factors that are not to be reported again.
        known_factors: Vec<UBig>,
    },
}

/// What a line says of earlier and wanted factoring. Each is `None` when the line leaves it out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hints {
    /// The bit level that trial factoring has reached.
    pub bits_done: Option<f64>,
    /// Whether P−1 was tried, on a Lucas–Lehmer line.
    pub pm1_done: Option<bool>,
    /// How many tests a factor would save; above 0, P−1 is still wanted.
    pub tests_saved: Option<f64>,
    /// The first bound of P−1 or ECM.
    pub b1: Option<u64>,
    /// The second bound of P−1 or ECM.
    pub b2: Option<u64>,
    /// Where stage 2 of P−1 begins.
    pub b2_start: Option<u64>,
}

impl Assignment {
    /// The factors that the line lists, in its order.
    pub fn known_factors(&self) -> &[UBig] {
        match &self.task {
            Task::Prp { known_factors }
            | Task::FormPrp { known_factors, .. }
            | Task::PMinus1 { known_factors }
            | Task::Ecm { known_factors, .. } => known_factors,
            Task::Ll | Task::Cert { .. } | Task::Factor { .. } => &[],
        }
    }

    /// The type of a PRP test's residue.
    pub fn residue_type(&self) -> Option<u8> {
        match &self.task {
            Task::Prp { known_factors } => Some(if known_factors.is_empty() { 1 } else { 5 }),
            Task::FormPrp { test, known_factors } => Some(test.residue_type_with(known_factors)),
            _ => None,
        }
    }

    /// The number, of either kind.
    pub fn number(&self) -> Form {
        self.form.unwrap_or(Form::mersenne(self.exponent))
    }

    /// About the bits of the number.
    pub fn bits(&self) -> u64 {
        self.form.map_or(self.exponent, |form| form.bits())
    }

    /// Whether the line repeats a test that has a result already, with which PrimeNet will compare it.
    pub fn is_double_check(&self) -> bool {
        matches!(self.keyword, Keyword::DoubleCheck | Keyword::PrpDc)
    }

    /// Whether two lines ask for the same computation, however they are spelled.
    pub fn is_same_work(&self, other: &Self) -> bool {
        (self.exponent, self.form) == (other.exponent, other.form)
            && match (&self.task, &other.task) {
                // Each Cert assignment has a start value of its own.
                (Task::Cert { .. }, _) if self.aid.zip(other.aid).is_some_and(|(a, b)| a != b) => {
                    false
                }
                (Task::Prp { .. }, Task::Prp { .. }) => {
                    self.sorted_factors() == other.sorted_factors()
                }
                (Task::FormPrp { .. } | Task::PMinus1 { .. } | Task::Ecm { .. }, _) => {
                    self.state_name() == other.state_name()
                }
                (ours, theirs) => ours == theirs,
            }
    }

    /// Whether the line asks for a primality test of 2^p − 1 or its cofactor.
    pub fn is_test(&self) -> bool {
        matches!(self.task, Task::Ll | Task::Prp { .. })
    }

    /// Whether the line asks for P−1 factoring before its test.
    pub fn wants_p_minus_1_first(&self) -> bool {
        match self.task {
            Task::Ll => self.hints.pm1_done == Some(false),
            Task::Prp { .. } => self.hints.tests_saved.is_some_and(|tests| tests > 0.0),
            _ => false,
        }
    }

    /// How many squarings a Cert asks for.
    pub(crate) fn cert_squarings(&self) -> Option<u64> {
        if let Task::Cert { squarings } = self.task { Some(squarings) } else { None }
    }

    /// The known factors in decimal, in an order that does not depend on the line's.
    pub(crate) fn sorted_factors(&self) -> Vec<String> {
        let mut factors: Vec<_> = self.known_factors().iter().map(UBig::to_string).collect();
        factors.sort();
        factors
    }

    /// The name of the folder for the job's checkpoints. Lines with the same work get the same name.
    pub(crate) fn state_name(&self) -> String {
        let p = self.form.map_or_else(|| self.exponent.to_string(), |form| form.file_name());
        let factors = || crc32fast::hash(self.sorted_factors().join(",").as_bytes());
        let [b1, b2] = [self.hints.b1, self.hints.b2].map(Option::unwrap_or_default);
        match self.task {
            Task::Ll => format!("ll-{p}"),
            Task::Prp { .. } if self.known_factors().is_empty() => format!("prp-{p}"),
            Task::Prp { .. } => format!("cofactor-{p}-{:08x}", factors()),
            Task::FormPrp { test, .. } => {
                format!("prp-{}-{:x}", test.file_name(self.known_factors()), factors())
            }
            Task::Cert { squarings } => format!("cert-{p}-{squarings}"),
            Task::Factor { bits_done, bits_to } => format!("factor-{p}-{bits_done}-{bits_to}"),
            Task::PMinus1 { .. } => {
                let start = self.hints.b2_start.filter(|&start| start > b1);
                let start = start.map(|start| format!("-{start}")).unwrap_or_default();
                format!("pminus1-{p}-{b1}-{b2}-{:x}{start}", factors())
            }
            Task::Ecm { curves, sigma, .. } => {
                // AutoPrimeNet may spell out the default B2.
                let b2 = if b2 == 0 { b1.saturating_mul(100) } else { b2 };
                format!("ecm-{p}-{b1}-{b2}-{curves}-{}-{:x}", sigma.unwrap_or(0), factors())
            }
        }
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.number();
        let cofactor = if self.known_factors().is_empty() { "" } else { " cofactor" };
        match &self.task {
            Task::Ll => write!(f, "LL {number}"),
            Task::Prp { .. } | Task::FormPrp { .. } => write!(f, "PRP {number}{cofactor}"),
            Task::Cert { .. } => write!(f, "Cert {number}"),
            Task::Factor { bits_done, bits_to } => {
                write!(f, "TF {number} from 2^{bits_done} to 2^{bits_to}")
            }
            Task::PMinus1 { .. } => write!(f, "P-1 {number}"),
            Task::Ecm { .. } => write!(f, "ECM {number}"),
        }
    }
}
