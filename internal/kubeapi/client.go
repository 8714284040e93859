// Package kubeapi makes the few calls to the API server that the commands need.
// It takes only configuration and credentials from client-go, whose clients would slow the start of every shard.
package kubeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/version"
)

const (
	requestTimeout = 30 * time.Second
	pageSize       = 100
	// maxReply is above a page of the largest objects, which etcd holds to 1.5 MiB each.
	maxReply = 256 << 20
	// maxRetries is how often a call that was throttled is made again, as in kubectl.
	maxRetries = 10
	// maxRedials is enough to reach another replica, and keeps an outage from going unreported for long.
	maxRedials = 2
)

// Client calls the API server about one namespace.
type Client struct {
	Namespace string

	http   *http.Client
	server *url.URL

	tokenLock sync.Mutex
	tokens    map[[2]string]issuedToken
}

// New reads the configuration. It makes no call.
func New(options Options) (*Client, error) {
	loader := options.Loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; give --kubeconfig, or set KUBECONFIG")
	} else if err != nil {
		return nil, err
	}
	if config.UserAgent = "evalatch/" + version.String(); options.overrides.Timeout == "" {
		config.Timeout = requestTimeout
	}

	c := &Client{tokens: map[[2]string]issuedToken{}}
	if c.Namespace, _, err = loader.Namespace(); err != nil {
		return nil, err
	}
	if len(validation.IsDNS1123Label(c.Namespace)) > 0 {
		return nil, fmt.Errorf("%q cannot be the name of a namespace", c.Namespace)
	}
	if c.server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	// The transport adds the user's credential to each request, wherever a redirect leads.
	c.http = &http.Client{Transport: transport, Timeout: config.Timeout, CheckRedirect: func(*http.Request, []*http.Request) error {
		return errors.New("the API server answered with a redirect, which is not followed; check the server's address in the kubeconfig")
	}}
	return c, err
}

// Gate reads a ReleaseGate.
func (c *Client) Gate(ctx context.Context, name string) (*v1alpha1.ReleaseGate, error) {
	return Get[v1alpha1.ReleaseGate](ctx, c, c.Path("releasegates/"+name))
}

// Gates lists the ReleaseGates.
func (c *Client) Gates(ctx context.Context) ([]v1alpha1.ReleaseGate, error) {
	return List[v1alpha1.ReleaseGate](ctx, c, c.Path("releasegates"))
}

// Run reads an EvalRun.
func (c *Client) Run(ctx context.Context, name string) (*v1alpha1.EvalRun, error) {
	return Get[v1alpha1.EvalRun](ctx, c, c.Path("evalruns/"+name))
}

// Runs lists the EvalRuns.
func (c *Client) Runs(ctx context.Context) ([]v1alpha1.EvalRun, error) {
	return List[v1alpha1.EvalRun](ctx, c, c.Path("evalruns"))
}

// Decision reads a ReleaseDecision.
func (c *Client) Decision(ctx context.Context, name string) (*v1alpha1.ReleaseDecision, error) {
	return Get[v1alpha1.ReleaseDecision](ctx, c, c.Path("releasedecisions/"+name))
}

// Decide creates a ReleaseDecision, whose name the API server makes from the prefix.
func (c *Client) Decide(ctx context.Context, prefix string, spec v1alpha1.ReleaseDecisionSpec) (*v1alpha1.ReleaseDecision, error) {
	return Create(ctx, c, c.Path("releasedecisions"), &v1alpha1.ReleaseDecision{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindReleaseDecision},
		ObjectMeta: metav1.ObjectMeta{GenerateName: prefix},
		Spec:       spec,
	})
}

// selfSubjectReview is the part of that kind which is read here.
type selfSubjectReview struct {
	metav1.TypeMeta `json:",inline"`
	Status          struct {
		UserInfo struct {
			Username string `json:"username"`
		} `json:"userInfo"`
	} `json:"status,omitzero"`
}

