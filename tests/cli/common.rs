//! Runs the real program in a folder of its own.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some tests need Linux"))]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// An empty current folder for the program.
pub struct Sandbox(TempDir);

/// How a run of the program ended.
#[derive(Debug)]
pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The program with `arguments`, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_residuum"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Ended {
        self.command(arguments).output().unwrap().into()
    }

    /// The JSON result of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let ended = self.run(&format!("{arguments} --json"));
        assert_eq!(ended.status, Some(0), "{arguments}: {ended:?}");
        ended.json()
    }

    /// The relative paths of all files and empty folders, sorted.
    pub fn files(&self) -> Vec<String> {
        let mut paths = Vec::new();
        list(self.0.path(), &mut paths);
        let relative = paths.iter().map(|path| path.strip_prefix(self.0.path()).unwrap());
        let mut names: Vec<_> =
            relative.map(|path| path.to_str().unwrap().replace('\\', "/")).collect();
        names.sort();
        names
    }
}

fn list(folder: &Path, paths: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).unwrap() {
        let (path, before) = (entry.unwrap().path(), paths.len());
        if path.is_dir() {
            list(&path, paths);
        }
        if paths.len() == before {
            paths.push(path);
        }
    }
}

impl Ended {
    /// The last line of standard output.
    pub fn json(&self) -> Value {
        serde_json::from_str(self.stdout.lines().last().unwrap_or_default()).unwrap()
    }
}

impl From<std::process::Output> for Ended {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}
