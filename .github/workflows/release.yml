name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # A Linux binary needs a glibc no newer than that of the machines that run it, so it is built in Ubuntu 22.04.
        system:
          - { runner: ubuntu-24.04, container: "buildpack-deps:22.04", target: x86_64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
        # The name without a suffix is the one that `cargo binstall` looks for, so it goes to the default build.
        nushell:
          - { feature: nu-0-115, suffix: "" }
          - { feature: nu-0-116, suffix: -nu-0.116 }
    runs-on: ${{ matrix.system.runner }}
    container: ${{ matrix.system.container }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.system.target }}
      FEATURE: ${{ matrix.nushell.feature }}
      SUFFIX: ${{ matrix.nushell.suffix }}
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the crate's version
        run: grep -q "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      # The container has no rustup, which this installs too.
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: "1.95"
      - run: cargo build --release --locked --no-default-features --features "$FEATURE" --ignore-rust-version --target "$TARGET"
      - name: Pack
        run: |
          folder=nu_plugin_gpu-$TARGET-$GITHUB_REF_NAME
          mkdir "$folder"
          cp "target/$TARGET/release/nu_plugin_gpu${{ runner.os == 'Windows' && '.exe' || '' }}" README.md CHANGELOG.md LICENSE "$folder"
          tar -czf "$folder$SUFFIX.tgz" "$folder"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system.target }}-${{ matrix.nushell.feature }}
          path: "*.tgz"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes "" ./*.tgz
        env:
          GH_TOKEN: ${{ github.token }}
