"""Gives shop.py's worker tasks, and prints what became of them."""

from datetime import datetime, timedelta, timezone

from shop import app, clock, divide, flaky

PATIENCE = 30

print("results:", [result.get(PATIENCE) for result in [divide.delay(4 * n, 2) for n in range(5)]])
failure = divide.delay(1, 0)
failure.get(PATIENCE, propagate=False)
print("error:", failure.state)

eta = datetime.now(timezone.utc) + timedelta(seconds=1)
# Celery converts the time to its monotonic clock, which may cost a little.
print("eta:", "not early" if clock.apply_async(eta=eta).get(PATIENCE) > eta.timestamp() - 0.1 else "early")
print("retry:", flaky.delay().get(PATIENCE))

inspect = app.control.inspect(["worker@test"], timeout=PATIENCE)
print("ping:", inspect.ping())

# The worker holds these unacknowledged, and raises its prefetch count for each.
# If that did not reach its running consumer, the next task would wait an hour.
for _ in range(10):
    clock.apply_async(countdown=3600)
print("behind scheduled tasks:", divide.delay(84, 2).get(PATIENCE))
print("scheduled:", len(inspect.scheduled()["worker@test"]))
