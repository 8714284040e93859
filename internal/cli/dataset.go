package cli

import "github.com/spf13/cobra"

func newDatasetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "dataset", Short: "Work on a dataset's files", RunE: needsCommand}
	cmd.AddCommand(newDatasetImportCommand(), newDatasetExportCommand(), newRecordCommand(), newPromoteCommand(), newMinimizeCommand(), newPushCommand(), newDiffCommand())
	return cmd
}
