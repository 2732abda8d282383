# For warpglass's own repository: each week, tests it against the newest frameworks and CUDA toolkit on PyPI.
name: newest
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      # The newest frameworks drop old Pythons first.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: make test-newest
