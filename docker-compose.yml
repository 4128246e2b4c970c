# export POSTERN_PASSWORD=...
# docker compose up             Postern with its own broker, on port 8000
# docker compose up balancer    nginx, on port 8080, before two gateways and a RabbitMQ cluster

x-postern: &postern
  build: .
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s

x-gateway: &gateway
  <<: *postern
  profiles: [cluster]
  environment:
    POSTERN_UPSTREAM: amqp://rabbit1,amqp://rabbit2,amqp://rabbit3
  depends_on:
    rabbit1: { condition: service_healthy }
    rabbit2: { condition: service_healthy }
    rabbit3: { condition: service_healthy }

x-rabbitmq: &rabbitmq
  image: rabbitmq:4.2-management
  profiles: [cluster]
  user: rabbitmq # or the health check might create the cookie's file as root
  environment:
    RABBITMQ_DEFAULT_USER: &user ${POSTERN_USER:-admin}
    RABBITMQ_DEFAULT_PASS: &password ${POSTERN_PASSWORD:?choose a password for the administrator}
    RABBITMQ_ERLANG_COOKIE: ${RABBITMQ_ERLANG_COOKIE:-${POSTERN_PASSWORD:-}}
  configs:
    - { source: rabbitmq, target: /etc/rabbitmq/conf.d/20-cluster.conf }
  healthcheck:
    test: [CMD, rabbitmq-diagnostics, --quiet, check_port_listener, "5672"]
    interval: 15s
    timeout: 15s
    start_period: 2m
  restart: unless-stopped
  stop_grace_period: 30s

services:
  postern:
    <<: *postern
    environment:
      POSTERN_USER: *user
      POSTERN_PASSWORD: *password
    ports:
      - 127.0.0.1:8000:8000
      - 127.0.0.1:5672:5672
      - 127.0.0.1:15672:15672
    volumes:
      - data:/data

  balancer:
    image: nginx:stable-alpine
    profiles: [cluster]
    configs:
      - { source: nginx, target: /etc/nginx/conf.d/default.conf }
    ports:
      - 127.0.0.1:8080:8080
    # nginx looks the gateways' addresses up once, so it restarts when they are replaced.
    depends_on:
      gateway1: { condition: service_healthy, restart: true }
      gateway2: { condition: service_healthy, restart: true }
    restart: unless-stopped

  gateway1: *gateway
  gateway2: *gateway

  rabbit1:
    <<: *rabbitmq
    hostname: rabbit1
    ports:
      - 127.0.0.1:5673:5672
      - 127.0.0.1:15673:15672
    volumes:
      - rabbit1:/var/lib/rabbitmq

  rabbit2:
    <<: *rabbitmq
    hostname: rabbit2
    volumes:
      - rabbit2:/var/lib/rabbitmq

  rabbit3:
    <<: *rabbitmq
    hostname: rabbit3
    volumes:
      - rabbit3:/var/lib/rabbitmq

configs:
  nginx:
    file: packaging/compose/nginx.conf
  rabbitmq:
    file: packaging/compose/rabbitmq.conf

volumes:
  data:
  rabbit1:
  rabbit2:
  rabbit3:
