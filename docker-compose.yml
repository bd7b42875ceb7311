# Two replicas and a worker, which share nothing but Postgres. Make the secrets once, then start:
#
#   for name in POSTGRES_PASSWORD SERVICE_PASSWORD WSCORE_ADMIN_KEY; do echo $name=$(openssl rand -hex 24); done > .env
#   docker compose up --build
name: wscore

x-logging: &logging
  driver: json-file
  options: {max-size: 50m, max-file: "5"}

x-wscore: &wscore
  build: .
  environment:
    WSCORE_DATABASE_URL: postgresql://service@postgres/wscore
    PGPASSWORD: ${SERVICE_PASSWORD:?set it in .env}
    WSCORE_ADMIN_KEY: ${WSCORE_ADMIN_KEY:?set it in .env, to at least 16 characters}
  depends_on:
    role:
      condition: service_completed_successfully
  # wscore sizes its own limits from this one.
  mem_limit: ${SERVICE_MEMORY:-4g}
  logging: *logging
  restart: unless-stopped
  # Longer than the 25 s for which a server drains, and the 4 s that it has to close.
  stop_grace_period: 35s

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
    mem_limit: 2g
    logging: *logging
    restart: unless-stopped

  # Makes the role that wscore connects as, which is no superuser, and ends.
  role:
    image: postgres:17
    command: [psql, postgresql://wscore@postgres/wscore, --file, /role]
    configs: [role]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      SERVICE_PASSWORD: ${SERVICE_PASSWORD:?set it in .env}
    depends_on:
      postgres:
        condition: service_healthy
    mem_limit: 128m
    logging: *logging

configs:
  role:
    content: |
      \set ON_ERROR_STOP on
      \getenv password SERVICE_PASSWORD
      SELECT 'CREATE ROLE service' WHERE to_regrole('service') IS NULL \gexec
      ALTER ROLE service LOGIN PASSWORD :'password';
      GRANT CREATE ON SCHEMA public TO service;
      -- Tables that the superuser made or restored.
      SELECT format('ALTER TABLE %I OWNER TO service', tablename) FROM pg_tables
      WHERE schemaname = 'public' AND tableowner <> 'service' \gexec

volumes:
  database:
