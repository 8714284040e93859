package docs

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/yuin/goldmark/ast"
	"mvdan.cc/sh/v3/syntax"

	"github.com/evalatch/evalatch/internal/cli"
)

// shell parses a shell block, or the lines after a prompt in a transcript. Any other block is an empty script.
func (b block) shell() (*syntax.File, error) {
	var script strings.Builder
	switch b.language {
	case "sh", "bash", "shell":
		script.WriteString(b.code)
	case "", "text", "console":
		continued := false
		for line := range strings.Lines(b.code) {
			if command, typed := strings.CutPrefix(line, "$ "); typed || continued {
				script.WriteString(command)
				continued = strings.HasSuffix(line, "\\\n")
			}
		}
	}
	return syntax.NewParser().Parse(strings.NewReader(script.String()), "")
}

func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node)
	return text.String()
}

// argumentsOfEvalatch finds it by any path, as kubectl's plugin, under go run, and in kubectl exec.
func argumentsOfEvalatch(words []string) ([]string, bool) {
	var starts []int
	switch words[0] {
	case "kubectl":
		starts = []int{1, slices.Index(words, "--") + 1}
	case "go":
		if len(words) > 1 && words[1] == "run" {
			starts = []int{2}
		}
	default:
		starts = []int{0}
	}
	for _, i := range starts {
		if i < len(words) && path.Base(words[i]) == "evalatch" {
			return words[i+1:], true
		}
	}
	return nil, false
}

// checkCommand leaves the flags' values alone, since a page may write NAME or DURATION for one.
func checkCommand(words []string) error {
	args, ours := argumentsOfEvalatch(words)
	if !ours {
		return nil
	}
	tree := cli.Root()
	tree.InitDefaultHelpCmd()
	tree.InitDefaultCompletionCmd()
	command, rest, err := tree.Find(args)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()
	const value = "VALUE" // for a flag that a sentence names without one
	if err := command.Flags().ParseAll(append(rest, value), func(*pflag.Flag, string) error { return nil }); err != nil {
		return fmt.Errorf("%s: %w", command.CommandPath(), err)
	}
	if left := command.Flags().Args(); command.HasSubCommands() && len(left) > 0 && left[0] != value {
		return fmt.Errorf("%s has no command %q", command.CommandPath(), left[0])
	}
	return nil
}

func (p *page) checkCommands() (err error) {
	note := func(place string, found error) {
		if found != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", place, found))
		}
	}
	for span := range nodes[*ast.CodeSpan](p.tree) {
		if words := strings.Fields(p.words(span)); len(words) > 0 {
			note(p.place(span), checkCommand(words))
		}
	}
	for _, block := range p.blocks() {
		script, unreadable := block.shell()
		if note(block.place, unreadable); unreadable != nil {
			continue
		}
		for node := range syntax.Preorder(script) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				var words []string
				for _, word := range call.Args {
					words = append(words, source(word))
				}
				note(block.place, checkCommand(words))
			}
		}
	}
	return err
}

func TestCommandsAndFlagsExist(t *testing.T) {
	for _, page := range manual(t) {
		if err := page.checkCommands(); err != nil {
			t.Error(err)
		}
	}
}

func TestAWrongCommandIsFound(t *testing.T) {
	for markdown, want := range map[string]string{
		"`evalatch`, `evalatch gate`, `evalatch run -f` and `helm install evalatch --wait`": "",
		"```sh\nA=1 evalatch gate wait x --timeout TIME # --not-a-flag\n```":                "",
		"Use `evalatch rnu`.":                                              `unknown command "rnu"`,
		"```sh\ncat x | bin/evalatch dataset fly\n```":                     `evalatch dataset has no command "fly"`,
		"```sh\nx=$(kubectl evalatch run \\\n  --fast)\n```":               "evalatch run: unknown flag: --fast",
		"```sh\nkubectl exec deploy/evalatch -- /evalatch run -Z\n```":     "unknown shorthand flag: 'Z'",
		"```\n$ go run ./cmd/evalatch validate --fast\nit's output (\n```": "unknown flag: --fast",
		"```sh\nevalatch run -f 'open\n```":                                "without closing quote",
	} {
		says(t, markdown, parsePage("a.md", []byte(markdown)).checkCommands(), want)
	}
}
