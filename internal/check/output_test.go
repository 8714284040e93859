package check_test

import "testing"

func TestOutputText(t *testing.T) {
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	table{
		"output: {equals: ok}": {passes("output: ok"), fails("output: 'ok '", `should equal "ok", but is "ok "`)},
		"output: {equals: ''}": {passes("output: ''"), fails("output: a", "should equal")},
		"output: {contains: [refund, way]}": {
			passes("output: The refund is on its way."), fails("output: refund", `should contain "way"`), fails("output: Refund way", `should contain "refund"`),
		},
		"output: {excludes: secret}":   {passes("output: ''"), fails("output: a secret", "should not contain"), fails("output: {text: [secret]}", "should not contain")},
		"output: {matches: '(?i)^ok'}": {passes("output: OK then"), fails("output: not ok", "should match")},

		`output: {equals: '{"a":1,"b":2}'}`: {passes(`{"output": {"b": 2.0, "a": 1}}`)},
		`output: {excludes: 'say "hi"'}`:    {fails(`output: {text: 'I say "hi"'}`, "should not contain")},
		`output: {contains: "a\nb"}`:        {passes(`output: {text: "a\nb"}`), fails(`output: 'a\nb'`, "should contain")},

		"output: {excludes: " + composed + "}":                              {fails("output: "+decomposed, "should not contain")},
		"output: {equals: " + decomposed + ", matches: " + decomposed + "}": {passes("output: " + composed)},
	}.run(t)
}

func TestOutputSchema(t *testing.T) {
	table{
		"output: {schema: {required: [id]}}": {
			passes("output: {id: 1}"), passes(`output: '{"id": 1}'`),
			fails("output: '{}'", "output: missing property 'id'"), fails("output: Sorry.", "should be JSON"),
		},
		"output: {schema: {type: string, maxLength: 2}}":                {passes("output: '42'"), fails("output: long", "maxLength"), fails("output: 42", "want string")},
		"output: {schema: {type: [string, object]}}":                    {passes("output: prose")},
		"output: {schema: {enum: [approve, deny]}}":                     {passes("output: deny"), fails("output: maybe", "must be one of")},
		"output: {schema: {maxLength: 2}}":                              {fails("output: '12345'", "maxLength")},
		"output: {schema: {anyOf: [{const: approve}, {const: deny}]}}":  {passes("output: deny"), fails("output: maybe", "approve")},
		"output: {schema: {oneOf: [{required: [a]}, {required: [b]}]}}": {passes(`output: '{"a": 1}'`), fails("output: Sorry.", "should be JSON")},
		"output: {schema: {anyOf: [{const: none}, {required: [a]}]}}":   {fails("output: Sorry.", "should be JSON"), fails("output: '{}'", "missing property")},
	}.run(t)
}

func TestEndState(t *testing.T) {
	table{
		"state: {orders: {'1042': {refunded: true}}}": {
			passes("state: {orders: {'1042': {refunded: true, amount: 3}, '7': {}}, more: 1}"),
			fails("state: {orders: {'1042': {refunded: 1}}}", "state.orders.1042.refunded is 1, expected true"),
			fails("state: {}", "state.orders is missing"),
			fails("state: done", `state is "done"`),
		},
	}.run(t)
}
