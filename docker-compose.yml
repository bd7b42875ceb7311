# Two replicas and a worker, which share nothing but Postgres. Make the secrets once, then start:
#
#   printf 'POSTGRES_PASSWORD=%s\nWSCORE_ADMIN_KEY=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env
#   docker compose up --build
name: wscore

x-wscore: &wscore
  build: .
  environment:
    WSCORE_DATABASE_URL: postgresql://wscore@postgres/wscore
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    WSCORE_ADMIN_KEY: ${WSCORE_ADMIN_KEY:?set it in .env, to at least 16 characters}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  # Longer than the 25 s for which a server drains.
  stop_grace_period: 30s

services:
  replica-1:
    <<: *wscore
    ports: ["127.0.0.1:8000:8000"]

  replica-2:
    <<: *wscore
    ports: ["127.0.0.1:8001:8000"]

  # For more: docker compose up --scale worker=3
  worker:
    <<: *wscore
    command: [worker]
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: wscore
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wscore]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
