package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
)

type recordsOptions struct {
	cluster *kubeapi.Options
	output  string
	store   string
}

func newRecordsCommand(cluster *kubeapi.Options) *cobra.Command {
	options := recordsOptions{cluster: cluster}
	cmd := &cobra.Command{
		Use:   "records NAME",
		Short: "Print what a gate decided and on what grounds, newest first",
		Example: "  evalatch gate records support -n shop\n" +
			"  kubectl exec -n evalatch-system deployment/evalatch -- /evalatch gate records support -n shop --store /data/evalatch.db",
		Args: oneGateName,
		RunE: options.run,
	}
	bindOutput(cmd, &options.output, "print the records as json or yaml")
	cmd.Flags().StringVar(&options.store, "store", "", "the operator's store, which has every record where a gate's status has the last 50")
	return cmd
}

func (o *recordsOptions) run(cmd *cobra.Command, args []string) error {
	read := o.fromStatus
	if o.store != "" {
		read = o.fromStore
	}
	records, err := read(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	if len(records) == 0 {
		cmd.PrintErrf("gate %s has no records\n", args[0])
		records = []v1alpha1.ReleaseRecord{}
	}
	if o.output != "" {
		return encodeAs(cmd.OutOrStdout(), o.output, records)
	}
	pages := make([]string, len(records))
	for i := range records {
		pages[i] = describeRecord(&records[i])
	}
	_, err = io.WriteString(cmd.OutOrStdout(), strings.Join(pages, "\n"))
	return err
}

func (o *recordsOptions) fromStatus(ctx context.Context, name string) ([]v1alpha1.ReleaseRecord, error) {
	client, err := kubeapi.New(*o.cluster)
	if err != nil {
		return nil, err
	}
	gate, err := client.Gate(ctx, name)
	if err != nil {
		return nil, err
	}
	return gate.Status.History, nil
}

func (o *recordsOptions) fromStore(ctx context.Context, name string) ([]v1alpha1.ReleaseRecord, error) {
	if o.cluster.Namespace == "" {
		return nil, errors.New("with --store, give the gate's namespace with -n")
	}
	stored, err := store.OpenExisting(ctx, o.store)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stored.Close() }()
	return stored.ReleaseRecords(ctx, o.cluster.Namespace, name)
}

func describeRecord(record *v1alpha1.ReleaseRecord) string {
	heading := fmt.Sprintf("%s  %s (%s)", record.Time.UTC().Format(time.RFC3339), record.Verdict, record.Reason)
	if record.User != "" {
		heading += " by " + record.User
	}
	run := record.Run
	if record.RunVerdict != "" {
		run = strings.TrimSpace(fmt.Sprintf("%s (%s)", run, record.RunVerdict))
	}
	var warnings []string
	for _, warning := range record.Warnings {
		warnings = append(warnings, string(warning))
	}

	lines := []string{v1alpha1.Printable(heading)}
	for _, row := range []struct{ label, value string }{
		{"why", record.Message},
		{"revision", record.Revision.Short()},
		{"candidate", record.Candidate.Short()},
		{"images", describeImages(record.Images)},
		{"subject", fieldsOf(record.Subject)},
		{"dataset", report.Dataset(record.Dataset)},
		{"policy", fieldsOf(&record.Policy)},
		{"run", run},
		{"score", record.Score},
		{"warnings", strings.Join(warnings, ", ")},
		{"failed high risk", describeScenarios(record.FailedHighRisk)},
		{"new scenarios", describeScenarios(record.NewScenarios)},
		{"not covered", describeScenarios(record.NotCovered)},
	} {
		if row.value != "" {
			lines = append(lines, fmt.Sprintf("  %-17s %s", row.label, v1alpha1.Printable(row.value)))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// fieldsOf writes the fields that are set on one line, under the names that they have in a manifest.
func fieldsOf[T any](value *T) string {
	text, err := json.Marshal(value, jsonv1.OmitEmptyWithLegacySemantics(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	if value == nil || err != nil {
		return ""
	}
	return string(text)
}

func describeScenarios(list *v1alpha1.ScenarioList) string {
	if list == nil {
		return ""
	}
	text := strings.Join(list.IDs, ", ")
	if rest := int(list.Count) - len(list.IDs); rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return text
}

func describeImages(images []v1alpha1.Image) string {
	names := make([]string, len(images))
	for i, image := range images {
		if names[i] = image.Name; image.Digest != "" && !strings.HasSuffix(image.Name, image.Digest) {
			names[i] += " (" + v1alpha1.Digest(image.Digest).Short() + ")"
		}
	}
	return strings.Join(names, ", ")
}
