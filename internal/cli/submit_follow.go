package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/kubeapi"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/store"
)

// annotationContent holds the digest of the scenarios in the files that a run was submitted from.
const annotationContent = "evalatch.dev/submitted-content"

const followExitCodes = "Exit codes: 0 Passed, 1 Failed, 2 Inconclusive or no verdict yet, 3 bad input or usage."

const (
	// outageGrace outlasts the upgrade of a control plane.
	outageGrace = 10 * time.Minute
	// unseenGrace is how long a working operator may take to look at a new run.
	unseenGrace = 15 * time.Second
)

// follower shows a run on the cluster as run shows one here.
type follower struct {
	runOptions
	archive archiveFlags
}

func (f *follower) bindFollowing(cmd *cobra.Command) {
	bindKubeconfig(cmd, &f.archive.cluster)
	bindOperator(cmd, &f.archive.operatorNamespace)
	f.bindOutput(cmd)
}

func newFollowCommand() *cobra.Command {
	var f follower
	cmd := &cobra.Command{
		Use:     "follow RUN",
		Short:   "Follow a run on the cluster to its verdict",
		Long:    "Show the progress of an EvalRun on the cluster, and then its summary. Ctrl-C leaves the run going.\n\n" + followExitCodes,
		Example: "  evalatch follow support-x7k2mq -n shop",
		Args:    oneName(v1alpha1.KindEvalRun),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.reports.prepare(nil); err != nil {
				return err
			}
			return f.archive.useCluster(func(open *openArchive) error {
				if err := f.canReport(cmd.Context(), open); err != nil {
					return err
				}
				run, err := open.cluster.Run(cmd.Context(), args[0])
				if err != nil {
					return withNames(cmd.Context(), open.cluster, "evalruns", args[0], err)
				}
				return f.follow(cmd, open, run)
			})
		},
	}
	f.bindFollowing(cmd)
	return cmd
}

func (f *follower) follow(cmd *cobra.Command, open *openArchive, run *v1alpha1.EvalRun) error {
	client, name := open.cluster, run.Name
	w := runWatch{run: run, log: cmd.ErrOrStderr(), read: func(ctx context.Context) (*v1alpha1.EvalRun, error) { return client.Run(ctx, name) }}
	if err := w.wait(cmd.Context()); errors.Is(err, errRunGone) {
		return &exitError{exitInconclusive, fmt.Errorf("EvalRun %s %w", name, err)}
	} else if err != nil {
		cmd.PrintErrf("EvalRun %s is still on the cluster\n  follow it:  %s\n  cancel it:  %s\n",
			name, commandFor(cmd, client, "follow", name), commandFor(cmd, client, "cancel", name))
		return &exitError{exitInconclusive, err}
	}
	run = w.run
	return exitAfter(run.Status.Verdict, errors.Join(f.writeReports(cmd, open, run), f.print(cmd, run, open.where(cmd))))
}

