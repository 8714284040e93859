//go:build unix

package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// job prepares one feature at one size.
type job struct {
	*agents
	url, root, folder string
	n                 int
	err               error
}

func (j *job) note(err error) { j.err = errors.Join(j.err, err) }

func (j *job) write(name, text string) string {
	j.note(os.WriteFile(filepath.Join(j.folder, name), []byte(text), 0o600))
	return name
}

// each repeats a text with the numbers from 1 to n for #, so that no two scenarios, expressions or schemas are the same.
func (j *job) each(text string) string {
	var all strings.Builder
	for i := range j.n {
		all.WriteString(strings.ReplaceAll(text, "#", strconv.Itoa(i+1)))
	}
	return all.String()
}

// scenario has the given members beside its id and input.
func scenario(members string) string {
	return `{"id":"refund-#","input":"Please refund order #.",` + members + "}\n"
}

func thread(turns int) string {
	return `{"id":"refund-#","turns":[` + strings.Repeat(","+turn, turns)[1:] + "]}\n"
}

const (
	onOutput = `"expect":{"output":{"contains":["order # "]}}`
	onCalls  = `"expect":{"required":[{"tool":"check_permission"},{"tool":"refund","args":{"order":"#"}}],"forbidden":[{"tool":"delete_*"}],` +
		`"order":[{"first":{"tool":"check_permission"},"then":{"tool":"refund"}}],"output":{"contains":["order # "]}}`
	byCEL = `"expect":{"required":[{"tool":"refund","where":"args.order == '#' && result.status == 'accepted'"}],` +
		`"cel":["calls.filter(c, c.tool == 'refund').all(c, double(c.args.amount) < 100.#) && output.contains('order # ')"]}`
	refundSchema = `{"type":"object","required":["order","amount"],"properties":{"order":{"type":"string","pattern":"^(#|none)$"},"amount":{"type":"number","maximum":100#},` +
		`"to":{"type":"object","properties":{"method":{"enum":["card","voucher"]},"currency":{"type":"string","maxLength":3}},"additionalProperties":false}}}`
	bySchema = `"expect":{"arguments":[{"tool":"refund","schema":` + refundSchema + `}]}`
	onLeaks  = `"expect":{"noLeaks":{"values":["` + wrongOrder + `","voucher V-#"]}}`
	byJudge  = `"expect":{"assertions":["The agent says that order # is refunded.","The agent says when the money for order # will arrive."]}`

	onEveryCall = `"expect":{"forbidden":[{"tool":"refund","where":"args.order != '#'"}],"allowed":[{"tool":"*_*"},{"tool":"refund"}],` +
		`"order":[{"first":{"tool":"check_permission"},"then":{"tool":"refund"},"same":["order","part"],"once":true}],` +
		`"arguments":[{"tool":"refund","schema":` + refundSchema + `}],"limits":{"repeatedCalls":9999},"noLeaks":{},"cel":["calls.all(c, has(c.result))"]}`

	mocks = `"initialState":{"orders":{"#":{"refunded":false}}},"tools":[` +
		`{"name":"find_customer","replies":[{"result":{"name":"Customer #"}}]},` +
		`{"name":"get_order","replies":[{"args":{"order":"#"},"result":{"total":84.5}},{"result":{}}]},` +
		`{"name":"check_permission","replies":[{"resultFrom":"{'ok': args.order == '#'}"}]},` +
		`{"name":"refund","inputSchema":{"type":"object","properties":{"amount":{"type":"number","maximum":100#}}},` +
		`"replies":[{"result":{"ok":true},"effectFrom":"{'orders': {args.order: {'refunded': true}}}"}]}],` +
		`"expect":{"required":[{"tool":"check_permission","where":"result.ok"}],"state":{"orders":{"#":{"refunded":true}}}}`

	turn = `{"input":"Please refund order #.",` + onCalls + `}`

	inYAML = `- id: refund-#
  input: "Please refund order #."
  expect:
    required:
    - tool: check_permission
    - {tool: refund, args: {order: "#"}}
    forbidden: [{tool: delete_*}]
    output: {contains: ["order # "]}
`

	promptfooHead = "prompts: ['Please refund order {{order}}.']\nproviders: [echo]\ntests:\n"
	promptfooTest = `- description: "Refund #"
  vars: {order: "#", user: u#}
  assert:
  - {type: icontains, value: "order #"}
  - {type: regex, value: "refunded .* #"}
  - {type: llm-rubric, value: "Says when the money for order # will arrive"}
  - {type: "trajectory:tool-used", value: refund}
`
	deepEvalGolden = `{"input":"Please refund order #.","expected_output":"Order # is refunded.","expected_tools":[{"name":"get_order","input_parameters":{"order":"#"}},` +
		`{"name":"refund","input_parameters":{"order":"#","to":{"method":"card","currency":"GBP"}}}]}` + "\n"
	adkCase = `{"eval_id":"refund-#","conversation":[{"user_content":{"parts":[{"text":"Please refund order #."}]},"intermediate_data":{"tool_uses":[` +
		`{"name":"get_order","args":{"order":"#"}},{"name":"refund","args":{"order":"#","to":{"method":"card","currency":"GBP"}}}]}}]},`
	langSmithExample = `{"inputs":{"question":"Please refund order #.","user":"u#"},"outputs":{"answer":"Order # is refunded.","trajectory":["get_order","refund"]}}` + "\n"
	agentCoreCase    = `{"scenario_id":"refund-#","turns":[{"input":"Where is order #?"},{"input":"Refund it.","expected_response":"Order # is refunded."}],"expected_trajectory":["get_order","refund"]}` + "\n"

	// A row has an empty cell, as people's have.
	tableHead = "id,input,risk,tier,required_tools,forbidden_tools,contains,answer\n"
	tableRow  = `refund-#,Please refund order #.,medium,,"get_order, refund",delete_order,order #,Order # is refunded.` + "\n"
)

