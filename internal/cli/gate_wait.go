package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/kubeapi"
)

// denialGrace outlasts a role that was applied a moment ago, and an API server that has not loaded its roles yet.
const denialGrace = 30 * time.Second

type waiter struct {
	image   string
	timeout time.Duration
	read    func(context.Context) (*v1alpha1.ReleaseGate, error)
	log     io.Writer
	// decided is the reading that ended the wait.
	decided *v1alpha1.ReleaseGate
}

func newWaitCommand(cluster *kubeapi.Options) *cobra.Command {
	var w waiter
	var output string
	cmd := &cobra.Command{
		Use:   "wait NAME --image REF",
		Short: "Wait for a gate's verdict on an image",
		Long: "Wait for a gate's verdict on an image. It goes on waiting while the gate is missing, Pending, NeedsApproval\n" +
			"or about another image.\n\nExit codes: 0 Passed, 1 Failed, 2 Inconclusive or timed out, 3 bad usage or no access.",
		Example: "  evalatch gate wait support -n shop --image registry.example/support@sha256:...",
		Args:    oneGateName,
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset variable in a pipeline leaves nothing, or a name that ends in : or @.
			if !regexp.MustCompile(`^[^\s@]*[^\s@:](@sha256:[0-9a-f]{64})?$`).MatchString(w.image) {
				return fmt.Errorf("--image must be NAME:TAG, NAME@sha256:DIGEST or sha256:DIGEST, not %q", w.image)
			}
			if w.timeout < 0 {
				return errors.New("--timeout cannot be negative")
			}
			client, err := kubeapi.New(*cluster)
			if err != nil {
				return err
			}
			w.log = adviser{cmd, cmd.ErrOrStderr()}
			w.read = func(ctx context.Context) (*v1alpha1.ReleaseGate, error) { return client.Gate(ctx, args[0]) }
			w.say(fmt.Sprintf("waiting up to %s for gate %s/%s to pass %s", w.timeout, client.Namespace, args[0], w.image))
			err = w.wait(cmd.Context())
			if w.decided != nil && output != "" {
				return errors.Join(err, encodeAs(cmd.OutOrStdout(), output, w.decided))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&w.image, "image", "", "the image that is about to be deployed: as the gate names it, or by digest")
	cmd.Flags().DurationVar(&w.timeout, "timeout", 2*time.Hour, "how long to wait; 0 looks once")
	bindOutput(cmd, &output, "print the ReleaseGate that gave the verdict as json or yaml")
	return cmd
}

func (w *waiter) say(text string) { _, _ = fmt.Fprintln(w.log, v1alpha1.Printable(text)) }

func (w *waiter) wait(ctx context.Context) error {
	var (
		last        sighting
		deniedSince time.Time
		denial      error
	)
	err := poll(ctx, w.timeout, func() bool {
		gate, err := w.read(ctx)
		if ctx.Err() != nil {
			return false
		}
		if !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
			deniedSince, denial = time.Time{}, nil
		} else {
			deniedSince, denial = cmp.Or(deniedSince, time.Now()), err
		}
		var seen sighting
		if err != nil {
			seen.text = "cannot read the gate: " + err.Error()
		} else {
			seen = sight(gate, w.image)
		}
		if seen != last {
			w.say(seen.text)
		}
		if last = seen; seen.verdict != "" {
			w.decided = gate
		}
		return seen.verdict != "" || (denial != nil && time.Since(deniedSince) >= denialGrace)
	})
	switch {
	case denial != nil && !errors.Is(err, errInterrupted):
		return denial
	case err != nil:
		return &exitError{exitInconclusive, fmt.Errorf("%w; %s", err, cmp.Or(last.text, "the gate was not read"))}
	default:
		return exitFor(last.verdict)
	}
}

// sighting is what one reading of a gate says about an image.
type sighting struct {
	// verdict is empty while the wait goes on.
	verdict v1alpha1.Verdict
	text    string
}

func sight(gate *v1alpha1.ReleaseGate, ref string) sighting {
	if gate.DeletionTimestamp != nil {
		return sighting{text: fmt.Sprintf("gate %s is being deleted", gate.Name)}
	}
	if !upToDate(gate) {
		return sighting{text: fmt.Sprintf("the operator has not seen generation %d of gate %s yet", gate.Generation, gate.Name)}
	}
	images := imagesOf(gate)
	verdict := gate.Status.Verdict
	switch {
	case len(images) == 0:
		return sighting{text: "there is no candidate yet; " + describeGate(gate)}
	case !slices.ContainsFunc(images, func(image v1alpha1.Image) bool { return refersTo(ref, image) }):
		return sighting{text: fmt.Sprintf("gate %s is about another image: %s", gate.Name, describeImages(images))}
	case verdict == v1alpha1.VerdictPassed, verdict == v1alpha1.VerdictFailed, verdict == v1alpha1.VerdictInconclusive:
		return sighting{verdict, describeGate(gate)}
	default:
		return sighting{text: describeGate(gate)}
	}
}

// imagesOf lists what a gate's verdict is about. A gate can give up before it has a candidate, and then
// that is the image in its spec; a pass always needs the candidate.
func imagesOf(gate *v1alpha1.ReleaseGate) (images []v1alpha1.Image) {
	if candidate := gate.Status.Candidate; candidate != nil {
		for _, container := range slices.Sorted(maps.Keys(candidate.Images)) {
			images = append(images, candidate.Images[container])
		}
	}
	container := gate.Spec.Run.Target.Container
	if images == nil && gate.Status.Verdict != v1alpha1.VerdictPassed && container != nil && container.Image != "" {
		images = append(images, v1alpha1.Image{Name: container.Image})
	}
	return images
}

func refersTo(ref string, image v1alpha1.Image) bool {
	digest := ref[strings.LastIndexByte(ref, '@')+1:]
	return ref == image.Name || digest == image.Digest || strings.HasSuffix(image.Name, "@"+digest)
}
