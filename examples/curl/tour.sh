#!/bin/sh
# Each thing that the gateway does, as one curl command. It leaves six messages
# in the queue "tour".
set -eu

url=${POSTERN_HTTP_URL:-http://localhost:8000}
login=${POSTERN_USER:-guest}:${POSTERN_PASSWORD:-guest}
post() { curl --silent --show-error --fail-with-body --max-time 30 --user "$login" "$@"; }

# A form field, to a queue that is made if need be.
post --data-urlencode 'body=fish & chips' "$url/-/-/tour?declare=true"

# JSON, with properties.
post --json '{"order":7}' "$url/-/-/tour?type=order.paid&headers.shop=north"

# A batch: each line is a message.
printf 'one\ntwo\n' | post --data-binary @- "$url/-/-/tour?batch=lines"

# With a key it is safe to retry. The second request succeeds and queues nothing.
key=tour-$(date +%s)-$$
post --retry 5 --header "Idempotency-Key: $key" --data body=once "$url/-/-/tour"
post --retry 5 --header "Idempotency-Key: $key" --data body=once "$url/-/-/tour"

# Routed a second from now, even if the server restarts in between.
post --data body=later "$url/-/-/tour?delay=1s"

# Given the queue of an RPC worker, print its reply.
if [ $# -gt 0 ]; then
  post --data body=ping "$url/-/-/$1?reply=5s"
fi
