package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/importer"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/proof"
	"github.com/evalatch/evalatch/internal/report"
	"github.com/evalatch/evalatch/internal/sheet"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
)

type datasetImporter struct {
	importer.Options
	output, name string
}

func newDatasetImportCommand() *cobra.Command {
	var i datasetImporter
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Print an EvalDataset made of another tool's file or a spreadsheet",
		Long: "Read AgentCore, Google ADK, promptfoo, LangSmith and DeepEval files, spreadsheets, and what export wrote.\n" +
			"A check that cannot be carried over becomes an item of the scenario's todo, and is listed on standard error.\n" +
			"A scenario with a todo can be neither run nor frozen.",
		Example: "  evalatch dataset import promptfooconfig.yaml > dataset.yaml\n  evalatch dataset import cases.xlsx --rename Question=input --ignore Owner -o jsonl > cases.jsonl",
		Args:    exactlyOne("file, or - for standard input"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if i.output == "jsonl" && i.name != "" {
				return errors.New("JSON Lines take their name from their file; leave out --name")
			}
			err := i.run(cmd, args[0])
			if problems, several := errors.AsType[strict.Problems](err); several {
				var placed strict.Problems
				placed.Include(args[0], problems)
				return placed
			} else if errors.Is(err, sheet.ErrEncoding) {
				return fmt.Errorf("%s: %w, or name its encoding, as in --encoding shift_jis", args[0], err)
			} else if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	i.output = "yaml"
	bindOutput(cmd, &i.output, "yaml or json for an EvalDataset, or jsonl for bare scenarios, of any number", "yaml", "json", "jsonl")
	flags.StringVar(&i.name, "name", "", "the dataset's name; by default the file's")
	flags.StringVar(&i.Format, "format", "", "the format, if it is not recognised: "+strings.Join(importer.Formats(), ", "))
	flags.StringVar(&i.Encoding, "encoding", "", "the file's encoding if it is not UTF-8 or UTF-16, such as shift_jis or windows-1252")
	flags.StringVar(&i.Sheet, "sheet", "", "the sheet of a workbook, if several hold cases")
	flags.StringToStringVar(&i.Rename, "rename", nil, "read a column or field as another, as in Question=input")
	flags.StringSliceVar(&i.Ignore, "ignore", nil, "columns or fields that hold no check, and may be left out")
	flags.StringVar((*string)(&i.Trajectory), "trajectory", "", "how expected calls are matched: exact, in-order or any-order")
	flags.BoolVar(&i.JudgeAnswers, "judge-answers", false, "ADK: let a judge compare replies, in place of a ROUGE score")
	flags.StringVar(&i.Prompt, "prompt", "", "promptfoo: the template of the input, as in 'Explain {{topic}}'")
	flags.StringVar(&i.InputPath, "input-path", "", "LangSmith: where the user's message is, as in inputs.question")
	flags.StringVar(&i.AnswerPath, "answer-path", "", "LangSmith: where the expected answer is, as in outputs.answer")
	flags.StringVar(&i.ToolsPath, "tools-path", "", "LangSmith: where the expected calls are, as in outputs.steps")
	return cmd
}

func (i *datasetImporter) run(cmd *cobra.Command, path string) error {
	data, err := manifest.ReadFile(path, cmd.InOrStdin(), importer.MaxBytes)
	if err != nil {
		return err
	}
	if path != "-" {
		// A file from elsewhere must not be able to pull any file of this machine into the output.
		folder, err := os.OpenRoot(filepath.Dir(path))
		if err != nil {
			return err
		}
		defer func() { _ = folder.Close() }()
		i.Folder = folder.FS()
	}
	i.Validator = trial.NewCompiler()
	result, err := importer.Import(path, data, i.Options)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(cmd.OutOrStdout()) // its first error is kept for Flush
	if i.output == "jsonl" {
		for _, scenario := range result.Scenarios {
			_, _ = out.Write(scenario)
			_ = out.WriteByte('\n')
		}
	} else {
		stem, _, _ := strings.Cut(string(manifest.NameOfFile(path)), ".") // as in orders.evalset.json
		text, err := result.Manifest(v1alpha1.ObjectName(cmp.Or(i.name, strings.TrimRight(stem, "-"))), i.output == "yaml", i.Validator)
		if err != nil {
			return err
		}
		if _, _ = out.Write(text); len(text) > maxClientSideApply {
			result.Notes = append(result.Notes, "at this size it needs kubectl apply --server-side")
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	summarizeImport(cmd, result)
	return nil
}

const maxClientSideApply = 250 << 10

func summarizeImport(cmd *cobra.Command, result *importer.Result) {
	const shown = 40
	for _, note := range result.Notes {
		cmd.PrintErrln("note:", v1alpha1.Printable(note))
	}
	for _, todo := range result.Todo[:min(len(result.Todo), shown)] {
		cmd.PrintErrln("todo:", v1alpha1.Printable(proof.Some(todo.IDs)+": "+todo.Item))
	}
	if more := len(result.Todo) - shown; more > 0 {
		cmd.PrintErrf("todo: and %d more, which the output lists\n", more)
	}
	cmd.PrintErrf("%s from the format %s", report.Plural(len(result.Scenarios), "scenario"), result.Format)
	if result.Drafts > 0 {
		cmd.PrintErrf("; %d with a todo, which cannot be run or frozen until it is done and removed", result.Drafts)
	}
	cmd.PrintErrln()
}
