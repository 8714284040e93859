package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/evalatch/evalatch/internal/engine"
)

// showProgress draws a bar on a terminal. Elsewhere it writes a line now and then, so that a CI log shows life.
func showProgress(w io.Writer, name string, progress func() engine.Progress) (hide func()) {
	interval, wipe := 30*time.Second, func() {}
	draw := func(p engine.Progress) {
		_, _ = fmt.Fprintf(w, "%s: %d/%d trials\n", describeProgress(name, p), p.Finished, p.Planned)
	}
	if start := progress(); isTerminal(w) && start.Planned > 0 {
		bar := progressbar.NewOptions(int(start.Planned),
			progressbar.OptionSetWriter(w), progressbar.OptionShowCount(), progressbar.OptionSetWidth(24),
			progressbar.OptionUseANSICodes(true))
		interval = 100 * time.Millisecond
		wipe = func() { _, _ = io.WriteString(w, "\r\x1b[2K") }
		draw = func(p engine.Progress) {
			bar.Describe(describeProgress(name, p))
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
