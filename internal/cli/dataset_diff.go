package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/diff"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trial"
)

type diffOptions struct {
	archive archiveFlags
	// checkouts are apart for the two sides, since one for both would hide every change.
	checkouts    [2]checkouts
	name, output string
	strict, all  bool
}

func newDiffCommand() *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show what changed between two versions of a dataset",
		Long: "Show what changed, and warn when a scenario from production was removed, weakened, or changed in a way that may weaken it.\n\n" +
			"OLD and NEW are each a frozen version, NAME@VERSION, or files and folders separated by commas.",
		Example: "  evalatch dataset diff support@v3 support@v4 -n shop\n  git show main:dataset.yaml | evalatch dataset diff - dataset.yaml --strict",
		Args:    cobra.ExactArgs(2),
		RunE:    o.run,
	}
	o.archive.bind(cmd)
	o.checkouts[0].bind(cmd, "old-source", "the checkout that stands in for a Flux source of OLD")
	o.checkouts[1].bind(cmd, "source", "the checkout that stands in for a Flux source of NEW")
	cmd.Flags().StringVar(&o.name, "name", "", "the dataset, where the files hold several")
	bindOutput(cmd, &o.output, "print the whole difference as json or yaml")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "exit with 1 if there is a warning")
	cmd.Flags().BoolVar(&o.all, "all", false, "list every scenario, and not only the first few")
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command, args []string) error {
	var sides [2]*dataset.Content
	for i := range sides {
		var err error
		if sides[i], err = o.load(cmd, args[i], &o.checkouts[i]); err != nil {
			return err
		}
	}
	found, limit := diff.Compare(sides[0], sides[1], trial.NewCompiler()), report.DiffBrevity
	if o.all {
		limit = math.MaxInt
	}
	lines, warnings := report.Diff(found, limit)
	var err error
	if o.output != "" {
		err = encodeAs(cmd.OutOrStdout(), o.output, found)
	} else {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n"))
	}
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", warning)
	}
	if err == nil && o.strict && len(warnings) > 0 {
		return &exitError{code: exitFailed}
	}
	return err
}

// load takes a name for a file's wherever there is such a file.
func (o *diffOptions) load(cmd *cobra.Command, side string, checkouts *checkouts) (content *dataset.Content, err error) {
	paths := []string{side}
	if _, err := os.Stat(side); err != nil {
		if name, version, frozen := strings.Cut(side, "@"); frozen && !strings.ContainsAny(side, `/\,`) {
			err = o.archive.use(cmd, func(opened *openArchive) (err error) {
				content, err = opened.Version(cmd.Context(), v1alpha1.DatasetReference{Name: v1alpha1.ObjectName(name), Version: v1alpha1.VersionName(version)})
				return err
			})
			return content, err
		}
		paths = strings.Split(side, ",")
	}
	if slices.Contains(paths, "") {
		return nil, errors.New("a file's name is empty; give NAME@VERSION, or files and folders separated by commas")
	}
	bundle, err := manifest.LoadFrom(paths, manifest.Reader(cmd.InOrStdin()), checkouts.outside(func(digest v1alpha1.Digest) (upload store.Upload, err error) {
		err = o.archive.use(cmd, func(opened *openArchive) (err error) {
			upload, err = opened.Upload(cmd.Context(), digest)
			return err
		})
		return upload, err
	}), trial.NewCompiler())
	if err != nil {
		return nil, err
	}
	return o.choose(side, bundle.Datasets)
}

// choose joins bare scenario files, since a folder of them is one dataset.
func (o *diffOptions) choose(side string, datasets []manifest.Dataset) (*dataset.Content, error) {
	if o.name != "" {
		datasets = slices.DeleteFunc(datasets, func(d manifest.Dataset) bool { return string(d.Name) != o.name })
	}
	switch {
	case len(datasets) == 0:
		return nil, fmt.Errorf("%s holds no dataset %s; name the file of one", side, o.name)
	case len(datasets) == 1:
		return datasets[0].Content, nil
	case slices.ContainsFunc(datasets, func(d manifest.Dataset) bool { return !d.Bare }):
		return nil, fmt.Errorf("%s holds %d datasets, among them %s and %s; choose one with --name", side, len(datasets), datasets[0].Name, datasets[1].Name)
	}
	parts := make([]*dataset.Content, len(datasets))
	for i := range datasets {
		parts[i] = datasets[i].Content
	}
	return dataset.Join(parts)
}
