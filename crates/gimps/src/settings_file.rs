//! The work folder's settings: a TOML file whose keys are the options of `work`.

use std::path::PathBuf;

use residuum_job::{Error, Result, files};
use toml::{Table, Value};

use crate::Folder;

/// No file of settings is nearly this long.
const MOST_BYTES: u64 = 1 << 20;

impl Folder {
    /// The settings of every worker in the folder.
    pub fn settings_file(&self) -> PathBuf {
        self.dir().join("residuum.toml")
    }

    /// The name and value of each setting. Those of this worker's table `[worker.N]` come last, so that
    /// they overrule the others. A missing file has none.
    pub fn read_settings(&self) -> Result<Vec<(String, String)>> {
        let path = self.settings_file();
        let refusal = |reason| Error::invalid(format!("cannot use {}: {reason}", path.display()));
        if path.metadata().is_ok_and(|about| about.len() > MOST_BYTES) {
            return Err(refusal("it is too long for a file of settings".into()));
        }
        let bytes = files::if_present(files::read(&path)).map_err(|it| refusal(it.to_string()))?;
        // This follows a byte order mark, so it also reads the UTF-16 that PowerShell writes.
        let text = encoding_rs::UTF_8.decode(bytes.as_deref().unwrap_or_default()).0;
        settings_in(&text, self.worker()).map_err(refusal)
    }
}

fn settings_in(text: &str, worker: Option<u32>) -> Result<Vec<(String, String)>, String> {
    let mut common: Table =
        text.parse().map_err(|error| format!("{error}").trim_end().to_owned())?;
    let tables = "write a worker's own settings under a line such as [worker.0]";
    let mut own = Table::new();
    match common.remove("worker") {
        Some(Value::Table(workers)) => {
            for (number, table) in workers {
                match (number.parse::<u32>(), table) {
                    (Ok(number), Value::Table(table)) if Some(number) == worker => own = table,
                    (Ok(_), Value::Table(_)) => {}
                    _ => return Err(tables.into()),
                }
            }
        }
        Some(_) => return Err(tables.into()),
        None => {}
    }
    let as_text = |(name, value): (String, Value)| match value {
        Value::String(text) => Ok((name, text)),
        Value::Integer(number) => Ok((name, number.to_string())),
        Value::Float(number) => Ok((name, number.to_string())),
        _ => Err(format!("`{name}` must be a number, or text in quotes")),
    };
    common.into_iter().chain(own).map(as_text).collect()
}
