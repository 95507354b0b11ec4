# epochfs, built from this checkout, with the example's scripts. Add the tools that your workers need.
FROM node:20-bookworm-slim
WORKDIR /epochfs

COPY . .
RUN sh test/install-tools.sh demo && make build && ln -s /epochfs/dist/bin/epochfs.cjs /usr/local/bin/epochfs

ENV PATH=/epochfs/docker/fleet:$PATH
WORKDIR /
