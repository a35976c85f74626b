//! A work folder, and the program run in it.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const AID: &str = "0123456789ABCDEF0123456789ABCDEF";

/// Only a test that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Scene(tempfile::TempDir);

impl Scene {
    pub fn new(work: &str) -> Self {
        let scene = Self(tempfile::tempdir().unwrap());
        scene.write("worktodo.txt", work);
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// Replaces the file in one step, as AutoPrimeNet does.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path("new"), bytes).unwrap();
        fs::rename(self.path("new"), self.path(name)).unwrap();
    }

    /// Empty for a missing file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn names_in(&self, dir: &str) -> Vec<String> {
        let entries = self.path(dir).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn results_in(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    /// The exponent of each result in `results.txt`.
    pub fn exponents(&self) -> Vec<u64> {
        self.results_in("results.txt")
            .iter()
            .map(|result| result["exponent"].as_u64().unwrap())
            .collect()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_residuum"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        if arguments.starts_with("work") && !arguments.contains("--device") {
            command.args(["--device", "cpu", "--threads", "1"]);
        }
        // At its own low priority `work` would starve beside other tests, so only a bare `work` keeps it.
        if arguments.starts_with("work ") && !arguments.contains("--priority") {
            command.args(["--priority", "normal"]);
        }
        command
    }

    /// Runs to the end, which must have this status.
    pub fn run(&self, arguments: &str, status: i32) -> Printed {
        let Output { status: ended, stdout, stderr } = self.command(arguments).output().unwrap();
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(ended.code(), Some(status), "{arguments}\n{out}{err}");
        Printed { out, err }
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running(
            self.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
        )
    }

    pub fn wait_until(&self, what: &str, has_happened: impl Fn() -> bool) {
        let started = Instant::now();
        while !has_happened() {
            assert!(
                started.elapsed() < PATIENCE,
                "never saw {what}:\n{}",
                self.read("residuum.log")
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn wait_for_log(&self, words: &str) {
        self.wait_until(words, || self.read("residuum.log").contains(words));
    }

    /// Waits until a finished job is put away, which can be after the next job has started.
    #[cfg(unix)]
    pub fn wait_for_removal_of(&self, line: &str) {
        self.wait_until("a line's removal", || !self.read("worktodo.txt").contains(line));
    }
}

pub struct Printed {
    pub out: String,
    pub err: String,
}

impl Printed {
    pub fn json(&self) -> Value {
        serde_json::from_str(self.out.lines().last().unwrap()).unwrap()
    }
}

/// A process that ends with its test.
pub struct Running(pub Child);

impl Running {
    /// Sends SIGTERM, as a service manager does, and returns the exit status.
    #[cfg(unix)]
    pub fn terminate(mut self) -> Option<i32> {
        Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status().unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
