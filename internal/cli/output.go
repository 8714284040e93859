package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// outputFlag refuses an unknown format as the command line is read, and so before any work is done.
type outputFlag struct {
	format *string
	known  []string
}

func (f outputFlag) String() string { return *f.format }
func (f outputFlag) Type() string   { return "format" }

func (f outputFlag) Set(format string) error {
	if last := len(f.known) - 1; !slices.Contains(f.known, format) {
		return fmt.Errorf("use %s or %s", strings.Join(f.known[:last], ", "), f.known[last])
	}
	*f.format = format
	return nil
}

// bindOutput gives cmd its -o, which takes json or yaml unless other formats are listed. What format holds is the default.
func bindOutput(cmd *cobra.Command, format *string, usage string, known ...string) {
	if known == nil {
		known = []string{"json", "yaml"}
	}
	cmd.Flags().VarP(outputFlag{format, known}, "output", "o", usage)
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(known, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
}

// printResult writes the value in the format of -o, and without one the text.
func printResult[T any](cmd *cobra.Command, format string, value T, text string) error {
	if format != "" {
		return encodeAs(cmd.OutOrStdout(), format, value)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

// encodeAs writes a value as json or yaml.
func encodeAs[T any](w io.Writer, format string, value T) error {
	if format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
