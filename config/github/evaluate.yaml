# Copy this to .github/workflows/ in your agent's repository; docs/ci.md explains it.
name: Evaluate
on:
  pull_request:
permissions:
  contents: read
jobs:
  evaluate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false

    - name: Install evalatch
      env:
        URL: ${{ vars.EVALATCH_URL }}
        SHA256: ${{ vars.EVALATCH_SHA256 }}
      run: |
        cd "$RUNNER_TEMP"
        curl -fsSL --retry 3 -o evalatch.tar.gz "${URL:?set the variable EVALATCH_URL}"
        echo "${SHA256:?set the variable EVALATCH_SHA256}  evalatch.tar.gz" | sha256sum -c
        mkdir evalatch
        tar -xzf evalatch.tar.gz -C evalatch
        echo "$PWD/evalatch" >>"$GITHUB_PATH"

    # Build your agent here. With target.command in its EvalRun, evalatch starts and stops it.

    - name: Check the scenarios
      run: evalatch validate -f evals

    # Failed and Inconclusive both fail the job.
    - name: Evaluate
      run: evalatch run -f evals --report evalatch.xml --report evalatch.md --report evalatch.html

    - name: Show the verdict
      if: ${{ !cancelled() && hashFiles('evalatch.md') != '' }}
      run: cat evalatch.md >>"$GITHUB_STEP_SUMMARY"

    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() }}
      with:
        name: evalatch
        path: |
          evalatch.xml
          evalatch.html
        retention-days: 14
