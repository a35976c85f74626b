//! What the planner makes of the cards that volunteers own.

use residuum_device::{Device, GpuInfo};
use residuum_dwt::gpu::GpuLayout;
use residuum_dwt::gpu::layout::matrix::Kind;
use residuum_dwt::plan::Layout;
use residuum_dwt::{Operands, Plan};

use crate::cards::{named, of_volunteers};

const RECORD: u64 = 136_279_841;

fn layout(card: &GpuInfo, exponent: u64) -> GpuLayout {
    let plan = Plan::choose(&Device::Gpu(card.clone()), exponent, &Operands::Random.into());
    let Layout::Gpu(layout) = plan.unwrap().layout else { panic!("one card has its own layout") };
    *layout
}

/// In each pair the makers' FLOPS differ by a factor of three or more.
#[test]
fn the_stronger_card_has_the_lesser_estimate() {
    for (stronger, weaker) in [
        ("RTX 4070", "Iris"),
        ("RX 7900 XTX", "Iris"),
        ("RX 7600", "UHD Graphics 770"),
        ("RX 580", "UHD Graphics 630"),
        ("RTX 2060", "UHD Graphics 770"),
        ("RTX 4070", "780M"),
        ("RTX 5090", "A770"),
        ("RTX 4090", "A770"),
        ("B580", "Iris"),
    ] {
        let [less, more] = [stronger, weaker].map(|name| layout(&named(name), RECORD).seconds());
        assert!(2.0 * less < more, "{stronger}: {less}, {weaker}: {more}");
    }
}

#[test]
fn no_estimate_beats_the_memory_unless_the_data_stay_in_the_cache() {
    for (name, is_cached) in [("RTX 3090", false), ("RTX 4090", true)] {
        let layout = layout(&GpuInfo { memory_gb_per_second: Some(50), ..named(name) }, RECORD);
        // Two passes each read and write 12 bytes a word.
        let moving = 48.0 * f64::from(layout.words()) / 50e9;
        assert_eq!(layout.seconds() < moving, is_cached, "{name}");
    }
}

#[test]
fn one_copy_is_kept_where_it_fits_the_cache() {
    let cached = ["RTX 4080", "RTX 4090", "RTX 5090", "6700 XT", "6800 XT", "7900 XTX", "9070 XT"];
    for card in of_volunteers().into_iter().filter(|card| !card.architecture.is_guess) {
        let fits = cached.iter().any(|name| card.name.contains(name));
        for exponent in [RECORD, 145_000_001] {
            let layout = layout(&card, exponent);
            // Wide tiles read long runs from one copy too.
            assert_eq!(layout.is_in_place() && layout.width() < 8, fits, "{card} at {exponent}");
        }
    }
}

/// The threads on a compute unit in the column pass, and the fewest in a row pass.
#[test]
fn each_card_keeps_its_occupancy() {
    let expected = [
        ("GTX 1080 Ti", [768, 1024]),
        ("RTX 2060", [768, 768]),
        ("RTX 2080 Ti", [768, 768]),
        ("RTX 3060", [512, 1024]),
        ("RTX 3090", [512, 1024]),
        ("RTX 4070", [512, 1024]),
        ("RTX 4080", [768, 1024]),
        ("RTX 4090", [768, 1024]),
        ("RTX 5090", [768, 1024]),
        ("RX 580", [768, 768]),
        ("Radeon VII", [512, 512]),
        ("5700 XT", [256, 256]),
        ("6700 XT", [256, 256]),
        ("6800 XT", [256, 256]),
        ("RX 7600", [256, 256]),
        ("7900 XTX", [256, 256]),
        ("9070 XT", [256, 256]),
        ("780M", [256, 256]),
        ("UHD Graphics 630", [768, 768]),
        ("UHD Graphics 770", [512, 768]),
        ("Iris", [512, 768]),
        ("A770", [512, 768]),
        ("B580", [512, 768]),
        ("OpenCLOn12", [256, 512]),
    ];
    let threads = |card: &GpuInfo| {
        let GpuLayout { tuning, engine, .. } = layout(card, RECORD);
        let rows = Kind::all_of(engine).map(|kind| tuning.rows(kind));
        let rows = rows.map(|it| it.threads * it.resident).min().unwrap();
        [tuning.columns.threads * tuning.columns.resident, rows]
    };
    assert_eq!(expected.len(), of_volunteers().len());
    assert_eq!(expected.map(|(name, _)| (name, threads(&named(name)))), expected);
}

#[test]
fn no_block_is_starved_at_the_exponents_that_are_being_tested() {
    for card in of_volunteers() {
        for exponent in [77_936_867, 110_000_017, RECORD, 150_000_047, 200_000_033, 332_220_523] {
            let GpuLayout { tuning, engine, .. } = layout(&card, exponent);
            let mut blocks =
                Kind::all_of(engine).map(|kind| tuning.rows(kind)).chain([tuning.columns]);
            assert!(!blocks.any(|it| it.is_starved(&card)), "{card} at {exponent}: {tuning}");
        }
    }
}
