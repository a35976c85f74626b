//! Gives the shared library the name that it is installed under.

use std::env;

fn main() {
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // Before 1.0, each minor version may change the interface.
        let version =
            concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libresiduum.so.{version}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
