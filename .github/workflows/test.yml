name: Test and prebuild

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
          cache: npm
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes redis-server
      - run: npm ci --ignore-scripts
      - run: npm test
      - run: npm run prebuilds
      - uses: actions/upload-artifact@v4
        with:
          name: prebuild-${{ matrix.os }}
          path: prebuilds/

  pack:
    needs: test
    runs-on: ubuntu-22.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
          cache: npm
      - uses: actions/download-artifact@v4
        with:
          pattern: prebuild-*
          merge-multiple: true
          path: prebuilds/
      - run: npm ci --ignore-scripts
      - run: npx tsc
      - run: npm run lint
      # Without scripts, so that the tarball holds the prebuilds that were tested.
      - run: npm pack --ignore-scripts
      - run: npx publint run hyperfeatures-*.tgz --strict && npx attw hyperfeatures-*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: hyperfeatures-*.tgz
