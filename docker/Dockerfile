# Any Debian or Ubuntu image with Node.js 20.15 or later, its headers, and npm.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
WORKDIR /epochfs

COPY test/install-tools.sh test/
RUN apt-get update -qq && apt-get install -y --no-install-recommends tini && sh test/install-tools.sh test

COPY . .

# Servers outlive the command that starts them, so the container needs an init to reap them.
ENTRYPOINT ["tini", "-g", "--"]
CMD ["make", "test"]
