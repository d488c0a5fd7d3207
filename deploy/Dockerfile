# From the repository's root: docker build -f deploy/Dockerfile -t billhook .
FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked --workspace --exclude billhook-tests --bins \
 && mkdir /out && cd target/release \
 && install -s billhook billhook-ingress billhook-interpreter billhook-mailer billhook-console /out

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
WORKDIR /billhook
EXPOSE 8080 8081 9090
CMD ["billhook", "serve"]
