// Package cluster puts two gateways before a real three-node RabbitMQ cluster,
// breaks the cluster under load, and holds every answer against the queue. It has
// no code but its tests, which need the tag integration and start their own nodes.
package cluster
