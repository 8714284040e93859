// Package scaffold makes the first files of a project: a dataset, a run, and a gate with its deployment tool's wiring.
package scaffold

import (
	"bytes"
	"embed"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/imageref"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trial"
	"github.com/evalatch/evalatch/internal/yamltext"
)

//go:embed templates
var templates embed.FS

// Tool is what deploys the agent.
type Tool string

// The tools. None gets no gate, since nothing would ask it.
const (
	None         Tool = "none"
	ArgoRollouts Tool = "argo-rollouts"
	Flagger      Tool = "flagger"
	Flux         Tool = "flux"
	ArgoCD       Tool = "argo-cd"
	Pipeline     Tool = "ci"
)

// Tools and Protocols are the choices.
var (
	Tools     = []Tool{None, ArgoRollouts, Flagger, Flux, ArgoCD, Pipeline}
	Protocols = []v1alpha1.Protocol{v1alpha1.ProtocolNative, v1alpha1.ProtocolA2A, v1alpha1.ProtocolOpenAI, v1alpha1.ProtocolAnthropic, v1alpha1.ProtocolCustom}
)

// The files that every project has.
const (
	DatasetFile = "dataset.yaml"
	RunFile     = "run.yaml"
)

// maxName leaves room for the suffixes that the tools and the wait Job add.
const maxName = 40

// Project is what the user has said of their agent.
type Project struct {
	Name, Folder string
	URL          string
	Connection   v1alpha1.Connection
	// Question, unless empty, is a case of the user's own, whose answer must hold Answer.
	Question, Answer string

	Tool Tool
	// Dataset and Version are what the gate names.
	Dataset, Version             string
	Image, OwnImage              string
	Namespace, OperatorNamespace string
}

// File has a path below the project's folder.
type File struct {
	Path    string
	Content []byte
}

// Validate names the flag at fault.
func (p *Project) Validate() error {
	var problems strict.Problems
	strict.OneOf(&problems, "--tool", p.Tool, Tools...)
	if len(validation.IsDNS1035Label(p.Name)) > 0 || len(p.Name) > maxName {
		problems.Add("--name", "%q must be up to %d lower-case letters, digits and hyphens, and start with a letter", p.Name, maxName)
	}
	for _, flag := range [][2]string{{"--namespace", p.Namespace}, {"--operator-namespace", p.OperatorNamespace}} {
		if len(validation.IsDNS1123Label(flag[1])) > 0 {
			problems.Add(flag[0], "%q cannot be the name of a namespace", flag[1])
		}
	}
	reference := regexp.MustCompile(`^[a-z0-9][-A-Za-z0-9._/:]{0,400}(@sha256:[0-9a-f]{64})?$`)
	for _, flag := range [][2]string{{"--image", p.Image}, {"--evalatch-image", p.OwnImage}} {
		if !reference.MatchString(flag[1]) {
			problems.Add(flag[0], "%q is no image; write it like registry.example/support:1.8.0", flag[1])
		}
	}
	problems.Include("--target", manifest.ValidateURL(p.URL))
	if (strings.TrimSpace(p.Question) == "") != (strings.TrimSpace(p.Answer) == "") {
		problems.Add("", "--ask and --expect go together: a question, and a text that a right answer holds")
	} else if p.Answer != "" && strings.Contains(p.Question, p.Answer) {
		problems.Add("--expect", "%q is in the question, so an agent that repeats it would pass; name something that only the answer holds", p.Answer)
	}
	if p.Connection.Protocol != "" {
		strict.OneOf(&problems, "--protocol", p.Connection.Protocol, Protocols...)
		if err := trial.Validate(&p.Connection, nil); err != nil && len(problems) == 0 {
			problems.Add("", "%s", strings.NewReplacer("custom.request:", "--request:", "custom.output:", "--reply:").Replace(err.Error()))
		}
	}
	return problems.Err()
}

