name: kelpie
arch: ${ARCH}
version: ${VERSION}
section: admin
priority: optional
maintainer: The kelpie maintainers
license: Apache-2.0
description: |-
  terminal console for AI agents and tools on Kubernetes
  It lists A2A agents and MCP tools, checks their cards' signatures, sends
  test tasks and tool calls, and quarantines workloads.
recommends: [bash-completion]
contents:
- {src: "${STAGE}/kelpie", dst: /usr/bin/kelpie, expand: true}
- {src: kelpie, dst: /usr/bin/kubectl-kelpie, type: symlink}
- {src: kelpie, dst: /usr/bin/kubectl_complete-kelpie, type: symlink}
- {src: dist/completions/kelpie.bash, dst: /usr/share/bash-completion/completions/kelpie}
- {src: dist/completions/_kelpie, dst: /usr/share/zsh/vendor-completions/_kelpie}
- {src: dist/completions/kelpie.fish, dst: /usr/share/fish/vendor_completions.d/kelpie.fish}
- {src: packaging/k9s-plugin.yaml, dst: /usr/share/kelpie/k9s-plugin.yaml}
- {src: LICENSE, dst: /usr/share/doc/kelpie/copyright}
- {src: "${STAGE}/THIRD-PARTY", dst: /usr/share/doc/kelpie/THIRD-PARTY, expand: true}
- {src: README.md, dst: /usr/share/doc/kelpie/README.md}
- {src: CHANGELOG.md, dst: /usr/share/doc/kelpie/CHANGELOG.md}
- {src: SECURITY.md, dst: /usr/share/doc/kelpie/SECURITY.md}
- {src: docs, dst: /usr/share/doc/kelpie/docs, type: tree}
