# From the repository's root: docker build -f deploy/Dockerfile -t teppi .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/ ./cmd/...
# A new volume takes its mode from this folder, and the container may run as any user.
RUN mkdir -p /folders/teppi-data/state && chmod 1777 /folders/teppi-data/state

# The image has no Postgres server, so it needs DATABASE_URL.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
COPY --from=build /folders/ /teppi/
COPY LICENSE /
ENV PATH=/usr/local/bin
USER 65532:65532
WORKDIR /teppi
EXPOSE 8402
ENTRYPOINT ["teppi"]
CMD ["serve"]
