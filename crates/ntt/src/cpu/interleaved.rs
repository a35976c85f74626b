//! Several butterflies, interleaved.
//!
//! One butterfly is a chain of some twenty cycles, and a processor looks too few instructions ahead
//! to overlap a stage with the next. So each level is written out for several stages at once.

use residuum_passes::stage::Butterflies;

#[derive(Clone, Copy)]
pub(super) struct Interleaved<B, const WAYS: usize>(pub B);

macro_rules! each_way {
    ($($name:ident($($by:ident)?);)*) => {$(
        #[inline(always)]
        fn $name(self, [mut u, mut v]: [Self::Point; 2] $(, $by: Self::Twiddle)?) -> [Self::Point; 2] {
            for way in 0..WAYS {
                [u[way], v[way]] = self.0.$name([u[way], v[way]] $(, $by[way])?);
            }
            [u, v]
        }
    )*};
}

impl<B: Butterflies, const WAYS: usize> Butterflies for Interleaved<B, WAYS> {
    type Point = [B::Point; WAYS];
    type Twiddle = [B::Twiddle; WAYS];

    each_way! {
        butterfly(by);
        inverse_butterfly(by);
        cyclic_butterfly();
        inverse_cyclic_butterfly();
    }
}