// canReport finds out before a long wait that the trials could not be read after it.
func (f *follower) canReport(ctx context.Context, open *openArchive) error {
	if len(f.reports.paths) == 0 {
		return nil
	}
	if _, err := open.Runs(ctx, store.RunFilter{Paging: store.Paging{Limit: 1}}); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

func (f *follower) writeReports(cmd *cobra.Command, open *openArchive, run *v1alpha1.EvalRun) error {
	if len(f.reports.paths) == 0 {
		return nil
	}
	record, err := open.Run(context.WithoutCancel(cmd.Context()), string(run.UID))
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	record.Result = &run.Status
	return f.reports.write(cmd, open, record)
}

var errRunGone = errors.New("was deleted before it had a verdict")

// runWatch waits for one run's verdict.
type runWatch struct {
	// run is the last reading.
	run  *v1alpha1.EvalRun
	read func(context.Context) (*v1alpha1.EvalRun, error)
	log  io.Writer

	progress atomic.Pointer[engine.Progress]
	hide     func()
	said     string
}

func (w *runWatch) wait(ctx context.Context) (err error) {
	defer w.hideProgress()
	start := time.Now()
	var lostSince time.Time
	interrupted := poll(ctx, math.MaxInt64, func() bool {
		latest, unread := w.read(ctx)
		switch {
		case ctx.Err() != nil:
			return false
		case apierrors.IsNotFound(unread), unread == nil && latest.UID != w.run.UID:
			err = errRunGone
		case unread != nil:
			// An API server that is starting may deny what it will allow.
			grace := denialGrace
			if kubeapi.IsHiccup(unread) {
				grace = outageGrace
			}
			if lostSince.IsZero() {
				lostSince = time.Now()
				w.say("cannot read the run, and trying again: " + unread.Error())
			} else if time.Since(lostSince) >= grace {
				err = fmt.Errorf("the run could not be read for %s: %w", grace, unread)
			}
		default:
			w.run, lostSince = latest, time.Time{}
			err = w.show(time.Since(start))
			return err != nil || latest.Status.Verdict != ""
		}
		return err != nil
	})
	return cmp.Or(interrupted, err)
}

// show returns why waiting is of no use, if it is not.
func (w *runWatch) show(waited time.Duration) error {
	status, state := &w.run.Status, w.run.Status.State()
	switch submitted := v1alpha1.Digest(w.run.Annotations[annotationContent]); {
	case submitted != "" && status.Dataset != nil && status.Dataset.Digest != submitted:
		return fmt.Errorf("the run has got dataset %s, and the files had %s, so it says nothing of them; the dataset was changed meanwhile, so submit again",
			report.Dataset(*status.Dataset), submitted.Short())
	case status.Verdict != "":
		return nil
	case state.Phase == v1alpha1.PhaseStalled:
		return fmt.Errorf("the run cannot start (%s): %s", state.Reason, state.Message)
	case state.Reason == "" && waited >= unseenGrace:
		w.say("the operator has not looked at the run yet; is it running?")
	case state.Reason != "" && state.Reason != v1alpha1.ReasonRunning:
		w.say(fmt.Sprintf("waiting (%s): %s", state.Reason, state.Message))
	}
	if trials := status.Trials; trials != nil {
		w.progress.Store(&engine.Progress{Planned: trials.Planned, Finished: trials.Finished(), Failed: trials.Failed, MetError: trials.Errored + trials.Retried})
		if w.hide == nil {
			w.hide = showProgress(w.log, w.run.Name, func() engine.Progress { return *w.progress.Load() })
		}
	}
	return nil
}

func (w *runWatch) say(text string) {
	if text != w.said {
		w.hideProgress()
		w.said = text
		_, _ = fmt.Fprintln(w.log, v1alpha1.Printable(text))
	}
}

func (w *runWatch) hideProgress() {
	if w.hide != nil {
		w.hide()
		w.hide = nil
	}
}

// persist calls again for as long as a short hiccup of the API server lasts.
func persist(ctx context.Context, cmd *cobra.Command, call func() error) (err error) {
	var warned bool
	gaveUp := poll(ctx, denialGrace, func() bool {
		if err = call(); kubeapi.IsHiccup(err) && !warned && ctx.Err() == nil {
			warned = true
			cmd.PrintErrln("trying again:", v1alpha1.Printable(err.Error()))
		}
		return !kubeapi.IsHiccup(err)
	})
	return cmp.Or(err, gaveUp)
}

func newCancelCommand() *cobra.Command {
	var cluster kubeapi.Options
	var reason, output string
	cmd := &cobra.Command{
		Use:   "cancel RUN",
		Short: "End a run on the cluster",
		Long: "End an EvalRun on the cluster, and wait for the operator to do so. Its trials are kept. It is Inconclusive,\n" +
			"or Failed if those are enough for that.\n\nExit codes: 0 ended, 2 no answer from the operator, 3 refused or bad usage.",
		Example: "  evalatch cancel support-x7k2mq -n shop --reason \"wrong prompt\"",
		Args:    oneName(v1alpha1.KindEvalRun),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := kubeapi.New(cluster)
			if err != nil {
				return err
			}
			run, err := cancelRun(cmd, client, args[0], reason)
			if err != nil {
				return err
			}
			return printResult(cmd, output, run, fmt.Sprintf("EvalRun %s has ended %s (%s)", run.Name, run.Status.Verdict, run.Status.State().Reason))
		},
	}
	bindKubeconfig(cmd, &cluster)
	bindOutput(cmd, &output, "print the ended EvalRun as json or yaml")
	cmd.Flags().StringVar(&reason, "reason", "", "why; it is shown in the run's findings")
	return cmd
}

func cancelRun(cmd *cobra.Command, client *kubeapi.Client, name, reason string) (*v1alpha1.EvalRun, error) {
	ctx := cmd.Context()
	run, err := client.Run(ctx, name)
	if err != nil || run.Status.Verdict != "" {
		return run, withNames(ctx, client, "evalruns", name, err)
	}
	// The prefix keeps a reason from being one of the values that mean something else, such as false.
	cause := "by hand"
	if reason != "" {
		cause += ": " + reason
	}
	if err := persist(ctx, cmd, func() error {
		return client.Amend(ctx, client.Path("evalruns/"+name), metav1.ObjectMeta{UID: run.UID, Annotations: map[string]string{v1alpha1.AnnotationCancel: cause}})
	}); err != nil {
		return nil, err
	}
	if err := poll(ctx, time.Minute, func() bool {
		run, err = client.Run(ctx, name)
		return err == nil && run.Status.Verdict != ""
	}); err != nil {
		return nil, &exitError{exitInconclusive, fmt.Errorf("%w; the run is marked, and ends when the operator sees that", err)}
	}
	return run, nil
}
