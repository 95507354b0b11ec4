# One container pushes a project, three clone it and work, and one merges their work. See docs/fleets.md.
x-machine: &machine
  build: { context: ../.., dockerfile: docker/fleet/Dockerfile }
  # Servers outlive the command that starts them, so each container needs an init to reap them.
  init: true
  devices: [/dev/fuse]
  cap_add: [SYS_ADMIN]
  security_opt: [apparmor=unconfined]
  environment:
    REMOTE: /remote/app
    WORKSPACE: /work/app
    EPOCHFS_PASSWORD: ${EPOCHFS_PASSWORD:?choose a password for the remote}
  volumes: [remote:/remote]

x-worker: &worker
  <<: *machine
  depends_on:
    seed: { condition: service_completed_successfully }

services:
  seed:
    <<: *machine
    volumes: [remote:/remote, '${PROJECT:?give the absolute path of a project}:/project:ro']
    command: [seed.sh, /project]

  # Put your agents' commands in place of these.
  count:
    <<: *worker
    command: [work.sh, count, sh, -c, 'find . -type f | wc -l >COUNT.txt']
  list:
    <<: *worker
    command: [work.sh, list, sh, -c, 'ls >LIST.txt']
  note:
    <<: *worker
    command: [work.sh, note, sh, -c, 'echo "Seen by the fleet." >>README.md']

  merge:
    <<: *machine
    volumes: [remote:/remote, '${OUT:?give the absolute path of a directory for the result}:/out']
    command: [merge.sh, /out/merged.tar, count, list, note]
    depends_on:
      count: { condition: service_completed_successfully }
      list: { condition: service_completed_successfully }
      note: { condition: service_completed_successfully }

volumes:
  remote:
