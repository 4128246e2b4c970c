# Settings of the postern service. After a change: systemctl restart postern
#
# Each key is a flag of "postern serve" without its dashes, and all of them are in
# /usr/share/doc/postern/docs/configuration.md. The first administrator's name and
# password are in first-user.env, beside this file.

data-dir: /var/lib/postern

# Only this machine can reach these addresses. ":8000" is every interface,
# "unix:/run/postern/http.sock" is a Unix socket, and "off" is none.
http: localhost:8000
amqp: localhost:5672
management: localhost:15672

# These are off. Anybody who can reach the metrics address may read it.
#mqtt: localhost:1883
#stomp: localhost:61613
#web-stomp: localhost:15674
#web-mqtt: localhost:15675
#metrics: localhost:15692

# For addresses such as "tls://:8443". The user postern must be able to read the files.
#tls-cert: /etc/postern/fullchain.pem
#tls-key: /etc/postern/key.pem

# Users, vhosts, exchanges and queues to load at every start, as RabbitMQ exports them.
#definitions: /etc/postern/definitions.json

# Publish to a RabbitMQ cluster instead of the bundled broker. With an outbox, messages
# wait on this disk while the cluster is away, and each URL needs a login.
#upstream: [amqp://rabbit1, amqp://rabbit2, amqp://rabbit3]
#outbox: true

# Publishers are held back above this much memory, or below this much free disk.
#memory-limit: 60%
#disk-reserve: 128MiB

# The log goes to the journal: journalctl --unit postern
#log-level: info
#log-format: console
#access-log: true
