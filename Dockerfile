FROM rust:1.95-slim-trixie AS build
WORKDIR /src
COPY Cargo.lock Cargo.toml ./
COPY crates crates
RUN cargo build --locked --release --package tidewright

# The versions that the tests run with.
FROM mambaorg/micromamba:2 AS renderers
RUN micromamba create --yes --prefix /tmp/renderers --override-channels --channel conda-forge \
    go-sops=3.13.1 kubernetes-helm=4.2.0 kustomize=5.8.1

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=renderers --chown=0:0 \
    /tmp/renderers/bin/helm /tmp/renderers/bin/kustomize /tmp/renderers/bin/sops /usr/local/bin/
COPY --from=build /src/target/release/tidewright /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["tidewright", "operator"]
