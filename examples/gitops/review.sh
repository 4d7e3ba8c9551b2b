#!/usr/bin/env bash
# Reviews a pull request in GitHub Actions, or a merge request in GitLab CI, and keeps one comment on it up to date.
# It exits with opgrade's status. It needs git, curl and jq, and docs/gitops.md shows how to run it.
#
#   review.sh PATH... [FLAG...]    the arguments of `opgrade review`, without --against and --output
#
#   OPGRADE               the program, if it is not opgrade on the PATH
#   OPGRADE_TOKEN         a token that may write comments; without one, there is no comment
#   OPGRADE_COMMENT_KEY   a word that tells this job's comment from those of other jobs
#   OPGRADE_PULL_REQUEST  the number of the pull request, on GitHub
set -euo pipefail

token=${OPGRADE_TOKEN:-}
unset OPGRADE_TOKEN # Neither opgrade nor git needs it.
marker="<!-- opgrade review ${OPGRADE_COMMENT_KEY:-default} -->"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ -n "${GITLAB_CI:-}" ]; then
  branch=${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:?run this job in a merge request pipeline}
  api=$CI_API_V4_URL
  comments=$api/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
  edit_method=PUT edit_url=$comments
else
  branch=${GITHUB_BASE_REF:?run this step on the pull_request event}
  api=$GITHUB_API_URL
  comments=$api/repos/$GITHUB_REPOSITORY/issues/${OPGRADE_PULL_REQUEST:?}/comments
  edit_method=PATCH edit_url=$api/repos/$GITHUB_REPOSITORY/issues/comments
fi

# Both hosts make a shallow clone by default, which has neither the target branch nor the merge base.
fetch_target() {
  local deepen=
  [ "$(git rev-parse --is-shallow-repository)" = false ] || deepen=--unshallow
  git fetch --quiet --no-tags --no-recurse-submodules $deepen origin "+refs/heads/$branch:refs/remotes/origin/$branch"
}

arguments=("$@")
review() {
  # The full name is used because a tag called origin/BRANCH would win over the short one.
  "${OPGRADE:-opgrade}" review --against "refs/remotes/origin/$branch" --output "$1" "${arguments[@]}"
}

# The token goes through a pipe, so that it is not in the list of processes.
request() {
  curl --silent --show-error --fail --max-time 60 --header 'Content-Type: application/json' \
    --header @<(printf 'Authorization: Bearer %s\n' "$token") "$@"
}

# Prints the ID of this job's earlier comment, if there is one. Anyone can write the marker, so the author counts too.
# The token of a GitHub workflow cannot ask who it is, and writes as github-actions[bot].
earlier_comment() {
  local me page found
  me=$(request "$api/user" 2>/dev/null | jq --raw-output '.login // .username') || me='github-actions[bot]'
  for ((page = 1; ; page++)); do
    request "$comments?per_page=100&page=$page" >"$scratch/page" || return
    found=$(jq --arg me "$me" --arg marker "$marker" \
      'first(.[] | select((.user.login // .author.username) == $me and (.body | endswith($marker))) | .id)' \
      "$scratch/page") || return
    if [ -n "$found" ] || [ "$(jq length "$scratch/page")" -lt 100 ]; then
      echo "$found"
      return
    fi
  done
}

comment() {
  local id method=POST url=$comments
  id=$(earlier_comment) || return
  [ -z "$id" ] || method=$edit_method url=$edit_url/$id
  jq --raw-input --slurp --arg marker "$marker" '{body: (. + "\n" + $marker)}' "$scratch/review.md" |
    request --request "$method" --data-binary @- "$url" >/dev/null
}

fetch_target || echo "Could not fetch $branch, so the review uses what the clone has." >&2

status=0
review markdown >"$scratch/review.md" 2>"$scratch/errors" || status=$?
# An error may quote the pull request, whose text must not become a command of the job.
sed -e 's/##\[/## [/g' -e 's/^/| /' "$scratch/errors" >&2
if [ "$status" != 0 ] && { [ "$status" != 2 ] || [ ! -s "$scratch/review.md" ]; }; then
  # The verdict on an earlier commit must not stay in the comment.
  printf '## The review failed.\n\nNothing was checked. The log of the job says why.\n' >"$scratch/review.md"
elif [ -n "${GITLAB_CI:-}" ]; then
  rm -f opgrade-code-quality.json # The pull request may have put a link there.
  review gitlab >opgrade-code-quality.json 2>/dev/null || true
  cat "$scratch/review.md"
else
  review github 2>/dev/null || true
fi
[ -z "${GITHUB_STEP_SUMMARY:-}" ] || cat "$scratch/review.md" >>"$GITHUB_STEP_SUMMARY"

if [ -n "$token" ]; then
  comment || echo "Could not comment. The token of a pull request from a fork may only read." >&2
fi
exit "$status"
