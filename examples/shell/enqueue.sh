#!/usr/bin/env bash
# enqueue.sh QUEUE < LINES
#
# For a cron job: publishes each line as a message, a thousand to a request, and
# retries with a key, so that a restart of the server repeats and loses nothing.
set -euo pipefail

queue=${1:?usage: enqueue.sh QUEUE < LINES}
url=${POSTERN_HTTP_URL:-http://localhost:8000}
login=$(printf '%s:%s' "${POSTERN_USER:-guest}" "${POSTERN_PASSWORD:-guest}" | base64 | tr -d '\n')

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
run=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
# In a file, the password stays out of ps.
printf 'Authorization: Basic %s\nContent-Type: text/plain\n' "$login" >"$work/headers"

{ grep -av $'^\r\\?$' || (($? == 1)); } | split -l 1000 -a 6 - "$work/batch-"
shopt -s nullglob
for batch in "$work"/batch-*; do
  # Only --retry-all-errors retries a lost answer. With a key, that does no harm.
  curl --silent --show-error --fail-with-body --max-time 30 --retry 5 --retry-all-errors \
    --header "@$work/headers" --header "Idempotency-Key: $run-${batch##*-}" --data-binary "@$batch" \
    --url-query "routing_key=$queue" "$url/-/-?batch=lines&declare=true" >&2
done
