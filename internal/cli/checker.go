package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/checker"
	"github.com/evalatch/evalatch/internal/manifest"
)

const maxCheckerFileBytes = 4 << 20

func newCheckerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checker",
		Short: "Say whether the outputs of a fan-out are usable, inside an agent graph",
		RunE:  needsCommand,
	}
	cmd.AddCommand(newCheckerServeCommand(), newCheckerSelfTestCommand())
	return cmd
}

// checkerFile is the flag that names a checker's configuration.
type checkerFile struct{ path string }

func (f *checkerFile) bind(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.path, "filename", "f", "", "the checker's configuration, or - for standard input")
}

// with lends out the checker that the file describes.
func (f *checkerFile) with(cmd *cobra.Command, use func(*checker.Checker) error) error {
	if f.path == "" {
		return errors.New("no file given; name the checker's configuration with -f")
	}
	content, err := manifest.ReadFile(f.path, cmd.InOrStdin(), maxCheckerFileBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	config, err := checker.ReadConfig(f.path, content)
	if err != nil {
		return err
	}
	c, err := checker.New(config)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	defer c.Close()
	return use(c)
}

func newCheckerSelfTestCommand() *cobra.Command {
	var file checkerFile
	var output string
	cmd := &cobra.Command{
		Use:   "self-test -f FILE",
		Short: "Plant a bad output of each kind, and see that each is rejected",
		Long: "Check the known good fan-out of the configuration, and copies of it with one fault each.\n\n" +
			"Exit codes: 0 passed, 1 a bad output was accepted or the good one rejected, 2 the judge gave no answer, 3 bad input or usage.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return file.with(cmd, func(c *checker.Checker) error {
				test := c.SelfTest(cmd.Context())
				switch err := writeSelfTest(cmd.OutOrStdout(), output, test); {
				case err != nil || test.Result == checker.Passed:
					return err
				case test.Result == checker.Inconclusive:
					return &exitError{code: exitInconclusive}
				default:
					return &exitError{code: exitFailed}
				}
			})
		},
	}
	file.bind(cmd)
	bindOutput(cmd, &output, "json or yaml")
	return cmd
}

func writeSelfTest(w io.Writer, format string, test checker.SelfTest) error {
	if format != "" {
		return encodeAs(w, format, test)
	}
	var text strings.Builder
	for _, c := range test.Cases {
		fmt.Fprintf(&text, "%s\t%s\t%s\n", c.Result, c.Name, v1alpha1.Printable(c.Reason))
	}
	fmt.Fprintf(&text, "\nself-test: %s\n", v1alpha1.Printable(test.Summary()))
	if len(test.NotChecked) > 0 {
		fmt.Fprintf(&text, "not checked with this configuration: %s\n", strings.Join(test.NotChecked, ", "))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text.String())
	return errors.Join(err, table.Flush())
}
