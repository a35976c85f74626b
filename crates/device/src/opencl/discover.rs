//! Listing OpenCL's devices, over all platforms.

use std::sync::OnceLock;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::cl_device_info;

use super::During;
use crate::architecture::Family;
use crate::error::Fault;
use crate::{Api, Architecture, Discovery, Fp64, GpuInfo, PciAddress, Vendor};

// Queries of `cl_khr_pci_bus_info` and `cl_amd_device_attribute_query`. They are read as bytes,
// because the wrappers for them panic on an answer of another size.
const PCI_BUS_INFO_KHR: cl_device_info = 0x410F;
const TOPOLOGY_AMD: cl_device_info = 0x4037;

/// The PCI vendor of Direct3D's software renderer.
const MICROSOFT: u32 = 0x1414;

/// The descriptions, and the devices in the same order.
pub(super) fn found() -> &'static (Discovery, Vec<Device>) {
    static FOUND: OnceLock<(Discovery, Vec<Device>)> = OnceLock::new();
    FOUND.get_or_init(search)
}

fn search() -> (Discovery, Vec<Device>) {
    let (mut usable, mut problems) = (Vec::new(), Vec::new());
    let mut complain = |fault: Fault| problems.push(format!("OpenCL: {fault}"));
    for platform in platforms().map_err(&mut complain).unwrap_or_default() {
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).during("clGetDeviceIDs");
        for device in ids.map_err(&mut complain).unwrap_or_default().into_iter().map(Device::new) {
            match describe(&platform, device).during("clGetDeviceInfo") {
                Ok(gpu) if can_compile(device) => usable.push((gpu, device)),
                Ok(gpu) => {
                    complain(Fault::Driver(format!("{} cannot build OpenCL C 1.2", gpu.name)))
                }
                Err(fault) => complain(fault),
            }
        }
    }
    if usable.is_empty() && problems.is_empty() {
        problems.push("OpenCL: no driver lists a device".to_owned());
    }
    // Cards come first, so that `opencl:0` is one whenever there is one, with its own driver.
    usable.sort_by_key(|(gpu, _)| (gpu.is_processor, gpu.is_on_direct3d()));
    let numbered = usable.into_iter().enumerate();
    let (gpus, devices) = numbered.map(|(index, (gpu, id))| (GpuInfo { index, ..gpu }, id)).unzip();
    (Discovery { gpus, problems }, devices)
}

fn platforms() -> Result<Vec<Platform>, Fault> {
    match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            Err(Fault::Driver("no OpenCL library is installed".to_owned()))
        }
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Ok(Vec::new()),
        other => other.during("clGetPlatformIDs"),
    }
}

fn can_compile(device: Device) -> bool {
    let is_old =
        |version: String| ["OpenCL 1.0", "OpenCL 1.1"].iter().any(|v| version.starts_with(v));
    device.available().unwrap_or(false)
        && device.compiler_available().unwrap_or(false)
        && !device.version().is_ok_and(is_old)
}

fn has_extension(device: Device, name: &str) -> bool {
    device.extensions().is_ok_and(|all| all.split_whitespace().any(|extension| extension == name))
}

/// The compute capability, such as 90 for 9.0, if this is NVIDIA's own driver.
pub(super) fn architecture(device: Device) -> Option<u32> {
    if !has_extension(device, "cl_nv_compiler_options") {
        return None;
    }
    Some(
        10 * device.compute_capability_major_nv().ok()?
            + device.compute_capability_minor_nv().ok()?,
    )
}

