# docs/deploying.md says how to make teppi.toml, the keys and .env.
name: teppi

x-database: &database
  DATABASE_URL: postgres://teppi:${POSTGRES_PASSWORD:?set it in .env}@postgres/teppi?sslmode=disable

x-paths: &paths
  TEPPI_CONFIG: teppi-settings/teppi.toml
  TEPPI_DATA_DIR: teppi-data
  TEPPI_PASSPHRASE_FILE: teppi.passphrase

# Each service gets an image tag of its own, since builds that share one can collide. They share every layer.
x-image: &image
  build: {context: ., dockerfile: deploy/Dockerfile}
  # The key files can be read only by their owner.
  user: ${TEPPI_USER:-1000:1000}
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  depends_on:
    postgres: {condition: service_healthy}

# The folder is mounted, because a mounted file would keep its old contents when an editor replaces it.
x-settings: &settings {type: bind, source: ./teppi-settings, target: /teppi/teppi-settings, read_only: true, bind: {create_host_path: false}}
x-passphrase: &passphrase {source: passphrase, target: /teppi/teppi.passphrase}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: teppi
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, teppi]
      interval: 5s

  # Faces the public, and holds neither the seed nor the card key.
  api:
    <<: *image
    command: [serve, --json, --roles, api]
    environment:
      <<: [*database, *paths]
      TEPPI_API_LISTEN: 0.0.0.0:8402
    ports: ["8402:8402"]
    volumes: [*settings]
    secrets:
      - *passphrase
      - {source: check_key, target: /teppi/teppi-data/keys/check_key.json}
    healthcheck:
      test: [CMD, teppi, health, "http://127.0.0.1:8402/readyz"]

  # Scale it with: docker compose up -d --scale worker=3
  worker:
    <<: *image
    # Its console stays inside the container, for the health check.
    command: [serve, --json, --roles, "worker,console"]
    stop_grace_period: 21m
    environment:
      <<: [*database, *paths]
      # The rest of the container is read-only, and large answers wait on disk. A tmpfs would keep them in memory.
      TMPDIR: /teppi/teppi-data/state
    # The second holds the last checkpoint and payment, by which a restored database is noticed.
    volumes: [*settings, "worker-state:/teppi/teppi-data/state"]
    secrets:
      - *passphrase
      - {source: wallet_seed, target: /teppi/teppi-data/keys/wallet_seed.json}
      - {source: card_key, target: /teppi/teppi-data/keys/card_key.json}
    healthcheck:
      test: [CMD, teppi, health, "http://127.0.0.1:8403/healthz"]

  console:
    <<: *image
    command: [serve, --json, --roles, console]
    environment:
      <<: [*database, *paths]
      TEPPI_API_OPERATOR_LISTEN: 0.0.0.0:8403
      TEPPI_API_OPERATOR_TOKEN: ${TEPPI_API_OPERATOR_TOKEN:?set it in .env}
    ports: ["127.0.0.1:8403:8403"]
    volumes: [*settings]
    healthcheck:
      test: [CMD, teppi, health, "http://127.0.0.1:8403/healthz"]

  # docs/assay-hosts.md says how to set it up.
  assay-host:
    <<: *image
    profiles: [assay]
    entrypoint: [assay]
    command: [host]
    stop_grace_period: 70s
    environment:
      <<: *database
      BIND_ADDRESS: 0.0.0.0
      PORT: "8787"
    env_file: [{path: assay-host.env, required: false}]
    working_dir: /assay
    volumes: ["./teppi-data/assay-host:/assay"]
    ports: ["8787:8787"]
    healthcheck:
      test: [CMD, teppi, health, "http://127.0.0.1:8787/health"]

  # docs/assay-verifiers.md says how to set it up.
  assay-grader:
    <<: *image
    profiles: [assay]
    entrypoint: [assay]
    command: [grade, serve, --listen, "0.0.0.0:8788", --plan, plan.toml]
    stop_grace_period: 70s
    environment: *database
    env_file: [{path: assay-grader.env, required: false}]
    working_dir: /assay
    volumes: ["./teppi-data/assay-grader:/assay"]
    ports: ["8788:8788"]
    healthcheck:
      test: [CMD, teppi, health, "http://127.0.0.1:8788/healthz"]

volumes:
  postgres:
  worker-state:

secrets:
  passphrase: {file: teppi.passphrase}
  wallet_seed: {file: teppi-data/keys/wallet_seed.json}
  card_key: {file: teppi-data/keys/card_key.json}
  check_key: {file: teppi-data/keys/check_key.json}