// Files needs a valid project. What it gives has passed the schemas.
func (p *Project) Files() ([]File, error) {
	// Each is a path and the template that fills it.
	wiring := map[Tool][][2]string{
		ArgoRollouts: {{"rollout.yaml", "rollout.yaml"}},
		Flagger:      {{"canary.yaml", "canary.yaml"}, {"deployment.yaml", "deployment.yaml"}},
		Flux: {
			{"kustomization.yaml", "kustomization.yaml"}, {"release/kustomization.yaml", "flux-release.yaml"}, {"release/image-fields.yaml", "image-fields.yaml"},
			{"app/kustomization.yaml", "flux-app.yaml"}, {"app/deployment.yaml", "deployment.yaml"}, {"flux.yaml", "flux.yaml"},
		},
		ArgoCD: {
			{"wait.yaml", "wait.yaml"}, {"deployment.yaml", "deployment.yaml"},
			{"kustomization.yaml", "kustomization.yaml"}, {"kustomize/image-fields.yaml", "image-fields.yaml"},
		},
		Pipeline: {{"release.sh", "release.sh"}},
	}
	wanted := [][2]string{{DatasetFile, DatasetFile}, {RunFile, RunFile}}
	if p.Tool != None {
		wanted = append(append(wanted, [2]string{"gate.yaml", "gate.yaml"}), wiring[p.Tool]...)
	}
	set, err := template.New("").Funcs(template.FuncMap{"q": quote, "connection": p.connection, "image": imageref.Split, "port": p.port, "urlPath": p.urlPath, "join": path.Join}).
		ParseFS(templates, "templates/*")
	if err != nil {
		return nil, err
	}
	files, contents := make([]File, len(wanted)), map[string][]byte{}
	var manifests []string
	for i, pair := range wanted {
		var text bytes.Buffer
		if err := set.ExecuteTemplate(&text, pair[1], p); err != nil {
			return nil, err
		}
		files[i] = File{pair[0], text.Bytes()}
		if i < 3 {
			manifests, contents[pair[0]] = append(manifests, pair[0]), text.Bytes()
		}
	}
	_, err = manifest.LoadFrom(manifests, func(name string) ([]byte, error) { return contents[name], nil }, nil, trial.NewCompiler())
	if err != nil {
		return nil, fmt.Errorf("the flags would give files that are refused:\n%w", err)
	}
	return files, nil
}

// quote writes a text so that it stays one, in a block or between brackets.
func quote(text string) (string, error) {
	list, err := json.Marshal([]string{text}, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		list, err = yamltext.Layout{Inline: func(jsontext.Pointer) bool { return true }}.Write(list)
	}
	return strings.TrimSuffix(strings.TrimPrefix(string(list), "["), "]\n"), err
}

// connection gives the lines that say how to talk to the agent.
func (p *Project) connection(indent int) (string, error) {
	fields, err := json.Marshal(&p.Connection, jsonv1.OmitEmptyWithLegacySemantics(true))
	if err != nil {
		return "", err
	}
	text, err := yamltext.Layout{Comments: map[jsontext.Pointer][]string{
		"/custom/request": {"CEL: the body that the agent gets, and where its text is in the answer."},
		"/token":          {"A Secret with the label evalatch.dev/usable=true. The command line reads a variable in its place."},
	}}.Write(fields)
	margin := strings.Repeat(" ", indent)
	return margin + strings.ReplaceAll(strings.TrimSuffix(string(text), "\n"), "\n", "\n"+margin), err
}

// port is the URL's own. One that names none leads through a proxy as a rule, and says nothing of the container's.
func (p *Project) port() (int, error) {
	address, err := url.Parse(p.URL)
	if err != nil || address.Port() == "" {
		return 8080, err
	}
	return strconv.Atoi(address.Port())
}

func (p *Project) urlPath() (string, error) {
	address, err := url.Parse(p.URL)
	if err != nil {
		return "", err
	}
	return address.RequestURI(), nil
}
