openapi: 3.0.3
info:
  title: Postern gateway
  version: "1"
  description: |
    POST a message, and the answer says what became of it. Any other method on
    these paths gets 405, and any other path 404, each as a problem document.
tags:
  - name: management
    description: |
      RabbitMQ's management API, and peek, replay and explain. A path may end in a
      slash, the vhost / is %2F, and the default exchange is amq.default.

      x-role names the user tag that an operation needs; administrator has them all,
      and policymaker and monitoring include management. With management or
      policymaker the user also needs a permission for the vhost. observer is the
      same as management, except that monitoring needs no such permission.
paths:
  /{vhost}/{exchange}/{routingKey}:
    parameters:
      - $ref: "#/components/parameters/vhost"
      - $ref: "#/components/parameters/exchange"
      - name: routingKey
        in: path
        required: true
        description: The rest of the path, slashes included. At most 255 bytes.
        schema: { type: string, maxLength: 255 }
        example: jobs
    post: &publish
      operationId: publish
      summary: Publish a message, or a batch of them
      description: |
        The path is split first, and each part is then decoded once; `+` is
        literal. Each property and option is a query parameter or a form field,
        but not both. In their names `-` may stand for `_`, and an empty value is
        the same as none. An unknown or repeated one gets 400. A string header may
        also be given as `headers[name]=value` or `headers.name=value`.
      security: [{ basic: [] }]
      parameters:
        - { name: app_id, in: query, schema: &shortString { type: string, maxLength: 255 } }
        - { name: content_encoding, in: query, schema: *shortString }
        - { name: content_type, in: query, schema: *shortString }
        - { name: correlation_id, in: query, schema: *shortString }
        - { name: reply_to, in: query, schema: *shortString }
        - { name: type, in: query, schema: *shortString }
        - name: user_id
          in: query
          description: Must be the user who logged in, unless that user is an impersonator.
          schema: *shortString
        - { name: priority, in: query, schema: &priority { type: integer, minimum: 0, maximum: 255 } }
        - name: delivery_mode
          in: query
          description: 1 is transient, and 2 persistent.
          schema: &deliveryMode { type: integer, enum: [1, 2], default: 2 }
        - { name: message_id, in: query, description: By default a new version 7 UUID., schema: *shortString }
        - name: timestamp
          in: query
          description: Unix seconds or an RFC 3339 time. By default, now.
          schema: &text { type: string }
        - name: expiration
          in: query
          description: Milliseconds, or a duration such as `30s`. At most ten years.
          schema: *text
        - { name: expire, in: query, description: Another name for `expiration`., schema: *text }
        - name: headers
          in: query
          description: A JSON object, whose types are kept. `[]` is an empty one.
          schema: *text
        - { name: routing_key, in: query, description: "The key, when the path has none.", schema: *shortString }
        - name: mandatory
          in: query
          description: Whether reaching no queue is an error. True unless the server is set otherwise.
          schema: &boolean { type: string, pattern: "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|1|0)?$" }
        - name: declare
          in: query
          description: On the default exchange, first create a durable queue named by the key, if there is none.
          schema: *boolean
        - name: raw
          in: query
          description: Publish the content as sent, whatever its type, and even if it is empty.
          schema: *boolean
        - name: batch
          in: query
          description: |
            The body holds many messages, at most 10,000 and 64 MiB unless the server is set otherwise.
            `lines`: each line that is not blank is one. `json`: an array, or a sequence, of `BatchEntry`
            objects. The other parameters hold for every message. All are checked before any is sent.
          schema: &batch { type: string, enum: [lines, json] }
        - name: delay
          in: query
          description: |
            When to route the message: a duration with a unit, such as `30s`, or an RFC 3339 time, at most
            ten years away. Needs the bundled broker or the outbox.
          schema: *text
        - name: reply
          in: query
          description: |
            How long to wait after the confirm for the consumer's reply, which is then the response: a duration
            with a unit, of at most `5m` unless the server is set otherwise. Does not go with `batch`, `delay`,
            `reply_to`, `correlation_id`, `Idempotency-Key` or the outbox.
          schema: *text
        - name: Idempotency-Key
          in: header
          description: |
            Makes a retry harmless for 10 minutes, unless the server is set otherwise. Bare or in quotes, and
            scoped to the user and vhost. It is the default `message_id`; in a batch, with `:` and the index.
          schema: { type: string }
        - { name: traceparent, in: header, description: Becomes a message header., schema: *text }
        - { name: tracestate, in: header, description: Becomes a message header., schema: *text }
      requestBody:
        description: At most 16 MiB of message, unless the server is set otherwise.
        content:
          "*/*":
            schema:
              type: string
              format: binary
              description: The message. `Content-Type` and `Content-Encoding` become its properties.
          application/json:
            schema:
              anyOf:
                - { description: The message. }
                - { description: With `batch=json`., type: array, items: { $ref: "#/components/schemas/BatchEntry" } }
          application/x-www-form-urlencoded:
            schema:
              description: A form. A JSON object or array, or content with no `=`, is the message itself.
              type: object
              required: [body]
              properties: &form
                body: { type: string, format: binary }
                app_id: *shortString
                content_encoding: *shortString
                content_type: *shortString
                correlation_id: *shortString
                reply_to: *shortString
                type: *shortString
                user_id: *shortString
                priority: *priority
                delivery_mode: *deliveryMode
                message_id: *shortString
                timestamp: *text
                expiration: *text
                expire: *text
                headers: *text
                routing_key: *shortString
                mandatory: *boolean
                declare: *boolean
                batch: *batch
                delay: *text
                reply: *text
          multipart/form-data:
            schema:
              description: A form. The type of the `body` part is the default `content_type`.
              type: object
              required: [body]
              properties: *form
      responses:
        "200":
          description: The reply to a request with `reply`, marked so that a browser does not run it.
          headers:
            Postern-Message-Id: { $ref: "#/components/headers/Postern-Message-Id" }
            Content-Encoding: { description: "The reply's `content_encoding`, if HTTP knows it.", schema: *text }
            Content-Disposition: { required: true, schema: { type: string, enum: [attachment] } }
            Content-Security-Policy: { required: true, schema: { type: string, pattern: sandbox } }
          content:
            "*/*": {}
        "202":
          description: The message is on disk here, and will be routed later, because of `delay` or the outbox.
          headers: &receiptHeaders
            Postern-Message-Id: { $ref: "#/components/headers/Postern-Message-Id" }
            Postern-Message-Count:
              description: For a batch, in place of the id. How many messages it had.
              schema: { type: integer, minimum: 0 }
        "204":
          description: The broker confirmed the message. If it is persistent and its queue durable, it is on disk.
          headers: *receiptHeaders
        "400": { $ref: "#/components/responses/Malformed" }
        "401": { $ref: "#/components/responses/BadLogin" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "405": { $ref: "#/components/responses/WrongMethod" }
        "408": { $ref: "#/components/responses/Stalled" }
        "409": { $ref: "#/components/responses/Partial" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "422": { $ref: "#/components/responses/Unroutable" }
        "429": { $ref: "#/components/responses/Throttled" }
        "501": { $ref: "#/components/responses/Unsupported" }
        "503": { $ref: "#/components/responses/Unavailable" }
        "504": { $ref: "#/components/responses/Unconfirmed" }
        "507": { $ref: "#/components/responses/Nacked" }
    put: { <<: *publish, operationId: publishByPut }
  /{vhost}/{exchange}:
    description: The same, with the key empty or in `routing_key`.
    parameters:
      - $ref: "#/components/parameters/vhost"
      - $ref: "#/components/parameters/exchange"
    post: { <<: *publish, operationId: publishWithoutKey }
    put: { <<: *publish, operationId: publishWithoutKeyByPut }
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process is alive
      responses:
        "200": { $ref: "#/components/responses/OK" }
        "405": { $ref: "#/components/responses/WrongMethod" }
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether a publish could succeed now
      responses:
        "200": { $ref: "#/components/responses/OK" }
        "405": { $ref: "#/components/responses/WrongMethod" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /openapi.yaml:
    get:
      operationId: getDescription
      summary: This document
      responses:
        "200":
          description: This document.
          content:
            application/yaml: { schema: { type: object } }
        "405": { $ref: "#/components/responses/WrongMethod" }
  /:
    get:
      operationId: getLivePage
      summary: A live page of the gateway, for local clients only
      description: Its files are under `/assets/`, where a POST or a PUT publishes as on any other path.
      responses:
        "200":
          description: The page.
          content:
            text/html: {}
        "403": { $ref: "#/components/responses/Forbidden" }
  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics, for local clients only
      description: A GET of `/metrics/per-object` has the figures of each queue instead of their sums.
      responses:
        "200":
          description: The metrics.
          content:
            text/plain: {}
        "403": { $ref: "#/components/responses/Forbidden" }
        "405": { $ref: "#/components/responses/WrongMethod" }
  /stats:
    get:
      operationId: getStats
      summary: Counters in statelessd's shape, for local clients only
      responses:
        "200":
          description: The counters since the process started.
          content:
            application/json: { schema: { $ref: "#/components/schemas/Stats" } }
        "403": { $ref: "#/components/responses/Forbidden" }
        "405": { $ref: "#/components/responses/WrongMethod" }

  # The management API, on a listener of its own. x-role is what the caller needs.
  /api/login:
    servers: &management [{ url: "http://localhost:15672", description: The management listener }]
    post:
      <<: &anybodyRole { tags: [management], x-role: anybody, security: [] }
      summary: Log in, and set the session cookie
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Login" } } } }
      responses: &answerWithIdentity
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Identity" } } } }
        default: &refusal { description: Refused, content: { application/json: { schema: { $ref: "#/components/schemas/Refusal" } } } }
  /api/logout:
    servers: *management
    post:
      <<: *anybodyRole
      summary: End the session
      responses: &done
        "204": { description: Done }
        default: *refusal
  /api/whoami:
    servers: *management
    get:
      <<: &managementRole { tags: [management], x-role: management, security: &loggedIn [{ basic: [] }, { session: [] }] }
      summary: The caller
      responses: *answerWithIdentity
  /api/auth:
    servers: *management
    get:
      <<: *anybodyRole
      summary: Say that there is no OAuth
      responses: &answerWithObject
        "200": { description: OK, content: { application/json: { schema: { type: object } } } }
        default: *refusal
  /api/overview:
    servers: *management
    get:
      <<: *managementRole
      summary: Totals, rates and listeners
      responses: &answerWithOverview
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Overview" } } } }
        default: *refusal
  /api/nodes:
    servers: *management
    get:
      <<: &monitoringRole { tags: [management], x-role: monitoring, security: *loggedIn }
      summary: List the one node
      parameters: &listParameters
        - { name: page, in: query, description: Asks for a page in place of a bare list., schema: { type: integer, minimum: 1 } }
        - { name: page_size, in: query, schema: { type: integer, minimum: 1, maximum: 500, default: 100 } }
        - { name: name, in: query, description: "With page: what names must hold, in any case.", schema: { type: string, maxLength: 1024 } }
        - { name: use_regex, in: query, description: Reads name as a regular expression., schema: { type: boolean } }
        - { name: sort, in: query, schema: { type: string }, example: message_stats.publish_details.rate }
        - { name: sort_reverse, in: query, schema: { type: boolean } }
        - { name: columns, in: query, description: The only members to return., schema: { type: string }, example: "name,messages" }
      responses: &listOfNode
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &nodeArray { type: array, items: { $ref: "#/components/schemas/Node" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *nodeArray } }]
        default: *refusal
  /api/nodes/{name}:
    servers: *management
    parameters:
      - &nameInPath { name: name, in: path, required: true, schema: { type: string } }
    get:
      <<: *monitoringRole
      summary: The node
      responses: &answerWithNode
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Node" } } } }
        default: *refusal
  /api/cluster-name:
    servers: *management
    get:
      <<: *managementRole
      summary: The cluster's name
      responses: &answerWithName
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Name" } } } }
        default: *refusal
    put:
      <<: &administratorRole { tags: [management], x-role: administrator, security: *loggedIn }
      summary: Rename the cluster
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Name" } } } }
      responses: *done
  /api/node/memory-limit:
    servers: *management
    put:
      <<: *administratorRole
      summary: Set the memory above which publishers are blocked, until the broker stops
      requestBody: &amount
        content:
          application/json:
            schema:
              type: object
              required: [value]
              properties:
                value: { type: string, description: "A size such as 2GiB, or a share of the memory such as 60%." }
      responses: *done
  /api/node/disk-reserve:
    servers: *management
    put:
      <<: *administratorRole
      summary: Set the free disk space below which publishers are blocked, until the broker stops
      requestBody: *amount
      responses: *done
  /api/node/backup:
    servers: *management
    get:
      <<: *administratorRole
      summary: A consistent copy of the data directory, with all that was confirmed before the request
      responses:
        "200": { description: The files. The manifest comes last., content: { application/x-tar: {} } }
        default: *refusal
  /api/version:
    servers: *management
    get:
      <<: *anybodyRole
      summary: The version of RabbitMQ whose API this is
      responses: &answerWithText
        "200": { description: OK, content: { application/json: { schema: { type: string } } } }
        default: *refusal
  /api/extensions:
    servers: *management
    get:
      <<: *managementRole
      summary: An empty list
      responses: &answerWithNone
        "200": { description: OK, content: { application/json: { schema: { type: array, maxItems: 0, items: {} } } } }
        default: *refusal
  /api/feature-flags:
    servers: *management
    get:
      <<: *managementRole
      summary: An empty list
      responses: *answerWithNone
  /api/deprecated-features:
    servers: *management
    get:
      <<: *managementRole
      summary: An empty list
      responses: *answerWithNone
  /api/deprecated-features/used:
    servers: *management
    get:
      <<: *managementRole
      summary: An empty list
      responses: *answerWithNone
  /api/aliveness-test/{vhost}:
    servers: *management
    parameters:
      - &vhostInPath { name: vhost, in: path, required: true, schema: { type: string } }
    get:
      <<: *managementRole
      summary: Check that the broker runs
      responses: &answerWithHealth
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } } }
        "503": { description: The check failed, content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } } }
        default: *refusal
  /api/healthchecks/node:
    servers: *management
    get:
      <<: *managementRole
      summary: Check that the broker runs
      responses: *answerWithHealth
  /api/health/checks/virtual-hosts:
    servers: *management
    get:
      <<: *managementRole
      summary: Check that the broker runs
      responses: *answerWithHealth
  /api/health/checks/is-in-service:
    servers: *management
    get:
      <<: *anybodyRole
      summary: Check that the broker runs
      responses: *answerWithHealth
  /api/health/checks/ready-to-serve-clients:
    servers: *management
    get:
      <<: *anybodyRole
      summary: Check that the broker runs
      responses: *answerWithHealth
  /api/health/checks/metadata-store/initialized:
    servers: *management
    get:
      <<: *managementRole
      summary: Check that the broker runs
      responses: *answerWithHealth
  /api/health/checks/alarms:
    servers: *management
    get:
      <<: *managementRole
      summary: Check that there is no disk or memory alarm
      responses: *answerWithHealth
  /api/health/checks/local-alarms:
    servers: *management
    get:
      <<: *managementRole
      summary: Check that there is no disk or memory alarm
      responses: *answerWithHealth
  /api/health/checks/port-listener/{port}:
    servers: *management
    parameters:
      - &portInPath { name: port, in: path, required: true, schema: { type: string } }
    get:
      <<: *managementRole
      summary: Check that a port has a listener
      responses: *answerWithHealth
  /api/health/checks/protocol-listener/{protocols}:
    servers: *management
    parameters:
      - &protocolsInPath { name: protocols, in: path, required: true, schema: { type: string } }
    get:
      <<: *managementRole
      summary: Check that each of some protocols has a listener
      responses: *answerWithHealth
  /api/health/checks/certificate-expiration/{within}/{unit}:
    servers: *management
    parameters:
      - &withinInPath { name: within, in: path, required: true, schema: { type: string } }
      - &unitInPath { name: unit, in: path, required: true, schema: { type: string } }
    get:
      <<: *managementRole
      summary: Check that the TLS certificate outlasts some days, weeks, months or years
      responses: *answerWithHealth
  /api/health/checks/node-is-quorum-critical:
    servers: *management
    get:
      <<: *managementRole
      summary: Pass, as for any single node
      responses: *answerWithHealth
  /api/vhosts:
    servers: *management
    get:
      <<: &observerRole { tags: [management], x-role: observer, security: *loggedIn }
      summary: List vhosts
      parameters: *listParameters
      responses: &listOfVHost
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &vHostArray { type: array, items: { $ref: "#/components/schemas/VHost" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *vHostArray } }]
        default: *refusal
  /api/vhosts/{name}:
    servers: *management
    parameters: [*nameInPath]
    get:
      <<: *administratorRole
      summary: A vhost
      responses: &answerWithVHost
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/VHost" } } } }
        default: *refusal
    put:
      <<: *administratorRole
      summary: Add a vhost with all permissions for the caller, or describe it anew
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/VHostSettings" } } } }
      responses: &stored
        "201": { description: Created }
        "204": { description: It was there already }
        default: *refusal
    delete:
      <<: *administratorRole
      summary: Delete a vhost and all in it
      responses: *done
  /api/vhosts/{vhost}/deletion/protection:
    servers: *management
    parameters: [*vhostInPath]
    post:
      <<: *administratorRole
      summary: Refuse, as Postern has no such protection
      responses: &refused
        default: *refusal
  /api/users:
    servers: *management
    get:
      <<: *administratorRole
      summary: List users
      parameters: *listParameters
      responses: &listOfUser
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &userArray { type: array, items: { $ref: "#/components/schemas/User" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *userArray } }]
        default: *refusal
  /api/users/without-permissions:
    servers: *management
    get:
      <<: *administratorRole
      summary: List users who may enter no vhost
      parameters: *listParameters
      responses: *listOfUser
  /api/users/bulk-delete:
    servers: *management
    post:
      <<: *administratorRole
      summary: Delete users
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/UserNames" } } } }
      responses: *done
  /api/users/{user}:
    servers: *management
    parameters:
      - &userInPath { name: user, in: path, required: true, schema: { type: string } }
    get:
      <<: *administratorRole
      summary: A user
      responses: &answerWithUser
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/User" } } } }
        default: *refusal
    put:
      <<: *administratorRole
      summary: Add or replace a user
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/UserSettings" } } } }
      responses: *stored
    delete:
      <<: *administratorRole
      summary: Delete a user
      responses: *done
  /api/permissions:
    servers: *management
    get:
      <<: *administratorRole
      summary: List permissions
      parameters: *listParameters
      responses: &listOfPermission
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &permissionArray { type: array, items: { $ref: "#/components/schemas/Permission" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *permissionArray } }]
        default: *refusal
  /api/vhosts/{vhost}/permissions:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *administratorRole
      summary: List a vhost's permissions
      parameters: *listParameters
      responses: *listOfPermission
  /api/users/{user}/permissions:
    servers: *management
    parameters: [*userInPath]
    get:
      <<: *administratorRole
      summary: List a user's permissions
      parameters: *listParameters
      responses: *listOfPermission
  /api/permissions/{vhost}/{user}:
    servers: *management
    parameters: [*vhostInPath, *userInPath]
    get:
      <<: *administratorRole
      summary: A permission
      responses: &answerWithPermission
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Permission" } } } }
        default: *refusal
    put:
      <<: *administratorRole
      summary: Set a permission
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Permission" } } } }
      responses: *stored
    delete:
      <<: *administratorRole
      summary: Shut a user out of a vhost
      responses: *done
  /api/topic-permissions:
    servers: *management
    get:
      <<: *administratorRole
      summary: List topic permissions
      parameters: *listParameters
      responses: &listOfTopicPermission
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &topicPermissionArray { type: array, items: { $ref: "#/components/schemas/TopicPermission" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *topicPermissionArray } }]
        default: *refusal
  /api/vhosts/{vhost}/topic-permissions:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *administratorRole
      summary: List a vhost's topic permissions
      parameters: *listParameters
      responses: *listOfTopicPermission
  /api/users/{user}/topic-permissions:
    servers: *management
    parameters: [*userInPath]
    get:
      <<: *administratorRole
      summary: List a user's topic permissions
      parameters: *listParameters
      responses: *listOfTopicPermission
  /api/topic-permissions/{vhost}/{user}:
    servers: *management
    parameters: [*vhostInPath, *userInPath]
    get:
      <<: *administratorRole
      summary: List a user's topic permissions in a vhost
      parameters: *listParameters
      responses: *listOfTopicPermission
    put:
      <<: *administratorRole
      summary: Set a topic permission
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/TopicPermission" } } } }
      responses: *stored
    delete:
      <<: *administratorRole
      summary: Delete a user's topic permissions in a vhost
      responses: *done
  /api/topic-permissions/{vhost}/{user}/{exchange}:
    servers: *management
    parameters:
      - *vhostInPath
      - *userInPath
      - &exchangeInPath { name: exchange, in: path, required: true, schema: { type: string } }
    delete:
      <<: *administratorRole
      summary: Delete a topic permission
      responses: *done
  /api/vhost-limits:
    servers: *management
    get:
      <<: *observerRole
      summary: List vhosts' limits
      parameters: *listParameters
      responses: &listOfLimits
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &limitsArray { type: array, items: { $ref: "#/components/schemas/Limits" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *limitsArray } }]
        default: *refusal
  /api/vhost-limits/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *observerRole
      summary: List a vhost's limits
      parameters: *listParameters
      responses: *listOfLimits
  /api/vhost-limits/{vhost}/{name}:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    put:
      <<: *administratorRole
      summary: Set max-connections or max-queues
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Value" } } } }
      responses: *done
    delete:
      <<: *administratorRole
      summary: Lift a vhost's limit
      responses: *done
  /api/user-limits:
    servers: *management
    get:
      <<: *managementRole
      summary: List the caller's limits, or for an administrator everyone's
      parameters: *listParameters
      responses: *listOfLimits
  /api/user-limits/{user}:
    servers: *management
    parameters: [*userInPath]
    get:
      <<: *managementRole
      summary: List a user's limits
      parameters: *listParameters
      responses: *listOfLimits
  /api/user-limits/{user}/{name}:
    servers: *management
    parameters: [*userInPath, *nameInPath]
    put:
      <<: *administratorRole
      summary: Set max-connections or max-channels
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Value" } } } }
      responses: *done
    delete:
      <<: *administratorRole
      summary: Lift a user's limit
      responses: *done
  /api/exchanges:
    servers: *management
    get:
      <<: *managementRole
      summary: List exchanges
      parameters: *listParameters
      responses: &listOfExchange
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &exchangeArray { type: array, items: { $ref: "#/components/schemas/Exchange" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *exchangeArray } }]
        default: *refusal
  /api/exchanges/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *managementRole
      summary: List a vhost's exchanges
      parameters: *listParameters
      responses: *listOfExchange
  /api/exchanges/{vhost}/{name}:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: *managementRole
      summary: An exchange
      responses: &answerWithExchange
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Exchange" } } } }
        default: *refusal
    put:
      <<: *managementRole
      summary: Declare an exchange
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Declaration" } } } }
      responses: *stored
    delete:
      <<: *managementRole
      summary: Delete an exchange
      parameters:
        - &ifUnusedInQuery { name: if-unused, in: query, description: "Refuse if it has consumers or bindings.", schema: { type: boolean } }
      responses: *done
  /api/exchanges/{vhost}/{name}/publish:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    post:
      <<: *managementRole
      summary: Publish a message, and wait until it is safe
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Publishing" } } } }
      responses: &answerWithRouted
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Routed" } } } }
        default: *refusal
  /api/exchanges/{vhost}/{name}/explain:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    post:
      <<: *managementRole
      summary: Say what a publish would do
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Envelope" } } } }
      responses: &answerWithExplanation
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Explanation" } } } }
        default: *refusal
  /api/vhosts/{vhost}/unroutable:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *managementRole
      summary: List the latest keys that reached no queue
      parameters: *listParameters
      responses: &listOfUnroutableKey
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &unroutableKeyArray { type: array, items: { $ref: "#/components/schemas/UnroutableKey" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *unroutableKeyArray } }]
        default: *refusal
  /api/queues:
    servers: *management
    get:
      <<: *managementRole
      summary: List queues
      parameters: *listParameters
      responses: &listOfQueue
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &queueArray { type: array, items: { $ref: "#/components/schemas/Queue" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *queueArray } }]
        default: *refusal
  /api/queues/detailed:
    servers: *management
    get:
      <<: *managementRole
      summary: List queues
      parameters: *listParameters
      responses: *listOfQueue
  /api/queues/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *managementRole
      summary: List a vhost's queues
      parameters: *listParameters
      responses: *listOfQueue
  /api/queues/{vhost}/{name}:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: *managementRole
      summary: A queue, with its consumers
      responses: &answerWithQueue
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Queue" } } } }
        default: *refusal
    put:
      <<: *managementRole
      summary: Declare a queue
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Declaration" } } } }
      responses: *stored
    delete:
      <<: *managementRole
      summary: Delete a queue
      parameters:
        - *ifUnusedInQuery
        - &ifEmptyInQuery { name: if-empty, in: query, description: "Refuse if it has messages.", schema: { type: boolean } }
      responses: *done
  /api/queues/{vhost}/{name}/contents:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    delete:
      <<: *managementRole
      summary: Purge a queue
      responses: *done
  /api/queues/{vhost}/{name}/get:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    post:
      <<: *managementRole
      summary: Take messages, and settle or requeue them
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Get" } } } }
      responses: &answerWithMessages
        "200": { description: OK, content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Message" } } } } }
        default: *refusal
  /api/queues/{vhost}/{name}/peek:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: *managementRole
      summary: Read or search a queue without changing it
      parameters:
        - &fromInQuery { name: from, in: query, description: "The next of the last answer.", schema: { type: string } }
        - &limitInQuery { name: limit, in: query, description: "The most messages to return.", schema: { type: integer, minimum: 1, maximum: 500, default: 20 } }
        - &searchInQuery { name: search, in: query, description: "Text that the body, the routing key or the properties must hold.", schema: { type: string } }
        - &truncateInQuery { name: truncate, in: query, description: "The most bytes to show of each body.", schema: { type: integer, minimum: 0 } }
      responses: &answerWithPeek
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Peek" } } } }
        default: *refusal
  /api/queues/{vhost}/{name}/replay:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    post:
      <<: *managementRole
      summary: Send dead or parked messages back, all or none
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Replay" } } } }
      responses: &answerWithReplayResult
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/ReplayResult" } } } }
        "409": { description: "A step has a problem, so nothing moved", content: { application/json: { schema: { $ref: "#/components/schemas/ReplayResult" } } } }
        default: *refusal
  /api/bindings:
    servers: *management
    get:
      <<: *managementRole
      summary: List bindings
      parameters: *listParameters
      responses: &listOfBinding
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &bindingArray { type: array, items: { $ref: "#/components/schemas/Binding" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *bindingArray } }]
        default: *refusal
  /api/bindings/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *managementRole
      summary: List a vhost's bindings
      parameters: *listParameters
      responses: *listOfBinding
  /api/queues/{vhost}/{name}/bindings:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: *managementRole
      summary: List the bindings to a queue
      parameters: *listParameters
      responses: *listOfBinding
  /api/exchanges/{vhost}/{name}/bindings/source:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: *managementRole
      summary: List the bindings from an exchange
      parameters: *listParameters
      responses: *listOfBinding
  /api/exchanges/{vhost}/{name}/bindings/destination:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: *managementRole
      summary: List the bindings to an exchange
      parameters: *listParameters
      responses: *listOfBinding
  /api/bindings/{vhost}/e/{source}/q/{destination}:
    servers: *management
    parameters:
      - *vhostInPath
      - &sourceInPath { name: source, in: path, required: true, schema: { type: string } }
      - &destinationInPath { name: destination, in: path, required: true, schema: { type: string } }
    get:
      <<: *managementRole
      summary: List the bindings from an exchange to a queue
      parameters: *listParameters
      responses: *listOfBinding
    post:
      <<: *managementRole
      summary: Bind a queue to an exchange; Location names the binding
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/BindingSettings" } } } }
      responses: &created
        "201": { description: Created }
        default: *refusal
  /api/bindings/{vhost}/e/{source}/q/{destination}/{properties_key}:
    servers: *management
    parameters:
      - *vhostInPath
      - *sourceInPath
      - *destinationInPath
      - &propertiesKeyInPath { name: properties_key, in: path, required: true, schema: { type: string } }
    get:
      <<: *managementRole
      summary: A binding to a queue
      responses: &answerWithBinding
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Binding" } } } }
        default: *refusal
    delete:
      <<: *managementRole
      summary: Delete a binding to a queue
      responses: *done
  /api/bindings/{vhost}/e/{source}/e/{destination}:
    servers: *management
    parameters: [*vhostInPath, *sourceInPath, *destinationInPath]
    get:
      <<: *managementRole
      summary: List the bindings from an exchange to another exchange
      parameters: *listParameters
      responses: *listOfBinding
    post:
      <<: *managementRole
      summary: Bind another exchange to an exchange; Location names the binding
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/BindingSettings" } } } }
      responses: *created
  /api/bindings/{vhost}/e/{source}/e/{destination}/{properties_key}:
    servers: *management
    parameters: [*vhostInPath, *sourceInPath, *destinationInPath, *propertiesKeyInPath]
    get:
      <<: *managementRole
      summary: A binding to another exchange
      responses: *answerWithBinding
    delete:
      <<: *managementRole
      summary: Delete a binding to another exchange
      responses: *done
  /api/connections:
    servers: *management
    get:
      <<: *managementRole
      summary: List the caller's connections, or for a monitor everyone's
      parameters: *listParameters
      responses: &listOfConnection
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &connectionArray { type: array, items: { $ref: "#/components/schemas/Connection" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *connectionArray } }]
        default: *refusal
  /api/vhosts/{vhost}/connections:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *managementRole
      summary: List a vhost's connections
      parameters: *listParameters
      responses: *listOfConnection
  /api/connections/{name}:
    servers: *management
    parameters: [*nameInPath]
    get:
      <<: *managementRole
      summary: A connection
      responses: &answerWithConnection
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Connection" } } } }
        default: *refusal
    delete:
      <<: *managementRole
      summary: Close a connection, for the reason in X-Reason
      responses: *done
  /api/connections/username/{user}:
    servers: *management
    parameters: [*userInPath]
    get:
      <<: *managementRole
      summary: List a user's connections
      parameters: *listParameters
      responses: *listOfConnection
    delete:
      <<: *managementRole
      summary: Close a user's connections
      responses: *done
  /api/channels:
    servers: *management
    get:
      <<: *managementRole
      summary: List the caller's channels, or for a monitor everyone's
      parameters: *listParameters
      responses: &listOfChannel
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &channelArray { type: array, items: { $ref: "#/components/schemas/Channel" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *channelArray } }]
        default: *refusal
  /api/vhosts/{vhost}/channels:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *managementRole
      summary: List a vhost's channels
      parameters: *listParameters
      responses: *listOfChannel
  /api/connections/{name}/channels:
    servers: *management
    parameters: [*nameInPath]
    get:
      <<: *managementRole
      summary: List a connection's channels
      parameters: *listParameters
      responses: *listOfChannel
  /api/channels/{name}:
    servers: *management
    parameters: [*nameInPath]
    get:
      <<: *managementRole
      summary: A channel, with its consumers
      responses: &answerWithChannel
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Channel" } } } }
        default: *refusal
  /api/consumers:
    servers: *management
    get:
      <<: *observerRole
      summary: List consumers
      parameters: *listParameters
      responses: &listOfConsumer
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &consumerArray { type: array, items: { $ref: "#/components/schemas/Consumer" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *consumerArray } }]
        default: *refusal
  /api/consumers/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *observerRole
      summary: List a vhost's consumers
      parameters: *listParameters
      responses: *listOfConsumer
  /api/policies:
    servers: *management
    get:
      <<: *managementRole
      summary: List policies
      parameters: *listParameters
      responses: &listOfPolicy
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &policyArray { type: array, items: { $ref: "#/components/schemas/Policy" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *policyArray } }]
        default: *refusal
  /api/policies/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *managementRole
      summary: List a vhost's policies
      parameters: *listParameters
      responses: *listOfPolicy
  /api/policies/{vhost}/{name}:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: &policymakerRole { tags: [management], x-role: policymaker, security: *loggedIn }
      summary: A policy
      responses: &answerWithPolicy
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Policy" } } } }
        default: *refusal
    put:
      <<: *policymakerRole
      summary: Set a policy
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Policy" } } } }
      responses: *stored
    delete:
      <<: *policymakerRole
      summary: Delete a policy
      responses: *done
  /api/operator-policies:
    servers: *management
    get:
      <<: *managementRole
      summary: List operator policies
      parameters: *listParameters
      responses: *listOfPolicy
  /api/operator-policies/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *managementRole
      summary: List a vhost's operator policies
      parameters: *listParameters
      responses: *listOfPolicy
  /api/operator-policies/{vhost}/{name}:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: *administratorRole
      summary: An operator policy
      responses: *answerWithPolicy
    put:
      <<: *administratorRole
      summary: Set an operator policy
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Policy" } } } }
      responses: *stored
    delete:
      <<: *administratorRole
      summary: Delete an operator policy
      responses: *done
  /api/parameters:
    servers: *management
    get:
      <<: *policymakerRole
      summary: List parameters, with passwords redacted
      parameters: *listParameters
      responses: &listOfParameter
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &parameterArray { type: array, items: { $ref: "#/components/schemas/Parameter" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *parameterArray } }]
        default: *refusal
  /api/parameters/{component}:
    servers: *management
    parameters:
      - &componentInPath { name: component, in: path, required: true, schema: { type: string } }
    get:
      <<: *policymakerRole
      summary: List those of shovel, operator_policy or vhost-limits
      parameters: *listParameters
      responses: *listOfParameter
  /api/parameters/{component}/{vhost}:
    servers: *management
    parameters: [*componentInPath, *vhostInPath]
    get:
      <<: *policymakerRole
      summary: List a component's parameters in a vhost
      parameters: *listParameters
      responses: *listOfParameter
  /api/parameters/{component}/{vhost}/{name}:
    servers: *management
    parameters: [*componentInPath, *vhostInPath, *nameInPath]
    get:
      <<: *policymakerRole
      summary: A parameter
      responses: &answerWithParameter
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Parameter" } } } }
        default: *refusal
    put:
      <<: *administratorRole
      summary: Set a parameter, such as a shovel
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Value" } } } }
      responses: *stored
    delete:
      <<: *administratorRole
      summary: Delete a parameter
      responses: *done
  /api/global-parameters:
    servers: *management
    get:
      <<: *policymakerRole
      summary: List global parameters
      parameters: *listParameters
      responses: *listOfParameter
  /api/global-parameters/{name}:
    servers: *management
    parameters: [*nameInPath]
    get:
      <<: *policymakerRole
      summary: A global parameter
      responses: *answerWithParameter
    put:
      <<: *policymakerRole
      summary: Set a global parameter
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Value" } } } }
      responses: *stored
    delete:
      <<: *policymakerRole
      summary: Delete a global parameter
      responses: *done
  /api/shovels:
    servers: *management
    get:
      <<: *monitoringRole
      summary: List what shovels and outboxes are doing
      parameters: *listParameters
      responses: &listOfShovel
        "200":
          description: A list, or with page a page of it
          content:
            application/json:
              schema:
                oneOf:
                  - &shovelArray { type: array, items: { $ref: "#/components/schemas/Shovel" } }
                  - allOf: [{ $ref: "#/components/schemas/Page" }, { properties: { items: *shovelArray } }]
        default: *refusal
  /api/shovels/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *monitoringRole
      summary: List what a vhost's shovels are doing
      parameters: *listParameters
      responses: *listOfShovel
  /api/shovels/vhost/{vhost}/{name}:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    get:
      <<: *monitoringRole
      summary: A shovel's definition, with passwords redacted
      responses: *answerWithParameter
    delete:
      <<: *administratorRole
      summary: Delete a shovel
      responses: *done
  /api/shovels/vhost/{vhost}/{name}/restart:
    servers: *management
    parameters: [*vhostInPath, *nameInPath]
    delete:
      <<: *administratorRole
      summary: Restart a shovel
      responses: *done
  /api/definitions:
    servers: *management
    get:
      <<: *administratorRole
      summary: Export everything but messages, passwords included
      parameters:
        - &downloadInQuery { name: download, in: query, description: "A file name to save it under.", schema: { type: string } }
      responses: &answerWithDefinitions
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Definitions" } } } }
        default: *refusal
    post:
      <<: *administratorRole
      summary: Import definitions, all or none
      requestBody: &definitionsUpload
        content:
          application/json: { schema: { $ref: "#/components/schemas/Definitions" } }
          multipart/form-data: { schema: { type: object, properties: { file: { type: string, format: binary } } } }
      responses: *done
  /api/definitions/{vhost}:
    servers: *management
    parameters: [*vhostInPath]
    get:
      <<: *administratorRole
      summary: Export one vhost
      parameters:
        - *downloadInQuery
      responses: *answerWithDefinitions
    post:
      <<: *administratorRole
      summary: Import definitions into one vhost
      requestBody: *definitionsUpload
      responses: *done
