version: "2"

run:
  build-tags: [integration]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way; docs/architecture.md draws the picture.
    depguard:
      rules:
        message:
          files: ["**/message/*.go", "!$test"]
          deny:
            - { pkg: postern, desc: message imports nothing of ours }
        broker-parts:
          files: ["**/broker/store/**", "**/broker/routing/**", "**/broker/auth/**", "!$test"]
          deny:
            - { pkg: postern/broker$, desc: the broker imports its parts }
        broker:
          files: ["**/broker/**", "!$test"]
          deny:
            - { pkg: postern/api, desc: the broker is below the gateway }
            - { pkg: postern/gateway, desc: the broker is below the gateway }
            - { pkg: postern/pool, desc: the broker is below the pool }
            - { pkg: postern/shovel, desc: a shovel is a client of the broker }
        broker-core:
          files: ["**/broker/*.go", "!$test"]
          deny:
            - { pkg: net/http, desc: sockets belong in the front ends }
            - { pkg: postern/broker/frontend, desc: front ends import the broker }
        front-ends:
          files: ["**/broker/{amqp,mqtt,stomp,frontend,websocket}/**", "!$test"]
          deny:
            - { pkg: postern/broker/store, desc: every protocol goes through the broker's channel }
        codecs:
          files: ["**/wire/*.go", "!$test"]
          deny:
            - { pkg: postern/broker, desc: a codec stands alone }
        shovel:
          files: ["**/shovel/**", "!$test"]
          deny:
            - { pkg: postern/api, desc: the management API imports shovels }
            - { pkg: postern/gateway, desc: a shovel publishes through the pool }
        gateway-api:
          files: ["**/api/*.go", "!$test"]
          deny:
            - { pkg: postern/broker, desc: a publish reaches a broker through the gateway }
        pool:
          files: ["**/pool/**", "!$test"]
          deny:
            - { pkg: postern/api, desc: the pool is below the gateway }
            - { pkg: postern/gateway, desc: the pool is below the gateway }
            - { pkg: postern/shovel, desc: shovels import the pool }
        gateway:
          files: ["**/gateway/**", "!$test"]
          deny:
            - { pkg: net/http, desc: HTTP belongs in api }
            - { pkg: postern/api, desc: api imports the gateway }
            - { pkg: postern/broker, desc: the gateway reaches a broker through the pool }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
