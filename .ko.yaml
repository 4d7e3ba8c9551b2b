# The controller's image. docs/install.md has the commands.
# This base has the CA certificates that https catalogs and registries need, and a numeric user that is not root.
defaultBaseImage: gcr.io/distroless/static-debian13:nonroot
defaultPlatforms: [linux/amd64, linux/arm64]

builds:
  - id: opgrade
    main: ./cmd/opgrade
    flags: [-buildvcs=true]
    ldflags: [-s -w]
