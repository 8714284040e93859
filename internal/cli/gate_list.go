package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/report"
)

// newGateListCommand is both gate list and list gates.
func newGateListCommand(cluster *kubeapi.Options, use, typed string) *cobra.Command {
	var output string
	var everywhere bool
	cmd := &cobra.Command{
		Use:     use,
		Short:   "List the ReleaseGates with their verdicts and warnings",
		Example: fmt.Sprintf("  evalatch %[1]s -n shop\n  evalatch %[1]s -A", typed),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := kubeapi.New(*cluster)
			if err != nil {
				return err
			}
			path, where := client.Path("releasegates"), client.Namespace
			if everywhere {
				path, where = "apis/"+v1alpha1.GroupVersion.String()+"/releasegates", "any namespace"
			}
			gates, err := kubeapi.List[v1alpha1.ReleaseGate](cmd.Context(), client, path)
			if err != nil {
				return err
			}
			var rows [][]string
			for i := range gates {
				gates[i].ManagedFields = nil
				rows = append(rows, gateRow(&gates[i]))
			}
			if output != "" {
				return encodeAs(cmd.OutOrStdout(), output, append([]v1alpha1.ReleaseGate{}, gates...))
			} else if len(gates) == 0 {
				cmd.PrintErrln("there is no gate in", where)
			}
			return printTable(cmd.OutOrStdout(), "NAMESPACE\tNAME\tVERDICT\t"+scoreHeadings+"\tREASON\tREVISION\tSINCE\tWARNINGS", rows)
		},
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "list those of every namespace")
	bindOutput(cmd, &output, "print the ReleaseGates as json or yaml")
	return cmd
}

func gateRow(gate *v1alpha1.ReleaseGate) []string {
	status := &gate.Status
	verdict, since := string(status.Verdict), ""
	if !upToDate(gate) {
		verdict = strings.TrimSpace(verdict + " (stale)")
	}
	if status.Since != nil {
		since = age(status.Since.Time)
	}
	var warnings []string
	for _, warning := range report.GateWarnings(gate) {
		warnings = append(warnings, warning.Type)
	}
	return slices.Concat([]string{gate.Namespace, gate.Name, verdict}, scoreCells(status.Score),
		[]string{string(status.State().Reason), status.Revision.Short(), since, strings.Join(warnings, ",")})
}
