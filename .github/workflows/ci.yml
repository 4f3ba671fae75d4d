name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      # The pack needs a glibc no newer than that of the machines that run it. This is Ubuntu 22.04 with a compiler.
      image: buildpack-deps:22.04
      # Some tests wait for an orphaned process to be gone, so something must reap it.
      options: --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      # The container has neither rustup nor npm.
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: "1.95"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: scripts/test
      - run: scripts/pack pack && tar -czf pack.tar.gz pack
      - uses: actions/upload-artifact@v4
        with:
          name: pack
          path: pack.tar.gz

  other-systems:
    # The plugin's own tests need Linux, so these run the library's and then the demo.
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --release --locked --lib
      - run: cargo test --release --locked --test device quick_
      - run: npm install --global nushell@0.115.1
      - run: nu --no-config-file --plugins "target/release/nu_plugin_gpu${{ runner.os == 'Windows' && '.exe' || '' }}" examples/demo.nu

  hardware:
    # Set the repository variable GPU_RUNNERS once such runners exist. Pull requests never run on them.
    if: github.event_name == 'push' && vars.GPU_RUNNERS == 'true'
    needs: test
    strategy:
      fail-fast: false
      matrix:
        kind: [discrete, integrated]
    runs-on: [self-hosted, linux, "${{ matrix.kind }}-gpu"]
    timeout-minutes: 90
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: pack
      - run: tar -xzf pack.tar.gz && pack/run report
        env:
          NU_PLUGIN_GPU_DEVICE: ${{ matrix.kind }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.kind }}
          path: report
