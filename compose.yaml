# stocksync on a VPS. Put stocksync.toml and .env beside this file; see docs/running.md.
name: stocksync

x-container: &container
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 5m, max-file: "3" }

x-program: &program
  <<: *container
  build: .
  # The first process of a container cannot be killed from inside, as a health check must do.
  init: true
  user: ${STOCKSYNC_USER:?set it in .env to the owner of that file, like 1000:1000}
  cap_drop: [ALL]
  environment:
    DATABASE_URL: postgresql://stocksync:${POSTGRES_PASSWORD:?}@postgres:5432/stocksync
    REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
  volumes:
    # The folder, not its files: an editor saves by replacing a file, which a mount would miss.
    - .:/config:ro
    - home:/data
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }
  mem_limit: 256m
  memswap_limit: 256m

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 60s

x-worker: &worker
  <<: *program
  stop_grace_period: 40s
  mem_limit: 768m
  memswap_limit: 768m

services:
  postgres:
    <<: *container
    image: postgres:18.6-alpine
    command: postgres -c jit=off -c random_page_cost=1.1 -c log_min_error_statement=panic
    environment:
      POSTGRES_USER: stocksync
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env to the output of openssl rand -hex 24}
      POSTGRES_INITDB_ARGS: --locale-provider=builtin --builtin-locale=C.UTF-8
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *check
      # Over TCP, since the image's first set-up runs a server that has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stocksync]
    stop_grace_period: 60s
    shm_size: 128m
    mem_limit: 512m
    memswap_limit: 512m

  redis:
    <<: *container
    image: redis:8.8.0-alpine
    user: redis
    # Settings go in on standard input, which keeps the password off the command line.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        save ""
        maxmemory 96mb
        maxmemory-policy noeviction
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env to the output of openssl rand -hex 24}
    healthcheck:
      <<: *check
      test: [CMD, redis-cli, -e, ping]
    mem_limit: 160m
    memswap_limit: 160m

  migrate:
    <<: *program
    command: stocksync migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  beat:
    <<: *program
    hostname: beat
    command: celery -A app beat
    healthcheck:
      <<: *check
      # Docker leaves an unhealthy container running, so this check ends a stalled program itself.
      test: [CMD, stocksync, watch, --worker, beat]

  worker1:
    <<: *worker
    hostname: worker1
    command: celery -A app worker -n worker1@%h --without-mingle --without-gossip
    healthcheck:
      <<: *check
      test: [CMD, stocksync, watch, --worker, worker1]

  worker2:
    <<: *worker
    hostname: worker2
    command: celery -A app worker -n worker2@%h --without-mingle --without-gossip
    healthcheck:
      <<: *check
      test: [CMD, stocksync, watch, --worker, worker2]

  watchdog:
    <<: *program
    hostname: watchdog
    command: stocksync watch
    healthcheck:
      <<: *check
      test: [CMD, stocksync, watch, --worker, watchdog]
    # It waits for nothing, since it has to raise the alarm when the rest does not come up.
    depends_on: {}

  web:
    <<: *program
    command: stocksync web
    ports: ["127.0.0.1:8787:8787"]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, ": </dev/tcp/web/8787"]

  flower:
    <<: *program
    command: python -m app.local.flower
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, ": </dev/tcp/flower/5555"]

volumes:
  postgres:
  home:
