//! Listing CUDA's devices. No context is made.

use std::ffi::CStr;
use std::fs;

use cudarc::driver::sys::{self, CUdevice_attribute, CUdevice_attribute::*};

use super::OLDEST_VERSION;
use crate::error::Fault;
use crate::{Api, Architecture, Discovery, Fp64, GpuInfo, PciAddress, Vendor};

pub(super) fn discover() -> Discovery {
    let mut found = Discovery::default();
    match start() {
        Err(fault) => found.problems.push(format!("CUDA: {fault}")),
        Ok((count, driver)) => {
            for index in 0..count {
                match Card::at(index).and_then(|card| card.describe(index, &driver)) {
                    Ok(gpu) => found.gpus.push(gpu),
                    Err(fault) => found.problems.push(format!("cuda:{index}: {fault}")),
                }
            }
        }
    }
    found
}

/// Loads the driver, and returns its number of devices and its name.
fn start() -> Result<(usize, String), Fault> {
    // SAFETY: this runs the initialisers of NVIDIA's library, which we have to trust.
    if !unsafe { sys::is_culib_present() } {
        return Err(Fault::Driver("no NVIDIA driver is installed".to_owned()));
    }
    let version = driver_version()?;
    let mut driver = version_name(version);
    if version < OLDEST_VERSION {
        let oldest = version_name(OLDEST_VERSION);
        return Err(Fault::Driver(format!("the driver offers {driver}, and {oldest} is needed")));
    }
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    unsafe {
        call!(cuInit(0))?;
        call!(cuDeviceGetCount(&mut count))?;
    }
    if count == 0 {
        return Err(Fault::Driver("the driver lists no device".to_owned()));
    }
    // The API does not tell one release of a driver from the next, but Linux does.
    if let Ok(release) = fs::read_to_string("/sys/module/nvidia/version") {
        driver = format!("{driver}, {}", release.trim());
    }
    Ok((count as usize, driver))
}

/// The newest CUDA that the driver supports, as 1000 × major + 10 × minor.
pub(super) fn driver_version() -> Result<i32, Fault> {
    let mut version = 0;
    // SAFETY: the pointer is to a local. This call alone needs no `cuInit`.
    unsafe { call!(cuDriverGetVersion(&mut version))? };
    Ok(version)
}

fn version_name(version: i32) -> String {
    format!("CUDA {}.{}", version / 1000, version % 1000 / 10)
}

pub(super) struct Card(pub sys::CUdevice);

impl Card {
    pub fn at(index: usize) -> Result<Self, Fault> {
        let mut device = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuDeviceGet(&mut device, index as i32))? };
        Ok(Self(device))
    }

    fn get(&self, attribute: CUdevice_attribute) -> Result<u32, Fault> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, self.0))? };
        Ok(value as u32)
    }

    /// The compute capability, such as 90 for 9.0.
    pub fn architecture(&self) -> Result<u32, Fault> {
        let major = self.get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(10 * major + self.get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    fn pci_address(&self) -> Result<PciAddress, Fault> {
        Ok(PciAddress {
            domain: self.get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
            bus: self.get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
            device: self.get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
        })
    }

    /// The bus moves data twice in a cycle of the clock that the driver gives.
    fn memory_gb_per_second(&self) -> Option<u32> {
        let kilohertz = u64::from(self.get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE).ok()?);
        let bits = u64::from(self.get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH).ok()?);
        Some((2 * kilohertz * bits / 8_000_000) as u32).filter(|&speed| speed > 0)
    }

    fn describe(&self, index: usize, driver: &str) -> Result<GpuInfo, Fault> {
        let (mut name, mut memory, mut uuid) = ([0u8; 256], 0, sys::CUuuid { bytes: [0; 16] });
        // SAFETY: the pointers are to locals, and the name's length is passed with it.
        unsafe {
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, self.0))?;
            call!(cuDeviceTotalMem_v2(&mut memory, self.0))?;
            call!(cuDeviceGetUuid_v2(&mut uuid, self.0))?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
        let shared_by_default = self.get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
        let shared_on_request = self.get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let slowdown = self.get(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?;
        let fp64 = if slowdown <= 4 { Fp64::Fast } else { Fp64::Slow };
        Ok(GpuInfo {
            api: Api::Cuda,
            index,
            identifier: String::new(),
            name: name.into_owned(),
            vendor: Vendor::Nvidia,
            driver: driver.to_owned(),
            is_processor: false,
            memory_bytes: memory as u64,
            max_buffer_bytes: memory as u64,
            memory_gb_per_second: self.memory_gb_per_second(),
            architecture: Architecture::nvidia(self.architecture()?, fp64),
            compute_units: self.get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            clock_mhz: self.get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000,
            max_threads: self.get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            shared_bytes: shared_by_default.max(shared_on_request),
            shared_bytes_per_unit: self
                .get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            l2_bytes: self.get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into(),
            fp64,
            uuid: Some(bytemuck::cast(uuid.bytes)),
            pci_address: self.pci_address().ok(),
            context: 0,
            partners: Vec::new(),
        })
    }
}
