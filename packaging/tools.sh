# Fetches the tools of the scripts beside it, and of .ci/run. Source it from the top of the checkout.
# shellcheck shell=bash

readonly TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/residuum-ci
# The oldest that Cargo.toml allows, so that building for other systems checks that promise too.
OLDEST_RUST=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
readonly OLDEST_RUST

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages NAME...: Debian's.
install_packages() {
    local package missing=()
    for package in "$@"; do
        if [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} > 0)); then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
    fi
}

# install_wheels FOLDER WHEEL...
install_wheels() {
    local folder=$1
    if [[ ! -d $folder ]]; then
        python3 -m pip --version &>/dev/null || install_packages python3-pip
        # The folder gets its name last, so an interrupted download is not taken for a whole one.
        rm -rf "$folder.partial"
        python3 -m pip install --quiet --no-deps --target "$folder.partial" "${@:2}"
        mv "$folder.partial" "$folder"
    fi
}

# Puts `zig` and `cargo zigbuild` on the path. Zig links for other systems, and for an older glibc.
use_zig() {
    local folder=$TOOLS/zig-0.14.1-zigbuild-0.22.3
    install_wheels "$folder" ziglang==0.14.1 cargo-zigbuild==0.22.3
    export PATH=$folder/bin:$folder/ziglang:$PATH CARGO_ZIGBUILD_ZIG_PATH=$folder/ziglang/zig
}

# use_rust PART...: puts the oldest Rust on the path, with these targets or `rust-src`. It comes
# from conda-forge if micromamba is here, and otherwise from rustup.
use_rust() {
    local part folder=$TOOLS/rust-$OLDEST_RUST
    if ! command -v micromamba >/dev/null; then
        rustup toolchain install "$OLDEST_RUST" --profile minimal --no-self-update
        export RUSTUP_TOOLCHAIN=$OLDEST_RUST
        for part in "$@"; do
            if [[ $part == rust-src ]]; then rustup component add "$part"; else rustup target add "$part"; fi
        done
        return
    fi
    local missing=() action=install
    for part in rust "$(rustc --print host-tuple)" "$@"; do
        [[ $part == rust* ]] || part=rust-std-$part
        compgen -G "$folder/conda-meta/$part-$OLDEST_RUST-*" >/dev/null || missing+=("$part=$OLDEST_RUST")
    done
    [[ -d $folder/conda-meta ]] || action=create
    if ((${#missing[@]} > 0)); then
        micromamba "$action" --quiet --yes --no-deps --prefix "$folder" --channel conda-forge "${missing[@]}"
    fi
    export PATH=$folder/bin:$PATH
}

# Builds WINDOWS_PROGRAM, and gives Wine a prefix of its own.
build_for_windows() {
    # This is the Windows target that Zig links unaided. Not every source of Rust has its library.
    WINDOWS_TARGET=x86_64-pc-windows-gnullvm
    local builds=$PWD/target/other-systems
    local flags=(-Ctarget-cpu=x86-64 -Cstrip=symbols "--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo")
    export WINEPREFIX=$builds/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" DISPLAY=
    install_packages wine wine64
    use_rust rust-src
    use_zig
    CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}") RUSTC_BOOTSTRAP=1 cargo zigbuild --release \
        --locked --package residuum --target-dir "$builds" --target "$WINDOWS_TARGET" -Zbuild-std
    WINDOWS_PROGRAM=$builds/$WINDOWS_TARGET/release/residuum.exe
}

# prepare_wine FOLDER: lets the program in that folder run, and have a window with no display.
prepare_wine() {
    zig cc -target x86_64-windows-gnu -O2 -nostdlib -shared packaging/wine-random.c -ladvapi32 \
        -o "$1/bcryptprimitives.dll"
    wine reg add 'HKCU\Software\Wine\Drivers' /v Graphics /d null /f >/dev/null
    wineserver --wait
}
