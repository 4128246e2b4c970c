"""Drives a server with Eclipse Paho: paho_client.py HOST PORT PROTOCOL-LEVEL."""

import queue
import socket
import sys
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

HOST, PORT, LEVEL = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
PATIENCE = 10


class Client:
    def __init__(self, name: str, keep: bool = False, will: str = "") -> None:
        self.answers: queue.Queue[Any] = queue.Queue()
        self.messages: queue.Queue[Any] = queue.Queue()
        self.paho = mqtt.Client(client_id=name, protocol=LEVEL, clean_session=None if LEVEL == 5 else not keep)
        self.paho.on_connect = self.paho.on_subscribe = lambda *arguments: self.answers.put(arguments)
        self.paho.on_message = lambda _client, _data, message: self.messages.put(message)
        if will:
            self.paho.will_set(will, name, qos=1)
        options: dict[str, Any] = {}
        if LEVEL == 5:
            options = {"clean_start": not keep, "properties": Properties(PacketTypes.CONNECT)}
            options["properties"].SessionExpiryInterval = 60 if keep else 0
        self.paho.connect(HOST, PORT, **options)
        self.paho.loop_start()
        _, _, flags, code, *_ = self.answers.get(timeout=PATIENCE)
        assert code == 0, code
        self.resumed = bool(flags["session present"])

    def subscribe(self, topic: str, **options: Any) -> None:
        self.paho.subscribe(topic, **options)
        self.answers.get(timeout=PATIENCE)

    def publish(self, topic: str, body: bytes, qos: int, **options: Any) -> None:
        self.paho.publish(topic, body, qos, **options).wait_for_publish(PATIENCE)

    def expect(self, topic: str, body: bytes, qos: int) -> Any:
        message = self.messages.get(timeout=PATIENCE)
        assert (message.topic, message.payload, message.qos) == (topic, body, qos), (message.topic, message.payload[:40], message.qos)
        return message

    def leave(self) -> None:
        self.paho.disconnect()
        self.paho.loop_stop()


publisher, subscriber = Client("publisher"), Client("subscriber", keep=True)
subscriber.subscribe("a.b/#", qos=2)
large = bytes(range(256)) * 4096
for level in range(3):
    publisher.publish("a.b/c", large, level)
    subscriber.expect("a.b/c", large, level)

doomed = Client("doomed", will="a.b/will")
doomed.paho.on_disconnect = lambda client, *_: client.loop_stop()
connection: Any = doomed.paho.socket()
connection.shutdown(socket.SHUT_RDWR)
subscriber.expect("a.b/will", b"doomed", 1)

subscriber.subscribe("nothing", qos=0)  # Its answer shows that the acks have arrived.
subscriber.leave()
for number in range(300):
    publisher.publish("a.b/n", b"%d" % number, 2)
subscriber = Client("subscriber", keep=True)
assert subscriber.resumed == (LEVEL > 3)
for number in range(300):
    subscriber.expect("a.b/n", b"%d" % number, 2)

workers = [Client("worker-%d" % number) for number in range(2)]
for worker in workers:
    worker.subscribe("$share/workers/jobs", qos=1)
for worker in workers:
    publisher.publish("jobs", b"job", 1)
    worker.expect("jobs", b"job", 1)

if LEVEL == 5:
    sent = Properties(PacketTypes.PUBLISH)
    sent.ContentType, sent.ResponseTopic, sent.CorrelationData = "a/b", "r/s", b"\xff\x00"
    sent.UserProperty = [("z", "1"), ("a", "2"), ("z", "3")]
    publisher.subscribe("a.b/p", options=SubscribeOptions(qos=1, noLocal=True))
    publisher.publish("a.b/p", b"own", 1, properties=sent)
    assert subscriber.expect("a.b/p", b"own", 1).properties.json() == sent.json()
    subscriber.publish("a.b/p", b"other", 1)
    publisher.expect("a.b/p", b"other", 1)