// User is who the API server takes the caller to be.
func (c *Client) User(ctx context.Context) (string, error) {
	const group = "authentication.k8s.io/v1"
	review, err := call(ctx, c, http.MethodPost, "apis/"+group+"/selfsubjectreviews",
		&selfSubjectReview{TypeMeta: metav1.TypeMeta{APIVersion: group, Kind: "SelfSubjectReview"}})
	if err != nil {
		return "", fmt.Errorf("ask who you are: %w", err)
	}
	return review.Status.UserInfo.Username, nil
}

// Path is that of a resource of evalatch in the namespace, such as evalruns/nightly.
func (c *Client) Path(resource string) string {
	return fmt.Sprintf("apis/%s/namespaces/%s/%s", v1alpha1.GroupVersion, c.Namespace, resource)
}

// Get reads the object at a path. T may hold only the fields that are needed.
func Get[T any](ctx context.Context, c *Client, path string) (*T, error) {
	return call[T](ctx, c, http.MethodGet, path, nil)
}

// Create posts an object to a collection's path.
func Create[T any](ctx context.Context, c *Client, path string, object *T) (*T, error) {
	return call(ctx, c, http.MethodPost, path, object)
}

// List reads every page of a collection.
func List[T any](ctx context.Context, c *Client, path string) (all []T, err error) {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	for {
		page, err := callWith[struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []T             `json:"items"`
		}](ctx, c, http.MethodGet, path, query, nil)
		// A continue token lasts about five minutes. The refusal brings one that goes on from the same place, in the present state.
		if refused, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
			if next := refused.ErrStatus.Continue; next != "" && next != query.Get("continue") {
				query.Set("continue", next)
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if all = append(all, page.Items...); page.Metadata.Continue == "" {
			return all, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

func call[T any](ctx context.Context, c *Client, method, path string, object *T) (*T, error) {
	return callWith(ctx, c, method, path, nil, object)
}

// callWith returns a refusal as a StatusError, so that apierrors.IsNotFound and its like work.
func callWith[T any](ctx context.Context, c *Client, method, path string, query url.Values, object *T) (*T, error) {
	// A name that a user typed must not lead to another resource.
	if slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return part == "." || part == ".." }) || strings.HasSuffix(path, "/") {
		return nil, fmt.Errorf("%q names no object", path)
	}
	var body []byte
	if object != nil {
		var err error
		if body, err = json.Marshal(object); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.server.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, refusal(response, body)
	}
	var answer T
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, fmt.Errorf("read the API server's answer: %w", err)
	}
	return &answer, nil
}

// pause is the wait before a call is made again. A 429 of priority and fairness says that nothing was done;
// after any other mishap only a read is safe to repeat.
func pause(method string, response *http.Response, err error, retries int) (wait time.Duration, again bool) {
	reads := method == http.MethodGet
	if err != nil {
		return time.Second, reads && retries < maxRedials && (utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err))
	}
	seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 8)
	busy := response.StatusCode == http.StatusTooManyRequests || (reads && response.StatusCode >= http.StatusInternalServerError)
	return time.Duration(seconds) * time.Second, busy && err == nil && retries < maxRetries
}

func (c *Client) do(request *http.Request) (*http.Response, error) {
	for retries := 0; ; retries++ {
		response, err := c.http.Do(request)
		wait, again := pause(request.Method, response, err, retries)
		if !again {
			return response, err
		}
		if err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-time.After(wait):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
		request = request.Clone(request.Context())
		request.Body, _ = request.GetBody() // it is in memory
	}
}

func refusal(response *http.Response, body []byte) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		status = metav1.Status{Code: int32(response.StatusCode), Message: "the API server answered " + response.Status}
		if response.StatusCode == http.StatusNotFound {
			status.Message += "; evalatch may not be installed there"
		}
	}
	return &apierrors.StatusError{ErrStatus: status}
}