components:
  securitySchemes:
    session: { type: apiKey, in: cookie, name: postern_session15672, description: "From /api/login. The name ends in the port." }
    basic: { type: http, scheme: basic, description: A user of the broker. }
  parameters:
    vhost:
      name: vhost
      in: path
      required: true
      description: The vhost `/` is `-` or `%2F`.
      schema: *shortString
      example: "-"
    exchange:
      name: exchange
      in: path
      required: true
      description: The default exchange is `-`, `amq.default` or empty.
      schema: *shortString
      example: "-"
  headers:
    Postern-Message-Id:
      description: The id of a single message, with any byte that is not printable ASCII percent-encoded.
      schema: { type: string }
    Postern-Error:
      required: true
      description: The problem's detail, with any byte that is not printable ASCII percent-encoded.
      schema: { type: string, minLength: 1 }
  responses:
    OK:
      description: Yes.
      content:
        text/plain: { schema: { type: string } }
    Malformed:
      description: The request is malformed or ambiguous. Not published.
      headers: &problemHeaders
        Postern-Error: { $ref: "#/components/headers/Postern-Error" }
      content: &problem
        application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } }
    BadLogin:
      description: No login, or a wrong one. Not published.
      headers:
        <<: *problemHeaders
        WWW-Authenticate: { required: true, schema: { type: string, pattern: "^Basic " } }
      content: *problem
    Forbidden:
      description: No permission, a page of another site, or a client that is not local. Not published.
      headers: *problemHeaders
      content: *problem
    NotFound:
      description: No such vhost or exchange. Not published.
      headers: *problemHeaders
      content: *problem
    WrongMethod:
      description: The answer to a method that this path does not take.
      headers:
        <<: *problemHeaders
        Allow: { required: true, schema: { type: string } }
      content: *problem
    Stalled:
      description: The upload stalled. Not published; retry.
      headers: *problemHeaders
      content: *problem
    Partial:
      description: Some messages of the batch were published, or may have been. `failures` lists those that were not confirmed.
      headers: *problemHeaders
      content: *problem
    TooLarge:
      description: The body, the batch or the properties are over their limit. Not published.
      headers: *problemHeaders
      content: *problem
    Unroutable:
      description: The message reached no queue, or its `Idempotency-Key` was used for another. Not published.
      headers: *problemHeaders
      content: *problem
    Throttled:
      description: Too many logins have failed, or the user is over the rate limit or has too many idempotency keys. Not published; retry.
      headers: &retryHeaders
        <<: *problemHeaders
        Retry-After: { required: true, description: Seconds., schema: { type: integer, minimum: 1 } }
      content: *problem
    Unsupported:
      description: "`delay` with a plain upstream; or `reply`, `declare` or `user_id` with the outbox. Not published."
      headers: *problemHeaders
      content: *problem
    Unavailable:
      description: The broker is down, blocked or overloaded. Not published; retry.
      headers: *retryHeaders
      content: *problem
    Unconfirmed:
      description: Sent, but no confirm or no reply came in time. It may have been published.
      headers: *problemHeaders
      content: *problem
    Nacked:
      description: A queue turned the message down, as a full one does. Other queues may have it.
      headers: *problemHeaders
      content: *problem
  schemas:
    Problem:
      description: An RFC 9457 problem.
      type: object
      required: [type, title, status, detail, outcome]
      additionalProperties: false
      properties:
        type: &problemType
          type: string
          enum:
            - urn:postern:problem:malformed
            - urn:postern:problem:bad-login
            - urn:postern:problem:forbidden
            - urn:postern:problem:cross-site
            - urn:postern:problem:local-only
            - urn:postern:problem:no-vhost
            - urn:postern:problem:no-exchange
            - urn:postern:problem:no-route
            - urn:postern:problem:wrong-method
            - urn:postern:problem:stalled
            - urn:postern:problem:too-large
            - urn:postern:problem:unroutable
            - urn:postern:problem:throttled
            - urn:postern:problem:rate-limited
            - urn:postern:problem:unsupported
            - urn:postern:problem:unavailable
            - urn:postern:problem:unconfirmed
            - urn:postern:problem:nacked
            - urn:postern:problem:partial
            - urn:postern:problem:key-reused
            - urn:postern:problem:key-quota
            - urn:postern:problem:no-reply
        title: { type: string }
        status: { type: integer }
        detail: { type: string, description: The cause and the fix. }
        outcome:
          type: string
          enum: [refused, not_sent, unknown, partial]
          description: |
            `refused`: not published, and the same request will fail again.
            `not_sent`: not published, and safe to retry.
            `unknown`: a queue may have the message, so a retry may repeat it.
            `partial`: see the outcome of each of `failures`.
        confirmed: { type: integer, minimum: 0, description: "With `failures`: how many messages were confirmed." }
        failures:
          description: Each message that was not confirmed, of a batch that passed its checks.
          type: array
          items:
            type: object
            required: [index, line, type, title, status, detail, outcome]
            additionalProperties: false
            properties:
              index: { type: integer, minimum: 0, description: "Among the batch's messages, from 0." }
              line: { type: integer, minimum: 1, description: "Where the message begins in the batch's text, from 1." }
              type: *problemType
              title: { type: string }
              status: { type: integer }
              detail: { type: string }
              outcome: { type: string, enum: [refused, not_sent, unknown] }
    BatchEntry:
      description: One message of `batch=json`. It needs `body` or `body_base64`. What it leaves out or sets to null is the request's.
      type: object
      properties:
        body: { description: "A string is the message. Any other value is published as written, as `application/json`." }
        body_base64: { type: string, format: byte }
        exchange: *shortString
        routing_key: *shortString
        app_id: *shortString
        content_encoding: *shortString
        content_type: *shortString
        correlation_id: *shortString
        reply_to: *shortString
        type: *shortString
        user_id: *shortString
        priority: *priority
        delivery_mode: *deliveryMode
        message_id: *shortString
        timestamp: &numberOrText { oneOf: [{ type: number }, { type: string }] }
        expiration: *numberOrText
        headers: { type: object, description: Added to the request's. }
        mandatory: { type: boolean }
        declare: { type: boolean }
        delay: *text
    Stats:
      type: object
      additionalProperties: false
      required:
        [host, port, timestamp, memory_usage, page_size, context_switches, signals_received,
         swap_outs, cpu_time, page_faults, block, requests, connections]
      properties:
        host: { type: string }
        port: { type: integer, description: The port that this request came to; 0 on a Unix socket. }
        timestamp: { type: integer, description: Unix seconds. }
        memory_usage: { type: integer, description: "Peak resident memory as getrusage gives it: KiB on Linux." }
        page_size: &count { type: integer, minimum: 0 }
        context_switches: *count
        signals_received: *count
        swap_outs: *count
        cpu_time:
          type: object
          description: Seconds.
          required: [user, system]
          properties: { user: { type: number }, system: { type: number } }
        page_faults: { type: object, required: [minor, major], properties: { minor: *count, major: *count } }
        block: { type: object, required: [input, output], properties: { input: *count, output: *count } }
        requests:
          type: object
          description: Requests to publishing paths, under keys such as `method.POST` and `response.204`.
          required: [processing_time]
          properties:
            processing_time: { type: number, description: "Seconds, in all." }
          additionalProperties: *count
        connections:
          type: object
          description: Keyed `vhost:user`.
          additionalProperties:
            type: object
            required: [connected, publishes, queue_size, connections, channels]
            properties:
              connected: { type: boolean }
              publishes: { type: integer, description: Confirmed messages. }
              queue_size: { type: integer, description: "Requests that wait for a channel, a confirm or a reply." }
              connections: &turnover
                { type: object, required: [opened, closed], properties: { opened: *count, closed: *count } }
              channels: *turnover

    # The management API. Few members are required, as columns may leave any out.
    Tags:
      oneOf: [{ type: array, items: { type: string } }, { type: string, description: Separated by commas. }]
    MessageStats:
      description: Counts since the start, and under NAME_details each one's rate per second.
      type: object
      additionalProperties:
        oneOf: [{ type: integer }, { type: object, required: [rate], properties: { rate: { type: number } } }]
    Definitions:
      description: A definitions file, as RabbitMQ reads and writes it.
      type: object
    Refusal:
      type: object
      additionalProperties: false
      required: [error, reason]
      properties:
        error: &aString { type: string }
        reason: *aString
    Page:
      type: object
      additionalProperties: false
      required: [total_count, filtered_count, item_count, page, page_size, page_count, items]
      properties:
        total_count: &anInteger { type: integer }
        filtered_count: *anInteger
        item_count: *anInteger
        page: *anInteger
        page_size: *anInteger
        page_count: *anInteger
        items: { type: array, items: &anObject { type: object } }
    Login:
      type: object
      additionalProperties: false
      required: [username, password]
      properties:
        username: *aString
        password: *aString
    Identity:
      type: object
      additionalProperties: false
      required: [name, tags]
      properties:
        name: *aString
        tags: { type: array, items: *aString }
        is_internal_user: &aBoolean { type: boolean }
    Name:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: *aString
    Value:
      type: object
      additionalProperties: false
      required: [value]
      properties:
        value: &anyValue { nullable: true }
    Health:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: *aString
        reason: *aString
        alarms: { type: array, items: *anObject }
        port: *anInteger
        ports: { type: array, items: *anInteger }
        protocols: { type: array, items: *aString }
        missing: *anyValue
        expired: { type: array, items: *anObject }
    Overview:
      type: object
      additionalProperties: false
      properties:
        product_name: *aString
        product_version: *aString
        rabbitmq_version: *aString
        management_version: *aString
        cluster_name: *aString
        node: *aString
        rates_mode: *aString
        default_queue_type: *aString
        exchange_types: { type: array, items: *anObject }
        listeners: { type: array, items: *anObject }
        object_totals: &integersByName { type: object, additionalProperties: { type: integer } }
        queue_totals: *integersByName
        churn_rates: *integersByName
        message_stats: { $ref: "#/components/schemas/MessageStats" }
        postern: { $ref: "#/components/schemas/PosternFigures" }
    PosternFigures:
      type: object
      additionalProperties: false
      properties:
        delayed: *anInteger
        outbox: *anInteger
        disk_alarm: *aBoolean
        memory_alarm: *aBoolean
        sync: *anObject
    Node:
      type: object
      additionalProperties: false
      properties:
        name: *aString
        type: *aString
        running: *aBoolean
        partitions: { type: array, items: *anObject }
        cluster_links: { type: array, items: *anObject }
        os_pid: *aString
        uptime: *anInteger
        processors: *anInteger
        rates_mode: *aString
        exchange_types: { type: array, items: *anObject }
        mem_used: *anInteger
        mem_limit: *anInteger
        mem_alarm: *aBoolean
        disk_free: *anInteger
        disk_free_limit: *anInteger
        disk_free_alarm: *aBoolean
        connection_created: *anInteger
        connection_closed: *anInteger
        channel_created: *anInteger
        channel_closed: *anInteger
        queue_created: *anInteger
        queue_deleted: *anInteger
    VHost:
      type: object
      additionalProperties: false
      properties:
        name: *aString
        description: *aString
        tags: { type: array, items: *aString }
        default_queue_type: *aString
        metadata: *anObject
        tracing: *aBoolean
        cluster_state: *anObject
        messages: *anInteger
        messages_ready: *anInteger
        messages_unacknowledged: *anInteger
        message_stats: { $ref: "#/components/schemas/MessageStats" }
    VHostSettings:
      type: object
      additionalProperties: false
      properties:
        description: *aString
        tags: { $ref: "#/components/schemas/Tags" }
        default_queue_type: *aString
    User:
      type: object
      additionalProperties: false
      properties:
        name: *aString
        password_hash: *aString
        hashing_algorithm: *aString
        tags: { type: array, items: *aString }
        limits: *integersByName
    UserSettings:
      type: object
      additionalProperties: false
      required: [tags]
      properties:
        tags: { $ref: "#/components/schemas/Tags" }
        password: *aString
        password_hash: *aString
        hashing_algorithm: *aString
    UserNames:
      type: object
      additionalProperties: false
      required: [users]
      properties:
        users: { type: array, items: *aString }
    Permission:
      type: object
      additionalProperties: false
      properties:
        user: *aString
        vhost: *aString
        configure: *aString
        write: *aString
        read: *aString
    TopicPermission:
      type: object
      additionalProperties: false
      properties:
        user: *aString
        vhost: *aString
        exchange: *aString
        write: *aString
        read: *aString
    Limits:
      type: object
      additionalProperties: false
      properties:
        vhost: *aString
        user: *aString
        value: *integersByName
    Declaration:
      type: object
      additionalProperties: false
      properties:
        type: *aString
        durable: *aBoolean
        auto_delete: *aBoolean
        internal: *aBoolean
        arguments: *anObject
    Warning:
      type: object
      additionalProperties: false
      properties:
        kind: *aString
        text: *aString
    Exchange:
      type: object
      additionalProperties: false
      properties:
        name: *aString
        vhost: *aString
        type: *aString
        durable: *aBoolean
        auto_delete: *aBoolean
        internal: *aBoolean
        arguments: *anObject
        policy: *aString
        operator_policy: *aString
        message_stats: { $ref: "#/components/schemas/MessageStats" }
        warnings: { type: array, items: { $ref: "#/components/schemas/Warning" } }
    Queue:
      type: object
      additionalProperties: false
      properties:
        name: *aString
        vhost: *aString
        node: *aString
        type: *aString
        state: *aString
        durable: *aBoolean
        auto_delete: *aBoolean
        exclusive: *aBoolean
        arguments: *anObject
        policy: *aString
        operator_policy: *aString
        effective_policy_definition: *anObject
        messages: *anInteger
        messages_ready: *anInteger
        messages_unacknowledged: *anInteger
        message_bytes_ready: *anInteger
        message_stats: { $ref: "#/components/schemas/MessageStats" }
        idle_since: &aTime { type: string, format: date-time }
        consumers: *anInteger
        consumer_details: { type: array, items: { $ref: "#/components/schemas/Consumer" } }
        exclusive_consumer_tag: *aString
        single_active_consumer_tag: *aString
        owner_pid_details: *anObject
        replicated: *aBoolean
        leader: *aString
        members: { type: array, items: *aString }
        online: { type: array, items: *aString }
        warnings: { type: array, items: { $ref: "#/components/schemas/Warning" } }
    Binding:
      type: object
      additionalProperties: false
      properties:
        vhost: *aString
        source: *aString
        destination: *aString
        destination_type: *aString
        routing_key: *aString
        arguments: *anObject
        properties_key: *aString
    BindingSettings:
      type: object
      additionalProperties: false
      properties:
        routing_key: *aString
        arguments: *anObject
    Envelope:
      type: object
      additionalProperties: false
      properties:
        routing_key: *aString
        properties: { $ref: "#/components/schemas/MessageProperties" }
    Publishing:
      type: object
      additionalProperties: false
      required: [payload]
      properties:
        routing_key: *aString
        properties: { $ref: "#/components/schemas/MessageProperties" }
        payload: *aString
        payload_encoding: { type: string, enum: [string, base64] }
    Routed:
      type: object
      additionalProperties: false
      required: [routed]
      properties:
        routed: *aBoolean
    MessageProperties:
      type: object
      additionalProperties: false
      properties:
        content_type: *aString
        content_encoding: *aString
        correlation_id: *aString
        reply_to: *aString
        expiration: *aString
        message_id: *aString
        type: *aString
        user_id: *aString
        app_id: *aString
        cluster_id: *aString
        delivery_mode: *anInteger
        priority: *anInteger
        timestamp: *anInteger
        headers: *anObject
    Get:
      type: object
      additionalProperties: false
      required: [ackmode]
      properties:
        ackmode: { type: string, enum: [ack_requeue_true, ack_requeue_false, reject_requeue_true, reject_requeue_false] }
        count: *anInteger
        encoding: { type: string, enum: [auto, base64] }
        truncate: *anInteger
    Message:
      type: object
      additionalProperties: false
      required: [exchange, routing_key, properties, payload, payload_encoding, payload_bytes]
      properties:
        exchange: *aString
        routing_key: *aString
        properties: { $ref: "#/components/schemas/MessageProperties" }
        payload: *aString
        payload_encoding: { type: string, enum: [string, base64] }
        payload_bytes: *anInteger
        redelivered: *aBoolean
        message_count: *anInteger
        id: *aString
        enqueued_at: *aTime
    Peek:
      type: object
      additionalProperties: false
      properties:
        messages: { type: array, items: { $ref: "#/components/schemas/Message" } }
        scanned: *anInteger
        next: *aString
    Replay:
      type: object
      additionalProperties: false
      required: [ids]
      properties:
        ids: { type: array, items: *aString }
        preview: *aBoolean
    ReplayResult:
      type: object
      additionalProperties: false
      required: [moved, steps]
      properties:
        moved: *aBoolean
        steps: { type: array, items: { $ref: "#/components/schemas/ReplayStep" } }
    ReplayStep:
      type: object
      additionalProperties: false
      properties:
        id: *aString
        queue: *aString
        exchange: *aString
        routing_key: *aString
        problem: *aString
    Explanation:
      type: object
      additionalProperties: false
      required: [routed, queues, full, hops]
      properties:
        routed: *aBoolean
        queues: { type: array, items: *aString }
        full: { type: array, items: *aString }
        hops: { type: array, items: { $ref: "#/components/schemas/Hop" } }
    Hop:
      type: object
      additionalProperties: false
      properties:
        exchange: *aString
        type: *aString
        bindings: *anInteger
        matched: { type: array, items: { $ref: "#/components/schemas/Binding" } }
        missed: { type: array, items: { $ref: "#/components/schemas/Binding" } }
        alternate: *aString
        delay_ms: *anInteger
        reason: *aString
    UnroutableKey:
      type: object
      additionalProperties: false
      properties:
        exchange: *aString
        routing_key: *aString
        count: *anInteger
        last: *aTime
    Connection:
      type: object
      additionalProperties: false
      properties:
        name: *aString
        vhost: *aString
        user: *aString
        node: *aString
        protocol: *aString
        type: *aString
        state: *aString
        ssl: *aBoolean
        channels: *anInteger
        connected_at: *anInteger
        client_properties: *anObject
        user_provided_name: *aString
        auth_mechanism: *aString
        peer_host: *aString
        peer_port: *anInteger
        host: *aString
        port: *anInteger
        timeout: *anInteger
        frame_max: *anInteger
        channel_max: *anInteger
    Channel:
      type: object
      additionalProperties: false
      properties:
        name: *aString
        number: *anInteger
        vhost: *aString
        user: *aString
        node: *aString
        state: *aString
        confirm: *aBoolean
        transactional: *aBoolean
        prefetch_count: *anInteger
        global_prefetch_count: *anInteger
        consumer_count: *anInteger
        messages_unacknowledged: *anInteger
        messages_uncommitted: *anInteger
        acks_uncommitted: *anInteger
        connection_details: *anObject
        consumer_details: { type: array, items: { $ref: "#/components/schemas/Consumer" } }
        message_stats: { $ref: "#/components/schemas/MessageStats" }
        idle_since: *aTime
    Consumer:
      type: object
      additionalProperties: false
      properties:
        consumer_tag: *aString
        queue: *anObject
        ack_required: *aBoolean
        exclusive: *aBoolean
        active: *aBoolean
        activity_status: *aString
        prefetch_count: *anInteger
        consumer_timeout: *anInteger
        arguments: *anObject
        channel_details: *anObject
    Policy:
      type: object
      additionalProperties: false
      properties:
        vhost: *aString
        name: *aString
        pattern: *aString
        apply-to: { type: string, enum: [all, exchanges, queues, classic_queues, quorum_queues] }
        priority: *anInteger
        definition: *anObject
    Parameter:
      type: object
      additionalProperties: false
      properties:
        vhost: *aString
        component: *aString
        name: *aString
        value: *anyValue
    Shovel:
      type: object
      additionalProperties: false
      properties:
        name: *aString
        vhost: *aString
        node: *aString
        type: *aString
        state: { type: string, enum: [starting, running, retrying, terminated] }
        timestamp: *aString
        forwarded: *anInteger
        pending: *anInteger
        parked: *anInteger
        reason: *aString
        last_error: *aString
        last_error_at: *aTime
        src_uri: *aString
        src_protocol: *aString
        src_queue: *aString
        src_exchange: *aString
        src_exchange_key: *aString
        dest_uri: *aString
        dest_protocol: *aString
        dest_queue: *aString
        dest_exchange: *aString
        dest_exchange_key: *aString
