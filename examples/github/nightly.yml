# A nightly campaign in four shards. Copy it to .github/workflows/.
name: Nightly campaign

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  CCACHE_DIR: ${{ github.workspace }}/.cache/ccache

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v5
      - &cache
        uses: actions/cache@v4
        with:
          path: |
            .deps
            .cache/ccache
          key: lockstep-${{ hashFiles('environment.yml') }}-${{ github.sha }}
          restore-keys: lockstep-${{ hashFiles('environment.yml') }}-
      # The run's id is a new seed each night, and the same for every shard and every retry.
      # Runners differ in their CPUs, so the target names an instruction set that they all have.
      # Status 1 means findings, which are for the merge to report. Status 3 means that the shard
      # has no verdict, and fails this job. Reaching --time counts as finishing.
      - name: Fuzz
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          ./run fuzz --seed "$GITHUB_RUN_ID" --time 1h --shard "$SHARD/$SHARDS" \
            --target simd:avx2 --baseline examples/github/baseline.json --out shard || (($? == 1))
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - *cache
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: shards
      # Fails on a new finding, and on a missing or unfinished shard.
      - name: Merge
        run: ./run merge shards/* --out report
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: report
          overwrite: true
