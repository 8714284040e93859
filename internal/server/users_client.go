package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/store"
)

const (
	// userCallTimeout is above the server's own limits on reading and writing.
	userCallTimeout = 150 * time.Second
	// maxUserReply holds the largest dataset.
	maxUserReply = 1 << 30
)

// ArchiveClient is a namespace's store.Archive behind the user API. It makes each call once.
type ArchiveClient struct {
	// Operator is the URL that Transport reaches the operator at.
	Operator  string
	Namespace string
	Transport http.RoundTripper
	// Token gives one for UserAudience that has the right.
	Token func(context.Context, Right) (string, error)
}

var _ store.Archive = (*ArchiveClient)(nil)

// NewPodArchive is for a pod that calls the operator's Service with a projected token of its own ServiceAccount.
// It trusts only the given CA, and reads the file for each call, because the kubelet rotates it.
func NewPodArchive(operator, namespace, tokenFile string, ca []byte) (*ArchiveClient, error) {
	if address, err := url.Parse(operator); err != nil || address.Scheme != "https" || address.Host == "" {
		return nil, fmt.Errorf("the operator's URL %q must be like https://evalatch.evalatch-system.svc:8443", operator)
	}
	transport, ok := trusting(ca)
	if !ok {
		return nil, errors.New("the CA holds no certificate; give ca.crt of the ConfigMap evalatch-ca")
	}
	return &ArchiveClient{strings.TrimSuffix(operator, "/"), namespace, transport, func(context.Context, Right) (string, error) {
		token, err := os.ReadFile(tokenFile)
		return string(bytes.TrimSpace(token)), err
	}}, nil
}

