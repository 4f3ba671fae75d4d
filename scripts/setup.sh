# shellcheck shell=bash
# Finds or installs what the other scripts need. Sourced; anything that is not a system package goes into .tools.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=$PWD/.tools
# shellcheck disable=SC2034
release=${CARGO_TARGET_DIR:-$PWD/target}/release
NUSHELL_VERSION=0.115.1

have() { command -v "$1" >/dev/null; }

fail() {
    echo "error: $*" >&2
    exit 1
}

as_root() { if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi; }

refresh_apt() {
    [[ -n ${apt_is_fresh:-} ]] || as_root apt-get update -qq
    apt_is_fresh=1
}

# install WHAT APT DNF PACMAN: a description, and its packages under each manager.
# shellcheck disable=SC2086
install() {
    if have apt-get; then
        echo "Installing $1 with apt-get: $2"
        refresh_apt
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $2 >/dev/null
    elif have dnf; then
        echo "Installing $1 with dnf: $3"
        as_root dnf install -y $3
    elif have pacman; then
        echo "Installing $1 with pacman: $4"
        as_root pacman -S --needed --noconfirm $4
    else
        fail "this needs $1. Install it with your system's package manager (on Debian it is: $2), and run this again."
    fi
}

need_program() { have "$1" || install "$1" "${2:-$1}" "${2:-$1}" "${2:-$1}"; }

need_rust() {
    have cargo || fail "this needs Rust 1.95 or later; rustup installs it."
    have cc || install "a C compiler" build-essential gcc gcc
}

lavapipe() { compgen -G "/usr/share/vulkan/icd.d/lvp_icd*.json" | grep -v i686 | head -n 1; }

need_lavapipe() { [[ -n $(lavapipe) ]] || install "lavapipe, a Vulkan driver for the processor" mesa-vulkan-drivers mesa-vulkan-drivers vulkan-swrast; }

installed_drivers() {
    local folder
    for folder in /usr/share /usr/local/share /etc; do compgen -G "$folder/vulkan/icd.d/*.json" || true; done
}

# The path of a shared library, if it is installed. The linker lists those of the system's own architecture first.
library() { PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | awk -v name="$1" '$1 == name && !seen++ { print $NF }'; }

need_vulkan() {
    [[ -n $(library libvulkan.so.1) ]] || install "the Vulkan loader" libvulkan1 vulkan-loader vulkan-icd-loader
    [[ -n ${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-}$(installed_drivers) ]] || need_lavapipe
}

# Sets NU, and nushell_features to the arguments with which cargo builds for it.
need_nushell() {
    local version
    NU=${NU:-$(command -v nu || true)}
    version=$("$NU" --version 2>/dev/null || true)
    nushell_features=()
    case $version in
        0.115.*) ;;
        0.116.*) nushell_features=(--no-default-features --features nu-0-116 --ignore-rust-version) ;;
        *)
            [[ -z $version ]] || echo "Nushell $version takes no plugin that is built for 0.115 or 0.116."
            if [[ ! -d $tools/nushell/node_modules/@nushell ]]; then
                need_program npm
                echo "Installing Nushell $NUSHELL_VERSION into .tools, from its makers' npm package"
                npm install --silent --no-audit --no-fund --prefix "$tools/nushell" "nushell@$NUSHELL_VERSION"
            fi
            NU=$(find "$tools/nushell/node_modules/@nushell" -type f -name nu | head -n 1)
            chmod +x "$NU"
            ;;
    esac
    export NU
}

# cargo_release SUBCOMMAND ARGUMENTS...
cargo_release() { cargo "$1" --release --locked ${nushell_features[@]+"${nushell_features[@]}"} "${@:2}"; }

executable_in_messages() { sed -n 's/.*"executable":"\([^"]*\/deps\/[^"]*\)".*/\1/p'; }

# built_executable ARGUMENTS...: builds one test or benchmark, and prints its path.
built_executable() { cargo_release build "$@" --message-format json-render-diagnostics | executable_in_messages; }

# The same as `cargo test` builds it, which can also be the library's own tests.
built_tests() { cargo_release test --no-run "$@" --message-format json-render-diagnostics | executable_in_messages; }

