package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/scaffold"
	"github.com/evalatch/evalatch/internal/target"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/internal/trial"
)

type initOptions struct {
	project        scaffold.Project
	request, reply string
	token          bool
	// draft says that the folder has a dataset without a version.
	draft, keptDataset bool
}

func newInitCommand() *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write five starter cases, a run, and a gate wired to your deployment tool",
		Long: "Write a dataset of five cases and a run into FOLDER, ./evalatch by default, and with --tool a gate and that\n" +
			"tool's wiring. Nothing is overwritten: where the folder has a run, a later init --tool adds a gate for it.\n\n" +
			"Given --target and no --protocol, it greets the agent in each way that it knows until one is answered, and\n" +
			"writes that one. So an agent that takes {\"message\": ...} and gives {\"answer\": ...} needs no change.",
		Example: "  evalatch init --target http://localhost:8000/chat\n" +
			"  evalatch init --target http://localhost:8000/chat --ask 'How long do I have to return a parcel?' --expect '30 days'\n" +
			"  evalatch init --protocol openai --token --tool flagger --name support --image registry.example/support:1.8.0",
		Args: cobra.MaximumNArgs(1),
		RunE: o.run,
	}
	p, flags := &o.project, cmd.Flags()
	flags.StringVar(&p.URL, "target", "", "the URL that the agent takes a POST at")
	flags.StringVar((*string)(&p.Connection.Protocol), "protocol", "", "native, a2a, openai, anthropic or custom; with it the agent is not called")
	flags.StringVar(&p.Connection.API, "api", "", "chat or responses for openai; v1.0 or v0.3 for a2a")
	flags.StringVar(&p.Connection.ModelName, "model-name", "", "the model to name, for openai and anthropic")
	flags.StringVar(&o.request, "request", "", "for any other JSON API, CEL that gives the body, such as \"{'q': input}\"")
	flags.StringVar(&o.reply, "reply", "", "CEL that gives the text of its answer, such as reply.data.answer")
	flags.BoolVar(&o.token, "token", false, "send the token in $EVALATCH_SECRET_<NAME>_TOKEN; it is never written")
	flags.StringVar(&p.Question, "ask", "", "a question that your users ask, for the first case")
	flags.StringVar(&p.Answer, "expect", "", "a text that a right answer to it holds")
	flags.StringVar(&p.Name, "name", "", "the name of the objects and of the workload (default: that of the folder's run, or agent)")
	flags.StringVar((*string)(&p.Tool), "tool", string(scaffold.None), "what deploys the agent: argo-rollouts, flagger, flux, argo-cd, ci or none")
	flags.StringVar(&p.Image, "image", "", "the agent's image")
	flags.StringVar(&p.OwnImage, "evalatch-image", "evalatch:dev", "the operator's image, for Argo CD's Job")
	flags.StringVarP(&p.Namespace, "namespace", "n", "default", "the agent's namespace, for Flux and a pipeline")
	flags.StringVar(&p.OperatorNamespace, "operator-namespace", "evalatch-system", "where the operator is installed, for Flagger")
	for flag, choices := range map[string][]string{"tool": textsOf(scaffold.Tools), "protocol": textsOf(scaffold.Protocols)} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flags exist
	}
	return cmd
}

func textsOf[T ~string](values []T) (texts []string) {
	for _, value := range values {
		texts = append(texts, string(value))
	}
	return texts
}

func (o *initOptions) run(cmd *cobra.Command, args []string) error {
	p, folder := &o.project, "evalatch"
	if len(args) > 0 {
		folder = filepath.Clean(args[0])
	}
	if strings.Contains(folder, "://") || strings.HasPrefix(folder, "http:") || strings.HasPrefix(folder, "https:") {
		return fmt.Errorf("%s is no folder; give the agent's URL with --target", args[0])
	}
	if p.Folder = filepath.ToSlash(folder); p.Tool == scaffold.Flux && !filepath.IsLocal(folder) {
		return errors.New("the paths that Flux reads start at the root of the repository; run init there, with a folder inside it")
	}
	asks := p.URL != "" && p.Connection.Protocol == "" && o.reply == ""
	adopted, err := o.adopt(cmd, folder)
	if err != nil {
		return err
	}
	if err := o.complete(adopted); err != nil {
		return err
	}
	if asks {
		if err := o.discover(cmd); err != nil {
			return err
		}
	}
	p.Connection = scaffold.Assume(p.URL, p.Connection)
	files, err := p.Files()
	if err != nil {
		return err
	}
	if err := writeMissing(cmd.OutOrStdout(), folder, files); err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), named(cmd, o.nextSteps(cmd, folder)))
	return err
}