// exchange follows no redirect, which would take the token along.
func (c *ArchiveClient) exchange(ctx context.Context, right Right, query url.Values, body []byte, path ...string) ([]byte, http.Header, error) {
	address := c.Operator + namespacePath(url.PathEscape(c.Namespace))
	for _, part := range path {
		if strings.Trim(part, ".") == "" || strings.Contains(part, "/") {
			return nil, nil, fmt.Errorf("%.70q: %w", part, store.ErrNotFound)
		}
		address += "/" + url.PathEscape(part)
	}
	token, err := c.Token(ctx, right)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, userCallTimeout)
	defer cancel()
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.URL.RawQuery = query.Encode()
	request.Header.Set(TokenHeader, token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, nil, fmt.Errorf("reach the operator: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxUserReply))
	if err == nil && response.StatusCode != http.StatusOK {
		err = refusalIn(response, reply)
	}
	return reply, response.Header, err
}

// refusalIn tells the operator's refusal from that of something on the way, whose 404 says nothing about the store.
func refusalIn(response *http.Response, reply []byte) error {
	var body struct {
		userRefusal
		// Message is the API server's.
		Message string `json:"message"`
	}
	_ = json.Unmarshal(reply, &body, wire()) // a proxy's page leaves it empty
	switch {
	case len(body.Refusals) > 0:
		return body.Refusals
	case body.Error != "":
		return statusError{response.StatusCode, body.Error}
	default:
		return &UnreachedError{response.StatusCode, cmp.Or(body.Message, response.Status)}
	}
}

// UnreachedError is an answer from something between the client and the operator.
type UnreachedError struct {
	Status  int
	Message string
}

func (e *UnreachedError) Error() string { return "the operator was not reached: " + e.Message }

func fetch[T any](ctx context.Context, c *ArchiveClient, query url.Values, path ...string) (value T, err error) {
	reply, _, err := c.exchange(ctx, GetTraces, query, nil, path...)
	if err == nil {
		if err = json.Unmarshal(reply, &value, wire()); err != nil {
			err = fmt.Errorf("the operator's reply cannot be read: %w", err)
		}
	}
	return value, err
}

func (c *ArchiveClient) fetchContent(ctx context.Context, query url.Values, path ...string) (*dataset.Content, error) {
	reply, header, err := c.exchange(ctx, GetTraces, query, nil, path...)
	if err != nil {
		return nil, err
	}
	return dataset.Decode(reply, v1alpha1.Digest(header.Get(digestHeader)))
}

func send[T any](ctx context.Context, c *ArchiveClient, right Right, items []T, subpath ...string) error {
	if err := label.CheckBatch(len(items)); err != nil {
		return err
	}
	body, err := json.Marshal(items, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return c.post(ctx, right, body, len(items), append([]string{right.Resource}, subpath...)...)
}

func (c *ArchiveClient) post(ctx context.Context, right Right, body []byte, items int, path ...string) error {
	reply, _, err := c.exchange(ctx, right, nil, body, path...)
	var receipt stored
	if err == nil && (json.Unmarshal(reply, &receipt) != nil || receipt.Stored == nil || *receipt.Stored != items) {
		return errors.New("the reply does not say that the operator stored them")
	}
	return err
}

func pageQuery(paging store.Paging, query url.Values) url.Values {
	query.Set("after", paging.After)
	query.Set("limit", strconv.Itoa(max(paging.Limit, 0)))
	return query
}

// Run implements store.Archive.
func (c *ArchiveClient) Run(ctx context.Context, name string) (*store.RunRecord, error) {
	return fetch[*store.RunRecord](ctx, c, nil, "runs", name)
}

// Runs implements store.Archive.
func (c *ArchiveClient) Runs(ctx context.Context, filter store.RunFilter) (store.Page[store.RunRecord], error) {
	return fetch[store.Page[store.RunRecord]](ctx, c, pageQuery(filter.Paging, url.Values{"name": {filter.Name}, "dataset": {string(filter.Dataset)}}), "runs")
}

// Content implements store.Archive.
func (c *ArchiveClient) Content(ctx context.Context, run *store.RunRecord) (*dataset.Content, error) {
	return c.fetchContent(ctx, url.Values{"uid": {run.UID}}, "runs", run.Name, "scenarios")
}

// Version implements store.Archive.
func (c *ArchiveClient) Version(ctx context.Context, ref v1alpha1.DatasetReference) (*dataset.Content, error) {
	return c.fetchContent(ctx, nil, "datasets", string(ref.Name), "versions", string(ref.Version))
}

// Subjects implements store.Archive.
func (c *ArchiveClient) Subjects(ctx context.Context, run *store.RunRecord, filter store.SubjectFilter) (store.Page[label.Subject], error) {
	return fetch[store.Page[label.Subject]](ctx, c, pageQuery(filter.Paging, url.Values{
		"uid": {run.UID}, "scenario": {filter.Scenario}, "outcome": {string(filter.Outcome)}, "cause": {filter.Cause},
		"untraced": {strconv.FormatBool(filter.Untraced)}, "brief": {strconv.FormatBool(filter.Brief)},
	}), "runs", run.Name, "traces")
}

// Subject implements store.Archive.
func (c *ArchiveClient) Subject(ctx context.Context, traceID string) (*label.Subject, error) {
	return fetch[*label.Subject](ctx, c, nil, "traces", traceID)
}

// Labels implements store.Archive.
func (c *ArchiveClient) Labels(ctx context.Context) ([]label.Label, error) {
	return store.Collect(func(after string) (store.Page[label.Label], error) {
		return c.LabelPage(ctx, store.Paging{After: after})
	})
}

// LabelPage implements store.Archive.
func (c *ArchiveClient) LabelPage(ctx context.Context, paging store.Paging) (store.Page[label.Label], error) {
	return fetch[store.Page[label.Label]](ctx, c, pageQuery(paging, url.Values{}), "labels")
}

// AddLabels implements store.Archive.
func (c *ArchiveClient) AddLabels(ctx context.Context, labels []label.Label) error {
	if slices.ContainsFunc(labels, func(l label.Label) bool { return l.Expert }) {
		return send(ctx, c, CreateExpertLabels, labels)
	}
	return send(ctx, c, CreateLabels, labels)
}

// RemoveLabels implements store.Archive.
func (c *ArchiveClient) RemoveLabels(ctx context.Context, removals []label.Removal) error {
	if slices.ContainsFunc(removals, func(r label.Removal) bool { return r.Expert }) {
		return send(ctx, c, CreateExpertLabels, removals, removePath)
	}
	return send(ctx, c, CreateLabels, removals, removePath)
}

// Judgments implements store.Archive.
func (c *ArchiveClient) Judgments(ctx context.Context, judge v1alpha1.Digest) ([]label.Judgment, error) {
	return store.Collect(func(after string) (store.Page[label.Judgment], error) {
		return c.JudgmentPage(ctx, judge, store.Paging{After: after})
	})
}

// JudgmentPage implements store.Archive.
func (c *ArchiveClient) JudgmentPage(ctx context.Context, judge v1alpha1.Digest, paging store.Paging) (store.Page[label.Judgment], error) {
	return fetch[store.Page[label.Judgment]](ctx, c, pageQuery(paging, url.Values{"judge": {string(judge)}}), "judgments")
}

// AddJudgments implements store.Archive.
func (c *ArchiveClient) AddJudgments(ctx context.Context, judgments []label.Judgment) error {
	return send(ctx, c, CreateJudgments, judgments)
}

// Scores implements store.Archive.
func (c *ArchiveClient) Scores(ctx context.Context, filter store.ScoreFilter) (store.Page[label.OutsideScore], error) {
	return fetch[store.Page[label.OutsideScore]](ctx, c, pageQuery(filter.Paging, url.Values{
		"origin": {filter.Origin}, "trace": {filter.Trace}, "outcome": {string(filter.Outcome)},
	}), "scores")
}

// AddScores implements store.Archive.
func (c *ArchiveClient) AddScores(ctx context.Context, scores []label.OutsideScore) error {
	return send(ctx, c, CreateScores, scores)
}
