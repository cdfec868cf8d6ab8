# The servers that the tests and the demo can use. See docs/testing.md.
services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_DB: downdraft
      POSTGRES_PASSWORD: downdraft
      # A linguistic collation and a zone far from UTC, so that faults that depend on them show.
      POSTGRES_INITDB_ARGS: --locale-provider=icu --icu-locale=en-US
    command: postgres -c fsync=off -c timezone=Pacific/Chatham
    ports:
      - 127.0.0.1:54329:5432
    shm_size: 512mb
    tmpfs:
      - /var/lib/postgresql/data
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U postgres -d downdraft
      interval: 1s
      retries: 60

  mariadb:
    image: mariadb:10.11
    environment:
      MARIADB_DATABASE: downdraft
      MARIADB_ROOT_PASSWORD: downdraft
    # The collation ignores case and trailing spaces.
    command: >-
      --character-set-server=utf8mb4 --collation-server=utf8mb4_general_ci --default-time-zone=+12:45
      --max-allowed-packet=64M --innodb-flush-log-at-trx-commit=0
    ports:
      - 127.0.0.1:33069:3306
    tmpfs:
      - /var/lib/mysql
    healthcheck:
      test: healthcheck.sh --connect --innodb_initialized
      interval: 1s
      retries: 60

  clickhouse:
    image: clickhouse/clickhouse-server:26.5
    environment:
      CLICKHOUSE_USER: downdraft
      CLICKHOUSE_PASSWORD: downdraft
      TZ: Pacific/Chatham
    ports:
      - 127.0.0.1:18123:8123
    ulimits:
      nofile: 262144
    tmpfs:
      - /var/lib/clickhouse
    healthcheck:
      test: wget -q --spider http://127.0.0.1:8123/ping
      interval: 1s
      retries: 60

  trino:
    image: trinodb/trino:434
    environment:
      TZ: Pacific/Chatham
    ports:
      - 127.0.0.1:18080:8080
    healthcheck:
      test: /usr/lib/trino/bin/health-check
      interval: 2s
      retries: 60

  redis:
    image: redis:7
    command: redis-server --save '' --maxmemory-policy noeviction
    ports:
      - 127.0.0.1:16379:6379
    healthcheck:
      test: redis-cli ping
      interval: 1s
      retries: 60

  # Runs the checkout's own build: npm run build && docker compose --profile workers up. See docs/cluster.md.
  worker:
    image: node:22
    profiles: [workers]
    user: node
    working_dir: /downdraft
    command: node dist/downdraft-worker.js --path /tmp/downdraft-lake --threads 1
    environment:
      DOWNDRAFT_REDIS_URL: redis://redis:6379
      DOWNDRAFT_CONNECTION_market: postgres://postgres:downdraft@postgres/downdraft
    volumes:
      - .:/downdraft:ro
      # Has one path on the host and on the workers. Create it first, writable for them.
      - /tmp/downdraft-lake:/tmp/downdraft-lake
    deploy:
      replicas: 2
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  s3:
    image: minio/minio:RELEASE.2025-04-22T22-12-26Z
    environment:
      MINIO_ROOT_USER: downdraft
      MINIO_ROOT_PASSWORD: downdraft-secret
    command: server /data
    ports:
      - 127.0.0.1:19009:9000
    tmpfs:
      - /data
    healthcheck:
      test: mc ready local
      interval: 1s
      retries: 60
