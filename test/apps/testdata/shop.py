"""A Celery application with default settings, and results over AMQP."""

import os
import time

from celery import Celery

app = Celery("shop", broker=os.environ["BROKER_URL"], backend="rpc://")


@app.task
def divide(a, b):
    return a // b


@app.task
def clock():
    return time.time()


@app.task(bind=True)
def flaky(self):
    if self.request.retries < 2:
        raise self.retry(countdown=0.1)
    return f"done after {self.request.retries} retries"
