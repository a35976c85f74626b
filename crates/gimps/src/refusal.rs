//! Why a work line is not a job.

/// Why a line is for another program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Foreign {
    #[error("the number is not of the form 2^p-1, as a Cert needs")]
    NotMersenne,
    #[error("it asks for PRP base {0}, and Mersenne numbers are tested in base 3")]
    Base(u64),
    #[error("it asks for residue type {0}, and Mersenne numbers have types 1 and 5")]
    ResidueType(u64),
    #[error("it asks for residue type 1 with known factors, and cofactors are tested with type 5")]
    TypeOneWithFactors,
}

/// What is wrong with a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Mistake {
    #[error(
        "the text encoding changes here, as when `>>` adds UTF-16 to UTF-8 or the reverse, so the \
         rest is not read: retype it and save the file as UTF-8"
    )]
    MixedEncodings,
    #[error("it holds a zero byte: retype the line, and save the file as UTF-8")]
    ZeroByte,
    #[error("it holds two jobs, or a stray '=': put each job on a line of its own")]
    JoinedLines,
    #[error("\"{0}\" has no '='; a comment starts with # or ;")]
    NoKeyword(String),
    #[error("\"{0}\" is not a kind of work")]
    UnknownKeyword(String),
    #[error("the assignment id \"{0}\" is not 32 hex digits")]
    Aid(String),
    #[error("the fields do not fit {0}")]
    Shape(&'static str),
    #[error("known factors go last, after a comma, in one pair of straight double quotes")]
    Quotes,
    #[error("{name} is \"{text}\", but must be {wanted}")]
    Field { name: &'static str, text: String, wanted: &'static str },
    #[error("the exponent {0} is not prime")]
    CompositeExponent(u64),
    #[error("there is nothing between 2^{0} and 2^{1}")]
    EmptyRange(u32, u32),
    #[error("{text} is not a factor of M{exponent}")]
    NotAFactor { text: String, exponent: u64 },
    #[error("the product of the known factors is not a proper divisor of M{0}")]
    FactorProduct(u64),
    #[error("{0}")]
    Form(String),
}

/// Why a line is not a job. It lets `?` carry either kind of reason.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) enum Refusal {
    Foreign(#[from] Foreign),
    Bad(#[from] Mistake),
}
