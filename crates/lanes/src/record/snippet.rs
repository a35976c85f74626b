//! Recorded arithmetic as C statements, for a function that somebody else declares.

use super::builder::{self, Handle};
use super::{Dialect, Element, Val};
use crate::print;

/// Ties a recording's operands and results to the C around it.
#[derive(Default)]
pub struct Snippet {
    inputs: Vec<String>,
    outputs: Vec<String>,
    results: Vec<Handle>,
}

impl Snippet {
    /// Records `body`, which may use the lane traits and nothing else, as indented statements.
    ///
    /// Their local variables all start with `t` and a digit. Integers are unsigned. In OpenCL the caller
    /// must turn `FP_CONTRACT` off.
    pub fn record(dialect: Dialect, body: impl FnOnce(&mut Self)) -> String {
        let mut snippet = Self::default();
        let (routine, _) = builder::record(
            "snippet",
            None,
            Box::new(|| {
                body(&mut snippet);
                std::mem::take(&mut snippet.results)
            }),
        );
        print::snippet(&routine, dialect, &snippet.inputs, &snippet.outputs)
    }

    /// The value of a C variable, or of a member of one.
    pub fn input<T: Element>(&mut self, variable: String) -> Val<T> {
        self.inputs.push(variable);
        Val::new(builder::with(|builder| builder.parameter(T::TYPE)))
    }

    /// Assigns `value` to an lvalue, after all the arithmetic.
    pub fn output<T: Element>(&mut self, lvalue: String, value: Val<T>) {
        self.outputs.push(lvalue);
        self.results.push(value.handle());
    }
}
