package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/report"
)

// reachesCluster marks a flag that says how to reach a cluster.
const reachesCluster = "evalatch.dev/reaches-cluster"

// bindKubeconfig gives kubectl's flags to cmd and to the commands under it.
func bindKubeconfig(cmd *cobra.Command, options *kubeapi.Options) {
	addClusterFlags(cmd, options.Flags())
}

// bindOperator is for commands that call the operator through the API server.
func bindOperator(cmd *cobra.Command, namespace *string) {
	flags := pflag.NewFlagSet("operator", pflag.ContinueOnError)
	flags.StringVar(namespace, "operator-namespace", "evalatch-system", "where the operator is installed")
	addClusterFlags(cmd, flags)
}

func addClusterFlags(cmd *cobra.Command, flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{reachesCluster: nil}
		cmd.PersistentFlags().AddFlag(flag)
	})
}

// clusterFlagsGiven lists those on the command line.
func clusterFlagsGiven(cmd *cobra.Command) (given []*pflag.Flag) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if _, marked := flag.Annotations[reachesCluster]; marked {
			given = append(given, flag)
		}
	})
	return given
}

func valuesOf(flag *pflag.Flag) []string {
	if several, ok := flag.Value.(pflag.SliceValue); ok {
		return several.GetSlice()
	}
	return []string{flag.Value.String()}
}

// commandFor words a command for a shell, so that it reaches the same cluster and namespace as this one. Credentials are left out.
func commandFor(cmd *cobra.Command, client *kubeapi.Client, words ...string) string {
	args := slices.Clone(words)
	// --reason stays last, where it is easy to fill in.
	at := len(args)
	if i := slices.Index(args, "--reason"); i >= 0 {
		at = i
	}
	where := []string{"-n", client.Namespace}
	suggested, _, _ := cmd.Root().Find(words)
	for _, flag := range clusterFlagsGiven(cmd) {
		if slices.Contains([]string{"namespace", "token", "password"}, flag.Name) || suggested.Flag(flag.Name) == nil {
			continue
		}
		for _, value := range valuesOf(flag) {
			if flag.NoOptDefVal != "" { // a switch takes its value only so
				where = append(where, "--"+flag.Name+"="+value)
			} else {
				where = append(where, "--"+flag.Name, value)
			}
		}
	}
	line := cmd.Root().DisplayName()
	for _, word := range slices.Insert(args, at, where...) {
		line += " " + report.ShellWord(word)
	}
	return line
}

func newOptionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "options",
		Short: "List kubectl's flags, which every command for a cluster takes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags := new(kubeapi.Options).Flags()
			flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = false })
			flags.Lookup("kubeconfig").Usage = "the kubeconfig file; by default kubectl's, or in a pod its service account"
			_, err := fmt.Fprint(cmd.OutOrStdout(), "Every command for a cluster takes these flags:\n\n", flags.FlagUsages())
			return err
		},
	}
}
