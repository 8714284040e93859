package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trial"
)

func newPushCommand() *cobra.Command {
	var manifestPath, output string
	archive := archiveFlags{creates: true}
	cmd := &cobra.Command{
		Use:   "push FILE...",
		Short: "Upload scenarios that are too many for a manifest",
		Long: "Validate scenario files, upload them under their digest, and print the entry for a dataset's spec.sources.\n" +
			"The digest does not depend on order or formatting, and pushing again is safe.",
		Example: "  evalatch dataset push cases/ -n shop\n  evalatch dataset push cases.jsonl --dataset dataset.yaml",
		RunE: func(cmd *cobra.Command, paths []string) error {
			upload, scenarios, err := prepareUpload(cmd, paths, manifestPath)
			if err != nil {
				return err
			}
			return archive.use(cmd, func(opened *openArchive) error {
				if err := opened.AddUpload(cmd.Context(), upload); err != nil {
					return err
				}
				where := "the local store"
				if opened.cluster != nil {
					where = "the namespace " + opened.cluster.Namespace
				}
				cmd.PrintErrf("pushed %d scenarios to %s; put this under spec.sources:\n", scenarios, where)
				sources := []v1alpha1.Source{{Pushed: &v1alpha1.PushedSource{Digest: upload.Digest}}}
				return printResult(cmd, output, sources, fmt.Sprintf("- pushed: {digest: %q}", upload.Digest))
			})
		},
	}
	archive.bind(cmd)
	bindOutput(cmd, &output, "print the list for spec.sources as json or yaml")
	cmd.Flags().StringVar(&manifestPath, "dataset", "", "the EvalDataset's file, for scenarios that rely on its tools, rubrics or defaults")
	return cmd
}

func prepareUpload(cmd *cobra.Command, paths []string, manifestPath string) (upload store.Upload, scenarios int, err error) {
	if len(paths) == 0 {
		return upload, 0, errors.New("no file given; name the scenario files, or their folder")
	}
	spec := &v1alpha1.EvalDatasetSpec{}
	if manifestPath != "" {
		if spec, err = manifest.ReadDatasetSpec(manifestPath, cmd.InOrStdin()); err != nil {
			return upload, 0, err
		}
	}
	files, err := manifest.ReadScenarioFiles(paths, cmd.InOrStdin())
	if err != nil {
		return upload, 0, err
	}
	lines, scenarios, err := dataset.ForUpload(files, spec, trial.NewCompiler())
	if err != nil && manifestPath == "" {
		err = fmt.Errorf("%w\nnothing was pushed; the files must hold bare scenarios, and if those rely on a dataset's rubrics or defaults, name its file with --dataset", err)
	}
	if err != nil {
		return upload, 0, err
	}
	upload, err = store.NewUpload(lines)
	return upload, scenarios, err
}
