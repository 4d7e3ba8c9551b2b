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

# GoReleaser writes the manifest to dist/krew. Submitting it to krew's index is left to a person.
krews:
  - name: opgrade
    homepage: '{{ envOrDefault "OPGRADE_HOMEPAGE" "https://example.com/opgrade" }}'
    url_template: '{{ envOrDefault "OPGRADE_DOWNLOADS" "https://example.com/opgrade/download" }}/{{ .Tag }}/{{ .ArtifactName }}'
    short_description: Upgrade operators without losing edits or data
    description: |
      Plans and applies the upgrade of a Kubernetes operator from a Helm chart, manifests or an OLM bundle.
      It keeps an administrator's edits, blocks what would lose data, and migrates the operator's instances.
    skip_upload: true

# GoReleaser only builds, so it needs no token. The release workflow uploads the results.
release:
  disable: true