# Sets swiftshader to its manifest, where Debian's Chromium can supply it.
find_swiftshader() {
    swiftshader=$tools/swiftshader/usr/lib/chromium/vk_swiftshader_icd.json
    if [[ ! -f $swiftshader ]] && have apt-get && refresh_apt && apt-cache show chromium-common >/dev/null 2>&1; then
        echo "Unpacking SwiftShader into .tools, from the package chromium-common"
        mkdir -p "$tools/swiftshader"
        (cd "$tools/swiftshader" && apt-get download -qq chromium-common && dpkg -x chromium-common*.deb . && rm chromium-common*.deb)
    fi
    [[ -f $swiftshader ]]
}

# Sets mesa26 to its manifest, where micromamba can supply it.
find_mesa26() {
    if [[ ! -d $tools/mesa26/share/vulkan ]] && have micromamba; then
        echo "Installing Mesa 26's lavapipe into .tools, from conda-forge"
        micromamba create -y -q -p "$tools/mesa26" -c conda-forge 'mesa-lavapipe>=26'
    fi
    # shellcheck disable=SC2034
    mesa26=$(compgen -G "$tools/mesa26/share/vulkan/icd.d/lvp_icd*.json")
}

# Lets cargo type-check for Windows, where rustup or micromamba can supply its standard library.
find_windows_std() {
    # Nothing is linked, so the C code of dependencies need not be compiled.
    export CC_x86_64_pc_windows_msvc=true AR_x86_64_pc_windows_msvc=$PWD/scripts/empty-archiver
    [[ ! -d $(rustc --print target-libdir --target x86_64-pc-windows-msvc) ]] || return 0
    local version sysroot
    version=$(rustc --version | cut -d ' ' -f 2)
    sysroot=$tools/windows-std-$version
    if [[ ! -d $sysroot/lib/rustlib ]] && have micromamba; then
        echo "Installing Rust's standard library for Windows into .tools, from conda-forge"
        CONDA_OVERRIDE_WIN=10 micromamba create -y -q -p "$sysroot" -c conda-forge --no-deps "rust-std-x86_64-pc-windows-msvc=$version"
    fi
    export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS=--sysroot=$sysroot
    [[ -d $sysroot/lib/rustlib ]]
}

# Sets PEERS_PYTHON to an interpreter that has PyTorch, where the system or micromamba can supply one.
find_pytorch() {
    export PEERS_PYTHON=${PEERS_PYTHON:-python3}
    "$PEERS_PYTHON" -c 'import torch' 2>/dev/null && return
    if [[ ! -x $tools/torch/bin/python ]] && have micromamba; then
        echo "Installing PyTorch into .tools, from conda-forge"
        micromamba create -y -q -p "$tools/torch" -c conda-forge pytorch-cpu numpy
    fi
    [[ -x $tools/torch/bin/python ]] && PEERS_PYTHON=$tools/torch/bin/python
}

# Puts the Python tools and peers on the path.
need_python() {
    local packages=(numpy scipy pandas pyarrow polars duckdb tpchgen-cli huggingface_hub gguf ruff mypy)
    if [[ $(cat "$tools/python/ready" 2>/dev/null) != "${packages[*]}" ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || install Python python3-venv python3 python
        echo "Installing Python packages into .tools"
        python3 -m venv "$tools/python"
        "$tools/python/bin/pip" install --quiet --disable-pip-version-check "${packages[@]}"
        echo "${packages[*]}" >"$tools/python/ready"
    fi
    PATH=$tools/python/bin:$PATH
}

need_egl() {
    [[ -n $(library libEGL_mesa.so.0) ]] || install "Mesa's OpenGL" "libegl1 libegl-mesa0 libgl1-mesa-dri" "mesa-libEGL mesa-dri-drivers" mesa
}

# write_pack PROGRAMS FOLDER: packs a folder of programs with the loaders that they need, beside the script that runs them.
write_pack() {
    need_vulkan
    # NVIDIA's Vulkan driver loads EGL where there is no display.
    need_egl
    mkdir -p "$1"/{libvulkan,libEGL}.so.1.d "$2"
    cp -L "$(library libvulkan.so.1)" "$1/libvulkan.so.1.d"
    cp -L "$(library libEGL.so.1)" "$(library libGLdispatch.so.0)" "$1/libEGL.so.1.d"
    { git describe --always --dirty 2>/dev/null || sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml; } >"$1/version"
    tar -czf "$2/programs.tar.gz" -C "$1" .
    cp scripts/pack-run "$2/run"
    local size
    size=$(du -m "$2/programs.tar.gz" | cut -f 1)
    ((size < 60)) || fail "the pack takes $size MiB, and should stay under 60"
    echo "Copy $2 ($size MiB) to the machine, and start its \`run\`."
}
