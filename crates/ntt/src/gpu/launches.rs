//! Which kernels do each operation, and from which buffer to which.

use super::layout::{Pass, PassLayout};
use crate::problem::{Operation, Problem};

/// The threads of a kernel that has no tile: a square of 16 by 16, when it reorders.
pub(super) const PLAIN_THREADS: u32 = 256;
/// The values that a thread of a pointwise kernel takes, so that several loads are in flight.
pub(super) const PLAIN_VALUES: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum KernelKind {
    /// One pass, by its place from the top.
    Forward(usize),
    Inverse(usize),
    /// The row pass of a convolution: forward, the pointwise product, and inverse.
    Convolve,
    Multiply,
    Lift,
    ToNatural,
    FromNatural,
}

impl KernelKind {
    pub(super) fn pass(self, layout: &PassLayout) -> Option<&Pass> {
        match self {
            Self::Forward(index) | Self::Inverse(index) => layout.passes.get(index),
            Self::Convolve => layout.passes.last(),
            _ => None,
        }
    }

    /// The values that one block takes.
    pub(super) fn block_values(self, problem: &Problem, layout: &PassLayout) -> usize {
        let each = match (self.pass(layout), self) {
            (Some(pass), _) => pass.tile.length * pass.tile.width * layout.members,
            (None, Self::Multiply | Self::Lift) => PLAIN_THREADS * PLAIN_VALUES,
            (None, _) => PLAIN_THREADS * problem.odd as u32,
        };
        each as usize
    }

    pub(super) fn name(self) -> String {
        match self {
            Self::Forward(index) => format!("ntt_forward_{index}"),
            Self::Inverse(index) => format!("ntt_inverse_{index}"),
            Self::Convolve => "ntt_convolve".into(),
            Self::Multiply => "ntt_multiply".into(),
            Self::Lift => "ntt_lift".into(),
            Self::ToNatural => "ntt_to_natural".into(),
            Self::FromNatural => "ntt_from_natural".into(),
        }
    }
}

/// Which of an operation's buffers a kernel reads or writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Data,
    Other,
    Scratch,
}

/// The kernels of an operation in order, each with its source and its target.
pub(crate) fn calls(
    problem: &Problem,
    layout: &PassLayout,
    operation: Operation,
) -> Vec<(KernelKind, Place, Place)> {
    use KernelKind::*;
    use Place::*;
    let passes = layout.passes.len();
    // The first forward pass and the last inverse pass may move the values as they go.
    let forward = |passes, from, to| {
        (0..passes).map(move |pass| (Forward(pass), if pass == 0 { from } else { to }, to))
    };
    let inverse = |passes, from| {
        (0..passes)
            .rev()
            .map(move |pass| (Inverse(pass), from, if pass == 0 { Data } else { from }))
    };
    match operation {
        Operation::Forward if problem.reorders() => {
            forward(passes, Data, Scratch).chain([(ToNatural, Scratch, Data)]).collect()
        }
        Operation::Forward => forward(passes, Data, Data).collect(),
        Operation::Inverse if problem.reorders() => {
            [(FromNatural, Data, Scratch)].into_iter().chain(inverse(passes, Scratch)).collect()
        }
        Operation::Inverse => inverse(passes, Data).collect(),
        Operation::Convolve if passes > 0 => forward(passes, Other, Scratch)
            .chain(forward(passes - 1, Data, Data))
            .chain([(Convolve, Data, Data)])
            .chain(inverse(passes - 1, Data))
            .collect(),
        Operation::Convolve | Operation::Multiply => vec![(Multiply, Data, Data)],
        Operation::Lift(_) => vec![(Lift, Data, Data)],
    }
}