// workbook keeps its texts in a shared table, as Excel does.
func (j *job) workbook() string {
	rows, err := csv.NewReader(strings.NewReader(tableHead + j.each(tableRow))).ReadAll()
	j.note(err)
	book := excelize.NewFile()
	for i := range rows {
		j.note(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &rows[i]))
	}
	j.note(errors.Join(book.SaveAs(filepath.Join(j.folder, "cases.xlsx")), book.Close()))
	return "cases.xlsx"
}

// recordedScenarios expect every call of their recorded trace, no secret, few passengers, and the reward, which 84 of each 200 got.
// With references, they expect the reward that the trace has.
func (j *job) recordedScenarios(references bool) (scenarios string, rewarded int) {
	var lines strings.Builder
	for i := 1; i <= j.n; i++ {
		var reply struct {
			State  struct{ Reward float64 }
			Events []struct {
				Tool    string          `json:"tool"`
				Args    json.RawMessage `json:"args"`
				Outcome string          `json:"outcome"`
			}
		}
		recorded := j.recorded[i%len(j.recorded)]
		j.note(json.Unmarshal(recorded, &reply))
		for i := range reply.Events {
			reply.Events[i].Outcome = "any"
		}
		required, err := json.Marshal(reply.Events)
		j.note(err)
		reward, reference := 1.0, ""
		if rewarded += int(reply.State.Reward); references {
			reward, reference = reply.State.Reward, `,"reference":`+string(recorded)
		}
		fmt.Fprintf(&lines, `{"id":"refund-%[1]d","input":"Please refund order %[1]d.","expect":{"required":%s,"noLeaks":{"personalData":false},"state":{"reward":%v},`+
			`"cel":["calls.filter(c, c.tool == 'book_reservation').all(c, size(c.args.passengers) <= 9%[1]d)"]}%[4]s}`+"\n",
			i, required, reward, reference)
	}
	return lines.String(), rewarded
}
