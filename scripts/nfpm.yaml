# The .deb and the .rpm. scripts/dist runs nfpm in the folder that it has made an archive of.
name: gpubench-tui
version: ${RELEASE}
arch: ${GOARCH}
section: utils
license: MIT
maintainer: The gpubench-tui authors
description: |
  Trains real models on NVIDIA GPUs, and says what holds them back
  It checks a rented machine, races several over ssh, and watches your own script.
contents:
  - {src: gpubench-tui, dst: /usr/bin/gpubench-tui}
  - {src: gpubench-tui.1.gz, dst: /usr/share/man/man1/gpubench-tui.1.gz}
  - {src: completions/gpubench-tui.bash, dst: /usr/share/bash-completion/completions/gpubench-tui}
  - {src: completions/gpubench-tui.fish, dst: /usr/share/fish/vendor_completions.d/gpubench-tui.fish}
  - {src: completions/gpubench-tui.zsh, dst: /usr/share/zsh/vendor-completions/_gpubench-tui, packager: deb}
  - {src: completions/gpubench-tui.zsh, dst: /usr/share/zsh/site-functions/_gpubench-tui, packager: rpm}
  - {dst: /usr/share/doc/gpubench-tui, type: dir}
  - {src: LICENSE, dst: /usr/share/doc/gpubench-tui/copyright}
  - {src: README.md, dst: /usr/share/doc/gpubench-tui/README.md}
  - {src: docs, dst: /usr/share/doc/gpubench-tui/docs, type: tree}
  - {src: licences, dst: /usr/share/doc/gpubench-tui/licences, type: tree}
overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})"]
    recommends: [openssh-client]
  rpm:
    depends: ["glibc >= ${GLIBC}"]
    recommends: [openssh-clients]
rpm:
  buildhost: gpubench-tui
