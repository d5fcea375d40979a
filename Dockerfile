# `make image` gives the same layout without a Docker engine.

# The versions that the tests run with.
FROM mambaorg/micromamba:2 AS tools
RUN micromamba create --yes --prefix /tmp/tools --override-channels --channel conda-forge \
    ca-certificates git=2.56.0 gnupg=2.5.18 go-sops=3.13.1 kubernetes-helm=4.2.0 kustomize=5.8.1 openssh=10.5p1 tzdata

FROM rust:1.95-slim-trixie AS build
WORKDIR /src
COPY Cargo.lock Cargo.toml ./
COPY crates crates
RUN cargo build --locked --release --package tidewright
COPY --from=tools /tmp/tools /tools
COPY scripts/image-root.sh ./
RUN ./image-root.sh /image target/release/tidewright /tools

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["tidewright", "operator"]
