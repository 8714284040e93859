package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	ownName    = "evalatch"
	pluginName = "kubectl evalatch"
)

// answerTo makes the commands kubectl's if the binary has a name that kubectl looks for, and returns the arguments to run them with.
func answerTo(root *cobra.Command, commandLine []string) (args []string) {
	args = commandLine[1:]
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(commandLine[0])), ".exe") {
	case "kubectl_complete-evalatch":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case "kubectl-evalatch":
	default:
		return args
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: pluginName}
	root.CompletionOptions.DisableDefaultCmd = true // kubectl's own script completes its plugins

	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.Long, cmd.Example = named(cmd, cmd.Long), named(cmd, cmd.Example)
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Usage = named(cmd, flag.Usage) })
		help(cmd, args)
	})
	return args
}

func isPlugin(cmd *cobra.Command) bool { return cmd.Root().DisplayName() == pluginName }

// adviser passes whole lines through named.
type adviser struct {
	cmd *cobra.Command
	to  io.Writer
}

func (a adviser) Write(text []byte) (int, error) {
	_, err := io.WriteString(a.to, named(a.cmd, string(text)))
	return len(text), err
}

// advise prints a hint on standard error.
func advise(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErr(named(cmd, fmt.Sprintf(format, args...)))
}

// named rewrites the commands that a text suggests, so that they work for someone who has only the plugin.
func named(cmd *cobra.Command, text string) string {
	if !isPlugin(cmd) {
		return text
	}
	var commands []string
	for _, sub := range cmd.Root().Commands() {
		commands = append(commands, sub.Name())
	}
	suggestion := regexp.MustCompile("(^|[\\s`(])(?:kubectl )?" + ownName + " (" + strings.Join(commands, "|") + `)\b`)
	return suggestion.ReplaceAllString(text, "${1}"+pluginName+" $2")
}
