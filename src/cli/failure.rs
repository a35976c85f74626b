//! The ways in which a command can end without its answer, and their exit statuses.

use residuum::{bigint, device, factor, mersenne, ntt, primes, transform, word};
use residuum_device::Classify;

use super::console::Console;

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Why a command ended without its answer, with the message for the user.
#[derive(Debug)]
pub enum Failure {
    /// A run or a verification failed.
    Failed(String),
    /// The usage or the input is bad.
    BadRequest(String),
    /// A signal or the time limit stopped the run.
    Stopped(String),
}

impl Failure {
    pub fn message(&self) -> &str {
        let (Self::Failed(message) | Self::BadRequest(message) | Self::Stopped(message)) = self;
        message
    }

    /// Tells the user, and gives the exit status.
    pub fn report(self, console: &Console) -> u8 {
        let (status, message) = match self {
            Self::Failed(message) => (1, format!("error: {message}")),
            Self::BadRequest(message) => (2, format!("error: {message}")),
            // EX_TEMPFAIL of sysexits.h: try again later.
            Self::Stopped(message) => (75, message),
        };
        console.note(message);
        status
    }
}

impl From<mersenne::Error> for Failure {
    fn from(error: mersenne::Error) -> Self {
        match error {
            mersenne::Error::Stopped => Self::Stopped(error.to_string()),
            _ if error.is_bad_request() => Self::BadRequest(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<transform::Error> for Failure {
    fn from(error: transform::Error) -> Self {
        mersenne::Error::from(error).into()
    }
}

impl From<factor::Error> for Failure {
    fn from(error: factor::Error) -> Self {
        match error {
            factor::Error::Stopped => Self::Stopped(error.to_string()),
            _ if error.is_bad_request() => Self::BadRequest(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<factor::JobError> for Failure {
    fn from(error: factor::JobError) -> Self {
        match error {
            factor::JobError::Search(error) => error.into(),
            factor::JobError::Common(error) => error.into(),
            factor::JobError::Shares(_) => Self::BadRequest(error.to_string()),
        }
    }
}

impl From<primes::Error> for Failure {
    fn from(error: primes::Error) -> Self {
        match error {
            _ if error.is_bad_request() => Self::BadRequest(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<primes::JobError> for Failure {
    fn from(error: primes::JobError) -> Self {
        match error {
            primes::JobError::Count(error) => error.into(),
            primes::JobError::Common(error) => error.into(),
            primes::JobError::Shares(_) => Self::BadRequest(error.to_string()),
            primes::JobError::Disagreement(..) => Self::Failed(error.to_string()),
        }
    }
}

impl From<residuum_job::Error> for Failure {
    fn from(error: residuum_job::Error) -> Self {
        let kind = if error.is_bad_request() { Self::BadRequest } else { Self::Failed };
        kind(error.to_string())
    }
}

impl From<bigint::Error> for Failure {
    fn from(error: bigint::Error) -> Self {
        match error {
            bigint::Error::Stopped => Self::Stopped(error.to_string()),
            _ if error.is_bad_request() => Self::BadRequest(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<device::Error> for Failure {
    fn from(error: device::Error) -> Self {
        match error {
            _ if error.is_bad_request() => Self::BadRequest(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<ntt::Error> for Failure {
    fn from(error: ntt::Error) -> Self {
        match error {
            _ if error.is_bad_request() => Self::BadRequest(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<word::Error> for Failure {
    fn from(error: word::Error) -> Self {
        match error {
            word::Error::Device(error) => error.into(),
            _ => Self::BadRequest(error.to_string()),
        }
    }
}
