"""Usage: worker.py URL QUEUE. An ordinary RPC worker: it answers a number with its square."""

import sys

import pika

url, queue = sys.argv[1:]
with pika.BlockingConnection(pika.URLParameters(url)) as connection:
    channel = connection.channel()
    channel.basic_qos(prefetch_count=20)
    for method, request, body in channel.consume(queue):
        reply = pika.BasicProperties(correlation_id=request.correlation_id, content_type="text/plain")
        channel.basic_publish("", request.reply_to, str(int(body) ** 2), reply)
        channel.basic_ack(method.delivery_tag)
