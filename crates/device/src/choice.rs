//! The automatic choice of a device.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use crate::{Api, Device, GpuInfo, discover, discover_api};

/// Loading a driver and compiling kernels takes about this long, so shorter work stays on the CPU.
pub const GPU_START_SECONDS: f64 = 2.0;

/// The device on which some work is expected to take the fewest seconds. `pass_over` hears of each
/// card left out, and why. Short work stays on the CPU, and then no driver is loaded.
///
/// `threads` is as for [`Device::cpu`]. If no device can do the work, the error is the CPU's.
pub fn fastest<E: Display>(
    seconds_on: impl Fn(&Device) -> Result<f64, E>,
    threads: Option<usize>,
    mut pass_over: impl FnMut(String, String),
) -> Result<Device, E> {
    let mut able = candidates(seconds_on, threads, &mut pass_over)?;
    let (_, fastest) = able.remove(0);
    for (_, device) in able.iter().filter(|(_, device)| matches!(device, Device::Gpu(_))) {
        pass_over(device.to_string(), format!("{} should be at least as fast", fastest.label()));
    }
    Ok(fastest)
}

/// The devices that [`fastest`] chooses among, each with its seconds, the fastest first. There is
/// at least one. `pass_over` hears of each card that cannot do the work.
pub fn candidates<E: Display>(
    seconds_on: impl Fn(&Device) -> Result<f64, E>,
    threads: Option<usize>,
    mut pass_over: impl FnMut(String, String),
) -> Result<Vec<(f64, Device)>, E> {
    let cpu = Device::cpu(threads);
    let on_cpu = seconds_on(&cpu);
    if let Ok(seconds @ ..GPU_START_SECONDS) = on_cpu {
        return Ok(vec![(seconds, cpu)]);
    }

    let mut able = Vec::new();
    for gpu in cards(&mut pass_over) {
        let device = Device::Gpu(gpu);
        match seconds_on(&device) {
            Ok(seconds) => able.push((seconds, device)),
            Err(error) => pass_over(device.to_string(), error.to_string()),
        }
    }
    match on_cpu {
        Ok(seconds) => able.push((seconds, cpu)),
        Err(error) if able.is_empty() => return Err(error),
        Err(_) => {}
    }

    // The sort is stable, so of equal cards the first wins.
    able.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(able)
}

/// Each real card once, through CUDA if that reaches it.
fn cards(pass_over: &mut impl FnMut(String, String)) -> Vec<GpuInfo> {
    let vendors = display_vendors(Path::new("/sys/bus/pci/devices"));
    let has_vendor = |id: &str| vendors.iter().flatten().any(|vendor| vendor == id);
    let cuda = discover_api(Api::Cuda);
    // Loading OpenCL takes up to a second, and only another maker's card could need it.
    if !cuda.gpus.is_empty() && vendors.is_some() && !has_vendor(AMD) && !has_vendor(INTEL) {
        return cuda.gpus;
    }

    let opencl = discover_api(Api::OpenCl);
    for gpu in opencl.gpus.iter().filter(|gpu| gpu.is_processor) {
        pass_over(gpu.to_string(), "it is not a card, and `cpu` is faster".to_owned());
    }
    let cards = discover().cards();
    // Whoever has no card need not hear about drivers.
    if cards.is_empty() && has_vendor(NVIDIA) {
        pass_over("an NVIDIA card".to_owned(), cuda.problems.join("; "));
    }
    if cards.is_empty() && has_vendor(AMD) {
        let reason = ["no OpenCL driver offers it".to_owned()].into_iter().chain(opencl.problems);
        pass_over("an AMD card".to_owned(), reason.collect::<Vec<_>>().join("; "));
    }
    cards
}

const AMD: &str = "0x1002";
const INTEL: &str = "0x8086";
const NVIDIA: &str = "0x10de";

/// The PCI vendors of the machine's display controllers (class 0x03) and accelerators (0x12), on
/// a system that lists them as Linux does.
fn display_vendors(devices: &Path) -> Option<Vec<String>> {
    let vendor_of = |device: &Path| {
        let class = fs::read_to_string(device.join("class")).ok()?;
        let is_card = class.starts_with("0x03") || class.starts_with("0x12");
        is_card.then(|| Some(fs::read_to_string(device.join("vendor")).ok()?.trim().to_owned()))?
    };
    if !cfg!(target_os = "linux") {
        return None;
    }
    // A container may hide the bus, and then it has been given no other card either.
    let entries = fs::read_dir(devices).into_iter().flatten().flatten();
    Some(entries.filter_map(|entry| vendor_of(&entry.path())).collect())
}
