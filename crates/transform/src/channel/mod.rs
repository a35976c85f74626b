//! The arithmetic that a transform runs in, written once for SIMD lanes and GPU threads.
//!
//! A [`Channel`] supplies the butterflies of the factor tree (see [`crate::tree`]); [`stage`] and
//! [`odd`] compose them into the codelets that one lane runs on the pairs it holds.

pub(crate) mod float;
pub(crate) mod odd;
pub(crate) mod prime;
pub(crate) mod stage;

/// Two values that travel together: a complex number, or its counterpart modulo a prime.
pub(crate) type Pair<V> = [V; 2];

/// The butterflies and leaf products of one arithmetic.
///
/// Each `join` is the transpose of its `split`, and takes the same twiddle. Going down a level and
/// up again doubles the result.
pub(crate) trait Channel: Copy {
    /// One coefficient.
    type Value: Copy;
    /// A real factor, prepared for multiplying by.
    type Constant: Copy;
    /// What a node splits by.
    type Twiddle: Copy;

    fn add(self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn sub(self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// `factor`·`x`.
    fn scale(self, x: Self::Value, factor: Self::Constant) -> Self::Value;
    /// `sum` + `factor`·`x`, or `sum` − `factor`·`x` if `negated`.
    fn accumulate(
        self,
        sum: Self::Value,
        x: Self::Value,
        factor: Self::Constant,
        negated: bool,
    ) -> Self::Value;

    /// Takes the pairs j and m/2 + j of a node of m pairs to the pair j of each child.
    fn split(self, pairs: [Pair<Self::Value>; 2], by: Self::Twiddle) -> [Pair<Self::Value>; 2];
    fn join(self, pairs: [Pair<Self::Value>; 2], by: Self::Twiddle) -> [Pair<Self::Value>; 2];

    /// The same for the spine, whose children are x^m − 1 and x^m + 1.
    fn split_spine(self, pairs: [Pair<Self::Value>; 2]) -> [Pair<Self::Value>; 2];
    fn join_spine(self, pairs: [Pair<Self::Value>; 2]) -> [Pair<Self::Value>; 2];

    /// Writes a complex number as a pair of the node with the angle θ, given −1/sin θ and cot θ.
    fn enter_node(self, z: Pair<Self::Value>, basis: [Self::Constant; 2]) -> Pair<Self::Value>;
    /// The transpose of [`enter_node`](Self::enter_node).
    fn leave_node(self, pair: Pair<Self::Value>, basis: [Self::Constant; 2]) -> Pair<Self::Value>;

    /// Multiplies the leaf `x` by `y`, or squares it. It is the first or `second` child of a node
    /// with the twiddle `parent`.
    fn multiply_leaf(
        self,
        x: &mut [Pair<Self::Value>],
        y: Option<&[Pair<Self::Value>]>,
        parent: Self::Twiddle,
        second: bool,
    );
    /// The same for the spine's leaf: a cyclic convolution, scaled as the other leaves are.
    fn multiply_spine_leaf(self, x: &mut [Pair<Self::Value>], y: Option<&[Pair<Self::Value>]>);
}
