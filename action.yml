name: drywarp
description: Scan AMD kernels for missing waits, or run a HIP or CUDA program with no GPU and report its races.
branding: { icon: cpu, color: orange }

inputs:
  scan:
    description: Files, folders or globs to scan, one a line. Give this or `run`.
    default: ""
  run:
    description: A bash command to run on the emulator. Give this or `scan`.
    default: ""
  arch:
    description: For `scan`, the architectures to keep. For `run`, the GPU to stand in for.
    default: ""
  baseline:
    description: The file of accepted findings. By default drywarp.baseline.json, if there is one.
    default: ""
  sarif:
    description: Write SARIF to this file.
    default: ""
  html:
    description: Write a report that works offline to this file.
    default: ""
  extras:
    description: Extras to install drywarp with. `compile` assembles .s files, whatever clang the runner has.
    default: ""
  python-version:
    description: The Python that runs drywarp.
    default: "3.12"
  working-directory:
    description: The folder to work in.
    default: "."

outputs:
  status:
    description: passed, failed, incomplete or error. The step fails unless it is passed.
    value: ${{ steps.drywarp.outputs.status }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.drywarp.outputs.report }}

# An input reaches a script only through `env`, so it is never read as a command.
runs:
  using: composite
  steps:
    - uses: astral-sh/setup-uv@1db35dd8eee11c5894872e0b383ae6c406cf738d # v10.4.0
      with:
        enable-cache: false

    - name: Install drywarp
      shell: bash
      env:
        DRYWARP_EXTRAS: ${{ inputs.extras }}
        DRYWARP_PYTHON_VERSION: ${{ inputs.python-version }}
      run: |
        export UV_TOOL_DIR="$RUNNER_TEMP/drywarp/tools" UV_TOOL_BIN_DIR="$RUNNER_TEMP/drywarp/bin"
        uv tool install --python "$DRYWARP_PYTHON_VERSION" "$GITHUB_ACTION_PATH${DRYWARP_EXTRAS:+[$DRYWARP_EXTRAS]}"

    - name: Check
      id: drywarp
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_SCAN: ${{ inputs.scan }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_ARCH: ${{ inputs.arch }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_HTML: ${{ inputs.html }}
      run: |
        report=$(mktemp "$RUNNER_TEMP/drywarp/report-XXXXXX.json")
        options=(
          "--json-file=$report" ${INPUT_ARCH:+"--arch=$INPUT_ARCH"} ${INPUT_BASELINE:+"--baseline=$INPUT_BASELINE"}
          ${INPUT_SARIF:+"--sarif=$INPUT_SARIF"} ${INPUT_HTML:+"--html=$INPUT_HTML"}
        )
        shopt -s globstar
        paths=()
        while read -r line; do
          line=${line%$'\r'}
          if [ -n "$line" ]; then
            # A glob that matches nothing stays as it is, and drywarp says that there is no such file.
            mapfile -t -O "${#paths[@]}" paths < <([ ! -e "$line" ] && compgen -G "$line" || printf '%s\n' "$line")
          fi
        done <<< "$INPUT_SCAN"

        code=0
        if [ "${#paths[@]}" != 0 ] && [ -z "$INPUT_RUN" ]; then
          "$RUNNER_TEMP/drywarp/bin/drywarp" scan "${options[@]}" -- "${paths[@]}" || code=$?
        elif [ "${#paths[@]}" = 0 ] && [ -n "$INPUT_RUN" ]; then
          "$RUNNER_TEMP/drywarp/bin/drywarp" run "${options[@]}" -- bash -e -o pipefail -c "$INPUT_RUN" || code=$?
        else
          echo "::error::give the action either scan or run"
          code=2
        fi
        statuses=(passed failed error incomplete)
        printf 'status=%s\nreport=%s\n' "${statuses[code]:-error}" "$report" >> "$GITHUB_OUTPUT"
        exit "$code"
