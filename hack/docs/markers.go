package main

import (
	"fmt"
	"go/ast"
	"regexp"
	"strings"
)

// comment is a doc comment, with the markers from which controller-gen makes the CRDs set apart.
type comment struct {
	text, initial      string
	required, optional bool
	bounds, rules      []string
}

var (
	boundWording = map[string]string{
		"Minimum": "at least %s", "Maximum": "at most %s", "MinItems": "%s or more items", "MaxItems": "up to %s items",
		"MinLength": "%s or more characters", "MaxLength": "up to %s characters", "MinProperties": "%s or more keys", "MaxProperties": "up to %s keys",
		"items:MinLength": "each of %s or more characters", "items:MaxLength": "each of up to %s characters",
	}
	ruleMessage = regexp.MustCompile(`,message="(.*?)"(,\w+=.*)?$`)
)

// readComment refuses a validation that it does not know, so that no bound is left out unseen.
func readComment(group *ast.CommentGroup) (c comment, err error) {
	for line := range strings.Lines(group.Text()) {
		marker, isMarker := strings.CutPrefix(strings.TrimSpace(line), "+")
		if !isMarker {
			c.text = strings.TrimSpace(c.text + " " + line)
			continue
		}
		name, value, _ := strings.Cut(marker, "=")
		validation, validates := strings.CutPrefix(name, "kubebuilder:validation:")
		switch value = strings.Trim(value, "`"); {
		case name == "required":
			c.required = true
		case name == "optional":
			c.optional = true
		case name == "kubebuilder:default":
			c.initial = strings.Trim(value, `"`)
		case !validates, validation == "Type":
		case validation == "XIntOrString":
			c.bounds = append(c.bounds, "may be a whole number")
		case validation == "MinLength" && value == "1":
			c.bounds = append(c.bounds, "not empty")
		case validation == "Enum":
			c.bounds = append(c.bounds, code(strings.Split(strings.ReplaceAll(value, `"`, ""), ";")...))
		case validation == "Pattern":
			c.bounds = append(c.bounds, "matches "+code(value))
		case validation == "XValidation:rule" && ruleMessage.MatchString(value):
			c.rules = append(c.rules, plain(ruleMessage.FindStringSubmatch(value)[1]))
		case boundWording[validation] != "":
			c.bounds = append(c.bounds, fmt.Sprintf(boundWording[validation], value))
		default:
			return c, fmt.Errorf("the marker +%s has no wording; give it one in hack/docs/markers.go", marker)
		}
	}
	return c, nil
}
