package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/evalatch/evalatch/internal/engine"
)

// showProgress draws a bar on a terminal. Elsewhere it writes a line now and then, so that a CI log shows life.
func showProgress(w io.Writer, name string, progress func() engine.Progress) (hide func()) {
	interval, wipe := 30*time.Second, func() {}
	start := progress()
	estimate := pace{finished: start.Finished}
	draw := func(p engine.Progress) {
		_, _ = fmt.Fprintf(w, "%s: %d/%d trials%s\n", describeProgress(name, p), p.Finished, p.Planned, estimate.update(p, time.Now()))
	}
	if isTerminal(w) && start.Planned > 0 {
		bar := progressbar.NewOptions(int(start.Planned),
			progressbar.OptionSetWriter(w), progressbar.OptionShowCount(), progressbar.OptionSetWidth(24),
			progressbar.OptionUseANSICodes(true), progressbar.OptionSetPredictTime(false))
		interval = 100 * time.Millisecond
		wipe = func() { _, _ = io.WriteString(w, "\r\x1b[2K") }
		draw = func(p engine.Progress) {
			bar.Describe(describeProgress(name, p) + estimate.update(p, time.Now()))
			_ = bar.Set(int(p.Finished))
		}
	}

	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				draw(progress())
			case <-stop:
				wipe()
				return
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}

// pace goes by the trials that finish after the first that it sees finish, so neither starting pods nor joining late skews it.
type pace struct {
	since            time.Time
	before, finished int32
	left             string
}

// update returns the end of a line of progress, which is empty until there is an estimate.
func (e *pace) update(p engine.Progress, now time.Time) string {
	switch {
	case p.Finished == e.finished:
	case e.since.IsZero():
		e.since, e.before = now, p.Finished
	default:
		e.left = timeLeft(p.Finished-e.before, p.Planned-p.Finished, now.Sub(e.since))
	}
	if e.finished = p.Finished; e.left == "" {
		return ""
	}
	return ", " + e.left + " left"
}

// timeLeft is empty if there is nothing to go by, or nothing left.
func timeLeft(finished, left int32, took time.Duration) string {
	if finished <= 0 || left <= 0 {
		return ""
	}
	const longest = 365 * 24 * time.Hour
	return "about " + roughly(time.Duration(min(float64(took)*float64(left)/float64(finished), float64(longest))))
}

func roughly(span time.Duration) string { return duration.HumanDuration(max(span, time.Second)) }

func describeProgress(name string, p engine.Progress) string {
	if p.Failed > 0 {
		name += fmt.Sprintf(", %d failed", p.Failed)
	}
	if p.MetError > 0 {
		name += fmt.Sprintf(", %d met an error", p.MetError)
	}
	if p.Confirming > 0 {
		name += fmt.Sprintf(", confirming %d", p.Confirming)
	}
	return name
}
