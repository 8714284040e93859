package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evalatch/evalatch/internal/cli"
)

func writeCommands(p *page) error {
	root := cli.Root()
	root.InitDefaultCompletionCmd()
	commands := slices.DeleteFunc(below(root), func(c *cobra.Command) bool { return c.Parent().Name() == "completion" })

	p.paragraph("# Command reference")
	p.paragraph("Every command and flag. [Command line](../cli.md) explains files, stores and exit codes.")
	var index [][]string
	for _, command := range commands {
		if command.Runnable() {
			index = append(index, []string{linkTo(command.CommandPath(), code(strings.TrimPrefix(command.CommandPath(), "evalatch "))), plain(command.Short)})
		}
	}
	p.table([]string{"Command", "Does"}, index)

	shared := sharedFlags(commands)
	for _, command := range commands {
		writeCommand(p, command, shared)
	}
	p.paragraph("## Cluster flags")
	p.paragraph("Each command that can reach a cluster takes these, as kubectl does.")
	p.table(flagColumns, shared)
	return nil
}

func below(parent *cobra.Command) (commands []*cobra.Command) {
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			commands = append(append(commands, command), below(command)...)
		}
	}
	return commands
}

func writeCommand(p *page, command *cobra.Command, shared [][]string) {
	level := strings.Repeat("#", len(strings.Fields(command.CommandPath())))
	p.paragraph("%s %s", level, command.CommandPath())
	if !command.Runnable() {
		p.paragraph("%s.", plain(command.Short))
		return
	}
	p.paragraph("```text\n%s\n```", command.UseLine())
	writeHelp(p, cmp.Or(command.Long, command.Short+"."))
	if command.Example != "" {
		p.paragraph("```sh\n%s\n```", strings.TrimPrefix(strings.ReplaceAll(command.Example, "\n  ", "\n"), "  "))
	}
	flags := flagsOf(command)
	if !reachesCluster(command) {
		p.table(flagColumns, flags)
		return
	}
	p.table(flagColumns, slices.DeleteFunc(flags, func(row []string) bool { return holds(shared, row) }))
	p.paragraph("It takes the %s.", linkTo("Cluster flags", "cluster flags"))
}

// writeHelp keeps the layout of a paragraph that has indented lines.
func writeHelp(p *page, help string) {
	for paragraph := range strings.SplitSeq(help, "\n\n") {
		if strings.Contains("\n"+paragraph, "\n  ") {
			p.paragraph("```text\n%s\n```", paragraph)
		} else {
			p.paragraph("%s", plain(paragraph))
		}
	}
}

var flagColumns = []string{"Flag", "Default", "Meaning"}

// flagsOf includes kubectl's flags, which --help hides for brevity.
func flagsOf(command *cobra.Command) (rows [][]string) {
	visit := func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		name := code(strings.TrimSpace("--" + flag.Name + " " + strings.TrimSuffix(value, "Array")))
		if flag.Shorthand != "" {
			name = code("-"+flag.Shorthand) + ", " + name
		}
		if strings.HasSuffix(value, "Array") {
			usage += " (repeatable)"
		}
		var initial string
		if !slices.Contains([]string{"false", "0", "0s", "[]"}, flag.DefValue) {
			initial = code(flag.DefValue)
		}
		rows = append(rows, []string{name, initial, plain(usage)})
	}
	command.LocalFlags().VisitAll(visit)
	command.InheritedFlags().VisitAll(visit)
	return rows
}

func reachesCluster(command *cobra.Command) bool {
	return command.Runnable() && command.Flag("kubeconfig") != nil
}

// sharedFlags are those that all the commands which reach a cluster have alike.
func sharedFlags(commands []*cobra.Command) [][]string {
	reaching := slices.DeleteFunc(slices.Clone(commands), func(c *cobra.Command) bool { return !reachesCluster(c) })
	shared := flagsOf(reaching[0])
	for _, command := range reaching[1:] {
		flags := flagsOf(command)
		shared = slices.DeleteFunc(shared, func(row []string) bool { return !holds(flags, row) })
	}
	return shared
}

func holds(rows [][]string, row []string) bool {
	return slices.ContainsFunc(rows, func(other []string) bool { return slices.Equal(other, row) })
}
