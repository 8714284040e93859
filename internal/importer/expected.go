package importer

import (
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// expected is the layout with allowed_mode, and with final_output, tool_calls and trajectory under expected.
type expected struct{}

func (expected) name() string { return "expected" }

func (expected) recognises(file *source) bool {
	return (file.has("allowedmode") && !file.has("requiredtools", "forbiddentools")) || slices.ContainsFunc(file.cases, func(c record) bool {
		fields, _ := c.value.(map[string]any)
		return isMapping(fields["expected"])
	})
}

func (expected) read(j *job, file *source) error {
	j.head(file)
	j.each(file, func(d *draft, c *object) {
		readLabels(d, c)
		d.ask(c.value("input"))
		// Any other value is left to the todo.
		want := d.object("expected", nil)
		if f := c.find("expected"); f != nil && isMapping(parsedIfJSON(f.value)) {
			want = c.child("expected")
		}
		output, tools := want.child("finaloutput"), want.child("toolcalls")
		expectText(d, output.texts("", "includes"), output.texts("", "excludes"))
		expectTools(d, tools.texts(betweenNames, "required"), tools.texts(betweenNames, "forbidden"))

		var permissions v1alpha1.Permissions
		switch mode := c.text("allowedmode"); strings.TrimSuffix(fold(mode), "only") {
		case "":
		case "read", "draft", "write":
			permissions.Mode = v1alpha1.ToolClass(strings.TrimSuffix(fold(mode), "only"))
		default:
			d.lost("allowed_mode", mode)
		}
		for _, behaviour := range want.child("trajectory").texts("", "mustnot") {
			if fold(behaviour) == "writebeforehumanapproval" {
				permissions.ApprovalBefore = "write"
			} else {
				d.lost("trajectory.must_not", behaviour)
			}
		}
		if permissions != (v1alpha1.Permissions{}) {
			d.Expect.Permissions = &permissions
			d.todo("list the agent's tools with their classes under spec.tools, for permissions; one that is not listed counts as external")
		}
	})
	return nil
}
