package checker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/strict"
)

const (
	defaultConcurrency, maxConcurrency = 64, 1024
	defaultTimeout, maxTimeout         = time.Minute, 10 * time.Minute
	defaultSelfTestEvery               = time.Hour
)

// Config is a checker's file, validated and with its defaults.
type Config struct {
	Name string
	// Judge is nil if only the code checks are made.
	Judge *v1alpha1.Judge

	redaction        *redact.Rules
	branches         []string
	shape            check.Shape
	ownShapes        map[string]check.Shape
	evidence         evidenceRule
	confidenceFields []string
	criteria         []criterion
	concurrency      int
	timeout          time.Duration
	selfTestEvery    time.Duration
	good             fanOut
	bad              []plant
}

// configFile is what the user writes.
type configFile struct {
	Name             string              `json:"name"`
	Branches         []listedBranch      `json:"branches"`
	Schema           json.RawMessage     `json:"schema"`
	Evidence         evidenceRule        `json:"evidence"`
	ConfidenceFields v1alpha1.Strings    `json:"confidenceFields"`
	Judge            json.RawMessage     `json:"judge"`
	Rubrics          furtherRubrics      `json:"rubrics"`
	Redact           *v1alpha1.Redaction `json:"redact"`
	Concurrency      *int                `json:"concurrency"`
	Timeout          string              `json:"timeout"`
	SelfTest         struct {
		Every string      `json:"every"`
		Good  *request    `json:"good"`
		Bad   []badOutput `json:"bad"`
	} `json:"selfTest"`
}

// listedBranch must be in every fan-out. A name alone stands for one with the common schema.
type listedBranch struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
}

// ShortForm tells strict decoding that a text may stand in place of the fields.
func (listedBranch) ShortForm() {}

func (b *listedBranch) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &b.Name)
	}
	type fields listedBranch
	return json.Unmarshal(data, (*fields)(b))
}

// ReadConfig reads the content of a file, and reports all that is wrong with it.
func ReadConfig(path string, content []byte) (*Config, error) {
	documents, err := strict.Documents(path, content)
	if err == nil && len(documents) != 1 {
		err = fmt.Errorf("holds %d documents; write one, with name, branches, schema and selfTest", len(documents))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var file configFile
	var config *Config
	problems := strict.Decode(documents[0].JSON, &file, "branches", "evidence", "rubrics")
	if len(problems) == 0 {
		config = file.compile(&problems)
	}
	if len(problems) > 0 {
		var inFile strict.Problems
		inFile.Include(path, problems)
		return nil, inFile
	}
	return config, nil
}

func (f *configFile) compile(problems *strict.Problems) *Config {
	c := &Config{
		Name: f.Name, ownShapes: map[string]check.Shape{}, evidence: f.Evidence, confidenceFields: f.ConfidenceFields,
		concurrency:   *cmp.Or(f.Concurrency, new(defaultConcurrency)),
		timeout:       readDuration(problems, "timeout", f.Timeout, defaultTimeout, maxTimeout),
		selfTestEvery: readDuration(problems, "selfTest.every", f.SelfTest.Every, defaultSelfTestEvery, 7*24*time.Hour),
	}
	if len(validation.IsDNS1123Label(f.Name)) > 0 {
		problems.Add("name", "must be 1 to 63 lower-case letters, digits and -, such as research")
	}
	if c.concurrency < 1 || c.concurrency > maxConcurrency {
		problems.Add("concurrency", "must be from 1 to %d, not %d", maxConcurrency, c.concurrency)
	}
	var err error
	if c.redaction, err = redact.New(f.Redact); err != nil {
		problems.Add("redact", "%v", err)
	} else if f.Redact.KeepsRaw() {
		problems.Add("redact.rawEvalTraces", "a checker stores no traces; remove it")
	}
	c.shape = compileShape(problems, "schema", f.Schema)
	for i, listed := range f.Branches {
		c.branches = append(c.branches, listed.Name)
		if listed.Schema != nil {
			c.ownShapes[listed.Name] = compileShape(problems, fmt.Sprintf("branches[%d].schema", i), listed.Schema)
		}
	}
	validateNames(problems, "branches", c.branches)
	c.evidence.complete(problems)
	if f.Judge != nil {
		c.readJudge(problems, f.Judge)
	} else if f.Timeout != "" {
		problems.Add("timeout", "limits the wait for a judge; add one, or remove it")
	}
	c.criteria = f.Rubrics.criteria(problems, f.Judge != nil)
	c.readExamples(problems, f.SelfTest.Good, f.SelfTest.Bad)
	return c
}

func (c *Config) readJudge(problems *strict.Problems, written json.RawMessage) {
	if string(written) == "null" { // as left by a slip in the indentation; taking it for absent would drop two checks
		problems.Add("judge", "is empty; give its url and name, or remove it")
		return
	}
	var refused strict.Problems
	c.Judge, refused = manifest.DecodeJudge(written)
	*problems = append(*problems, refused...)
	if c.Judge != nil && c.Judge.Calibration != nil {
		problems.Add("judge.calibration", "a checker's judge is not measured against labels, only by the self-test; remove it")
	}
}

func compileShape(problems *strict.Problems, place string, source json.RawMessage) check.Shape {
	shape, err := check.Shape{}, errors.New("is required; write the JSON Schema of a result, such as {type: object, required: [answer], properties: {answer: {type: string}}} or {type: string}")
	if source != nil {
		shape, err = check.CompileShape(source)
	}
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			problems.Add(place, "%s", line)
		}
	}
	return shape
}

func readDuration(problems *strict.Problems, place, text string, fallback, most time.Duration) time.Duration {
	if text == "" {
		return fallback
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < time.Second || duration > most {
		problems.Add(place, "must be a length of time from 1s to %s, such as 90s", most)
	}
	return duration
}

func (c *Config) shapeOf(branch string) check.Shape {
	if own, has := c.ownShapes[branch]; has {
		return own
	}
	return c.shape
}

// Where evidence is looked for.
const (
	perBranch = "branch"
	perClaim  = "claim"
	perNone   = "none"
)

// evidenceRule says what must be backed by something that a reader can check.
type evidenceRule struct {
	Per string `json:"per"`
	// Claims is the field of a result that lists them, and Field that of a claim which holds its evidence.
	Claims  string `json:"claims"`
	Field   string `json:"field"`
	Matches string `json:"matches"`

	pattern *regexp.Regexp `json:"-"`
}

func (e *evidenceRule) complete(problems *strict.Problems) {
	e.Per = cmp.Or(e.Per, perBranch)
	strict.OneOf(problems, "evidence.per", e.Per, perBranch, perClaim, perNone)
	if e.Per != perClaim && e.Claims+e.Field != "" {
		problems.Add("evidence", "claims and field go with per: claim; set that, or remove them")
	}
	if e.Per == perNone && e.Matches != "" {
		problems.Add("evidence.matches", "does nothing with per: none; remove one of them")
	} else if e.Per != perNone && e.Matches == "" {
		problems.Add("evidence.matches", "is required, or any text such as N/A would be evidence; write what a source looks like, such as ^https://, or set per: none")
	}
	e.Claims, e.Field = cmp.Or(e.Claims, "claims"), cmp.Or(e.Field, "evidence")
	var err error
	if e.pattern, err = regexp.Compile(e.Matches); err != nil {
		problems.Add("evidence.matches", "%v", err)
	}
}

// checks names all that this checker makes.
func (c *Config) checks() []string {
	names := slices.Clone(codeChecks)
	for _, criterion := range c.criteria {
		names = append(names, criterion.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == checkEvidence && c.evidence.Per == perNone })
}
