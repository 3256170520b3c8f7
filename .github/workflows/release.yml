name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Refuse a tag that is not the version
        if: github.ref_type == 'tag'
        run: |
          version=$(python3 -c 'import tomllib; print(tomllib.load(open("Cargo.toml", "rb"))["workspace"]["package"]["version"])')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and Cargo.toml has the version $version."
            exit 1
          fi
  library:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          # The library needs a glibc as new as that of the machine that built it.
          - { os: ubuntu-22.04, name: linux-x86_64, files: librakelight.so }
          - { os: ubuntu-22.04-arm, name: linux-aarch64, files: librakelight.so }
          - { os: macos-15-intel, name: macos-x86_64, files: librakelight.dylib }
          - { os: macos-15, name: macos-aarch64, files: librakelight.dylib }
          - { os: windows-2025, name: windows-x86_64, files: rakelight.dll rakelight.dll.lib }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      FOLDER: rakelight-c-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --locked --release -p rakelight-capi
      - name: Pack it with its header and its examples
        run: |
          mkdir -p dist "$FOLDER/lib"
          cp -r LICENSE docs/api.md rust/capi/include rust/capi/examples "$FOLDER"
          (cd target/release && cp ${{ matrix.files }} "../../$FOLDER/lib")
          cmake -E tar cf "dist/$FOLDER.zip" --format=zip "$FOLDER"
      - name: Build the examples from that folder, and label a frame
        run: |
          cmake -S "$FOLDER/examples" -B build -DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE="$PWD/$FOLDER/lib" -DCMAKE_BUILD_TYPE=Release
          cmake --build build --config Release
          { echo "P5 64 64 255"; head -c 4096 Cargo.lock; } > frame.pgm
          "$FOLDER/lib/answer" segment tests/answers/segment-default.model.npz labels.raw frame.pgm
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.FOLDER }}
          path: dist
  wheel:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        # Not Windows on ARM: OpenImageIO has no wheel for it.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2014"
      - name: Install the wheel and run it outside the checkout
        shell: bash
        run: |
          python -m pip install dist/*.whl
          cd "$RUNNER_TEMP"
          rakelight demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist
  sdist:
    needs: version
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build from it and run it outside the checkout
        run: |
          python -m pip install dist/*.tar.gz
          cd "$RUNNER_TEMP"
          rakelight demo
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [library, wheel, sdist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
