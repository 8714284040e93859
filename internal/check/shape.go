package check

// Shape is a JSON Schema for use outside a scenario, with the same refusals and wording.
type Shape struct{ schema *schema }

// CompileShape refuses a schema that can refuse nothing, or that holds a keyword which would be ignored.
func CompileShape(source []byte) (Shape, error) {
	compiled, err := compileSchema(string(source))
	return Shape{compiled}, err
}

// Violation is empty if the value fits. root is what the message calls the value.
func (s Shape) Violation(root string, value any) string {
	violation, unsure := s.schema.judge(root, value, false)
	if unsure != nil {
		return root + ": " + unsure.Error()
	}
	return violation
}

// WantsText says whether the schema is meant to take text.
func (s Shape) WantsText() bool { return s.schema.wantsText }
