#!/usr/bin/env python3
"""publish.py QUEUE BODY...: publishes with the standard library alone, and retries safely."""

import base64
import http.client
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

ATTEMPTS = 8
# These may pass. Any other status will be the same next time.
RETRIED = {408, 429, 502, 503, 504}


class PublishError(Exception):
    """The message was refused, or is still unconfirmed after every attempt."""


def publish(queue: str, body: bytes, **options: str) -> None:
    """Returns once the message is safe. An option is any of the gateway's, such as delay="5m"."""
    url = os.environ.get("POSTERN_HTTP_URL", "http://localhost:8000")
    login = f"{os.environ.get('POSTERN_USER', 'guest')}:{os.environ.get('POSTERN_PASSWORD', 'guest')}"
    request = urllib.request.Request(
        f"{url}/-/-?{urllib.parse.urlencode({'routing_key': queue, 'raw': 'true', **options})}",
        data=body,
        headers={
            "Authorization": "Basic " + base64.b64encode(login.encode()).decode(),
            "Content-Type": "application/octet-stream",
            # Every attempt has the same key, so the message is queued once.
            "Idempotency-Key": str(uuid.uuid4()),
        },
    )
    for attempt in range(1, ATTEMPTS + 1):
        pause = 0.05 * 2**attempt
        try:
            with urllib.request.urlopen(request, timeout=30):
                return
        except urllib.error.HTTPError as answer:
            failure = f"{answer.code}: {answer.headers.get('Postern-Error', answer.reason)}"
            if answer.code not in RETRIED:
                break
            if (seconds := answer.headers.get("Retry-After", "")).isdigit():
                pause = min(int(seconds), 30)
        except (OSError, http.client.HTTPException) as error:
            failure = f"no answer: {error}"
        if attempt < ATTEMPTS:
            time.sleep(pause)
    raise PublishError(failure)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        for text in sys.argv[2:]:
            publish(sys.argv[1], os.fsencode(text), declare="true")
    except PublishError as error:
        sys.exit(str(error))
