package main

import (
	"errors"
	"os"
	"strings"

	"github.com/evalatch/evalatch/internal/operator"
	"github.com/evalatch/evalatch/internal/store"
)

// postgresVariable is no flag, since a pod's arguments are shown to anyone who can read it.
const postgresVariable = store.URLVariable

// chooseStore quotes neither value, since a URL that is mistyped still holds its password.
func chooseStore(options *operator.Options) error {
	url, set := os.LookupEnv(postgresVariable)
	// A Secret that was made from a file has that file's byte order mark and last line break.
	options.Postgres = strings.Trim(url, "\ufeff \t\r\n")
	switch {
	case strings.Contains(options.StorePath, "://"):
		return errors.New("--store names a SQLite file; give PostgreSQL's URL in $" + postgresVariable + ", from a Secret")
	case set && !strings.HasPrefix(options.Postgres, "postgres://") && !strings.HasPrefix(options.Postgres, "postgresql://"):
		return errors.New("$" + postgresVariable + " must be like postgres://USER:PASSWORD@HOST:5432/DATABASE; correct the Secret that it comes from")
	default:
		return nil
	}
}
