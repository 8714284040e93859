package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/spans"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
)

// maxExportBytes bounds the memory, since an export is read whole: a trace's spans may be anywhere in it.
const maxExportBytes = 256 << 20

func newTraceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace",
		Short: "Store and find production traces, and read those of other tools",
		RunE:  needsCommand,
	}
	cmd.AddCommand(newTraceImportCommand(), newTraceListCommand(), newTraceShowCommand(), newTraceGetCommand(), newTraceClusterCommand(), newTraceConvertCommand())
	return cmd
}

func newTraceConvertCommand() *cobra.Command {
	var mappingsFile string
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Print each trace of an export as one JSON line, shaped like a native reply",
		Long: "Print each trace of an export as one JSON line, shaped like a native reply. FILE, or - for standard input,\n" +
			"is OTLP/JSON, a Jaeger, Tempo or Langfuse export, traces of the OpenAI Agents SDK, or OpenAI messages.",
		Example: "  evalatch trace convert spans.json\n  evalatch trace convert spans.json --mappings mappings.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file, or - for standard input")
			}
			if args[0] == "-" && mappingsFile == "-" {
				return errors.New("standard input can hold the export or the mappings; put the other in a file")
			}
			converter, err := loadConverter(mappingsFile, cmd.InOrStdin())
			if err != nil {
				return fmt.Errorf("%s: %w", mappingsFile, err)
			}
			var converted []spans.Converted
			data, err := manifest.ReadFile(args[0], cmd.InOrStdin(), maxExportBytes)
			if err == nil {
				converted, err = converter.Convert(data)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return printTraces(cmd, converted)
		},
	}
	cmd.Flags().StringVar(&mappingsFile, "mappings", "", "a YAML or JSON file with the mappings of a target's trajectory")
	return cmd
}

func loadConverter(file string, stdin io.Reader) (*spans.Converter, error) {
	if file == "" {
		return spans.NewConverter(nil)
	}
	data, err := manifest.ReadFile(file, stdin, maxExportBytes)
	if err != nil {
		return nil, err
	}
	documents, err := strict.Documents(file, data)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, errors.New("must hold one list of mappings")
	}
	document := documents[0].JSON
	if jsontext.Value(document).Kind() == '[' {
		document = slices.Concat([]byte(`{"mappings":`), document, []byte("}"))
	}
	var given struct {
		Mappings []v1alpha1.SpanMapping `json:"mappings"`
	}
	if err := strict.Decode(document, &given).Err(); err != nil {
		return nil, err
	}
	return spans.NewConverter(given.Mappings)
}

func printTraces(cmd *cobra.Command, converted []spans.Converted) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	encoder := jsontext.NewEncoder(out, jsontext.AllowInvalidUTF8(true))
	for i, one := range converted {
		line := struct {
			TraceID string `json:"traceId,omitzero"`
			*trace.Reply
		}{one.TraceID, one.Reply}
		if err := json.MarshalEncode(encoder, line); err != nil {
			return err
		}
		name := cmp.Or(one.TraceID, fmt.Sprint(i+1))
		if one.Incomplete != nil {
			cmd.PrintErrln("warning:", v1alpha1.Printable(fmt.Sprintf("trace %.60s is incomplete: %v", name, one.Incomplete)))
		} else if !slices.Contains(one.Reply.Sight.Kinds, trace.Tool) {
			cmd.PrintErrln("warning:", v1alpha1.Printable(fmt.Sprintf("trace %.60s does not show which tools were called", name)))
		}
	}
	return out.Flush()
}
