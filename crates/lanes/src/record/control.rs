//! Branches, loops and variables that exist on the device.

use super::builder;
use super::ir::{Op, Statement};
use super::{Gpu, Val, ValueType};
use crate::{Number, U32Lanes};

/// A variable: the way to carry a value out of a branch or round a loop.
#[derive(Clone, Copy, Debug)]
pub struct Var<T>(Val<T>);

impl<T: ValueType> Var<T> {
    /// The present value, which a later [`set`](Self::set) leaves alone.
    #[inline(never)]
    pub fn get(self) -> Val<T> {
        Val::compute(Op::Copy, &[self.0.handle()])
    }

    /// Replaces the value.
    #[inline(never)]
    pub fn set(self, value: Val<T>) {
        builder::with(|builder| {
            let variable = builder.register(self.0.handle());
            builder.push(Statement::Set { variable, value: builder.operand(value.handle()) });
        });
    }
}

impl Gpu {
    /// A new variable for each thread.
    #[inline(never)]
    pub fn variable<T: ValueType>(self, initial: Val<T>) -> Var<T> {
        Var(Val::compute(Op::Copy, &[initial.handle()]))
    }

    /// Runs `then` in the threads where `condition` holds.
    pub fn when(self, condition: Val<bool>, then: impl FnOnce()) {
        self.either(condition, then, || {});
    }

    /// Runs `then` where `condition` holds, and `otherwise` elsewhere.
    ///
    /// A constant condition records only the side that it takes, in line.
    pub fn either(self, condition: Val<bool>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        branch(condition, Box::new(then), Box::new(otherwise));
    }

    /// Runs `body` on `start`, `start + step` and so on below `end`. The loop is not unrolled.
    pub fn repeat(self, start: Val<u32>, end: Val<u32>, step: u32, body: impl FnOnce(Val<u32>)) {
        counted_loop(start, end, step, Box::new(body));
    }

    /// Runs `body` for as long as `condition`, evaluated before each round, holds.
    pub fn repeat_while(self, condition: impl FnOnce() -> Val<bool>, body: impl FnOnce()) {
        record_loop(|| {
            break_unless(condition());
            body();
        });
    }
}

// The bodies are boxed so that these functions are compiled once, not for every closure.
fn branch(condition: Val<bool>, then: Box<dyn FnOnce() + '_>, otherwise: Box<dyn FnOnce() + '_>) {
    match condition.constant() {
        Some(true) => then(),
        Some(false) => otherwise(),
        None => {
            let (then, otherwise) = (builder::scoped(then), builder::scoped(otherwise));
            builder::with(|builder| {
                let condition = builder.operand(condition.handle());
                builder.push(Statement::If { condition, then, otherwise });
            });
        }
    }
}

fn counted_loop(start: Val<u32>, end: Val<u32>, step: u32, body: Box<dyn FnOnce(Val<u32>) + '_>) {
    assert!(step > 0, "a kernel's loop has a step of zero");
    Gpu.when(start.less(end), || {
        let counter = Gpu.variable(start);
        // The test is i < end − step, since i + step may wrap.
        let last = end.max(step.into()) - step;
        record_loop(|| {
            let index = counter.get();
            body(index);
            counter.set(index + step);
            break_unless(index.less(last));
        });
    });
}

pub(super) fn iterate(state: &mut [Val<u32>], step: &mut dyn FnMut(&mut [Val<u32>]) -> Val<bool>) {
    let variables: Vec<_> = state.iter().map(|&value| Gpu.variable(value)).collect();
    let read = || variables.iter().map(|variable| variable.get()).collect::<Vec<_>>();
    record_loop(|| {
        let mut values = read();
        let again = step(&mut values);
        variables.iter().zip(values).for_each(|(variable, value)| variable.set(value));
        break_unless(again);
    });
    state.copy_from_slice(&read());
}

fn record_loop(body: impl FnOnce()) {
    let body = builder::scoped(body);
    builder::with(|builder| builder.push(Statement::Loop(body)));
}

fn break_unless(condition: Val<bool>) {
    builder::with(|builder| {
        builder.push(Statement::BreakUnless(builder.operand(condition.handle())))
    });
}
