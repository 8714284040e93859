package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evalatch/evalatch/internal/yamltext"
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
	if object, ok := any(value).(metav1.Object); ok {
		object.SetManagedFields(nil) // as kubectl does
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// An agent's raw JSON may hold cut characters and surrogate pairs, which YAML refuses; this spells every string anew.
	// YAML has its keys sorted, as kubectl's has.
	if text, err = jsontext.AppendFormat(nil, text, jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "), jsontext.ReorderRawObjects(format != "json")); err != nil {
		return err
	}
	if text = append(text, '\n'); format != "json" {
		text, err = yamltext.Layout{}.Write(text)
	}
	if err == nil {
		_, err = w.Write(escapeControls(text))
	}
	return err
}

// escapeControls escapes what JSON allows in a string, but a terminal would act on or YAML refuse. Both formats have it only in double quotes.
func escapeControls(text []byte) (escaped []byte) {
	for {
		at := bytes.IndexFunc(text, func(r rune) bool {
			return r > '~' && (r == 0xfffe || r == 0xffff || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
		})
		if at < 0 {
			return append(escaped, text...)
		}
		r, size := utf8.DecodeRune(text[at:])
		escaped, text = fmt.Appendf(append(escaped, text[:at]...), `\u%04x`, r), text[at+size:]
	}
}
