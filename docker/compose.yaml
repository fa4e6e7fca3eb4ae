# A daemon and its actors: docker compose --file docker/compose.yaml up --detach --scale actor=4
name: fastrl

x-container: &container
  image: fastrl:0.1.0
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Makes what is missing, and gives the actors their token and the certificate on a volume of their own.
  credentials:
    <<: *container
    build: {context: .., dockerfile: docker/Dockerfile}
    pull_policy: build
    command:
      - sh
      - -ec
      - |
        fastrl-client credentials --out /credentials --host daemon
        cp /credentials/actor.token /credentials/tls.crt /shared-credentials
    network_mode: none
    volumes:
      - credentials:/credentials
      - actor-credentials:/shared-credentials

  daemon:
    <<: *container
    command:
      - fastrld
      - --data-dir=/var/lib/fastrl
      - --listen=0.0.0.0:7433
      - --tls-cert=/credentials/tls.crt
      - --tls-key=/credentials/tls.key
      - --token-file=/credentials/client.token
      - --actor-token-file=/credentials/actor.token
    depends_on:
      credentials: {condition: service_completed_successfully}
    ports: ["127.0.0.1:7433:7433"]
    volumes:
      - data:/var/lib/fastrl
      - credentials:/credentials:ro
    healthcheck:
      test: [CMD, fastrl-client, list]
      interval: 10s
      start_period: 1m
    restart: unless-stopped
    stop_grace_period: 2m # for the last checkpoints

  actor:
    <<: *container
    command:
      - fastrl-actor
      - --connect=daemon:7433
      - --token-file=/credentials/actor.token
      - --tls-ca=/credentials/tls.crt
    depends_on:
      daemon: {condition: service_healthy}
    volumes:
      - actor-credentials:/credentials:ro
    working_dir: /tmp
    deploy: {replicas: 2}
    restart: unless-stopped
    stop_grace_period: 30s # to hand its envs over

volumes:
  data:
  credentials:
  actor-credentials:
