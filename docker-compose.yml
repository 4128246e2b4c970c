services:
  postern:
    build: .
    environment:
      POSTERN_USER: ${POSTERN_USER:-admin}
      POSTERN_PASSWORD: ${POSTERN_PASSWORD:?choose a password for the administrator}
    ports:
      - 127.0.0.1:8000:8000
      - 127.0.0.1:5672:5672
      - 127.0.0.1:15672:15672
    volumes:
      - data:/data
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  data:
