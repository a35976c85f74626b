//! Named operations: what batches run and headers hold.

use residuum_lanes::record::{Gpu, Val};
use residuum_lanes::{Lanes, Scalar};

use crate::value::{Shape, Sink, Source, Value};

/// A value on the host.
pub type Host<V> = <V as Value>::On<Scalar>;

/// A function from lanes to lanes. This crate's are in [`ops`](crate::ops); implement the trait to
/// run one of your own in a [`Batch`](crate::Batch).
pub trait Operation: 'static {
    /// The operand, or a tuple of them.
    type Input: Value;
    /// The result, or a tuple of them.
    type Output: Value;

    /// What the operation takes and returns.
    const DOC: &'static str;
    /// The names of the operands.
    const PARAMETERS: &'static [&'static str];
    /// The names of the results.
    const RESULTS: &'static [&'static str];

    /// The name in C, less the prefix: a letter, then letters, digits and underscores.
    fn name() -> String;
    /// Whether the operands are in range.
    fn accepts(input: Host<Self::Input>) -> bool;
    /// The arithmetic. Mark it, and all that it calls, `#[inline(always)]`.
    fn apply<L: Lanes>(
        lanes: L,
        input: <Self::Input as Value>::On<L>,
    ) -> <Self::Output as Value>::On<L>;
}

/// Reads operands, applies `O`, and writes the results.
#[inline(always)]
pub fn evaluate<O: Operation, L: Lanes>(
    lanes: L,
    source: &mut (impl Source<L> + ?Sized),
    sink: &mut (impl Sink<L> + ?Sized),
) {
    O::Output::write(lanes, O::apply(lanes, O::Input::read(lanes, source)), sink);
}

/// An [`Operation`] as data, ready to be recorded for a GPU.
#[derive(Clone)]
pub struct Recipe {
    /// See [`Operation::name`].
    pub name: String,
    /// See [`Operation::DOC`].
    pub doc: &'static str,
    /// The operands, with their names.
    pub parameters: Vec<(&'static str, Shape)>,
    /// The results, with their names.
    pub results: Vec<(&'static str, Shape)>,
    /// The limbs of all operands, and of all results.
    pub limbs: [usize; 2],
    pub(crate) record: fn(&mut dyn Source<Gpu>, &mut dyn Sink<Gpu>),
}

impl Recipe {
    /// The recipe of `O`.
    pub fn of<O: Operation>() -> Self {
        Self {
            name: O::name(),
            doc: O::DOC,
            parameters: named(O::PARAMETERS, O::Input::shape()),
            results: named(O::RESULTS, O::Output::shape()),
            limbs: [O::Input::LIMBS, O::Output::LIMBS],
            record: |source, sink| evaluate::<O, Gpu>(Gpu, source, sink),
        }
    }

    /// Records the operation on the limbs of its operands, and gives the limbs of its results.
    pub fn record(&self, operands: &[Val<u32>]) -> Vec<Val<u32>> {
        let mut results = vec![Val::from(0); self.limbs[1]];
        (self.record)(&mut operands.iter(), &mut results.iter_mut());
        results
    }
}

fn named(names: &[&'static str], shape: Shape) -> Vec<(&'static str, Shape)> {
    let shapes = match shape {
        Shape::Tuple(shapes) => shapes,
        single => vec![single],
    };
    names.iter().copied().zip(shapes).collect()
}

/// Something to do with each operation of a family.
pub trait Visitor {
    /// Visits `O`.
    fn visit<O: Operation>(&mut self);
}

impl Visitor for Vec<Recipe> {
    fn visit<O: Operation>(&mut self) {
        self.push(Recipe::of::<O>());
    }
}

/// Defines a family of operations with one generic parameter, and a function that visits them.
///
/// An entry is: doc, type, name, operands, results, an optional range, and the arithmetic.
macro_rules! operations {
    (
        $(#[$family_doc:meta])*
        $visibility:vis fn $family:ident $generics:tt $argument:ident $marker:ty, $width:expr, |$lanes:ident|;
        $(
            $(#[doc = $doc:literal])+
            $type:ident $name:literal $parameters:tt -> $results:tt
            $(where [$accepts:expr])? => $body:expr;
        )+
    ) => {
        $(operations! {
            @one $visibility $generics $argument $marker, $width, $lanes,
            concat!($($doc),+), $type $name $parameters $results [$($accepts)?] $body
        })+
        operations! {
            @family [$(#[$family_doc])*] $visibility $family $generics $argument $($type)+
        }
    };
    (@family [$($attribute:tt)*] $visibility:vis $family:ident [$($generics:tt)*] $argument:ident
     $($type:ident)+) => {
        $($attribute)*
        $visibility fn $family<$($generics)*>(visitor: &mut impl $crate::operation::Visitor) {
            $(visitor.visit::<$type<$argument>>();)+
        }
    };
    (@one $visibility:vis [$($generics:tt)*] $argument:ident $marker:ty,
     $width:expr, $lanes:ident, $doc:expr, $type:ident $name:literal
     ($($parameter:ident: $input:ty),+) ($($result:ident: $output:ty),+) [$($accepts:expr)?]
     $body:expr) => {
        #[doc = $doc]
        #[doc = concat!("\n\nOperands: `", stringify!($($parameter),+), "`.")]
        $visibility struct $type<$($generics)*>(std::marker::PhantomData<$marker>);

        #[allow(unused_parens, unused_variables, reason = "entries differ in what they use")]
        impl<$($generics)*> $crate::operation::Operation for $type<$argument> {
            type Input = ($($input),+);
            type Output = ($($output),+);

            const DOC: &'static str = $doc.trim_ascii_start();
            const PARAMETERS: &'static [&'static str] = &[$(stringify!($parameter)),+];
            const RESULTS: &'static [&'static str] = &[$(stringify!($result)),+];

            fn name() -> String {
                format!($name, $width)
            }
            fn accepts(($($parameter),+): $crate::operation::Host<Self::Input>) -> bool {
                true $(&& $accepts)?
            }
            #[inline(always)]
            fn apply<L: residuum_lanes::Lanes>(
                $lanes: L,
                ($($parameter),+): <Self::Input as $crate::value::Value>::On<L>,
            ) -> <Self::Output as $crate::value::Value>::On<L> {
                $body
            }
        }
    };
}
pub(crate) use operations;
