package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trial"
)

const (
	agentReadyTimeout = 2 * time.Minute
	agentStopTimeout  = 5 * time.Second
)

var errAgentNotReady = errors.New("the agent did not get ready")

// localAgent is a command target. As a kubelet does for a container, it counts the crashes and starts the agent again.
type localAgent struct {
	words, env []string
	address    string
	log        *os.File

	mu       sync.Mutex
	endpoint engine.Endpoint
}

// newLocalAgent fills in $(NAME) in the command's words from the variables that it gives the agent.
func newLocalAgent(target *v1alpha1.Target, variables []trial.Variable, log *os.File) (*localAgent, error) {
	// Taking the port first shows that no other program has it, whose answers would be taken for the agent's.
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", fmt.Sprint("127.0.0.1:", target.Port))
	if err != nil {
		return nil, fmt.Errorf("the agent's port is not free: %w", err)
	}
	a := &localAgent{address: listener.Addr().String(), log: log}
	a.endpoint = engine.Endpoint{URL: target.URLAt(a.address), Pod: "command"}
	a.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return target.Trajectory != nil && strings.HasPrefix(entry, trial.DivertingVariable+"=")
	})
	var references []string
	for _, variable := range append(variables, trial.Variable{Name: "PORT", Value: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}) {
		a.env, references = append(a.env, variable.Name+"="+variable.Value), append(references, "$("+variable.Name+")", variable.Value)
	}
	for _, word := range target.Command {
		a.words = append(a.words, strings.NewReplacer(references...).Replace(word))
	}
	if len(a.words) == 0 {
		return nil, errors.Join(errors.New("it is empty; name the program"), listener.Close())
	}
	return a, listener.Close()
}

func (a *localAgent) endpoints(context.Context) ([]engine.Endpoint, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return []engine.Endpoint{a.endpoint}, nil
}

func (a *localAgent) note(ready bool, crashes int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.endpoint.Ready, a.endpoint.Crashes = ready, a.endpoint.Crashes+crashes
}

// supervise runs the agent until ctx ends. Its error says why the agent did not get ready.
func (a *localAgent) supervise(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := a.runOnce(ctx); err != nil && ctx.Err() == nil {
			return fmt.Errorf("%w: %w%s", errAgentNotReady, err, a.lastWords())
		}
		a.note(false, 1)
	}
	return nil
}

func (a *localAgent) runOnce(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, a.words[0], a.words[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = a.env, a.log, a.log, agentStopTimeout
	killChildren := ownChildren(cmd)
	if err := cmd.Start(); err != nil {
		stop()
		return err
	}
	ended := make(chan struct{})
	var exit error
	go func() {
		exit = cmd.Wait()
		killChildren()
		close(ended)
	}()
	defer func() {
		stop()
		<-ended
	}()

	for deadline := time.After(agentReadyTimeout); !a.listens(ctx); {
		select {
		case <-ended:
			return fmt.Errorf("%s ended before it listened on %s: %w", a.words[0], a.address, cmp.Or(exit, errors.New("exit status 0")))
		case <-deadline:
			return fmt.Errorf("nothing listened on %s within %s; it must take its port from $PORT", a.address, agentReadyTimeout)
		case <-time.After(10 * time.Millisecond):
		}
	}
	a.note(true, 0)
	<-ended
	return nil
}

func (a *localAgent) listens(ctx context.Context) bool {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", a.address)
	return err == nil && connection.Close() == nil
}

func (a *localAgent) lastWords() string {
	const shown = 600
	output, _ := os.ReadFile(a.log.Name()) // without it the error still names the cause
	if len(output) == 0 {
		return ""
	}
	// Far more is redacted than is shown, so that the cut falls in no value.
	output = []byte(redact.Begin().Text(string(output[max(0, len(output)-100*shown):])))
	return fmt.Sprintf("; %s ends: %s", a.log.Name(), strings.TrimSpace(v1alpha1.Printable(string(output[max(0, len(output)-shown):]))))
}