// adopt takes over the run and the dataset that the folder has, so that a gate which is added later fits them.
func (o *initOptions) adopt(cmd *cobra.Command, folder string) (hasRun bool, err error) {
	p := &o.project
	for _, kept := range []struct {
		file  string
		flags []string
	}{
		{scaffold.DatasetFile, []string{"ask", "expect"}},
		{scaffold.RunFile, []string{"target", "protocol", "api", "model-name", "request", "reply", "token"}},
	} {
		path := filepath.Join(folder, kept.file)
		if _, err := os.Stat(path); err != nil {
			continue
		}
		for _, flag := range kept.flags {
			if cmd.Flags().Changed(flag) {
				return false, fmt.Errorf("%s exists, so --%s would change nothing; edit it, delete it, or name another folder", path, flag)
			}
		}
		bundle, err := manifest.Load([]string{path}, nil, trial.NewCompiler())
		switch {
		case err != nil:
			return false, fmt.Errorf("%w\ninit builds on the files that are there; mend them, or name another folder", err)
		case kept.file == scaffold.DatasetFile && len(bundle.Datasets) == 1:
			given := bundle.Datasets[0]
			p.Dataset, p.Version, o.draft, o.keptDataset = string(given.Name), string(given.Version), given.Version == "", true
		case kept.file == scaffold.RunFile && len(bundle.Runs) == 1 && bundle.Runs[0].Object.Spec.Target.URL != "":
			run := bundle.Runs[0].Object
			p.Name, p.URL, p.Connection, hasRun = cmp.Or(p.Name, run.Name), run.Spec.Target.URL, run.Spec.Target.Connection, true
		default:
			return false, fmt.Errorf("%s is not as init writes it, with one dataset or one run of a url; name another folder", path)
		}
	}
	return hasRun, nil
}

// complete fills in what the flags leave open.
func (o *initOptions) complete(adopted bool) error {
	p, connection := &o.project, &o.project.Connection
	p.Name = cmp.Or(p.Name, "agent")
	p.Dataset, p.Version, p.Image = cmp.Or(p.Dataset, p.Name), cmp.Or(p.Version, "v1"), cmp.Or(p.Image, "registry.example/"+strings.ToLower(p.Name)+":1.0.0")
	if o.token {
		connection.Token = &v1alpha1.KeyReference{Name: v1alpha1.ObjectName(p.Name), Key: "token"}
	}
	if !adopted && (o.request != "" || o.reply != "" || connection.Protocol == v1alpha1.ProtocolCustom) {
		if connection.Protocol = cmp.Or(connection.Protocol, v1alpha1.ProtocolCustom); connection.Protocol != v1alpha1.ProtocolCustom {
			return fmt.Errorf("--request and --reply are for a JSON API of your own, and %s needs neither", connection.Protocol)
		}
		connection.Custom = &v1alpha1.Custom{
			Request: v1alpha1.Expression(cmp.Or(o.request, "{'message': input, 'session_id': sessionId}")), Output: v1alpha1.Expression(cmp.Or(o.reply, "reply.answer")),
		}
	}
	if connection.API != "" && connection.Protocol == "" {
		return errors.New("--api goes with --protocol openai or a2a")
	}
	usualPaths := map[v1alpha1.Protocol]string{
		v1alpha1.ProtocolA2A: "/", v1alpha1.ProtocolOpenAI: "/v1/chat/completions", v1alpha1.ProtocolAnthropic: "/v1/messages", v1alpha1.ProtocolCustom: "/chat",
	}
	if connection.API == "responses" {
		usualPaths[v1alpha1.ProtocolOpenAI] = "/v1/responses"
	}
	p.URL = cmp.Or(p.URL, "http://localhost:8080"+cmp.Or(usualPaths[connection.Protocol], "/eval"))
	return p.Validate()
}

