openapi: 3.0.3
info:
  title: Postern gateway
  version: "1"
  description: |
    POST a message, and the answer says what became of it. Any other method on
    these paths gets 405, and any other path 404, each as a problem document.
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
components:
  securitySchemes:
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
