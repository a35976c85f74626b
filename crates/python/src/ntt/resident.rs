//! Values that stay on a transform's device.

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use residuum::device::{Api, Buffer, Queue};
use residuum::session::AnyResident;

use super::{Ntt, Object};
use crate::array::{Array, as_asked};
use crate::call::{detached, exception};
use crate::dlpack::{self, CPU, CUDA};

/// DLPack's number for CUDA's legacy default stream.
const DEFAULT_STREAM: isize = 1;

/// Values that stay on a transform's device from one call to the next, from `Ntt.upload`.
///
/// On a CUDA card, `from_dlpack` of CuPy or PyTorch shares them, and its stream waits for the work so
/// far. Wait for that stream before the transform changes them again. Elsewhere it gives a copy.
#[pyclass(module = "residuum")]
pub struct Resident {
    pub(super) values: Box<dyn AnyResident>,
    shape: Vec<usize>,
    ntt: Py<Ntt>,
}

impl Resident {
    pub fn new(ntt: &Bound<'_, Ntt>, values: Box<dyn AnyResident>, shape: &[usize]) -> Self {
        Self { values, shape: shape.to_vec(), ntt: ntt.clone().unbind() }
    }

    fn on_cuda(&self) -> Option<(&Queue, &Buffer<u32>)> {
        self.values.buffer().filter(|(queue, _)| queue.info().api == Api::Cuda)
    }
}

#[pymethods]
impl Resident {
    /// Waits for the work on the values, and gives them as a new array.
    fn download<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let mut array = Array::empty(py, &self.shape, self.ntt.get().width)?;
        let bytes = array.bytes_mut();
        detached(py, || self.values.download(bytes))?;
        Ok(array.object)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, (Object<'py>,))> {
        Ok((self.ntt.bind(py).getattr("upload")?, (self.download(py)?,)))
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Object<'py>>,
        copy: Option<bool>,
    ) -> PyResult<Object<'py>> {
        as_asked(self.download(py)?, dtype, copy)
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        self.on_cuda().map_or((CPU, 0), |(queue, _)| (CUDA, queue.info().index as i32))
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<Object<'py>>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Object<'py>> {
        let own = self.__dlpack_device__();
        match (self.on_cuda(), dl_device.unwrap_or(own)) {
            (_, (CPU, _)) if copy != Some(false) => {
                let options = pyo3::types::PyDict::new(py);
                max_version.iter().try_for_each(|it| options.set_item("max_version", it))?;
                self.download(py)?.call_method("__dlpack__", (), Some(&options))
            }
            (Some((queue, buffer)), device) if device == own && copy != Some(true) => {
                // A stream of -1 asks for no order.
                if let Ok(stream) = stream.unwrap_or(DEFAULT_STREAM).try_into() {
                    // SAFETY: by DLPack, the consumer gives a live stream of this card.
                    #[allow(unsafe_code, reason = "the stream is another library's")]
                    detached(py, || Ok(unsafe { queue.precede_stream(stream) }?))?;
                }
                let address = queue.address(buffer).map_err(exception)?;
                let bits = (self.ntt.get().width as u8).min(64);
                Ok(dlpack::export(py, buffer, (own.1, address), bits, &self.shape)?.into_any())
            }
            _ => Err(PyBufferError::new_err(
                "the values can be shared on a CUDA card, or copied to the host",
            )),
        }
    }
}
