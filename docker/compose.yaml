# Set the three secrets in docker/.env first; docs/operations.md shows how.
name: topicbroker

x-broker: &broker
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # Also passes on any other setting in that file, and the databases' TOPICBROKER_SECRET_*.
  env_file:
    - path: .env
      required: false
  environment:
    TOPICBROKER_ADMIN_TOKEN: ${TOPICBROKER_ADMIN_TOKEN:?set it in docker/.env}
    TOPICBROKER_DATABASE_URL: postgresql://topicbroker:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres/topicbroker
    TOPICBROKER_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  init: true
  restart: unless-stopped
  stop_grace_period: 40s

services:
  server:
    <<: *broker
    command: [serve, --no-jobs]
    ports:
      - 127.0.0.1:8750:8750
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *broker
    command: [worker]
    healthcheck:
      test: [CMD, python, -c, "import os, time; assert time.time() - os.path.getmtime('/data/worker-alive') < 30"]
      interval: 10s
      start_period: 60s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: topicbroker
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, topicbroker]
      interval: 5s
    restart: unless-stopped

  # It holds nothing that cannot be rebuilt, so it saves nothing.
  redis:
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
    restart: unless-stopped

volumes:
  postgres:
