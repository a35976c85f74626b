"""Prints the licence files of every crate that is linked into the program for a target."""

import json
import re
import subprocess
import sys
from pathlib import Path

NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice|unlicense", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def main(target: str) -> None:
    tree = cargo(
        "tree", "--package=residuum", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={target}"
    )
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={target}"))

    print("Residuum is linked with Rust's standard library (MIT OR Apache-2.0) and with these crates.\n")
    holders: dict[str, list[str]] = {}
    for package in metadata["packages"]:
        name = f"{package['name']} v{package['version']}"
        if name in linked and package["source"]:
            print(f"{name}: {package['license']}; {package['repository'] or 'crates.io'}")
            for file in sorted(Path(package["manifest_path"]).parent.iterdir()):
                if NOTICE.match(file.name) and file.is_file():
                    holders.setdefault(file.read_text("utf-8", "replace").strip(), []).append(name)
    for text, names in holders.items():
        print(f"\n{'=' * 100}\n{', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
