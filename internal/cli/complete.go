package cli

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/store"
)

const (
	// completionPatience keeps a cluster that does not answer from freezing the shell.
	completionPatience = 3 * time.Second
	maxCompletedRuns   = 200
)

// lister finds names where the flags that have been typed so far point.
type lister func(cmd *cobra.Command, where *archiveFlags) ([]string, error)

// addCompletions goes by the names of flags and by the placeholders in each command's usage line, so that most new commands need no code for it.
func addCompletions(cmd *cobra.Command) {
	for flag, list := range map[string]lister{
		"namespace": namespaceNames, "operator-namespace": namespaceNames,
		"context": kubeconfigNames("context"), "cluster": kubeconfigNames("cluster"), "user": kubeconfigNames("user"),
		"queue": queueNames, "run": runNames,
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, completeWith(list)) // fails where the flag is absent, or is a parent's
	}
	path := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().DisplayName()+" ")
	switch path {
	case "list runs":
		_ = cmd.RegisterFlagCompletionFunc("name", completeWith(runNames))
		_ = cmd.RegisterFlagCompletionFunc("dataset", completeWith(datasetNames(false)))
	case "plan":
		_ = cmd.RegisterFlagCompletionFunc("gate", completeWith(gateNames))
	}
	if list, count := argumentsOf(path, cmd.Use); list != nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) >= count {
				return nil, cobra.ShellCompDirectiveDefault
			}
			names, directive := completeWith(list)(cmd, args, typed)
			if path == "dataset diff" { // either side may be a file
				directive = cobra.ShellCompDirectiveDefault
			}
			return names, directive
		}
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

// argumentsOf says what a command's first arguments name, and how many do.
func argumentsOf(path, usage string) (lister, int) {
	_, placeholders, _ := strings.Cut(usage, " ")
	switch first := strings.TrimLeft(placeholders, "[("); {
	case path == "doctor":
		return gateNames, math.MaxInt
	case path == "compare":
		return runNames, 2
	case path == "dataset diff":
		return datasetNames(true), 2
	case path == "dataset export":
		return datasetNames(true), 1
	case strings.HasPrefix(first, "RUN"):
		return runNames, 1
	case strings.HasPrefix(first, "NAME") && strings.HasPrefix(path, "gate "):
		return gateNames, 1
	case path == "queue show", path == "queue remove":
		return queueNames, 1
	default:
		return nil, 0
	}
}

func completeWith(list lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		cmd.SetContext(ctx)
		names, _ := list(cmd, typedArchive(cmd)) // the command itself says what is wrong
		slices.Sort(names)
		return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
			return !strings.HasPrefix(name, typed) || name != v1alpha1.Printable(name)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// typedArchive copies the flags of any command. One that has kubectl's flags and no --remote is only for a cluster.
func typedArchive(cmd *cobra.Command) *archiveFlags {
	var where archiveFlags
	var twin cobra.Command
	where.bind(&twin)
	cmd.Flags().Visit(func(typed *pflag.Flag) {
		if flag := twin.Flag(typed.Name); flag != nil {
			for _, value := range valuesOf(typed) {
				_ = flag.Value.Set(value) // it has been set once
			}
		}
	})
	where.onCluster = where.onCluster || (cmd.Flag("remote") == nil && cmd.Flag("namespace") != nil)
	return &where
}

func namespaceNames(cmd *cobra.Command, where *archiveFlags) ([]string, error) {
	options := where.cluster
	options.Namespace = "" // it is half typed
	client, err := kubeapi.New(options)
	if err != nil {
		return nil, err
	}
	return client.Names(cmd.Context(), "api/v1/namespaces")
}

func kubeconfigNames(kind string) lister {
	return func(_ *cobra.Command, where *archiveFlags) ([]string, error) {
		config, err := where.cluster.Loader().RawConfig()
		return map[string][]string{
			"context": slices.Collect(maps.Keys(config.Contexts)), "cluster": slices.Collect(maps.Keys(config.Clusters)), "user": slices.Collect(maps.Keys(config.AuthInfos)),
		}[kind], err
	}
}

func gateNames(cmd *cobra.Command, where *archiveFlags) ([]string, error) {
	client, err := kubeapi.New(where.cluster)
	if err != nil {
		return nil, err
	}
	return client.Names(cmd.Context(), client.Path("releasegates"))
}

func runNames(cmd *cobra.Command, where *archiveFlags) (names []string, err error) {
	err = where.use(cmd, func(open *openArchive) error {
		runs, err := latestRuns(cmd.Context(), open)
		for _, run := range runs {
			names = append(names, run.Name)
		}
		return err
	})
	return names, err
}

func latestRuns(ctx context.Context, open *openArchive) ([]listedRun, error) {
	return (&runLister{filter: store.RunFilter{Paging: store.Paging{Limit: maxCompletedRuns}}}).read(ctx, open)
}

// datasetNames are the EvalDatasets of a namespace, or those that a local store's runs had. With versions, each is NAME@VERSION.
func datasetNames(versions bool) lister {
	return func(cmd *cobra.Command, where *archiveFlags) (names []string, err error) {
		add := func(ref v1alpha1.DatasetReference) {
			if !versions {
				names = append(names, string(ref.Name))
			} else if ref.Version != "" {
				names = append(names, versionName(ref))
			}
		}
		err = where.use(cmd, func(open *openArchive) error {
			if open.cluster == nil {
				runs, err := latestRuns(cmd.Context(), open)
				for _, run := range runs {
					add(run.Dataset)
				}
				return err
			}
			datasets, err := kubeapi.List[v1alpha1.EvalDataset](cmd.Context(), open.cluster, open.cluster.Path("evaldatasets"))
			for i := range datasets {
				name := v1alpha1.ObjectName(datasets[i].Name)
				add(v1alpha1.DatasetReference{Name: name})
				for _, frozen := range datasets[i].Status.Versions {
					add(v1alpha1.DatasetReference{Name: name, Version: frozen.Version})
				}
			}
			return err
		})
		return names, err
	}
}

func queueNames(cmd *cobra.Command, where *archiveFlags) (names []string, err error) {
	err = where.use(cmd, func(open *openArchive) error {
		queues, err := open.Queues(cmd.Context())
		for _, queue := range queues {
			names = append(names, queue.Name)
		}
		return err
	})
	return names, err
}
