FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/postern ./cmd/postern && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/postern /usr/local/bin/postern
COPY --from=build --chown=nonroot:nonroot /out/data /data
# Naming a user means that guest is never created, and that POSTERN_PASSWORD is required.
ENV POSTERN_USER=admin POSTERN_HTTP=:8000 POSTERN_AMQP=:5672 POSTERN_MANAGEMENT=:15672 POSTERN_DATA_DIR=/data
VOLUME /data
EXPOSE 8000 5672 15672
ENTRYPOINT ["postern"]
CMD ["serve"]
