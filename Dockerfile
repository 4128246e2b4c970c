FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/postern ./cmd/postern && mkdir /out/data

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/postern /usr/local/bin/postern
COPY --from=build --chown=65532:65532 /out/data /data
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# Naming a user means that guest is never created, and that POSTERN_PASSWORD is required.
ENV POSTERN_USER=admin POSTERN_HTTP=:8000 POSTERN_AMQP=:5672 POSTERN_MANAGEMENT=:15672 POSTERN_DATA_DIR=/data
VOLUME /data
EXPOSE 8000 5672 15672
# Not --ready: a full disk calls for consumers, and a restart would only cut them off.
HEALTHCHECK --interval=10s --timeout=6s --start-period=1m CMD ["postern", "health"]
ENTRYPOINT ["postern"]
CMD ["serve"]
