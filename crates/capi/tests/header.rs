//! The committed header is what cbindgen makes of the source.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);

    let path = root.join("include/residuum.h");
    if env::var_os("RESIDUUM_WRITE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    // Git may have checked it out with CRLF.
    let committed = fs::read_to_string(path).unwrap().replace('\r', "");
    assert!(
        committed.as_bytes() == generated,
        "residuum.h is out of date: run this test with RESIDUUM_WRITE_HEADER=1"
    );
}
