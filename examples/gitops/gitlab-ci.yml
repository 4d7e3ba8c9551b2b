# A job for .gitlab-ci.yml that reviews each merge request. docs/gitops.md explains the variables.
opgrade-review:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
    OPGRADE_REPOSITORY: https://gitlab.example.com/platform/opgrade.git
    OPGRADE_VERSION: v0.1.0
  before_script:
    - apt-get update -qq && apt-get install -qq --yes jq
    - git clone --quiet --depth 1 --branch "$OPGRADE_VERSION" "$OPGRADE_REPOSITORY" /tmp/opgrade
    - go -C /tmp/opgrade install ./cmd/opgrade
  script:
    - /tmp/opgrade/examples/gitops/review.sh clusters/prod
  artifacts:
    when: always
    reports:
      codequality: opgrade-code-quality.json
