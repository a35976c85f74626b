//! The layouts that `tune` tries beside a given one.

use std::fmt;

use residuum_device::GpuInfo;

use super::matrix::{GpuLayout, Kind};
use super::tuning::{BlockShape, Tuning, WARP};
use crate::arithmetic::encoding::Encoding;

const BANDS: [[u32; 2]; 7] = [[1, 1], [1, 4], [1, 8], [1, 16], [4, 4], [8, 8], [16, 16]];

impl Tuning {
    /// Whether every number is of the kind that a layout can be made from.
    pub fn is_sound(&self) -> bool {
        let within =
            |value: u32, least, most| value.is_power_of_two() && (least..=most).contains(&value);
        let sound = |BlockShape { radix, threads, resident, .. }| {
            within(radix, 4, 16)
                && threads.is_multiple_of(WARP)
                && (WARP..=1024).contains(&threads)
                && (1..=32).contains(&resident)
        };
        within(self.row_length, 64, 1 << 14)
            && within(self.middle_length, 1, 512)
            && within(self.width, 2, 64)
            && self.bands.iter().all(|&band| within(band, 1, 64))
            && [self.columns, self.float_rows, self.prime_rows].into_iter().all(sound)
    }
}

impl BlockShape {
    /// A wider stage takes twice the registers, in half the threads.
    fn variants(self) -> [Self; 7] {
        let Self { radix, threads, resident, low_shared } = self;
        let half = (threads / 2).next_multiple_of(WARP);
        [
            Self { resident: resident + 1, ..self },
            Self { resident: resident - 1, ..self },
            Self { radix: 2 * radix, threads: half, ..self },
            Self { radix: radix / 2, threads: 2 * threads, ..self },
            Self { threads: half, ..self },
            Self { threads: 2 * threads, resident: resident.div_ceil(2), ..self },
            Self { low_shared: !low_shared, ..self },
        ]
    }
}

impl GpuLayout {
    /// Layouts for when this one's kernels fail, each with less for a compiler to get wrong: the
    /// same without the fused pass, then with short stages in small blocks, and those with a middle pass.
    pub fn plainer(&self, encoding: &Encoding, gpu: &GpuInfo) -> Vec<Self> {
        let unfused = |it: Tuning| Tuning { spin_limit: 0, dependent_launch: false, ..it };
        let small = |it: Tuning, most: u32| {
            let [columns, float_rows, prime_rows] =
                [it.columns, it.float_rows, it.prime_rows].map(|it| BlockShape {
                    radix: 4,
                    threads: it.threads.min(most),
                    resident: 1,
                    ..it
                });
            Tuning { columns, float_rows, prime_rows, ..unfused(it) }
        };
        let smallest = |tuning| {
            [64, 128, 256]
                .into_iter()
                .find_map(|most| Self::with(encoding, gpu, small(tuning, most)))
        };
        let middle = Self::with_middle(encoding, gpu, self.tuning.batch, 8);
        let layouts = [
            Self::with(encoding, gpu, unfused(self.tuning)),
            smallest(self.tuning),
            middle.and_then(|it| smallest(it.tuning)),
        ];
        layouts.into_iter().flatten().collect()
    }

    /// The nearby layouts that the device can run, with the changes of shape first: each starts
    /// from new guesses.
    pub fn variants<'a>(
        &self,
        encoding: &'a Encoding,
        gpu: &'a GpuInfo,
    ) -> impl Iterator<Item = Self> + use<'a> {
        let own @ Tuning { row_length: row, middle_length: middle, width, .. } = self.tuning;
        let shapes = [
            [2 * row, middle, width],
            [row / 2, middle, width],
            [row, middle, 2 * width],
            [row, middle, width / 2],
            [row, if middle == 1 { 4 } else { 2 * middle }, width.max(8)],
            [row, if middle == 4 { 1 } else { middle / 2 }, width],
        ];
        let shapes = shapes
            .into_iter()
            .filter(|&[row, middle, _]| middle > 0 && row * middle < encoding.words / 2);
        let mut tunings: Vec<_> =
            shapes.map(|shape| Tuning::first_guess(encoding, gpu, own.batch, shape)).collect();
        tunings.extend(BANDS.map(|bands| Tuning { bands, ..own }));
        tunings.push(Tuning { dependent_launch: !own.dependent_launch, ..own });
        tunings.extend(own.columns.variants().map(|columns| Tuning { columns, ..own }));
        for kind in Kind::all_of(self.engine) {
            tunings.extend(match kind {
                Kind::Float => {
                    own.float_rows.variants().map(|float_rows| Tuning { float_rows, ..own })
                }
                Kind::Primes => {
                    own.prime_rows.variants().map(|prime_rows| Tuning { prime_rows, ..own })
                }
            });
        }
        tunings
            .into_iter()
            .filter(Tuning::is_sound)
            .filter_map(|tuning| Self::with(encoding, gpu, tuning))
    }
}

impl fmt::Display for Tuning {
    /// Blocks are given as radix × threads × resident.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "width {}, bands {:?}", self.width, self.bands)?;
        for (name, BlockShape { radix, threads, resident, low_shared }) in
            [("columns", self.columns), ("floats", self.float_rows), ("primes", self.prime_rows)]
        {
            write!(
                formatter,
                ", {name} {radix}×{threads}×{resident}{}",
                if low_shared { " low-shared" } else { "" }
            )?;
        }
        formatter.write_str(if self.spin_limit == 0 { ", unfused" } else { "" })?;
        formatter.write_str(if self.dependent_launch { ", overlapped" } else { "" })
    }
}
