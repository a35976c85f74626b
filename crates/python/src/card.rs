//! Work in place on other libraries' arrays on a CUDA card. `_cards.py` readies the arrays.
#![allow(unsafe_code, reason = "the memory and the streams are another library's")]

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use residuum::Device;
use residuum::device::{Api, Buffer, Queue, Selector};
use residuum::session::{Error, NttStep, Result, Width, words_in_buffers};
use residuum::word::{Batch, BufferOperation};

use crate::call::detached;
use crate::dlpack::Tensor;
use crate::ntt::{Ntt, Resident};

/// A CUDA card, by its number. Each method works as if in `stream`, which must be alive.
#[pyclass(module = "residuum._native", frozen)]
pub struct Card {
    device: Device,
    batch: Batch,
}

/// Does `work` on the arrays, after what `stream` has been given and before what it is given next.
fn in_order<T>(
    queue: Option<&Queue>,
    stream: usize,
    arrays: [&Tensor; 2],
    work: impl FnOnce([&Buffer<u32>; 2]) -> Result<T>,
) -> Result<T> {
    let is_here = |queue: &Queue, array: &Tensor| {
        (queue.info().api, queue.info().index) == (Api::Cuda, array.device[1] as usize)
            && array.device[0] != crate::dlpack::CPU
            && array.is_dense
    };
    let Some(queue) = queue.filter(|queue| arrays.iter().all(|array| is_here(queue, array))) else {
        return Err(Error::invalid("the arrays are not on the device that the work is for"));
    };
    // SAFETY: a capsule's memory lasts as long as the work that the stream is given meanwhile, and
    // the stream waits for ours, even after a failure.
    unsafe {
        let [values, other] = arrays.map(|array| queue.borrow(array.address, array.bytes / 4));
        let (values, other) = (values?, other?);
        queue.follow_stream(stream)?;
        let ended = work([&values, &other]);
        queue.precede_stream(stream)?;
        ended
    }
}

fn unknown(name: &str) -> PyErr {
    PyValueError::new_err(format!("there is no operation {name}"))
}

#[pymethods]
impl Card {
    #[new]
    fn new(py: Python<'_>, index: usize) -> PyResult<Self> {
        detached(py, || {
            let device = Selector::Index(Api::Cuda, index).resolve(None)?.expect("it is named");
            Ok(Self { batch: Batch::new(&device)?, device })
        })
    }

    /// Waits, and gives the index of the first value of `bits` that is greater than `most`.
    fn first_above(
        &self,
        py: Python<'_>,
        values: &Tensor,
        bits: u32,
        most: u128,
        stream: usize,
    ) -> PyResult<Option<usize>> {
        let most =
            Vec::from_iter((0..bits.min(128)).step_by(32).map(|shift| (most >> shift) as u32));
        let search = |[values, _]: [&Buffer<u32>; 2]| Ok(self.batch.first_above(values, &most)?);
        detached(py, || in_order(self.batch.queue(), stream, [values; 2], search))
    }

    /// The session's method `name`. An operation that has no second operand ignores `other`.
    fn words(
        &self,
        py: Python<'_>,
        name: &str,
        values: &Tensor,
        other: &Tensor,
        bits: u32,
        modulus: u128,
        stream: usize,
    ) -> PyResult<()> {
        let operation: fn(&Buffer<u32>) -> BufferOperation<'_> = match name {
            "words_mul_mod" => |it| BufferOperation::Multiply(it),
            "words_pow_mod" => |it| BufferOperation::Power(it),
            "words_inverse_mod" => |_| BufferOperation::Invert,
            "words_divide" => |it| BufferOperation::Divide(it),
            _ => return Err(unknown(name)),
        };
        detached(py, || {
            in_order(self.batch.queue(), stream, [values, other], |[values, other]| {
                words_in_buffers(
                    &self.batch,
                    Width::of_bits(bits)?,
                    values,
                    operation(other),
                    modulus,
                )
            })
        })
    }

    /// The transform's method `name`, on its plan for this card.
    fn transform(
        &self,
        py: Python<'_>,
        ntt: &Ntt,
        name: &str,
        values: &Tensor,
        other: &Tensor,
        stream: usize,
    ) -> PyResult<()> {
        let steps =
            [NttStep::Forward, NttStep::Inverse, NttStep::Convolve(()), NttStep::Multiply(())];
        let step =
            steps.into_iter().find(|step| step.name() == name).ok_or_else(|| unknown(name))?;
        detached(py, || {
            let plan = ntt.plan_on(&self.device)?;
            in_order(plan.queue(), stream, [values, other], |[values, other]| {
                plan.run_in_buffer(values, step.map(|()| other))
            })
        })
    }

    /// `Ntt.upload`, for a transform that was planned on this card.
    fn upload(&self, ntt: &Bound<'_, Ntt>, values: &Tensor, stream: usize) -> PyResult<Resident> {
        let plan = &ntt.get().plan;
        let upload = |[values, _]: [&Buffer<u32>; 2]| plan.upload_buffer(values);
        let copy = detached(ntt.py(), || in_order(plan.queue(), stream, [values; 2], upload))?;
        Ok(Resident::new(ntt, copy, &values.shape))
    }
}
