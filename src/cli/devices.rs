//! `residuum devices`: what there is to compute on.

use residuum::Device;
use residuum::device::{Fp64, discover};
use serde_json::{Value, json};

use super::Result;
use super::console::{Console, joined};

pub fn run(console: &Console) -> Result {
    let found = discover();
    let gpus = found.gpus.into_iter().map(Device::Gpu);
    let devices: Vec<_> = [Device::cpu(None)].into_iter().chain(gpus).collect();

    let (mut lines, listed): (Vec<_>, Vec<_>) = devices.iter().map(describe).unzip();
    lines.extend(found.problems.iter().map(|problem| format!("note: {problem}")));
    console.result(lines.join("\n"), &json!({ "devices": listed, "problems": found.problems }))
}

fn describe(device: &Device) -> (String, Value) {
    let memory = format!("{:.1} GiB", bytesize::ByteSize(device.memory_bytes()).as_gib());
    let (details, fields) = match device {
        Device::Cpu(cpu) => {
            let plural = if cpu.threads == 1 { "" } else { "s" };
            let details = vec![format!("{} thread{plural}, {memory}", cpu.threads)];
            (details, json!({ "threads": cpu.threads }))
        }
        Device::Gpu(gpu) => {
            let fp64 = match gpu.fp64 {
                Fp64::Absent => "no",
                Fp64::Slow => "slow",
                Fp64::Fast => "fast",
            };
            let mut details = vec![
                format!("{} compute units, {memory}, {fp64} double precision", gpu.compute_units),
                format!("driver: {}", gpu.driver),
                format!("identifier: {}", gpu.identifier),
            ];
            if gpu.is_processor {
                details.push("no card, so `--device auto` passes over it".to_owned());
            }
            let fields = json!({
                "compute_units": gpu.compute_units,
                "fp64": fp64,
                "driver": gpu.driver,
                "is_card": !gpu.is_processor,
            });
            (details, fields)
        }
    };

    let mut text = format!("{:<10}{}", device.label(), device.name());
    text.extend(details.iter().map(|line| format!("\n{:<10}{line}", "")));
    let common = json!({
        "device": device.label(),
        "identifier": device.identifier(),
        "name": device.name(),
        "memory_bytes": device.memory_bytes(),
    });
    (text, joined([common, fields]))
}
