# Needs GABP_TOKEN and POSTGRES_PASSWORD, in the environment or in a file named .env. See docs/operations.md.
x-gabp: &gabp
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-stores: &stores
  GABP_DATABASE_URL: postgresql://gabp@postgres/gabp
  GABP_BROKER_URL: redis://redis/0
  # Apart from the URL, where some characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random secret}

services:
  api:
    <<: *gabp
    command: [gabp, serve, --host, 0.0.0.0]
    environment:
      <<: *stores
      GABP_TOKEN: ${GABP_TOKEN:?Set GABP_TOKEN to a long random secret}
      GABP_PREDICT_TOKEN: ${GABP_PREDICT_TOKEN:-}
    ports:
      - ${GABP_PUBLISH:-127.0.0.1:8000}:8000

  worker:
    <<: *gabp
    command: [gabp, worker]
    environment:
      <<: *stores
      GABP_WORKERS: ${GABP_WORKERS:-}
    healthcheck:
      disable: true # A worker has no port. The API's /readyz counts the live ones.

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: gabp
      POSTGRES_DB: gabp
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to a long random secret}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gabp]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  postgres:
  redis:
