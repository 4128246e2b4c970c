"""Usage: consume.py HOST PORT QUEUE. Takes one message and prints it as JSON."""

import base64
import json
import sys

import pika

host, port, queue = sys.argv[1:]
with pika.BlockingConnection(pika.ConnectionParameters(host, int(port))) as connection:
    channel = connection.channel()
    method, properties, body = next(channel.consume(queue))
    present = {name: value for name, value in vars(properties).items() if value is not None}
    print(json.dumps({"body": base64.b64encode(body).decode(), "properties": present}))
    channel.basic_ack(method.delivery_tag)
    channel.cancel()