func (o *initOptions) discover(cmd *cobra.Command) error {
	p := &o.project
	client, err := target.Connect(&p.Connection.Credentials, os.LookupEnv)
	if err != nil {
		return err
	}
	defer client.Close()
	cmd.PrintErrf("Sending %q to %s, to see how it is talked to.\n", scaffold.Greeting, v1alpha1.Printable(p.URL))
	calls := 0
	found, err := scaffold.Discover(p.URL, p.Connection, func(connection v1alpha1.Connection) (*trace.Trace, *target.Fault) {
		protocol, err := target.For(&connection, nil, client)
		if err != nil {
			return nil, &target.Fault{Cause: target.Unreadable, Message: err.Error()}
		}
		calls++
		return protocol.Call(cmd.Context(), target.Call{
			URL: p.URL, Timeout: v1alpha1.DefaultEvalRunSpec().TrialTimeout.Value(), Session: target.NewSession(), Run: p.Name, Scenario: "greeting", Input: scaffold.Greeting,
		})
	})
	switch {
	case cmd.Context().Err() != nil:
		return &exitError{exitInconclusive, errors.New("it was interrupted, and nothing was written")}
	case errors.Is(err, scaffold.ErrUnreached):
		cmd.PrintErrf("warning: %s\nwarning: so the protocol %s is a guess; to have it found, start the agent, delete %s and run this again\n\n",
			v1alpha1.Printable(err.Error()), scaffold.Assume(p.URL, p.Connection).Protocol, scaffold.RunFile)
		return nil
	case err != nil:
		return fmt.Errorf("%w\nnothing was written", err)
	}
	p.Connection = found.Connection
	cmd.PrintErrf("It answered request %d with %q (protocol: %s).\n", calls, v1alpha1.Truncate(redact.Begin().Text(found.Said), 100), p.Connection.Protocol)
	if found.Guessed {
		cmd.PrintErrf("It answers an empty request too, so %s sends the text under each usual name. Keep the one that it reads, or put that in.\n", scaffold.RunFile)
	}
	cmd.PrintErrln()
	return nil
}

// writeMissing leaves alone whatever is at a path, a link included.
func writeMissing(w io.Writer, folder string, files []scaffold.File) error {
	for _, file := range files {
		path, mode := filepath.Join(folder, filepath.FromSlash(file.Path)), fs.FileMode(0o644)
		if filepath.Ext(path) == ".sh" {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if errors.Is(err, fs.ErrExist) {
			_, _ = fmt.Fprintf(w, "kept   %s, which exists\n", v1alpha1.Printable(path))
			continue
		} else if err != nil {
			return err
		}
		_, err = out.Write(file.Content)
		if err = errors.Join(err, out.Close()); err != nil {
			return errors.Join(err, os.Remove(path)) // a later init would keep half a file
		}
		_, _ = fmt.Fprintln(w, "wrote ", v1alpha1.Printable(path))
	}
	return nil
}

func (o *initOptions) nextSteps(cmd *cobra.Command, folder string) string {
	p := &o.project
	in := func(name string) string { return report.ShellWord(filepath.ToSlash(filepath.Join(folder, name))) }
	var steps []string
	if token := p.Connection.Token; token != nil && os.Getenv(target.SecretVariable(*token)) == "" {
		steps = append(steps, "export "+target.SecretVariable(*token)+"=...")
	}
	if p.Tool != scaffold.None && o.draft {
		steps = append(steps, "# set spec.version to v1 in "+in(scaffold.DatasetFile)+": a gate takes no draft")
	}
	if p.Tool == scaffold.ArgoCD && o.keptDataset {
		steps = append(steps, "# give the dataset the annotations of gate.yaml, with the sync-wave \"-2\"")
	}
	if p.Tool != scaffold.None && p.Tool != scaffold.Pipeline && !cmd.Flags().Changed("image") {
		steps = append(steps, "# put your image wherever the files say "+strings.TrimSuffix(p.Image, ":1.0.0"))
	}
	steps = append(steps, "evalatch run -f "+in(""))
	if !o.keptDataset {
		steps = append(steps, "# these cases suit any agent; put your own in "+in(scaffold.DatasetFile))
	}
	apply := "kubectl apply -f " + in(scaffold.DatasetFile) + " -f " + in("gate.yaml")
	steps = append(steps, map[scaffold.Tool][]string{
		scaffold.ArgoRollouts: {"evalatch doctor -f " + in(""), apply + " -f " + in("rollout.yaml")},
		scaffold.Flagger:      {"evalatch doctor -f " + in(""), apply + " -f " + in("deployment.yaml") + " -f " + in("canary.yaml")},
		scaffold.Flux:         {"evalatch doctor -f " + in("flux.yaml") + " -k " + in("") + " -k " + in("app"), "# commit the folder, and put flux.yaml where Flux reads it"},
		scaffold.ArgoCD:       {"evalatch doctor -k " + in(""), "# commit the folder, and point an Application at it"},
		scaffold.Pipeline:     {"evalatch doctor -f " + in(""), "sh " + in("release.sh") + " IMAGE    # in the pipeline"},
	}[p.Tool]...)
	return "\nNext:\n  " + strings.Join(steps, "\n  ") + "\n"
}
