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
