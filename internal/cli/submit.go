package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/store"
	"github.com/evalatch/evalatch/internal/trial"
)

// annotationSubmittedAs holds the name that a submitted run has in its file.
const annotationSubmittedAs = "evalatch.dev/submitted-as"

type submitter struct {
	follower
	detach bool
}

func newSubmitCommand() *cobra.Command {
	var s submitter
	cmd := &cobra.Command{
		Use:   "submit -f FILE...",
		Short: "Run the EvalRun in the files on the cluster, and follow it",
		Long: "Take the files that run takes, create the run on the cluster under a fresh name, and follow it to its verdict.\n" +
			"A dataset that the cluster lacks is created. Nothing that is there is changed: if the cluster's dataset has\n" +
			"other content, the run gets a copy of its own. Ctrl-C leaves the run going.\n\n" + followExitCodes,
		Example: "  evalatch submit -f dataset.yaml -f run.yaml -n shop\n" +
			"  evalatch submit -f cases.jsonl --target http://support-agent:8080/eval\n" +
			"  run=$(evalatch submit -f manifests/ --detach)",
		RunE: s.submit,
	}
	s.bindFiles(cmd)
	s.bindFollowing(cmd)
	cmd.Flags().StringVar(&s.target, "target", "", "the agent's URL as pods reach it, in place of the run's target; with it, one dataset needs no EvalRun")
	s.bindOnly(cmd)
	cmd.Flags().BoolVar(&s.detach, "detach", false, "print the run's name, and do not wait for it")
	return cmd
}

func (s *submitter) submit(cmd *cobra.Command, args []string) error {
	if s.detach && len(s.reports.paths) > 0 {
		return errors.New("--report needs the run's end, and --detach does not wait for it; give --report to evalatch follow")
	}
	if err := s.reports.prepare(slices.Concat(s.files, args)); err != nil {
		return err
	}
	s.pushed = func(digest v1alpha1.Digest) (upload store.Upload, err error) {
		err = s.archive.useCluster(func(open *openArchive) (err error) {
			upload, err = open.Upload(cmd.Context(), digest)
			return err
		})
		return upload, err
	}
	bundle, err := s.load(cmd, args, trial.NewCompiler())
	if err != nil {
		return err
	}
	chosen, err := s.chooseForCluster(cmd, bundle)
	if err != nil {
		return err
	}
	return s.archive.useCluster(func(open *openArchive) error {
		if err := s.canReport(cmd.Context(), open); err != nil {
			return err
		}
		sent := submission{cmd: cmd, open: open, run: freshRun(chosen.Object)}
		given, inFiles := bundle.Dataset(chosen.Object.Namespace, chosen.Object.Spec.Dataset.Name)
		if version := chosen.Object.Spec.Dataset.Version; inFiles && (version == "" || version == given.Version) {
			sent.given = given
		}
		if err := sent.create(cmd.Context()); err != nil {
			return fmt.Errorf("%s: %w", chosen.Place, err)
		}
		if s.detach {
			cmd.PrintErrln("follow it with:", commandFor(cmd, open.cluster, "follow", sent.run.Name))
			return printResult(cmd, s.output, sent.run, sent.run.Name)
		}
		return s.follow(cmd, open, sent.run)
	})
}

// chooseForCluster also settles the namespace, as kubectl does: the manifest's, which -n may not contradict.
func (s *submitter) chooseForCluster(cmd *cobra.Command, bundle *manifest.Bundle) (manifest.Placed[v1alpha1.EvalRun], error) {
	chosen, err := s.chooseAnywhere(bundle)
	if err != nil {
		return chosen, err
	}
	written, flag := chosen.Object.Namespace, &s.archive.cluster.Namespace
	switch {
	case chosen.Object.Spec.Target.Command != nil:
		return chosen, fmt.Errorf("%s: spec.target.command: only evalatch run can start it; use target.container, or give the agent's URL with --target", chosen.Place)
	case chosen.Object.Spec.Target.Candidate != nil:
		return chosen, fmt.Errorf("%s: spec.target.candidate: only a gate makes its own evidence; leave it out", chosen.Place)
	case written != "" && *flag != "" && written != *flag:
		return chosen, fmt.Errorf("%s: its namespace is %s, and -n says %s; leave one out", chosen.Place, written, *flag)
	}
	*flag = cmp.Or(*flag, written)
	if address, err := url.Parse(chosen.Object.Spec.Target.FixedURL()); err == nil && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()) {
		advise(cmd, "warning: in a pod, %s is the pod itself; for an agent on this machine, use evalatch run\n", address.Hostname())
	}
	return chosen, nil
}

