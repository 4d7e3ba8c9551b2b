# The release archives. docs/install.md has the commands.
version: 2
project_name: opgrade

builds:
  - main: ./cmd/opgrade
    env: [CGO_ENABLED=0]
    # Go stamps the tag into the program, and --version reads it from there.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets:
      - linux_amd64
      - linux_arm64
      - darwin_amd64
      - darwin_arm64
      - windows_amd64

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, "*.md", docs/*.md]

checksum:
  name_template: checksums.txt

# GoReleaser only builds, so it needs no token and uploads nothing.
release:
  disable: true
