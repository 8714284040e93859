package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
)

// storeCopier has the flags of the commands that copy a whole store.
type storeCopier struct{ store, output string }

func newStoreCommand() *cobra.Command {
	var c storeCopier
	backup := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write all of a store to one file, while it is in use",
		Long: "Write all of a store to a file, or with - to standard output. The backup is of one moment, whatever is written meanwhile,\n" +
			"and restores to SQLite and to PostgreSQL alike. It holds prompts and traces, and is not encrypted.",
		Example: "  evalatch store backup evalatch.backup\n" +
			"  kubectl exec -n evalatch-system deployment/evalatch -- evalatch store backup - --store /data/evalatch.db > evalatch.backup",
		Args: storeArgs(1, "the backup's file, or - for standard output"), RunE: c.backup,
	}
	backup.Flags().StringVar(&c.store, "store", defaultStore, "the SQLite file or postgres:// URL to back up; where it is set, $"+store.URLVariable+" is the default")
	verify := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check that a backup is whole, and count its rows",
		Args:  storeArgs(1, "the backup's file, or - for standard input"), RunE: c.verify,
	}
	restore := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty store from a backup",
		Long: "Fill a new or empty store from a backup in a file, or with - on standard input. An older version's backup is migrated.\n" +
			"All of it is restored or nothing, and a store that holds anything is refused.",
		Example: "  evalatch store restore evalatch.backup --store restored.db",
		Args:    storeArgs(1, "the backup's file, or - for standard input"), RunE: c.restore,
	}
	restore.Flags().StringVar(&c.store, "store", defaultStore, "the SQLite file or postgres:// URL to fill")
	move := &cobra.Command{
		Use:   "move FROM TO",
		Short: "Copy a store into an empty one, as from SQLite to PostgreSQL",
		Long: "Copy a store into a new or empty one. Each is a SQLite file or a postgres:// URL. All of it is copied or nothing.\n" +
			"FROM stays as it is, and what is written to it after the start is not copied.",
		Example: "  evalatch store move .evalatch/store.db postgres://evalatch@db.example.com/evalatch",
		Args:    storeArgs(2, "the store to copy and the one to fill"), RunE: c.move,
	}
	for _, cmd := range []*cobra.Command{verify, restore, move} {
		bindOutput(cmd, &c.output, "print the rows of each table as json or yaml")
	}
	cmd := &cobra.Command{Use: "store", Short: "Back up, restore and move a store", RunE: needsCommand}
	cmd.AddCommand(backup, verify, restore, move)
	return cmd
}

// storeArgs repeats no argument, since one may hold a password.
func storeArgs(count int, wanted string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count || args[0] == "" || args[count-1] == "" {
			return fmt.Errorf("%s takes %s; see %s --help", cmd.Name(), wanted, cmd.CommandPath())
		} else if count == 1 && !store.IsFile(args[0]) {
			return fmt.Errorf("%s takes %s; a store's URL goes after --store", cmd.Name(), wanted)
		}
		return nil
	}
}

func (c *storeCopier) backup(cmd *cobra.Command, args []string) (err error) {
	if !cmd.Flags().Changed("store") { // the operator's pod has no shell to expand the variable
		c.store = cmp.Or(os.Getenv(store.URLVariable), c.store)
	}
	var written *store.Manifest
	write := func(w io.Writer) (err error) {
		written, err = store.Backup(cmd.Context(), c.store, w)
		return err
	}
	if path := args[0]; path != "-" {
		if err := canWrite(path, "a backup", func() bool { return isBackup(path) }); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		err = writeWhole(path, 0o600, write)
	} else if isTerminal(cmd.OutOrStdout()) {
		return errors.New("a backup is binary, and standard output is a terminal; redirect it, and give kubectl exec no -t")
	} else {
		err = write(cmd.OutOrStdout())
	}
	if err == nil {
		cmd.PrintErrf("Backed up %s from %s.\n", describeRows(written), store.Describe(c.store))
	}
	return err
}

func isBackup(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	_, err = store.Verify(file)
	return err == nil
}

func (c *storeCopier) verify(cmd *cobra.Command, args []string) error {
	return c.read(cmd, args[0], store.Verify, "The backup is whole: ", ".")
}

func (c *storeCopier) restore(cmd *cobra.Command, args []string) error {
	return c.read(cmd, args[0], func(backup io.Reader) (*store.Manifest, error) {
		restored, err := store.Restore(cmd.Context(), c.store, backup)
		if err == nil {
			keepOutOfGit(c.store)
		}
		return restored, err
	}, "Restored ", " to "+store.Describe(c.store)+".")
}

// read prints the count of the backup's rows between before and after.
func (c *storeCopier) read(cmd *cobra.Command, path string, use func(io.Reader) (*store.Manifest, error), before, after string) error {
	backup := cmd.InOrStdin()
	if path == "-" {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, manifest.WithoutPath(err))
		}
		defer func() { _ = file.Close() }()
		backup = file
	}
	found, err := use(backup)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return printResult(cmd, c.output, found, before+describeRows(found)+after)
}

func (c *storeCopier) move(cmd *cobra.Command, args []string) error {
	moved, err := store.Move(cmd.Context(), args[0], args[1])
	if err != nil {
		return err
	}
	keepOutOfGit(args[1])
	return printResult(cmd, c.output, moved, fmt.Sprintf("Copied %s to %s. %s stays as it was; remove it once the new store is in use.",
		describeRows(moved), store.Describe(args[1]), store.Describe(args[0])))
}

func describeRows(m *store.Manifest) string {
	return report.Plural(m.Rows(), "row") + " of " + report.Plural(len(m.Tables), "table")
}
