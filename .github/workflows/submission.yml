name: submission

# No path filter: a required check that doesn't start stays pending.
on: pull_request

permissions: {}

concurrency:
  group: submission-${{ github.ref }}
  cancel-in-progress: true

jobs:
  submission:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - name: Check out the base branch, whose validator is trusted
        uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - name: Check out the pull request, as data
        uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
          fetch-depth: 0
          path: submitted
      - name: Validate, compare and build the site
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: make -C base check-pull-request CLONE=../submitted