// freshRun is named here and not by the API server, so that creating it again after a lost answer makes no second run.
func freshRun(written *v1alpha1.EvalRun) *v1alpha1.EvalRun {
	annotations := map[string]string{}
	maps.Copy(annotations, written.Annotations)
	// A run that was saved from a cluster may have these.
	delete(annotations, v1alpha1.AnnotationCancel)
	delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
	annotations[annotationSubmittedAs] = written.Name
	return &v1alpha1.EvalRun{
		TypeMeta:   written.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Name: namePrefix(written.Name) + rand.String(6), Labels: written.Labels, Annotations: annotations},
		Spec:       written.Spec,
	}
}

// submission is a run on its way to the cluster.
type submission struct {
	cmd  *cobra.Command
	open *openArchive
	run  *v1alpha1.EvalRun
	// given is nil if the files do not hold the run's dataset.
	given *manifest.Dataset
}

func (s *submission) create(ctx context.Context) error {
	client, spec := s.open.cluster, &s.run.Spec
	if s.given != nil {
		if err := dataset.Unasked(s.given.Content.Select(spec.Select, false).Scenarios); err != nil {
			return err
		}
		s.run.Annotations[annotationContent] = string(s.given.Digest)
	}
	there, err := client.Dataset(ctx, spec.Dataset.Name)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if err := s.findEarlierRuns(ctx); err != nil {
		return err
	}
	copied, err := s.placeDataset(ctx, there)
	if err != nil {
		return err
	}

	// From here on Ctrl-C must not leave a run that nobody has been told of.
	ctx = context.WithoutCancel(ctx)
	created, err := createOnce(ctx, s.cmd, client, "evalruns", s.run.Name, s.run)
	copyPath := client.Path("evaldatasets/" + string(spec.Dataset.Name))
	switch {
	case kubeapi.IsHiccup(err):
		return &exitError{exitInconclusive, fmt.Errorf("%w; the run may have been created all the same, as %s", err, s.run.Name)}
	case err != nil && copied:
		return errors.Join(err, client.Delete(ctx, copyPath))
	case err != nil:
		return err
	}
	s.run = created
	s.cmd.PrintErrf("created EvalRun %s in %s\n", created.Name, client.Namespace)
	if copied {
		owner := metav1.OwnerReference{APIVersion: created.APIVersion, Kind: created.Kind, Name: created.Name, UID: created.UID}
		if err := persist(ctx, s.cmd, func() error {
			return client.Amend(ctx, copyPath, metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{owner}})
		}); err != nil {
			s.cmd.PrintErrf("warning: EvalDataset %s will outlast the run, so delete it afterwards: %s\n", spec.Dataset.Name, v1alpha1.Printable(err.Error()))
		}
	}
	return nil
}

// findEarlierRuns lets a baseline or a regrade name a submitted run by the name in its file, as it does on a laptop.
func (s *submission) findEarlierRuns(ctx context.Context) error {
	var name *v1alpha1.ObjectName
	spec := &s.run.Spec
	switch {
	case spec.Baseline != nil && spec.Baseline.Run != "":
		name = &spec.Baseline.Run
	case spec.Target.Regrade != nil:
		name = &spec.Target.Regrade.Run
	default:
		return nil
	}
	var runs []v1alpha1.EvalRun
	if err := persist(ctx, s.cmd, func() (err error) {
		runs, err = s.open.cluster.Runs(ctx)
		return err
	}); err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(run v1alpha1.EvalRun) bool {
		fits := run.Status.CompletionTime != nil && run.Status.StartTime != nil
		if spec.Baseline != nil {
			fits = fits && !run.Status.Partial && run.Status.RegradeOf == ""
		}
		return !fits || (run.Name != string(*name) && run.Annotations[annotationSubmittedAs] != string(*name))
	})
	if len(runs) > 0 {
		*name = v1alpha1.ObjectName(slices.MaxFunc(runs, func(a, b v1alpha1.EvalRun) int { return a.Status.StartTime.Compare(b.Status.StartTime.Time) }).Name)
	}
	return nil
}

// createOnce outlasts a hiccup. If an attempt whose answer was lost has made the object, it returns that.
func createOnce[T any](ctx context.Context, cmd *cobra.Command, client *kubeapi.Client, resource, name string, object *T) (created *T, err error) {
	var mayExist bool
	err = persist(ctx, cmd, func() (err error) {
		if created, err = kubeapi.Create(ctx, client, client.Path(resource), object); mayExist && apierrors.IsAlreadyExists(err) {
			created, err = kubeapi.Get[T](ctx, client, client.Path(resource+"/"+name))
		}
		mayExist = true
		return err
	})
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w; ask for the ClusterRole evalatch-editor in that namespace", err)
	}
	return created, err
}
