// Command evalatch runs and validates evaluations on this machine, and is the shard in a run's pods.
package main

import (
	"os"

	_ "golang.org/x/crypto/x509roots/fallback" // the image has no CA roots of its own

	"github.com/evalatch/evalatch/internal/cli"
)

func main() { os.Exit(cli.Main()) }
