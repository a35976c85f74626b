//! Named functions from values to values.

use std::marker::PhantomData;
use std::sync::Arc;

use super::builder::{self, Handle};
use super::ir::{Routine, Statement, Type};
use super::{Gpu, Val, ValueType};

/// The arguments or results of a [`Function`]: a [`Val`], or arrays and tuples of them.
pub trait Values: Sized {
    /// Builds the values in order, asking `next` for each.
    #[doc(hidden)]
    fn build(next: &mut dyn FnMut(Type) -> Handle) -> Self;
    /// Appends the values in the same order.
    #[doc(hidden)]
    fn flatten(self, handles: &mut Vec<Handle>);
}

impl<T: ValueType> Values for Val<T> {
    fn build(next: &mut dyn FnMut(Type) -> Handle) -> Self {
        Val::new(next(T::TYPE))
    }
    fn flatten(self, handles: &mut Vec<Handle>) {
        handles.push(self.handle());
    }
}

impl<V: Values, const N: usize> Values for [V; N] {
    fn build(next: &mut dyn FnMut(Type) -> Handle) -> Self {
        std::array::from_fn(|_| V::build(next))
    }
    fn flatten(self, handles: &mut Vec<Handle>) {
        self.into_iter().for_each(|values| values.flatten(handles));
    }
}

macro_rules! tuple {
    ($($member:ident $index:tt),*) => {
        impl<$($member: Values),*> Values for ($($member,)*) {
            fn build(next: &mut dyn FnMut(Type) -> Handle) -> Self {
                ($($member::build(next),)*)
            }
            fn flatten(self, handles: &mut Vec<Handle>) {
                $(self.$index.flatten(handles);)*
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);

fn flattened(values: impl Values) -> Vec<Handle> {
    let mut handles = Vec::new();
    values.flatten(&mut handles);
    handles
}

/// A function, recorded once for any number of kernels. It keeps its name in C; PTX has it in line.
///
/// It may branch, loop and call other functions, but has no memory and no barriers.
#[derive(Clone, Debug)]
pub struct Function<Arguments, Results> {
    routine: Arc<Routine>,
    signature: PhantomData<fn(Arguments) -> Results>,
}

impl<Arguments: Values, Results: Values> Function<Arguments, Results> {
    /// Records `body`. `name` must be an identifier that OpenCL C has not taken.
    pub fn record(name: &str, body: impl FnOnce(Gpu, Arguments) -> Results) -> Self {
        let (routine, _) = builder::record(name, None, Box::new(|| {
            let arguments = builder::with(|b| Arguments::build(&mut |ty| b.parameter(ty)));
            flattened(body(Gpu, arguments))
        }));
        Function { routine: Arc::new(routine), signature: PhantomData }
    }

    /// Records a call.
    pub fn call(&self, arguments: Arguments) -> Results {
        builder::with(|builder| {
            let arguments = builder.operands(&flattened(arguments));
            let mut results = Vec::new();
            let values = Results::build(&mut |ty| {
                let result = builder.fresh(ty);
                results.push(result);
                builder.handle(result)
            });
            builder.push(Statement::Call { results, callee: self.routine.clone(), arguments });
            values
        })
    }
}
