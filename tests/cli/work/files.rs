//! Work files as shells and editors write them.

use std::fs;
use std::io::Write;

use super::scene::Scene;

#[test]
#[cfg(any(target_os = "linux", windows))]
fn once_waits_for_a_slow_writer_and_runs_no_half_line() {
    for name in ["worktodo.txt", "worktodo.add"] {
        let scene = Scene::new("Test=127\n");
        let mut writer =
            fs::File::options().append(true).create(true).open(scene.path(name)).unwrap();
        writer.write_all(b"Test=521\nFactor=67,1,2").unwrap();
        let mut running = scene.start("work --once");
        scene.wait_for_log(&format!("finish writing ./{name}"));
        writer.write_all(b"8").unwrap();
        drop(writer);
        assert!(running.0.wait().unwrap().success());
        assert_eq!(
            (scene.exponents(), scene.read("worktodo.txt")),
            (vec![127, 521, 67], "".into())
        );
        assert_eq!(scene.results_in("results.txt")[2]["factors"][0], "193707721");
    }
}

#[test]
fn a_utf16_file_runs_up_to_a_change_of_encoding_which_gets_one_warning() {
    let scene = Scene::new("");
    let utf16 = "\u{feff}Test=521\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    scene.write("worktodo.txt", Vec::from_iter(utf16.chain(*b"Test=607\r\nTest=127\r\n")));
    let printed = scene.run("work --once", 0);
    assert_eq!(printed.err.matches("the text encoding changes").count(), 1, "{}", printed.err);
    // Only UTF-8 is left once the first line has gone.
    assert_eq!(scene.exponents(), [521, 607, 127]);
}

#[test]
fn a_file_of_ten_million_lines_is_refused() {
    let scene = Scene::new(&"\n".repeat(10_000_000));
    assert!(scene.run("work --once", 2).err.contains("at most 1000000 lines"));
}
