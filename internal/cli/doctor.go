package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/doctor"
	"github.com/evalatch/evalatch/internal/manifest"
)

type doctorOptions struct {
	inputs
	kustomizations []string
	remote         archiveFlags
	listeners      listeners
	output, target string
	call, strict   bool

	report  doctor.Report
	objects doctor.Objects
	// runs are those of the files.
	runs []manifest.Placed[v1alpha1.EvalRun]
}

func newDoctorCommand() *cobra.Command {
	var o doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor [GATE...]",
		Short: "Check the installation, the agent, and that each gate can block a release",
		Long: "Without files, check the installation and the gates of a namespace. With -f or -k, check manifests and call no\n" +
			"cluster. It finds an analysis that is placed or set so that it cannot block, a ConfigMap that can change ungated,\n" +
			"and scenarios that would write to real systems. It changes nothing, and calls the agent only with --call or --target.\n\n" +
			"Exit codes: 0 no error, 1 an error, 2 something could not be checked, 3 bad input or usage.",
		Example: "  evalatch doctor -n shop\n" +
			"  evalatch doctor -f evalatch --call\n" +
			"  evalatch doctor -f clusters/prod/support.yaml -k apps/support/gate -k apps/support/app --strict",
		RunE: o.run,
	}
	o.bind(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.kustomizations, "kustomize", "k", nil, "a folder to build with kubectl kustomize")
	flags.BoolVar(&o.call, "call", false, "greet each run's agent once, to see that it answers and reports what the checks need")
	flags.StringVar(&o.target, "target", "", "greet the agent at this URL, as each run or else each gate would talk to it")
	flags.BoolVar(&o.strict, "strict", false, "fail on warnings too")
	bindOutput(cmd, &o.output, "print the findings as json or yaml")
	o.listeners.bind(cmd)
	bindKubeconfig(cmd, &o.remote.cluster)
	bindOperator(cmd, &o.remote.operatorNamespace)
	return cmd
}

func (o *doctorOptions) run(cmd *cobra.Command, args []string) error {
	if problems := manifest.ValidateURL(o.target); cmd.Flags().Changed("target") && len(problems) > 0 {
		return fmt.Errorf("--target %w", problems)
	}
	var gates []string
	var err error
	if len(o.files)+len(o.kustomizations) == 0 {
		gates, err = args, o.readCluster(cmd, args)
	} else if given := clusterFlagsGiven(cmd); len(given) > 0 {
		err = fmt.Errorf("files are checked without a cluster, and --%s names one; give one or the other", given[0].Name)
	} else {
		err = o.readFiles(cmd, args)
	}
	if err != nil {
		return err
	}
	doctor.Wiring(&o.report, &o.objects, gates)
	if len(o.report.Findings) == 0 && len(o.runs) == 0 {
		return errors.New("the files hold no ReleaseGate and no EvalRun, and nothing that asks a gate; add them with -f or -k")
	}
	o.greetAgents(cmd, gates)
	if !o.objects.OnCluster() {
		o.report.About("The installation").Say(doctor.Skipped, "NoCluster", "only files were read", "evalatch doctor, without files, checks it")
	}
	if cmd.Context().Err() != nil {
		return &exitError{exitInconclusive, errors.New("it was interrupted")}
	}

	o.report.Sort()
	err = printResult(cmd, o.output, &o.report, named(cmd, describeFindings(&o.report, wantsColour(cmd.OutOrStdout()))))
	switch {
	case o.report.Count(doctor.Error) > 0, o.strict && o.report.Count(doctor.Warning) > 0:
		return &exitError{exitFailed, err}
	case o.report.Count(doctor.Unchecked) > 0, err != nil:
		return &exitError{exitInconclusive, err}
	}
	return nil
}

// describeFindings puts the gravest last, where a terminal leaves it in sight.
func describeFindings(report *doctor.Report, colour bool) string {
	const indent = "           "
	var text strings.Builder
	var counts []string
	for _, level := range slices.Backward(doctor.Levels) {
		label := fmt.Sprintf("%-10s", level)
		if code, painted := map[doctor.Level]string{doctor.Error: "31", doctor.Unchecked: "33", doctor.Warning: "33", doctor.OK: "32"}[level]; painted && colour {
			label = "\x1b[1;" + code + "m" + label + "\x1b[0m"
		}
		for _, f := range report.Findings {
			if f.Level != level {
				continue
			}
			lines := []string{f.Object + ": " + f.Message}
			if level != doctor.OK && level != doctor.Skipped {
				where := strings.TrimSuffix(f.Object+", "+f.Field, ", ")
				if f.Place != "" {
					where += " (" + f.Place + ")"
				}
				lines = []string{where, f.Message, "fix: " + f.Fix}
				text.WriteString("\n")
			} else if f.Fix != "" {
				lines[0] += "; " + f.Fix
			}
			for i := range lines {
				lines[i] = v1alpha1.Printable(lines[i])
			}
			fmt.Fprintf(&text, "%s %s\n", label, strings.Join(lines, "\n"+indent))
		}
		counts = append(counts, fmt.Sprintf("%s %d", level, report.Count(level)))
	}
	slices.Reverse(counts)
	return text.String() + "\n" + strings.Join(counts, ", ") + "\n"
}
