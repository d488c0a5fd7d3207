# Every service, PostgreSQL, RabbitMQ and Jaeger. In this folder:
#
#   billhook init                                # writes billhook.toml and billhook.env; fill them in
#   echo "PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose up --build
#
# Ingress is then on port 8080, the console on 8081 and traces on 16686, all on this machine alone.
name: billhook

x-service: &service
  image: billhook
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than provider.timeout, so that a stop leaves no send ambiguous.
  stop_grace_period: 75s
  env_file: billhook.env
  environment:
    DATABASE_URL: postgres://billhook:${PASSWORD:?put a PASSWORD in .env}@postgres/billhook
    AMQP_URL: amqp://billhook:${PASSWORD}@rabbitmq/%2f
    BILLHOOK_CONSOLE__LISTEN: 0.0.0.0:8081
    BILLHOOK_CONSOLE__TRACE_URL: http://localhost:16686/trace/{trace_id}
    OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
  volumes: ["./billhook.toml:/billhook/billhook.toml:ro"]
  healthcheck:
    test: [CMD, billhook, ready]
    interval: 10s
  depends_on:
    migrate: { condition: service_completed_successfully }

services:
  migrate:
    <<: *service
    build: { context: ../.., dockerfile: deploy/Dockerfile }
    pull_policy: build
    command: [billhook, migrate]
    restart: "no"
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }
  ingress:
    <<: *service
    command: [billhook-ingress]
    ports: ["127.0.0.1:8080:8080"]
  interpreter:
    <<: *service
    command: [billhook-interpreter]
  mailer:
    <<: *service
    command: [billhook-mailer]
  console:
    <<: *service
    command: [billhook-console]
    ports: ["127.0.0.1:8081:8081"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: { POSTGRES_USER: billhook, POSTGRES_PASSWORD: "${PASSWORD}" }
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, billhook]
      interval: 2s
      retries: 30
  # It needs no volume: PostgreSQL holds all the work.
  rabbitmq:
    image: rabbitmq:4
    restart: unless-stopped
    environment: { RABBITMQ_DEFAULT_USER: billhook, RABBITMQ_DEFAULT_PASS: "${PASSWORD}" }
  jaeger:
    image: jaegertracing/all-in-one:1.62.0
    restart: unless-stopped
    environment: { MEMORY_MAX_TRACES: "50000", COLLECTOR_OTLP_HTTP_HOST_PORT: "0.0.0.0:4318" }
    ports: ["127.0.0.1:16686:16686"]

volumes:
  postgres:
