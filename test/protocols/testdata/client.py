"""client.py stomp|paho|paho-web publish|receive PORT

Publishes the message on standard input, or prints "ready" and then the one that
it receives, as JSON."""

import base64
import json
import queue
import sys

import paho.mqtt.client as mqtt
import stomp
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

PATIENCE = 60

library, action, port = sys.argv[1], sys.argv[2], int(sys.argv[3])
events = queue.Queue()


def show(body, content_type, correlation_id, colour):
    print(json.dumps({"Body": base64.b64encode(body).decode(), "ContentType": content_type,
                      "CorrelationID": correlation_id, "Colour": colour}))


def use_stomp(sent):
    class Listener(stomp.ConnectionListener):
        def on_receipt(self, frame):
            events.put(frame)

        on_message = on_error = on_receipt

    connection = stomp.Connection12([("127.0.0.1", port)], auto_decode=False)
    connection.set_listener("", Listener())
    connection.connect("guest", "guest", wait=True)
    if sent:
        connection.send("/topic/shop.order", sent["Body"], sent["ContentType"], headers={
            "correlation-id": sent["CorrelationID"], "colour": sent["Colour"], "persistent": "true", "receipt": "sent"})
        assert events.get(timeout=PATIENCE).cmd == "RECEIPT"
    else:
        connection.subscribe("/topic/shop.*", "1", headers={"receipt": "subscribed"})
        assert events.get(timeout=PATIENCE).cmd == "RECEIPT"
        print("ready", flush=True)
        frame = events.get(timeout=PATIENCE)
        show(frame.body, frame.headers["content-type"], frame.headers["correlation-id"], frame.headers["colour"])
    connection.disconnect()


def use_paho(sent):
    client = mqtt.Client(protocol=mqtt.MQTTv5, transport="websockets" if library == "paho-web" else "tcp")
    client.ws_set_options("/ws")
    client.username_pw_set("guest", "guest")
    client.on_connect = client.on_subscribe = client.on_publish = lambda *_: events.put(None)
    client.on_message = lambda _client, _data, message: events.put(message)
    client.connect("127.0.0.1", port)
    client.loop_start()
    events.get(timeout=PATIENCE)
    if sent:
        properties = Properties(PacketTypes.PUBLISH)
        properties.ContentType = sent["ContentType"]
        properties.CorrelationData = sent["CorrelationID"].encode()
        properties.UserProperty = ("colour", sent["Colour"])
        client.publish("shop/order", sent["Body"], qos=2, properties=properties)
        events.get(timeout=PATIENCE)
    else:
        client.subscribe("shop/+", qos=1)
        events.get(timeout=PATIENCE)
        print("ready", flush=True)
        message = events.get(timeout=PATIENCE)
        p = message.properties
        show(message.payload, p.ContentType, p.CorrelationData.decode(), dict(p.UserProperty)["colour"])
    client.disconnect()


message = None
if action == "publish":
    message = json.load(sys.stdin)
    message["Body"] = base64.b64decode(message["Body"])
(use_stomp if library == "stomp" else use_paho)(message)
