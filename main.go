// Command kelpie is a terminal console for the AI agents and tools on a Kubernetes cluster.
package main

import (
	"os"

	"github.com/kelpie-tui/kelpie/cli"
	_ "github.com/kelpie-tui/kelpie/internal/quickstart"
)

func main() { os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr)) }