fn describe(platform: &Platform, device: Device) -> Result<GpuInfo, ClError> {
    // Intel's runtime for processors brings an FPGA emulator, and Windows a software renderer.
    let is_processor = device.dev_type()? & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)
        != CL_DEVICE_TYPE_GPU
        || device.vendor_id()? == MICROSOFT;
    let vendor =
        if is_processor { Vendor::Other } else { vendor(device.vendor_id()?, &device.vendor()?) };
    // AMD's driver gives the chip as the name, and the product apart.
    let chip = device.name()?.trim().to_owned();
    let board = (vendor == Vendor::Amd).then(|| device.board_name_amd().ok()).flatten();
    let name = match board.as_deref().map(str::trim) {
        None | Some("") => chip,
        Some(board) => format!("{board} {chip}"),
    };
    let has_fp64 = device.double_fp_config().unwrap_or(0) != 0;
    let has_version = has_extension(device, "cl_intel_device_attribute_query");
    let family = Family {
        capability: architecture(device),
        ip_version: has_version.then(|| device.device_ip_version_intel().ok()).flatten(),
        is_integrated: device.host_unified_memory().unwrap_or(false),
    };
    let shared_bytes = u32::try_from(device.local_mem_size()?).unwrap_or(u32::MAX);
    // Other makers' UUIDs can be the same for every card of a model.
    let has_uuid = vendor == Vendor::Nvidia && has_extension(device, "cl_khr_device_uuid");
    let reported = GpuInfo {
        api: Api::OpenCl,
        index: 0,
        identifier: String::new(),
        name,
        vendor,
        driver: format!("{} {}", platform.name()?.trim(), device.driver_version()?.trim()),
        is_processor,
        memory_bytes: device.global_mem_size()?,
        max_buffer_bytes: device.max_mem_alloc_size()?,
        memory_gb_per_second: None,
        architecture: Architecture::H100,
        compute_units: device.max_compute_units()?,
        clock_mhz: device.max_clock_frequency()?,
        max_threads: u32::try_from(device.max_work_group_size()?).unwrap_or(u32::MAX),
        shared_bytes,
        shared_bytes_per_unit: device.local_mem_size_per_compute_unit_amd().unwrap_or(0),
        l2_bytes: device.global_mem_cache_size()?,
        fp64: if has_fp64 { Fp64::Slow } else { Fp64::Absent },
        uuid: has_uuid.then(|| device.uuid_khr().ok()).flatten(),
        pci_address: pci_address(device),
        context: 0,
        partners: Vec::new(),
    };
    Ok(reported.corrected(family))
}

/// By the PCI vendor's number, which Apple's driver does not give.
fn vendor(id: u32, name: &str) -> Vendor {
    match id {
        0x10de => Vendor::Nvidia,
        0x1002 => Vendor::Amd,
        0x8086 => Vendor::Intel,
        _ if name.starts_with("AMD") => Vendor::Amd,
        _ if name.starts_with("Intel") => Vendor::Intel,
        _ if name.starts_with("Apple") => Vendor::Apple,
        _ => Vendor::Other,
    }
}

fn pci_address(device: Device) -> Option<PciAddress> {
    if has_extension(device, "cl_khr_pci_bus_info") {
        let bytes = device.get_data(PCI_BUS_INFO_KHR).ok()?;
        let [domain, bus, device, _function] =
            bytemuck::try_pod_read_unaligned::<[u32; 4]>(&bytes).ok()?;
        Some(PciAddress { domain, bus, device })
    } else if has_extension(device, "cl_amd_device_attribute_query") {
        // A type, which is 1 for PCIe; 17 unused bytes; then bus, device and function.
        let bytes: [u8; 24] = device.get_data(TOPOLOGY_AMD).ok()?.try_into().ok()?;
        let address = PciAddress { domain: 0, bus: bytes[21].into(), device: bytes[22].into() };
        bytes.starts_with(&1u32.to_ne_bytes()).then_some(address)
    } else if has_extension(device, "cl_nv_device_attribute_query") {
        // The slot holds the function in its low three bits.
        let (bus, slot) = (device.pci_bus_id_nv().ok()?, device.pci_slot_id_nv().ok()?);
        Some(PciAddress { domain: 0, bus, device: slot >> 3 })
    } else {
        None
    }
}
