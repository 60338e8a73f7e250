# Pushing a tag such as v0.1.0 publishes the wheel, the tarball, the Debian package and the container image.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    # The headers of glibc 2.38 and later make C code call functions that glibc 2.28 lacks.
    container: rust:1.95-bookworm
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Build the packages
        run: scripts/release "$GITHUB_REF_NAME" dist
      - name: Try them
        run: .ci/recipes deb glibc pytest
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - name: Build the image and try it
        run: |
          docker build --file .github/Containerfile --tag rosehip dist
          docker run --rm --network none --user 1000 rosehip \
            rosehip run --require-launch --engine jit /usr/share/doc/rosehip/examples/cmake/saxpy.hip
      - name: Publish the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for tag in "${GITHUB_REF_NAME#v}" latest; do
            docker tag rosehip "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
            docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
      - name: Publish the packages
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "CHANGELOG.md lists the changes." dist/*
