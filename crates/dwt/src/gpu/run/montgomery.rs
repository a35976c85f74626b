//! The launches and matrices of [Montgomery's product](crate::method::montgomery) on one card.
//!
//! In a fused list it is three row passes and three column passes. The second column pass crosses
//! from the cyclic transform to the negacyclic one, and the third leaves its result in both.

use residuum_device::GpuInfo;

use super::device_plan::DevicePlan;
use super::single::{GpuBackend, Step, terms};
use crate::arithmetic::encoding::Encoding;
use crate::backend::Product;
use crate::error::Error;
use crate::gpu::kernels::Pass;
use crate::gpu::kernels::columns::ColumnPass;
use crate::gpu::kernels::rows::RowPass;
use crate::gpu::layout::matrix::GpuLayout;
use crate::gpu::layout::tables::Tables;
use crate::method::montgomery::{CYCLIC, INVERSE, MODULUS, NEGACYCLIC, QUOTIENT};

/// The steps of one product.
pub(super) const STEPS: usize = 3;

/// The passes that every ring needs on one `side`. The others are compiled when they are first used.
fn passes(layout: &GpuLayout, side: usize) -> Vec<Pass> {
    use ColumnPass::{Crossing, Forking, Forward, Fused, Inverse};
    use RowPass::{
        MiddleForward, MiddleInverse, Multiply, MultiplyAndAdd, MultiplyKept, Square, SquareAndAdd,
        Transform,
    };
    let (columns, rows): (&[_], &[_]) = match (side, layout.tuning.spin_limit > 0) {
        (CYCLIC, true) => (&[Fused, Crossing], &[Square, Multiply, MultiplyKept]),
        (CYCLIC, false) => (&[Inverse], &[Square, Multiply, MultiplyKept]),
        (_, true) => (&[Forking, Inverse], &[SquareAndAdd, MultiplyAndAdd]),
        (_, false) => (&[Inverse], &[SquareAndAdd, MultiplyAndAdd]),
    };
    let middle = if layout.has_middle() { &[MiddleForward, MiddleInverse][..] } else { &[] };
    let columns = [columns, &[Forward]].concat().into_iter().map(Pass::Columns);
    columns.chain([rows, &[Transform], middle].concat().into_iter().map(Pass::Rows)).collect()
}

/// The two cyclic products that give m.
fn quotient(product: &Product) -> [Product; 2] {
    let square = Product::square(QUOTIENT, QUOTIENT);
    [
        Product { left: product.left, right: product.right, ..square },
        Product { right: Some(INVERSE.into()), ..square },
    ]
}

impl GpuBackend {
    /// Opens a [paired](crate::backend::DigitBackend) back end on its two `encodings`.
    pub fn paired(
        encodings: [&Encoding; 2],
        layout: &GpuLayout,
        gpu: &GpuInfo,
        roundoff_floor: f64,
    ) -> Result<Self, Error> {
        // Blocks that start early lie unevenly on the units, which costs these kernels up to 16%.
        let mut layout = layout.clone();
        layout.tuning.dependent_launch = false;
        let layout = &layout;
        let tables = encodings.map(|encoding| Tables::build(encoding, layout));
        let sides = [NEGACYCLIC, CYCLIC].map(|it| (encodings[it], &tables[it], passes(layout, it)));
        Self::on(DevicePlan::with_sides(&sides, layout, gpu, roundoff_floor)?)
    }

    /// Enqueues a product from digits to digits.
    pub(super) fn multiply_paired(&mut self, product: &Product) -> Result<(), Error> {
        self.plan.side = CYCLIC;
        self.plan.compile(&[Pass::Columns(ColumnPass::Inverse)])?;
        quotient(product).iter().try_for_each(|product| self.multiply(product))?;
        let step = self.place_sum(product, &Vec::from_iter(terms(product)), None)?;
        self.launch(&[step], product)
    }

    /// The steps of a product in a fused list, whose result perhaps `stays` transformed.
    pub(super) fn place_paired(
        &mut self,
        product: &Product,
        last_uses: &[usize],
        stays: bool,
    ) -> Result<Vec<Step>, Error> {
        // Forward passes are enqueued at once, so they must come before any step is placed.
        self.plan.side = NEGACYCLIC;
        terms(product).try_for_each(|slot| self.make_ready(slot).map(drop))?;
        let (before, [first, second]) = (self.ready[product.to], quotient(product));
        self.plan.side = CYCLIC;
        let first = self.place(&first, &[last_uses, &[product.to]].concat(), true)?;
        let mut second = self.place(&second, &[], true)?;
        second.fused.iter_mut().for_each(|(pass, _)| *pass = ColumnPass::Crossing);
        self.ready[QUOTIENT].swap(CYCLIC, NEGACYCLIC);
        Ok(vec![first, second, self.place_sum(product, last_uses, stays.then_some(before))?])
    }

    /// The step that gives a·b + m·M. A result that stays transformed returns to the matrices that its
    /// slot had `before`, so that a repeated product launches alike.
    fn place_sum(
        &mut self,
        product: &Product,
        last_uses: &[usize],
        before: Option<[Option<usize>; 2]>,
    ) -> Result<Step, Error> {
        let Product { to, left, right, .. } = *product;
        self.plan.side = NEGACYCLIC;
        let mut factors = [self.ready_factor(left)?, self.ready_factor(right.unwrap_or(left))?];
        let reducers = [self.make_ready(QUOTIENT)?, self.kept[MODULUS].expect("it is a constant")];
        self.release(last_uses);
        self.forget(QUOTIENT);
        self.forget(to);

        let homes = before.unwrap_or_default();
        let mut busy = Vec::from_iter(homes.into_iter().flatten());
        let target =
            self.place_rows(&mut factors, right.is_some(), &[&busy[..], &reducers].concat())?;
        let (is_in_place, has_middle) =
            (self.plan.layout.is_in_place(), self.plan.layout.has_middle());
        busy.push(target);
        let last = if has_middle && !is_in_place { self.free_matrix(&busy)? } else { target };
        busy.push(last);
        let mut fused = None;
        if before.is_some() {
            let own = if is_in_place { Some(last) } else { homes[NEGACYCLIC] };
            let scratch = (self.plan.layout.engine.float_bytes() == 8).then_some(last);
            let mut matrices = Vec::new();
            for home in [own, homes[CYCLIC].filter(|&it| it != last), scratch] {
                matrices.push(
                    home.map_or_else(|| self.free_matrix(&[&busy[..], &matrices].concat()), Ok)?,
                );
            }
            self.ready[to] = [NEGACYCLIC, CYCLIC].map(|side| Some(matrices[side]));
            fused = Some((ColumnPass::Forking, matrices));
        }
        let (pass, count) = match right {
            Some(_) => (RowPass::MultiplyAndAdd, 2),
            None => (RowPass::SquareAndAdd, 1),
        };
        let factors = [&factors[..count], &reducers.map(Into::into)].concat();
        let (targets, launch_blocks) = ([target, last], self.plan.launch_blocks());
        Ok(Step { side: NEGACYCLIC, pass, factors, targets, fused, launch_blocks })
    }
}
