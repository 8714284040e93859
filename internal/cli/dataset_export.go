package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/importer"
	"github.com/evalatch/evalatch/internal/trial"
)

func newDatasetExportCommand() *cobra.Command {
	var in inputs
	var archive archiveFlags
	var output string
	cmd := &cobra.Command{
		Use:   "export [NAME[@VERSION]] [-f FILE...]",
		Short: "Print a dataset's scenarios as JSON Lines or CSV",
		Long: "Print the scenarios of a dataset in files, or of a frozen version in a store or on a cluster, each with the\n" +
			"dataset's tools, rubrics and defaults. Either output imports back to the same digest.",
		Example: "  evalatch dataset export -f dataset.yaml -o csv > cases.csv\n  evalatch dataset export support@v3 -n shop > cases.jsonl",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 1 {
				return errors.New("name one dataset, and put -f before each file")
			}
			name, version, _ := strings.Cut(strings.Join(args, ""), "@")
			ref := v1alpha1.DatasetReference{Name: v1alpha1.ObjectName(name), Version: v1alpha1.VersionName(version)}
			var content *dataset.Content
			switch {
			case len(in.files) > 0 && (archive.onCluster || len(clusterFlagsGiven(cmd)) > 0):
				err = errors.New("-f names files here, and the other flags name a cluster; give one or the other")
			case len(in.files) > 0:
				content, err = contentInFiles(cmd, &in, ref)
			case name == "" || version == "":
				err = errors.New("name a frozen version, as in support@v3, or the dataset's files with -f")
			default:
				err = archive.use(cmd, func(stored *openArchive) (err error) {
					content, err = stored.Version(cmd.Context(), ref)
					return err
				})
			}
			if err != nil {
				return err
			} else if output == "csv" {
				return importer.WriteCSV(cmd.OutOrStdout(), content)
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			if err := content.Encode(out); err != nil {
				return err
			}
			return out.Flush()
		},
	}
	in.bind(cmd)
	archive.bind(cmd)
	output = "jsonl"
	bindOutput(cmd, &output, "jsonl or csv", "jsonl", "csv")
	return cmd
}

func contentInFiles(cmd *cobra.Command, in *inputs, ref v1alpha1.DatasetReference) (*dataset.Content, error) {
	bundle, err := in.load(cmd, nil, trial.NewCompiler())
	switch {
	case err != nil:
		return nil, err
	case ref.Name == "" && len(bundle.Datasets) != 1:
		return nil, fmt.Errorf("the files hold %d datasets; give the files of one, or name it", len(bundle.Datasets))
	case ref.Name == "":
		ref.Name = bundle.Datasets[0].Name
	}
	found, err := findDataset(cmd.Context(), bundle, nil, "", ref)
	if err != nil {
		return nil, err
	}
	return found.Content, nil
}
