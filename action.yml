name: opgrade review
description: Show what a pull request to a Flux or Argo CD repository would break. docs/gitops.md has a whole workflow.

inputs:
  paths:
    description: The entry folder of each cluster, separated by white space.
    required: true
  args:
    description: Further flags of `opgrade review`, separated by white space.
    default: ""
  token:
    description: A token that may write comments on pull requests. If it is empty, there is no comment.
    default: ${{ github.token }}
  comment-key:
    description: A word that tells this step's comment from those of other jobs.
    default: default
  program:
    description: The path of an opgrade program. If it is empty, the action builds its own version.
    default: ""

runs:
  using: composite
  steps:
    - if: inputs.program == ''
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - if: inputs.program == ''
      shell: bash
      run: CGO_ENABLED=0 go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$RUNNER_TEMP/opgrade" ./cmd/opgrade
    - shell: bash
      # The inputs go through variables, so that the shell splits them into words and never runs them.
      env:
        ARGUMENTS: ${{ inputs.paths }} ${{ inputs.args }}
        OPGRADE: ${{ inputs.program || format('{0}/opgrade', runner.temp) }}
        OPGRADE_TOKEN: ${{ inputs.token }}
        OPGRADE_COMMENT_KEY: ${{ inputs.comment-key }}
        OPGRADE_PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: set -f; "$GITHUB_ACTION_PATH/examples/gitops/review.sh" $ARGUMENTS
